"""The names of integer tags, from the metadata of a Hugging Face data set."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any

import polars as pl
lazy import yaml

from kpquery.io.input_file import InputFile
from kpquery.readers.companions import DATASET_CARD, LABEL_FILES
from kpquery.readers.format import CorpusFile

type LabelNames = dict[int, str]

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---", re.DOTALL)
_MAX_NESTING = 4  # of feature types around a class label
_METADATA_ERRORS = (ValueError, TypeError, AttributeError, KeyError, RecursionError)


def find_label_names(file: CorpusFile, field: str, is_main: bool) -> tuple[LabelNames, str] | None:
    """Return the names of the tags in `field`, and the name of the file that lists them.

    `is_main` allows T-NER's label.json, which describes only the entity tags.
    """
    candidates = [s for s in file.companions if s.path.name in (*LABEL_FILES, DATASET_CARD)]
    for source in [file.source, *candidates] if file.source.suffix == ".parquet" else candidates:
        try:
            options = list(_iter_label_names(source, field, is_main))
        except _METADATA_ERRORS:  # another tool's file of the same name
            continue
        # A data set may have several configurations, each in a directory of its name.
        options = [item for item in options if item[0] in file.source.name.split("/")] or options
        if options and all(names == options[0][1] for _, names in options):
            return options[0][1], source.path.name
    return None


def _iter_label_names(
    source: InputFile, field: str, is_main: bool
) -> Iterator[tuple[str | None, LabelNames]]:
    """Yield the name of each configuration in `source`, with the label names of its `field`."""
    metadata = _read_metadata(source)
    if source.path.name == "label.json":
        if is_main:
            yield None, {int(number): str(name) for name, number in metadata.items()}
        return
    infos = metadata.get("dataset_info") or metadata.get("info") or metadata
    if isinstance(infos, dict):
        infos = [infos] if "features" in infos else list(infos.values())
    for info in infos:
        features = info["features"]
        if isinstance(features, list):
            features = {feature["name"]: feature for feature in features}
        if names := _find_class_names(features.get(field)):
            yield info.get("config_name"), names


def _read_metadata(source: InputFile) -> Any:
    if source.suffix == ".parquet":
        return json.loads(pl.read_parquet_metadata(BytesIO(source.read_bytes()))["huggingface"])
    if source.suffix == ".json":
        return json.loads(source.read_text())
    match = _FRONT_MATTER.match(source.read_text())
    return _parse_yaml(match[1]) if match else {}


@lru_cache(maxsize=4)
def _parse_yaml(text: str) -> Any:
    with suppress(yaml.YAMLError):
        return yaml.load(text, yaml.BaseLoader)  # builds only strings, so that `NO` stays a name
    return {}


def _find_class_names(feature: Any) -> LabelNames | None:
    for _ in range(_MAX_NESTING):
        match feature:
            case {"names": list() as names}:
                return dict(enumerate(map(str, names)))
            case {"names": dict() as names}:
                return {int(number): str(name) for number, name in names.items()}
            case {"feature": x} | {"sequence": x} | {"list": x} | {"class_label": x} | [x]:
                feature = x
    return None

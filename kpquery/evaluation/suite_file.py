"""The suite file format, version 1. Its keys are the fields of `CheckSpec`, and never change."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

import msgspec

from kpquery.errors import InputError, KpqueryError, describe_unknown
from kpquery.evaluation.context import CorpusOptions
from kpquery.evaluation.systems import SystemSpec
from kpquery.io.input_file import read_text
from kpquery.options import Match, Mode, Strategy
from kpquery.readers.named_corpora import list_named_corpora
from kpquery.workspace.saved_queries import SavedQueries

SUITE_VERSION = 1

_SYSTEM_KEYS = ("query", "saved", "rules", "extractor", "model", "predictions", "tagger")
_PATH_KEYS = ("metadata", "stop_words", "model", "label_map", "rules")

type _Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)] | None
type _Count = (
    Annotated[int, msgspec.Meta(ge=0)] | Annotated[float, msgspec.Meta(ge=0, le=1e18)] | None
)


class CheckSpec(msgspec.Struct, kw_only=True):
    name: str
    corpus: str
    query: str | None = None
    saved: str | None = None
    rules: str | None = None
    extractor: str | None = None
    model: str | None = None
    predictions: str | None = None
    tagger: str | None = None
    layer: str | None = None
    retokenize: bool = False
    k: Annotated[int, msgspec.Meta(ge=1)] | None = None
    gold: str | None = None
    unit: str | None = None
    match: str = Match.EXACT
    mode: str | None = None
    strategy: str = Strategy.LONGEST
    where: str | None = None
    split: str | None = None
    slice: str | None = None
    strict_tags: bool = False
    ignore_labels: bool = False
    label_map: str | None = None
    language: str | None = None
    encoding: str | tuple[str, ...] = ()
    columns: str | tuple[str, ...] = ()
    input_format: str | None = None
    label_names: str | tuple[str, ...] = ()
    metadata: str | None = None
    stop_words: str | None = None
    stemmed_gold: bool = False
    target: str | None = None
    corrections: bool = True
    min_precision: _Fraction = None
    max_precision: _Fraction = None
    min_recall: _Fraction = None
    max_recall: _Fraction = None
    min_f1: _Fraction = None
    max_f1: _Fraction = None
    min_accuracy: _Fraction = None
    max_accuracy: _Fraction = None
    min_macro_f1: _Fraction = None
    max_macro_f1: _Fraction = None
    min_kappa: _Fraction = None
    max_kappa: _Fraction = None
    min_tp: _Count = None
    max_tp: _Count = None
    min_fp: _Count = None
    max_fp: _Count = None
    min_fn: _Count = None
    max_fn: _Count = None

    @property
    def limits(self) -> list[tuple[str, str, float]]:
        """The measure, bound ("min" or "max") and limit of each threshold that is set."""
        keys = (key for key in self.__struct_fields__ if key.startswith(("min_", "max_")))
        limits = ((key[4:], key[:3], getattr(self, key)) for key in keys)
        return [limit for limit in limits if limit[-1] is not None]

    def select_fields[Options: (CorpusOptions, SystemSpec)](self, kind: type[Options]) -> Options:
        return kind(
            **{f.name: getattr(self, f.name) for f in fields(kind) if hasattr(self, f.name)}
        )


class _SuiteFile(msgspec.Struct):
    check: list[dict[str, Any]] | dict[str, Any] = []  # a dict if `[check]` was typed
    version: int = SUITE_VERSION


def read_suite(path: Path) -> list[CheckSpec]:
    """Validate all checks before any runs, so that an invalid check fails early."""
    try:
        defaults = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        hint = "; put a query in 'single quotes'" if "\\" in str(error) else ""
        raise InputError(path, f"not TOML: {error}{hint}") from None
    with wrap_check_errors(path, None):
        suite = msgspec.convert(defaults, _SuiteFile)
        if suite.version != SUITE_VERSION:
            raise KpqueryError(f"version must be {SUITE_VERSION}, got version={suite.version}")
        _check_keys(defaults, _SuiteFile.__struct_fields__)
        if not suite.check or isinstance(suite.check, dict):
            raise KpqueryError("no checks are defined; start each check with the line [[check]]")
    checks = []
    for number, table in enumerate(suite.check, 1):
        name = str(table.get("name") or table.get("saved") or table.get("query") or number)
        with wrap_check_errors(path, name):
            _check_keys(table)
            checks.append(
                _resolve_paths(_merge_check(defaults, table | {"name": name}), path.parent)
            )
    return checks


@contextmanager
def wrap_check_errors(path: Path, check_name: str | None) -> Iterator[None]:
    try:
        yield
    except (KpqueryError, OSError, msgspec.ValidationError) as error:
        prefix = f"check {check_name!r}: " if check_name else ""
        raise InputError(path, f"{prefix}{error}") from error


def _check_keys(table: dict[str, Any], extra_keys: Sequence[str] = ()) -> None:
    for key, value in table.items():
        if key not in (valid_keys := [*extra_keys, *CheckSpec.__struct_fields__]):
            raise KpqueryError(describe_unknown("key", key, valid_keys))
        if isinstance(value, str) and set(value) & set("\b\f\0"):
            raise KpqueryError(f"{key} has a backslash in double quotes; use 'single quotes'")


def _merge_check(defaults: dict[str, Any], table: dict[str, Any]) -> CheckSpec:
    """A check's own keys override those of its saved query, which override `defaults`."""
    spec = msgspec.convert(defaults | table, CheckSpec)
    if sum(getattr(spec, key) is not None for key in _SYSTEM_KEYS) != 1:
        raise KpqueryError(f"give one of {', '.join(_SYSTEM_KEYS)}")
    if not spec.limits:
        raise KpqueryError("no threshold is set; add one, such as min_f1 = 0.8")
    if spec.saved is None:
        return spec
    saved = asdict(SavedQueries()[spec.saved])
    saved["gold"] = saved["gold"] or defaults.get("gold")
    return msgspec.convert(defaults | saved | table, CheckSpec)


def _resolve_paths(spec: CheckSpec, directory: Path) -> CheckSpec:
    def resolve_path(path: str) -> str:
        return str(directory / Path(path).expanduser())

    changes = {key: resolve_path(path) for key in _PATH_KEYS if (path := getattr(spec, key))}
    if spec.mode == Mode.PHRASE and (query := (spec.query or "").strip()).startswith("@"):
        changes["query"] = f"@{resolve_path(query[1:].strip())}"
    if (source := spec.predictions) and (
        Path(resolve_path(source)).exists() or not re.fullmatch(r"[\w-]+", source)
    ):  # otherwise it is the name of a layer or a corpus
        changes["predictions"] = resolve_path(source)
    if spec.tagger and spec.tagger.startswith("udpipe:"):
        changes["tagger"] = f"udpipe:{resolve_path(spec.tagger.removeprefix('udpipe:'))}"
    is_named = spec.corpus.lower() in map(str.lower, list_named_corpora())
    if Path(corpus := resolve_path(spec.corpus)).exists() or not is_named:
        changes["corpus"] = corpus
    return msgspec.structs.replace(spec, **changes)

"""Train the models that ship with kpquery, on every `*.train.jsonl.gz` in DIRECTORY.

python benchmarks/train_shipped_models.py DIRECTORY
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kpquery.extraction.model import SHARED_SKETCH_FILE, SHIPPED_DIRECTORY, Model, train_on_corpora
from kpquery.extraction.model_format import FORMAT_VERSION, ArrayName, ModelArrays
from kpquery.io.atomic_writer import open_atomic_writer
from kpquery.options import EXTRACTORS
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions


def save_shipped_models(models: Sequence[Model]) -> None:
    """Write `models`, which must have the same training documents, with one shared sketch file."""
    sketch_arrays = models[0].sketch.to_arrays()
    header: ModelArrays = {ArrayName.FORMAT_VERSION: np.array([FORMAT_VERSION], np.int64)}
    files = {SHARED_SKETCH_FILE: sketch_arrays | header}
    for model in models:
        items = (item for item in model._to_arrays().items() if item[0] not in sketch_arrays)
        files[f"{model.extractor_name}.npz"] = dict(items)
    for name, arrays in files.items():
        with open_atomic_writer(SHIPPED_DIRECTORY / name, (), overwrite=True) as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)


def train_shipped_models(directory: Path) -> None:
    paths = sorted(directory.glob("*.train.jsonl.gz"))
    if not paths:
        sys.exit(f"{directory} has no *.train.jsonl.gz files")
    corpora = [(open_store(path, ReadOptions()), None) for path in paths]
    models = [train_on_corpora(corpora, extractor) for extractor in EXTRACTORS]
    save_shipped_models(models)
    for model in models:
        print(f"{model.extractor_name} {model.fingerprint}: {model.document_count} documents")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    train_shipped_models(Path(sys.argv[1]))

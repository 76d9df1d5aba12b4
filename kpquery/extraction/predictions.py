"""Reading another tool's keyphrases."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kpquery.annotations.provenance import PredictionsProvenance
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.extraction.results import TRAINED_ON, Extraction
from kpquery.index.store import Store
from kpquery.io import field_names, json_reader
from kpquery.io.input_file import InputFile
from kpquery.options import DEFAULT_K
from kpquery.util.arrays import BoolArray
from kpquery.util.hashing import compute_digest
from kpquery.util.strings import normalize_nfc


def read_predictions(
    store: Store, path: Path, k: int | None, encodings: Sequence[str]
) -> Extraction:
    """Read JSON records with `id` and `keyphrases`. A missing document has no phrases."""
    source = InputFile.from_path(path, encodings)
    if source.suffix in (".csv", ".tsv", ".xlsx"):
        cause = "predictions are read as JSON lines, as `extract --format jsonl` writes"
        raise source.create_error(cause)
    indices = {name: index for index, name in enumerate(store.documents.table["id"])}
    by_document: dict[int, list[str]] = {}
    trained_on = np.zeros(len(store.documents), bool)
    for line, record in json_reader.iter_records(source):
        name = field_names.format_value(record.get(field_names.find_field(["id"], record) or ""))
        phrases = record.get(field_names.find_field(field_names.KEYPHRASE_FIELDS, record) or "")
        if name is None or not isinstance(phrases, list):
            raise source.create_error('expected an "id" and a list of "keyphrases"', line)
        if not all(isinstance(phrase, str) for phrase in phrases):
            raise source.create_error('"keyphrases" must hold only strings, best first', line)
        if (index := indices.get(normalize_nfc(name))) is None:
            raise source.create_error(describe_unknown("document", name, indices), line)
        if index in by_document:
            raise source.create_error(f"the document {name!r} is listed twice", line)
        by_document[index], trained_on[index] = phrases, bool(record.get(TRAINED_ON))
    if not by_document:
        raise source.create_error("the file is empty")
    return create_extraction(store, path.name, by_document, k, trained_on)


def create_extraction(
    store: Store, name: str, by_document: dict[int, list[str]], k: int | None, trained_on: BoolArray
) -> Extraction:
    """Return the ranked phrases `by_document`, keyed by document index, as a system."""
    if k is not None and k < 1:
        raise KpqueryError(f"k must be >= 1, got k={k}")
    lists = [by_document.get(index, []) for index in range(len(trained_on))]
    words = [[normalize_nfc(phrase).split() for phrase in phrases] for phrases in lists]
    digest, unlisted_count = compute_digest(words, length=8), len(lists) - len(by_document)
    provenance = PredictionsProvenance(name, digest, unlisted_count or None, k)
    scores: list[list[float]] = [[] for _ in lists]
    return Extraction(store, name, lists, scores, k or DEFAULT_K, trained_on, provenance)

"""Reading a system's output from files, from a tagger or from a layer of the corpus."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path

import numpy as np

from kpquery.annotations.alignment.projection import Alignment
from kpquery.annotations.provenance import OutputProvenance
from kpquery.annotations.system_output import SystemOutput
from kpquery.annotations.token_labels import list_label_attributes
from kpquery.errors import InputError, KpqueryError, describe_unknown
from kpquery.evaluation.context import CorpusContext
from kpquery.index.regions import KEYPHRASES
from kpquery.index.store import Store
from kpquery.io import field_names, json_reader
from kpquery.io.input_file import InputFile
from kpquery.jobs import Job
from kpquery.readers.cache import open_store
from kpquery.readers.corpus_reader import list_named_files
from kpquery.readers.named_corpora import list_named_corpora
from kpquery.readers.options import ReadOptions
from kpquery.text.languages import STEMMERS, UNDETERMINED
from kpquery.util.hashing import compute_digest
lazy from kpquery.extraction.predictions import create_extraction, read_predictions
lazy from kpquery.extraction.results import Extraction
lazy from kpquery.tagging.registry import load_tagger
lazy from kpquery.tagging.runner import tag_store

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_system(
    corpus: CorpusContext, source: str | Path, layer: str | None, k: int | None, job: Job
) -> SystemOutput | Extraction:
    """Read `source`: a path, else a layer or attribute of `corpus`, else a named corpus."""
    store, path = corpus.store, Path(source).expanduser()
    if not os.path.lexists(path):
        if (name := str(source)) in (*store.layers, *list_label_attributes(store)):
            alignment = Alignment.from_stores(store, store, (corpus.path, corpus.path))
            return SystemOutput(name, OutputProvenance(name), alignment, name)
        path = list_named_corpora().get(name, path)
    if not path.is_dir() and layer is None and _lists_keyphrases(path, corpus.options):
        return read_predictions(store, path, k, corpus.options.encodings)
    output, name = (
        _open_output(corpus, path, job),
        path.resolve().name if path.is_dir() else path.name,
    )
    if not output.layers and not list_label_attributes(output):
        return _convert_keyphrases(store, output, path, k)
    digest = _hash_files(file for _, file in list_named_files(path, ReadOptions()))
    return _align_output(corpus, output, path, OutputProvenance(name, digest), layer, job)


def run_tagger(
    corpus: CorpusContext, name: str, layer: str | None, retokenize: bool, job: Job
) -> SystemOutput:
    tagger = load_tagger(name)
    result = tag_store(corpus.store, tagger, job.to_local(), retokenize=retokenize)
    output = open_store(result.path, ReadOptions(_get_language(corpus.store)), job)
    provenance = OutputProvenance(
        tagger=tagger.name,
        tagger_version=tagger.version,
        model=tagger.digest,
        tokenization=result.tokenization,
    )
    return _align_output(corpus, output, result.path, provenance, layer, job)


def _lists_keyphrases(path: Path, options: ReadOptions) -> bool:
    """Return whether `path` is empty, or JSON whose first record has keyphrases or no text."""
    source = InputFile.from_path(path, options.encodings)
    head = "".join(source.read_head()).lstrip()
    if source.suffix not in (".json", ".jsonl", ".ndjson") and head[:2] not in ('{"', "[{", ""):
        return False
    _, record = next(iter(json_reader.iter_records(source)), (0, {}))
    named_fields = (column.rpartition("=")[2] for column in options.columns)
    text_fields = [*field_names.TEXT_FIELDS, "tokens", "data", "spans", "entities", *named_fields]
    has_phrases = field_names.find_field(field_names.KEYPHRASE_FIELDS, record)
    return bool(has_phrases) or not field_names.find_field(text_fields, record)


def _open_output(corpus: CorpusContext, path: Path, job: Job) -> Store:
    """Open `path` with the corpus's columns and format if they fit it, and else without."""
    options = replace(corpus.options, language=_get_language(corpus.store), metadata=None)
    if (options.columns or options.input_format) and path.suffix == corpus.path.suffix:
        with suppress(KpqueryError):
            return open_store(path, options, job)
    try:
        return open_store(path, replace(options, columns=(), input_format=None), job)
    except InputError as error:
        if path.suffix.lower() not in _TABLE_SUFFIXES or error.line not in (None, 1, 2):
            raise
        hint = "keyphrase predictions are read as JSON lines, as `extract --format jsonl` writes"
        raise InputError(error.file, f"{error.cause}; {hint}", error.line) from None


def _convert_keyphrases(store: Store, output: Store, path: Path, k: int | None) -> Extraction:
    """Return the keyphrases of the documents of `output` as ranked lists, joined by id."""
    lists = dict(output.documents.table.select("id", KEYPHRASES).drop_nulls().iter_rows())
    ids = store.documents.table["id"]
    if not lists:
        raise InputError(path, "no tags, spans or keyphrases were found")
    if unknown := lists.keys() - set(ids):
        raise InputError(path, describe_unknown("document", min(unknown), ids))
    by_document = {index: lists[name] for index, name in enumerate(ids) if name in lists}
    return create_extraction(store, path.name, by_document, k, np.zeros(len(ids), bool))


def _align_output(
    corpus: CorpusContext,
    output: Store,
    path: Path,
    provenance: OutputProvenance,
    layer: str | None,
    job: Job,
) -> SystemOutput:
    job.report_progress("Aligning", 0)
    alignment = Alignment.from_stores(corpus.store, output, (corpus.path, path))
    job.report_progress("Aligning", 1)
    provenance = replace(
        provenance,
        missing_documents=len(alignment.missing_documents) or None,
        extra_documents=len(alignment.extra_documents) or None,
    )
    return SystemOutput(provenance.name, provenance, alignment, layer)


def _get_language(store: Store) -> str:
    return store.language.code if store.language.code in STEMMERS else UNDETERMINED


def _hash_files(files: Iterable[Path]) -> str:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(file_digest(file, "sha256").hexdigest())
    return compute_digest(digests, length=8)

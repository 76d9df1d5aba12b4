"""Running a tagger on a store. The output is cached beside the store's index."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kpquery.index.running_text import get_running_text
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.io.atomic_writer import open_atomic_writer
from kpquery.jobs import Job
from kpquery.tagging.conllu_writer import ConlluWriter
from kpquery.tagging.passages import (
    find_raw_documents,
    is_paragraph_start,
    read_sentences,
    split_passages,
)
from kpquery.tagging.tagger import Sentence, Tagger, hash_files
from kpquery.text.languages import UNDETERMINED
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import BoolArray, mark_changes
from kpquery.util.hashing import compute_digest

BATCH_TOKENS = 2_000  # the granularity of progress and cancellation


@dataclass(frozen=True, slots=True)
class TaggerOutput:
    path: Path  # a CoNLL-U file
    tokenization: str  # where its tokens and sentences come from: "corpus", "tagger" or "mixed"


def tag_store(store: Store, tagger: Tagger, job: Job, *, retokenize: bool = False) -> TaggerOutput:
    """Run `tagger` on `store`. A tokenized document keeps its tokens unless `retokenize` is set."""
    is_raw = find_raw_documents(store) | retokenize
    code_digest = hash_files(sorted(Path(__file__).parent.glob("*.py")))
    settings = (tagger.name, tagger.version, tagger.digest, retokenize)
    # The index cache deletes an entry with a 24-digit name together with the index.
    key = compute_digest(store.directory.name, code_digest, *settings, length=24)
    path = store.directory.with_name(key) / "output.conllu"
    if not path.exists():
        with suppress(OSError):  # the writer reports the cause
            path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic_writer(path, [], overwrite=True) as file:
            _write_output(file, store, tagger, is_raw, job)
    tokenization = "tagger" if is_raw.all() else "mixed" if is_raw.any() else "corpus"
    return TaggerOutput(path, tokenization)


def _write_output(
    file: BinaryIO, store: Store, tagger: Tagger, is_raw: BoolArray, job: Job
) -> None:
    writer, passages = ConlluWriter(file), split_passages(store, is_raw)
    document_indices = store.documents.spans.locate_positions(passages.starts)
    documents = store.documents.table.select(store.documents.fields)
    language = {"language": store.language.code} if store.language.code != UNDETERMINED else {}
    sentence_ids = None if is_raw.any() else _get_sentence_ids(store, passages)
    starts_document = mark_changes(document_indices)
    starts_paragraph = is_paragraph_start(store, passages.starts)
    is_spaced = np.append(starts_paragraph | (store.spacing[passages.starts] != Spacing.NONE), True)
    results = _tag_passages(store, tagger, passages, is_raw[document_indices], job)
    for index, sentences in enumerate(results):
        if starts_document[index]:
            metadata = language | documents.row(int(document_indices[index]), named=True)
            writer.start_document(metadata.pop("id"), metadata)
        if starts_paragraph[index]:
            writer.start_paragraph()
        if sentences:
            sentences[-1][-1].space_after = is_spaced[index + 1]
        for sentence in sentences:
            writer.write_sentence(sentence, sentence_ids[index] if sentence_ids else None)


def _tag_passages(
    store: Store, tagger: Tagger, passages: Spans, is_raw: BoolArray, job: Job
) -> Iterator[list[Sentence]]:
    """Yield the tagged sentences of each passage."""
    batch_starts = np.flatnonzero(mark_changes(passages.starts // BATCH_TOKENS, is_raw))
    for first, stop in pairwise([*batch_starts, len(passages)]):
        batch = passages[first:stop]
        job.report_progress("Tagging", batch.starts[0] / store.token_count)
        if is_raw[first]:
            yield from tagger.tag_texts(get_running_text(store, batch).to_list())
        else:
            sentences = read_sentences(store, batch)
            tagger.tag_sentences(list(filter(None, sentences)))
            yield from ([sentence] if sentence else [] for sentence in sentences)
    job.report_progress("Tagging", 1)


def _get_sentence_ids(store: Store, passages: Spans) -> list[str] | None:
    """Return the corpus's sentence ids, if they identify `passages` and are valid in CoNLL-U."""
    if "id" not in store.sentences.fields:
        return None
    ids = store.sentences.table["id"]
    valid_count = ids.filter(ids.str.contains(r"^\S+$")).n_unique()
    return ids.to_list() if valid_count == len(passages) else None

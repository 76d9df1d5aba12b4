"""A corpus in tokenization 1, which older judgements and models refer to.

It is derived from the current index on first use, and cached beside it.
"""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from kpquery.errors import InputError
from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.memory_mapping import map_array
from kpquery.index.regions import END, START
from kpquery.index.running_text import TokenLayout
from kpquery.index.source_texts import SOURCE_TEXT, SOURCE_TEXTS
from kpquery.index.spans import Span, Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.text.normalization import SUSPENSION_MARKS
from kpquery.text.tokenizer import tokenize_texts
from kpquery.util.arrays import BoolArray, IntArray
from kpquery.util.hashing import compute_digest

_ALIGNMENT_FILE = "alignment.npy"
_PADDING = "\u00ad\u200d"  # part of a word in tokenization 1; keeps the character offsets
_FORM, _SPACING, _IS_SENTENCE_START, _TEXT_START = "form", "spacing", "sentence", "text_start"


@dataclass(frozen=True, slots=True)
class OldTokenization:
    store: Store  # has only the attribute `word`, unless it is the current store
    alignment: Spans | None = None  # each token's current span; None if nothing differs

    def to_current(self, span: Span) -> Span | None:
        """Return the current tokens of the old `span`, or None if it has no visible character."""
        if self.alignment is None:
            return span
        start, end = int(self.alignment.starts[span[0]]), int(self.alignment.ends[span[1] - 1])
        return (start, end) if start < end else None

    def from_current(self, spans: Spans) -> Spans:
        """Return the old tokens that each of the current `spans` overlaps."""
        if self.alignment is None:
            return spans
        starts = self.alignment.ends.searchsorted(spans.starts, "right")
        return Spans(starts, self.alignment.starts.searchsorted(spans.ends))


def open_old_tokenization(store: Store) -> OldTokenization:
    if not store.structures.get(SOURCE_TEXTS):
        return OldTokenization(store)
    old = store.get_or_compute("tokenization_1", lambda: _open_cached(store))
    old.store.word_forms.stop_words = store.word_forms.stop_words
    return old


def _open_cached(store: Store) -> OldTokenization:
    directory = store.directory.with_name(compute_digest(store.directory.name, length=24))
    with suppress(OSError, ValueError, pl.exceptions.PolarsError):
        return _open_directory(directory)
    try:
        with TemporaryDirectory(dir=directory.parent) as temporary:
            (staging_directory := Path(temporary, "index")).mkdir()
            _write_store(store, staging_directory)
            shutil.rmtree(directory, ignore_errors=True)  # damaged
            with suppress(OSError):  # another process was faster
                staging_directory.rename(directory)
        return _open_directory(directory)
    except OSError as error:
        raise InputError(directory, f"cannot write the index: {error.strerror}") from error


def _open_directory(directory: Path) -> OldTokenization:
    return OldTokenization(Store(directory), Spans(*map_array(directory / _ALIGNMENT_FILE)))


def _write_store(store: Store, directory: Path) -> None:
    builder = StoreBuilder(directory, str(store.directory), Job())
    documents, alignments = store.documents.table.drop(END), []
    document_starts = np.zeros(len(documents), np.int64)
    for shard in store.shards:
        tokens = _list_old_tokens(shard)
        starts = store.documents.spans.starts[shard.document_slice]
        local_starts = tokens[_TEXT_START].to_numpy().searchsorted(starts)
        document_starts[shard.document_slice] = local_starts + builder.token_count
        sentence_starts = tokens[_IS_SENTENCE_START].to_numpy().nonzero()[0] + builder.token_count
        builder.add_sentences(pl.DataFrame({START: sentence_starts}))
        codes = builder.encode_columns(tokens.select(pl.col(_FORM).alias(WORD)))
        builder.add_codes(codes, tokens[_SPACING].to_numpy())
        alignments.append(np.stack([tokens[START], tokens[END]]))
    builder.add_documents(documents.with_columns(pl.Series(START, document_starts)))
    builder.write_store(store.language)
    np.save(directory / _ALIGNMENT_FILE, np.hstack(alignments))


def _list_old_tokens(shard: Shard) -> pl.DataFrame:
    """Return a row per old token. `START` and `END` are current positions."""
    store, regions = shard.store, shard.store.structures[SOURCE_TEXTS]
    rows = shard.slice_positions(regions.spans.starts)
    positions = np.arange(shard.start, shard.end)
    positions = positions[~Spans.from_positions(positions).is_within(regions.spans)]
    is_start = np.isin(positions, store.sentences.spans.starts)
    forms, spacing = store.word.get_values(positions), store.spacing.take(positions)
    tables = [_build_table(forms, spacing, is_start, positions, Spans.from_positions(positions))]
    if len(spans := regions.spans[rows]):
        running_texts = TokenLayout(store, spans, line_breaks=True).to_texts()
        tables.append(
            _tokenize_again(regions.table[SOURCE_TEXT][rows].fill_null(running_texts), spans)
        )
    return pl.concat(tables, how="vertical_relaxed").sort(_TEXT_START, maintain_order=True)


def _tokenize_again(texts: pl.Series, spans: Spans) -> pl.DataFrame:
    """Tokenize `texts`, which have the current tokens `spans`, and align both versions."""
    suspensions = [f"-\n{mark}" for mark in SUSPENSION_MARKS.values()]
    joins = [_PADDING + (separator or _PADDING[0]) for separator in SUSPENSION_MARKS]
    current = tokenize_texts(texts)
    old = tokenize_texts(texts.str.replace_many(suspensions, joins), version=1)
    counts = np.diff(old.text_boundaries)
    shifts = (spans.starts - current.text_boundaries[:-1]).repeat(counts)
    starts = current.ends.searchsorted(old.starts, "right") + shifts
    ends = current.starts.searchsorted(old.ends) + shifts
    is_start = np.zeros(len(old), bool)
    is_start[old.find_sentence_starts()] = True
    forms = old.forms.str.replace_all(f"{_PADDING}{_PADDING[0]}?", "").gather(old.codes)
    return _build_table(
        forms, old.spacing, is_start, spans.starts.repeat(counts), Spans(starts, ends)
    )


def _build_table(
    forms: pl.Series, spacing: IntArray, is_start: BoolArray, text_starts: IntArray, spans: Spans
) -> pl.DataFrame:
    columns = (forms, spacing, is_start, text_starts, spans.starts, spans.ends)
    names = (_FORM, _SPACING, _IS_SENTENCE_START, _TEXT_START, START, END)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))

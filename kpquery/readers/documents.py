"""Tokenization of running-text documents, and mapping of character spans to tokens."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from kpquery.index.builder import StoreBuilder, shift_positions
from kpquery.index.regions import (
    ANNOTATED,
    END,
    LABEL,
    MAIN_LAYER,
    PADDING_COLUMNS,
    START,
    UNANNOTATED_LAYER,
)
from kpquery.index.spans import Spans
from kpquery.index.unannotated import find_true_ranges
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.jobs import map_in_threads
from kpquery.readers import keyphrases
from kpquery.readers.metadata import FILE, LINE
from kpquery.text.tokenizer import Tokens, tokenize_at_offsets, tokenize_texts
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, concat_ranges

IS_RAW_TEXT = "#is_raw_text"  # document column: kpquery split the tokens, not the file
BATCH_CHARACTERS = 4_000_000
_MAX_BATCH_DOCUMENTS = 20_000


class TextSpan(NamedTuple):
    """A labelled range of character offsets."""

    start: int
    end: int
    label: str
    quote: str | None = None  # the covered text, as stated by the annotation file


class Layer(NamedTuple):
    """The spans of one document in one layer."""

    spans: list[TextSpan]
    scope: list[TextSpan] | None = None  # the ranges in which `spans` is complete; None for all


@dataclass(slots=True)
class Document:
    source: InputFile
    text: str
    fields: dict[str, str | None] = field(default_factory=dict)
    keyphrases: list[str] | None = None
    spans: list[TextSpan] | None = None
    tokens: IntArray | None = None  # (start, end) offsets, if the file is pre-tokenized
    sentence_starts: IntArray | None = None  # indices into `tokens`; None to split sentences
    unannotated_tokens: IntArray | None = None  # indices into `tokens` for which `spans` is unknown
    is_continuation: bool = False  # this text continues the previous document
    scope: list[TextSpan] | None = None  # the `Layer.scope` of `spans`
    layers: dict[str, Layer] = field(default_factory=dict)  # besides `spans`, the main layer
    line: int | None = None  # the number of the record's first line

    def get_layer(self, name: str) -> Layer | None:
        if name == MAIN_LAYER:
            return None if self.spans is None else Layer(self.spans, self.scope)
        return self.layers.get(name)


def add_documents(
    documents: Iterable[Document], builder: StoreBuilder, note_counts: Counter[str]
) -> None:
    """Tokenize `documents` into `builder`, then add the non-zero `note_counts` to its notes."""
    first_position, other_layers = builder.token_count, set()
    for batch, tokens in map_in_threads(_tokenize_batch, _batch_documents(documents)):
        names = list(dict.fromkeys(chain.from_iterable(document.layers for document in batch)))
        other_layers.update(names)
        starts = tokens.text_boundaries[:-1] + builder.token_count
        builder.add_documents(build_document_table(batch, starts, names))
        if any(document.spans is not None for document in batch):
            names.insert(0, MAIN_LAYER)
        spans = [_add_layer(name, batch, tokens, builder, note_counts) for name in names]
        builder.add_text(tokens, find_sentence_starts(batch, tokens, spans))
    complete_statuses(other_layers, first_position, builder)
    builder.notes += format_note_counts(note_counts)


def complete_statuses(layers: set[str], first_position: int, builder: StoreBuilder) -> None:
    """Mark the documents from `first_position` unannotated in `layers` that their batch lacks."""
    if layers:
        default = pl.when(pl.col(START) >= first_position).then(False)
        statuses = pl.col([ANNOTATED + name for name in layers]).fill_null(default)
        builder.update_documents(lambda table: table.with_columns(statuses))


def format_note_counts(note_counts: Counter[str]) -> list[str]:
    return [f"{note}: {count}" for note, count in note_counts.items() if count]


def find_sentence_starts(
    batch: list[Document], tokens: Tokens, span_tables: list[pl.DataFrame]
) -> IntArray:
    """Return the given sentence starts or, where none are given, detected ones outside spans."""
    is_start = np.zeros(len(tokens), bool)
    is_start[tokens.find_sentence_starts()] = True
    for spans in span_tables:
        is_start &= ~_mark_ranges(spans[START].to_numpy() + 1, spans[END].to_numpy(), len(tokens))
    bounds = pairwise(tokens.text_boundaries.tolist())
    for document, (start, end) in zip(batch, bounds, strict=True):
        if document.sentence_starts is not None:
            is_start[start:end] = False
            is_start[start + document.sentence_starts] = True
    return np.flatnonzero(is_start)


def mark_unannotated_tokens(batch: list[Document], tokens: Tokens) -> BoolArray:
    """Return a mask of the `tokens` that the documents of `batch` list as unannotated."""
    mask = np.zeros(len(tokens), bool)
    for document, start in zip(batch, tokens.text_boundaries[:-1].tolist(), strict=True):
        if document.unannotated_tokens is not None:
            mask[start + document.unannotated_tokens] = True
    return mask


def add_unannotated_tokens(layer: str, is_unannotated: BoolArray, builder: StoreBuilder) -> None:
    """Record which of the tokens that `builder` gets next are unannotated in `layer`."""
    if len(ranges := find_true_ranges(is_unannotated).shift_by(builder.token_count)):
        table = pl.DataFrame({START: ranges.starts, END: ranges.ends})
        builder.add_regions(UNANNOTATED_LAYER + layer, table)


def _add_layer(
    name: str,
    batch: list[Document],
    tokens: Tokens,
    builder: StoreBuilder,
    note_counts: Counter[str],
) -> pl.DataFrame:
    """Add the layer `name` of `batch` to `builder`, and return its spans within `tokens`."""
    layers = [document.get_layer(name) or Layer([]) for document in batch]
    spans = _map_spans_to_tokens(batch, [layer.spans for layer in layers], tokens, note_counts)
    builder.add_spans(name, shift_positions(spans, builder.token_count))
    is_unannotated = np.repeat(
        [x.scope is not None for x in layers], np.diff(tokens.text_boundaries)
    )
    if is_unannotated.any():
        scopes = _map_spans_to_tokens(batch, [x.scope or [] for x in layers], tokens, Counter())
        is_unannotated &= ~_mark_ranges(
            scopes[START].to_numpy(), scopes[END].to_numpy(), len(tokens)
        )
    add_unannotated_tokens(name, is_unannotated | mark_unannotated_tokens(batch, tokens), builder)
    return spans


def _mark_ranges(starts: IntArray, ends: IntArray, size: int) -> BoolArray:
    """Return a mask of `size` positions that is true in each range. Ranges may overlap."""
    is_valid = starts < ends
    ranges = Spans.from_unsorted(starts[is_valid], ends[is_valid]).merge_overlaps()
    mask = np.zeros(size, bool)
    mask[concat_ranges(ranges.starts, ranges.lengths)] = True
    return mask


def _batch_documents(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    char_count = 0
    for document in documents:
        is_full = char_count >= BATCH_CHARACTERS or len(batch) >= _MAX_BATCH_DOCUMENTS
        if batch and (is_full or (document.tokens is None) != (batch[0].tokens is None)):
            yield batch
            batch, char_count = [], 0
        batch.append(document)
        char_count += len(document.text)
    if batch:
        yield batch


def _tokenize_batch(batch: list[Document]) -> tuple[list[Document], Tokens]:
    texts = [document.text for document in batch]
    if offsets := [document.tokens for document in batch if document.tokens is not None]:
        return batch, tokenize_at_offsets(texts, offsets)
    return batch, tokenize_texts(pl.Series(texts, dtype=pl.String))


def build_document_table(
    batch: list[Document], starts: IntArray, other_layers: Iterable[str] = ()
) -> pl.DataFrame:
    starts = starts[[not document.is_continuation for document in batch]]
    batch = [document for document in batch if not document.is_continuation]
    names = dict.fromkeys(chain.from_iterable(document.fields for document in batch))
    if len(names) > limits.MAX_NAMES:
        raise batch[0].source.create_error(f"the documents have over {limits.MAX_NAMES} fields")
    files = pl.Series(FILE, [str(document.source.path) for document in batch], pl.String)
    statuses = (
        pl.Series(ANNOTATED + name, [d.get_layer(name) is not None for d in batch], pl.Boolean)
        for name in (MAIN_LAYER, *other_layers)
    )
    phrases = keyphrases.create_column([document.keyphrases for document in batch])
    fields = (pl.Series(name, [d.fields.get(name) for d in batch], pl.String) for name in names)
    is_raw_text = pl.Series(IS_RAW_TEXT, [d.tokens is None for d in batch], pl.Boolean)
    locations = (
        pl.Series(START, starts),
        files,
        pl.Series(LINE, [d.line for d in batch], pl.Int64),
    )
    return pl.DataFrame([*locations, *statuses, is_raw_text, phrases, *fields])


def _map_spans_to_tokens(
    batch: list[Document],
    span_lists: list[list[TextSpan]],
    tokens: Tokens,
    note_counts: Counter[str],
) -> pl.DataFrame:
    """Map the character spans of each document of `batch` to the tokens that they overlap."""
    spans = list(chain.from_iterable(span_lists))
    text_offsets = compute_offsets(np.array([len(document.text) + 1 for document in batch]))
    shifts = text_offsets[:-1].repeat(list(map(len, span_lists)))
    starts = np.array([span.start for span in spans], np.int64) + shifts
    ends = np.array([span.end for span in spans], np.int64) + shifts
    first = tokens.ends.searchsorted(starts, "right")
    stop = np.where(ends > starts, tokens.starts.searchsorted(ends), first)
    has_tokens = first < stop
    is_split = tokens.starts[first[has_tokens]] < starts[has_tokens]
    is_split |= tokens.ends[stop[has_tokens] - 1] > ends[has_tokens]
    labels = pl.Series([span.label for span in spans], dtype=pl.String)
    note_counts["spans widened because they split a token"] += int(is_split.sum())
    note_counts["spans dropped because they cover no token"] += int((~has_tokens).sum())
    table = pl.DataFrame({START: first, END: stop, LABEL: labels})
    if not len(widened := has_tokens.nonzero()[0][is_split]):
        return table
    # A system's output is scored by the characters of its spans, so keep what widening added.
    text = " ".join(document.text for document in batch)
    prefixes = zip(tokens.starts[first[widened]], starts[widened], strict=True)
    suffixes = zip(ends[widened], tokens.ends[stop[widened] - 1], strict=True)
    return table.with_columns(
        pl.Series(name, [""] * len(table)).scatter(widened, [text[a:b] for a, b in ranges])
        for name, ranges in zip(PADDING_COLUMNS, (prefixes, suffixes), strict=True)
    )

"""Sentence and batch boundaries in column files that have no blank lines."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.regions import END, START
from kpquery.readers import lines
from kpquery.readers.batches import Layer
from kpquery.readers.formats.tagged.column_layout import ColumnLayout
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray, mark_changes

_CLOSING_MARKS = ("''", "”", "’", ")", "]", "-RRB-", "»", "」", ".", "!", "?")
_MAX_CLOSING_MARKS = 3


def compile_batch_boundary(layout: ColumnLayout) -> re.Pattern[bytes]:
    """Return a regex that ends where a sentence starts, and a document if they have a key."""
    cell, delimiter = layout.splitter.cell_pattern, layout.splitter.delimiter_pattern
    key = layout.sentence_key if layout.document_key is None else layout.document_key
    cell_end = rf"(?={delimiter}|\n)"
    if key is not None:
        prefix = f"(?:{cell}{delimiter}){{{key}}}"
        other_key = rf'(?!(?:\1|""|){cell_end}){cell}{cell_end}'
        pattern = rf"\n{prefix}({cell}){cell_end}.*\n(?={prefix}{other_key}.*\n)"
        return re.compile(pattern.encode())
    if not (rule := layout.sentence_rule):
        empty_row = rf"\n[ \t{layout.splitter.delimiter}]*\n"
        return re.compile(empty_row.encode())
    values = "|".join(map(re.escape, rule.values))
    row = f"(?:{cell}{delimiter}){{{rule.column}}}(?:{values}){cell_end}"
    # The next row must begin with a letter or digit, and not continue a span.
    pattern = rf"\n{row}.*\n(?=\w)(?!.*\b[IELM]-)(?=.*\n)" if rule.is_end else rf"\n(?={row})"
    return re.compile(pattern.encode() + b"|" + lines.BLANK_LINE.pattern)


def find_key_changes(keys: pl.Series, codes: IntArray) -> IntArray:
    """Return the positions at which `keys[codes]` changes. An empty key repeats the last."""
    positions = np.flatnonzero((keys != "").to_numpy().take(codes))
    key_codes = encode_strings(keys)[1].take(codes.take(positions))
    # Where only a sentence's first row has a key, each key starts a sentence.
    return positions[mark_changes(key_codes) | (np.diff(positions, prepend=-1) > 1)]


def find_marked_starts(layout: ColumnLayout, cells: list[pl.Series], codes: IntArray) -> IntArray:
    """Return the sentence starts that a column of keys or token ids gives."""
    if layout.sentence_key is not None:
        return find_key_changes(cells[layout.sentence_key], codes)
    if (rule := layout.sentence_rule) and not rule.is_end:
        return np.flatnonzero(cells[rule.column].is_in(rule.values).to_numpy().take(codes))
    return EMPTY_INTS


def infer_starts(
    layout: ColumnLayout, cells: list[pl.Series], codes: IntArray, layers: Iterable[Layer]
) -> IntArray:
    """Return the sentence starts after terminators, except inside the spans of `layers`."""
    if not ((rule := layout.sentence_rule) and rule.is_end):
        return EMPTY_INTS
    is_terminator = cells[rule.column].is_in(rule.values).to_numpy().take(codes)
    starts = find_starts_after(is_terminator, cells[layout.names.index(WORD)], codes)
    for layer in layers:
        starts = drop_inside_spans(starts, layer.spans)
    return starts


def find_starts_after(is_terminator: BoolArray, words: pl.Series, codes: IntArray) -> IntArray:
    """Return the position after each terminator and the closing marks that follow it."""
    is_closing = np.append(words.is_in(_CLOSING_MARKS).to_numpy().take(codes), False)
    starts = np.flatnonzero(is_terminator) + 1
    for _ in range(_MAX_CLOSING_MARKS):
        starts += is_closing.take(starts)
    return starts


def drop_inside_spans(positions: IntArray, spans: pl.DataFrame) -> IntArray:
    opened_counts = np.sort(spans[START].to_numpy()).searchsorted(positions)
    closed_counts = np.sort(spans[END].to_numpy()).searchsorted(positions, "right")
    return positions[opened_counts == closed_counts]

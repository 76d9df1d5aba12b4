"""Projection of spans that start or end inside a token, such as *Oslo* in *Oslo-based*."""

import numpy as np
import polars as pl

from kpquery.annotations.alignment.projection import Alignment, pair_texts
from kpquery.annotations.alignment.surface import SurfaceText, remove_whitespace
from kpquery.index.regions import END, PADDING_COLUMNS, START
from kpquery.index.spans import Spans
from kpquery.text.normalization import strip_invisible
from kpquery.util.arrays import BoolArray


def project_layer_spans(
    alignment: Alignment, table: pl.DataFrame, gold_table: pl.DataFrame
) -> tuple[Spans, BoolArray]:
    """Like `Alignment.project_spans`, but compare widened spans by their original characters.

    `table` has the system's spans, and `gold_table` those of the gold.
    """
    spans, is_aligned = alignment.project_spans(
        Spans(table[START].to_numpy(), table[END].to_numpy())
    )
    is_widened, is_gold_widened = _mark_widened(table), _mark_widened(gold_table)
    if not (is_widened.any() or is_gold_widened.any()):
        return spans, is_aligned
    texts = pair_texts(alignment.gold, alignment.system)
    ranges, words = _locate_spans(texts.system, table), texts.gold.ranges
    first = words.ends.searchsorted(ranges[START], "right").clip(max=len(words) - 1)
    last = np.maximum(words.starts.searchsorted(ranges[END]) - 1, first)
    starts = texts.gold.positions[first].clip(spans.starts, spans.ends - 1)
    ends = (texts.gold.positions[last] + 1).clip(starts + 1, spans.ends)
    spans = Spans(
        np.where(is_widened, starts, spans.starts), np.where(is_widened, ends, spans.ends)
    )
    positions = pl.DataFrame({START: spans.starts, END: spans.ends})
    is_rechecked = is_widened | _mark_rows_in(positions, gold_table.filter(is_gold_widened))
    is_equal = _mark_rows_in(ranges, _locate_spans(texts.gold, gold_table))
    return spans, np.where(is_rechecked, is_equal, is_aligned)


def _measure_padding(table: pl.DataFrame) -> list[pl.Series]:
    """Return the size of each span's prefix and suffix, in bytes of a `SurfaceText`."""
    empty = pl.repeat("", len(table), eager=True)
    columns = (table.get_column(name, default=empty).fill_null("") for name in PADDING_COLUMNS)
    return [remove_whitespace(strip_invisible(column)).str.len_bytes() for column in columns]


def _mark_widened(table: pl.DataFrame) -> BoolArray:
    prefixes, suffixes = _measure_padding(table)
    return (prefixes + suffixes > 0).to_numpy()


def _locate_spans(text: SurfaceText, table: pl.DataFrame) -> pl.DataFrame:
    """Return the byte ranges in `text` of the spans of `table`. They are empty if it lacks them."""
    starts, ends = np.zeros((2, text.store.token_count), np.int64)
    starts[text.positions], ends[text.positions] = text.ranges.starts, text.ranges.ends
    prefixes, suffixes = (column.to_numpy() for column in _measure_padding(table))
    return pl.DataFrame(
        {START: starts[table[START]] + prefixes, END: ends[table[END] - 1] - suffixes}
    )


def _mark_rows_in(table: pl.DataFrame, other: pl.DataFrame) -> BoolArray:
    rows, others = (t.select(pl.col(START, END).cast(pl.Int64)).to_struct() for t in (table, other))
    return rows.is_in(others.implode()).to_numpy()

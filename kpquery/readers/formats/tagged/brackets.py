"""Decoding of spans that are written as brackets or as numbers on their tokens."""

import polars as pl

from kpquery.index.regions import END, LABEL, START
from kpquery.readers.lines import LineBatch
from kpquery.readers.metadata import LINE
from kpquery.util.arrays import IntArray

KEY = "#key"  # only brackets with the same key are paired
OPENS = "#opens"
CLOSES = "#closes"
IS_DISCONTINUOUS = "#discontinuous"
DISCONTINUOUS_NOTE = "discontinuous spans extend from their first to their last token: {}"


def pair_brackets(batch: LineBatch, brackets: pl.DataFrame) -> pl.DataFrame:
    """Return the spans of `brackets`, with the other columns of their opening bracket.

    The rows are in file order. `LINE` is a line index in `batch`, `START` the position before the
    bracket's token and `END` the position after it. A row that `OPENS` and `CLOSES` is a span.
    """
    is_complete = pl.col(OPENS) & pl.col(CLOSES)
    halves = brackets.filter(~is_complete).sort(KEY, maintain_order=True)
    # If the brackets of the earlier keys are balanced, a key's depth starts at 0.
    depth = (pl.col(OPENS).cast(pl.Int64) * 2 - 1).cum_sum()
    halves = halves.with_columns((depth + pl.col(CLOSES)).alias("#level"))
    halves = halves.sort(KEY, "#level", maintain_order=True)
    is_pair = pl.col(OPENS) & pl.col(CLOSES).shift(-1) & (pl.col(KEY) == pl.col(KEY).shift(-1))
    is_pair = is_pair.fill_null(False) & (pl.col("#level") == pl.col("#level").shift(-1))
    unpaired = halves.filter(~is_pair & ~is_pair.shift(fill_value=False)).sort(LINE)
    if len(unpaired):
        cause = "is never closed" if unpaired[OPENS][0] else "closes no span"
        raise batch.create_error(unpaired[LINE][0], f"a bracket {cause}")
    pairs = halves.with_columns(pl.col(END).shift(-1)).filter(is_pair).drop("#level")
    return pl.concat([brackets.filter(is_complete), pairs]).drop(KEY, OPENS, CLOSES, LINE)


def list_brackets(
    cells: pl.Series, line_indices: IntArray, token_lines: IntArray, pattern: str
) -> pl.DataFrame:
    """Return a row for each match of `pattern` in `cells`, with its content as `LABEL`.

    `cells` are on the lines `line_indices`, which need not be among `token_lines`.
    """
    rows = pl.DataFrame(
        {
            LINE: line_indices,
            START: token_lines.searchsorted(line_indices),
            END: token_lines.searchsorted(line_indices, "right"),
            LABEL: cells.str.extract_all(pattern),
        }
    )
    text = pl.col(LABEL)
    return (
        rows.explode(LABEL)
        .drop_nulls()
        .with_columns(
            text.str.starts_with("(").alias(OPENS),
            text.str.ends_with(")").alias(CLOSES),
            text.str.strip_chars("()*"),
        )
    )


def group_members(members: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Return a span for each group of `members`, which are token positions `START` with `keys`."""
    position = pl.col(START)
    others = pl.exclude(START, *keys).drop_nulls().first()
    spans = members.group_by(keys, maintain_order=True).agg(
        others, position.min(), (position.max() + 1).alias(END), position.n_unique().alias("#count")
    )
    has_gap = pl.col(END) - position > pl.col("#count")
    return spans.with_columns(has_gap.alias(IS_DISCONTINUOUS)).drop("#count", *keys)

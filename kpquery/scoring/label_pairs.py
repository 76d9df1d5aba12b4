"""Pairing predicted labelled spans with gold ones."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, PREDICTED_LABEL
from kpquery.annotations.labels import LabelledSpans
from kpquery.index.spans import Spans
from kpquery.options import Match
from kpquery.scoring.overlap import pair_by_overlap
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import IntArray

NO_LABEL = "(none)"
OTHER_ERROR = "(other)"  # the label is right, but the head or another criterion is not
IS_CORRECT = "is_correct"

_GOLD, _PREDICTED = pl.col(GOLD_LABEL), pl.col(PREDICTED_LABEL)
# The row and column of the confusion matrix that hold a pair.
MATRIX_LABELS = (
    _GOLD.fill_null(NO_LABEL),
    pl.when((_GOLD == _PREDICTED) & ~pl.col(IS_CORRECT))
    .then(pl.lit(OTHER_ERROR))
    .otherwise(_PREDICTED.fill_null(NO_LABEL))
    .alias(PREDICTED_LABEL),
)

type _Pairs = tuple[IntArray, IntArray]  # indices of predictions, and of their gold spans


def pair_labels(predicted: LabelledSpans, gold: LabelledSpans, match: Match) -> pl.DataFrame:
    """Return a row for each correct pair, each pair with other labels and each unpaired span.

    The columns are `start`, `end` and `PREDICTED_LABEL`; `gold_start`, `gold_end` and
    `GOLD_LABEL`; and `IS_CORRECT`. Those of an absent side are null.
    """
    _, codes = encode_strings(
        pl.concat([predicted.labels.lexicon, gold.labels.lexicon]).fill_null("")
    )
    labels = codes.take(predicted.labels.ids)
    gold_labels = codes[len(predicted.labels.lexicon) :].take(gold.labels.ids)
    is_exact = match is Match.EXACT
    pair: Callable[[Spans, IntArray, Spans, IntArray], _Pairs]
    pair = _pair_equal_spans if is_exact else _pair_overlapping_spans
    is_pairable = predicted.is_aligned | (not is_exact)
    partners, is_used = np.full(len(predicted), -1), np.zeros(len(gold), bool)

    def add_pairs(indices: IntArray, label_factor: int) -> None:
        unused = (~is_used).nonzero()[0]
        left, right = pair(
            predicted.spans[indices],
            labels[indices] * label_factor,
            gold.spans[unused],
            gold_labels[unused] * label_factor,
        )
        partners[indices[left]], is_used[unused[right]] = unused[right], True

    add_pairs((is_pairable & predicted.can_match).nonzero()[0], 1)
    is_correct = partners >= 0
    add_pairs((is_pairable & ~is_correct).nonzero()[0], 0)
    missed = (~is_used).nonzero()[0]
    indices = np.append(np.arange(len(predicted)), np.full(len(missed), -1))
    rows = join_sides(predicted, indices, gold, np.append(partners, missed))
    return rows.with_columns(is_correct=np.append(is_correct, np.zeros(len(missed), bool)))


def join_sides(
    predicted: LabelledSpans, indices: IntArray, gold: LabelledSpans, gold_indices: IntArray
) -> pl.DataFrame:
    """Return the columns of the spans at `indices` and `gold_indices`, or nulls for -1."""
    left = _gather_rows(predicted, indices, "start", "end", PREDICTED_LABEL)
    return left.hstack(_gather_rows(gold, gold_indices, "gold_start", "gold_end", GOLD_LABEL))


def _gather_rows(items: LabelledSpans, indices: IntArray, *names: str) -> pl.DataFrame:
    columns = (items.spans.starts, items.spans.ends, items.labels.to_series())
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame[pl.Series(indices).cast(pl.UInt32, strict=False)]


def _pair_equal_spans(spans: Spans, labels: IntArray, gold: Spans, gold_labels: IntArray) -> _Pairs:
    if gold.is_disjoint and spans.is_disjoint and len(gold):  # the common case needs no join
        indices = gold.starts.searchsorted(spans.starts).clip(max=len(gold) - 1)
        is_equal = (gold.starts[indices] == spans.starts) & (gold.ends[indices] == spans.ends)
        is_equal &= gold_labels[indices] == labels
        return is_equal.nonzero()[0], indices[is_equal]
    keys = ["start", "end", "label"]
    left, right = (
        pl.DataFrame(dict(zip(keys, (side.starts, side.ends, side_labels), strict=True)))
        .with_row_index()
        .with_columns(rank=pl.int_range(pl.len()).over(keys))
        for side, side_labels in ((spans, labels), (gold, gold_labels))
    )
    pairs = left.join(right, [*keys, "rank"])
    return pairs["index"].to_numpy(), pairs["index_right"].to_numpy()


def _pair_overlapping_spans(
    spans: Spans, labels: IntArray, gold: Spans, gold_labels: IntArray
) -> _Pairs:
    """Move each label's spans to a range of their own, so that only equal labels overlap."""
    stride = max(spans.ends.max(initial=0), gold.ends.max(initial=0))
    orders, sides = [], []
    for side, side_labels in ((spans, labels), (gold, gold_labels)):
        shifts = side_labels.astype(np.int64) * stride
        orders.append(side_labels.argsort(kind="stable"))
        sides.append(Spans(side.starts + shifts, side.ends + shifts)[orders[-1]])
    left, right = pair_by_overlap(*sides)
    return orders[0][left], orders[1][right]

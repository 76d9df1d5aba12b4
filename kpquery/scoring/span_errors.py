"""The error types of SemEval-2013 task 9, counted as nervaluate counts them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kpquery.annotations.labels import LabelledSpans
from kpquery.index.spans import Spans
from kpquery.util.arrays import IntArray, concat_ranges, repeat_run_indices

SPAN_STRATEGIES = ("strict", "exact", "partial", "ent_type")
SPAN_OUTCOMES = ("correct", "incorrect", "partial", "missed", "spurious")

_CORRECT, _INCORRECT, _PARTIAL, _MISSED, _SPURIOUS = range(len(SPAN_OUTCOMES))
_MAX_LENGTH_PER_OVERLAP = 100  # an overlap must cover 1% of the gold span


class SpanOutcomes(NamedTuple):
    """A row for each prediction and each missed gold span. The index of an absent side is -1."""

    outcomes: IntArray  # indices into `SPAN_OUTCOMES`
    predicted_indices: IntArray
    gold_indices: IntArray


def classify_spans(predicted: LabelledSpans, gold: LabelledSpans) -> dict[str, SpanOutcomes]:
    """Return the outcomes under each of `SPAN_STRATEGIES`."""
    left, right = _find_overlaps(predicted.spans, gold.spans)
    spans, gold_spans = predicted.spans[left], gold.spans[right]
    distances = abs(spans.starts - gold_spans.starts) + abs(spans.ends - gold_spans.ends)
    has_same_bounds = (distances == 0) & predicted.is_aligned[left]
    has_same_label = predicted.labels[left].is_equal(gold.labels[right])
    criteria = (has_same_bounds & has_same_label, has_same_bounds, has_same_bounds, has_same_label)
    is_sole = (np.bincount(left)[left] == 1) & (np.bincount(right)[right] == 1)
    results = {}
    for strategy, is_correct in zip(SPAN_STRATEGIES, criteria, strict=True):
        # Each prediction prefers the closest correct span, and then the first that overlaps it.
        order = np.lexsort((right, distances * is_correct, ~is_correct, left))
        contested = order[~is_sole[order]]
        chosen = np.append(is_sole.nonzero()[0], [*_choose_greedily(contested, left, right)])
        chosen = chosen.astype(np.int64)
        outcomes, partners = np.full(len(predicted), _SPURIOUS), np.full(len(predicted), -1)
        wrong = _PARTIAL if strategy == "partial" else _INCORRECT
        outcomes[left[chosen]] = np.where(is_correct[chosen], _CORRECT, wrong)
        partners[left[chosen]] = right[chosen]
        missed = np.delete(np.arange(len(gold)), right[chosen])
        results[strategy] = SpanOutcomes(
            np.append(outcomes, np.full(len(missed), _MISSED)),
            np.append(np.arange(len(predicted)), np.full(len(missed), -1)),
            np.append(partners, missed),
        )
    return results


def _find_overlaps(spans: Spans, gold: Spans) -> tuple[IntArray, IntArray]:
    """Return the index in `spans` and the index in `gold` of each overlapping pair."""
    first = np.maximum.accumulate(gold.ends).searchsorted(spans.starts, "right")
    counts = (gold.starts.searchsorted(spans.ends) - first).clip(0)
    left, right = repeat_run_indices(counts), concat_ranges(first, counts)
    overlaps = np.minimum(spans.ends[left], gold.ends[right])
    overlaps -= np.maximum(spans.starts[left], gold.starts[right])
    is_overlap = overlaps * _MAX_LENGTH_PER_OVERLAP >= gold.lengths[right]
    return left[is_overlap], right[is_overlap]


def _choose_greedily(pairs: IntArray, left: IntArray, right: IntArray) -> Iterator[int]:
    """Yield those of the ordered `pairs` whose two spans no earlier pair has consumed."""
    used_predictions, used_gold = set(), set()
    for pair, index, gold_index in zip(
        *(a.tolist() for a in (pairs, left[pairs], right[pairs])), strict=True
    ):
        if index not in used_predictions and gold_index not in used_gold:
            used_predictions.add(index)
            used_gold.add(gold_index)
            yield pair

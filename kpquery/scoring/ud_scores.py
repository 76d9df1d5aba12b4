"""The counts of the UD scorer's metrics."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kpquery.annotations.ud_metrics import (
    SEGMENTATION_METRICS,
    UD_METRICS,
    TreebankPair,
    get_required_attribute,
)
from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.util.arrays import BoolArray


@dataclass(frozen=True, slots=True)
class UdScore:
    correct: int
    gold: int
    system: int
    aligned: int | None = None  # only for the metrics of aligned words

    def to_dict(self) -> dict[str, Any]:
        counts = ConfusionCounts(
            self.correct, self.system - self.correct, self.gold - self.correct, 0
        )
        result = {"correct": self.correct, "gold": self.gold, "system": self.system}
        if self.aligned is not None:
            result["aligned"] = self.aligned
        return result | {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def compute_ud_scores(pair: TreebankPair, tokens: Bitset, job: Job) -> dict[str, UdScore]:
    """Score the gold `tokens`. A metric omits the text that lacks its required attribute."""
    scores = {name: _score_segments(pair, name, tokens) for name in SEGMENTATION_METRICS}
    store = pair.gold.store
    words = Spans.from_positions(np.arange(pair.system.store.token_count))
    spans, _ = pair.alignment.project_spans(words)

    @cache
    def create_masks(attribute: str) -> tuple[BoolArray, BoolArray]:
        judged = tokens - store.find_unannotated_spans([attribute]).to_bitset(tokens.size)
        return judged.to_mask()[:-1], _mark_scored(spans, judged)

    for index, name in enumerate(UD_METRICS, 1):
        is_gold, is_scored = create_masks(get_required_attribute(store, name))
        if name not in scores and (name == "Words" or is_gold.any()):
            scores[name] = _score_words(pair, name, is_gold, is_scored)
        job.report_progress("Scoring", index / len(UD_METRICS))
    return scores


def _score_segments(pair: TreebankPair, name: str, tokens: Bitset) -> UdScore:
    gold, predicted = pair.list_gold_items(name), pair.list_predicted_items(name)
    is_scored = predicted.spans.intersects_bitset(tokens)
    is_correct, _ = predicted.spans[is_scored & predicted.is_aligned].find_common(gold.spans)
    masks = (is_correct, gold.spans.intersects_bitset(tokens), is_scored)
    return UdScore(*(int(mask.sum()) for mask in masks))


def _score_words(
    pair: TreebankPair, name: str, is_gold: BoolArray, is_scored: BoolArray
) -> UdScore:
    is_gold = is_gold & pair.gold.find_counted_words(name)
    is_aligned = pair.is_aligned & is_gold[pair.alignment.gold_positions]
    is_correct = is_aligned & pair.find_correct_words(name)
    masks = [is_correct, is_gold, is_scored & pair.system.find_counted_words(name)]
    if UD_METRICS[name].criteria:
        masks.append(is_aligned)
    return UdScore(*(int(np.count_nonzero(mask)) for mask in masks))


def _mark_scored(spans: Spans, tokens: Bitset) -> BoolArray:
    """Return a mask of the projected `spans` that overlap `tokens`; -1 starts an extra document."""
    return (spans.starts >= 0) & Spans(spans.starts.clip(0), spans.ends).intersects_bitset(tokens)

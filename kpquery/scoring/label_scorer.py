"""The scorer for labelled tokens and spans, in which a wrong label is an FP and an FN."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, LABEL_KEYS, PREDICTED_LABEL, Cases
from kpquery.annotations.labels import LabelAnnotations, LabelledSpans
from kpquery.annotations.mask import ScoringMask
from kpquery.annotations.span_annotations import find_documents
from kpquery.annotations.system import Annotations
from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.options import Unit
from kpquery.scoring.classifier import CellCases, Classification
from kpquery.scoring.label_pairs import IS_CORRECT, MATRIX_LABELS, join_sides, pair_labels
from kpquery.scoring.scorer import Scorer
from kpquery.scoring.span_errors import SPAN_OUTCOMES, SpanOutcomes, classify_spans

_IS_CORRECT = pl.col(IS_CORRECT)
_IS_FP = pl.col(PREDICTED_LABEL).is_not_null() & ~_IS_CORRECT
_IS_FN = pl.col(GOLD_LABEL).is_not_null() & ~_IS_CORRECT


class ShardLabels(NamedTuple):
    mask: ScoringMask
    predicted: LabelledSpans  # only those that are scored
    gold: LabelledSpans
    pairs: pl.DataFrame  # as `pair_labels` returns it
    unjudged_count: int


class LabelCounts(NamedTuple):
    """One shard's counts. The frames have the columns `LABEL_KEYS` and `count`."""

    cases: pl.DataFrame  # also by `IS_CORRECT`
    tokens: pl.DataFrame  # each scored token once
    span_errors: dict[str, list[int]]  # for each strategy, by `SPAN_OUTCOMES`


@dataclass(frozen=True, eq=False)
class LabelScorer(Scorer):
    """Both `predicted` and the annotations of `gold` are `LabelAnnotations`."""

    has_labels: bool = True  # false if every span has the same placeholder label

    def classify_shard(self, shard: Shard, job: Job) -> Classification:
        mask, predicted, gold, pairs, unjudged_count = self.pair_shard(shard, job)

        def create_cell(condition: pl.Expr, is_gold: bool) -> CellCases:
            size = pairs.select(condition.sum()).item()
            return CellCases(
                size,
                lambda: self.create_cases(
                    shard, pairs.filter(condition), is_gold, condition is _IS_CORRECT
                ),
            )

        negatives = mask.scored_tokens - predicted.spans.to_bitset(shard.size)
        negatives -= gold.spans.to_bitset(shard.size)
        tn = CellCases(
            len(negatives),
            lambda: Cases(shard.store, Spans.from_positions(negatives.to_positions())),
        )
        tp, fp = create_cell(_IS_CORRECT, False), create_cell(_IS_FP, False)
        return Classification((tp, fp, create_cell(_IS_FN, True), tn), unjudged_count)

    def pair_shard(self, shard: Shard, job: Job) -> ShardLabels:
        def compute_pairs() -> ShardLabels:
            mask = self.create_mask(shard, job)
            predicted, gold = (
                _get_items(side).select_shard(shard)
                for side in (self.predicted, self.gold.annotations)
            )
            is_judged = mask.mark_judged(predicted.spans)
            unjudged_count = len(mask.select_visible(predicted.spans[~is_judged]))
            predicted = predicted[is_judged & mask.mark_in_slice(predicted.spans)]
            gold = gold[mask.mark_judged(gold.spans) & mask.mark_in_slice(gold.spans)]
            pairs = pair_labels(predicted, gold, self.match)
            return ShardLabels(mask, predicted, gold, pairs, unjudged_count)

        # This gold is a copy for one scorer, so its cache needs no other key.
        return self.gold.get_or_compute(("label_pairs", shard.start), compute_pairs)

    def count_labels(self, shard: Shard, job: Job) -> LabelCounts:
        mask, predicted, gold, pairs, _ = self.pair_shard(shard, job)
        span_errors = {}
        if self.unit is Unit.SPAN:
            for strategy, result in classify_spans(predicted, gold).items():
                counts = np.bincount(result.outcomes, minlength=len(SPAN_OUTCOMES))
                span_errors[strategy] = counts.tolist()
            predicted, gold = predicted.split_into_tokens(), gold.split_into_tokens()
        tokens = _count_token_pairs(gold, predicted[predicted.is_aligned], mask.scored_tokens)
        return LabelCounts(
            pairs.group_by(*LABEL_KEYS, IS_CORRECT).len("count"),
            tokens,
            span_errors,
        )

    def load_span_errors(self, shard: Shard, strategy: str, outcome: str, job: Job) -> Cases:
        _, predicted, gold, _, _ = self.pair_shard(shard, job)
        result = classify_spans(predicted, gold)[strategy]
        is_selected = result.outcomes == SPAN_OUTCOMES.index(outcome)
        _, indices, gold_indices = SpanOutcomes(*(column[is_selected] for column in result))
        # With IS_CORRECT, equal labels are shown as such, whatever the boundaries.
        rows = join_sides(predicted, indices, gold, gold_indices).with_columns(is_correct=True)
        return self.create_cases(shard, rows, outcome == "missed")

    def create_cases(
        self, shard: Shard, pairs: pl.DataFrame, is_gold: bool, has_gold_spans: bool = False
    ) -> Cases:
        """Return the gold or else the predicted span of each of `pairs`, in text order."""
        names = [("gold_start", "start"), ("gold_end", "end")]
        bounds = (pl.coalesce(pair if is_gold else pair[::-1]).alias(pair[1]) for pair in names)
        pairs = pairs.with_columns(bounds).sort("start", "end", maintain_order=True)
        spans = Spans(pairs["start"].to_numpy(), pairs["end"].to_numpy())
        details = pl.DataFrame({"document": find_documents(shard, spans)})
        if self.has_labels:
            details = details.hstack(pairs.select(MATRIX_LABELS))
        gold_spans = Spans(
            *(pairs.select(pl.coalesce(pair)).to_series().to_numpy() for pair in names)
        )
        return Cases(shard.store, spans, details, gold_spans if has_gold_spans else None)


def _get_items(annotations: Annotations) -> LabelledSpans:
    assert isinstance(annotations, LabelAnnotations)
    return annotations.items


def _count_token_pairs(
    gold: LabelledSpans, predicted: LabelledSpans, tokens: Bitset
) -> pl.DataFrame:
    """Count `tokens` by their two labels: null if a token has none, and its last if several."""
    ids = {}
    for key, side in zip(LABEL_KEYS, (gold, predicted), strict=True):
        ids[key] = np.full(tokens.size + 1, len(side.labels.lexicon), np.uint32)
        ids[key][side.spans.starts] = side.labels.ids
    counts = pl.DataFrame(ids).filter(tokens.to_mask()).group_by(LABEL_KEYS).len("count")
    return counts.with_columns(
        side.labels.lexicon.extend_constant(None, 1).gather(counts[key]).alias(key)
        for key, side in zip(LABEL_KEYS, (gold, predicted), strict=True)
    )

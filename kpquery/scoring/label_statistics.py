"""Measures by label, the confusion matrix and agreement, from counts of label pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, LABEL_KEYS, PREDICTED_LABEL
from kpquery.scoring.confusion import build_measure_columns, divide_or_none, get_measure_terms
from kpquery.scoring.label_pairs import IS_CORRECT, MATRIX_LABELS
from kpquery.scoring.label_scorer import LabelCounts
from kpquery.scoring.span_errors import SPAN_OUTCOMES

_COUNT = pl.col("count")
_GOLD, _PREDICTED = map(pl.col, LABEL_KEYS)


@dataclass(frozen=True, eq=False)
class LabelStatistics:
    shard_counts: Sequence[LabelCounts]

    @cached_property
    def labels(self) -> pl.DataFrame:
        """The counts and measures of each label, by descending `support`, its gold count."""
        correct, wrong = (_COUNT * pl.col(IS_CORRECT), _COUNT * ~pl.col(IS_CORRECT))
        sides = [
            self._cases.select(label=GOLD_LABEL, tp=correct, fp=_COUNT * 0, fn=wrong),
            self._cases.select(label=PREDICTED_LABEL, tp=_COUNT * 0, fp=wrong, fn=_COUNT * 0),
        ]
        counts = pl.concat(sides).drop_nulls("label").group_by("label").sum()
        frame = counts.with_columns(support=pl.col("tp") + pl.col("fn"), **build_measure_columns())
        return frame.sort("support", "label", descending=[True, False])

    @cached_property
    def averages(self) -> dict[str, dict[str, float | None]]:
        """As in scikit-learn and seqeval, a label's undefined measure counts as 0 in a mean."""
        frame = self.labels
        totals = get_measure_terms(*(int(frame[cell].sum()) for cell in ("tp", "fp", "fn")))
        result = {"micro": {name: divide_or_none(*terms) for name, terms in totals.items()}}
        weights = {"macro": np.ones(len(frame)), "weighted": frame["support"].to_numpy()}
        for average, weight in weights.items():
            sums = {name: float(frame[name].fill_null(0).to_numpy() @ weight) for name in totals}
            result[average] = {n: divide_or_none(s, int(weight.sum())) for n, s in sums.items()}
        return result

    @cached_property
    def confusions(self) -> pl.DataFrame:
        """The non-zero cells of the confusion matrix, by descending count."""
        counts = self._cases.group_by(MATRIX_LABELS).agg(_COUNT.sum())
        return counts.sort("count", *LABEL_KEYS, descending=[True, False, False])

    @property
    def accuracy(self) -> float | None:
        return divide_or_none(*self._count_agreements())

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa over tokens. Having no label is one more category."""
        tokens, (agreed, total) = self._tokens, self._count_agreements()
        gold, predicted = (tokens.group_by(label=key).agg(_COUNT.sum()) for key in LABEL_KEYS)
        margins = gold.join(predicted, "label", nulls_equal=True).select("count", "count_right")
        chance_pairs = sum(first * second for first, second in margins.iter_rows())
        return divide_or_none(agreed * total - chance_pairs, total**2 - chance_pairs)

    @cached_property
    def span_errors(self) -> dict[str, dict[str, int]]:
        return {
            strategy: {
                outcome: sum(shard.span_errors[strategy][index] for shard in self.shard_counts)
                for index, outcome in enumerate(SPAN_OUTCOMES)
            }
            for strategy in self.shard_counts[0].span_errors
        }

    def to_dict(self) -> dict[str, Any]:
        matrix: dict[str, dict[str, int]] = {}
        for gold, predicted, count in self.confusions.sort(LABEL_KEYS).iter_rows():
            matrix.setdefault(gold, {})[predicted] = count
        labels = {row.pop("label"): row for row in self.labels.drop("support").to_dicts()}
        return {"averages": self.averages, "labels": labels, "confusion_matrix": matrix}

    def _count_agreements(self) -> tuple[int, int]:
        """Return how many tokens have the same label on both sides, and the token count."""
        agreed = self._tokens.filter(_GOLD.eq_missing(_PREDICTED))["count"].sum()
        return int(agreed), int(self._tokens["count"].sum())

    @cached_property
    def _cases(self) -> pl.DataFrame:
        return pl.concat(shard.cases for shard in self.shard_counts).cast({"count": pl.Int64})

    @cached_property
    def _tokens(self) -> pl.DataFrame:
        return pl.concat(shard.tokens for shard in self.shard_counts).cast({"count": pl.Int64})

"""Scores of ranked lists, as a function of the cutoff k."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kpquery.annotations.cases import Cases
from kpquery.errors import KpqueryError
from kpquery.scoring.confusion import divide_or_none, get_measure_terms
from kpquery.util.arrays import EMPTY_INTS, BoolArray, FloatArray, IntArray, mark_changes

STANDARD_CUTOFFS = (5, 10, 15)

type MeasureValues = dict[str, float | None]


def compute_macro_average(terms: Mapping[str, tuple[Any, Any]]) -> MeasureValues:
    """Return the mean of each measure over the documents whose denominator is not zero."""
    ratios = {name: n[d > 0] / d[d > 0] for name, (n, d) in terms.items()}
    return {name: divide_or_none(float(r.sum()), len(r)) for name, r in ratios.items()}


@dataclass(frozen=True, eq=False)
class Ranking:
    """The 1-based rank of each correct phrase in its judged document's list."""

    documents: IntArray  # of each correct phrase, sorted; an index among the judged documents
    ranks: IntArray
    gold_counts: IntArray  # for each judged document
    depth: int  # the largest valid cutoff

    @classmethod
    def from_true_positives(
        cls, cases: Cases, gold_counts: IntArray, is_judged: BoolArray, depth: int
    ) -> Ranking:
        ranks = EMPTY_INTS if cases.details is None else cases.details["rank"].to_numpy()
        return cls(is_judged.cumsum()[cases.documents] - 1, ranks, gold_counts[is_judged], depth)

    @property
    def cutoffs(self) -> list[int]:
        return sorted({k for k in (*STANDARD_CUTOFFS, self.depth) if k <= self.depth})

    def micro(self, k: int) -> MeasureValues:
        terms = self._get_terms(k).items()
        return {name: divide_or_none(int(n.sum()), int(d.sum())) for name, (n, d) in terms}

    def macro(self, k: int) -> MeasureValues:
        return compute_macro_average(self._get_terms(k))

    def mean_average_precision(self, k: int) -> float | None:
        """Average each document's summed precisions at its correct ranks, over its gold count."""
        indices = np.arange(len(self.ranks))
        correct_counts = indices - np.maximum.accumulate(indices * mark_changes(self.documents)) + 1
        precisions = correct_counts / self.ranks * self._is_within(k)
        sums = np.bincount(self.documents, precisions, len(self.gold_counts))
        return compute_macro_average({"map": (sums, self.gold_counts)})["map"]

    def get_macro_f1_terms(self, k: int) -> FloatArray:
        """Return each document's numerator and denominator of macro F1@k, as two rows."""
        numerators, denominators = self._get_terms(k)["f1"]
        return np.stack([numerators / denominators, np.ones(len(numerators))])

    def to_dict(self) -> dict[str, Any]:
        get_map = self.mean_average_precision
        by_cutoff = {
            str(k): {"micro": self.micro(k), "macro": self.macro(k), "map": get_map(k)}
            for k in self.cutoffs
        }
        return {"k": self.depth, "map": get_map(self.depth), "at": by_cutoff}

    def _get_terms(self, k: int) -> dict[str, tuple[IntArray, IntArray]]:
        """Return each document's terms. P@k and F1@k divide by k, even if a list is shorter."""
        matches = np.bincount(self.documents[self._is_within(k)], minlength=len(self.gold_counts))
        return get_measure_terms(matches, k - matches, self.gold_counts - matches)

    def _is_within(self, k: int) -> BoolArray:
        if not 1 <= k <= self.depth:
            raise KpqueryError(f"k must be from 1 to the scored depth {self.depth}, got k={k}")
        return self.ranks <= k

"""Acceptance rates, inter-judge agreement and significance tests of a rating study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from kpquery.jobs import Job
from kpquery.scoring.agreement import compute_cohens_kappa, compute_krippendorffs_alpha
from kpquery.scoring.confusion import divide_or_none
from kpquery.scoring.significance import run_permutation_test
from kpquery.util.arrays import IntArray
from kpquery.workspace.studies import Ratings


@dataclass(frozen=True, slots=True)
class AcceptanceCounts:
    """Phrase counts and their ratio. The field names are JSON keys."""

    accepted: float
    shown: float
    share: float | None


@dataclass(frozen=True, slots=True)
class AcceptanceDifference:
    system: str
    baseline: str
    difference: float  # in the fraction accepted, pooled over all judges
    p_value: float


class RatingReport:
    """Includes a document for a judge only if that judge has rated all of its phrases."""

    def __init__(
        self,
        systems: list[str],
        phrase_lists: Sequence[list[list[str]]],
        ratings: Ratings,
        seed: int,
    ) -> None:
        """`phrase_lists` is indexed by document, then by system."""
        self.systems, self.ratings, self._seed = systems, ratings, seed
        self._phrases = [sorted(set().union(*lists)) for lists in phrase_lists]
        self.finished_indices: dict[str, list[int]] = {}  # document indices by judge
        self.unfinished_count = 0
        self._counts: dict[str, IntArray] = {}  # axes: system, (accepted, shown), document
        for judge, index in sorted({key[:2] for key in ratings}):
            if any((judge, index, phrase) not in ratings for phrase in self._phrases[index]):
                self.unfinished_count += 1
                continue
            if judge not in self._counts:
                self._counts[judge] = np.zeros((len(systems), 2, len(phrase_lists)), np.int64)
            self.finished_indices.setdefault(judge, []).append(index)
            self._counts[judge][:, :, index] = [
                (sum(ratings[judge, index, phrase] for phrase in phrases), len(phrases))
                for phrases in phrase_lists[index]
            ]
        self.document_indices: list[int] = sorted(set().union(*self.finished_indices.values()))

    def count_accepted(self, judge: str, system: str) -> AcceptanceCounts:
        accepted, shown = self._counts[judge][self.systems.index(system)].sum(axis=1).tolist()
        return AcceptanceCounts(accepted, shown, divide_or_none(accepted, shown))

    def mean(self, system: str) -> AcceptanceCounts | None:
        """Return each field for `system` averaged over the judges, or None if there are none."""
        if not (rows := [self.count_accepted(judge, system) for judge in self.finished_indices]):
            return None
        fractions = [row.share for row in rows if row.share is not None]
        accepted, shown = fmean(row.accepted for row in rows), fmean(row.shown for row in rows)
        return AcceptanceCounts(accepted, shown, fmean(fractions) if fractions else None)

    @cached_property
    def agreement(self) -> tuple[str, float | None] | None:
        """The coefficient's name and value. A phrase that is in several lists is one item."""
        if len(self.finished_indices) < 2:
            return None
        items = [
            (index, phrase) for index in self.document_indices for phrase in self._phrases[index]
        ]
        rows = [
            [self.ratings[judge, *item] if item[0] in indices else np.nan for item in items]
            for judge, indices in zip(
                self.finished_indices, map(set, self.finished_indices.values()), strict=True
            )
        ]
        if len(rows) == 2:
            return "Cohen's kappa", compute_cohens_kappa(np.array(rows, float))
        return "Krippendorff's alpha", compute_krippendorffs_alpha(np.array(rows, float))

    @cached_property
    def differences(self) -> list[AcceptanceDifference]:
        if not self.finished_indices:
            return []
        pooled_counts = np.sum(list(self._counts.values()), axis=0)[:, :, self.document_indices]
        counts, differences = dict(zip(self.systems, pooled_counts, strict=True)), []
        for baseline, system in combinations(self.systems, 2):
            result = run_permutation_test(counts[system], counts[baseline], self._seed, Job())
            differences.append(AcceptanceDifference(system, baseline, *result))
        return differences

    def to_dict(self) -> dict[str, Any]:
        judge_records = []
        for judge, indices in self.finished_indices.items():
            counts = {system: asdict(self.count_accepted(judge, system)) for system in self.systems}
            judge_records.append({"judge": judge, "documents": len(indices), "runs": counts})
        means, agreement = {system: self.mean(system) for system in self.systems}, self.agreement
        return {
            "judges": judge_records,
            "mean": {system: mean and asdict(mean) for system, mean in means.items()},
            "unfinished": self.unfinished_count,
            "agreement": agreement and {"measure": agreement[0], "value": agreement[1]},
            "differences": [
                {"of": d.system, "against": d.baseline, "share": d.difference, "p": d.p_value}
                for d in self.differences
            ],
        }

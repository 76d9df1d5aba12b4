"""The experiment table: the runs of one extractor, for each group of documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kpquery.scoring.confusion import divide_or_none
from kpquery.util.arrays import IntArray

TOTAL = "total"


@dataclass(frozen=True, slots=True)
class ExperimentRow:
    group: str
    documents: int
    keywords: int
    extracted: dict[str, int]  # for each run; the first is the reference for `loss`
    matches: dict[str, int]

    def recall(self, run: str) -> float | None:
        return divide_or_none(self.matches[run], self.keywords)

    def precision(self, run: str) -> float | None:
        return divide_or_none(self.matches[run], self.extracted[run])

    def loss(self, run: str) -> float | None:
        """Return the relative decrease in matches from the reference run to `run`."""
        reference = next(iter(self.matches.values()))
        return divide_or_none(reference - self.matches[run], reference)

    def to_dict(self) -> dict[str, Any]:
        runs = {
            run: {"extracted": self.extracted[run], "matches": self.matches[run]}
            | {"recall": self.recall(run), "precision": self.precision(run), "loss": self.loss(run)}
            for run in self.matches
        }
        sizes = {"documents": self.documents, "keywords": self.keywords}
        return {"group": self.group, **sizes, "runs": runs}


def build_experiment_rows(
    groups: Sequence[str] | None, runs: Mapping[str, IntArray]
) -> list[ExperimentRow]:
    """Return a row for each group, then the total. A run has rows of TP, FP and FN by document."""

    def build_row(group: str, documents: list[int] | slice) -> ExperimentRow:
        counts = {run: run_counts[:, documents] for run, run_counts in runs.items()}
        tp, _, fn = next(iter(counts.values()))
        extracted = {run: int(run_counts[:2].sum()) for run, run_counts in counts.items()}
        matches = {run: int(run_counts[0].sum()) for run, run_counts in counts.items()}
        return ExperimentRow(group, len(tp), int(tp.sum() + fn.sum()), extracted, matches)

    members: dict[str, list[int]] = {}
    for document, group in enumerate(groups or ()):
        members.setdefault(group, []).append(document)
    return [*(build_row(*item) for item in sorted(members.items())), build_row(TOTAL, slice(None))]

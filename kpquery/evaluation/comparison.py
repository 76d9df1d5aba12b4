"""Several systems scored on the same text, with a significance test for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from kpquery.annotations.gold import Gold
from kpquery.annotations.system import System
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.evaluation.evaluate import EvaluationOptions, evaluate
from kpquery.evaluation.experiment import ExperimentRow, build_experiment_rows
from kpquery.evaluation.result_tables import (
    build_difference_table,
    build_experiment_table,
    render_comparison_html,
)
from kpquery.extraction.results import Extraction
from kpquery.jobs import Job
from kpquery.options import DEFAULT_K, DEFAULT_SEED
from kpquery.scoring.bootstrap import RESAMPLE_COUNT
from kpquery.scoring.confusion import get_measure_terms
from kpquery.scoring.ranking import Ranking
from kpquery.scoring.score import Score
from kpquery.scoring.significance import Difference, estimate_difference


@dataclass(frozen=True, eq=False)
class ComparisonEntry:
    score: Score  # at the comparison's k
    full_score: Score  # at the k that was extracted

    @property
    def extraction(self) -> Extraction:
        assert isinstance(self.full_score.system, Extraction)
        return self.full_score.system

    @property
    def ranking(self) -> Ranking:
        assert self.full_score.ranking
        return self.full_score.ranking

    @property
    def name(self) -> str:
        system = self.score.system
        return getattr(system, "name", system.provenance.name)

    @property
    def run(self) -> str:
        return self.extraction.run or "predictions"

    @property
    def label(self) -> str:
        system = self.full_score.system
        return (
            f"{self.name} {system.run}"
            if isinstance(system, Extraction) and system.run
            else self.name
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    entries: Sequence[ComparisonEntry]
    differences: Sequence[tuple[ComparisonEntry, ComparisonEntry, Difference]]
    by: str | None
    seed: int

    @property
    def k(self) -> int:
        return self.entries[0].score.k or DEFAULT_K

    @property
    def systems(self) -> dict[str, list[ComparisonEntry]]:
        """The runs of each extractor, the reference run first."""
        return _group_by_name(self.entries)

    @property
    def notes(self) -> list[str]:
        """The scoring notes of all entries. An entry-specific note is prefixed with its label."""
        notes = {entry.label: entry.score.scoring_notes for entry in self.entries}
        common = set.intersection(*map(set, notes.values()))
        pairs = ((label, note) for label in notes for note in notes[label])
        return list({note if note in common else f"{label}: {note}": None for label, note in pairs})

    def _repr_html_(self) -> str:
        scores = {entry.label: entry.score for entry in self.entries}
        rankings = {entry.label: entry.ranking for entry in self.entries}
        tables = [build_experiment_table(s, self.table(s), self.k, self.by) for s in self.systems]
        if pairs := [(entry.label, base.label, test) for entry, base, test in self.differences]:
            tables.append(build_difference_table(scores, pairs, self.seed))
        notes = [*self.entries[0].score.gold.store.notes, *self.notes]
        return render_comparison_html(scores, rankings, tables, notes)

    def table(self, system: str) -> list[ExperimentRow]:
        """Return the experiment table of the extractor `system`: each group, then the total."""
        if system not in self.systems:
            raise KpqueryError(describe_unknown("extractor", system, self.systems))
        entries, groups = self.systems[system], None
        is_judged = entries[0].score.judged_documents
        if self.by is not None:
            values = entries[0].score.gold.store.documents.table[self.by]
            groups = values.filter(is_judged).fill_null("(none)").to_list()
        return build_experiment_rows(
            groups, {e.run: e.score.by_document[:, is_judged] for e in entries}
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "by": self.by,
            "left_out": self.entries[0].score.left_out,
            "tables": {name: [row.to_dict() for row in self.table(name)] for name in self.systems},
            "runs": [
                {"extractor": entry.name, "run": entry.run, "seconds": entry.extraction.seconds}
                | entry.score.to_dict()
                | {"at": entry.ranking.to_dict()["at"]}
                for entry in self.entries
            ],
            "bootstrap": {"seed": self.seed, "resamples": RESAMPLE_COUNT},
            "differences": self.list_differences(),
        }

    def list_differences(self) -> list[dict[str, object]]:
        return [
            {"of": entry.label, "against": baseline.label} | difference.to_dict()
            for entry, baseline, difference in self.differences
        ]


def compare(
    systems: Sequence[System],
    gold: Gold,
    options: EvaluationOptions,
    job: Job,
    *,
    k: int | None = None,
    by: str | None = None,
    seed: int = DEFAULT_SEED,
) -> Comparison:
    """Score `systems` on the documents that none was trained on, with ranked lists cut at `k`.

    Each system is tested against every earlier one, and each run against its extractor's first.
    """
    options, entries = replace(options, peers=systems), []
    for system in systems:
        score = full_score = evaluate(system, gold, options, job)
        if k is not None and isinstance(system, Extraction) and system.k != k:
            score = evaluate(system.top(k), gold, options, job)
        if score.left_out and not score.judged_documents.any():
            cause = "every document with gold is one that a model was trained on"
            raise KpqueryError(f"{cause}; cross-validate instead, as with --folds 5")
        entries.append(ComparisonEntry(score, full_score))
    groups = _group_by_name(entries).values()
    pairs = [(later[0], earlier[0]) for earlier, later in combinations(groups, 2)]
    pairs += [(entry, group[0]) for group in groups for entry in group[1:]]
    differences = [(a, b, _test_difference(a.score, b.score, seed, job)) for a, b in pairs]
    return Comparison(entries, differences, by, seed)


def _group_by_name(entries: Sequence[ComparisonEntry]) -> dict[str, list[ComparisonEntry]]:
    return {e.name: [other for other in entries if other.name == e.name] for e in entries}


def _test_difference(score: Score, baseline: Score, seed: int, job: Job) -> Difference:
    """Test the headline F1 if both scores have the same one, else that of the confusion table."""
    if score.ranking and baseline.ranking and score.k == baseline.k:
        first, second = (r.get_macro_f1_terms(r.depth) for r in (score.ranking, baseline.ranking))
        return estimate_difference(score.headline[0], first, second, seed, job)
    counts = (side.count_by_block(score.test_blocks, job) for side in (score, baseline))
    first, second = (np.stack(get_measure_terms(*rows)["f1"]) for rows in counts)
    return estimate_difference("F1", first, second, seed, job)

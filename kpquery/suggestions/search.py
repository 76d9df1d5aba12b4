"""The search for edits that improve a query, and their evaluation on held-out text."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from heapq import nlargest
from typing import Any

import numpy as np
import polars as pl

from kpquery.annotations.cases import Cases
from kpquery.annotations.query import Query
from kpquery.errors import KpqueryError, LimitError
from kpquery.jobs import Job
from kpquery.options import Mode, Unit
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.scoring.score import Score
from kpquery.scoring.scorer import Scorer
from kpquery.suggestions.edits import EditableQuery
from kpquery.suggestions.screening import EditScreener, compute_f_score
from kpquery.util.arrays import IntArray, concat_ranges
from kpquery.util.sampling import sample_indices
lazy from kpquery.suggestions.result_tables import build_suggestion_table
lazy from kpquery.tables.html import render_fragment
lazy from kpquery.tables.model import Column

_HELD_OUT_FRACTION = 0.2
_MAX_SCREENED_TOKENS = 1_000_000
_MAX_EVALUATED_TOKENS = 30_000_000  # the budget for evaluating edits: corpus size times edit count
_MAX_EVALUATED_EDITS = 24


@dataclass(frozen=True, slots=True)
class QueryEvaluation:
    """The confusion counts of a query on all, the searched and the held-out blocks."""

    query: str
    total: ConfusionCounts
    searched: ConfusionCounts  # `searched` and `held_out` have tn=0
    held_out: ConfusionCounts

    def to_dict(self) -> dict[str, Any]:
        held_out = _serialize_counts(self.held_out)
        del held_out["tn"]
        return {"query": self.query, **_serialize_counts(self.total), "held_out": held_out}


@dataclass(frozen=True, slots=True)
class Suggestion:
    edit: str
    before: QueryEvaluation
    after: QueryEvaluation

    @property
    def query(self) -> str:
        return self.after.query

    @property
    def held_out_gain(self) -> float | None:
        """The change in F1 on the held-out blocks, or None if either F1 is undefined."""
        before, after = self.before.held_out.f1, self.after.held_out.f1
        return None if before is None or after is None else after - before

    def to_dict(self) -> dict[str, Any]:
        before, after = self.before.total, self.after.total
        changes = {"tp_change": after.tp - before.tp, "fp_change": after.fp - before.fp}
        gain = {"held_out_gain": self.held_out_gain}
        return {"edit": self.edit} | self.after.to_dict() | changes | gain


@dataclass(frozen=True, eq=False)
class Suggestions:
    """Cumulative edits if `is_cumulative`; otherwise alternative single edits, best first."""

    start: QueryEvaluation
    steps: list[Suggestion]
    is_cumulative: bool
    held_out_summary: str  # such as "2 of 12 documents"
    signature: str

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.steps)

    @property
    def best(self) -> QueryEvaluation:
        return self.steps[-1 if self.is_cumulative else 0].after if self.steps else self.start

    @property
    def query(self) -> str:
        return self.best.query

    def to_dict(self) -> dict[str, Any]:
        steps = [step.to_dict() for step in self.steps]
        edits = (
            {"steps": steps} if self.is_cumulative else {"steps": steps[:1], "alternatives": steps}
        )
        provenance = {"held_out": self.held_out_summary, "signature": self.signature}
        return {"query": self.query, "start": self.start.to_dict()} | edits | provenance

    def to_polars(self) -> pl.DataFrame:
        counts = dict.fromkeys(("tp_change", "fp_change", "tp", "fp", "fn"), pl.Int64)
        measures = dict.fromkeys(("precision", "recall", "f1", "held_out_gain"), pl.Float64)
        schema = {"edit": pl.String, **counts, **measures, "query": pl.String}
        return pl.DataFrame([step.to_dict() for step in self.steps], pl.Schema(schema))

    def _repr_html_(self) -> str:
        table = build_suggestion_table(self.to_polars(), self.held_out_summary)
        return render_fragment(replace(table, columns=[*table.columns, Column("query", "query")]))


@dataclass(eq=False)
class EditSearch:
    """Selects edits on the searched blocks only; held-out blocks are used only for reporting."""

    score: Score
    compile_query: Callable[[str], Query]
    attributes: list[str]
    beta: float
    seed: int
    job: Job

    def __post_init__(self) -> None:
        blocks, gold = self.score.blocks, self.score.gold
        if blocks.count < 2:
            raise KpqueryError(f"too few {blocks.kind} to hold out: need >= 2, got {blocks.count}")
        held_out_count = max(1, round(blocks.count * _HELD_OUT_FRACTION))
        self._is_held_out = np.zeros(blocks.count, bool)
        self._is_held_out[sample_indices(blocks.count, held_out_count, self.seed)] = True
        positions = self._select_screened_positions()
        self._screen = EditScreener(
            gold.store, positions, gold, self.attributes, self.beta, self.compile_query, self.job
        )

    @property
    def held_out_summary(self) -> str:
        blocks = self.score.blocks
        return f"{self._is_held_out.sum():,} of {blocks.count:,} {blocks.kind}"

    def evaluate_query(self, query: str, scorer: Scorer) -> QueryEvaluation:
        blocks = self.score.blocks
        counts, tn = scorer.count_by_group(blocks.locate_cases, blocks.count, self.job)
        total, held_out = counts.sum(axis=1), counts[:, self._is_held_out].sum(axis=1)
        rows = [(*total, tn), (*(total - held_out), 0), (*held_out, 0)]
        return QueryEvaluation(query, *(ConfusionCounts(*map(int, row)) for row in rows))

    def find_improvements(
        self, current: QueryEvaluation, mode: Mode, count: int
    ) -> list[Suggestion]:
        """Return up to `count` edits that raise the F-score of `current`, best first."""
        store = self.score.gold.store
        max_edits = _MAX_EVALUATED_EDITS if self.score.unit is not Unit.TOKEN else count + 3
        edit_count = max(count, min(max_edits, _MAX_EVALUATED_TOKENS // store.token_count))
        by_counts: dict[ConfusionCounts, Suggestion] = {}
        for edit in self._screen.propose_edits(
            EditableQuery.from_text(current.query, mode), edit_count
        ):
            with suppress(LimitError):
                scorer = replace(
                    self.score.scorer, predicted=self.compile_query(edit.query).predict()
                )
                after = self.evaluate_query(edit.query, scorer)
                if self._compute_f_score(after) > self._compute_f_score(current):
                    by_counts.setdefault(
                        after.searched, Suggestion(edit.description, current, after)
                    )
        return nlargest(
            count, by_counts.values(), key=lambda step: self._compute_f_score(step.after)
        )

    def _compute_f_score(self, evaluation: QueryEvaluation) -> float:
        counts = evaluation.searched
        return float(compute_f_score(counts.tp, counts.fp, counts.fn, self.beta))

    def _select_screened_positions(self) -> IntArray:
        """Return the positions in the searched sentences, evenly subsampled in a large corpus."""
        store = self.score.gold.store
        sentences = store.sentences.spans
        blocks = self.score.blocks.locate_cases(Cases(store, sentences))
        sentences = sentences[(blocks >= 0) & ~self._is_held_out[blocks]]
        sentences = sentences[:: 1 + int(sentences.lengths.sum()) // _MAX_SCREENED_TOKENS]
        return concat_ranges(sentences.starts, sentences.lengths)


def _serialize_counts(counts: ConfusionCounts) -> dict[str, Any]:
    return asdict(counts) | {name: getattr(counts, name) for name in ("precision", "recall", "f1")}

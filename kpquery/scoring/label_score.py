"""The result of scoring a system's labelled tokens or spans."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, LABEL_KEYS, PREDICTED_LABEL, Cases, concat_cases
from kpquery.annotations.system_output import SystemOutput
from kpquery.annotations.token_gold import is_ud_metric
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.options import Unit
from kpquery.scoring import label_tables
from kpquery.scoring.label_pairs import IS_CORRECT, MATRIX_LABELS
from kpquery.scoring.label_scorer import LabelScorer
from kpquery.scoring.label_statistics import LabelStatistics
from kpquery.scoring.score import Score
from kpquery.scoring.span_errors import SPAN_OUTCOMES
from kpquery.scoring.ud_scores import UdScore
from kpquery.tables.html import render_fragment
from kpquery.tables.model import ResultTable

_MAX_NOTEBOOK_ROWS = 30


@dataclass(frozen=True, eq=False)
class LabelScore(Score):
    """A score of tags, trees or spans. Its TP, FP and FN are the sums over all labels."""

    scorer: LabelScorer = field(repr=False)
    ud: dict[str, UdScore] = field(repr=False)  # empty unless both sides are CoNLL-U
    _statistics: LabelStatistics = field(repr=False)

    def _repr_html_(self) -> str:
        tables = (table.head(_MAX_NOTEBOOK_ROWS) for table in self.list_tables().values())
        return super()._repr_html_() + render_fragment(*tables)

    @property
    def has_labels(self) -> bool:
        return self.scorer.has_labels

    @property
    def labels(self) -> pl.DataFrame:
        return self._statistics.labels

    @property
    def averages(self) -> dict[str, dict[str, float | None]]:
        return self._statistics.averages

    @property
    def confusions(self) -> pl.DataFrame:
        return self._statistics.confusions

    @property
    def span_errors(self) -> dict[str, dict[str, int]]:
        return {} if self._is_ud_metric else self._statistics.span_errors

    @property
    def accuracy(self) -> float | None:
        """The fraction of gold tokens whose label, or lack of one, the system reproduced."""
        is_defined = self.unit is Unit.TOKEN and not self._is_ud_metric
        return self._statistics.accuracy if is_defined else None

    @property
    def kappa(self) -> float | None:
        return None if self._is_ud_metric else self._statistics.kappa

    @property
    def macro_f1(self) -> float | None:
        return self.averages["macro"]["f1"]

    def find_confused_cases(
        self, gold: str | None = None, predicted: str | None = None, job: Job | None = None
    ) -> Cases:
        """Return the cases of one cell of the confusion matrix, or of one row or column."""
        labels = zip(MATRIX_LABELS, (gold, predicted), strict=True)
        conditions = [column == label for column, label in labels if label is not None]
        return self._find_pairs(pl.all_horizontal(True, *conditions), job)

    def find_label_errors(self, label: str, job: Job | None = None) -> Cases:
        """Return the false positives and false negatives of `label`."""
        has_label = pl.any_horizontal(pl.col(LABEL_KEYS) == label)
        return self._find_pairs(has_label & ~pl.col(IS_CORRECT), job)

    def find_span_errors(self, strategy: str, outcome: str, job: Job | None = None) -> Cases:
        if strategy not in self.span_errors:
            raise KpqueryError(describe_unknown("strategy", strategy, self.span_errors))
        if outcome not in SPAN_OUTCOMES:
            raise KpqueryError(describe_unknown("outcome", outcome, SPAN_OUTCOMES))
        scorer, job = self.scorer, job or Job()
        return self._collect_cases(
            lambda s: scorer.load_span_errors(s, strategy, outcome, job), job
        )

    def table(self, name: str) -> pl.DataFrame:
        """Return the table "labels", "confusions", "matrix", "span-errors" or "ud"."""
        if name == "matrix" and self.has_labels:
            return label_tables.build_matrix_frame(self.confusions, self.labels["label"].to_list())
        if name not in (tables := self.list_tables()):
            names = [*tables, "matrix"] if self.has_labels else tables
            raise KpqueryError(describe_unknown("table", name, names))
        return tables[name].frame

    def list_tables(self) -> dict[str, ResultTable]:
        tables = {}
        if self.has_labels:
            is_error = pl.col(GOLD_LABEL) != pl.col(PREDICTED_LABEL)
            tables["labels"] = label_tables.build_label_table(self.labels)
            tables["confusions"] = label_tables.build_error_table(self.confusions.filter(is_error))
        if self.span_errors:
            tables["span-errors"] = label_tables.build_span_error_table(self.span_errors)
        if self.ud:
            tables["ud"] = label_tables.build_ud_table(self.ud)
        return tables

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {"accuracy": self.accuracy, "kappa": self.kappa}
        if self.has_labels:
            result |= self._statistics.to_dict()
        if self.span_errors:
            result["span_errors"] = self.span_errors
        if self.ud:
            result["ud"] = {name: score.to_dict() for name, score in self.ud.items()}
        if isinstance(self.system, SystemOutput):
            result["missing_documents"] = self.system.missing_documents
            result["extra_documents"] = self.system.extra_documents
        return super().to_dict() | result

    @property
    def _is_ud_metric(self) -> bool:
        return is_ud_metric(self.gold.store, self.gold.layer)

    def _find_pairs(self, condition: pl.Expr, job: Job | None) -> Cases:
        scorer, job = self.scorer, job or Job()

        def load_cases(shard: Shard) -> Cases:
            return scorer.create_cases(
                shard, scorer.pair_shard(shard, job).pairs.filter(condition), True
            )

        return self._collect_cases(load_cases, job)

    def _collect_cases(self, load_cases: Callable[[Shard], Cases], job: Job) -> Cases:
        store = self.gold.store
        cases = job.map("Collecting", load_cases, store.shards)
        return concat_cases(store, list(zip(store.shards, cases, strict=True)))

"""The result of scoring a rule set, with the contribution of each rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kpquery.annotations.cases import CaseList
from kpquery.annotations.rules.rule_set import RuleSet
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.result_tables import CELL_COLOURS
from kpquery.scoring.score import Score
from kpquery.scoring.scorer import Scorer
from kpquery.tables.formatters import format_integer, format_percent, format_signed
from kpquery.tables.html import render_fragment
from kpquery.tables.model import Column, ResultTable
from kpquery.util.arrays import BoolArray

RULE_SCHEMA = pl.Schema(
    {"name": pl.String, "tp": pl.Int64, "fp": pl.Int64, "unique_tp": pl.Int64}
    | {"f1_without": pl.Float64, "exclude": pl.Boolean, "enabled": pl.Boolean}
    | {"label": pl.String, "query": pl.String}
)


@dataclass(frozen=True, eq=False)
class RuleScore(Score):
    """A score of a rule set. The rules' own counts are computed on first use."""

    system: RuleSet = field(repr=False)
    # Returns the scorer of the hits in a mask, for this set or an edited one.
    create_scorer: Callable[[RuleSet, BoolArray], Scorer] = field(repr=False)
    _rule_cache: list[pl.DataFrame] = field(repr=False)

    def _repr_html_(self) -> str:
        return super()._repr_html_() + render_fragment(self.build_rule_table())

    @property
    def rules(self) -> pl.DataFrame:
        return self.score_rules(Job())

    def score_rules(self, job: Job) -> pl.DataFrame:
        """Return a row for each rule. An exclusion's TP and FP are those that it removes."""
        if not self._rule_cache:
            indices = range(len(self.system.rules))
            rows = job.to_local().map("Scoring the rules", self._score_rule, indices)
            self._rule_cache.append(pl.DataFrame(list(rows), RULE_SCHEMA))
        return self._rule_cache[0]

    def list_rule_cases(self, name: str, cell: Cell | str, job: Job | None = None) -> CaseList:
        """Return the "tp" or "fp" that the rule `name` keeps or, for an exclusion, removes."""
        if name not in (names := [rule.name for rule in self.system.rules]):
            raise KpqueryError(describe_unknown("rule", name, names))
        if cell not in (cells := (Cell.TP, Cell.FP)):
            raise KpqueryError(f"the cell of a rule must be tp or fp, got {cell}")
        scorer = self.create_scorer(self.system, self.system.mark_own(names.index(name)))
        index, counts = cells.index(cell), scorer.count_by_shard(job or Job())[0]
        return CaseList(
            self.gold.store,
            counts[:, index].tolist(),
            lambda shard: scorer.classify_shard(shard, Job()).cells[index].load(),
        )

    def build_rule_table(self) -> ResultTable:
        return build_rule_table(self.rules)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rules": self.rules.to_dicts()}

    def _score_rule(self, index: int) -> dict[str, Any]:
        system, rule = self.system, self.system.rules[index]
        if not rule.enabled:
            return rule.to_dict()
        own, without = map(self._count_cases, (system.mark_own(index), system.mark_kept(index)))
        unique_tp = 0 if rule.exclude else self.tp - without.tp
        counts = {"tp": own.tp, "fp": own.fp, "unique_tp": unique_tp, "f1_without": without.f1}
        return rule.to_dict() | counts

    def _count_cases(self, mask: BoolArray) -> ConfusionCounts:
        counts, _ = self.create_scorer(self.system, mask).count_by_shard(Job())
        return ConfusionCounts(*counts.sum(axis=0)[: len(Cell)].tolist())


@dataclass(frozen=True, eq=False)
class LabelledRuleScore(RuleScore, LabelScore):
    """A score of a rule set whose labels are compared with those of the gold."""


def build_rule_table(frame: pl.DataFrame) -> ResultTable:
    """Return the table of `RuleScore.rules`, in which an exclusion's counts are negative."""
    is_exclusion, is_enabled = pl.col("exclude"), pl.col("enabled")
    sign = pl.when(is_exclusion).then(-1).otherwise(1)
    marker = pl.when(is_exclusion).then(pl.lit("− ")).otherwise(pl.lit("+ "))
    shown = frame.with_columns(
        pl.col(Cell.TP, Cell.FP) * sign,
        name=marker
        + pl.col("name")
        + pl.when(is_enabled).then(pl.lit("")).otherwise(pl.lit(" (off)")),
        unique_tp=pl.when(~is_exclusion).then("unique_tp"),
    )
    columns = [
        Column("name", "rule"),
        *([Column("label", "label")] if frame["label"].count() else []),
        *(Column(c, c.upper(), _format_count, CELL_COLOURS[c]) for c in (Cell.TP, Cell.FP)),
        Column("unique_tp", "unique", format_integer),
        Column("f1_without", "F1 without", format_percent, "bold"),
        Column("query", "query", style="dim"),
    ]
    row_styles = dict.fromkeys((~frame["enabled"]).arg_true(), "dim")
    return ResultTable("Rules", shown, columns, row_styles=row_styles)


def _format_count(count: int) -> str:
    return format_signed(count).removeprefix("+")

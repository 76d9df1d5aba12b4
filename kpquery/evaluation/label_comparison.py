"""A comparison of taggers, parsers or entity recognisers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from kpquery.evaluation.comparison import Comparison
from kpquery.evaluation.result_tables import build_difference_table
from kpquery.scoring.bootstrap import RESAMPLE_COUNT
from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.result_tables import build_scores_table
from kpquery.scoring.score import Score
from kpquery.tables.formatters import format_percent, format_rate
from kpquery.tables.html import CodeParagraph, render_fragment
from kpquery.tables.model import Column, ResultTable

MAX_COMPARED_ROWS = 30


@dataclass(frozen=True, eq=False)
class LabelComparison(Comparison):
    groups: Mapping[str, pl.DataFrame]  # each system's breakdown by `by`, if that is set

    @property
    def scores(self) -> dict[str, Score]:
        return {entry.name: entry.score for entry in self.entries}

    def _repr_html_(self) -> str:
        notes = [*self.entries[0].score.gold.store.notes, *self.notes]
        tables = (table.head(MAX_COMPARED_ROWS) for table in self.list_tables())
        signatures = (CodeParagraph(name, score.signature) for name, score in self.scores.items())
        return render_fragment(*tables, *notes, *signatures)

    def list_tables(self) -> list[ResultTable]:
        """Return the scores, the tests, and each system's F1 by group, label and UD metric."""
        scores = self.scores
        labelled = {n: s for n, s in scores.items() if isinstance(s, LabelScore) and s.has_labels}
        tables = [build_scores_table(scores)]
        if len(labelled) == len(scores):
            macro_f1 = pl.Series([score.macro_f1 for score in labelled.values()], dtype=pl.Float64)
            columns = [*tables[0].columns, Column("macro_f1", "macro F1", format_percent)]
            tables = [
                ResultTable("Scores", tables[0].frame.with_columns(macro_f1=macro_f1), columns)
            ]
        if pairs := [(entry.name, base.name, test) for entry, base, test in self.differences]:
            tables.append(build_difference_table(scores, pairs, self.seed))
        ud = {n: s.table("ud") for n, s in scores.items() if isinstance(s, LabelScore) and s.ud}
        by_label = {name: score.labels for name, score in labelled.items() if self.by != "label"}
        breakdowns = [(self.by or "", self.groups), ("UD metric", ud), ("label", by_label)]
        return tables + [_build_f1_table(key, frames) for key, frames in breakdowns if frames]

    def to_dict(self) -> dict[str, Any]:
        blocks = self.entries[0].score.test_blocks
        rows = {name: {"rows": frame.to_dicts()} for name, frame in self.groups.items()}
        return {
            "by": self.by,
            "systems": [
                {"name": name} | score.to_dict() | rows.get(name, {})
                for name, score in self.scores.items()
            ],
            "bootstrap": {
                "seed": self.seed,
                "resamples": RESAMPLE_COUNT,
                blocks.kind: blocks.count,
            },
            "differences": self.list_differences(),
        }


def _build_f1_table(key: str, frames: Mapping[str, pl.DataFrame]) -> ResultTable:
    """Return a row for each value in the first column of `frames`, and a column for each frame."""
    sides = [
        frame.select(pl.first().alias("value"), pl.col("f1").alias(f"f1_{index}"))
        for index, frame in enumerate(frames.values())
    ]
    table = pl.concat(side.select("value") for side in sides).unique(maintain_order=True)
    for side in sides:
        table = table.join(side, "value", "left", maintain_order="left")
    columns = [Column(f"f1_{index}", name, format_rate) for index, name in enumerate(frames)]
    return ResultTable(f"F1 by {key}, in %", table, [Column("value", key), *columns])

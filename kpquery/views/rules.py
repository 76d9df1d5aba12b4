"""The table of a rule set, and the scores on the two parts of a split."""

from collections.abc import Mapping, Sequence

import polars as pl
from rich.console import Group
from rich.text import Text

from kpquery.annotations.rules.rule import Rule
from kpquery.options import Cell
from kpquery.scoring.bootstrap import Intervals
from kpquery.scoring.result_tables import CELL_COLOURS, MEASURE_NAMES, build_scores_table
from kpquery.scoring.rule_score import RULE_SCHEMA, build_rule_table
from kpquery.scoring.score import Score
from kpquery.tables.formatters import format_percent
from kpquery.views.formatting import render_plain
from kpquery.views.score import render_measures
from kpquery.views.tables import TableRenderer


def render_rule_table(rules: Sequence[Rule], counts: pl.DataFrame | None) -> TableRenderer:
    """Render `rules` with the counts, from `RuleScore.rules`, of the rules of the same names."""
    rows = {} if counts is None else {row["name"]: row for row in counts.iter_rows(named=True)}
    frame = pl.DataFrame([rows.get(rule.name, {}) | rule.to_dict() for rule in rules], RULE_SCHEMA)
    return TableRenderer(build_rule_table(frame))


def render_score_line(score: Score) -> Text:
    cells = (Cell.TP, Cell.FP, Cell.FN)
    parts = [Text(f"{cell.upper()} {score[cell]:,}", CELL_COLOURS[cell]) for cell in cells]
    parts += [
        Text.assemble((f"{title} ", "dim"), (format_percent(getattr(score, name)), "bold"))
        for name, title in MEASURE_NAMES.items()
    ]
    return Text("  ").join(parts)


def render_test_score(scores: Mapping[str, Score], intervals: Intervals) -> Group:
    """Render the score of each part, then the measures and the signature of the last one."""
    name, score = list(scores.items())[-1]
    return Group(
        TableRenderer(build_scores_table(scores)),
        "",
        render_plain(f"On {name}", "bold"),
        render_measures(score, intervals=intervals),
        *map(render_plain, score.scoring_notes),
        "",
        render_plain(score.signature, "dim"),
    )

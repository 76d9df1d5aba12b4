"""Result tables of comparisons. They take the fields of a `Comparison`, which imports them."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace

import polars as pl

from kpquery.evaluation.experiment import ExperimentRow
from kpquery.options import Cell
from kpquery.scoring.ranking import Ranking
from kpquery.scoring.result_tables import F1_COLUMN, build_ranking_table, build_scores_table
from kpquery.scoring.score import Score
from kpquery.scoring.significance import Difference
from kpquery.tables.formatters import format_integer, format_percent, format_points, format_rate
from kpquery.tables.html import CodeParagraph, render_fragment
from kpquery.tables.model import Column, ResultTable

# The label of each change, and the cell that its cases are displayed as.
CHANGE_LABELS = {
    "tp-gained": ("true positives gained", Cell.TP),
    "tp-lost": ("true positives lost", Cell.FN),
    "fp-added": ("false positives added", Cell.FP),
    "fp-removed": ("false positives removed", Cell.TN),
}
_DIFFERENCE_COLUMNS = [
    Column("system", ""),
    Column("f1", "F1", format_percent),
    Column("baseline", "against"),
    Column("baseline_f1", "F1", format_percent),
    Column("difference", "ΔF1", format_points),
    Column("interval", "95% interval", str),
    Column("p", "p", lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
    Column("is_significant", "sig.", lambda is_significant: "yes" if is_significant else "no"),
]


def build_experiment_table(
    system: str, groups: list[ExperimentRow], k: int, by: str | None
) -> ResultTable:
    """Return a row for each run of `system` in each of `groups`, whose last is the total."""
    rows = [
        {"extractor": system, "group": group.group, "run": run}
        | {"documents": group.documents, "keywords": group.keywords}
        | measures
        for group in groups
        for run, measures in group.to_dict()["runs"].items()
    ]
    run_column = Column("run", "run")
    extracted_column = Column("extracted", "extracted", format_integer)
    runs_differ = any(len(set(group.extracted.values())) > 1 for group in groups)
    columns = [
        Column("group", by or ""),
        Column("documents", "docs", format_integer),
        Column("keywords", "keywords", format_integer),
        *((run_column, extracted_column) if runs_differ else (extracted_column, run_column)),
        Column("matches", "matches", format_integer),
        Column("recall", "recall", format_rate),
        Column("precision", "prec.", format_rate),
        Column("loss", "loss", format_rate),
    ]
    title, frame = f"{system}, k = {k}; rates in %", pl.DataFrame(rows, infer_schema_length=None)
    styles = dict.fromkeys(range(len(rows) - len(groups[-1].matches), len(rows)), "bold")
    return ResultTable(title, frame, columns, row_styles=styles, pivot_column=run_column)


def build_difference_table(
    scores: Mapping[str, Score], differences: Sequence[tuple[str, str, Difference]], seed: int
) -> ResultTable:
    """Return a row for each of `differences`, whose system and baseline are keys of `scores`."""
    rows = []
    for system, baseline, difference in differences:
        systems = (system, scores[system].headline[1], baseline, scores[baseline].headline[1])
        bounds = _format_bounds(difference)
        rows.append((*systems, difference.f1, bounds, difference.p, difference.is_real))
    frame = pl.DataFrame(rows, [column.name for column in _DIFFERENCE_COLUMNS], orient="row")
    blocks = scores[baseline].test_blocks.kind
    note = f"Paired permutation test and bootstrap interval over {blocks}, seed {seed}."
    return ResultTable(f"Differences in {difference.metric}", frame, _DIFFERENCE_COLUMNS, note)


def build_change_table(
    pinned: Score, changes: Mapping[str, Sized], difference: Difference, seed: int
) -> ResultTable:
    rows = [(CHANGE_LABELS[name][0], len(cases)) for name, cases in changes.items()]
    frame = pl.DataFrame(rows, ["change", "count"], orient="row")
    columns = [Column("change", "change"), Column("count", "lines", format_integer, "bold")]
    blocks = pinned.test_blocks
    significance = "significant" if difference.is_real else "not significant"
    note = (
        f"{difference.metric} {format_points(difference.f1)} points "
        f"(95%: {_format_bounds(difference)}), p = {difference.p:.3f}: {significance}. "
        f"Paired permutation test over {blocks.count:,} {blocks.kind}, seed {seed}."
    )
    return ResultTable(f"Against {pinned.system.provenance.name}", frame, columns, note)


def render_comparison_html(
    scores: Mapping[str, Score],
    rankings: Mapping[str, Ranking],
    tables: Sequence[ResultTable],
    notes: Sequence[str],
) -> str:
    """Return `scores`, `rankings` and the experiment and difference `tables` as a fragment."""
    summary = build_scores_table(scores)
    # The F1 of ranked keyphrases is macro F1@k, so the micro average is omitted.
    columns = [column for column in summary.columns if column is not F1_COLUMN]
    ranking_table = build_ranking_table(rankings.items())
    signatures = (CodeParagraph(name, score.signature) for name, score in scores.items())
    summary = replace(summary, columns=columns)
    return render_fragment(summary, *notes, *tables, ranking_table, *signatures)


def render_contrast_html(
    score: Score, pinned: Score, changes: Mapping[str, Sized], difference: Difference, seed: int
) -> str:
    scores_table = build_scores_table({"query": score, "pinned": pinned})
    return render_fragment(scores_table, build_change_table(pinned, changes, difference, seed))


def _format_bounds(difference: Difference) -> str:
    return f"{format_points(difference.low)} to {format_points(difference.high)}"

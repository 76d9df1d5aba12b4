"""Result tables of scores. They take the fields of a `Score`, because `Score` imports them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from kpquery.options import Cell, Unit
from kpquery.scoring.bootstrap import Intervals
from kpquery.scoring.confusion import ConfusionCounts, divide_or_none
from kpquery.scoring.ranking import Ranking
from kpquery.tables.formatters import format_integer, format_interval, format_percent
from kpquery.tables.html import CodeParagraph, render_fragment
from kpquery.tables.model import Column, ResultTable

MACRO_F1 = "macro_f1_at_k"  # the key of macro F1@k in `Intervals`
MEASURE_NAMES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
# Named colours follow the terminal's palette or the UI's theme.
CELL_COLOURS = {Cell.TP: "green", Cell.FP: "red", Cell.FN: "yellow", Cell.TN: "blue"}
COUNT_COLUMNS = [
    Column(cell, cell.upper(), format_integer, CELL_COLOURS[cell])
    for cell in (Cell.TP, Cell.FP, Cell.FN)
]
PRECISION_COLUMN = Column("precision", "prec.", format_percent)
RECALL_COLUMN = Column("recall", "recall", format_percent)
F1_COLUMN = Column("f1", "F1", format_percent, "bold")
MEASURE_COLUMNS = [PRECISION_COLUMN, RECALL_COLUMN, F1_COLUMN]
OPTIONAL_MEASURE_COLUMNS = [
    replace(column, is_optional=column is not F1_COLUMN) for column in MEASURE_COLUMNS
]


def build_scores_table(scores: Mapping[str, ConfusionCounts]) -> ResultTable:
    columns = [*COUNT_COLUMNS, *MEASURE_COLUMNS]
    rows = [
        {"name": name} | {str(column.name): getattr(score, column.name) for column in columns}
        for name, score in scores.items()
    ]
    return ResultTable("Scores", pl.DataFrame(rows), [Column("name", ""), *columns])


def build_confusion_table(counts: ConfusionCounts, unit: Unit) -> ResultTable:
    tp, fp, fn, tn = (f"{cell.upper()} {counts[cell]:,}" for cell in Cell)
    if unit is Unit.SPAN:
        tn += " tokens"
    gold_cells = {"gold": [tp, fn], "not gold": [fp, tn]}
    styles = {cell.upper(): f"bold {colour}" for cell, colour in CELL_COLOURS.items()}
    columns = [Column(name, name, str, lambda text: styles[text[:2]]) for name in gold_cells]
    frame = pl.DataFrame({"label": ["selected", "not selected"]} | gold_cells)
    return ResultTable("", frame, [Column("label", f"{unit}s"), *columns])


def build_measure_table(
    counts: ConfusionCounts, ranking: Ranking | None, intervals: Intervals | None = None
) -> ResultTable:
    """Return precision, recall and F1, which is macro F1@k if `ranking` is given."""
    measures = {
        name: (MEASURE_NAMES[name], divide_or_none(count, total), f"{count:,}/{total:,}")
        for name, (count, total) in counts.measure_terms.items()
    }
    if ranking:
        del measures["f1"]
        measures[MACRO_F1] = (f"F1@{ranking.depth}", ranking.macro(ranking.depth)["f1"], "macro")
    labels, values, fractions = zip(*measures.values(), strict=True)
    cells = {"label": labels, "value": list(map(format_percent, values)), "fraction": fractions}
    columns = [Column("label", ""), Column("value", "", str, "bold")]
    if intervals:
        cells["interval"] = [f"95%: {format_interval(intervals[name])}" for name in measures]
    columns += [Column(name, "", style="dim") for name in list(cells)[len(columns) :]]
    return ResultTable("", pl.DataFrame(cells), columns, bars=pl.Series(values, dtype=pl.Float64))


def build_ranking_table(rankings: Iterable[tuple[str, Ranking]]) -> ResultTable:
    rows = [
        {"name": name, "k": k, **ranking.macro(k), "map": ranking.mean_average_precision(k)}
        for name, ranking in rankings
        for k in ranking.cutoffs
    ]
    headings = {"precision": "P@k", "recall": "R@k", "f1": "F1@k", "map": "MAP"}
    columns = [Column("name", ""), Column("k", "k", str)]
    columns += [Column(name, heading, format_percent) for name, heading in headings.items()]
    return ResultTable("Macro averages at k; P@k and F1@k divide by k", pl.DataFrame(rows), columns)


def render_score_html(
    counts: ConfusionCounts,
    unit: Unit,
    ranking: Ranking | None,
    notes: Iterable[str],
    signature: str,
) -> str:
    tables = [build_confusion_table(counts, unit), build_measure_table(counts, ranking)]
    return render_fragment(tables, *notes, CodeParagraph("Signature", signature))

"""The scoreboard: the confusion matrix and its measures."""

from rich.style import Style
from rich.text import Text

from kpquery.options import Cell, Unit
from kpquery.scoring.bootstrap import Intervals
from kpquery.scoring.result_tables import CELL_COLOURS, build_measure_table
from kpquery.scoring.score import Score
from kpquery.tables.formatters import format_interval
from kpquery.views.formatting import render_bar


def format_unit_title(score: Score) -> str:
    if score.unit is Unit.SPAN:
        return f"spans, {score.scorer.match} match"
    return f"{score.unit}s" + (f", k = {score.k}" if score.k else "")


def render_confusion_matrix(score: Score, selected: Cell | None = None) -> Text:
    """Return the clickable matrix. TN counts tokens for the span unit, so no total includes it."""
    is_span_unit = score.unit is Unit.SPAN

    def render_cell(cell: Cell, column_neighbour: Cell) -> Text:
        count_width = len(f"{max(score[cell], score[column_neighbour]):,}")
        marker = "▸" if cell is selected else " "
        suffix = " tokens" if is_span_unit and cell is Cell.TN else ""
        style = Style(color=CELL_COLOURS[cell], bold=True, reverse=cell is selected)
        style += Style.from_meta({"cell": cell.value})
        label = f"{marker}{cell.upper()} {score[cell]:>{count_width},}{suffix}"
        return Text.assemble(" ", (label, style))

    def render_total(*cells: Cell) -> Text:
        total = sum(score[cell] for cell in cells)
        return Text("–" if is_span_unit and Cell.TN in cells else f"{total:,}")

    tp, fp, fn, tn = Cell
    rows = [
        [Text(heading, "dim") for heading in ("", " gold", " not gold", "total")],
        [Text("selected", "dim"), render_cell(tp, fn), render_cell(fp, tn), render_total(tp, fp)],
        [
            Text("not selected", "dim"),
            render_cell(fn, tp),
            render_cell(tn, fp),
            render_total(fn, tn),
        ],
        [Text("total", "dim"), render_total(tp, fn), render_total(fp, tn), render_total(*Cell)],
    ]
    return _align_columns(rows, right_aligned=(1, 2, 3))


def render_measures(score: Score, bar_width: int = 0, intervals: Intervals | None = None) -> Text:
    table = build_measure_table(score, score.ranking, intervals)
    rows = []
    for index, value in enumerate(table.bars if table.bars is not None else ()):
        cells = [Text(text, style) for _, text, style in table.format_row(index)]
        if bar_width:
            cells.append(render_bar(value, bar_width, "cyan"))
        rows.append(cells)
    return _align_columns(rows, right_aligned=(1,))


def _align_columns(rows: list[list[Text]], right_aligned: tuple[int, ...]) -> Text:
    """Return `rows` as a grid. A Rich `Table` takes five times as long, on each keystroke."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    parts: list[str | Text] = []
    for row in rows:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell.cell_len)
            parts.append(" " if index else "\n")
            parts += (padding, cell) if index in right_aligned else (cell, padding)
    return Text.assemble(*parts[1:], no_wrap=True, overflow="ellipsis")


def format_intervals(intervals: Intervals) -> str:
    precision, recall = (format_interval(intervals[name]) for name in ("precision", "recall"))
    return f"95%: P {precision}  R {recall}"

"""Text plots of precision and recall."""

from collections.abc import Sequence
from math import ceil

from rich.text import Text

from kpquery.scoring.confusion import ConfusionCounts
from kpquery.scoring.ranking import Ranking
from kpquery.tables.formatters import format_percent

_MARKERS = {"precision": ("●", "cyan"), "recall": ("▲", "magenta")}
_OVERLAP_MARKER = ("◆", "bold")
_AXIS_WIDTH = 6


def plot_ranking_curve(ranking: Ranking, selected_k: int, width: int, height: int) -> Text:
    """Plot macro precision and recall against k, with a vertical line at `selected_k`."""
    step = max(1, ceil(ranking.depth / max(1, width - _AXIS_WIDTH)))
    cutoffs = sorted({*range(1, ranking.depth + 1, step), selected_k})
    measures = {k: ranking.macro(k) for k in cutoffs}
    y_max = max(ceil(10 * (measures[k][name] or 0)) for k in cutoffs for name in _MARKERS)
    y_limit, top_row = y_max / 10 or 0.1, max(height - 4, 1)
    spacing = max(1, (width - _AXIS_WIDTH) // len(cutoffs))
    markers = {(selected_k, row): ("┊", "dim") for row in range(top_row + 1)}
    ticks = [" "] * (spacing * len(cutoffs))
    for number, k in enumerate(cutoffs, 1):
        rows = [round((measures[k][name] or 0) / y_limit * top_row) for name in _MARKERS]
        for row, marker in zip(rows, _MARKERS.values(), strict=True):
            markers[k, row] = _OVERLAP_MARKER if rows[0] == rows[1] else marker
        if k == 1 or number % (5 if spacing > 1 else 10) == 0:
            ticks[number * spacing - len(str(k)) : number * spacing] = str(k)

    legend, selected = Text(), measures[selected_k]
    for name, (symbol, style) in _MARKERS.items():
        legend.append(f"{symbol} {name}@{selected_k} {format_percent(selected[name])}   ", style)
    legend.append(f"F1@{selected_k} {format_percent(selected['f1'])}", "bold")
    lines = [legend.append("  macro", "dim")]
    for row in range(top_row, -1, -1):
        label = f"{y_limit * row / top_row:4.0%} ┤" if row % 2 == top_row % 2 else "     │"
        cells = (markers.get((k, row), (" ", "")) for k in cutoffs)
        padded_cells = ((symbol.rjust(spacing), style) for symbol, style in cells)
        lines.append(Text.assemble((label, "dim"), *padded_cells))
    return _append_axis(lines, len(ticks), "    k " + "".join(ticks))


def plot_precision_recall(
    points: Sequence[tuple[str, ConfusionCounts]],
    width: int,
    height: int,
    selected: str | None = None,
) -> Text:
    """Plot the symbols of `points`. Where they overlap, `selected` or else the first is drawn."""
    top_row, column_count = max(height - 4, 2), max(width - _AXIS_WIDTH - 1, 12)
    grid = [[(" ", "")] * column_count for _ in range(top_row + 1)]
    selected_points = [point for point in points if point[0] == selected]
    for symbol, counts in [*reversed(points), *selected_points]:
        if counts.precision is not None and counts.recall is not None:
            style = "bold reverse yellow" if symbol == selected else "bold cyan"
            column = round(counts.recall * (column_count - 1))
            grid[round(counts.precision * top_row)][column] = (symbol, style)
    labels = {round(fraction * top_row): f"{fraction:4.0%} ┤" for fraction in (0, 0.5, 1)}
    rows = [Text.assemble((labels.get(i, "     │"), "dim"), *row) for i, row in enumerate(grid)]
    lines = [Text("precision", "dim"), *reversed(rows)]
    return _append_axis(lines, column_count, f"      0%{'recall':^{column_count - 6}}100%")


def _append_axis(lines: list[Text], width: int, labels: str) -> Text:
    axis = [Text("     └" + "─" * width, "dim"), Text(labels, "dim")]
    return Text("\n", no_wrap=True, overflow="crop").join(lines + axis)

"""The confusion matrix as a heat map, which shows each count's level by a shade as well."""

from math import log1p

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.label_tables import list_matrix_labels
from kpquery.views.formatting import render_plain

_SHADES = "░▒▓█"
_SHADE_STYLES = ("yellow", "yellow", "red", "bold red")
_MIN_CELL_WIDTH, _MAX_CELL_WIDTH = 5, 9
_MAX_LABEL_WIDTH = 14
_MIN_ABBREVIATED_COUNT = 10_000


class HeatMap:
    """Rows are gold labels and columns are predicted ones. Only errors are shaded."""

    def __init__(self, score: LabelScore) -> None:
        confusions = score.confusions
        self.rows, self.columns = list_matrix_labels(confusions, score.labels["label"].to_list())
        self._counts: dict[tuple[str, str], int] = {
            (gold, other): count for gold, other, count in confusions.iter_rows()
        }
        # In descending order, so that the first is the most frequent confusion.
        self._largest_error = next((pair for pair in self._counts if pair[0] != pair[1]), None)
        label_width = max(map(cell_len, self.columns), default=0)
        self._cell_width = min(max(label_width, _MIN_CELL_WIDTH), _MAX_CELL_WIDTH)
        self._label_width = min(max(map(cell_len, self.rows), default=0), _MAX_LABEL_WIDTH)

    def get_count(self, row: int, column: int) -> int:
        return self._counts.get((self.rows[row], self.columns[column]), 0)

    def find_largest_error(self) -> tuple[int, int]:
        """Return the row and column of the most frequent confusion, or of the first cell."""
        if not self._largest_error:
            return 0, 0
        return self.rows.index(self._largest_error[0]), self.columns.index(self._largest_error[1])

    def count_visible_columns(self, width: int) -> int:
        return max(1, (width - self._label_width - 1) // (self._cell_width + 1))

    def render_headings(self, first_column: int, width: int, selected_column: int) -> Text:
        """Return the predicted labels from `first_column`, and arrows if there are more."""
        columns = self._list_columns(first_column, width)
        line = Text(("◂" if first_column else "").rjust(self._label_width), no_wrap=True)
        for column in columns:
            style = "bold underline" if column == selected_column else "dim"
            line += Text(" ") + _fit_label(self.columns[column], self._cell_width, style, True)
        return line.append("▸" if columns.stop < len(self.columns) else "")

    def render_row(self, row: int, first_column: int, width: int, selected: int | None) -> Text:
        """Return `row`, in which the cell of the column `selected` is bracketed."""
        line = _fit_label(self.rows[row], self._label_width, "", False)
        columns = self._list_columns(first_column, width)
        for column in columns:
            line.append("[" if column == selected else "]" if column - 1 == selected else " ")
            cell = self._render_cell(row, column)
            cell.stylize(Style(underline=column == selected, meta={"column": column}))
            line += cell
        return line.append("]" if columns.stop - 1 == selected else "")

    def _list_columns(self, first_column: int, width: int) -> range:
        stop = first_column + self.count_visible_columns(width)
        return range(first_column, min(stop, len(self.columns)))

    def _render_cell(self, row: int, column: int) -> Text:
        count, width = self.get_count(row, column), self._cell_width
        if not count:
            return Text.assemble(("·".rjust(width), "dim"))
        number = str(count)
        if count >= _MIN_ABBREVIATED_COUNT:
            number = f"{count // 1000}k" if count < 1_000_000 else f"{count // 1_000_000}M"
        if self.rows[row] == self.columns[column] or not self._largest_error:
            return Text.assemble((number.rjust(width), "green"))
        fraction = log1p(count) / log1p(self._counts[self._largest_error])
        level = min(int(fraction**2 * len(_SHADES)), len(_SHADES) - 1)
        return Text.assemble((number.rjust(width, _SHADES[level]), _SHADE_STYLES[level]))


def _fit_label(label: str, width: int, style: str, is_right_aligned: bool) -> Text:
    text = Text.assemble(render_plain(label, style))
    text.truncate(width, overflow="ellipsis")
    text.align("right" if is_right_aligned else "left", width)
    return text

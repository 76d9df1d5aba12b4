"""The tables of a system's score, in which each row or cell selects concordance lines."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from kpquery.api import Cases, LabelScore
from kpquery.jobs import Job
from kpquery.tui.cycling import get_next_item
from kpquery.tui.widgets.callback_view import CallbackView
from kpquery.tui.widgets.line_list import CallbackList
from kpquery.views.heat_map import HeatMap
from kpquery.views.labels import render_score_tables
from kpquery.views.tables import TableRenderer

VIEW_TITLES = {
    "labels": "Labels",
    "confusions": "Confusions",
    "matrix": "Matrix",
    "span-errors": "Span errors",
    "ud": "UD metrics",
}
_HINTS = {
    "matrix": "rows: gold · columns: predicted · ░▒▓█ more errors",
    "ud": "Enter scores this metric",
}


class CaseSelection(NamedTuple):
    title: str
    find_cases: Callable[[Job], Cases]


class ScoreRows(CallbackList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Lines", tooltip="Read the lines of this row or cell")
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave the Left and Right keys to the parent widget."""
        return action not in ("scroll_left", "scroll_right")


class ScoreTables(Vertical):
    DEFAULT_CSS = """
    ScoreTables {
        height: 1fr;

        & > #headings { height: 1; text-wrap: nowrap; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "move_column(-1)", show=False),
        Binding("right,l", "move_column(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(classes="panel result")
        self.score: LabelScore | None = None
        self.view = "labels"
        self.rows = ScoreRows(self._render_row)
        self.rows.styles.border = ("none", "black")
        self._headings = CallbackView(self._render_headings, "headings")
        self._tables: dict[str, TableRenderer] = {}
        self._heat_map: HeatMap | None = None
        self._column = self._first_column = 0

    def compose(self) -> ComposeResult:
        yield from (self._headings, self.rows)

    @property
    def views(self) -> list[str]:
        available = {*self._tables, *(["matrix"] if self._heat_map else [])}
        return [view for view in VIEW_TITLES if view in available]

    @property
    def selected_metric(self) -> str | None:
        """The UD metric under the cursor, if those are displayed."""
        return self._tables["ud"].get_label(self.rows.cursor) if self.view == "ud" else None

    def show_score(self, score: LabelScore | None, empty_text: str = "") -> None:
        self.score, self.rows.empty_text = score, empty_text
        self._tables = render_score_tables(score) if score else {}
        self._heat_map = HeatMap(score) if score and score.has_labels else None
        is_kept = self.view in self.views and self.view != "ud"  # that table ignores the gold
        self.show_view(self.view if is_kept else next(iter(self.views), "labels"))

    def show_next_view(self) -> None:
        if self.views:
            self.show_view(get_next_item(self.views, self.view))

    def show_view(self, view: str) -> None:
        """Display `view`. The matrix opens at the most frequent confusion."""
        self.view, row, row_count = view, 0, len(self._tables.get(view, ()))
        if heat_map := self._get_displayed_map():
            (row, self._column), row_count = heat_map.find_largest_error(), len(heat_map.rows)
            self._first_column = 0
        titles = [
            (f"[{VIEW_TITLES[v]}]", "reverse") if v == view else VIEW_TITLES[v] for v in self.views
        ]
        self.border_title = Text(" ").join(Text.assemble(title) for title in titles)
        self.border_subtitle = _HINTS.get(view, "")
        self.rows.reset_rows(row_count, row)
        self.action_move_column(0)

    def get_selected_cases(self) -> CaseSelection | None:
        """Return the lines of the row or cell under the cursor. A UD metric has none."""
        if not (score := self.score) or not self.rows.row_count or self.view == "ud":
            return None
        index = self.rows.cursor
        if heat_map := self._get_displayed_map():
            row = (heat_map.rows[index], heat_map.columns[self._column])
        else:
            row = self._tables[self.view].frame.row(index)[:2]
        if self.view == "labels":
            return CaseSelection(f"errors of {row[0]}", partial(score.find_label_errors, row[0]))
        if self.view == "span-errors":
            return CaseSelection(f"{row[1]} spans, {row[0]}", partial(score.find_span_errors, *row))
        title = f"gold {row[0]}, predicted {row[1]}"
        return CaseSelection(title, partial(score.find_confused_cases, *row))

    def action_move_column(self, delta: int) -> None:
        if (heat_map := self._get_displayed_map()) and heat_map.columns:
            self._column = min(max(self._column + delta, 0), len(heat_map.columns) - 1)
            lowest = self._column - heat_map.count_visible_columns(self._row_width) + 1
            self._first_column = min(max(self._first_column, lowest), self._column)
            self.rows.action_move(0)  # repaints, and reports the new selection
        self._headings.refresh()

    def on_resize(self) -> None:
        self._first_column = 0
        self.action_move_column(0)

    def on_click(self, event: events.Click) -> None:
        if (column := event.style.meta.get("column")) is not None:
            self.action_move_column(column - self._column)

    @property
    def _row_width(self) -> int:
        return self.app.size.width - 4  # excludes the borders, the cursor marker and the scroll bar

    def _get_displayed_map(self) -> HeatMap | None:
        return self._heat_map if self.view == "matrix" else None

    def _render_headings(self) -> Text:
        if heat_map := self._get_displayed_map():
            headings = heat_map.render_headings(self._first_column, self._row_width, self._column)
            return Text(" ") + headings
        table = self._tables.get(self.view)
        return Text(" ") + table.render_headings(self._row_width) if table else Text()

    def _render_row(self, index: int, _width: int) -> Text:
        if heat_map := self._get_displayed_map():
            selected = self._column if index == self.rows.cursor else None
            return heat_map.render_row(index, self._first_column, self._row_width, selected)
        return self._tables[self.view].render_row(index, self._row_width)

"""The confusion table, measures and signature of a score."""

from functools import partial
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Static

from kpquery.api import Intervals, Score
from kpquery.options import DEFAULT_SEED, Cell
from kpquery.tui.cycling import get_next_item
from kpquery.tui.widgets.borders import set_border_subtitle, set_border_title
from kpquery.tui.widgets.fitted_view import FittedView
from kpquery.tui.workers import DEBOUNCE_SECONDS, ExclusiveWorker
from kpquery.views.formatting import render_plain
from kpquery.views.score import (
    format_intervals,
    format_unit_title,
    render_confusion_matrix,
    render_measures,
)

_CELLS = list(Cell)
_MIN_BAR_WIDTH, _MAX_BAR_WIDTH = 4, 40


class ConfusionTable(FittedView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,right", "flip_index_bit(1)", show=False),
        Binding("up,down", "flip_index_bit(2)", show=False),
    ]

    class CellSelected(Message):
        pass

    cell = Cell.TP
    score: Score | None = None

    def __init__(self) -> None:
        super().__init__(self._render_matrix)

    def show_score(self, score: Score | None) -> None:
        self.score, self.display = score, score is not None
        if score:
            set_border_title(self, f"Counting {format_unit_title(score)}")
            self.update_content()

    def select_cell(self, cell: Cell) -> None:
        self.cell = cell
        self.show_score(self.score)
        self.post_message(self.CellSelected())

    def select_next_cell(self) -> None:
        self.select_cell(get_next_item(_CELLS, self.cell))

    def action_flip_index_bit(self, bit: int) -> None:
        self.select_cell(_CELLS[_CELLS.index(self.cell) ^ bit])

    def on_click(self, event: events.Click) -> None:
        if cell := event.style.meta.get("cell"):
            self.select_cell(Cell(cell))

    def _render_matrix(self, _width: int) -> RenderableType:
        return render_confusion_matrix(self.score, self.cell) if self.score else ""


class Scoreboard(Horizontal):
    BLANK = True

    def compose(self) -> ComposeResult:
        self.table, self._message = ConfusionTable(), Text()
        self._measures = FittedView(self._render_measures, "measures")
        self._signature = Static(id="signature")
        self._signature.border_title = "Signature"
        self._worker = ExclusiveWorker(self)
        yield from (self.table, self._measures, self._signature)

    def on_mount(self) -> None:
        self.show_score(None)

    def cancel_bootstrap(self) -> None:
        self._worker.cancel_job()

    def set_title(self, text: str) -> None:
        set_border_title(self._measures, text)

    @property
    def score(self) -> Score | None:
        return self.table.score

    def show_score(self, score: Score | None, *message: str | tuple[str, str]) -> None:
        """Show `score`, or the segments of `message` if `score` is None."""
        self.table.show_score(score)
        self._message = Text.assemble(*message)
        self._measures.update_content()
        self._signature.set_class(not score, "empty")
        self._signature.update(render_plain(score.signature if score else ""), layout=False)
        set_border_subtitle(self._measures, "")
        self.cancel_bootstrap()
        if score:
            task = partial(score.intervals, DEFAULT_SEED)
            self._worker.start_job(task, self._show_intervals, lambda _: None, DEBOUNCE_SECONDS)

    def _show_intervals(self, intervals: Intervals) -> None:
        set_border_subtitle(self._measures, format_intervals(intervals))

    def _render_measures(self, width: int) -> RenderableType:
        if not (score := self.score):
            return self._message
        labels = (f"{count:,}/{total:,}" for count, total in score.measure_terms.values())
        text_width = max(map(len, labels)) + len("Precision undefined  ")
        bar_width = min(width - text_width, _MAX_BAR_WIDTH)
        table = render_measures(score, bar_width if bar_width >= _MIN_BAR_WIDTH else 0)
        return Group(table, Text("; ".join(score.scoring_notes), "italic"))

"""The base screen for judging a sample: a summary, the current item, and a list of items."""

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static

from kpquery.api import Corpus, ImportSummary, Judging, Sample
from kpquery.jobs import Job
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.judging.base_screen import SpreadsheetScreen
from kpquery.tui.notifications import notify_info, report_errors
from kpquery.tui.widgets.line_list import CallbackList, LineList
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.judging import format_stale_notice

# Subclasses append these to their bindings, so that the footer lists the specific keys first.
COMMON_BINDINGS = [
    Binding("u,ctrl+z,backspace", "undo_verdict", "Undo", tooltip="Undo the last verdict"),
    Binding("t", "choose_target", "Target", tooltip="Choose the target of the verdicts"),
    Binding("e", "export_sheet", "Export", tooltip="Write this sample as a sheet"),
    Binding("i", "import_sheet", "Import", tooltip="Store the verdicts of a filled-in sheet"),
    Binding("escape", "dismiss", "Close", tooltip="Stop judging; every verdict is saved"),
    Binding("up", "move_cursor(-1)", show=False),
    Binding("down", "move_cursor(1)", show=False),
    Binding("pageup", "move_cursor(-10)", show=False),
    Binding("pagedown", "move_cursor(10)", show=False),
]


class SampleScreen[SampleType: Sample](SpreadsheetScreen):
    """`sample_list` ends at the first unjudged item, so that no item can be skipped."""

    AUTO_FOCUS = ""

    def __init__(self, judging: Judging[Corpus], sample: SampleType, item_view: Widget) -> None:
        super().__init__()
        self.judging, self.sample, self._item_view = judging, sample, item_view
        self.summary, self.sample_list = Static(classes="panel"), CallbackList(self.render_item)
        self.sample_list.can_focus, self.sample_list.border_title = False, "Sample"
        self._sampling_worker = ExclusiveWorker(self)

    def compose_content(self) -> ComposeResult:
        yield from (self.summary, self._item_view, self.sample_list)

    def render_item(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def redraw_sample(self, job: Job) -> SampleType:
        """Draw a sample with the same parameters for the current `judging.target`."""
        raise NotImplementedError

    def show_summary(self) -> None:
        raise NotImplementedError

    def show_item(self, index: int) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.load_sample(self.sample)

    def on_resize(self) -> None:
        self.show_summary()
        self.call_after_refresh(self.sample_list.action_move, 0)

    def load_sample(self, sample: SampleType) -> None:
        self.sample = sample
        self.select_item(sample.find_next_unjudged())
        if sample.stale_judgements:
            notify_info(self, format_stale_notice(len(sample.stale_judgements), "verdict"))

    def select_item(self, index: int | None) -> None:
        """Move the cursor to `index`, or to the last item if `index` is None."""
        row_count = min(max(self.sample.visited_count, index or 0) + 1, len(self.sample))
        self.sample_list.reset_rows(row_count, -1 if index is None else index)
        self.show_summary()
        self._show_current_item()

    def select_next_unjudged(self) -> None:
        index = self.sample.find_next_unjudged(self.sample_list.cursor + 1)
        self.select_item(self.sample_list.cursor if index is None else index)

    def action_move_cursor(self, row_delta: int) -> None:
        self.sample_list.action_move(row_delta)
        self._show_current_item()

    def action_undo_verdict(self) -> None:
        with report_errors(self):
            if (index := self.sample.undo_verdict()) is not None:
                self.select_item(index)

    def action_choose_target(self) -> None:
        def set_target(name: str) -> None:
            self.judging.target = name
            self._sampling_worker.start_job(self.redraw_sample, self.load_sample)

        with report_errors(self):
            placeholder = "The phenomenon being judged, such as: paradigm stavení"
            open_dialog(self, TextPrompt("Target", placeholder, self.judging.targets), set_target)

    def export_sheet(self, path: str) -> int:
        return self.sample.export_sheet(path)

    def import_sheet(self, path: str) -> ImportSummary:
        import_summary = self.sample.import_sheets(path)
        self.load_sample(self.sample)
        return import_summary

    @on(LineList.CursorMoved)
    def _show_current_item(self) -> None:
        self.sample_list.border_subtitle = f"seed {self.sample.seed}"
        if len(self.sample):
            self.show_item(self.sample_list.cursor)

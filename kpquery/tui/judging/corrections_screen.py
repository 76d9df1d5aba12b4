"""The screen that lists, disables and exports the corrections to the gold."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kpquery.api import Corpus, CorrectionRecord, Judging
from kpquery.jobs import Job
from kpquery.tui.judging.base_screen import JudgingScreen
from kpquery.tui.notifications import notify_info, report_errors
from kpquery.tui.widgets.line_list import CallbackList
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import format_count
from kpquery.views.judging import render_correction_cells


class CorrectionsScreen(JudgingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("delete,w", "withdraw_correction", "Withdraw", tooltip="Delete this correction"),
        Binding("o", "toggle_corrections", "On/off", tooltip="Enable or disable the corrections"),
        Binding("e", "export_gold", "Export", tooltip="Write the corpus with its corrected gold"),
        Binding("escape", "dismiss", "Close", tooltip="Close the list of corrections"),
    ]

    def __init__(self, judging: Judging[Corpus], gold: str | None) -> None:
        super().__init__()
        self._judging, self._gold, self._export_worker = judging, gold, ExclusiveWorker(self)
        self._corrections: list[CorrectionRecord] = []
        self._list = CallbackList(self._render_correction)
        self._list.empty_text = "No corrections. Ctrl+N on a concordance line adds one."

    def compose_content(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self._load_corrections()

    def action_withdraw_correction(self) -> None:
        if self._corrections:
            with report_errors(self):
                correction = self._corrections[self._list.cursor]
                self._judging.corrections.withdraw_records(correction.judgement.id)
                self._load_corrections()

    def action_toggle_corrections(self) -> None:
        self._judging.applies_corrections = not self._judging.applies_corrections
        self._load_corrections()

    def action_export_gold(self) -> None:
        def write_gold(path: str) -> None:
            self._export_worker.start_job(
                # A separate Job, so that closing the screen does not cancel the export.
                lambda _: self._judging.export_gold(path, self._gold, Job()),
                lambda _: notify_info(self, f"Wrote {path}"),
            )

        self.prompt_for_path("Export the corrected corpus", "A new .bio or .jsonl file", write_gold)

    def _load_corrections(self) -> None:
        with report_errors(self):
            self._corrections = self._judging.corrections.list_records()
            self._list.reset_rows(len(self._corrections), self._list.cursor)
            state = "applied" if self._judging.applies_corrections else "disabled"
            count = format_count(len(self._corrections), "correction")
            self.set_heading("Corrected gold", count, state)

    def _render_correction(self, index: int, _width: int) -> Text:
        return Text("  ").join(render_correction_cells(self._corrections[index]))

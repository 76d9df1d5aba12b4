"""The view of each document's extracted phrases beside its gold keyphrases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Static

from kpquery.api import ExtractionOutcomes, PhraseOutcome
from kpquery.jobs import Job
from kpquery.tui.dialogs.base import TextDialog
from kpquery.tui.extractor_pane.results import ExtractionReport
from kpquery.tui.widgets.line_list import CallbackList, LineList
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.concordance import build_concordance_lines
from kpquery.views.formatting import render_plain
from kpquery.views.phrases import render_phrase_details, render_phrase_outcome

_MAX_DIALOG_WIDTH = 120
_MIN_HEIGHT_FOR_DETAILS = 26
_MAX_DIALOG_LINES, _MAX_INLINE_LINES = 100, 6
_CONTEXT_TOKENS = 14


class PhraseList(LineList):
    """Has one row per phrase, and a second row with the reason for each false negative."""

    def __init__(self, title: str, id: str) -> None:
        super().__init__(id=id)
        self.border_title, self.empty_text = title, "None"
        self._rows: list[tuple[int, Text]] = []

    @property
    def phrase_index(self) -> int:
        return self._rows[self.cursor][0]

    def show_phrases(self, outcomes: list[PhraseOutcome], selected_index: int = 0) -> None:
        self._rows = []
        for index, outcome in enumerate(outcomes):
            self._rows.append((index, render_phrase_outcome(replace(outcome, why_missed=None))))
            if outcome.why_missed:
                self._rows.append((index, render_plain(f"   {outcome.why_missed}", "dim italic")))
        self.reset_rows(len(self._rows), sum(index < selected_index for index, _ in self._rows))

    def action_jump(self, index: int) -> None:
        super().action_jump(index)
        self.border_subtitle = ""  # the row count differs from the phrase count

    def render_row(self, index: int, width: int) -> Text:
        return self._rows[index][1]


class PhraseDialog(TextDialog):
    """Shows the details of one phrase. app.tcss sets its size."""


class DocumentsView(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "app.focus_previous", show=False),
        Binding("right", "app.focus_next", show=False),
    ]

    _outcomes: ExtractionOutcomes | None = None
    _documents: Sequence[int] = ()  # the document index of each row

    def compose(self) -> ComposeResult:
        self.document_list = CallbackList(self._render_document)
        self.document_list.id, self.document_list.border_title = "document-list", "Documents"
        self._extracted_list = PhraseList("Extracted", "extracted")
        self._gold_list = PhraseList("Keywords", "keywords")
        self._details = Static(id="details")
        self._reasons_worker, self._details_worker = ExclusiveWorker(self), ExclusiveWorker(self)
        phrase_lists = Horizontal(self._extracted_list, self._gold_list)
        yield from (self.document_list, Vertical(phrase_lists, self._details, id="phrases"))

    def on_resize(self) -> None:
        self._details.display = self.size.height >= _MIN_HEIGHT_FOR_DETAILS

    @property
    def _document_index(self) -> int:
        return self._documents[self.document_list.cursor] if self._documents else 0

    def show_report(self, report: ExtractionReport | None) -> None:
        self._outcomes = outcomes = report.outcomes if report else None
        self._documents = report.documents.tolist() if report else []
        self.document_list.reset_rows(len(self._documents), self.document_list.cursor)
        if not outcomes:
            self._reasons_worker.cancel_job()
            self._extracted_list.show_phrases([])
            self._gold_list.show_phrases([])
            self._show_details("", Group())

    @on(LineList.CursorMoved, "#document-list")
    def _show_document(self) -> None:
        """Show the phrases immediately, and compute the false negatives' reasons in a worker."""
        outcomes, document_index = self._outcomes, self._document_index
        if not outcomes:
            return
        document = outcomes.get_document(document_index)
        self._show_details("", Group())
        self._extracted_list.show_phrases(document.extracted)
        self._gold_list.show_phrases(document.keywords)
        if document.keywords:
            self._reasons_worker.start_job(
                lambda job: outcomes.explain_documents([document_index], job)[0].keywords,
                lambda phrases: self._gold_list.show_phrases(phrases, self._gold_list.phrase_index),
            )

    @on(LineList.CursorMoved, "#extracted, #keywords")
    @on(events.DescendantFocus)
    def _update_inline_details(self, event: Message) -> None:
        if self._details.display and not isinstance(event, LineList.RowSelected):
            self._load_details(self._details.size.width, _MAX_INLINE_LINES, self._show_details)

    @on(LineList.RowSelected)
    def _open_selected_row(self, event: LineList.RowSelected) -> None:
        def push_dialog(phrase: str, details: Group) -> None:
            self.app.push_screen(PhraseDialog(phrase, details))

        if event.control is self.document_list:
            self._extracted_list.focus()
        else:
            width = min(self.app.size.width, _MAX_DIALOG_WIDTH) - 5
            self._load_details(width, _MAX_DIALOG_LINES, push_dialog)

    def _load_details(self, width: int, limit: int, callback: Callable[[str, Group], None]) -> None:
        """Call `callback` with the selected phrase and its details, up to `limit` occurrences."""
        is_gold = self._gold_list.has_focus
        phrase_list = self._gold_list if is_gold else self._extracted_list
        outcomes, document_index = self._outcomes, self._document_index
        if not outcomes or not phrase_list.row_count:
            return
        phrase_index = phrase_list.phrase_index

        def render_details(job: Job) -> tuple[str, Group]:
            [document] = outcomes.explain_documents([document_index], job)
            outcome = (document.keywords if is_gold else document.extracted)[phrase_index]
            occurrences = outcomes.find_occurrences(document_index, outcome.phrase)
            lines = build_concordance_lines(occurrences[:limit], _CONTEXT_TOKENS)
            details = render_phrase_details(outcome, lines, len(occurrences), width)
            return outcome.phrase, Group(*details)

        self._details_worker.start_job(render_details, lambda result: callback(*result))

    def _show_details(self, phrase: str, details: Group) -> None:
        self._details_worker.cancel_job()
        self._details.border_title = render_plain(phrase)
        self._details.update(details, layout=False)

    def _render_document(self, row: int, width: int) -> Text:
        assert self._outcomes
        index = self._documents[row]
        counts, extraction = self._outcomes.counts, self._outcomes.extraction
        summary = "trained" if extraction.trained_on[index] else "–"
        if counts is not None and self._outcomes.is_scored(index):
            tp, _, fn = counts[:, index]
            summary = f"{tp}/{tp + fn}"
        name = render_plain(extraction.store.documents.table["id"][index])
        name.truncate(max(1, width - len(summary) - 1), overflow="ellipsis", pad=True)
        return Text.assemble(name, (f" {summary}", "dim"))

"""The query pane, which runs and scores the query after each keystroke."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input

from kpquery.api import (
    Corpus,
    Extraction,
    Query,
    Question,
    Score,
    detect_mode,
    get_split,
    set_split,
)
from kpquery.errors import KpqueryError, QueryError
from kpquery.jobs import Job
from kpquery.options import Mode, Unit
from kpquery.tui.base_pane import Pane
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.save import ExportOption, SaveQueryDialog
from kpquery.tui.notifications import notify_error
from kpquery.tui.query_pane.form import QuestionForm
from kpquery.tui.query_pane.history_dialog import HistoryDialog
from kpquery.tui.query_pane.history_recorder import HistoryRecorder
from kpquery.tui.query_pane.result_browser import ResultBrowser
from kpquery.tui.query_pane.results import QueryResult, compile_question, compute_result
from kpquery.tui.query_pane.side_panel import SidePanel
from kpquery.tui.query_pane.tools import TOOLS_BY_NAME
from kpquery.tui.widgets.controls import CompactSelect
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import escape_controls, format_count
from kpquery.views.formatting import format_duration
lazy from kpquery.tui.extractor_pane.pane import ExtractorPane

_PROGRESS_DELAY_SECONDS = 0.25  # a slower query shows its progress and dims the previous result
_OPTION_KEYS_HINT = "^g gold · f4 mode · f5 strategy · f6 unit · alt+a rule"
_PINNED_MESSAGE = "Pinned. F7 lists what another query gains and loses against it."
_NO_GOLD_HINT = "To score the hits, set the gold (Ctrl+G): a layer, or a query for the true cases."
# These bindings are listed in the help and the palette, but not in the footer.
_bind_key = partial(Binding, show=False)


class QueryPane(Pane):
    DEFAULT_CSS = """
    QueryPane #where-field { width: 100%; margin: 0; padding: 0 2; }
    QueryPane.-panel-only #query-options { display: none; }
    QueryPane #where { width: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f7", "next_tool", "Explore", tooltip="Explore: the next tool of the side panel"),
        Binding("f8", "open_tool('Suggestions')", "Suggest", tooltip="Suggest edits to the query"),
        Binding("ctrl+t", "toggle_pin", "Pin", tooltip="Pin the query as the baseline, or unpin"),
        Binding("ctrl+r", "open_history", "History", tooltip="Query history and saved queries"),
        _bind_key("ctrl+s", "save_query", "Save the query under a name"),
        _bind_key("f4", "next_value('mode')", "Next mode: auto, regex, text, phrase, cql, grew"),
        _bind_key("f5", "next_value('strategy')", "Next strategy: longest, standard, all"),
        _bind_key("f6", "next_value('unit')", f"Next unit: {', '.join(Unit)}"),
        _bind_key("alt+m", "next_value('match')", "Match spans exactly, or by overlap"),
        _bind_key("ctrl+g", "focus_input('gold')", "Edit the gold"),
        _bind_key("alt+w", "focus_input('where')", "Choose a subcorpus"),
        _bind_key("ctrl+l", "focus_input('query')", "Edit the query"),
        _bind_key("alt+l", "open_tool('Frequencies')", "Frequency list of the lines"),
        _bind_key("alt+c", "open_tool('Collocations')", "Collocations of the lines"),
        _bind_key("alt+g", "open_tool('Scores')", "Scores by label, document or metadata field"),
        _bind_key("alt+d", "open_tool('Changes')", "Lines gained and lost against the baseline"),
        _bind_key("alt+e", "pin_extractor", "Pin the extractor as the baseline"),
        _bind_key("alt+p", "toggle_panel", "Show or hide the side panel"),
        _bind_key("alt+o", "send_action('choose')", "Open the line in its context"),
        _bind_key("alt+s", "send_action('sort')", "Sort the lines by hit, left, right or ending"),
        _bind_key("alt+r", "send_action('sample')", "Take a random sample of the lines"),
        _bind_key("alt+x", "send_action('clear')", "Show all the lines again, unsorted"),
        Binding("escape", "focus_input('query')", show=False),
        Binding("up", "move_cursor(-1)", show=False),
        Binding("down", "move_cursor(1)", show=False),
        Binding("pageup", "move_page(-1)", show=False, priority=True),
        Binding("pagedown", "move_page(1)", show=False, priority=True),
    ]

    class ResultShown(Message):
        """Posted when a result or an error is displayed."""

    def __init__(self, question: Question) -> None:
        super().__init__(id="query-pane")
        self._form, self._history = QuestionForm(question), HistoryRecorder(self)
        self.query_input = self._form.inputs["query"]
        self.browser = ResultBrowser(self.concordance, self.scoreboard)
        self._undo_stack: list[Question] = []
        self._last_question: Question | None = None
        self._query_worker = ExclusiveWorker(self, self._show_progress)
        self._completion_worker, self._pin_worker = ExclusiveWorker(self), ExclusiveWorker(self)
        self._start_time, self._last_progress = 0.0, ("", 0.0)

    def compose(self) -> ComposeResult:
        self.query_input.border_title = "Query"
        yield from (self.query_input, self.status_line, *self._form.compose_options())
        yield from (self.scoreboard, self.browser)

    @property
    def question(self) -> Question:
        return self._form.get_question()

    @property
    def is_result_current(self) -> bool:
        """Whether the displayed result or error belongs to the current input values."""
        return self.question == self._last_question and not self._query_worker.is_running

    @property
    def current_score(self) -> Score | None:
        return super().current_score if self.is_result_current else None

    @property
    def scoring_options(self) -> dict[str, Any]:
        return self.question.evaluation_options

    def set_split(self, split: str | None) -> None:
        """Do nothing: the split is a condition of this pane's subcorpus."""

    def set_corpus(self, corpus: Corpus) -> None:
        self._history.record_query(is_draft=True)
        self._form.set_corpus(corpus, is_first_corpus=self.corpus is None)
        super().set_corpus(corpus)
        self.browser.invalidate_result()
        self.browser.set_pinned(None)
        self._undo_stack.clear()
        self.refresh_score()

    def handle_activation(self) -> None:
        self.query_input.focus()

    def cancel_jobs(self) -> None:
        super().cancel_jobs()
        for worker in (self._query_worker, self._completion_worker, self._pin_worker):
            worker.cancel_job()

    def on_unmount(self) -> None:
        self._history.close()

    def set_query(self, question: Question) -> None:
        """Fill the inputs from `question` and run it. Record the old and the new query."""
        self._history.record_query()
        self._form.set_question(question)
        self.run_query()
        self._history.record_query()

    @on(Input.Changed)
    @on(CompactSelect.Changed)
    def run_query(self) -> None:
        question, corpus, cell = self.question, self.corpus, self.scoreboard.table.cell
        self.query_input.set_syntax(question.mode, question.strategy)
        if corpus is None or question == self._last_question:
            return
        self._last_question, self._start_time = question, time.monotonic()
        self._query_worker.cancel_job()
        self.scoreboard.cancel_bootstrap()
        self.browser.invalidate_result()
        self._history.invalidate_result()
        if not question.query.strip():
            self._show_result(None)
            return
        task = partial(compute_result, question, corpus, cell)
        self._query_worker.start_job(task, self._show_result, self.show_error)
        self._last_progress = ("Searching", 0.0)
        self.set_timer(_PROGRESS_DELAY_SECONDS, lambda: self._show_progress(*self._last_progress))

    def refresh_score(self) -> None:
        self._last_question = None
        self.run_query()

    def get_export_options(self, corpus: Corpus) -> dict[str, ExportOption]:
        base, panel = super().get_export_options(corpus), self.browser.get_export_options()
        return panel | base if self.browser.panel.has_focus_within else base | panel

    def show_error(self, error: KpqueryError) -> None:
        is_in_query = isinstance(error, QueryError) and error.role == "query"
        self._form.mark_error(error if isinstance(error, QueryError) else None)
        self.status_line.show_error(error, self.query_input if is_in_query else None)
        self.set_stale(True)
        self.post_message(self.ResultShown())
        self._request_completions()

    def action_next_value(self, name: str) -> None:
        self._form.selectors[name].select_next()

    def action_focus_input(self, name: str) -> None:
        self.browser.reveal_concordance()
        self._form.focus_input(name)

    def action_move_cursor(self, row_delta: int) -> None:
        self.browser.active_list.action_move(row_delta)

    def action_move_page(self, page_delta: int) -> None:
        self.browser.active_list.action_page(page_delta)

    async def action_send_action(self, concordance_action: str) -> None:
        self.browser.focus_concordance()
        await self.concordance.run_action(concordance_action)

    def action_next_tool(self) -> None:
        self.action_open_tool(self.browser.get_next_tool().name)

    def action_open_tool(self, name: str) -> None:
        self._history.record_query()
        self.browser.open_tool(TOOLS_BY_NAME[name])

    def action_toggle_panel(self) -> None:
        self.browser.toggle_panel()
        self.query_input.focus()

    def action_toggle_pin(self) -> None:
        question, pinned = self.question, self.browser.pinned
        if (
            isinstance(pinned, Query)
            and (pinned.text, pinned.strategy) == (question.query, question.strategy)
            and question.mode in (None, pinned.mode)
        ):
            self.browser.set_pinned(None)
            self.status_line.show_message("Pin removed.")
        elif corpus := self.corpus:
            self._history.record_query()
            self._pin_system(partial(compile_question, corpus, question))

    def action_pin_extractor(self) -> None:
        """Pin the extractor pane's extraction or, if it has none, the default extractor's."""
        pane = self.screen.query_one_optional(ExtractorPane)
        if report := pane and pane.report:
            self._pin_system(lambda _: report.outcomes.extraction)
        elif corpus := self.corpus:
            self._pin_system(lambda job: corpus.extract(job=job))

    def action_open_history(self) -> None:
        if self.corpus:
            self._history.record_query(is_draft=True)
            dialog = HistoryDialog(self.corpus, self.question, self._history)
            open_dialog(self, dialog, self._restore_question)

    def action_save_query(self) -> None:
        self._history.record_query()
        self.app.push_screen(SaveQueryDialog(self.question))

    @on(Input.Submitted)
    def _submit_query(self) -> None:
        self._history.record_query()
        self.browser.focus_concordance()

    @on(SidePanel.ActionRequested)
    def _apply_edit(self, event: SidePanel.ActionRequested) -> None:
        if isinstance(query := event.action, str):  # ResultBrowser handles the other actions
            self._undo_stack.append(question := self.question)
            is_auto = detect_mode(query) is Mode.CQL and question.mode is None
            self.set_query(replace(question, query=query, mode=None if is_auto else Mode.CQL.value))

    @on(SidePanel.UndoRequested)
    def _undo_edit(self) -> None:
        if self._undo_stack:
            previous = self._undo_stack.pop()
            self.set_query(replace(self.question, query=previous.query, mode=previous.mode))

    def _restore_question(self, question: Question) -> None:
        """Keep the current split, so that an earlier query does not list the test part."""
        where = set_split(question.where, get_split(self.question.where))
        self.set_query(replace(question, where=where))

    def _pin_system(self, load_system: Callable[[Job], Query | Extraction]) -> None:
        def set_pinned(system: Query | Extraction) -> None:
            self.browser.set_pinned(system)
            self.status_line.show_message(_PINNED_MESSAGE)

        self.status_line.show_message("Pinning…")
        on_error = partial(notify_error, self, title="Not pinned")
        self._pin_worker.start_job(load_system, set_pinned, on_error)

    def _request_completions(self) -> None:
        """Compute completions. Call this after the query ends, so as not to delay it."""
        corpus, text, offset = self.corpus, self.query_input.value, self.query_input.cursor_position
        if (
            corpus
            and self.question.mode in (None, Mode.CQL, Mode.GREW)
            and not self.query_input.is_completing
        ):
            self._completion_worker.start_job(
                lambda _: corpus.complete_query(text, offset),
                lambda completions: self.query_input.set_completions(completions, text, offset),
                lambda _: None,
            )

    def _show_result(self, result: QueryResult | None) -> None:
        self._case_worker.cancel_job()
        self._form.mark_error(None)
        self.set_stale(False)
        self.browser.set_result(result)
        self.post_message(self.ResultShown())
        if result is None:
            attributes = escape_controls(", ".join(self.corpus.attributes if self.corpus else ()))
            hint = ("\nF1 shows how to write a query.", "dim")
            self.status_line.show_message("")
            self.scoreboard.show_score(None, ("Attributes  ", "dim"), attributes, hint)
            self.concordance.show_listing(None, "Hits appear here as you type")
            return
        counts = format_count(len(result.listing.cases), "hit")
        if result.tree_summary:
            counts = result.tree_summary.counts
        timing = f"{'Scored' if result.score else 'Searched'} in {format_duration(result.seconds)}"
        details = _OPTION_KEYS_HINT
        if summary := result.tree_summary:
            details = next(iter(summary.notes), counts if result.score else details)
        self.status_line.show_message(f"{timing:22}{details}")
        self.scoreboard.show_score(result.score, (counts, "bold"), "\n", (_NO_GOLD_HINT, "dim"))
        self.concordance.show_listing(result.listing)
        if result.listing.cell not in (None, self.scoreboard.table.cell):
            self.list_cases()
        self._history.set_result(result)
        self._request_completions()

    def _show_progress(self, stage: str, fraction: float) -> None:
        self._last_progress, worker = (stage, fraction), self._query_worker
        if worker.is_running and time.monotonic() - self._start_time >= _PROGRESS_DELAY_SECONDS:
            counts = ", ".join(f"{name} {count:,}" for name, count in worker.partial_counts.items())
            suffix = f"; partial: {counts}" if fraction and counts else ""
            self.status_line.show_message(f"{stage}… {fraction:.0%}{suffix}")
            self.set_stale(True)

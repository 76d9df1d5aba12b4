"""The dialog that lists the query history and the saved queries."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from kpquery import api
from kpquery.tui.dialogs.base import Dialog
from kpquery.tui.dialogs.save import ExportDialog, ExportOption
from kpquery.tui.query_pane.history_recorder import HistoryRecorder
from kpquery.tui.theme import MIN_SPLIT_WIDTH
from kpquery.tui.widgets.callback_view import CallbackView
from kpquery.tui.widgets.controls import SubmitInput
from kpquery.tui.widgets.line_list import LineList
from kpquery.tui.widgets.table_view import TableView
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.history import plot_history, render_history_table, render_saved_query_table

type _StoredQueries = tuple[list[api.HistoryEntry], dict[str, api.Question]]


class HistoryDialog(Dialog[api.Question]):
    DEFAULT_CLASSES = "large"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "switch_list", "History/Saved"),
        Binding("ctrl+t", "toggle_plot", "Plot", tooltip="Plot precision against recall"),
        Binding("ctrl+d", "delete_query", "Delete", priority=True),
        Binding("ctrl+y", "export_history", "Export"),
        Binding("up", "move_cursor(-1)", show=False),
        Binding("down,ctrl+r", "move_cursor(1)", show=False),
        Binding("pageup", "move_cursor(-10)", show=False),
        Binding("pagedown", "move_cursor(10)", show=False),
    ]

    heading = "Query history"

    def __init__(
        self, corpus: api.Corpus, question: api.Question, recorder: HistoryRecorder
    ) -> None:
        super().__init__()
        self._corpus, self._current_question, self._recorder = corpus, question, recorder
        self._search_input = SubmitInput(placeholder="Type to search", compact=True)
        self._table, self._worker = TableView(), ExclusiveWorker(self)
        self._plot = CallbackView(self._render_plot, "history-plot")
        self._stored_queries: _StoredQueries = ([], {})
        self._entries, self._saved_queries = self._stored_queries  # filtered by the search text
        self._shows_saved, self._pending_delete_index = False, -1

    def compose_content(self) -> ComposeResult:
        self._table.rows.can_focus = False
        yield from (self._search_input, Horizontal(self._table, self._plot, id="history"))

    def on_mount(self) -> None:
        self._plot.display = self.app.size.width >= MIN_SPLIT_WIDTH
        self._update_and_reload(lambda: None)

    @on(LineList.RowSelected)
    @on(Input.Submitted)
    def _submit_question(self) -> None:
        if question := self._get_selected_question():
            self.dismiss(question)

    def action_switch_list(self) -> None:
        self._shows_saved = not self._shows_saved
        self._update_table()

    def action_toggle_plot(self) -> None:
        self._plot.display = not self._plot.display

    def action_move_cursor(self, delta: int) -> None:
        self._table.rows.action_move(delta)

    def action_delete_query(self) -> None:
        if not (question := self._get_selected_question()):
            return
        if (index := self._table.rows.cursor) != self._pending_delete_index:
            self._pending_delete_index = index
            self._table.set_note("Press Ctrl+D again to delete this query.")
        elif self._shows_saved:
            name = list(self._saved_queries)[index]
            self._update_and_reload(partial(api.SavedQueries().delete, name))
        else:
            self._update_and_reload(partial(self._corpus.history.delete_entries, question))

    def action_export_history(self) -> None:
        table = api.build_history_frame(self._entries)
        options = {"History": ExportOption("history.csv", lambda _: table)}
        self.app.push_screen(ExportDialog(self._corpus, options))

    def _get_selected_question(self) -> api.Question | None:
        history = [entry.question for entry in self._entries]
        questions = list(self._saved_queries.values()) if self._shows_saved else history
        return questions[self._table.rows.cursor] if questions else None

    def _update_and_reload(self, update_workspace: Callable[[], None]) -> None:
        def load_queries() -> _StoredQueries:
            update_workspace()
            return self._corpus.history.list_entries(), api.SavedQueries().all()

        def set_queries(stored_queries: _StoredQueries) -> None:
            self._stored_queries = stored_queries
            self._update_table()

        self._worker.start_job(
            lambda _: self._recorder.run_after_writes(load_queries),
            set_queries,
            lambda error: self._table.show_message("History", str(error)),
        )

    @on(Input.Changed)
    def _update_table(self) -> None:
        (entries, saved_queries), search_text = self._stored_queries, self._search_input.value
        self._pending_delete_index = -1
        self._entries = [
            entry for entry in entries if api.contains_casefolded(entry.question.query, search_text)
        ]
        self._saved_queries = {
            name: question
            for name, question in saved_queries.items()
            if api.contains_casefolded(f"{name} {question.query}", search_text)
        }
        if self._shows_saved:
            table = render_saved_query_table(self._saved_queries, self._current_question)
            self._table.show_table(table, "Ctrl+S saves a query")
        else:
            table = render_history_table(self._entries, self._current_question)
            self._table.show_table(table, "None")
        self._refresh_plot()

    @on(LineList.CursorMoved)
    def _refresh_plot(self) -> None:
        self._plot.refresh()

    def _render_plot(self) -> Text:
        """Plot the entries that have the same evaluation options as the selected one."""
        if self._shows_saved or not (question := self._get_selected_question()):
            return Text()
        return plot_history(self._entries, question, *self._plot.size, self._table.rows.cursor)

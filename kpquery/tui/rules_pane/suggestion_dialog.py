"""The dialog that suggests new rules and exclusions."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kpquery.api import Corpus, Rule, RuleScore, RuleSuggestion, Suggestions
from kpquery.tui.dialogs.base import Dialog
from kpquery.tui.widgets.table_view import TableRows, TableView
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.formatting import render_plain
from kpquery.views.suggestions import (
    NO_EDIT_MESSAGE,
    render_measure_changes,
    render_suggestion_table,
)


class SuggestionDialog(Dialog[Rule]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "add_rule", "Add the rule")]
    DEFAULT_CLASSES = "large"

    heading = "New rules for the false negatives, and exclusions for the false positives"

    def __init__(self, corpus: Corpus, score: RuleScore) -> None:
        super().__init__()
        self._corpus, self._score = corpus, score
        self._table, self._held_out_note = TableView(), ""
        self._steps: list[RuleSuggestion] = []

    def compose_content(self) -> ComposeResult:
        yield self._table

    def on_mount(self) -> None:
        self._table.show_message("Suggestions", "Searching…")
        ExclusiveWorker(self).start_job(
            lambda job: self._corpus.suggest(self._score, job=job),
            self._show_suggestions,
            lambda error: self._table.show_message("Suggestions", str(error)),
        )

    def action_add_rule(self) -> None:
        if self._steps:
            self.dismiss(self._steps[self._table.rows.cursor].rule)

    def _show_suggestions(self, suggestions: Suggestions) -> None:
        self._steps = [step for step in suggestions if isinstance(step, RuleSuggestion)]
        table = render_suggestion_table(suggestions, "f1")
        self._held_out_note = table.note
        self._table.show_table(table, NO_EDIT_MESSAGE)

    @on(TableRows.CursorMoved)
    def _show_details(self) -> None:
        step = self._steps[self._table.rows.cursor]
        lines = [render_plain(step.query, "bold"), render_measure_changes(step)]
        self._table.set_note(Text("\n").join([*lines, render_plain(self._held_out_note, "dim")]))

"""The rules pane, which scores a rule set and each of its rules after each keystroke."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from kpquery.api import Corpus, Rule, RuleFile, Score
from kpquery.errors import KpqueryError, QueryError
from kpquery.options import Mode
from kpquery.tui.base_pane import Pane
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.save import ExportOption
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.notifications import notify_info, report_errors
from kpquery.tui.query_pane.pane import QueryPane
from kpquery.tui.rules_pane.document import RuleDocument, list_rule_files
from kpquery.tui.rules_pane.results import LINE_VIEWS, RulesResult, compute_result
from kpquery.tui.rules_pane.rule_table import RuleTable, render_key_hints
from kpquery.tui.rules_pane.suggestion_dialog import SuggestionDialog
from kpquery.tui.widgets.controls import FormField
from kpquery.tui.widgets.query_input import QueryInput
from kpquery.tui.widgets.table_view import TableRows
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import escape_controls
from kpquery.views.formatting import render_plain
from kpquery.views.rules import render_rule_table, render_score_line

_POLL_SECONDS = 1.0  # between checks for an edit on disk
_DIM_DELAY_SECONDS = 0.25  # a slower job dims the previous result
_TABLE_MARGIN_ROWS = 3  # borders and headings
_EMPTY_TEXT = "No rules. Press a to add one, or o to open a file."
_NO_GOLD_HINT = "To score the rules, set the gold (Ctrl+G)."
_bind_key = partial(Binding, show=False)


class RulesPane(Pane):
    """The gold, unit and subcorpus are those of the query pane. Each confirmed edit is saved."""

    DEFAULT_CSS = """
    RulesPane > Horizontal { height: 1; padding-right: 2; }
    RulesPane #rule-query { padding: 0 1; background: $background; border: round $foreground 25%; }
    RulesPane #rule-query { border-title-color: $foreground 80%; border-title-style: bold; }
    RulesPane #rule-query { border-subtitle-color: $foreground 65%; }
    RulesPane #rule-query:focus { border: round $primary; background-tint: transparent; }
    RulesPane #rule-query.invalid { border: round $error; }
    RulesPane RuleTable { max-height: 42%; }
    RulesPane #rule-keys { height: 2; padding: 0 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("g,f8", "suggest_rules", "Suggest", tooltip="Suggest new rules and exclusions"),
        _bind_key("a", "add_rule", "Add the query pane's query as a rule, or type a new one"),
        _bind_key("enter", "focus_input('query')", "Edit the rule's query; Enter confirms"),
        _bind_key("escape", "cancel_edit", "Discard the edit, and return to the rules"),
        _bind_key("u", "undo_edit", "Undo the last change to the rules"),
        _bind_key("right,f3", "step_view(1)", "List the rule's FP or TP, or the set's FN or FP"),
        _bind_key("left", "step_view(-1)"),
        _bind_key("o", "open_file", "Open a rule set"),
        _bind_key("s,ctrl+s", "save_file", "Save the rule set under a new name"),
        _bind_key("h", "screen.choose_split"),
        _bind_key("t", "screen.show_test_score"),
        _bind_key("ctrl+g", "focus_input('gold')", "Edit the gold"),
        _bind_key("alt+w", "focus_input('where')", "Choose a subcorpus"),
    ]

    def __init__(self, query_pane: QueryPane, path: str | None) -> None:
        super().__init__(id="rules-pane")
        self._query_pane, self._initial_path = query_pane, path
        self.document, self.table = RuleDocument(), RuleTable(lambda: self.document.file)
        self.editor = QueryInput("", "rule-query", "The rule's query, in any mode")
        self._inputs = {
            name: QueryInput("", f"rules-{name}", hint, compact=True)
            for name, hint in {"gold": "a layer or a query", "where": "all"}.items()
        }
        self._index = self._view_index = 0  # `_index` is past the end while a new rule is typed
        self._result: RulesResult | None = None
        self._requested_file: RuleFile | None = None
        self._has_asked_for_path = False
        self._score_worker, self._completion_worker = ExclusiveWorker(self), ExclusiveWorker(self)

    def compose(self) -> ComposeResult:
        gold, where = self._inputs.values()
        fields = FormField("Gold", gold), FormField("Subcorpus", where)
        fields[0].styles.width = gold.styles.width = "1fr"  # app.tcss would override DEFAULT_CSS
        where.styles.width = 16
        self.table.add_class("result")
        self.scoreboard.display = False  # `Pane` reads the score from it
        yield from (Horizontal(*fields), self.editor, self.status_line, self.scoreboard)
        yield from (self.table, Static(render_key_hints(), id="rule-keys"), self.concordance)

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._reload_if_changed)
        if self._initial_path:
            with report_errors(self):
                self.document.open_file(self._initial_path)
        self._select_rule(0)

    def on_unmount(self) -> None:
        with suppress(KpqueryError, OSError):  # the app is exiting, so nothing can be reported
            self.document.set_file(self._get_draft())
            self.document.save_recovery_copy()

    @property
    def current_score(self) -> Score | None:
        return None if self._score_worker.is_running else super().current_score

    @property
    def scoring_options(self) -> dict[str, Any]:
        return self._query_pane.question.evaluation_options

    def set_corpus(self, corpus: Corpus) -> None:
        super().set_corpus(corpus)
        self._result = None
        self.table.labels = sorted({label for layer in corpus.layers.values() for label in layer})
        self.refresh_score()

    def set_split(self, split: str | None) -> None:
        self.refresh_score()

    def handle_activation(self) -> None:
        self.table.rows.focus()

    def cancel_jobs(self) -> None:
        super().cancel_jobs()
        self._score_worker.cancel_job()

    def refresh_score(self) -> None:
        question = self._query_pane.question
        for name, text_input in self._inputs.items():
            text_input.set_text(getattr(question, name))
        self._show_table()
        self._start_scoring()

    def get_export_options(self, corpus: Corpus) -> dict[str, ExportOption]:
        options = super().get_export_options(corpus)
        if score := self._result and self._result.score:
            return {"Table of rules": ExportOption("rules.csv", lambda _: score.rules)} | options
        return options

    def show_error(self, error: KpqueryError) -> None:
        super().show_error(error)
        cause = error.__cause__
        if isinstance(cause, QueryError) and cause.query == self.editor.value:
            self.editor.mark_error(cause.offset)
            self.status_line.show_error(cause, self.editor)

    def action_add_rule(self) -> None:
        question, rules = self._query_pane.question, self.document.file.rules
        if question.query.strip() and all(rule.query != question.query for rule in rules):
            name = f"rule {len(rules) + 1}"
            self._add_rule(Rule(name, question.query, question.mode, str(question.strategy)))
        else:
            self._select_rule(len(rules))
            self.editor.focus()

    def action_focus_input(self, name: str) -> None:
        self._inputs.get(name, self.editor).focus()

    def action_cancel_edit(self) -> None:
        self._select_rule(self.table.rows.cursor)
        self.refresh_score()
        self.table.rows.focus()

    def action_undo_edit(self) -> None:
        self.document.undo_edit()
        self._apply_edit(self.document.file, self._index)

    def action_step_view(self, delta: int) -> None:
        self._view_index = (self._view_index + delta) % len(LINE_VIEWS)
        self.list_cases()

    def action_suggest_rules(self) -> None:
        if (result := self._result) and result.score and self.current_score:
            open_dialog(self, SuggestionDialog(result.corpus, result.score), self._add_rule)
        else:
            notify_info(self, "Suggestions require gold and a current score.")

    def action_open_file(self) -> None:
        def open_file(path: str) -> None:
            self.document.open_file(path)
            self._result = None  # its word lists may have changed too
            self._apply_edit(self.document.file, 0)

        open_dialog(self, TextPrompt("Open a rule set", "A path", list_rule_files()), open_file)

    def action_save_file(self) -> None:
        self._has_asked_for_path = True
        prompt = TextPrompt("Save the rules; later changes are saved too", "A path", ["rules.toml"])
        open_dialog(self, prompt, self._save_file)

    def list_cases(self) -> None:
        if (result := self._result) and not (self.is_stale or self._score_worker.is_running):
            task = partial(result.list_lines, self._index, LINE_VIEWS[self._view_index])
            self._case_worker.start_job(task, self.concordance.show_listing, self.show_error)

    @on(RuleTable.Edited)
    def _apply_table_edit(self, event: RuleTable.Edited) -> None:
        self._apply_edit(event.file, event.index)

    @on(TableRows.CursorMoved)
    def _follow_cursor(self, event: TableRows.CursorMoved) -> None:
        rows = self.table.rows
        if event.line_list is rows and rows.has_focus and rows.cursor != self._index:
            self._select_rule(rows.cursor)
            self.list_cases()

    @on(Input.Changed, "#rule-query")
    def _score_draft(self) -> None:
        if self._get_draft() != self._requested_file:
            self._start_scoring()
        rules, text, offset = (
            self._get_draft().rules,
            self.editor.value,
            self.editor.cursor_position,
        )
        rule = rules[self._index] if self._index < len(rules) else Rule("", "")
        self.editor.set_syntax(rule.mode, rule.strategy)
        is_typing = self.editor.has_focus and not self.editor.is_completing
        if (corpus := self.corpus) and is_typing and rule.mode in (None, Mode.CQL):
            self._completion_worker.start_job(
                lambda _: corpus.complete_query(text, offset),
                lambda completions: self.editor.set_completions(completions, text, offset),
                lambda _: None,
            )

    @on(Input.Blurred, "#rule-query")
    def _confirm_draft(self) -> None:
        if (draft := self._get_draft()) != self.document.file:
            self._apply_edit(draft, self._index)

    @on(Input.Submitted)
    def _submit_input(self, event: Input.Submitted) -> None:
        if event.input is self.editor:
            self._apply_edit(self._get_draft(), self._index)
        else:
            gold, where = (field.value.strip() or None for field in self._inputs.values())
            self._query_pane.set_query(replace(self._query_pane.question, gold=gold, where=where))
            self.refresh_score()
        self.table.rows.focus()

    def _start_scoring(self) -> None:
        self._requested_file = file = self._get_draft()
        if self.corpus and (corpus := self._query_pane.corpus):  # it may have `pred_*` attributes
            self.corpus = corpus
            self.cancel_jobs()
            task = partial(compute_result, corpus, self._query_pane.question, file, self._result)
            self._score_worker.start_job(task, self._show_result, self.show_error)
            self.set_timer(_DIM_DELAY_SECONDS, self._dim_if_running)

    def _dim_if_running(self) -> None:
        if self._score_worker.is_running:
            self.set_stale(True)

    def _get_draft(self) -> RuleFile:
        """Return the file with the text of the editor as the selected rule's query."""
        file, query = self.document.file, self.editor.value
        if not query.strip():
            return file
        if self._index >= len(file.rules):
            return file.add_rule(Rule(f"rule {self._index + 1}", query))
        if query == escape_controls((rule := file.rules[self._index]).query):
            return file
        return file.replace_rule(self._index, replace(rule, query=query))

    def _add_rule(self, rule: Rule) -> None:
        self._apply_edit(self.document.file.add_rule(rule), len(self.document.file.rules))

    def _apply_edit(self, file: RuleFile, index: int) -> None:
        self.document.set_file(file)
        self._select_rule(max(0, min(index, len(file.rules) - 1)))
        if not self.document.is_saved and file.path:
            with report_errors(self):
                self._save_file(None)
        elif not (self.document.is_saved or self._has_asked_for_path):
            self.action_save_file()
        self.refresh_score()

    def _save_file(self, path: str | None) -> None:
        self.document.save(path, self.corpus.protected_paths if self.corpus else ())
        self.refresh_score()

    def _reload_if_changed(self) -> None:
        if self.display and self.screen.is_active and not self.editor.has_focus:
            try:
                if self.document.reload_if_changed():
                    self._result = None
                    self._apply_edit(self.document.file, self._index)
            except KpqueryError as error:
                self.show_error(error)

    def _select_rule(self, index: int) -> None:
        rules, self._index = self.document.file.rules, index
        rule = rules[index] if index < len(rules) else None
        self.editor.set_text(rule.query if rule else "")
        self.editor.border_title = render_plain(rule.name if rule else "New rule")

    def _show_table(self) -> None:
        file, score = self._get_draft(), self._result.score if self._result else None
        name = file.name if file.path else "Rules"
        state = "" if self.document.is_saved and file == self.document.file else " · not saved"
        table = render_rule_table(file.rules, score.rules if score else None)
        self.table.styles.height = max(len(table), 3) + _TABLE_MARGIN_ROWS
        self.table.show_table(table, _EMPTY_TEXT, self._index, name + state)

    def _show_result(self, result: RulesResult) -> None:
        previous = self.scoreboard.score.scoring_notes if self.scoreboard.score else []
        self._result = result
        self.set_stale(False)
        self.editor.mark_error(None)
        self.scoreboard.show_score(result.score)
        self.scoreboard.cancel_bootstrap()
        if result.score:
            self.status_line.update(render_score_line(result.score))
            for note in (note for note in result.score.scoring_notes if note not in previous):
                notify_info(self, note)
        else:
            self.status_line.show_message(_NO_GOLD_HINT)
        self._show_table()
        self.list_cases()

"""The system pane: a system's output, its score by label, and the lines behind each number."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input

from kpquery import api
from kpquery.api import Corpus, LabelScore, SystemOutput
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.tui.base_pane import Pane
from kpquery.tui.concordance import CaseListing, list_cell_cases
from kpquery.tui.cycling import get_next_item
from kpquery.tui.dialogs.open_corpus import PathSuggester
from kpquery.tui.notifications import notify_info
from kpquery.tui.system_pane.request import SystemRequest
from kpquery.tui.system_pane.score_tables import VIEW_TITLES, ScoreRows, ScoreTables
from kpquery.tui.widgets.controls import CompactSelect, FormField, SubmitInput
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import escape_controls
from kpquery.views.formatting import render_bar, render_plain
from kpquery.views.labels import render_score_details, render_summary_line
lazy from kpquery.tui.dialogs.base import TextDialog
lazy from kpquery.tui.dialogs.save import ExportOption

_PLACEHOLDERS = {
    "source": "a path, spacy:MODEL or udpipe:FILE",
    "system-gold": "default",
    "slice": 'all; or a query such as [upos!="PUNCT"]',
}
_SPAN_OPTIONS = {
    "labelled": {},
    "strict tags": {"strict_tags": True},
    "no labels": {"ignore_labels": True},
    "strict, none": {"strict_tags": True, "ignore_labels": True},
}
_OPTION_WIDTH = 15
_EMPTY_TEXT = "Type the path of a tagger's output for this corpus, and press Enter."


class SystemPane(Pane):
    DEFAULT_CSS = "SystemPane > Horizontal { height: 1; padding-right: 2; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f4", "next_view", "Table", tooltip="Next table: labels, confusions, matrix…"),
        Binding("e", "export_results", "Export", tooltip="Export a table or a report"),
        Binding("f6", "next_gold", "Gold", tooltip="Score the next attribute or layer"),
        Binding("f3", "next_cell", "List all TP, FP or FN", show=False),
        Binding("ctrl+l", "focus_input('source')", "Open another output", show=False),
        Binding("ctrl+g", "focus_input('system-gold')", "Type the gold", show=False),
        Binding("ctrl+f", "focus_input('slice')", "Restrict the score to a query", show=False),
        Binding("i", "show_details", "Averages, notes and the signature", show=False),
        Binding("f9,ctrl+n", "explain_judging", show=False),
        Binding("escape", "leave_lines", "Return to the table, or cancel", show=False),
    ]

    def __init__(self, request: SystemRequest, on_output: Callable[[Corpus], None]) -> None:
        """`on_output` receives the corpus with the `pred_*` attributes of each opened output."""
        super().__init__(id="system-pane")
        self._on_output = on_output
        self.tables, self._request = ScoreTables(), request
        values = (request.source, request.options.get("gold"), request.options.get("slice"))
        self._inputs = {
            name: SubmitInput(escape_controls(value or ""), hint, compact=True, id=name)
            for (name, hint), value in zip(_PLACEHOLDERS.items(), values, strict=True)
        }
        self._inputs["source"].suggester = PathSuggester(use_cache=False, case_sensitive=True)
        flags = {
            name: True for name in ("strict_tags", "ignore_labels") if request.options.get(name)
        }
        selected = next(name for name, options in _SPAN_OPTIONS.items() if options == flags)
        self._span_select = CompactSelect(_SPAN_OPTIONS, selected, "spans")
        self._options: dict[str, Any] = {}  # of the latest score
        self._output: tuple[SystemOutput, Corpus] | None = None
        self._score_worker = ExclusiveWorker(self, self._show_progress)

    def compose(self) -> ComposeResult:
        source, gold, slice_input = self._inputs.values()
        fields = FormField("Output", source), FormField("Slice ", slice_input)
        for widget in (*fields, source, slice_input):  # app.tcss would override DEFAULT_CSS
            widget.styles.width = "1fr"
        gold.styles.width = self._span_select.styles.width = _OPTION_WIDTH
        yield Horizontal(fields[0], FormField("Gold ", gold))
        yield Horizontal(fields[1], FormField("Spans", self._span_select))
        self.scoreboard.display = False  # it stays empty, but `Pane` requires it
        yield from (self.status_line, self.scoreboard, self.tables, self.concordance)

    def set_corpus(self, corpus: Corpus) -> None:
        self.cancel_jobs()
        if self.corpus is not None:  # the options were for the previous corpus
            self._request = SystemRequest()
            for text_input in self._inputs.values():
                text_input.value = ""
        self.corpus, self._output = corpus, None
        names = map(escape_controls, corpus.list_label_golds())
        self._inputs["system-gold"].suggester = SuggestFromList(names)
        self.tables.show_score(None, _EMPTY_TEXT)
        self.concordance.show_listing(None, " ")
        self.status_line.show_message("")
        self._open_output()

    def handle_activation(self) -> None:
        (self.tables.rows if self._inputs["source"].value else self._inputs["source"]).focus()

    def cancel_jobs(self) -> None:
        super().cancel_jobs()
        self._score_worker.cancel_job()

    @property
    def current_score(self) -> LabelScore | None:
        return None if self.is_stale or self._score_worker.is_running else self.tables.score

    @property
    def scoring_options(self) -> dict[str, Any]:
        return self._options

    def refresh_score(self) -> None:
        if self._output is None:
            return
        system, corpus = self._output
        gold, slice_text = (self._inputs[n].value.strip() or None for n in ("system-gold", "slice"))
        options = self._request.options | {"strict_tags": False, "ignore_labels": False}
        options |= {"gold": gold, "slice": slice_text} | _SPAN_OPTIONS[
            self._span_select.selected_name
        ]
        self._options = options = options | {"split": self.split or ""}
        task = partial(replace(self._request, options=options).score_output, corpus, system)
        self._case_worker.cancel_job()
        self._score_worker.start_job(task, self._show_score, self.show_error)

    def get_export_options(self, corpus: Corpus) -> dict[str, ExportOption]:
        """Return the displayed table first."""
        if not (score := self.tables.score):
            return {}
        views = sorted(self.tables.views, key=lambda view: view != self.tables.view)

        def create_option(view: str) -> ExportOption:
            return ExportOption(f"{view}.csv", lambda _: score.table(view))

        options = {f"Table: {VIEW_TITLES[view]}": create_option(view) for view in views}
        return (
            options
            | super().get_export_options(corpus)
            | {
                "Score": ExportOption("score.csv", lambda _: api.build_score_frame(score)),
                "Score report": ExportOption("score.html", partial(corpus.report, score)),
            }
        )

    def action_next_view(self) -> None:
        self.tables.show_next_view()
        self.tables.rows.focus()

    def action_next_gold(self) -> None:
        if self.corpus and (names := self.corpus.list_label_golds()):
            current = self._inputs["system-gold"].value
            self._set_gold(get_next_item(names, current) if current in names else names[0])

    def action_next_cell(self) -> None:
        if score := self.tables.score:
            listing = self.concordance.source_listing
            cell = (
                get_next_item([Cell.FP, Cell.FN, Cell.TP], listing.cell)
                if listing and listing.cell
                else Cell.FP
            )
            self._list_cell(score, cell)

    def action_focus_input(self, name: str) -> None:
        self._inputs[name].focus()

    def action_show_details(self) -> None:
        if score := self.tables.score:
            self.app.push_screen(TextDialog("Score details", render_score_details(score)))

    def action_explain_judging(self) -> None:
        notify_info(self, "Judge hits and correct the gold in the Query pane (F2).")

    def action_leave_lines(self) -> None:
        if self._score_worker.is_running:
            self._score_worker.cancel_job()
            self.status_line.show_message("Cancelled. Enter in a field starts again.")
        self.tables.rows.focus()

    @on(Input.Submitted)
    def _apply_inputs(self, event: Input.Submitted) -> None:
        if event.input is self._inputs["source"] or self._output is None:
            self._open_output()
        else:
            self.refresh_score()

    @on(CompactSelect.Changed)
    def _apply_span_options(self) -> None:
        self.refresh_score()

    @on(ScoreRows.CursorMoved)
    def _list_selection(self, event: ScoreRows.CursorMoved) -> None:
        if event.line_list is not self.tables.rows:
            return
        is_chosen = isinstance(event, ScoreRows.RowSelected)
        if is_chosen and (metric := self.tables.selected_metric):
            self._set_gold(metric)
        elif is_chosen:
            self.concordance.focus()
        elif selection := self.tables.get_selected_cases():

            def list_cases(job: Job) -> CaseListing:
                cases = api.LoadedCaseList(selection.find_cases(job))
                return CaseListing.from_cases(cases, None, selection.title)

            self._case_worker.start_job(list_cases, self._show_lines, self.show_error)

    def _list_cell(self, score: LabelScore, cell: Cell) -> None:
        task = partial(list_cell_cases, score, cell)
        self._case_worker.start_job(task, self.concordance.show_listing, self.show_error)

    def _show_lines(self, listing: CaseListing) -> None:
        self.concordance.show_listing(listing, "No lines")

    def _set_gold(self, name: str) -> None:
        self._inputs["system-gold"].value = name
        self.refresh_score()

    def _open_output(self) -> None:
        # Terminals quote the path of a dropped file.
        if self.corpus and (source := self._inputs["source"].value.strip().strip("'\"")):
            self._request = replace(self._request, source=source)
            self._show_progress("Opening", 0)
            task = partial(self._request.load_output, self.corpus)
            self._score_worker.start_job(task, self._set_output, self.show_error)

    def _set_output(self, output: tuple[SystemOutput, Corpus]) -> None:
        self._output = output
        self._on_output(output[1])
        self.refresh_score()

    def _show_score(self, score: LabelScore) -> None:
        previous_notes = self.tables.score.scoring_notes if self.tables.score else []
        self.set_stale(False)
        self._inputs["system-gold"].value = escape_controls(score.gold.provenance.gold)
        self.status_line.update(render_summary_line(score))
        self.concordance.show_listing(None, " ")
        self.tables.show_score(score, "Nothing to list")
        if self.tables.view == "ud":  # a metric without labels has no other table
            self._list_cell(score, Cell.FN)
        if self.display and self.screen.focused is not self._span_select:
            self.tables.rows.focus()
        for note in [note for note in score.scoring_notes if note not in previous_notes][:3]:
            notify_info(self, note)

    def _show_progress(self, stage: str, fraction: float) -> None:
        label = render_plain(f" {stage}… {fraction:.0%}  Esc cancels", "dim")
        self.status_line.update(Text.assemble(render_bar(fraction, 20, "cyan"), label))

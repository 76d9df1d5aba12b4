"""The extractor pane, which runs an extractor and shows its score."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input, TabbedContent, TabPane

from kpquery.api import Comparison, Corpus, Extraction, Ranking, build_experiment_frame
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.options import DEFAULT_EXTRACTOR, DEFAULT_K, EXTRACTORS, RUNS
from kpquery.tui.base_pane import Pane
from kpquery.tui.cycling import get_next_item
from kpquery.tui.dialogs.save import ExportOption
from kpquery.tui.extractor_pane.curve import CurveView
from kpquery.tui.extractor_pane.documents import DocumentsView
from kpquery.tui.extractor_pane.results import ExtractionReport, ExtractionRequest, build_report
from kpquery.tui.extractor_pane.runs import RunsView
from kpquery.tui.widgets.controls import CompactSelect, FormField, IntegerInput
from kpquery.tui.widgets.scoreboard import ConfusionTable
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.formatting import format_duration, render_bar, render_plain
from kpquery.views.plot import plot_ranking_curve

_ALL_RUNS = "all three"
_NO_GROUPING = "none"
_MIN_EXTRACTED_PHRASES = 30  # per document, so that changing k rarely needs a new extraction
_NO_GOLD_MESSAGE = "This corpus has no keyphrases to score against."
_NO_HELD_OUT_MESSAGE = (
    "The model was trained on every document that has keyphrases. Set Folds to cross-validate."
)


class ExtractorPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f4", "next_view", "View", tooltip="Next view: documents, runs, curve, cases"),
        Binding("f5", "start_extraction", "Run", tooltip="Run the extractor again"),
        Binding("escape", "cancel_extraction", "Cancel the extractor", show=False),
        Binding("plus,equals_sign", "step_k(1)", "Increase k by 1", show=False),
        Binding("minus", "step_k(-1)", "Decrease k by 1", show=False),
    ]

    def __init__(self, model: str | None) -> None:
        super().__init__(id="extractor-pane")
        self.report: ExtractionReport | None = None
        self._model_paths = {f"model {Path(model).name}": model} if model else {}
        names = [*self._model_paths, *EXTRACTORS]
        default_name = names[0] if model else DEFAULT_EXTRACTOR
        self._extractor_select = CompactSelect(names, default_name, "extractor")
        self._run_select = CompactSelect([_ALL_RUNS, *RUNS], None, "run")
        self._workers_input = IntegerInput(None, "workers", "auto")
        self._k_input = IntegerInput(DEFAULT_K, "k")
        self._folds_input = IntegerInput(None, "folds", "none")
        self._group_select = CompactSelect([_NO_GROUPING], None, "by")
        self._run_button = Button("Run", "primary", compact=True)
        self._documents_view, self._tabs = DocumentsView(), TabbedContent(classes="result")
        self._runs_view = RunsView()
        self._curve_view = CurveView(self._render_curve, "curve-view")
        self._extract_worker = ExclusiveWorker(self, self._show_progress)
        self._score_worker = ExclusiveWorker(self)
        self._request: ExtractionRequest | None = None
        self._extractions: dict[tuple[str, str | None], Extraction] = {}  # by name and run
        self._displayed_extraction: Extraction | None = None
        self._ranking: Ranking | None = None  # of the displayed extraction, on the current gold

    def compose(self) -> ComposeResult:
        with Horizontal(classes="options"):
            yield FormField("Extractor", self._extractor_select)
            yield FormField("Run", self._run_select)
            yield FormField("Workers", self._workers_input)
            yield FormField("k", self._k_input)
            yield FormField("Folds", self._folds_input)
        yield Horizontal(self.status_line, self._run_button, id="progress")
        yield self.scoreboard
        with self._tabs:
            yield TabPane("Documents", self._documents_view, id="documents")
            with TabPane("Runs", id="runs"):
                yield FormField("Group by", self._group_select)
                yield VerticalScroll(self._runs_view)
            yield TabPane("Curve", self._curve_view, id="curve")
            yield TabPane("Cases", self.concordance, id="cases")

    def set_corpus(self, corpus: Corpus) -> None:
        super().set_corpus(corpus)
        self._request, self._extractions, self._displayed_extraction = None, {}, None
        self._show_report(None)
        self._group_select.set_choices([_NO_GROUPING, *corpus.fields])
        self._apply_options()

    def handle_activation(self) -> None:
        self._focus_view()
        self._apply_options()

    def cancel_jobs(self) -> None:
        super().cancel_jobs()
        self._extract_worker.cancel_job()
        self._score_worker.cancel_job()

    def get_export_options(self, corpus: Corpus) -> dict[str, ExportOption]:
        options = {}
        if report := self.report:
            options["Phrases"] = ExportOption("phrases.csv", lambda _: report.list_phrases())
            if report.ranking:
                compare = self._create_comparison_task(corpus, report)
                runs = ExportOption("runs.csv", lambda job: build_experiment_frame(compare(job)))
                page = ExportOption("runs.html", lambda job: corpus.report(compare(job), job))
                options |= {"Runs": runs, "Runs report": page}
        return options | super().get_export_options(corpus)

    def action_start_extraction(self) -> None:
        if self.corpus is None:
            return
        self.cancel_jobs()
        request = self._build_request()
        previous = self._request or request
        if (request.folds, request.worker_count) != (previous.folds, previous.worker_count):
            self._extractions = {}  # their scores and durations are not comparable
        self._request, self._displayed_extraction = request, None
        task = partial(request.extract_phrases, self.corpus)
        self._extract_worker.start_job(task, self._add_extractions, self.show_error)
        self._show_progress("Starting", 0)
        self.set_stale(True)

    def action_cancel_extraction(self) -> None:
        if self._extract_worker.is_running:
            self._extract_worker.cancel_job()
            self._show_idle_status("Cancelled. F5 restarts the extraction.")

    def action_step_k(self, delta: int) -> None:
        self._k_input.action_step_value(delta)

    def action_next_view(self) -> None:
        view_ids = [pane.id or "" for pane in self.query(TabPane)]
        self._activate_view(get_next_item(view_ids, self._tabs.active))

    def show_error(self, error: KpqueryError) -> None:
        self._show_idle_status("")
        super().show_error(error)

    @on(CurveView.KStepped)
    def _apply_k_step(self, event: CurveView.KStepped) -> None:
        self.action_step_k(event.delta)

    @on(Button.Pressed)
    def _toggle_extraction(self) -> None:
        if self._extract_worker.is_running:
            self.action_cancel_extraction()
        else:
            self.action_start_extraction()

    @on(Input.Changed)
    @on(CompactSelect.Changed)
    def _apply_options(self) -> None:
        """Extract again if the request changed and the pane is visible; otherwise only rescore."""
        if self.display and self._build_request() != self._request:
            self.action_start_extraction()
        else:
            self._start_scoring()

    @on(ConfusionTable.CellSelected)
    def _activate_cases_view(self) -> None:
        if self._tabs.active != "cases":
            self._activate_view("cases")

    def _activate_view(self, view_id: str) -> None:
        if not self.scoreboard.table.has_focus:
            self._run_button.focus()  # a focused widget in a hidden tab would reactivate that tab
            self.call_after_refresh(self._focus_view)
        self._tabs.active = view_id

    def _focus_view(self) -> None:
        document_list = self._documents_view.document_list
        targets = {"documents": document_list, "cases": self.concordance, "curve": self._curve_view}
        targets.get(self._tabs.active, self.query_one(VerticalScroll)).focus()

    def _build_request(self) -> ExtractionRequest:
        name, run = self._extractor_select.selected_name, self._run_select.selected_name
        model = self._model_paths.get(name)
        previous_max_k = self._request.max_k if self._request else _MIN_EXTRACTED_PHRASES
        max_k = max(self._k_input.number or 0, previous_max_k)
        runs = RUNS if run == _ALL_RUNS else (run,)
        folds, worker_count = self._folds_input.number, self._workers_input.number
        return ExtractionRequest(None if model else name, model, folds, runs, worker_count, max_k)

    def _add_extractions(self, extractions: list[Extraction]) -> None:
        self._displayed_extraction = extractions[0]
        self._extractions |= {(result.name, result.run): result for result in extractions}
        durations = (f"{result.run} {format_duration(result.seconds)}" for result in extractions)
        self._show_idle_status(" · ".join(durations))
        self.refresh_score()

    def refresh_score(self) -> None:
        self._ranking = None
        self._start_scoring()

    def _create_comparison_task(
        self, corpus: Corpus, report: ExtractionReport
    ) -> Callable[[Job], Comparison]:
        k = report.outcomes.extraction.k
        field_name = self._group_select.selected_name
        group_by = None if field_name == _NO_GROUPING else field_name
        return lambda job: corpus.compare(report.runs, k=k, by=group_by, split=self.split, job=job)

    def _start_scoring(self) -> None:
        if self.corpus is None or (displayed := self._displayed_extraction) is None:
            return
        k, cell = self._k_input.number or DEFAULT_K, self.scoreboard.table.cell
        extractions = list(self._extractions.values())
        task = partial(
            build_report, self.corpus, displayed, extractions, k, cell, self._ranking, self.split
        )
        self._score_worker.start_job(task, self._show_report, self.show_error)

    def _show_report(self, report: ExtractionReport | None) -> None:
        self.report, self._ranking = report, report.ranking if report else None
        self._case_worker.cancel_job()
        self.set_stale(False)
        score = report.outcomes.score if report and report.ranking else None
        self.scoreboard.show_score(score, self._explain_missing_score())
        self.concordance.show_listing(report.listing if report else None)
        self._documents_view.show_report(report)
        if self.corpus and report and report.ranking:
            self._runs_view.show_comparison(self._create_comparison_task(self.corpus, report))
        else:
            self._runs_view.show_message(self._explain_missing_score())
        self._curve_view.refresh()

    def _explain_missing_score(self) -> str:
        if not self.report:
            return ""
        return _NO_HELD_OUT_MESSAGE if self.report.outcomes.score else _NO_GOLD_MESSAGE

    def _render_curve(self) -> RenderableType:
        if (report := self.report) and report.ranking:
            k = report.outcomes.extraction.k
            return plot_ranking_curve(report.ranking, k, *self._curve_view.size)
        return ""

    def _show_progress(self, stage: str, fraction: float) -> None:
        self._run_button.label = "Cancel"
        label = render_plain(f" {stage}… {fraction:.0%}  Esc cancels", "dim")
        self.status_line.update(Text.assemble(render_bar(fraction, 20, "cyan"), label))

    def _show_idle_status(self, message: str) -> None:
        self._run_button.label = "Run"
        self.status_line.show_message(message)

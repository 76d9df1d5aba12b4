"""The base class of the panes: a corpus, a score, and the concordance of one confusion cell."""

from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from kpquery.api import ConcordanceFilter, Corpus, Score, build_score_frame
from kpquery.errors import KpqueryError
from kpquery.tui.concordance import Concordance, list_cell_cases
from kpquery.tui.theme import STALE_OPACITY
from kpquery.tui.widgets.query_input import StatusLine
from kpquery.tui.widgets.scoreboard import ConfusionTable, Scoreboard
from kpquery.tui.workers import ExclusiveWorker
lazy from kpquery.tui.dialogs.save import ExportDialog, ExportOption


class Pane(Vertical):
    BLANK = True  # skips rendering the lines that the children cover
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f3", "next_cell", "Cell", tooltip="List the next cell: TP, FP, FN, TN"),
        # A focused Input consumes "e", so the footer shows this binding only on lists.
        Binding("e", "export_results", "Export", tooltip="Export a table or a report"),
        Binding("ctrl+y", "export_results", "Export a table or a report", show=False),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.corpus: Corpus | None = None
        self.is_stale = False
        self.split: str | None = None
        self.status_line = StatusLine()
        self.scoreboard = Scoreboard(classes="result")
        self.concordance = Concordance(classes="result")
        self._case_worker = ExclusiveWorker(self)

    def set_corpus(self, corpus: Corpus) -> None:
        """Switch to `corpus`, and clear the results of the previous one."""
        self.cancel_jobs()
        self.corpus = corpus
        self.scoreboard.show_score(None)
        self.concordance.line_filter = ConcordanceFilter()
        self.concordance.show_listing(None)

    @property
    def current_score(self) -> Score | None:
        return None if self.is_stale else self.scoreboard.score

    @property
    def scoring_options(self) -> dict[str, Any]:
        """The keyword arguments of `Corpus.evaluate` that gave `current_score`."""
        return {"split": self.split}

    def set_split(self, split: str | None) -> None:
        """Show only the part `split` of the corpus."""
        if split != self.split:
            self.split = split
            self.refresh_score()

    def handle_activation(self) -> None:
        """Set the focus after the pane's tab is activated."""

    def refresh_score(self) -> None:
        """Score again with unchanged options, as after a correction to the gold."""

    def cancel_jobs(self) -> None:
        self._case_worker.cancel_job()

    def set_stale(self, is_stale: bool) -> None:
        """Dim the results if `is_stale`, which means that they predate the current options."""
        if is_stale != self.is_stale:
            self.is_stale = is_stale
            for widget in self.walk_children():
                if widget.has_class("result"):  # a class would apply the stylesheet to each child
                    widget.styles.opacity = STALE_OPACITY if is_stale else 1

    def action_next_cell(self) -> None:
        self.scoreboard.table.select_next_cell()

    def action_export_results(self) -> None:
        if self.corpus and (options := self.get_export_options(self.corpus)):
            self.app.push_screen(ExportDialog(self.corpus, options))
        else:
            self.notify("There is nothing to export yet.")

    def get_export_options(self, corpus: Corpus) -> dict[str, ExportOption]:
        """Return the export options by label, with the default first."""
        options = {}
        if listing := self.concordance.listing:
            option = ExportOption("lines.csv", listing.cases.iter_frames)
            options[f"Concordance: {len(listing.cases):,} {listing.title}"] = option
        if score := self.scoreboard.score:
            options["Score"] = ExportOption("score.csv", lambda _: build_score_frame(score))
            options["Score report"] = ExportOption("score.html", partial(corpus.report, score))
        return options

    @on(ConfusionTable.CellSelected)
    def list_cases(self) -> None:
        if score := self.scoreboard.score:
            task = partial(list_cell_cases, score, self.scoreboard.table.cell)
            self._case_worker.start_job(task, self.concordance.show_listing, self.show_error)

    def show_error(self, error: KpqueryError) -> None:
        self.status_line.show_error(error)
        self.set_stale(True)

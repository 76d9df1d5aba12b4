"""The query pane's lower half: the concordance, the side panel, and the pinned system."""

from functools import partial

from textual import on
from textual.containers import Horizontal

from kpquery.api import ConcordanceFilter, Contrast, Extraction, Query
from kpquery.errors import KpqueryError
from kpquery.tui.base_pane import Pane
from kpquery.tui.concordance import Concordance
from kpquery.tui.cycling import get_next_item
from kpquery.tui.dialogs.save import ExportOption
from kpquery.tui.query_pane import tools
from kpquery.tui.query_pane.results import QueryResult
from kpquery.tui.query_pane.side_panel import SidePanel
from kpquery.tui.theme import MIN_SPLIT_WIDTH
from kpquery.tui.widgets.line_list import LineList
from kpquery.tui.widgets.scoreboard import Scoreboard
from kpquery.tui.workers import DEBOUNCE_SECONDS, ExclusiveWorker
from kpquery.views.contrast import format_difference_title


class ResultBrowser(Horizontal):
    BLANK = True
    DEFAULT_CSS = """
    ResultBrowser {
        height: 1fr;

        & > Concordance { width: 1fr; }
        & > SidePanel { width: 1fr; display: none; }
        &.-split > SidePanel { width: 42%; max-width: 90; display: block; }
        &.-panel-only > SidePanel { display: block; }
        &.-panel-only > Concordance { display: none; }
    }
    """

    def __init__(self, concordance: Concordance, scoreboard: Scoreboard) -> None:
        self._concordance, self.panel, self._scoreboard = concordance, SidePanel(), scoreboard
        super().__init__(concordance, self.panel)
        self.pinned: Query | Extraction | None = None
        self._contrast: Contrast | KpqueryError | None = None
        self.result: QueryResult | None = None
        self._contrast_worker, self._case_worker = ExclusiveWorker(self), ExclusiveWorker(self)
        self._is_closed_by_user = False  # if true, a wide window does not open the panel
        self._panel_delay_seconds = 0.0  # nonzero only for the first update after a new result

    @property
    def is_panel_open(self) -> bool:
        return self.has_class("-split") or self.has_class("-panel-only")

    @property
    def active_list(self) -> LineList:
        is_panel_active = self.panel.has_focus_within or not self._concordance.display
        return self.panel.rows if is_panel_active else self._concordance

    def on_compose(self) -> None:
        # Set before the first layout, which `on_resize` would make obsolete.
        self.set_class(self.app.size.width >= MIN_SPLIT_WIDTH, "-split")

    def on_resize(self) -> None:
        if self.app.size.width >= MIN_SPLIT_WIDTH and not self._is_closed_by_user:
            self._set_panel_open(True)
        elif self.has_class("-split"):
            self._set_panel_open(self.panel.has_focus_within)

    def invalidate_result(self) -> None:
        self.result = self._contrast = None
        self._contrast_worker.cancel_job()
        self._case_worker.cancel_job()
        self.panel.invalidate_output()
        self._scoreboard.set_title("Pinned" if self.pinned else "")

    def set_result(self, result: QueryResult | None) -> None:
        self.invalidate_result()
        self.result, self._panel_delay_seconds = result, DEBOUNCE_SECONDS
        self._compare_with_pinned(DEBOUNCE_SECONDS)

    def open_tool(self, tool: tools.PanelTool) -> None:
        self._is_closed_by_user = False
        self.panel.update_output(self._get_tool_inputs(), tool)
        self._set_panel_open(True)
        self.panel.rows.focus()

    def get_next_tool(self) -> tools.PanelTool:
        """Return the tool after the current one if the panel has focus, else the current one."""
        cycle = (*tools.ANALYSIS_TOOLS, tools.CHANGES) if self.pinned else tools.ANALYSIS_TOOLS
        if self.panel.tool not in cycle:
            return cycle[0]
        step = 1 if self.panel.has_focus_within else 0
        return get_next_item(cycle, self.panel.tool, step)

    def reveal_concordance(self) -> None:
        if self.has_class("-panel-only"):
            self._set_panel_open(False)

    def focus_concordance(self) -> None:
        self.reveal_concordance()
        self._concordance.focus()

    def toggle_panel(self) -> None:
        self._is_closed_by_user = self.is_panel_open
        self._set_panel_open(not self.is_panel_open)

    def set_pinned(self, system: Query | Extraction | None) -> None:
        self.pinned, self._contrast = system, None
        self._scoreboard.set_title("Pinned" if system else "")
        self._compare_with_pinned(delay_seconds=0)
        if (system and not self.panel.has_focus_within) or self.panel.tool is tools.CHANGES:
            tool = tools.CHANGES if system else tools.FREQUENCIES
            self.panel.update_output(self._get_tool_inputs() if self.is_panel_open else None, tool)

    def get_export_options(self) -> dict[str, ExportOption]:
        options = {}
        if self.is_panel_open and (output := self.panel.output):
            file_name = f"{self.panel.tool.name.lower()}.csv"
            options[output.table.title] = ExportOption(file_name, lambda _: output.table.frame)
        if isinstance(contrast := self._contrast, Contrast):
            option = ExportOption("diff.csv", lambda _: contrast.to_polars())
            options["Every line gained and lost"] = option
        return options

    def _set_panel_open(self, is_open: bool) -> None:
        is_wide = self.app.size.width >= MIN_SPLIT_WIDTH
        self.set_class(is_open and is_wide, "-split")
        for widget in (self, self.query_ancestor(Pane)):
            widget.set_class(is_open and not is_wide, "-panel-only")
        self._update_panel()

    def _get_tool_inputs(self) -> tools.ToolInputs | None:
        if not ((result := self.result) and (listing := self._concordance.source_listing)):
            return None
        line_filter = self._concordance.line_filter
        return tools.ToolInputs(result, listing, line_filter, bool(self.pinned), self._contrast)

    @on(Concordance.Changed)
    def _update_panel(self) -> None:
        if self.is_panel_open:
            tool_inputs = self._get_tool_inputs()
            self.panel.update_output(tool_inputs, self.panel.tool, self._panel_delay_seconds)
        self._panel_delay_seconds = 0

    def _compare_with_pinned(self, delay_seconds: float) -> None:
        def set_contrast(contrast: Contrast | KpqueryError) -> None:
            self._contrast = contrast
            if isinstance(contrast, Contrast):
                self._scoreboard.set_title(format_difference_title(contrast))
            self._update_panel()

        self._contrast_worker.cancel_job()
        if (result := self.result) and (pinned := self.pinned) and (score := result.score):
            options = result.question.evaluation_options
            compare = partial(result.corpus.contrast, score.system, pinned, **options)
            self._contrast_worker.start_job(
                lambda job: compare(job=job), set_contrast, set_contrast, delay_seconds
            )

    @on(SidePanel.ActionRequested)
    def _update_concordance(self, event: SidePanel.ActionRequested) -> None:
        if isinstance(action := event.action, str):  # a new query, which QueryPane handles
            return
        if isinstance(action, ConcordanceFilter):
            self._concordance.set_filter(action)
        else:
            self._case_worker.start_job(action, self._concordance.show_listing)
        if self.has_class("-panel-only") and not event.keeps_focus:
            self.focus_concordance()

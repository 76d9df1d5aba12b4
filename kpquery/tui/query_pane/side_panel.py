"""The side panel, which runs one tool in a worker and displays its table."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.message import Message

from kpquery.api import CollocationWindow, ConcordanceFilter
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.tui.cycling import get_next_item
from kpquery.tui.query_pane import tools
from kpquery.tui.query_pane.tools import PanelTool, RowAction, SelectedRow, ToolInputs, ToolOutput
from kpquery.tui.theme import STALE_OPACITY
from kpquery.tui.widgets.line_list import LineList
from kpquery.tui.widgets.table_view import TableView
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.formatting import render_plain

_TOOLS_BY_ACTION = {
    "filter_lines": (*tools.ANALYSIS_TOOLS, tools.CHANGES),
    "apply_edit": (tools.SUGGESTIONS,),
    "next_key": tools.ANALYSIS_TOOLS,
    "next_measure": (tools.SUGGESTIONS,),
    "next_window": (tools.COLLOCATIONS,),
    "next_attribute": (tools.COLLOCATIONS,),
    "undo_edit": (tools.SUGGESTIONS,),
}
_WINDOW_SIZES = [(5, 5), (3, 3), (1, 1), (1, 0), (0, 1), (3, 0), (0, 3), (10, 10)]
_bind_right_key = partial(Binding, "right", key_display="←→")


class SidePanel(TableView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "filter_lines", "Lines", tooltip="List the row's lines"),
        Binding("enter", "apply_edit", "Apply", tooltip="Apply the suggested edit"),
        _bind_right_key("next_key", "By", tooltip="Group by the next key"),
        _bind_right_key("next_measure", "Favour", tooltip="Favour F1, precision or recall"),
        Binding("left", "cycle_option(-1)", show=False),
        Binding("w", "next_window", "Window", tooltip="Next window for collocations"),
        Binding("a", "next_attribute", "Attribute", tooltip="Next attribute for collocations"),
        Binding("u", "undo_edit", "Undo", tooltip="Undo the last suggested edit"),
    ]

    @dataclass
    class ActionRequested(Message):
        action: RowAction
        keeps_focus: bool = False

    class UndoRequested(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.tool, self._worker = tools.FREQUENCIES, ExclusiveWorker(self)
        self.output: ToolOutput | None = None  # None unless it was computed from `_inputs`
        self._inputs: ToolInputs | None = None
        self._option_indices: Counter[str] = Counter()  # by tool name

    def invalidate_output(self) -> None:
        self._worker.cancel_job()
        self.output = self._inputs = None
        self._set_opacity(STALE_OPACITY)

    def update_output(self, inputs: ToolInputs | None, tool: PanelTool, delay: float = 0) -> None:
        """Run `tool` on `inputs` after `delay` seconds, unless the output would be unchanged."""
        if tool is not self.tool:
            self.show_message(tool.name, "")
            self.tool = tool
            self.refresh_bindings()
        elif self._is_output_valid(inputs):
            self._inputs = inputs
            return
        self._run_tool(inputs, delay)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.tool in _TOOLS_BY_ACTION.get(action, (self.tool,))

    def action_cycle_option(self, index_delta: int = 1) -> None:
        self._option_indices[self.tool.name] += index_delta
        self._run_tool(self._inputs)

    # A key needs one action name for each of its footer labels.
    action_next_key = action_next_measure = action_cycle_option

    def action_next_window(self) -> None:
        if self._inputs:
            window = self._inputs.line_filter.window
            left, right = get_next_item(_WINDOW_SIZES, (window.left, window.right))
            self._request_window(self._inputs.line_filter, replace(window, left=left, right=right))

    def action_next_attribute(self) -> None:
        if self._inputs:
            window, names = self._inputs.line_filter.window, self._inputs.result.corpus.attributes
            window = replace(window, attribute=get_next_item(names, window.attribute))
            self._request_window(self._inputs.line_filter, window)

    def action_undo_edit(self) -> None:
        self.post_message(self.UndoRequested())

    @on(LineList.RowSelected)
    def action_apply_edit(self) -> None:
        if self.output and self._inputs and self.rows.row_count:
            index = self.rows.cursor
            row = SelectedRow(index, self.output.table.get_label(index), self._inputs.line_filter)
            self.post_message(self.ActionRequested(self.output.get_row_action(row)))

    def action_filter_lines(self) -> None:
        self.action_apply_edit()

    def _set_opacity(self, opacity: float) -> None:
        for child in self.children:
            if child.styles.opacity != opacity:  # each assignment triggers a repaint
                child.styles.opacity = opacity

    def _request_window(self, line_filter: ConcordanceFilter, window: CollocationWindow) -> None:
        line_filter = replace(line_filter, window=window, near=None)
        self.post_message(self.ActionRequested(line_filter, keeps_focus=True))

    def _is_output_valid(self, inputs: ToolInputs | None) -> bool:
        previous = self._inputs
        if not (previous and inputs and previous.result.score is inputs.result.score):
            return False
        if self.tool is tools.CHANGES:
            return previous.contrast is inputs.contrast and previous.is_pinned == inputs.is_pinned
        if self.tool is tools.SUGGESTIONS:
            return True
        if replace(previous.line_filter, sort=None) != replace(inputs.line_filter, sort=None):
            return False
        return self.tool is tools.SCORES or previous.listing is inputs.listing

    def _run_tool(self, inputs: ToolInputs | None, delay: float = 0) -> None:
        self.invalidate_output()
        if inputs is None:
            self._show_error(KpqueryError(""))
            return
        self._inputs, tool, index = inputs, self.tool, self._option_indices[self.tool.name]

        def compute_output(job: Job) -> tuple[ToolOutput, str]:
            options = tool.list_options(inputs)
            current = options[index % len(options)]
            previous, following = (get_next_item(options, current, step) for step in (-1, 1))
            subtitle = f"← {previous} · {following} →" if len(options) > 1 else ""
            return tool.compute_output(inputs, current, job), subtitle

        if tool is tools.SUGGESTIONS:
            self.show_message(tool.name, "Searching…")
        self._worker.start_job(compute_output, self._show_output, self._show_error, delay)

    def _show_output(self, result: tuple[ToolOutput, str]) -> None:
        self.output, subtitle = result
        table, previous, cursor = self.output.table, self.rows.renderer, self.rows.cursor
        is_in_range = previous and cursor < min(len(previous), len(table))
        if not (previous and is_in_range and previous.get_label(cursor) == table.get_label(cursor)):
            cursor = 0
        title = " · ".join(filter(None, (table.title, self.output.caption)))
        self.show_table(table, self.output.empty_message, cursor, title)
        self.border_subtitle = render_plain(subtitle)
        self._set_opacity(1)

    def _show_error(self, error: KpqueryError) -> None:
        self.show_message(self.tool.name, str(error))
        self.border_subtitle = ""
        self._set_opacity(1)

    @on(LineList.CursorMoved)
    def _show_row_details(self) -> None:
        if self.output and self.output.render_details and self.rows.row_count:
            self.set_note(self.output.render_details(self.rows.cursor))

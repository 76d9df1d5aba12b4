"""The view that compares the runs. It scores them only while it is visible."""

from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text
from textual.widget import Widget

from kpquery.api import Comparison
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.comparison import render_comparison_tables
from kpquery.views.formatting import render_plain


class RunsView(Widget):
    def __init__(self) -> None:
        super().__init__(id="runs-view")
        self._content: Comparison | Text = Text()
        self._pending_task: Callable[[Job], Comparison] | None = None
        self._worker, self._is_shown = ExclusiveWorker(self), False

    def show_message(self, message: str) -> None:
        self._worker.cancel_job()
        self._pending_task = None
        self._set_content(render_plain(message, "dim"))

    def show_comparison(self, compare_runs: Callable[[Job], Comparison]) -> None:
        """Show the result of `compare_runs`, which runs once this view is visible."""
        if not self._is_shown:
            self.show_message("Comparing…")
        self._pending_task = compare_runs
        self._start_pending_task()

    def on_show(self) -> None:
        self._is_shown = True
        self._start_pending_task()

    def on_hide(self) -> None:
        self._is_shown = False

    def render(self) -> RenderableType:
        if isinstance(self._content, Text):
            return self._content
        tables = render_comparison_tables(self._content, self.app.size.width - 4)
        return Group(*(Group(table, "") for table in tables))

    def _start_pending_task(self) -> None:
        if self._is_shown and (task := self._pending_task):
            self._pending_task = None
            self._worker.start_job(task, self._set_content, self._show_error)

    def _show_error(self, error: KpqueryError) -> None:
        self._set_content(render_plain(f"✗ {error}", "red"))

    def _set_content(self, content: Comparison | Text) -> None:
        self._content = content
        self.refresh(layout=True)

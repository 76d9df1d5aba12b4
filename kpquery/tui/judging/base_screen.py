"""The base classes of the judging screens."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from kpquery.api import ImportSummary
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.guarded_screen import GuardedScreen
from kpquery.tui.notifications import notify_info
from kpquery.tui.widgets.key_bar import KeyBar
from kpquery.util.strings import format_count
from kpquery.views.formatting import render_plain
from kpquery.views.judging import format_import_summary


class JudgingScreen(GuardedScreen[None]):
    DEFAULT_CSS = """
    JudgingScreen {
        #heading { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }
        .panel { height: auto; padding: 0 1; }
    }
    """

    def compose(self) -> ComposeResult:
        self._heading = Static(id="heading")
        yield from (self._heading, *self.compose_content(), KeyBar())

    def compose_content(self) -> ComposeResult:
        raise NotImplementedError

    def set_heading(self, title: str, *details: str) -> None:
        suffix = "".join(f" · {detail}" for detail in details if detail)
        self._heading.update(Text.assemble((title, "bold blue"), render_plain(suffix)))

    def prompt_for_path(self, heading: str, hint: str, on_submit: Callable[[str], object]) -> None:
        # Terminals quote the path of a dragged file.
        open_dialog(self, TextPrompt(heading, hint), lambda path: on_submit(path.strip("'\"")))


class SpreadsheetScreen(JudgingScreen):
    """A screen whose judgements can be exported to and imported from a sheet."""

    def export_sheet(self, path: str) -> int:
        raise NotImplementedError

    def import_sheet(self, path: str) -> ImportSummary:
        raise NotImplementedError

    def action_export_sheet(self) -> None:
        def write_sheet(path: str) -> None:
            notify_info(self, f"Wrote {format_count(self.export_sheet(path), 'line')} to {path}")

        self.prompt_for_path("Export a sheet", "A new .xlsx, .csv or .tsv file", write_sheet)

    def action_import_sheet(self) -> None:
        def read_sheet(path: str) -> None:
            notify_info(self, format_import_summary(self.import_sheet(path)))

        self.prompt_for_path("Import a sheet", "The filled-in file", read_sheet)

"""A bordered result table: headings, a virtual list of rows, and a note."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from kpquery.tui.widgets.callback_view import CallbackView
from kpquery.tui.widgets.line_list import LineList
from kpquery.views.formatting import render_plain
from kpquery.views.tables import TableRenderer


class TableRows(LineList):
    renderer: TableRenderer | None = None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave the Enter, Left and Right keys to the parent widget."""
        return action not in ("choose", "scroll_left", "scroll_right")

    def render_row(self, index: int, width: int) -> Text:
        assert self.renderer is not None
        return self.renderer.render_row(index, width)


class TableView(Vertical):
    DEFAULT_CSS = """
    TableView {
        height: 1fr;

        & > #headings { height: 1; text-wrap: nowrap; }
        & > Static { height: auto; max-height: 40%; padding: 0 1; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.rows, self._note = TableRows(), Static()
        self.rows.styles.border = ("none", "black")
        self._headings = CallbackView(self._render_headings, "headings")

    def compose(self) -> ComposeResult:
        yield from (self._headings, self.rows, self._note)

    def show_table(
        self, table: TableRenderer, empty_text: str, cursor: int = 0, title: str = ""
    ) -> None:
        self.rows.renderer, self.rows.empty_text = table, empty_text
        self.border_title = render_plain(title or table.title)
        self.rows.reset_rows(len(table), cursor)
        self._headings.refresh()
        self.set_note(table.note)

    def show_message(self, title: str, message: str) -> None:
        """Replace the rows with `message`."""
        self.rows.renderer, self.rows.empty_text = None, ""
        self.border_title = render_plain(title)
        self.rows.reset_rows(0)
        self._headings.refresh()
        self.set_note(message)

    def set_note(self, note: str | Text) -> None:
        self._note.display = bool(note)
        self._note.update(render_plain(note, "dim") if isinstance(note, str) else note)

    def _render_headings(self) -> Text:
        width = self._headings.size.width - 2  # excludes the cursor marker and the scroll bar
        renderer = self.rows.renderer
        return Text(" ") + renderer.render_headings(width) if renderer else Text()

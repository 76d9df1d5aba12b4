"""The query input, and the status line that shows its errors."""

from typing import ClassVar

from rich.cells import cell_len
from rich.highlighter import Highlighter
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.reactive import Reactive
from textual.widgets import Input, Static

from kpquery.api import Completions, detect_mode, join_request_lines
from kpquery.errors import KpqueryError, QueryError
from kpquery.options import Mode
from kpquery.util.strings import escape_controls
from kpquery.views.formatting import render_plain
from kpquery.views.syntax import highlight_query


def _to_single_line(text: str, current_value: str = "") -> str:
    """Escape `text`. In a tree query, a comment would otherwise hide the lines after it."""
    if len(text.splitlines()) > 1 and Mode.GREW in map(detect_mode, (text, current_value)):
        text = join_request_lines(text)
    return escape_controls(text)


class _QueryHighlighter(Highlighter):
    mode: str | None = None
    error_offset: int | None = None

    def highlight(self, text: Text) -> None:
        highlight_query(text, Mode(self.mode or detect_mode(text.plain)))
        if self.error_offset is not None:
            text.stylize("bold underline red", self.error_offset, self.error_offset + 1)


class QueryInput(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "insert_completion", "Complete the name or value", show=False)
    ]
    virtual_size = Reactive(Size(0, 0))  # Input's reactive triggers a screen layout per keystroke

    def __init__(self, value: str, id: str, placeholder: str, compact: bool = False) -> None:
        super().__init__(
            _to_single_line(value), placeholder, validate_on=(), compact=compact, id=id
        )
        self.highlighter = self._highlighter = _QueryHighlighter()
        self.select_on_focus, self._mode_label, self._subtitle = False, "", Text()
        self._completions, self._completion_index = Completions(), -1
        self._completion_state = ("", 0)  # the value and cursor offset of `_completions`

    @property
    def is_completing(self) -> bool:
        is_current = self._completion_state == (self.value, self.cursor_position)
        return is_current and bool(self._completions.texts)

    def set_text(self, text: str | None) -> None:
        self.value = _to_single_line(text or "")
        self.action_end()

    def set_syntax(self, mode: str | None, strategy: str) -> None:
        self._highlighter.mode = mode
        mode = mode or detect_mode(self.value)
        self._mode_label = str(mode) if mode == Mode.GREW else f"{mode} · {strategy}"
        self._update_subtitle()

    def set_completions(self, completions: Completions, text: str, cursor: int) -> None:
        self._completions, self._completion_index = completions, -1
        self._completion_state = (text, cursor)
        self._update_subtitle()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "insert_completion" or self.is_completing

    def action_insert_completion(self) -> None:
        """Insert the next completion, replacing the one that the previous Tab inserted."""
        start, texts = self._completions.start, self._completions.texts
        self._completion_index = (self._completion_index + 1) % len(texts)
        self.replace(texts[self._completion_index], start, self.cursor_position)
        self._completion_state = (self.value, self.cursor_position if len(texts) > 1 else -1)
        self._update_subtitle()

    def mark_error(self, offset: int | None) -> None:
        """Highlight an error at character `offset`, or clear the highlight if it is None."""
        if offset != self._highlighter.error_offset:
            self._highlighter.error_offset = offset
            self.set_class(offset is not None, "invalid")
            self.refresh()

    def get_screen_column(self, offset: int) -> int:
        """Return the screen column of the character at `offset`."""
        return self.content_region.x + cell_len(self.value[:offset]) - self.scroll_offset.x

    def _update_subtitle(self) -> None:
        label = Text(self._mode_label)
        if self.is_completing:
            texts, start = self._completions.texts, max(self._completion_index - 1, 0)
            styles = {self._completion_index: "bold reverse"}
            candidates = Text("  ").join(
                render_plain(texts[index], styles.get(index, "bold"))
                for index in range(start, len(texts))
            )
            candidates.truncate(self.size.width - label.cell_len - 12, overflow="ellipsis")
            label = Text.assemble("Tab: ", candidates, " ─ ", label)
        if label != self._subtitle:
            self.border_subtitle = self._subtitle = label

    def on_key(self, event: events.Key) -> None:
        if event.key.startswith("alt+"):
            event.prevent_default()  # Input would insert the letter and consume the binding

    def on_paste(self, event: events.Paste) -> None:
        """Insert all pasted lines; Input's handler keeps only the first."""
        event.prevent_default()
        event.stop()
        self.replace(_to_single_line(event.text.strip("\r\n"), self.value), *sorted(self.selection))


class StatusLine(Static):
    def show_message(self, message: str) -> None:
        self._set_text(render_plain(message, "dim"))

    def show_error(self, error: KpqueryError, query_input: QueryInput | None = None) -> None:
        """Show `error`, with a pointer to its offset in `query_input` if the message fits."""
        text = render_plain(f"✗ {error}", "red")
        if isinstance(error, QueryError) and query_input:
            column = query_input.get_screen_column(error.offset) - self.content_region.x
            pointer_text = render_plain(f"{' ' * column}▲ {error.cause}", "red")
            if column >= 0 and pointer_text.cell_len <= self.size.width:
                text = pointer_text
            elif cell_len(error.cause) < column < self.size.width:
                padding = " " * (column - 1 - cell_len(error.cause))
                text = render_plain(f"{padding}{error.cause} ▲", "red")
        self._set_text(text)

    def _set_text(self, text: Text) -> None:
        self.update(text, layout=self.size.height > 1 or text.cell_len > self.size.width)

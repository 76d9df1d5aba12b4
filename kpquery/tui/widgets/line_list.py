"""A virtualized list, which renders only its visible rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.reactive import Reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip


class LineList(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-list--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class CursorMoved(Message):
        line_list: LineList

        @property
        def control(self) -> LineList:
            return self.line_list

    class RowSelected(CursorMoved):
        pass

    virtual_size = Reactive(Size(0, 0))  # Widget's reactive triggers a screen layout
    row_count = 0
    cursor = 0
    empty_text = ""

    def render_row(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def reset_rows(self, row_count: int, cursor: int = 0) -> None:
        self.row_count = row_count
        self.virtual_size = Size(1, row_count)
        needs_scrollbar = self.styles.overflow_y == "scroll" or row_count > self.size.height
        if needs_scrollbar != self.show_vertical_scrollbar:
            self.refresh(layout=True)
        elif needs_scrollbar:
            self.vertical_scrollbar.window_virtual_size = row_count
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)
        self.action_jump(cursor)

    def action_move(self, delta: int) -> None:
        self.action_jump(max(0, self.cursor + delta))

    def action_page(self, page_count: int) -> None:
        self.action_move(page_count * self.size.height)

    def action_jump(self, index: int) -> None:
        """Move the cursor to `index`, or to the end if `index` is negative."""
        self.cursor = max(0, min(index, self.row_count - 1) if index >= 0 else self.row_count - 1)
        subtitle = f"{self.cursor + 1:,} of {self.row_count:,}"
        self.border_subtitle = subtitle if self.row_count else ""
        cursor_region = Region(0, self.cursor, 1, 1)
        self.scroll_to_region(cursor_region, animate=False, force=True, immediate=True)
        self.refresh()
        if self.row_count:
            self.post_message(self.CursorMoved(self))

    def action_choose(self) -> None:
        if self.row_count:
            self.post_message(self.RowSelected(self))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_jump(self.scroll_offset.y + offset.y)
            if event.chain > 1:
                self.action_choose()

    def render_lines(self, crop: Region) -> list[Strip]:
        # These properties walk the DOM, which is too slow to repeat for each line.
        self._row_width, self._row_style = self.scrollable_content_region.width, self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index, width, style = round(self.scroll_y) + y, self._row_width, self._row_style
        if index >= self.row_count:
            if self.row_count or y != 1:
                return Strip.blank(width, style)
            text = Text.assemble((self.empty_text.center(width), "dim"), end="")
        else:
            is_current = index == self.cursor
            marker = "▸" if is_current else " "
            text = Text.assemble(marker, self.render_row(index, width - 1), end="")
            if is_current:
                style += Style(bgcolor=self.get_component_rich_style("line-list--cursor").bgcolor)
        strip = self._convert_text(text, style)
        if strip.cell_length > width:  # rare, and measuring `text` as well is slow
            text.truncate(width, overflow="ellipsis")
            strip = self._convert_text(text, style)
        return strip.adjust_cell_length(width, style)

    def _convert_text(self, text: Text, style: Style) -> Strip:
        return Strip(Segment.apply_style(text.render(self.app.console), style))


class CallbackList(LineList):
    """A list whose rows are `render_row(row_index, width)`."""

    def __init__(self, render_row: Callable[[int, int], Text]) -> None:
        super().__init__()
        self._render_row = render_row

    def render_row(self, index: int, width: int) -> Text:
        return self._render_row(index, width)

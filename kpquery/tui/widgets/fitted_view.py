"""A view that is sized to its content, and repaints only the lines that change."""

from collections.abc import Callable
from typing import override

from rich.console import RenderableType
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget


class FittedView(Widget):
    """Shows `render_content(width)`, for a widget whose width or height is `auto`.

    `Static` renders its content up to three times for each update, and lays out the screen.
    """

    def __init__(self, render_content: Callable[[int], RenderableType], id: str | None = None):
        super().__init__(id=id)
        self._render_callback = render_content
        self._lines: list[Strip] = []
        self._lines_width: int | None = None  # None if `_lines` is outdated

    def update_content(self) -> None:
        """Render the content again. Lay out the screen only if its size has changed."""
        old_lines, width, self._lines_width = self._lines, self._lines_width, None
        if width is None or self._measure(self._get_lines(width)) != self._measure(old_lines):
            self.refresh(layout=True)
            return
        for y, (old_line, line) in enumerate(zip(old_lines, self._lines, strict=True)):
            if line != old_line:
                self.refresh(Region(0, y, self.size.width, 1))

    @override
    def get_content_width(self, container: Size, viewport: Size) -> int:
        return self._measure(self._get_lines(viewport.width)).width

    @override
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._get_lines(width))

    @override
    def render_line(self, y: int) -> Strip:
        lines, style = self._get_lines(self.size.width), self.rich_style
        return lines[y].apply_style(style) if y < len(lines) else Strip([])

    @property
    def _has_auto_width(self) -> bool:
        return self.styles.width is not None and self.styles.width.is_auto

    def _measure(self, lines: list[Strip]) -> Size:
        widths = (line.cell_length for line in lines if self._has_auto_width)
        return Size(max(widths, default=0), len(lines))

    def _get_lines(self, width: int) -> list[Strip]:
        width = self.app.size.width if self._has_auto_width else width
        if width != self._lines_width:
            console, options = self.app.console, self.app.console_options.update_width(width)
            lines = console.render_lines(self._render_callback(width), options, pad=False)
            self._lines, self._lines_width = [Strip(line) for line in lines], width
        return self._lines

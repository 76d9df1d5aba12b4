"""A widget without state, whose content is computed on each repaint."""

from collections.abc import Callable

from rich.console import RenderableType
from textual.widget import Widget


class CallbackView(Widget):
    def __init__(self, get_renderable: Callable[[], RenderableType], id: str) -> None:
        super().__init__(id=id)
        self._get_renderable = get_renderable

    def render(self) -> RenderableType:
        return self._get_renderable()

"""The top line of the main screen: the product name, a tab for each pane, and a summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.reactive import reactive
from textual.widget import Widget


class HeaderBar(Widget):
    """One widget, because Textual's `Tabs` mounts seven, which delays the start."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"header--name", "header--tab", "header--active-tab"}

    @dataclass
    class TabClicked(Message):
        title: str

    active_title = reactive("")
    summary: reactive[Text] = reactive(Text())

    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self._titles = titles

    @property
    def summary_width(self) -> int:
        return self.app.size.width - self._render_tabs().cell_len - 1

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if title := event.style.meta.get("tab"):
            self.post_message(self.TabClicked(title))

    def render(self) -> Text:
        summary = self.summary.copy()
        summary.align("right", max(self.summary_width, 0))
        return self._render_tabs() + summary

    def _render_tabs(self) -> Text:
        line = Text.assemble((" kpquery ", self.get_component_rich_style("header--name")))
        for title in self._titles:
            component = "header--active-tab" if title == self.active_title else "header--tab"
            style = self.get_component_rich_style(component) + Style.from_meta({"tab": title})
            line.append(f" {title} ", style)
        return line

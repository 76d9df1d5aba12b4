"""Compact form controls."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.reactive import reactive
from textual.widget import Widget
from textual.widgets import Input, Label

from kpquery.tui.cycling import get_next_item
from kpquery.views.formatting import render_plain
lazy from kpquery.tui.widgets.choice_menu import ChoiceMenu

AUTO = "auto"


class FormField(Horizontal):
    BLANK = True

    def __init__(self, label: str, control: Widget) -> None:
        super().__init__(Label(label), control, id=f"{control.id}-field")


class SubmitInput(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "submit", "OK")]


class CompactSelect(Widget, can_focus=True):
    """A drop-down list. Its menu is mounted on first use; Textual's `Select` mounts six widgets."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down,space,up", "open_menu", show=False)
    ]

    class Changed(Message):
        pass

    value = reactive("", init=False)

    def __init__(self, names: Iterable[str], value: str | None, id: str) -> None:
        super().__init__(id=id)
        self._names = [str(name) for name in names]
        self._menu: ChoiceMenu | None = None
        self.set_reactive(CompactSelect.value, str(value or self._names[0]))
        self._fit_width()

    @property
    def selected_name(self) -> str:
        return self.value

    @property
    def explicit_name(self) -> str | None:
        return None if self.value == AUTO else self.selected_name

    def set_choices(self, names: Iterable[str]) -> None:
        """Replace the choices with `names`, and select the first."""
        self._names = list(names)
        self.value = self._names[0]
        self._fit_width()

    def select_next(self) -> None:
        self.value = get_next_item(self._names, self.selected_name)

    def validate_value(self, value: str) -> str:
        return str(value)  # may be a StrEnum

    def watch_value(self) -> None:
        self.post_message(self.Changed())

    def render(self) -> Text:
        text = render_plain(self.value)
        text.truncate(max(self.size.width - 2, 1), overflow="ellipsis", pad=True)
        return text.append(" ▼", "dim")

    async def action_open_menu(self) -> None:
        if self._menu is None:
            self._menu = ChoiceMenu()
            await self.mount(self._menu)
        self._menu.open_menu(self._names, self.value)

    async def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            await self.action_open_menu()

    def on_option_list_option_selected(self, event: ChoiceMenu.OptionSelected) -> None:
        event.stop()
        self.value = self._names[min(event.option_index, len(self._names) - 1)]
        self.focus()

    def on_option_list_option_highlighted(self, event: Message) -> None:
        event.stop()

    def _fit_width(self) -> None:
        self.styles.width = min(max(map(len, self._names)), 16) + 3


class IntegerInput(Input):
    """An integer from 1 to 999, which Up and Down increment and decrement."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step_value(1)", show=False),
        Binding("down", "step_value(-1)", show=False),
    ]

    def __init__(self, value: int | None, id: str, placeholder: str = "") -> None:
        text = str(value or "")
        super().__init__(text, placeholder, restrict="[0-9]*", max_length=3, compact=True, id=id)

    @property
    def number(self) -> int | None:
        return int(self.value or 0) or None

    def action_step_value(self, delta: int) -> None:
        self.value = str(min(999, max(1, (self.number or 0) + delta)))

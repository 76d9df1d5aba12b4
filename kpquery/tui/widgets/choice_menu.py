"""The drop-down menu of a `CompactSelect`."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import OptionList

from kpquery.views.formatting import render_plain

_SEARCH_TIMEOUT_SECONDS = 0.7


class ChoiceMenu(OptionList):
    """Overlays the screen below its parent while it has focus. Typing jumps to a matching name."""

    DEFAULT_CSS = """
    ChoiceMenu, ChoiceMenu:focus {
        overlay: screen;
        constrain: none inside;
        offset-y: 1;
        width: 24;
        max-height: 12;
        border: none;
        padding: 0;
        background: $surface;

        & > .option-list--option { padding: 0 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close_menu", "Dismiss menu")]

    def open_menu(self, names: Sequence[str], current_name: str) -> None:
        self._folded_names = [name.casefold() for name in names]
        self._search_text, self._search_time = "", 0.0
        self.set_options(render_plain(name) for name in names)
        self.highlighted, self.display = names.index(current_name), True
        self.focus()

    def action_close_menu(self) -> None:
        assert isinstance(self.parent, Widget)
        self.parent.focus()

    def on_blur(self) -> None:
        self.display = False
        self.suppress_click()  # a click on the parent would reopen the menu

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character is not None and character.isprintable()

    def on_key(self, event: events.Key) -> None:
        if not (event.character and event.is_printable):
            return
        event.stop()
        is_continued = event.time - self._search_time < _SEARCH_TIMEOUT_SECONDS
        text = (self._search_text if is_continued else "") + event.character.casefold()
        self._search_text, self._search_time = text, event.time
        names = self._folded_names
        if matches := [name for name in names if text in name]:
            self.highlighted = names.index(min(matches, key=lambda name: name.find(text)))

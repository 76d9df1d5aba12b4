"""The dialog that prompts for one line of text."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import SuggestFromList
from textual.widgets import Input, OptionList

from kpquery.tui.dialogs.base import Dialog
from kpquery.util.strings import escape_controls
from kpquery.views.formatting import render_plain


class TextPrompt(Dialog[str]):
    """Returns the typed text or one of `choices`. If `placeholder` is None, it has no input."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next", show=False)]

    def __init__(self, heading: str, placeholder: str | None, choices: Sequence[str] = ()) -> None:
        super().__init__()
        self.heading, self._placeholder, self._choices = heading, placeholder, choices

    def compose_content(self) -> ComposeResult:
        if self._placeholder is not None:
            suggester = SuggestFromList(map(escape_controls, self._choices))
            yield Input(placeholder=self._placeholder, suggester=suggester)
        if self._choices:
            yield OptionList(*map(render_plain, self._choices), compact=True)

    @on(Input.Submitted)
    def _submit_text(self, event: Input.Submitted) -> None:
        if text := event.value.strip():
            self.dismiss(text)

    @on(OptionList.OptionSelected)
    def _submit_choice(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._choices[event.option_index])

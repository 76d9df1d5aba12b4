"""The dialogs that the concordance opens."""

from typing import ClassVar

from rich.console import Group
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from kpquery.api import CaseContext
from kpquery.tui.dialogs.base import Dialog, TextDialog
from kpquery.tui.widgets.controls import FormField, SubmitInput
from kpquery.views.concordance import render_context

_DEFAULT_SAMPLE_SIZE = 50


class ContextDialog(TextDialog):
    DEFAULT_CLASSES = "large"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "dismiss", show=False)]

    def __init__(self, context: CaseContext, line_index: int, colour: str) -> None:
        sections = (Group(section, "") for section in render_context(context, colour))
        super().__init__(f"Line {line_index + 1:,}", Group(*sections))


class SampleDialog(Dialog[tuple[int | None, int]]):
    """Returns the sample size, which is None for all lines, and the seed."""

    heading = "Random sample"

    def __init__(self, size: int | None, seed: int) -> None:
        super().__init__()
        fields = (("lines", size or _DEFAULT_SAMPLE_SIZE, "all"), ("seed", seed, "0"))
        self._inputs = [
            SubmitInput(str(value), hint, restrict="[0-9]*", max_length=9, compact=True, id=name)
            for name, value, hint in fields
        ]

    def compose_content(self) -> ComposeResult:
        yield from (FormField(str(control.id).capitalize(), control) for control in self._inputs)

    @on(Input.Submitted)
    def _submit_values(self) -> None:
        size, seed = (int(control.value or 0) for control in self._inputs)
        self.dismiss((size or None, seed))

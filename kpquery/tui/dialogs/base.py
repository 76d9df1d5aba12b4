"""The base classes of the modal dialogs."""

from collections.abc import Callable
from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from kpquery.tui.guarded_screen import GuardedScreen
from kpquery.tui.notifications import report_errors
from kpquery.tui.widgets.key_bar import KeyBar
from kpquery.views.formatting import render_plain


class Dialog[Result](ModalScreen[Result | None], GuardedScreen[Result | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]

    heading = ""

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as frame:
            frame.border_title = render_plain(self.heading)
            yield from self.compose_content()
        yield KeyBar()

    def compose_content(self) -> ComposeResult:
        raise NotImplementedError


class TextDialog(Dialog[None]):
    def __init__(self, heading: str, content: RenderableType) -> None:
        super().__init__()
        self.heading, self._content = heading, content

    def compose_content(self) -> ComposeResult:
        yield VerticalScroll(Static(self._content))


def open_dialog[Result](
    owner: Widget, dialog: Dialog[Result], on_submit: Callable[[Result], object]
) -> None:
    """Show `dialog`, and pass its result to `on_submit` unless it is cancelled."""

    def handle_dismiss(result: Result | None) -> None:
        if result is not None:
            with report_errors(owner):
                on_submit(result)

    owner.app.push_screen(dialog, handle_dismiss)

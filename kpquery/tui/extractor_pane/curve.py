"""The plot of precision and recall against k."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from kpquery.tui.widgets.callback_view import CallbackView


class CurveView(CallbackView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step_k(-1)", "Smaller k"),
        Binding("right", "step_k(1)", "Larger k"),
    ]

    @dataclass
    class KStepped(Message):
        delta: int

    def action_step_k(self, delta: int) -> None:
        self.post_message(self.KStepped(delta))

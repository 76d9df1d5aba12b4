"""The base class of every screen that can be dismissed."""

from collections.abc import Callable
from functools import partial

from textual.await_complete import AwaitComplete
from textual.screen import Screen


class GuardedScreen[Result](Screen[Result]):
    """A screen whose `dismiss` is safe at any time, such as from a worker's callback.

    `Screen.dismiss` pops the top screen, whichever that is, and raises on a second call. Here
    only the first call counts, and it is deferred until this screen is on top of the stack.
    """

    _is_dismissed = False
    _deferred_dismiss: Callable[[], AwaitComplete] | None = None

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        if not self._is_dismissed:
            self._is_dismissed = True
            self._deferred_dismiss = partial(super().dismiss, result)
        return self._dismiss_if_active()

    def on_screen_resume(self) -> None:
        self._dismiss_if_active()

    def _dismiss_if_active(self) -> AwaitComplete:
        if not (self._deferred_dismiss and self.is_active):
            return AwaitComplete()
        dismiss, self._deferred_dismiss = self._deferred_dismiss, None
        return dismiss()

"""The base application: styles, key ordering, the command palette and the exit code."""

import asyncio
import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from rich.console import RenderableType
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.message_pump import MessagePump
from textual.theme import ThemeProvider

from kpquery.tui import theme
from kpquery.tui.guarded_screen import GuardedScreen

KEY_WORKER_GROUP = "keys"
_DETACH_POLL_SECONDS = 0.02
_GC_PAUSE_SECONDS = 1.0


class GuardedPalette(CommandPalette, GuardedScreen[None]):
    """A worker's callback can push a screen over the palette just before it is dismissed."""


class BaseApp[Result](App[Result]):
    CSS_PATH = Path(__file__).with_name("app.tcss")  # a relative path would follow the subclass
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self) -> None:
        super().__init__()
        self._key_queue: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()
        self.animation_level = "none"
        theme.install_themes(self)

    def run_checked(self) -> Result | None:
        """Run the app and return its result. After a crash, exit with its non-zero code."""
        gc.disable()  # the start allocates many objects, nearly all of which stay alive
        result = self.run()
        if self.return_code:
            sys.exit(self.return_code)
        return result

    def exit(
        self,
        result: Result | None = None,
        return_code: int = 0,
        message: RenderableType | None = None,
    ) -> None:
        """Keep the return code of a crash, which a quit key that is still queued would reset."""
        super().exit(result, self.return_code or return_code, message)

    def action_command_palette(self) -> None:
        if self.use_command_palette and not isinstance(self.screen, CommandPalette):
            self.push_screen(GuardedPalette())

    def search_themes(self) -> None:
        self.push_screen(GuardedPalette([ThemeProvider], placeholder="Search for themes…"))

    def on_ready(self) -> None:
        self.run_worker(self._dispatch_keys(), group=KEY_WORKER_GROUP)
        if not gc.isenabled():
            self.set_timer(_GC_PAUSE_SECONDS, _resume_garbage_collection)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._key_queue.put_nowait(event)
        else:
            await super().on_event(event)

    async def wait_for_keys(self) -> None:
        await self._key_queue.join()

    async def _dispatch_keys(self) -> None:
        """Dispatch each queued key only after the previous one is fully handled.

        Textual inserts a character immediately, but runs a binding only after its key bubbles up.
        In a burst of keys, characters would be handled before an earlier Backspace or Tab.
        """
        while True:
            event = await self._key_queue.get()
            if self.return_code is not None:  # the app is exiting, and its screens are closing
                return
            bubbling_path = (self.focused or self.screen).ancestors_with_self
            await super().on_event(event)
            for node in bubbling_path:
                await _flush_messages(node)
            for screen in self.screen_stack[-1:]:  # the key may have pushed it
                await _flush_messages(screen)
            await _flush_messages(self)
            self._key_queue.task_done()


def _resume_garbage_collection() -> None:
    gc.freeze()  # otherwise each full collection delays a keystroke
    gc.enable()


async def _flush_messages(node: MessagePump) -> None:
    """Wait until `node` has handled its queued messages, or is detached and never will."""
    flushed = asyncio.Event()
    if node.call_later(flushed.set):
        while node.is_attached and not flushed.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(flushed.wait(), _DETACH_POLL_SECONDS)

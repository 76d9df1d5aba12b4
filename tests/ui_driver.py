"""Send keys to the real application, and read its screen.

Every wait is on a condition. `Pilot.press` and `Pilot.pause()` are avoided: they sleep until the
process uses no CPU, which takes 40 ms to 2 s per key and ends too early on a loaded machine.
"""

import asyncio
import html
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from unittest.mock import patch

from rich.cells import cell_len
from textual import events
from textual.keys import KEY_NAME_REPLACEMENTS, key_to_character

from kpquery.api import Question
from kpquery.tui.app import KpqueryApp
from kpquery.tui.base_app import KEY_WORKER_GROUP
from kpquery.tui.query_pane import result_browser
from kpquery.tui.widgets import scoreboard

TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.01
SVG_CELL_WIDTH = 12.2
SVG_TEXT = re.compile(r'<text [^>]*? x="([\d.]+)"[^>]*?-line-(\d+)\)">([^<\n]*)</text>')


def create_key_event(key):
    """Return the event that a terminal sends for `key`, a character or a key name."""
    if len(key) > 1:
        return events.Key(key, None if "+" in key else key_to_character(key))
    if key.isalnum():
        return events.Key(key, key)
    name = re.sub("[- ]", "_", unicodedata.name(key).lower())
    return events.Key(KEY_NAME_REPLACEMENTS.get(name, name), key)


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        """The screen as plain text, parsed from the SVG that is Textual's only public export."""
        rows = defaultdict(str)
        for x, y, text in SVG_TEXT.findall(self.app.export_screenshot(simplify=True)):
            padding = round(float(x) / SVG_CELL_WIDTH) - cell_len(rows[int(y)])
            rows[int(y)] += " " * padding + html.unescape(text).replace("\xa0", " ")
        return "\n".join(rows[y].rstrip() for y in range(self.app.size.height))

    async def send_keys(self, *keys):
        """Send `keys` without pauses, and wait until they are handled, but not for workers."""
        for key in keys:
            self.app.post_message(create_key_event(key))
        await self._flush_messages()
        await self._wait_unless_exited(self.app.wait_for_keys())

    async def press(self, *keys):
        """Send each key, and wait until the app is idle. With a blocked worker, use `send_keys`."""
        for key in keys:
            await self.send_keys(key)
            await self.wait_until_idle()

    async def type_text(self, text):
        await self.send_keys(*text)
        await self.wait_until_idle()

    async def wait_until_idle(self):
        """Wait until no worker runs, no message is queued, and the screen is drawn."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.app.return_code is None:
            await self.wait_until(
                lambda: self.app.return_code is not None or not self._has_workers()
            )
            await self._flush_messages()
            if not (self._has_workers() or self._has_messages()):
                return
            assert time.monotonic() < deadline, f"the app is never idle:\n{self.screen}"

    async def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert self.app.return_code is None, f"the app exited with {self.app.return_code}"
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(POLL_SECONDS)

    async def wait_for_text(self, *texts):
        """Wait until the screen contains all of `texts`, with whitespace normalized."""
        frame_drawn = asyncio.Event()
        frame_drawn.set()

        def has_texts():
            if not frame_drawn.is_set():  # a screenshot is slow, so take only one per frame
                return False
            frame_drawn.clear()
            screen_text = " ".join(self.screen.split())
            return all(text in screen_text for text in texts)

        with patch.object(self.app, "post_display_hook", frame_drawn.set):
            await self.wait_until(has_texts)

    def _has_workers(self):
        return any(worker.group != KEY_WORKER_GROUP for worker in self.app.workers)

    def _has_messages(self):
        screens = self.app.screen_stack
        nodes = [node for screen in screens for node in screen.walk_children(with_self=True)]
        return any(node.message_queue_size for node in [self.app, *nodes])

    async def _flush_messages(self):
        await self._wait_unless_exited(self.pilot.pause(0))

    async def _wait_unless_exited(self, coroutine):
        """Await `coroutine`, which may never finish once the app has quit or crashed."""
        task = asyncio.ensure_future(coroutine)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not task.done() and self.app.return_code is None:
            assert time.monotonic() < deadline, f"the app does not respond:\n{self.screen}"
            await asyncio.wait([task], timeout=POLL_SECONDS)
        if self.app.return_code is None:
            task.result()
        task.cancel()


@asynccontextmanager
async def drive_app(app, size=(80, 24)) -> AsyncIterator[Driver]:
    # Schedule tasks as `App.run` does, which `App.run_test` does not.
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Driver(pilot)


@asynccontextmanager
async def run_main_app(
    corpus, size=(80, 24), reading_options=None, **question
) -> AsyncIterator[Driver]:
    """Run the main app without the debounce delays of the side panel and the intervals."""
    app = KpqueryApp(str(corpus), reading_options, question=Question(**question))
    with (
        patch.object(result_browser, "DEBOUNCE_SECONDS", 0),
        patch.object(scoreboard, "DEBOUNCE_SECONDS", 0),
    ):
        async with drive_app(app, size) as ui:
            await ui.wait_until(lambda: app.return_code is not None or _has_loaded(app))
            yield ui


def _has_loaded(app):
    """Return whether the corpus is open, or a dialog asks how to open it."""
    return app.main_screen.corpus is not None or len(app.screen_stack) > 1

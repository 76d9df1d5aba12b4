"""Workers that run jobs off the UI thread."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from textual.widget import Widget

from kpquery.errors import KpqueryError
from kpquery.jobs import Cancelled, Job
from kpquery.tui.notifications import notify_error

DEBOUNCE_SECONDS = 0.4  # from the last keystroke until any job other than scoring starts


class ExclusiveWorker:
    """Runs one job at a time. A new job cancels the previous one and discards its result.

    Unmounting `owner` also cancels the job.
    """

    def __init__(self, owner: Widget, on_progress: Callable[[str, float], None] | None = None):
        self._owner, self._on_progress = owner, on_progress
        self._job: Job | None = None

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def partial_counts(self) -> dict[str, int]:
        return self._job.partial_counts if self._job else {}

    def start_job[Result](
        self,
        task: Callable[[Job], Result],
        on_result: Callable[[Result], object],
        on_error: Callable[[KpqueryError], object] | None = None,
        delay_seconds: float = 0,
    ) -> None:
        """Run `task` in a thread, then call `on_result` or `on_error` on the UI thread.

        `on_error` defaults to a notification. A job cancelled during `delay_seconds` never starts.
        """
        on_error = on_error or partial(notify_error, self._owner)
        self.cancel_job()
        job = self._job = Job()
        if on_progress := self._on_progress:
            job.on_progress = lambda *progress: self._post_callback(job, on_progress, *progress)

        def finish_job(callback: Callable[[Any], object], outcome: object) -> None:
            self._job = None
            callback(outcome)

        def run_task() -> None:
            try:
                self._post_callback(job, finish_job, on_result, task(job))
            except Cancelled:
                pass
            except KpqueryError as error:
                self._post_callback(job, finish_job, on_error, error)
            except Exception as error:  # such as MemoryError, which must not exit the app
                wrapped_error = KpqueryError(f"unexpected {error!r}")
                self._post_callback(job, finish_job, on_error, wrapped_error)

        async def await_task() -> None:
            try:
                await asyncio.to_thread(run_task)
            except asyncio.CancelledError:  # Textual cancels the workers of an unmounted widget
                job.cancel()
                raise

        def start_if_current() -> None:
            if job is self._job:
                self._owner.run_worker(await_task())

        if delay_seconds:
            self._owner.set_timer(delay_seconds, start_if_current)
        else:
            start_if_current()

    def cancel_job(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    def _post_callback(self, job: Job, callback: Callable[..., object], *arguments: object) -> None:
        def call_if_current() -> None:
            # Checked on the UI thread, where no newer job can start and no screen can be popped.
            owner = self._owner
            if job is self._job and owner.is_attached and owner.screen in owner.app.screen_stack:
                callback(*arguments)

        self._owner.call_later(call_if_current)

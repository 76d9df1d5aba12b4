"""Parallel execution, progress reporting and cancellation of long-running operations."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from threading import current_thread
from typing import Any

CORE_COUNT = os.process_cpu_count() or 1
_THREAD_PREFIX = "kpquery-worker"


class Cancelled(Exception):
    """Raised by `Job.check_cancelled` after `Job.cancel` was called."""


@dataclass(slots=True)
class Job:
    """A handle on an operation. `on_progress` receives the stage and its completed fraction."""

    on_progress: Callable[[str, float], None] | None = None
    cancelled: bool = False
    workers: int = CORE_COUNT
    remote_map: Callable[..., Iterator[Any]] | None = None  # replaces `map_in_threads` on a cluster
    partial_counts: dict[str, int] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[Job], tuple[()]]:
        """Unpickle as a default job: a cluster worker cannot call `on_progress`."""
        return Job, ()

    def cancel(self) -> None:
        self.cancelled = True

    def check_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report_progress(self, stage: str, fraction: float) -> None:
        self.check_cancelled()
        if self.on_progress:
            self.on_progress(stage, fraction)

    def to_local(self) -> Job:
        """Return a job that forwards progress to this one but never uses a cluster."""
        return Job(self.report_progress) if self.remote_map else self

    def map[Item, Result](
        self,
        stage: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        workers: int | None = None,
    ) -> Iterator[Result]:
        """Yield `function(item)` in order, reporting progress. `workers=1` uses this thread."""
        self.check_cancelled()
        workers = self.workers if workers is None else workers
        if self.remote_map and workers > 1:
            results = self.remote_map(function, items, workers)
        else:
            results = map_in_threads(function, items, min(workers, len(items)))
        for completed_count, result in enumerate(results, 1):
            self.report_progress(stage, completed_count / len(items))
            yield result

    def map_counts[Item](
        self,
        stage: str,
        function: Callable[[Item], list[int]],
        items: Sequence[Item],
        names: list[str],
    ) -> Iterator[list[int]]:
        """Like `map`, but keep totals of the leading counts in `partial_counts`, by `names`."""
        self.partial_counts = dict.fromkeys(names, 0)
        for counts in self.map(stage, function, items):
            pairs = zip(names, counts, strict=False)
            self.partial_counts = {name: self.partial_counts[name] + count for name, count in pairs}
            yield counts
        self.partial_counts = {}


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int = CORE_COUNT
) -> Iterator[Result]:
    """Map `function` over `items` on a shared thread pool."""
    is_nested = current_thread().name.startswith(_THREAD_PREFIX)  # waiting could deadlock
    if workers <= 1 or is_nested:
        yield from map(function, items)
    else:
        yield from _get_thread_pool(workers).map(function, items, buffersize=2 * workers)


@cache
def _get_thread_pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, _THREAD_PREFIX)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)  # a child has no threads

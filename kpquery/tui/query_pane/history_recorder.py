"""Records queries in the history, off the UI thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from textual.widget import Widget

from kpquery.errors import KpqueryError
from kpquery.tui.notifications import notify_error
from kpquery.tui.query_pane.results import QueryResult
from kpquery.tui.workers import ExclusiveWorker

_DRAFT_DELAY_SECONDS = 3.0


class HistoryRecorder:
    """Records a query when the user acts on it, or as a draft after `_DRAFT_DELAY_SECONDS`."""

    def __init__(self, owner: Widget) -> None:
        self._owner, self._draft_timer = owner, ExclusiveWorker(owner)
        self._executor = ThreadPoolExecutor(1)  # serializes workspace access
        self._has_write_failed = False  # only the first error is reported
        self._result: QueryResult | None = None
        self._is_record_pending = False  # `record_query` was called before `set_result`

    def invalidate_result(self) -> None:
        self._draft_timer.cancel_job()
        self._result, self._is_record_pending = None, False

    def set_result(self, result: QueryResult) -> None:
        self._result = result
        if self._is_record_pending:
            self.record_query()
        else:
            self._draft_timer.start_job(
                lambda _: None,
                lambda _: self.record_query(is_draft=True),
                delay_seconds=_DRAFT_DELAY_SECONDS,
            )

    def record_query(self, is_draft: bool = False) -> None:
        self._draft_timer.cancel_job()
        self._is_record_pending = not (is_draft or self._result)
        if result := self._result:
            self._executor.submit(self._write_entry, result, is_draft)
            self._result = result if is_draft else None

    def run_after_writes[Result](self, operation: Callable[[], Result]) -> Result:
        """Return the result of `operation`. This blocks, so never call it on the UI thread."""
        return self._executor.submit(operation).result()

    def close(self) -> None:
        self.record_query(is_draft=True)
        self._executor.shutdown()

    def _write_entry(self, result: QueryResult, is_draft: bool) -> None:
        score = result.score
        hit_count = score.tp + score.fp if score else len(result.listing.cases)
        try:
            result.corpus.history.add_entry(result.question, hit_count, score, is_draft)
        except KpqueryError as error:
            if not self._has_write_failed:
                self._owner.call_later(notify_error, self._owner, error, "History not saved")
            self._has_write_failed = True

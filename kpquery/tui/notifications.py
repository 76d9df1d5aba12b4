"""Toast notifications, whose text is never parsed as markup."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.widget import Widget

from kpquery.errors import KpqueryError
from kpquery.views.formatting import render_plain

_MAX_ERROR_WIDTH = 600
_ERROR_TIMEOUT_SECONDS = 15


def notify_info(widget: Widget, message: str) -> None:
    widget.notify(render_plain(message).plain, markup=False)


def notify_error(widget: Widget, error: KpqueryError, title: str = "") -> None:
    text = render_plain(str(error))
    text.truncate(_MAX_ERROR_WIDTH, overflow="ellipsis")
    widget.notify(
        text.plain, title=title, severity="error", timeout=_ERROR_TIMEOUT_SECONDS, markup=False
    )


@contextmanager
def report_errors(widget: Widget) -> Iterator[None]:
    """Catch a `KpqueryError` and show it as a notification of `widget`."""
    try:
        yield
    except KpqueryError as error:
        notify_error(widget, error)

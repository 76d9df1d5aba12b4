"""The concordance widget, which loads its cases one page at a time off the UI thread."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from kpquery import api
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.options import SORT_KEYS, Cell
from kpquery.tui.cycling import get_next_item
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.concordance import ContextDialog, SampleDialog
from kpquery.tui.widgets.line_list import LineList
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.arrays import BoolArray
from kpquery.views.concordance import ConcordanceLine, build_concordance_lines
from kpquery.views.formatting import CELL_NAMES, get_case_colour, render_plain

_PAGE_SIZE = 100
_FIRST_PAGE_SIZE = 60  # loaded on each keystroke; fills a window of 75 rows
_CONTEXT_TOKENS = 24  # enough to fill a wide terminal
_MIN_WIDTH_FOR_LABELS = 100


@dataclass(frozen=True, slots=True)
class CaseListing:
    """A case list with its first page preloaded, so that both are drawn in the same frame."""

    cases: api.CaseList
    cell: Cell | None
    first_page: list[ConcordanceLine]
    name: str = ""  # overrides the default title
    _case_cache: list[api.Cases] = field(default_factory=list)

    @classmethod
    def from_cases(
        cls, cases: api.CaseList, cell: Cell | None = None, name: str = ""
    ) -> CaseListing:
        return cls(cases, cell, _load_lines(cases, 0, _FIRST_PAGE_SIZE), name)

    @property
    def title(self) -> str:
        return self.name or (CELL_NAMES[self.cell] if self.cell else "hits")

    def get_lines(self, job: Job, document_mask: BoolArray | None = None) -> api.Lines:
        """Return all lines, with `document_mask` as their subcorpus. The cases are cached."""
        if not self._case_cache:
            self._case_cache.append(self.cases.load_all(job))
        if document_mask is None:
            document_mask = np.ones(len(self.cases.store.documents), bool)
        return api.Lines.from_cases(self._case_cache[0], document_mask)

    def apply_filter(self, line_filter: api.ConcordanceFilter, job: Job) -> CaseListing:
        lines = line_filter.apply_to(self.get_lines(job))
        return CaseListing.from_cases(api.LoadedCaseList(lines), self.cell, self.name)


def list_cell_cases(score: api.Score, cell: Cell, _job: Job) -> CaseListing:
    return CaseListing.from_cases(score.list_cases(cell), cell)


class Concordance(LineList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Context", tooltip="Open the line in its context"),
        Binding("s", "sort", "Sort", tooltip="Sort the lines by hit, left, right or ending"),
        Binding("r", "sample", "Sample", tooltip="Take a random sample of the lines"),
        Binding("x", "clear", "All", tooltip="Show all the lines again, unsorted"),
    ]

    class Changed(Message):
        """Posted when the cases or the filter change."""

    source_listing: CaseListing | None = None  # unfiltered, in corpus order
    listing: CaseListing | None = None  # filtered and sorted, as displayed
    line_filter = api.ConcordanceFilter()

    def on_mount(self) -> None:
        self._page_worker, self._filter_worker = ExclusiveWorker(self), ExclusiveWorker(self)
        self._context_worker = ExclusiveWorker(self)
        self._loaded_page: tuple[int, list[ConcordanceLine]] = (0, [])
        self._requested_range = range(0)

    def show_listing(self, listing: CaseListing | None, empty_text: str = "") -> None:
        """Show `listing` with the current sort and sample, but without the old cases' filters."""
        self.source_listing = listing
        self.set_filter(replace(self.line_filter, only=(), near=None), empty_text)

    def set_filter(self, line_filter: api.ConcordanceFilter, empty_text: str = "") -> None:
        for worker in (self._page_worker, self._filter_worker, self._context_worker):
            worker.cancel_job()
        self.line_filter = line_filter
        if self.source_listing and self.line_filter:
            self._set_listing(None, "Filtering…")
            task = partial(self.source_listing.apply_filter, self.line_filter)
            self._filter_worker.start_job(task, self._set_listing, self._show_error)
        else:
            self._set_listing(self.source_listing, empty_text)
        self.post_message(self.Changed())
        if self.has_focus:
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or bool(self.line_filter)

    def action_sort(self) -> None:
        sort_key = get_next_item([None, *SORT_KEYS], self.line_filter.sort)
        self.set_filter(replace(self.line_filter, sort=sort_key))

    def action_sample(self) -> None:
        def apply_sample(size: int | None, seed: int) -> None:
            self.set_filter(replace(self.line_filter, sample=size, seed=seed))

        dialog = SampleDialog(self.line_filter.sample, self.line_filter.seed)
        open_dialog(self, dialog, lambda size_and_seed: apply_sample(*size_and_seed))

    def action_clear(self) -> None:
        self.set_filter(replace(self.line_filter, only=(), near=None, sample=None, sort=None))

    def action_choose(self) -> None:
        if (listing := self.listing) and self.row_count:
            index, colour = self.cursor, get_case_colour(listing.cell)
            self._context_worker.start_job(
                lambda _: api.CaseContext.from_case(listing.cases.load_page(index, index + 1), 0),
                lambda context: self.app.push_screen(ContextDialog(context, index, colour)),
            )

    def render_row(self, index: int, width: int) -> Text:
        assert self.listing
        start, lines = self._loaded_page
        if not start <= index < start + len(lines):
            self._request_page(self.listing.cases, index)
            return Text("…", "dim")
        line, cell = lines[index - start], self.listing.cell
        prefix, colour = f"{cell.upper()} " if cell else "", get_case_colour(cell)
        label_width = width // 9 if width >= _MIN_WIDTH_FOR_LABELS or line.is_absent else 0
        text = line.render_text(width - len(prefix), colour, label_width)
        return Text.assemble((prefix, colour), text)

    def _set_listing(self, listing: CaseListing | None, empty_text: str = "") -> None:
        self.listing, self._requested_range = listing, range(0)
        self._loaded_page = (0, listing.first_page if listing else [])
        title = self.source_listing.title if self.source_listing else "hits"
        title_segments = [title[:1].upper() + title[1:], *self.line_filter.describe_steps()]
        self.border_title = render_plain(" · ".join(title_segments))
        self.empty_text = empty_text or f"No {title}"
        self.reset_rows(len(listing.cases) if listing else 0)

    def _request_page(self, cases: api.CaseList, index: int) -> None:
        if index in self._requested_range:
            return
        start = max(0, self.scroll_offset.y - _PAGE_SIZE)
        stop = self.scroll_offset.y + self.size.height + _PAGE_SIZE
        self._requested_range = range(start, stop)

        def set_page(lines: list[ConcordanceLine]) -> None:
            self._loaded_page = (start, lines)
            self.refresh()

        self._page_worker.start_job(
            lambda _: _load_lines(cases, start, stop), set_page, self._show_error
        )

    def _show_error(self, error: KpqueryError) -> None:
        self._set_listing(None, render_plain(str(error)).plain)


def _load_lines(cases: api.CaseList, start: int, stop: int) -> list[ConcordanceLine]:
    return build_concordance_lines(cases.load_page(start, stop), _CONTEXT_TOKENS)

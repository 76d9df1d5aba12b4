"""The terminal renderer of result tables."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import zip_longest

import polars as pl
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

from kpquery.analysis import result_tables
from kpquery.analysis.collocations import CollocationWindow
from kpquery.tables.model import Column, ResultTable
from kpquery.util.strings import escape_controls, format_count
from kpquery.views.formatting import render_bar, render_plain

_MIN_LABEL_WIDTH, _MAX_LABEL_WIDTH = 12, 60
_MIN_BAR_WIDTH, _MAX_BAR_WIDTH = 5, 30
_MAX_MEASURED_ROWS = 200
_MAX_CELL_CHARACTERS = 300

type Layout = tuple[dict[Column, int], int]  # the column widths, and the gap between columns


class TableRenderer:
    """Renders a `ResultTable` at any width.

    `render_row` and `render_lines` truncate text to one line per row. As a Rich renderable, the
    table wraps text instead, and is pivoted if that fits.
    """

    def __init__(self, source: ResultTable) -> None:
        self._source = source
        self.title, self.frame, self.note = source.title, source.frame, source.note

    def __len__(self) -> int:
        return len(self.frame)

    def get_label(self, index: int) -> str:
        return str(self.frame[self._source.columns[0].name][index])

    def render_headings(self, width: int) -> Text:
        cells = {column: render_plain(column.heading) for column in self._source.columns}
        line = _join_cells(cells, self._compute_layout(width, _MAX_LABEL_WIDTH))
        return Text(line.plain.rstrip(), "dim", no_wrap=True)

    def render_row(self, index: int, width: int) -> Text:
        cells = {
            column: render_plain(text[:_MAX_CELL_CHARACTERS], style) or Text("(none)", "dim italic")
            for column, text, style in self._source.format_row(index)
        }
        line = _join_cells(cells, self._compute_layout(width, _MAX_LABEL_WIDTH))
        bar_width = min(width - line.cell_len - 1, _MAX_BAR_WIDTH)
        if (bars := self._source.bars) is not None and bar_width >= _MIN_BAR_WIDTH:
            line.append(" ").append(render_bar(bars[index], bar_width, "cyan"))
        return line

    def render_lines(self, width: int, max_rows: int | None = None) -> Iterator[Text]:
        row_count = min(len(self), max_rows or len(self))
        yield from (render_plain(self.title, "bold"), self.render_headings(width))
        yield from (self.render_row(index, width) for index in range(row_count))
        if row_count < len(self):
            yield Text(f"and {format_count(len(self) - row_count, 'more row')}", "dim")
        if self.note:
            yield render_plain(self.note, "dim")

    def select_layout(self, width: int) -> TableRenderer:
        """Return the pivoted table if it fits in `width` without wrapping, else this one."""
        pivoted = TableRenderer(self._source.pivot_groups())
        widths = pivoted._content_widths
        return pivoted if sum(widths.values()) + len(widths) - 1 <= width else self

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        if self.title:
            yield render_plain(self.title, "bold")
        yield from self.select_layout(options.max_width)._wrap_rows(console, options.max_width)
        if self.note:
            yield render_plain(self.note, "dim")

    def _wrap_rows(self, console: Console, width: int) -> Iterator[Text]:
        widths, _ = layout = self._compute_layout(width, width)
        headings = [column.heading.rpartition("\n")[::2] for column in widths]
        rows = [
            {column: render_plain(text, "dim") for column, text in zip(widths, texts, strict=True)}
            for texts in zip(*headings, strict=True)
            if any(texts)
        ]
        for index in range(len(self)):
            cells = self._source.format_row(index)
            rows.append({column: render_plain(text, style) for column, text, style in cells})
        for row in rows:
            wrapped = (row[column].wrap(console, size) for column, size in widths.items())
            for texts in zip_longest(*wrapped, fillvalue=Text()):
                line = _join_cells(dict(zip(widths, texts, strict=True)), layout)
                line.rstrip()
                yield line

    def _compute_layout(self, width: int, max_text_width: int) -> Layout:
        """Fit `width` by omitting optional columns, then narrowing gaps, then narrowing text."""
        widths = dict(self._content_widths)
        text_widths = {
            column: min(widths[column], max_text_width) for column in widths if not column.formatter
        }

        def get_text_width(gap: int) -> int:
            number_widths = (size for column, size in widths.items() if column.formatter)
            return width - sum(number_widths) - gap * (len(widths) - 1)

        min_text_width = min(sum(text_widths.values()), width * 2 // 5)
        for column in reversed(self._source.columns):
            if column.is_optional and get_text_width(2) < min_text_width:
                del widths[column]
        gap = 2 if get_text_width(2) >= sum(text_widths.values()) else 1
        available = get_text_width(gap)
        if self._source.bars is not None:
            available = max(available - _MIN_BAR_WIDTH - 1, min(available, _MIN_LABEL_WIDTH))
        while sum(text_widths.values()) > max(available, len(text_widths)):
            text_widths[max(text_widths, key=lambda column: text_widths[column])] -= 1
        return widths | text_widths, gap

    @cached_property
    def _content_widths(self) -> dict[Column, int]:
        """The width of each non-empty column, measured on its first, last and extreme values."""
        widths = {}
        for column in self._source.columns:
            series = self.frame[column.name]
            values = [*series.head(_MAX_MEASURED_ROWS), *series.tail(1)]
            if column.formatter:
                values += [series.min(), series.max()]
            texts = [*column.heading.split("\n"), *map(column.format_value, values)]
            widths[column] = _measure_texts(texts)
        if self._source.bars is not None:  # later rows may have longer labels than those measured
            label_column = self._source.columns[0]
            widths[label_column] = max(widths[label_column], _MIN_LABEL_WIDTH)
        return {column: width for column, width in widths.items() if width}


def _measure_texts(texts: Iterable[str]) -> int:
    return max(cell_len(escape_controls(text[:_MAX_CELL_CHARACTERS])) for text in texts)


def _join_cells(cells: Mapping[Column, Text], layout: Layout) -> Text:
    widths, gap = layout
    texts = [cells[column].copy() for column in widths]
    for text, (column, width) in zip(texts, widths.items(), strict=True):
        text.truncate(width, overflow="ellipsis")
        text.align("right" if column.formatter else "left", width)
    return Text(" " * gap, no_wrap=True).join(texts)


def render_frequency_table(frame: pl.DataFrame, key: str) -> TableRenderer:
    return TableRenderer(result_tables.build_frequency_table(frame, key))


def render_collocation_table(
    frame: pl.DataFrame, measure: str, window: CollocationWindow, min_count: int
) -> TableRenderer:
    return TableRenderer(result_tables.build_collocation_table(frame, measure, window, min_count))


def render_breakdown_table(frame: pl.DataFrame, key: str) -> TableRenderer:
    return TableRenderer(result_tables.build_breakdown_table(frame, key))

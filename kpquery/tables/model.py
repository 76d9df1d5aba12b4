"""The table model behind terminal, HTML and file output."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import polars as pl


@dataclass(frozen=True, slots=True)
class Column:
    """The presentation of the frame column `name`.

    A column with a `formatter` holds numbers, which are right-aligned and never truncated.
    """

    name: str
    heading: str
    formatter: Callable[[Any], str] | None = None
    style: str | Callable[[str], str] = ""  # Rich style names, which are also CSS classes
    is_optional: bool = False  # omitted in a narrow terminal, rightmost first
    alignment: str = "left"  # of text in HTML

    def format_value(self, value: Any) -> str:
        return "–" if value is None else (self.formatter or str)(value)


@dataclass(frozen=True, eq=False)
class ResultTable:
    """A frame, which file output writes whole, and the `columns` of it that are displayed."""

    title: str
    frame: pl.DataFrame
    columns: Sequence[Column]
    note: str = ""
    _: KW_ONLY
    bars: pl.Series | None = None  # a fraction from 0 to 1 for each row
    row_styles: Mapping[int, str] = field(default_factory=dict)
    # The column whose values cycle within each group of rows. Columns before it describe a group.
    pivot_column: Column | None = None

    def format_row(self, index: int) -> Iterator[tuple[Column, str, str]]:
        """Yield the column, text and style of each cell in row `index`."""
        group_columns, pivot_values = self._get_groups()
        for column in self.columns:
            is_repeated = column in group_columns and index % len(pivot_values)
            text = "" if is_repeated else column.format_value(self.frame[column.name][index])
            style = column.style if isinstance(column.style, str) else column.style(text)
            yield column, text, f"{self.row_styles.get(index, '')} {style}".strip()

    def head(self, row_count: int) -> ResultTable:
        """Return the first `row_count` rows, with a note if there are more."""
        if len(self.frame) <= row_count:
            return self
        note = f"The first {row_count:,} of {len(self.frame):,} rows. {self.note}".strip()
        return replace(self, frame=self.frame.head(row_count), note=note)

    def pivot_groups(self) -> ResultTable:
        """Return a table with one row per group, and columns for each value of `pivot_column`."""
        group_columns, pivot_values = self._get_groups()
        if not pivot_values:
            return self
        group_size = len(pivot_values)
        frame, columns = self.frame.gather_every(group_size), list(group_columns)
        for index, value in enumerate(pivot_values):
            rows = self.frame.gather_every(group_size, index)
            frame = frame.hstack(rows.select(pl.all().name.suffix(f"_{index}")))
            first, *others = self.columns[len(group_columns) + 1 :]
            for column in (replace(first, heading=f"{value}\n{first.heading}"), *others):
                columns.append(replace(column, name=f"{column.name}_{index}"))
        row_styles = {index // group_size: style for index, style in self.row_styles.items()}
        return ResultTable(self.title, frame, columns, self.note, row_styles=row_styles)

    def _get_groups(self) -> tuple[Sequence[Column], list[str]]:
        """Return the columns before `pivot_column`, and its distinct values."""
        if self.pivot_column is None:
            return [], []
        values = self.frame[self.pivot_column.name].unique(maintain_order=True).to_list()
        return self.columns[: self.columns.index(self.pivot_column)], values

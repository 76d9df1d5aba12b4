"""Splitting token lines into columns at tabs, spaces or a CSV delimiter."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers.lines import LineBatch
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets

TAB = "\t"
SPACE = " "  # one or more spaces or tabs
CSV_DELIMITERS = (",", ";", "|")

_DELIMITER_NAMES = {TAB: "tabs", SPACE: "spaces", ",": "commas", ";": "semicolons", "|": "bars"}
_SPACES = re.compile("[ \t]+")
_QUOTED = '"(?:[^"]|"")+"|""'
_QUOTED_CELL = re.compile(r'(?:^|\t)"[^\t]+"(?:\t|$)')


@dataclass(frozen=True, slots=True)
class LineSplitter:
    """The delimiter and column count of a file."""

    delimiter: str
    width: int = 0
    quotes_all: bool = False  # otherwise a quote in a tab-separated file is a character

    @classmethod
    def from_lines(
        cls, lines: Sequence[str], source: InputFile, delimiter: str | None = None
    ) -> LineSplitter:
        """Infer the majority column count of the token `lines`, and by default the delimiter."""
        delimiter = delimiter or select_whitespace_delimiter(lines)
        splitter = cls.from_delimiter(delimiter, lines)
        widths = [len(cells) for cells in map(splitter.split_line, lines)]
        width = Counter(widths or [1]).most_common(1)[0][0]
        if width > limits.MAX_NAMES:
            raise source.create_error(f"the lines have over {limits.MAX_NAMES} columns")
        if delimiter == TAB and not any(line.rstrip().count(TAB) >= width - 1 for line in lines):
            width = max((line.rstrip().count(TAB) + 1 for line in lines), default=1)
        return replace(splitter, width=width)

    @classmethod
    def from_delimiter(cls, delimiter: str, lines: Sequence[str]) -> LineSplitter:
        is_quoted = delimiter == TAB and all(_QUOTED_CELL.search(line) for line in lines)
        return cls(delimiter, quotes_all=is_quoted and len(lines) > 1)

    @property
    def is_csv(self) -> bool:
        return self.delimiter in CSV_DELIMITERS or self.quotes_all

    @property
    def cell_pattern(self) -> str:
        """A regex for a cell. A quote that encloses no whole CSV cell is a character."""
        if self.is_csv:
            return f"(?: *(?:{_QUOTED}) *|[^{self.delimiter}\n]*)"
        return r"[^\t\n]*" if self.delimiter == TAB else r"[^ \t\n]+"

    @property
    def delimiter_pattern(self) -> str:
        return _SPACES.pattern if self.delimiter == SPACE else f"[{self.delimiter}]"

    def split_line(self, line: str) -> list[str]:
        if self.delimiter == SPACE:
            return _SPACES.split(line.strip(" \t"))
        if not (self.is_csv and '"' in line):
            return [cell.strip(" ") for cell in line.split(self.delimiter)]
        cells = re.findall(self.cell_pattern + self.delimiter_pattern, line + self.delimiter)
        return [_unquote_cell(cell[:-1].strip(" ")) for cell in cells]

    def split_lines(self, lines: pl.Series) -> tuple[list[pl.Series], BoolArray]:
        """Return the columns of `lines`, and a mask of the lines with a wrong column count."""
        cell_lists = self.split_to_lists(lines)
        counts = cell_lists.list.len().to_numpy()
        is_ragged = counts < self.width
        if len(too_wide := np.flatnonzero(counts > self.width)):
            excess = cell_lists.gather(too_wide).list.slice(self.width).list.join("")
            is_ragged[too_wide] = (excess.str.strip_chars() != "").to_numpy()
        return self._gather_columns(cell_lists, counts), is_ragged

    def split_token_lines(
        self, batch: LineBatch, texts: pl.Series, indices: IntArray
    ) -> list[pl.Series]:
        """Return the columns of the lines `texts[indices]` of `batch`."""
        columns, is_ragged = self.split_lines(texts.gather(indices))
        batch.reject_lines(is_ragged, partial(self.describe_mismatch, texts, indices), indices)
        return columns

    def split_open_lines(
        self, batch: LineBatch, texts: pl.Series, indices: IntArray
    ) -> tuple[list[pl.Series], pl.Series]:
        """Like `split_token_lines`, but also return the list of each line's further cells."""
        cell_lists = self.split_to_lists(texts.gather(indices))
        counts = cell_lists.list.len().to_numpy()
        describe_error = partial(self.describe_mismatch, texts, indices)
        batch.reject_lines(counts < self.width, describe_error, indices)
        return self._gather_columns(cell_lists, counts), cell_lists.list.slice(self.width)

    def split_to_lists(self, lines: pl.Series) -> pl.Series:
        if self.delimiter == SPACE:
            lines = lines.str.strip_chars(" \t")
            if lines.str.contains_any(["  ", TAB]).any():
                lines = lines.str.replace_all(r"[ \t]{2,}|\t", SPACE)
            return lines.str.split(SPACE)
        if self.delimiter == TAB and _has_padding(lines):
            lines = lines.str.strip_chars(" ").str.replace_all(r" *\t *", TAB)
        cell_lists = lines.str.split(self.delimiter)
        if self.is_csv and len(indices := lines.str.contains_any(['"', SPACE]).arg_true()):
            order = np.arange(len(lines))
            order[indices.to_numpy()] = len(lines) + np.arange(len(indices))
            return pl.concat([cell_lists, self._split_quoted(lines.gather(indices))]).gather(order)
        return cell_lists

    def describe_mismatch(self, lines: pl.Series, codes: IntArray, index: int) -> str:
        """Return the error message for the ragged line `lines[codes[index]]`."""
        count = len(self.split_line(lines[int(codes[index])].rstrip()))
        delimiter = _DELIMITER_NAMES[self.delimiter]
        return f"expected {self.width} columns split by {delimiter}, found {count}"

    def _gather_columns(self, cell_lists: pl.Series, counts: IntArray) -> list[pl.Series]:
        # One split plus a gather per column is twice as fast as splitting into a struct.
        cells, offsets = cell_lists.explode(), compute_offsets(counts)
        cell_indices = (np.minimum(offsets[:-1] + i, offsets[1:] - 1) for i in range(self.width))
        return [cells.gather(indices.astype(np.uint32)) for indices in cell_indices]

    def _split_quoted(self, lines: pl.Series) -> pl.Series:
        cells = (lines + self.delimiter).str.extract_all(self.cell_pattern + self.delimiter_pattern)
        cell = pl.element().str.head(-1).str.strip_chars(" ")
        unquoted = cell.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
        is_quoted = cell.str.contains(f"^(?:{_QUOTED})$")
        return cells.list.eval(pl.when(is_quoted).then(unquoted).otherwise(cell))


def select_whitespace_delimiter(lines: Sequence[str]) -> str:
    stripped = list(map(str.strip, lines))
    has_tabs = 2 * sum(TAB in line for line in stripped) >= len(lines)
    return TAB if has_tabs or 2 * sum(SPACE in line for line in stripped) <= len(lines) else SPACE


def _unquote_cell(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell


def _has_padding(lines: pl.Series) -> bool:
    at_edge = lines.str.starts_with(" ") | lines.str.ends_with(" ")
    return at_edge.any() or lines.str.contains(" \t|\t ").any()

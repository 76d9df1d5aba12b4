"""Streaming of CSV and TSV rows. TSV may be unquoted, so that a quote in it is text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from kpquery.errors import InputError
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.io.line_reader import iter_lines

type _Rows = Iterator[tuple[int, list[str]]]

_MERGED_ROWS_NOTE = "quoted cells that seem to contain whole rows (check for stray quotes)"
_QUOTE_ERROR = 'a quoted cell is not closed, or contains a quote that is not doubled ("")'


def iter_delimited_rows(
    source: InputFile, delimiter: str, width: int, note_counts: Counter[str]
) -> _Rows:
    """Yield each row of `source` with its first line's number. `width` is the header's length."""
    if delimiter == "\t" and _has_stray_quotes(source, width):
        yield from _iter_unquoted_rows(source, width)
        return
    for line_number, row in _iter_quoted_rows(source, delimiter):
        if delimiter == "\t":
            note_counts[_MERGED_ROWS_NOTE] += any("\n" in cell and "\t" in cell for cell in row)
        elif width > 2:  # with fewer columns, one comma in each line of prose would match
            note_counts[_MERGED_ROWS_NOTE] += _spans_whole_rows(row, delimiter, width)
        yield line_number, row


def _iter_quoted_rows(source: InputFile, delimiter: str) -> _Rows:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))
    # Leading spaces count in span offsets, so they are skipped only in a file that pads its cells.
    is_padded = bool(re.search(f'{re.escape(delimiter)} +"(?!")', "\n".join(source.read_head())))
    lines = (f"{line}\n" for line in iter_lines(source))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    line_number = 1
    try:
        for row in reader:
            yield line_number, row
            line_number = reader.line_num + 1
    except csv.Error:
        raise source.create_error(_QUOTE_ERROR, line_number) from None


def _iter_unquoted_rows(source: InputFile, width: int) -> _Rows:
    opening_line = None  # of the latest row, if one of its cells opens a quote and leaves it open
    for line_number, line in enumerate(iter_lines(source), 1):
        row = line.split("\t")
        opens_quote = any(cell.startswith('"') and cell.count('"') % 2 for cell in row)
        if line and len(row) < width and (opens_quote or opening_line):
            # The file mixes multi-line cells with stray quotes, so neither reading is right.
            raise source.create_error(_QUOTE_ERROR, opening_line or line_number)
        if line:
            opening_line = line_number if opens_quote else None
        yield line_number, row


def _has_stray_quotes(source: InputFile, width: int) -> bool:
    try:
        return any(
            _spans_whole_rows(row, "\t", width) for _, row in _iter_quoted_rows(source, "\t")
        )
    except InputError as error:
        if error.cause != _QUOTE_ERROR:
            raise
        return True


def _spans_whole_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Return whether `row` has several lines, each with the delimiters of a complete row."""
    if width < 2 or "\n" not in (text := delimiter.join(row)):
        return False
    lines = [line for line in text.split("\n") if line]
    return len(lines) > 1 and all(line.count(delimiter) == width - 1 for line in lines)

"""Reader for CSV, TSV, Excel, Parquet and JSON tables, as string columns."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import polars as pl

from kpquery.errors import InputError
from kpquery.io import field_names, json_reader, limits
from kpquery.io.delimited_reader import iter_delimited_rows
from kpquery.io.input_file import InputFile
from kpquery.io.line_reader import iter_nonblank_lines
lazy from kpquery.io.workbook_reader import read_worksheets

ROW_NUMBER_COLUMN = "#row"

type _Cells = Sequence[str | None]
type _NumberedRows = Iterable[tuple[int, _Cells]]

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_CODE_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[\w ]*")
_DELIMITERS = "\t,;|"
_MAX_HEADER_ROW = 50


class MissingHeaderError(InputError):
    """Raised when a table has none of the expected columns."""


def read_table(file: Path, names: Sequence[str], encodings: Sequence[str] = ()) -> pl.DataFrame:
    """Return the rows below the header that matches the most `names`, and at least one.

    Matching ignores case, diacritics and punctuation; matched columns are renamed as in `names`.
    Cells are stripped, empty cells are null, and lists are JSON. `ROW_NUMBER_COLUMN` is added.
    """
    return parse_table(InputFile.from_path(file, encodings), names)


def parse_table(source: InputFile, names: Sequence[str]) -> pl.DataFrame:
    source.check_buffered_size(source.size)
    header, body = stream_table(source, names, Counter())
    rows = list(body)
    columns = {ROW_NUMBER_COLUMN: pl.Series([line for line, _ in rows], dtype=pl.Int64)}
    for index, name in enumerate(header):
        cells = [strip_cell(row[index]) if index < len(row) else None for _, row in rows]
        if name != name_untitled_column(index) or any(cells):
            columns[name] = pl.Series(cells, dtype=pl.String)
    return pl.DataFrame(columns)


def stream_table(
    source: InputFile, names: Sequence[str], note_counts: Counter[str]
) -> tuple[list[str], _NumberedRows]:
    """Return the header that `read_table` selects, and its rows with cells as in the file."""
    rows = _read_rows(source, names, note_counts)
    rows = ((line, row) for line, row in rows if any(map(strip_cell, row)))
    if not (head := list(islice(rows, _MAX_HEADER_ROW))):
        raise MissingHeaderError(source.name, "the file is empty")
    scores = [_score_header(row, names) for _, row in head]
    header_index = scores.index(max(scores))
    header_line, header = head[header_index]
    body: _NumberedRows = chain(head[header_index + 1 :], rows)
    if sum(_is_code_fence(row) for _, row in head[:header_index]) % 2:
        body = _iter_fenced_rows(body)
    if not max(scores)[0]:
        actual_names = ", ".join(filter(None, header))[:200]
        cause = f"no column is named {' or '.join(names[:4])}; the first row has {actual_names}"
        raise MissingHeaderError(source.name, cause, header_line)
    if len(header) > limits.MAX_NAMES:
        raise source.create_error(f"the table has over {limits.MAX_NAMES} columns", header_line)
    return _name_columns(source, header, header_line, names), _check_rows(source, header, body)


def name_untitled_column(index: int) -> str:
    return f"column{index + 1}"


def strip_cell(cell: str | None) -> str | None:
    return (cell.strip() or None) if cell else None


def read_parquet(source: InputFile) -> pl.DataFrame:
    try:
        return pl.read_parquet(BytesIO(source.read_bytes()))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.create_error(f"the file is not a valid Parquet file ({error})") from None


def _read_rows(source: InputFile, names: Sequence[str], note_counts: Counter[str]) -> _NumberedRows:
    if source.suffix == ".parquet":
        return _convert_records(enumerate(read_parquet(source).iter_rows(named=True), 1))
    if source.suffix in _WORKBOOK_SUFFIXES:
        return _select_worksheet(source, names)
    if json_reader.is_json_file(source):
        return _convert_records(json_reader.iter_records(source))
    lines = [line[:10_000] for _, line in islice(iter_nonblank_lines(source), _MAX_HEADER_ROW)]

    def score_delimiter(delimiter: str) -> tuple[tuple[int, bool], int]:
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines] or [[]]
        return max((_score_header(row, names), len(row)) for row in rows)

    (_, width), delimiter = max(
        ((score_delimiter(delimiter), delimiter) for delimiter in _DELIMITERS), key=itemgetter(0)
    )
    return iter_delimited_rows(source, delimiter, width, note_counts)


def _name_columns(source: InputFile, header: _Cells, line: int, names: Sequence[str]) -> list[str]:
    columns = [ROW_NUMBER_COLUMN]
    for index, title in enumerate(map(strip_cell, header)):
        name = title and (field_names.find_field([title], names) or title)
        if name in columns and name in names:
            raise source.create_error(f"two columns are named {name}", line)
        name = name or name_untitled_column(index)
        columns.append(f"{name}{index + 1}" if name in columns else name)
    return columns[1:]


def _check_rows(source: InputFile, header: _Cells, rows: _NumberedRows) -> _NumberedRows:
    for line, row in rows:
        if any(map(strip_cell, row[len(header) :])):
            cause = f"{len(row)} cells under a header of {len(header)}; is a delimiter unquoted?"
            raise source.create_error(cause, line)
        if row != header:  # concatenated files repeat it
            yield line, row


def _is_code_fence(row: _Cells) -> bool:
    return bool(row and row[0] and _CODE_FENCE.fullmatch(row[0])) and not any(row[1:])


def _iter_fenced_rows(rows: _NumberedRows) -> Iterator[tuple[int, _Cells]]:
    """Yield the `rows` inside Markdown code fences. The first row follows an opening fence."""
    is_inside = True
    for line_number, row in rows:
        if _is_code_fence(row):
            is_inside = not is_inside
        elif is_inside:
            yield line_number, row


def _score_header(row: _Cells, names: Sequence[str]) -> tuple[int, bool]:
    """Return the count of `names` in `row`, and a tie-breaker against single-cell title rows."""
    if _is_code_fence(row):  # its language may be a column name, such as `text`
        return 0, False
    cells = {field_names.fold_name(cell) for cell in row if cell and len(cell) < 100}
    match_count = len(cells & set(map(field_names.fold_name, names)))
    return match_count, match_count > 0 and len(cells) > 1


def _select_worksheet(source: InputFile, names: Sequence[str]) -> _NumberedRows:
    worksheets = read_worksheets(source)
    scores = {
        title: max((_score_header(row, names) for _, row in rows[:_MAX_HEADER_ROW]), default=(0, 0))
        for title, rows in worksheets.items()
    }
    titles = [title for title, score in scores.items() if score == max(scores.values())]
    if len(titles) > 1 and scores[titles[0]][0]:
        cause = f"the sheets {', '.join(titles)} all have a matching header; save one separately"
        raise source.create_error(cause)
    return worksheets[titles[0]] if titles else []


def _convert_records(records: Iterable[tuple[int, json_reader.JsonRecord]]) -> _NumberedRows:
    records = list(records)
    header = list(dict.fromkeys(chain.from_iterable(record for _, record in records)))
    keys = header[: limits.MAX_NAMES]
    rows = ((line, [_format_cell(record.get(key)) for key in keys]) for line, record in records)
    return [(1, header), *rows]


def _format_cell(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return field_names.format_value(value)

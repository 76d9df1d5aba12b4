"""Table writers that escape spreadsheet formulas and control characters."""

from collections.abc import Iterable
from functools import partial
from io import BytesIO
from typing import BinaryIO

import polars as pl
import regex
lazy from xlsxwriter import Workbook

from kpquery.errors import LimitError
from kpquery.jobs import map_in_threads
from kpquery.util.strings import count_controls

OUTPUT_FORMATS = ("csv", "tsv", "jsonl", "xlsx")

_CONTROL_PATTERN = r"[\p{Cc}\u2028\u2029]"
_UNESCAPED_JSON_CONTROL = regex.compile(r"[\x7f-\x9f\u2028\u2029]")
_FORMULA_PATTERN = r"^\s*[=+\-@]."
_SIGNED_NUMBER_PATTERN = r"^[+-][0-9]+([.,][0-9]+)?$"
_MAX_XLSX_ROWS = 1_048_575
_MAX_CELL_LENGTH = 32_767


def write_tables(batches: Iterable[pl.DataFrame], file: BinaryIO, format: str) -> None:
    """Write the `batches` of one table to `file`. `format` is one of `OUTPUT_FORMATS`."""
    if format == "xlsx":
        _write_workbook(batches, file)
        return
    for data in map_in_threads(partial(_encode_batch, format), enumerate(batches)):
        file.write(data)


def _encode_batch(format: str, indexed_batch: tuple[int, pl.DataFrame]) -> bytes:
    index, batch = indexed_batch
    if format == "jsonl":
        return escape_json_controls(batch.write_ndjson()).encode()

    # Column names are escaped like cells: those of a confusion matrix are labels from the corpus.
    header = [] if index else [_replace_controls(pl.DataFrame([batch.columns], orient="row"))]

    def encode_table(table: pl.DataFrame) -> bytes:
        buffer, separator = BytesIO(), "\t" if format == "tsv" else ","
        for rows in (*header, table):
            _escape_formulas(rows).write_csv(buffer, include_header=False, separator=separator)
        return buffer.getvalue()

    # Checking the output for control characters is many times faster than checking each cell.
    data, row_count = encode_table(batch), len(batch) + (index == 0)
    if count_controls(data) > row_count * (batch.width if format == "tsv" else 1):
        return encode_table(_replace_controls(batch))
    return data


def _replace_controls(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.String).str.replace_all(_CONTROL_PATTERN, " "))


def escape_json_controls(text: str) -> str:
    """Escape the terminal control characters that JSON permits unescaped in `text`."""
    return _UNESCAPED_JSON_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _escape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Prefix formula-like cells with an apostrophe."""
    for column in table.select(pl.col(pl.String)):
        if len(indices := column.str.contains(_FORMULA_PATTERN).arg_true()):
            cells = column.gather(indices)
            cells = cells.zip_with(cells.str.contains(_SIGNED_NUMBER_PATTERN), "'" + cells)
            table = table.with_columns(column.clone().scatter(indices, cells))
    return table


def _write_workbook(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    buffered_batches = []
    for batch in batches:
        buffered_batches.append(batch)
        if sum(map(len, buffered_batches)) > _MAX_XLSX_ROWS:
            raise LimitError(f"xlsx is limited to {_MAX_XLSX_ROWS:,} rows; use csv, tsv or jsonl")
    table = pl.concat(buffered_batches)
    max_lengths = table.select(pl.col(pl.String).str.len_chars().max().fill_null(0))
    if any(column.item() > _MAX_CELL_LENGTH for column in max_lengths):
        raise LimitError(f"an xlsx cell is limited to {_MAX_CELL_LENGTH:,} characters; use jsonl")
    buffer = BytesIO()  # xlsxwriter would wrap an OSError from `file` in its own exception type
    with Workbook(buffer, {"constant_memory": True}) as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.add_write_handler(str, type(worksheet).write_string)
        worksheet.write_row(0, 0, table.columns, workbook.add_format({"bold": True}))
        worksheet.freeze_panes(1, 0)
        for row_index, row in enumerate(table.iter_rows(), 1):
            worksheet.write_row(row_index, 0, row)
    file.write(buffer.getbuffer())

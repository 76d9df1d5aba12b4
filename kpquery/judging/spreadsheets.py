"""Sheet I/O. Rows are matched by an id that spreadsheet programs do not convert to a number."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from kpquery.errors import InputError, KpqueryError
from kpquery.io.atomic_writer import write_new_file
from kpquery.io.field_names import fold_name
from kpquery.io.table_reader import ROW_NUMBER_COLUMN, read_table
from kpquery.io.table_writer import write_tables
from kpquery.util.hashing import compute_digest

SheetPaths = str | Path | Sequence[str | Path]

ID_COLUMN, VERDICT_COLUMN, _JUDGE_COLUMN = "id", "verdict", "judge"
YES, NO, UNSURE = "y", "n", "?"
_SPELLINGS = {
    YES: "y yes 1 true right correct relevant si ano ja oui sim verdadero pravda wahr vrai",
    NO: "n no 0 false wrong incorrect irrelevant ne nein non nao falso nepravda falsch faux",
    UNSURE: "? u unsure",
}
_CODES_BY_SPELLING = {word: code for code, words in _SPELLINGS.items() for word in words.split()}
_MAX_LISTED_ERRORS = 50


class RowError(Exception):
    """Raised for one invalid row. `merge_rows` collects these into a `SheetError`."""


class SheetError(KpqueryError):
    def __init__(self, row_errors: list[str]) -> None:
        super().__init__(row_errors)
        self.messages = row_errors[:_MAX_LISTED_ERRORS]
        if omitted_count := len(row_errors) - len(self.messages):
            self.messages.append(f"and {omitted_count:,} more")

    def __str__(self) -> str:
        return f"nothing was imported. {'. '.join(self.messages)}"


@dataclass(frozen=True, slots=True)
class SheetRow:
    location: str  # the file and row number, for error messages
    cells: dict[str, Any]
    judge: str  # from the row, or else the only judge named in its sheet

    def parse_id(self, kind: str, field_count: int) -> list[str]:
        """Verify the id's checksum and `kind`, and return the `field_count` fields between them."""
        if not (row_id := self.cells[ID_COLUMN]):
            raise RowError("the id is missing")
        *fields, _ = row_id.lower().split("-")
        if not fields or format_row_id(*fields) != row_id.lower():
            raise RowError(f"the id {row_id!r} was modified, or was not written by kpquery")
        if fields[0] != kind or len(fields) != field_count + 1:
            raise RowError(f"expected a {kind}, got a {fields[0]} from another kind of sheet")
        return list(fields[1:])

    def parse_verdict(self, *allowed_codes: str) -> str | None:
        if (cell := self.cells[VERDICT_COLUMN]) is None:
            return None
        word = fold_name(cell) if cell[0].isalpha() else cell
        code = _CODES_BY_SPELLING.get(word.removesuffix(".0").removesuffix(",0"))
        if code not in allowed_codes:
            raise RowError(f"unknown verdict {cell!r}; expected {' or '.join(allowed_codes)}")
        return code


@dataclass(slots=True)
class ImportSummary:
    new_count: int
    duplicate_count: int  # verdicts that were already stored
    blank_count: int
    stale_count: int = 0  # new verdicts whose text has changed since the export


def merge_rows[Key, Record](
    rows: Sequence[SheetRow],
    parse_row: Callable[[SheetRow], tuple[Key, Any, Record] | None],
    stored_verdicts: Mapping[Key, Any],
    replace: bool,
) -> tuple[list[Record], ImportSummary]:
    """Return the records that `rows` add to `stored_verdicts`; raise SheetError for invalid rows.

    `parse_row` returns (key, verdict, record to store), or None for a blank row.
    """
    first_seen: dict[Key, tuple[Any, str]] = {}
    new_records: dict[Key, Record] = {}
    errors, blank_count = [], 0
    for row in rows:
        try:
            if (parsed_row := parse_row(row)) is None:
                blank_count += row.cells[ID_COLUMN] is not None
                continue
            key, verdict, record = parsed_row
            first_verdict, first_location = first_seen.setdefault(key, (verdict, row.location))
            if first_verdict != verdict:
                raise RowError(f"conflicts with {first_location}")
            if stored_verdicts.get(key) != verdict:
                if key in stored_verdicts and not replace:
                    raise RowError("conflicts with the stored verdict; --replace overrides that")
                new_records.setdefault(key, record)
        except RowError as error:
            errors.append(f"{row.location}: {error}")
    if errors:
        raise SheetError(errors)
    duplicate_count = len(first_seen) - len(new_records)
    return list(new_records.values()), ImportSummary(len(new_records), duplicate_count, blank_count)


def format_row_id(*fields: object) -> str:
    """Join `fields` and their checksum with hyphens."""
    return "-".join(map(str, (*fields, compute_digest(*fields, length=4))))


def write_sheet(table: pl.DataFrame, file: str | Path, protected_paths: Sequence[Path]) -> None:
    """Write `table` to `file` with a leading column of line numbers."""
    if (file_format := Path(file).suffix.lower().removeprefix(".")) not in ("csv", "tsv", "xlsx"):
        raise InputError(file, "the file name must end in .csv, .tsv or .xlsx")
    buffer = BytesIO()
    if file_format != "xlsx":
        buffer.write("\ufeff".encode())  # Excel detects UTF-8 only by the byte order mark
    write_tables([table.with_row_index("line", 1)], buffer, file_format)
    write_new_file(file, [buffer.getvalue()], protected_paths)


def read_sheets(files: SheetPaths, encodings: Sequence[str], *extra_columns: str) -> list[SheetRow]:
    """Return the rows of `files`, which must have an id, a verdict and `extra_columns`."""
    required_columns, rows = (ID_COLUMN, VERDICT_COLUMN, *extra_columns), []
    for file in [files] if isinstance(files, str | Path) else files:
        path = Path(file).expanduser()
        table = read_table(path, (*required_columns, _JUDGE_COLUMN), encodings)
        if missing := [name for name in required_columns if name not in table.columns]:
            raise InputError(path, f"no column named {missing[0]}; it may be another kind of sheet")
        judges = (
            table[_JUDGE_COLUMN].drop_nulls().unique() if _JUDGE_COLUMN in table else pl.Series()
        )
        for cells in table.iter_rows(named=True):
            judge = cells.get(_JUDGE_COLUMN) or (judges[0] if len(judges) == 1 else "")
            rows.append(SheetRow(f"{path}, row {cells[ROW_NUMBER_COLUMN]}", cells, judge))
    return rows

"""Reader for the visible worksheets of Excel and OpenDocument workbooks."""

import re
from functools import reduce
from io import BytesIO

import fastexcel

from kpquery.io import limits
from kpquery.io.directory_listing import get_zip_member, open_zip
from kpquery.io.input_file import InputFile

_NONEMPTY_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>')


def read_worksheets(source: InputFile) -> dict[str, list[tuple[int, tuple[str | None, ...]]]]:
    """Return the numbered rows of each worksheet, by its name."""
    data = source.read_bytes()
    if data.startswith(b"PK"):
        _check_worksheet_sizes(source, data)
    try:
        workbook = fastexcel.read_excel(data)
        worksheets = [
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in workbook.sheet_names
        ]
        return {
            worksheet.name: list(enumerate(worksheet.to_polars().iter_rows(), 1))
            for worksheet in worksheets
            if worksheet.visible == "visible" and worksheet.width
        }
    except fastexcel.FastExcelError as error:
        detail = str(error).partition("\n")[0]
        cause = f"the file is not a valid workbook, or is encrypted ({detail})"
        raise source.create_error(cause) from None


def _check_worksheet_sizes(source: InputFile, data: bytes) -> None:
    """Limit each worksheet's bounding rectangle, which fastexcel allocates in full."""
    with open_zip(source, BytesIO(data)) as archive:
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            xml = get_zip_member(source, archive, name).read_bytes()
            cells = _NONEMPTY_CELL.findall(xml) or [(b"A", b"1")]
            column = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = reduce(lambda width, letter: 26 * width + letter - ord("@"), column, 0)
            if width * (height := max(int(row) for _, row in cells)) > limits.MAX_WORKSHEET_CELLS:
                cause = f"a worksheet extends to column {column.decode()} and row {height}"
                raise source.create_error(f"{cause}; delete its unused cells, or save it as CSV")

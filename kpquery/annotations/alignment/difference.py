"""The error that names the first difference between a system's text and the gold's."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from kpquery.annotations.alignment.documents import PairedTexts
from kpquery.annotations.alignment.surface import SurfaceText, remove_whitespace
from kpquery.errors import InputError
from kpquery.index.running_text import get_running_text
from kpquery.index.spans import create_spans
from kpquery.index.store import Store
from kpquery.io.input_file import read_text
from kpquery.readers.metadata import FILE, LINE, SOURCE_LINES

_QUOTED_WORDS = 6
_MAX_QUOTED_CHARACTERS = 80


def create_difference_error(texts: PairedTexts, gold_path: Path, system_path: Path) -> InputError:
    offset = texts.count_common_bytes()
    found, file, line = _describe_offset(texts.system, offset, system_path)
    expected, gold_file, gold_line = _describe_offset(texts.gold, offset, gold_path)
    location = gold_file if gold_line is None else f"{gold_file}, line {gold_line}"
    cause = f"the text differs from the gold: found {found}, expected {expected} ({location})"
    return InputError(file, cause, line)


def _describe_offset(text: SurfaceText, offset: int, path: Path) -> tuple[str, Path, int | None]:
    """Return a quotation of the words from the byte `offset`, and their file and line."""
    if not len(text):
        return "no text", path, None
    store, index = text.store, int(text.ranges.ends.searchsorted(offset, "right"))
    position = int(text.positions[min(index, len(text) - 1)])
    [document] = store.documents.spans.locate_positions(np.array([position])).tolist()
    record = store.documents.table.row(document, named=True)
    end = min(position + _QUOTED_WORDS, int(store.documents.spans.ends[document]))
    quotation = get_running_text(store, create_spans([(position, end)]))[0]
    quotation = repr(quotation[:_MAX_QUOTED_CHARACTERS])
    if index == len(text):
        quotation = "the end of the text"
    if len(store.documents) > 1:
        quotation += f" in document {record['id']!r}"
    file = path / record[FILE] if path.is_dir() or path.suffix.lower() == ".zip" else path
    line = _find_line(store, position) or record.get(LINE)
    if line is None and file.suffix.lower() == ".txt":
        first = (text.positions == store.documents.spans.starts[document]).argmax()
        line = _search_line(file, text.text[text.ranges.starts[first] : offset])
    return quotation, file, line


def _search_line(file: Path, prefix: bytes) -> int | None:
    """Return the line that follows `prefix` in the running text of `file`, if it starts so."""
    with suppress(InputError):
        lines = remove_whitespace(pl.Series(read_text(file).split("\n")))
        if "".join(lines).encode().startswith(prefix):
            return int((lines.str.len_bytes().cum_sum() <= len(prefix)).sum()) + 1
    return None


def _find_line(store: Store, position: int) -> int | None:
    """Return the line of the token at `position`, if its format has one token per line."""
    if regions := store.structures.get(SOURCE_LINES):
        [index] = regions.spans.locate_positions(np.array([position])).tolist()
        if index >= 0 and position < regions.spans.ends[index]:
            return int(regions.table[LINE][index] + position - regions.spans.starts[index])
    return None

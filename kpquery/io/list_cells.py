"""Parsing of table cells that hold a list, as JSON, Python or NumPy prints it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import msgspec

_DECODER = msgspec.json.Decoder(list[Any])
_SEPARATORS = {", ", ",", " ", "\n "}
_STRING = r"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
_STRINGS = re.compile(_STRING)
_STRING_LIST = re.compile(rf"\[\s*+(?:(?:{_STRING})(?:,?\s++|,|(?=\])))*+\]")
_INTEGER_LIST = re.compile(r"\[\s*+(?:-?[0-9]{1,18}+(?:\s++|(?=\])))*+\]")


def parse_list_cell(cell: str) -> list[Any] | None:
    """Return the list that `cell` spells, or None if it is not a list."""
    if not (cell := cell.strip()).startswith("[") or not cell.endswith("]"):
        return None
    if cell.startswith("['"):
        if (strings := _split_plain_strings(cell)) is not None:
            return strings
    else:
        with suppress(msgspec.DecodeError, RecursionError):
            return _DECODER.decode(cell)
    if _INTEGER_LIST.fullmatch(cell):
        return list(map(int, cell[1:-1].split()))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # NumPy prints no commas, so Python would concatenate its adjacent strings.
        if _STRING_LIST.fullmatch(cell):
            items = _STRINGS.findall(cell)
            strings = [ast.literal_eval(item) if "\\" in item else item[1:-1] for item in items]
            return _check_encodable(strings, cell)
        if isinstance(literal := ast.literal_eval(cell), list):
            return _check_encodable(json.loads(json.dumps(literal)), cell)  # tuples become lists
    return None


def _split_plain_strings(cell: str) -> list[str] | None:
    """Return the items of `cell` if all are single-quoted and free of escapes: the usual case."""
    parts = cell.split("'")
    is_plain = len(parts) % 2 and parts[-1] == "]" and _SEPARATORS.issuperset(parts[2:-1:2])
    return parts[1::2] if is_plain and "\\" not in cell else None


def _check_encodable(items: list[Any], cell: str) -> list[Any]:
    """Return `items`. Raise `UnicodeEncodeError` if an escape in `cell` is a lone surrogate."""
    if "\\u" in cell or "\\U" in cell:
        json.dumps(items, ensure_ascii=False).encode()
    return items

"""Reader for JSON records, in JSON Lines or in one array."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.io.line_reader import iter_nonblank_lines

JsonRecord = dict[str, Any]
type LineDecoder = Callable[[str], JsonRecord]

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MAX_LITERAL_CHARS = 32  # of a number, keyword or escape sequence
_FAST_DECODER = msgspec.json.Decoder(JsonRecord)
_DECODER = json.JSONDecoder(strict=False)  # accepts unescaped tabs in strings
_VALUE_START = re.compile(r"[^\s,\ufeff]")
_ARRAY_START = re.compile(r"\[\s*[\[{\]]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def is_json_head(head: list[str]) -> bool:
    return bool(re.match(r'\s*(?:\[\s*){0,2}\{\s*"', "".join(head[:20])))


def is_json_file(source: InputFile) -> bool:
    return source.suffix in _SUFFIXES or is_json_head(source.read_head())


def iter_records(
    source: InputFile, decode_line: LineDecoder = _FAST_DECODER.decode
) -> Iterator[tuple[int, JsonRecord]]:
    """Yield each record of `source` with the number of its first line.

    `decode_line` is tried first on each line of JSON Lines, and may raise `msgspec.DecodeError`.
    """
    first_line = next((line.strip() for line in source.read_head() if line.strip()), "")
    is_complete = first_line.startswith("{") and first_line.endswith("}")
    if is_complete or (first_line.startswith('{"') and source.suffix != ".json"):
        values = _parse_lines(source, decode_line)
    else:
        values = _parse_values(source, source.iter_text(), 1)
    for line_number, value in values:
        for record in _unwrap_records(source, value, line_number):
            yield line_number, record


def _parse_lines(source: InputFile, decode_line: LineDecoder) -> Iterator[tuple[int, Any]]:
    for line_number, line in iter_nonblank_lines(source):
        try:
            yield line_number, decode_line(line)
        except msgspec.DecodeError, RecursionError:  # also for NaN, raw tabs and lone surrogates
            yield from _parse_values(source, iter([line]), line_number)


def _parse_values(
    source: InputFile, chunks: Iterator[str], line_number: int
) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each top-level value or array element in `chunks`."""
    text, offset, is_in_array = "", 0, False
    start = 0  # the index in `text` that `line_number` refers to
    column_shift = 0  # the discarded characters of the first line of `text`
    while True:
        match = _VALUE_START.search(text, offset)
        offset = match.start() if match else len(text)
        line_number, start = line_number + text.count("\n", start, offset), offset
        if match and (text[start] == "]" if is_in_array else _ARRAY_START.match(text, start)):
            offset, is_in_array = start + 1, not is_in_array
            continue
        try:
            value, offset = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if _may_be_cut(error) and (more := _read_more(source, chunks, len(text) - start)):
                line_start = text.rfind("\n", 0, start) + 1
                column_shift = start - line_start + (0 if line_start else column_shift)
                text, offset, start = text[start:] + more, 0, 0
                continue
            if not match and not is_in_array:
                return
            column = error.colno + (column_shift if error.lineno == 1 else 0)
            cause = f"not valid JSON at column {column}: {error.msg.removesuffix(' at')}"
            line_number += text.count("\n", start, error.pos)
            raise source.create_error(cause, line_number) from None
        except RecursionError, ValueError:
            cause = "the JSON is nested too deeply, or an integer has too many digits"
            raise source.create_error(cause, line_number) from None
        has_surrogates = _SURROGATE_ESCAPE.search(text, start, offset)
        yield line_number, _replace_lone_surrogates(value) if has_surrogates else value


def _may_be_cut(error: json.JSONDecodeError) -> bool:
    """Return whether the end of the buffer can have caused `error`."""
    return error.pos >= len(error.doc) - _MAX_LITERAL_CHARS or error.msg.startswith("Unterminated")


def _read_more(source: InputFile, chunks: Iterator[str], char_count: int) -> str:
    """Read over `char_count` characters, so that a long value is parsed in linear time."""
    if char_count > limits.MAX_RECORD_BYTES:  # one value is most of the file
        source.check_buffered_size(max(char_count, source.size))
    parts = []
    for chunk in chunks:
        parts.append(chunk)
        if (char_count := char_count - len(chunk)) < 0:
            break
    return "".join(parts)


def _replace_lone_surrogates(value: Any) -> Any:
    """Replace the unpaired surrogates in `value`, which UTF-8 cannot encode, with U+FFFD."""
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))


def _unwrap_records(source: InputFile, value: Any, line_number: int) -> list[JsonRecord]:
    match value:
        case [str() as text, dict() as annotations]:  # spaCy's training data format
            return [{"text": text, **annotations}]
        case dict() if len(value) == 1 and _is_record_list(nested := next(iter(value.values()))):
            return list(nested)
        case dict():
            return [value]
    raise source.create_error('expected a record, as in {"text": "…"}', line_number)


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)

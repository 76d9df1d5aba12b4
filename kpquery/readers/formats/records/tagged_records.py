"""Bibliographies whose lines start with a two-character tag, and whose records end with `ER`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kpquery.io.input_file import InputFile
from kpquery.io.line_reader import check_record_size, iter_nonblank_lines

type Values = list[list[str]]  # the lines of each occurrence of a tag

_END_TAG = "ER"


def iter_tagged_records(
    source: InputFile, tag_pattern: re.Pattern[str], start_tag: str, record_tags: tuple[str, ...]
) -> Iterator[tuple[int, dict[str, Values]]]:
    """Yield each record with its first line's number. A line without a tag continues a value.

    `tag_pattern` captures a line's tag and value. Text between records is a header and is skipped,
    unless it has one of `record_tags`.
    """
    record: dict[str, Values] = defaultdict(list)
    lines: list[str] = []
    first_line = char_count = 0
    for line_number, line in iter_nonblank_lines(source):
        tag, value = match.groups("") if (match := tag_pattern.fullmatch(line)) else (None, line)
        if tag == start_tag and record:
            cause = f"the record has no {_END_TAG} line before the next {start_tag} line"
            raise source.create_error(cause, first_line)
        if not record and tag != start_tag:
            if tag in record_tags:
                raise source.create_error(f"a record must start with {start_tag}", line_number)
            continue
        if tag == _END_TAG:
            yield first_line, record
            record, first_line, char_count = defaultdict(list), 0, 0
            continue
        if tag:
            record[tag].append(lines := [])
        lines.append(value.strip())
        first_line, char_count = first_line or line_number, char_count + len(line)
        check_record_size(source, char_count, first_line)
    if record:
        cause = f"the last record has no {_END_TAG} line; the file may be truncated"
        raise source.create_error(cause, first_line)


def join_values(values: Values, line_separator: str = " ", separator: str = "; ") -> str | None:
    texts = (line_separator.join(filter(None, lines)) for lines in values)
    return separator.join(filter(None, texts)) or None

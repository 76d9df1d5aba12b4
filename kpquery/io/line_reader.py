"""Streaming of a text file's lines."""

from collections.abc import Iterator

from kpquery.io import limits
from kpquery.io.input_file import InputFile


def iter_lines(source: InputFile) -> Iterator[str]:
    """Yield the lines of `source` without their line endings."""
    pending: list[str] = []
    line_count = 0
    for text in source.iter_text():
        *lines, remainder = text.split("\n")
        if lines:
            lines[0] = "".join([*pending, lines[0]])
            pending, line_count = [], line_count + len(lines)
            yield from lines
        pending.append(remainder)
        if sum(map(len, pending)) > limits.MAX_RECORD_BYTES:
            max_megabytes = limits.MAX_RECORD_BYTES // limits.MB
            raise source.create_error(f"the line exceeds {max_megabytes} MB", line_count + 1)
    yield "".join(pending)


def iter_nonblank_lines(source: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line of `source` that is not blank."""
    return ((number, line) for number, line in enumerate(iter_lines(source), 1) if line.strip())


def check_record_size(source: InputFile, char_count: int, line_number: int) -> None:
    """Reject a multi-line record of `char_count` characters if it exceeds the limit."""
    if char_count > limits.MAX_RECORD_BYTES:
        max_megabytes = limits.MAX_RECORD_BYTES // limits.MB
        raise source.create_error(f"the record exceeds {max_megabytes} MB", line_number)

"""Batched reading of the formats that have one token per line."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from kpquery.errors import InputError
from kpquery.index.attribute import WORD
from kpquery.index.regions import END, START
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers.metadata import FILE, IMPLIED, LINE
from kpquery.util.arrays import BoolArray, IntArray, sort_unique

BATCH_BYTES = 12 * limits.MB
LINE_END = re.compile(rb"\n")
BLANK_LINE = re.compile(rb"\n[ \t]*\n")
_FILE_TERMINATOR = b"\n\n"  # ends the last line and sentence of a file
_ERROR_CELL = r"^#(?:N/A|[A-Z/0]+[!?])\t"  # a spreadsheet's error value, such as #REF!
SKIPPED = "-"  # the name of an ignored column

WORD_NAMES = {WORD, "form", "token", "tokens", "words"}


@dataclass(frozen=True, slots=True)
class FileSegment:
    """The lines of one file within a batch."""

    source: InputFile
    first_index: int  # of its first line, in the batch
    first_line: int  # line number in the file


@dataclass(frozen=True, slots=True)
class LineBatch:
    """Complete UTF-8 lines from a section of a large file, or from many small files."""

    chunks: list[bytes]
    segments: list[FileSegment]

    def collapse_spaces(self) -> None:
        """Replace each run of spaces and tabs with one space, many times faster than a regex."""
        for index, chunk in enumerate(self.chunks):
            if b"\t" in chunk:
                self.chunks[index] = chunk = chunk.replace(b"\t", b" ")
            data = np.frombuffer(chunk, np.uint8)
            is_space = data == ord(" ")
            if (is_repeat := is_space[1:] & is_space[:-1]).any():
                self.chunks[index] = data[np.append(True, ~is_repeat)].tobytes()

    def take_lines(self) -> pl.Series:
        # Prepend a line so that polars cannot mistake the first bytes for a compression header.
        lines = pl.read_lines(b"".join([b"\n", *self.chunks])).to_series()[1:]
        self.chunks.clear()
        if len(too_long := (lines.str.len_bytes() > limits.MAX_LINE_BYTES).arg_true()):
            cause = f"the line is over {limits.MAX_LINE_BYTES // limits.MB} MB"
            raise self.create_error(too_long[0], cause)
        return lines

    def find_sentence_starts(self, break_lines: IntArray, token_lines: IntArray) -> IntArray:
        """Return the position of the next token after each of `break_lines` and each file start."""
        breaks = np.concatenate([[0], break_lines, self.file_starts])
        return sort_unique(token_lines.searchsorted(breaks))

    def create_error(self, line_index: int, cause: str) -> InputError:
        segment = next(s for s in reversed(self.segments) if s.first_index <= line_index)
        line_number = segment.first_line + line_index - segment.first_index
        return segment.source.create_error(cause, line_number)

    def reject_lines(self, mask: BoolArray, cause: Callable[[int], str], indices: IntArray) -> None:
        """Raise for the first true item of `mask`, which covers the lines at `indices`."""
        if mask.any():
            first = int(mask.argmax())
            raise self.create_error(int(indices[first]), cause(first))

    def locate_lines(self, indices: IntArray, token_lines: IntArray) -> pl.DataFrame:
        """Return the file, line number and next token position for each of the line `indices`."""
        starts = np.array([segment.first_index for segment in self.segments])
        segment_ids = starts.searchsorted(indices, "right") - 1
        files = pl.Series([str(s.source.path) for s in self.segments]).gather(segment_ids)
        shifts = np.array([segment.first_line for segment in self.segments]) - starts
        positions = token_lines.searchsorted(indices)
        return pl.DataFrame({FILE: files, LINE: indices + shifts[segment_ids], START: positions})

    @property
    def file_starts(self) -> IntArray:
        return np.array([s.first_index for s in self.segments if s.first_line == 1], np.int64)

    def list_file_ranges(self, token_lines: IntArray) -> pl.DataFrame:
        """Return the range of token positions that each file has in this batch."""
        starts = self.locate_lines(np.array([s.first_index for s in self.segments]), token_lines)
        ends = pl.col(START).shift(-1, fill_value=len(token_lines)).alias(END)
        return starts.select(FILE, START, ends)

    def list_line_ranges(self, token_lines: IntArray) -> pl.DataFrame:
        """Return the ranges of tokens that are on consecutive lines, with their first line."""
        first_lines = token_lines[np.diff(token_lines, prepend=-2) != 1]
        ends = pl.col(START).shift(-1, fill_value=len(token_lines)).alias(END)
        return self.locate_lines(first_lines, token_lines).select(START, ends, LINE)

    def list_documents(self, token_lines: IntArray) -> pl.DataFrame:
        """Return the implied document at the start of each file."""
        starts = self.locate_lines(self.file_starts, token_lines)
        return starts.with_columns(pl.lit(True).alias(IMPLIED))


def read_batches(
    sources: Iterable[InputFile], boundary: re.Pattern[bytes], max_growth: int = 1
) -> Iterator[LineBatch]:
    """Yield the lines of `sources` in batches, splitting files only after a `boundary` match.

    Batches grow gradually from `BATCH_BYTES` to `max_growth` times that size.
    """
    batch, byte_count, line_index, max_bytes = LineBatch([], []), 0, 0, BATCH_BYTES
    for source in sources:
        line = 1
        batch.segments.append(FileSegment(source, line_index, line))
        for chunk in chain(map(str.encode, source.iter_text()), [_FILE_TERMINATOR]):
            if byte_count >= max_bytes and (match := boundary.search(chunk)):
                batch.chunks.append(chunk[: match.end()])
                line += _count_lines(batch.chunks[-1])
                yield batch
                max_bytes = min(max_bytes + max_bytes // 8, max_growth * BATCH_BYTES)
                batch, byte_count, line_index = LineBatch([], [FileSegment(source, 0, line)]), 0, 0
                chunk = chunk[match.end() :]
            batch.chunks.append(chunk)
            count = _count_lines(chunk)
            byte_count, line_index, line = byte_count + len(chunk), line_index + count, line + count
            if byte_count > max_bytes + limits.MAX_RECORD_BYTES:
                max_megabytes = limits.MAX_RECORD_BYTES // limits.MB
                raise source.create_error(f"a line or a sentence is over {max_megabytes} MB", line)
    yield batch


def _count_lines(chunk: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))


def classify_lines(texts: pl.Series, comment_pattern: str = "^#") -> tuple[BoolArray, IntArray]:
    """Return a mask of the comments among `texts`, and the indices of the token lines."""
    is_comment = texts.str.contains(comment_pattern).to_numpy(writable=True)
    is_comment[is_comment] = ~texts.filter(is_comment).str.contains(_ERROR_CELL).to_numpy()
    return is_comment, np.flatnonzero(~is_comment & ~texts.str.contains(r"^\s*$").to_numpy())


def select_lines(mask: BoolArray, codes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the indices of the lines where `mask[codes]` holds, and their codes within `mask`."""
    indices = np.flatnonzero(mask.take(codes))
    return indices, (np.cumsum(mask) - 1).take(codes.take(indices))


def resolve_names(requested: Sequence[str], source: InputFile, width: int) -> tuple[str, ...]:
    """Return `width` column names. The first is `word`, unless `requested` names a word column."""
    names = [SKIPPED if name in ("", "_") else name for name in map(str.strip, requested)]
    if len(names) > width:
        cause = f"{len(names)} columns are named ({', '.join(names)}); it has {width}"
        raise source.create_error(cause)
    word_indices = [index for index, name in enumerate(names) if name.lower() in WORD_NAMES]
    if WORD not in names:
        named_indices = [index for index, name in enumerate(names) if name != SKIPPED]
        names[(word_indices or named_indices or [0])[0]] = WORD
    for name, count in Counter(names).items():
        if count > 1 and name != SKIPPED:
            raise source.create_error(f"two columns are named {name!r}")
    return (*names, *[SKIPPED] * (width - len(names)))

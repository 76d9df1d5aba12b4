"""The first lines of a column file, split into a header and columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, pairwise, takewhile

from kpquery.readers import tags
from kpquery.readers.formats.tagged import tagsets
from kpquery.readers.line_splitter import (
    CSV_DELIMITERS,
    SPACE,
    TAB,
    LineSplitter,
    select_whitespace_delimiter,
)

# `#` is also a token, so only these patterns are unambiguous comments.
MARKER = re.compile(r"^(?:-DOCSTART-|# ?(?:newdoc|newpar)(?: id\b|\s*$)|# ?[\w.:]+ = )")
XML_TAG_LINE = re.compile(r"^</?[A-Za-z][^<>\t]*>\s*$")
WORD_HEADER = re.compile(r"(?i)(words?|tokens?|tok|form|text|token[_ ]?text|word[_ ]?form)$")
_TAG_HEADER = re.compile(
    r"(?i)tag|label|^ner?(?![a-z])|^[ux]?pos$|entity|lemma|bio|iob|annot|gold|^pred|chunk|^class$"
)
_CODE_FENCE = re.compile(r"(?:`{3,}|~{3,})[\w-]*$")  # with a space, it is a token and a tag
_MAX_TITLE_LINES = 10
_SAMPLE_LINES = 1000
_MIN_REGULAR_FRACTION = 0.9


@dataclass(frozen=True, slots=True)
class ColumnSample:
    delimiter: str
    preamble: tuple[str, ...]  # the title lines, the header line and lines outside code fences
    header: tuple[str, ...]
    texts: list[str]  # the token lines
    columns: list[tuple[str, ...]]
    regular_fraction: float  # of `texts` that have the majority column count
    has_blank_lines: bool

    @classmethod
    def from_head(cls, head: list[str], max_lines: int = _SAMPLE_LINES) -> ColumnSample:
        """Split `head` at a CSV delimiter if that reveals a header or tags, else at whitespace."""
        head, unfenced = _split_at_fences(head)
        sample = cls._select_delimiter([x for x in head[:max_lines] if not XML_TAG_LINE.match(x)])
        return replace(sample, preamble=(*sample.preamble, *unfenced))

    @classmethod
    def _select_delimiter(cls, head: list[str]) -> ColumnSample:
        texts = [line for line in head if line.strip() and not MARKER.match(line)]
        default = cls._split_head(head, texts, select_whitespace_delimiter(texts))
        if default.delimiter == TAB and len(default.columns) > 1:
            return default
        for delimiter in CSV_DELIMITERS:
            if 2 * sum(delimiter in line for line in texts) > len(texts):
                sample = cls._split_head(head, texts, delimiter)
                if sample.header or sample._has_tagged_words():
                    return sample
        return default

    @classmethod
    def _split_head(cls, head: list[str], texts: list[str], delimiter: str) -> ColumnSample:
        filled = [line for line in texts if line.strip(f" \t{delimiter}")]
        body = [line for line in filled if not line.startswith(("#", '"# '))] or filled
        split_line = LineSplitter.from_delimiter(delimiter, body).split_line
        rows = list(map(split_line, body))
        width = Counter(map(len, rows) if rows else [1]).most_common(1)[0][0]
        preamble: tuple[str, ...] = ()
        header: tuple[str, ...] = ()
        # Title lines have fewer cells than the header.
        titles = list(takewhile(lambda row: sum(map(bool, row)) < 2, rows[:_MAX_TITLE_LINES]))
        if len(rows) > (index := len(titles)) and _is_header(rows[index]):
            preamble, header = tuple(body[: index + 1]), tuple(rows[index])
            body = [line for line in body if line not in preamble]
            rows = list(map(split_line, body))
        columns = list(zip(*(row for row in rows if len(row) >= width), strict=False))[:width]
        # Empty cells at the end of a line are optional.
        regular_count = sum(len(row) >= width and not any(row[width:]) for row in rows)
        fraction = regular_count / (len(rows) or 1)
        # Blank lines around the header and at the end of the file separate no sentences.
        inner_lines = head[head.index(body[0]) :] if body else []
        is_blank = [not line.strip(f" \t{delimiter}") for line in inner_lines]
        has_blank_lines = (True, False) in pairwise(is_blank)
        return cls(delimiter, preamble, header, body, columns, fraction, has_blank_lines)

    @property
    def is_regular(self) -> bool:
        return self.regular_fraction >= _MIN_REGULAR_FRACTION and len(self.columns) > 1

    @property
    def has_title_row(self) -> bool:
        """Whether the first row, unlike all the others, has no annotation."""
        if self.header or not self.is_regular or len(self.columns[0]) < 3:
            return False
        filled_counts = [sum(map(bool, row)) for row in zip(*self.columns, strict=True)]
        if filled_counts[0] == 1 < min(filled_counts[1:]):
            return True
        # With spaces as the delimiter, the words of a title fill the columns.
        return self.delimiter == SPACE and any(
            first != first.upper() and "".join(others).isupper() and tagsets.is_pos_column(others)
            for first, *others in self.columns[1:]
        )

    def _has_tagged_words(self) -> bool:
        has_texts = not all(map(tagsets.has_single_words, self.columns))
        if has_texts or not self.is_regular:
            return False
        has_pos = any(map(tagsets.is_pos_column, self.columns))
        is_tagged_text = has_pos and any(map(tagsets.is_running_text, self.columns))
        return is_tagged_text or bool(self.find_tag_columns())

    def find_tag_columns(self) -> list[int]:
        """Return the indices of the columns of span tags."""
        if 2 * self.regular_fraction < 1:
            return []
        last = max((i for i, column in enumerate(self.columns) if any(column)), default=0)
        indices = [i for i, c in enumerate(self.columns) if tagsets.is_tag_column(c, i == last)]
        if not indices:  # CoreNLP has unprefixed labels before the dependency columns
            indices = [i for i, c in enumerate(self.columns) if 2 * c.count(tags.OUTSIDE) > len(c)]
        # The words may be O, I and B, but the MIT corpora have their tags first.
        return [index for index in indices if index > 0] or (indices if last else [])

    def find_word_column(self) -> int:
        """Return the index of the words: the first column that has no tags, ids or keys."""
        if named := _find_word_headers(self.header):
            return named[0]
        tag_columns = self.find_tag_columns()
        candidates = [index for index in range(len(self.columns)) if index not in tag_columns]
        non_ids = [index for index in candidates if not is_id_column(self.columns[index])]
        non_keys = [index for index in non_ids if not is_key_column(self.columns[index])]
        leading = [index for index in non_keys if index < max(tag_columns, default=0)] or non_keys
        words = (index for index in leading if _may_be_words(self.columns[index]))
        return next(chain(words, leading, non_ids, candidates, [0]))


def _split_at_fences(head: list[str]) -> tuple[list[str], list[str]]:
    """Return the lines inside and outside Markdown code fences, if these enclose most of `head`."""
    if not any(map(_CODE_FENCE.match, head[:_MAX_TITLE_LINES])):
        return head, []
    inside, outside, fences = list[str](), list[str](), list[str]()
    for line in head:
        if _CODE_FENCE.match(line) and not (len(fences) % 2 and line.strip("`~ ")):
            fences.append(line)
        elif len(fences) % 2:
            inside.append(line)
        elif line.strip():
            outside.append(line)
    if len(inside) <= 2 * len(outside) or not set(outside).isdisjoint(inside):
        return head, []
    return inside, [*outside, *fences, fences[0][:3]]  # the last fence may follow `head`


def is_id_column(column: tuple[str, ...]) -> bool:
    """Return whether `column` numbers the tokens, within sentences or throughout."""
    if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in column):
        return False
    ids = list(map(int, column))
    is_consecutive = all(current in (0, 1, last + 1) for last, current in pairwise(ids))
    return ids[0] <= 1 and is_consecutive and not is_key_column(column)


def is_key_column(column: tuple[str, ...]) -> bool:
    """Return whether `column` has a value for each run of rows, as a sentence number does."""
    keys = [cell for last, cell in pairwise(("", *column)) if cell and cell != last]
    return len(column) > 3 and len(set(keys)) == len(keys) and 2 * len(keys) <= len(column)


def _find_word_headers(cells: tuple[str, ...] | list[str]) -> list[int]:
    indices = [index for index, cell in enumerate(cells) if WORD_HEADER.match(cell)]
    return sorted(indices, key=lambda index: cells[index].lower() == "text")


def _is_header(cells: list[str]) -> bool:
    has_tag = any(cell == tags.OUTSIDE or tags.PREFIXED.match(cell) for cell in cells)
    has_tag_name = any(map(_TAG_HEADER.search, cells))
    return bool(_find_word_headers(cells)) and has_tag_name and not has_tag


def _may_be_words(column: tuple[str, ...]) -> bool:
    is_numeric = all(cell.isdigit() for cell in column)
    is_pos = tagsets.is_pos_column(column) and not any(map(str.istitle, column))
    return not (is_numeric or is_pos)

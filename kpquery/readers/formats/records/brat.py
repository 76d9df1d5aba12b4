"""brat standoff annotations: an .ann file for each text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise

from kpquery.io.input_file import InputFile
from kpquery.readers.documents import Document, TextSpan
from kpquery.readers.offsets import DISCONTINUOUS_NOTE, MISQUOTED_NOTE, align_spans, merge_fragments

_RANGE = "[0-9]{1,12} +[0-9]{1,12}"
_SPAN = re.compile(rf"T\S*\s+([^\t]{{1,200}}?) +({_RANGE}(?:; ?{_RANGE})*)(?:\s(.*))?")
_NON_SPAN = re.compile(r"(?:[REAMN]\S*|#\S*|\*)\s")  # relations, events, attributes and notes


def read_annotated_text(
    source: InputFile, ann_file: InputFile, note_counts: Counter[str]
) -> Document:
    text = source.read_raw_text()
    fragments = list(_parse_fragments(ann_file, text, note_counts))
    line_numbers = [line_number for line_number, _ in fragments]
    text, aligned, mismatch_count = align_spans(
        text,
        [fragment for _, fragment in fragments],
        lambda index, cause: ann_file.create_error(cause, line_numbers[index]),
    )
    note_counts[MISQUOTED_NOTE] += mismatch_count
    groups = defaultdict(list)
    for line_number, fragment in zip(line_numbers, aligned, strict=True):
        groups[line_number].append(fragment)
    note_counts[DISCONTINUOUS_NOTE] += sum(len(group) > 1 for group in groups.values())
    spans = [merge_fragments(group, group[0].label) for group in groups.values()]
    return Document(source, text, spans=spans)


def _parse_fragments(
    ann_file: InputFile, text: str, note_counts: Counter[str]
) -> Iterator[tuple[int, TextSpan]]:
    for line_number, line in enumerate(ann_file.read_text().split("\n"), 1):
        if match := _SPAN.fullmatch(line.lstrip()):
            label, offsets, quote = match.groups()
            ranges = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
            quotes = [quote] if len(ranges) == 1 else _split_quote(quote or "", ranges, text)
            for (start, end), part in zip(ranges, quotes, strict=True):
                yield line_number, TextSpan(start, end, label, part or None)
        elif _NON_SPAN.match(line):
            note_counts["brat relations, events, attributes and notes ignored"] += 1
        elif line.strip():
            cause = "expected a span, as in T1<tab>Label 0 5<tab>text"
            raise ann_file.create_error(cause, line_number)


def _split_quote(quote: str, ranges: list[tuple[int, int]], text: str) -> list[str]:
    """Return the text of each of `ranges`, which brat joins with spaces, or "" if unknown."""
    bounds = list(accumulate((end - start + 1 for start, end in ranges), initial=0))
    parts = [quote[start : end - 1] for start, end in pairwise(bounds)]
    is_joined = " ".join(parts) == quote.rstrip() and all(part in text for part in parts)
    return parts if is_joined else [""] * len(ranges)

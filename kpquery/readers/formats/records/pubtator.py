"""PubTator: `id|t|title` and `id|a|abstract` lines, then a tab-separated line for each mention."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import MAIN_LAYER
from kpquery.io.input_file import InputFile
from kpquery.io.line_reader import check_record_size, iter_nonblank_lines
from kpquery.readers.documents import Document, TextSpan, add_documents
from kpquery.readers.format import CorpusFile
from kpquery.readers.offsets import MISQUOTED_NOTE, align_spans
from kpquery.readers.options import ReadOptions

_PASSAGE = re.compile(r"([^\s|]+)\|([a-z]+)\|(.*)")
_RANGE = r"(?P<start>[0-9]{1,12})\t(?P<end>[0-9]{1,12})\t(?P<quote>[^\t]*)"
_MENTION = re.compile(rf"(?P<id>\S+)\t{_RANGE}(?:\t(?P<label>[^\t]*))?(?P<concepts>.*)")
_FBK_MENTION = re.compile(rf"(?P<id>\S+)\tT\w+\t(?P<label>[^\t]*)\t{_RANGE}(?P<concepts>.*)")
_RELATION = re.compile(r"\S+\t[^\t0-9][^\t]*\t.+")


@dataclass(slots=True)
class _Article:
    identifier: str
    first_line: int
    passages: list[str] = field(default_factory=list)
    spans: list[TextSpan] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)  # of `spans`
    char_count: int = 0


def recognise_content(head: list[str]) -> bool:
    first, *others = [line for line in head if line.strip()][:2]
    identifier = first.strip().partition("|")[0]
    if not others:  # the abstract may be longer than `head`
        return identifier.isdecimal()
    return others[0].startswith(f"{identifier}\t") or bool(_PASSAGE.match(others[0]))


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    note_counts: Counter[str] = Counter()
    documents = (d for file in files for d in _read_documents(file.source, note_counts))
    add_documents(documents, builder, note_counts)


def _read_documents(source: InputFile, note_counts: Counter[str]) -> Iterator[Document]:
    # A file without any mention is a tagger's input, not a set of negatives.
    is_annotated = any(_match_mention(line) for _, line in iter_nonblank_lines(source))
    for article in _iter_articles(source, note_counts):
        document = _build_document(source, article, note_counts)
        document.spans = document.spans if is_annotated else None
        yield document


def _match_mention(line: str) -> re.Match[str] | None:
    return _MENTION.fullmatch(line) or _FBK_MENTION.fullmatch(line)


def _iter_articles(source: InputFile, note_counts: Counter[str]) -> Iterator[_Article]:
    article = _Article("", 0)
    for line_number, line in iter_nonblank_lines(source):
        if match := _match_mention(line):
            identifier, start, end, quote = match.group("id", "start", "end", "quote")
            if identifier != article.identifier:
                cause = f"the mention of document {identifier} does not follow that document's text"
                raise source.create_error(cause, line_number)
            label = (match["label"] or "").strip() or MAIN_LAYER
            article.spans.append(TextSpan(int(start), int(end), label, quote or None))
            article.line_numbers.append(line_number)
            note_counts["PubTator concept identifiers ignored"] += bool(match["concepts"].strip())
        elif match := _PASSAGE.fullmatch(line):
            if match[1] != article.identifier or match[2] == "t":
                yield from [article] if article.passages else []
                article = _Article(match[1], line_number)
            article.passages.append(match[3])
        elif _RELATION.fullmatch(line):
            note_counts["PubTator relations ignored"] += 1
        else:
            cause = "expected id|t|title, id|a|abstract, or id, start, end, text and type with tabs"
            raise source.create_error(cause, line_number)
        article.char_count += len(line)
        check_record_size(source, article.char_count, line_number)
    yield from [article] if article.passages else []


def _build_document(source: InputFile, article: _Article, note_counts: Counter[str]) -> Document:
    """Offsets count one character between passages; a blank line there ends the sentence."""
    text, spans, mismatch_count = align_spans(
        "\n".join(article.passages),
        article.spans,
        lambda index, cause: source.create_error(cause, article.line_numbers[index]),
    )
    note_counts[MISQUOTED_NOTE] += mismatch_count
    starts = list(accumulate(len(passage) + 1 for passage in text.split("\n")))
    spans = [
        TextSpan(start + bisect_right(starts, start), end + bisect_left(starts, end), label)
        for start, end, label, _ in spans
    ]
    fields: dict[str, str | None] = {"id": article.identifier, "title": article.passages[0]}
    return Document(
        source, text.replace("\n", "\n\n"), fields, spans=spans, line=article.first_line
    )

"""XML as chunks of checked text. No entity declaration is expanded, and nothing is fetched.

lxml checks well-formedness without building a tree or calling Python, which would take most of
the time. `xml_events` then splits the chunks at their tags.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from html.entities import html5
from typing import Any, cast

import polars as pl
from lxml import etree

from kpquery.errors import InputError, KpqueryError
from kpquery.io import limits
from kpquery.io.decoding import UTF8, select_encoding
from kpquery.io.input_file import InputFile

BATCH_CHARACTERS = 4_000_000
_MAX_BATCH_GROWTH = 4  # a larger batch has a lower fraction of distinct events to parse

_DECLARATION = re.compile(r"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([\w-]+)""")
# A construct that a chunk cuts off matches up to the end of the chunk, as group `cut`.
_NON_ELEMENT = re.compile(
    r"""<(?:!--.*?-->|\?.*?\?>|!\[CDATA\[(?P<data>.*?)\]\]>
    |(?P<doctype>!DOCTYPE(?:[^\["'>]|"[^"]*"|'[^']*')*+
        (?:\[(?:<!--.*?-->|"[^"]*"|'[^']*'|[^\]"'])*+\]\s*)?>)
    |(?P<cut>[!?].*))""",
    re.DOTALL | re.VERBOSE,
)
_ENTITY_DECLARATION = re.compile(r"<!--.*?-->|<!ENTITY\s+(?:%\s+)?(\S+)", re.DOTALL)
_TAG = re.compile(r"<(/?)\w[^<>]*>")
_NAMED_ENTITY = re.compile(r"&(?!amp;|lt;|gt;|#)([^;<\s]+);")
# A chunk ends after a sentence or paragraph if possible, else after a word. It never ends inside
# an atomic element, which is interpreted as a whole.
_END_TAGS = [
    re.compile(rf"(?s).*</(?:[\w.-]+:)?(?:{names})>") for names in ("s|p|u|ab|lg|DOC", "w|l|seg")
]
_ATOMIC_NAMES = (
    "teiHeader",
    "front",
    "choice",
    "app",
    "note",
    "spanGrp",
    "fig",
    "fn",
    "table-wrap",
)
_ATOMIC_TAG = re.compile(rf"<(/?)(?:{'|'.join(_ATOMIC_NAMES)})(?:\s[^>]*)?>")


class _NullTarget:
    """A parser target without event handlers."""

    def close(self) -> None: ...


def iter_xml_text(source: InputFile) -> Iterator[str]:
    """Yield the text of `source`, decoded as its XML declaration says unless that is overridden."""
    if source.encoding == UTF8 and (declared := _DECLARATION.match(source.read_head()[0])):
        try:
            source = replace(source, encoding=select_encoding([], [declared[1]]))
        except KpqueryError as error:
            raise source.create_error(str(error), 1) from None
    return source.iter_text()


def iter_xml_chunks(source: InputFile, texts: Iterable[str]) -> Iterator[str]:
    """Yield `texts`, the content of `source`, as chunks of only tags and character data."""
    parts: list[str] = []
    length, next_attempt, batch_length = 0, BATCH_CHARACTERS, BATCH_CHARACTERS
    for text in _remove_non_elements(source, _check_syntax(source, texts)):
        parts.append(text)
        if (length := length + len(text)) < next_attempt:
            continue
        text = "".join(parts)
        if end := _find_chunk_end(text):
            yield text[:end]
            batch_length = min(
                batch_length + batch_length // 8, _MAX_BATCH_GROWTH * BATCH_CHARACTERS
            )
        elif length > limits.MAX_RECORD_BYTES:
            limit = limits.MAX_RECORD_BYTES // limits.MB
            raise source.create_error(f"no sentence or paragraph ends within {limit} MB")
        parts, length = [text[end:]], length - end
        next_attempt = max(batch_length, min(2 * length, limits.MAX_RECORD_BYTES + 1))
    yield "".join(parts)


def create_depth_error(
    source: InputFile, texts: Iterable[str], line: int | None = None
) -> InputError:
    cause = f"elements are nested more than {limits.MAX_DEPTH} deep"
    return source.create_error(cause, line or _find_excess_depth(texts))


def _find_excess_depth(texts: Iterable[str]) -> int | None:
    """Return the line of `texts` on which the nesting limit is exceeded."""
    depth, line = 0, 1
    for text in texts:
        for tag in _TAG.finditer(text):
            depth += -1 if tag[1] else not tag[0].endswith("/>")
            if depth > limits.MAX_DEPTH:
                return line + text.count("\n", 0, tag.start())
        line += text.count("\n")
    return None


def _check_syntax(source: InputFile, texts: Iterable[str]) -> Iterator[str]:
    parser = etree.XMLParser(
        target=cast(Any, _NullTarget()),
        encoding=UTF8,
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
    )
    text = ""
    try:
        for text in texts:
            for start in range(0, len(text), limits.MB):  # libxml2 buffers at most 10 MB
                parser.feed(text[start : start + limits.MB].encode())
            yield text
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = error.msg.rpartition(", line ")[0].strip() or error.msg
        if _find_excess_depth([text]):  # a likelier cause than the mismatched end tag
            raise create_depth_error(source, [], error.lineno) from None
        raise source.create_error(f"not valid XML: {cause}", error.lineno or 1) from None


def _remove_non_elements(source: InputFile, texts: Iterable[str]) -> Iterator[str]:
    """Remove comments, instructions and the DOCTYPE, and escape CDATA sections."""
    pending, line = "", 1

    def reject_entity(name: str) -> KpqueryError:
        cause = f"the entity &{name}; is not expanded; replace it with its text"
        offset = max(raw_text.find(f"&{name};"), 0)
        return source.create_error(cause, line + raw_text.count("\n", 0, offset))

    def replace_construct(match: re.Match[str]) -> str:
        nonlocal pending
        if names := list(filter(None, _ENTITY_DECLARATION.findall(match["doctype"] or ""))):
            raise reject_entity(names[0])
        if match["cut"]:
            pending = match[0]
        return escape(match["data"] or "", quote=False)

    for text in texts:
        raw_text = pending + text
        tail_start = len(raw_text) - raw_text.endswith("<")
        if (ampersand := raw_text.rfind("&", -40)) >= 0 and ";" not in raw_text[ampersand:]:
            tail_start = ampersand
        text, tail, pending = raw_text[:tail_start], raw_text[tail_start:], ""
        if "!" in text or "?" in text:
            text = _NON_ELEMENT.sub(replace_construct, text)
        pending += tail
        for name in _NAMED_ENTITY.findall(text) if "&" in text else ():
            if f"{name};" not in html5:  # JATS and TEI DTDs declare the same names as HTML
                raise reject_entity(name)
        line += raw_text.count("\n", 0, len(raw_text) - len(pending))
        yield text


def _find_chunk_end(text: str) -> int:
    """Return the last offset at which `text` can be split, or 0."""
    for end_tag in _END_TAGS[: 2 if len(text) > limits.MAX_RECORD_BYTES // 4 else 1]:
        end = len(text)
        while match := end_tag.match(text, 0, end):
            if (end := _exclude_open_elements(text, match.end())) == match.end():
                return end
    return 0


def _exclude_open_elements(text: str, end: int) -> int:
    """Return the start of the outermost atomic element that is open at `end`, or else `end`."""
    starts: list[int] = []
    # polars scans several times faster than `re`, and most chunks have none of these elements.
    if pl.Series([text]).str.contains(f"<(?:{'|'.join(_ATOMIC_NAMES)})").item():
        for match in _ATOMIC_TAG.finditer(text, 0, end):
            if match[1]:
                del starts[-1:]
            elif not match[0].endswith("/>"):
                starts.append(match.start())
    return starts[0] if starts else end

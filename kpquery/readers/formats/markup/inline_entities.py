"""Text with entities as inline elements, as in MUC, OntoNotes and Stanford NER's inlineXML.

Such files are rarely well-formed XML, so they are converted to it first.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from html.entities import html5

import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import MAIN_LAYER
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.markup.vocabulary import Vocabulary, get_first_text
from kpquery.readers.formats.markup.xml_corpus import XmlCorpusReader
from kpquery.readers.options import ReadOptions
from kpquery.readers.xml_events import EventBatch
from kpquery.readers.xml_stream import iter_xml_text
from kpquery.util.arrays import IntArray

_ENTITY_NAMES = (
    "(?i:[ep]namex|numex|timex[23]?|persName|placeName|orgName)|PERS?|PERSON|LOC|LOCATION|ORG"
    "|ORGANI[SZ]ATION|MISC|GPE|NE|ENT|ENTITY|PHI"
)
_LABELLED_NAMES = "(?i:ne|ent|entity|name|em|term|cons|category|mention|rs|phi)"
_LABEL_ATTRIBUTES = ("type", "label", "categ", "class", "sem")
_ENTITY = re.compile(
    rf"<(?:b_)?({_ENTITY_NAMES})(?:\s[^<>]*)?>[^\n]*?\w[^\n]*?<(?:/|e_)\1>"
    rf"|<({_LABELLED_NAMES})(?=[\s=])[^<>]*?(?:(?i:type|label|categ|sem)=|(?<=y)=)[^<>]*>[^\n]+?</\2>"
)
_CUSTOM_ENTITY = re.compile(r"(?<![>\n])\s<([A-Z][A-Z_-]{2,}|[A-Z][a-z]{3,})>[^<>\n]{1,80}</\1>")
_QUOTED_CODE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`")
_ABOUT_MARKUP = re.compile(r"(?i)\b(?:tag(?:s|ged)?|markup|xml|sgml|html|elements?|annotat\w+)\b")
_MAX_CHARACTERS_PER_ENTITY = 300  # in a text about markup, fewer entities are examples
_MAX_EXAMPLES = 2

_DOCUMENTS = ("DOC", "doc", "document", "DOCUMENT")
_METADATA = ("DOCNO", "DOCID", "DOCTYPE", "DATE_TIME", "DATETIME", "STORYID", "docno", "docid")
_BLOCKS = (
    "p|div|h[1-6]|li|ul|ol|tr|td|th|table|turn|te?xt|body|html|head(?:line|er)?|hl|title|slug|dateline"
    "|subcorpus|preamble|trailer|corpus|root|set|docs|documents|article|articleinfo|abstract|timeml|section"
)
_STYLES = "b|i|u|a|sub|sup|font|strong|small|q"
_REPLACEMENTS = [
    (r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " "),
    (r"<\?[^>\n]*>|<!DOCTYPE[^>\[\n]*>", ""),
    (r"<b_((?i:enamex|numex|timex))", r"<\1"),
    (r"<e_((?i:enamex|numex|timex))>", r"</\1>"),
    (r"<(\w+)=", r"<\1 type="),
    (rf"</?(?i:{_BLOCKS})(?:\s[^<>\n]*)?/?>", "<p/>"),  # SGML may omit their end tags
    (r"<(?i:br)\s*/?>", " "),
    (rf"</?(?:{_STYLES})(?:\s[^<>\n]*)?>", ""),
    (r"\]\]>", "]]&gt;"),
]
_TAG = re.compile(
    r"<(?:(/?)([A-Za-z][\w.-]*)((?:\s+[\w:.-]+\s*=\s*(?:\"[^\"<]*\"|'[^'<]*'|[^\s<>\"']+?))*)\s*(/?)>|!--(?s:.*?)-->)?"
)
_END_TAG = re.compile(r"<(?:/|e_)([\w.-]+)\s*>")
_ATTRIBUTE = re.compile(r"([\w:.-]+)\s*=\s*(\"[^\"]*\"|'[^']*'|\S+)")
_AMPERSAND = re.compile(r"&(#\d+;|#x[\da-fA-F]+;|\w+;)?")


class InlineVocabulary(Vocabulary):
    def iter_text(self, source: InputFile) -> Iterator[str]:
        # A tag is text, such as <unk>, unless the file has its end tag.
        paired_names = {*_DOCUMENTS, *self.sentences}
        for text in _iter_whole_lines(replace(source, on_read=None)):
            paired_names.update(_END_TAG.findall(text))
        yield "<inline>"
        for text in _iter_whole_lines(source):
            for pattern, replacement in _REPLACEMENTS:
                text = re.sub(pattern, replacement, text)
            yield _convert_tags(_AMPERSAND.sub(_convert_reference, text), paired_names)
        yield "</inline>"

    def get_layers(self, batch: EventBatch) -> Mapping[str, str]:
        """Every element is an entity, unless it has another role or encloses one that has."""
        roles = ("inline", *self.documents, *self.sentences, *self.blocks, *self.hidden)
        inner, names = batch.find_elements(*roles), set(batch.list_names()) - {"", *roles}
        elements = batch.find_elements(*names)
        is_container = inner.searchsorted(batch.ends.take(elements)) > inner.searchsorted(elements)
        is_container |= elements < batch.reopened_count
        containers = set(batch.get_names(elements[is_container]))
        names -= {name for name in containers if not re.fullmatch(_ENTITY_NAMES, name)}
        if "ENAMEX" in map(str.upper, names):  # in MUC, <DATE> and <NWORDS> are header fields
            names = {name for name in names if _is_labelled(batch, name)}
        return dict.fromkeys(names, MAIN_LAYER)

    def describe_documents(self, batch: EventBatch, documents: IntArray) -> list[pl.Series]:
        ids = get_first_text(
            batch, documents, batch.find_elements("DOCNO", "DOCID", "docno", "docid")
        )
        for name in ("docno", "docid", "id"):
            ids = ids.fill_null(batch.get_attribute(documents, name))
        return [ids.alias("id")]


def _is_labelled(batch: EventBatch, name: str) -> bool:
    """Return whether `name` is an entity tag, or any element with it has a label attribute."""
    if re.fullmatch(_ENTITY_NAMES, name):
        return True
    elements = batch.find_elements(name)
    return any(batch.get_attribute(elements, key).count() for key in _LABEL_ATTRIBUTES)


def _iter_whole_lines(source: InputFile) -> Iterator[str]:
    """Yield the text of `source` in pieces that split no tag."""
    pending = ""
    for text in iter_xml_text(source):
        text = pending + text
        end = text.rfind("\n") + 1 or text.rfind(". ") + 1
        yield text[:end]
        if len(pending := text[end:]) > limits.MAX_LINE_BYTES:
            raise source.create_error(
                f"no line or sentence ends within {limits.MAX_LINE_BYTES // limits.MB} MB"
            )
    yield pending


def _convert_reference(match: re.Match[str]) -> str:
    name = (match[1] or "").lower() if match[1] in ("AMP;", "LT;", "GT;") else match[1] or ""
    if name.startswith("#"):
        return match[0]
    return "".join(f"&#{ord(c)};" for c in html5[name]) if name in html5 else f"&amp;{name}"


def _convert_tags(text: str, paired_names: set[str]) -> str:
    """Quote the attributes of the tags with `paired_names`, and escape every other `<`."""

    @cache
    def convert_tag(tag: str) -> str:
        match = _TAG.match(tag)
        assert match
        closing, name, attributes, empty = match.groups()
        if tag.startswith("<!--"):
            return "\n" * tag.count("\n")
        if not name or not (
            empty or name in paired_names or (re.fullmatch(_ENTITY_NAMES, name) and attributes)
        ):
            return f"&lt;{tag[1:]}"
        values = {key.lower(): value for key, value in _ATTRIBUTE.findall(attributes)}
        quoted = (f" {k}={v}" if v[0] in "\"'" else f' {k}="{v}"' for k, v in values.items())
        return f"<{closing}{name}{''.join(quoted)}{'\n' * tag.count('\n')}{empty}>"

    return _TAG.sub(lambda match: convert_tag(match[0]), text)


VOCABULARY = InlineVocabulary(
    documents=_DOCUMENTS,
    sentences=("s", "S", "sentence"),
    blocks=("p",),
    hidden=(*_METADATA, "bibliomisc", "ANNOTATION"),
    label_attributes=_LABEL_ATTRIBUTES,
    keeps_line_breaks=True,
)


def recognise_content(head: list[str]) -> bool:
    text = "\n".join(line[:2000] for line in head)
    if re.match(r"\s*(?:\{\s*\"|\[\s*[{\[]|# (?:sent_id|text|newdoc))", text):
        return False
    text = _QUOTED_CODE.sub("", text)
    count = len(_ENTITY.findall(text))
    if not count and (count := len(_CUSTOM_ENTITY.findall(text))) <= _MAX_EXAMPLES:
        return False
    is_dense = count > _MAX_EXAMPLES and len(text) < _MAX_CHARACTERS_PER_ENTITY * count
    return (
        is_dense
        or text.lstrip().startswith("<")
        or not _ABOUT_MARKUP.search(re.sub("<[^<>]*>", "", text))
    )


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    XmlCorpusReader(VOCABULARY, [file.source for file in files], builder).read_sources()

"""TEI, as running text or with tokens marked by `<w>` and `<pc>`."""

import re
from collections import Counter

import numpy as np
import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import KEYPHRASES, MAIN_LAYER
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.markup.standoff import StandoffReader, has_span_elements
from kpquery.readers.formats.markup.vocabulary import (
    Vocabulary,
    collect_values,
    find_children,
    get_first_text,
)
from kpquery.readers.formats.markup.xml_corpus import XmlCorpusReader
from kpquery.readers.options import ReadOptions
from kpquery.readers.xml_events import EventBatch
from kpquery.util.arrays import BoolArray, IntArray, mark_changes

_NAMES = ("name", "persName", "placeName", "orgName", "geogName", "rs")
_MAX_INCLUDES = 5  # named in notes
_VERTICAL_LINE = re.compile(r"[^<\s][^<\t]*\t[^<\s][^<]*")


class TeiVocabulary(Vocabulary):
    def flag_hidden(self, batch: EventBatch, note_counts: Counter[str]) -> BoolArray:
        is_hidden = super().flag_hidden(batch, note_counts)
        is_header = batch.flag_inside(batch.find_elements("teiHeader"))
        is_hidden |= is_header & ~batch.flag_inside(batch.find_elements("abstract"))
        is_hidden |= batch.flag_inside(_find_unread_variants(batch))
        # Whitespace between alternatives is indentation, which must not split a word.
        groups = batch.find_elements("choice", "subst")
        children = find_children(batch, "choice", *batch.list_names()) if len(groups) else groups
        gaps = np.append(groups, batch.ends.take(children))
        is_hidden[gaps[~batch.get_texts(gaps).str.contains(r"\S").to_numpy()]] = True
        includes = batch.find_elements("include")
        for target in batch.get_attribute(includes[~is_header.take(includes)], "href")[
            :_MAX_INCLUDES
        ]:
            note_counts[f"xi:include was not followed; open the directory to read {target}"] += 1
        return is_hidden

    def describe_documents(self, batch: EventBatch, documents: IntArray) -> list[pl.Series]:
        titles, terms = (
            find_children(batch, "titleStmt", "title"),
            find_children(batch, "keywords", "term"),
        )
        # The innermost xml:lang applies: of <text>, else of <TEI>, else of the corpus.
        elements = batch.find_elements("TEI", "TEI.2", "text")
        languages = collect_values(documents, elements, batch.get_attribute(elements, "lang"))
        roots = batch.find_elements("teiCorpus")
        inherited = batch.get_attribute(roots, "lang").extend_constant(None, 1)
        owners = roots.searchsorted(documents) - 1
        is_inside = np.append(batch.ends.take(roots), 0).take(owners) > documents
        inherited = inherited.gather(np.where(is_inside, owners, -1))
        return [
            batch.get_attribute(documents, "id"),
            languages.list.last().fill_null(inherited).alias("language"),
            get_first_text(batch, documents, titles).alias("title"),
            collect_values(documents, terms, batch.get_inner_texts(terms)).alias(KEYPHRASES),
        ]


def _find_unread_variants(batch: EventBatch) -> IntArray:
    """Return the readings of each `<app>`, except its `<lem>`, or else its first `<rdg>`."""
    readings = batch.find_elements("lem", "rdg")
    entries = batch.find_parents(readings)
    while (is_grouped := batch.flag_named(entries, "rdgGrp")).any():
        entries[is_grouped] = batch.find_parents(entries[is_grouped])
    order = np.lexsort((batch.flag_named(readings, "rdg"), entries))
    return np.sort(readings[order][~mark_changes(entries[order])])


VOCABULARY = TeiVocabulary(
    documents=("TEI", "TEI.2"),
    tokens=("w", "pc", "c"),
    sentences=("s",),
    blocks=(
        "text", "front", "body", "back", "abstract", "div", "div1", "div2", "div3", "p", "ab", "u",
        "head", "lg", "sp", "speaker", "list", "item", "table", "cell", "opener", "closer",
        "salute", "signed", "dateline", "byline", "trailer", "titlePart", "docAuthor", "docImprint",
        "castItem", "biblStruct", "entry", "epigraph", "argument", "postscript",
    ),
    separators=("l", "addrLine", "stage", "label", "space", "pause", "vocal", "surname"),
    floats=("note", "figure"),
    structures=("div", "p", "u", "seg", "sp", "head", "l", "lg", "note"),
    hidden=(
        "standOff", "spanGrp", "span", "interpGrp", "del", "fs", "linkGrp", "fw", "figDesc", "desc",
        "facsimile", "binaryObject", "wit", "witDetail", "include", "listBibl",
    ),
    choices=("choice",),
    layers=dict.fromkeys(_NAMES, MAIN_LAYER) | {"term": "term"},
    label_attributes=("type", "ana"),
    unread_annotations=(
        "linkGrp", "fs", "interp", "annotation", "date", "time", "num", "measure", "phr", "cl",
    ),
)  # fmt: skip


def recognise_content(head: list[str]) -> bool:
    """A vertical file may have a TEI root element, but its tokens are lines with columns."""
    return sum(map(bool, map(_VERTICAL_LINE.fullmatch, head))) < 0.3 * len(head)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    sources = [file.source for file in files]
    reader_class = StandoffReader if any(map(has_span_elements, sources)) else XmlCorpusReader
    reader_class(VOCABULARY, sources, builder).read_sources()

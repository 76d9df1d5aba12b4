"""The XML editions of the British National Corpus: 1994, and the tagged one of 2014."""

import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.markup.vocabulary import (
    Vocabulary,
    collect_values,
    find_children,
    get_first_text,
)
from kpquery.readers.formats.markup.xml_corpus import XmlCorpusReader
from kpquery.readers.options import ReadOptions
from kpquery.readers.xml_events import EventBatch
from kpquery.util.arrays import IntArray


class BncVocabulary(Vocabulary):
    def describe_documents(self, batch: EventBatch, documents: IntArray) -> list[pl.Series]:
        texts, titles = (
            batch.find_elements("wtext", "stext"),
            find_children(batch, "titleStmt", "title"),
        )
        text_types = collect_values(documents, texts, batch.get_attribute(texts, "type"))
        return [
            batch.get_attribute(documents, "id"),
            get_first_text(batch, documents, titles).alias("title"),
            text_types.list.first().alias("type"),
            get_first_text(batch, documents, batch.find_elements("classCode")).alias("genre"),
        ]

    def derive_attributes(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        return {"lemma": columns["hw"]} if "hw" in columns else {}


VOCABULARY = BncVocabulary(
    documents=("bncDoc", "text"),
    tokens=("w", "c"),
    sentences=("s",),
    blocks=("p", "u", "head"),
    structures=("div", "p", "u", "sp", "head", "l", "lg", "note", "item", "quote"),
    hidden=("teiHeader", "header"),
    layers={"mw": "mw"},
    label_attributes=("c5",),
)


def recognise_content(head: list[str]) -> bool:
    return True  # the signature matched the root element


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    builder.languages.add("en")
    XmlCorpusReader(VOCABULARY, [file.source for file in files], builder).read_sources()

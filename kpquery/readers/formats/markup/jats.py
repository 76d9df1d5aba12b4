"""JATS and NLM journal articles: the title, abstract and body, with the keywords as gold."""

from collections import Counter

import numpy as np
import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import KEYPHRASES, MAIN_LAYER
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
from kpquery.util.arrays import BoolArray, IntArray

# Groups of abbreviations or classification codes, which do not describe the topic in words.
_CODE_GROUP = r"(?i)abbrev|jel|pacs|msc|classif|organism|code"
_ATTACHMENTS = ("sub-article", "response")  # reviews and translations


class JatsVocabulary(Vocabulary):
    def flag_hidden(self, batch: EventBatch, note_counts: Counter[str]) -> BoolArray:
        texts = np.append(
            batch.find_elements("abstract", "body", "floats-group"), _find_titles(batch)
        )
        is_hidden = super().flag_hidden(batch, note_counts) | ~batch.flag_inside(texts)
        attachments = batch.find_elements(*_ATTACHMENTS)
        note_counts["sub-articles that were not read"] += int(
            (attachments >= batch.reopened_count).sum()
        )
        keywords, is_gold = _find_keywords(batch)
        note = "keywords dropped because they are codes or in another language"
        note_counts[note] += len(keywords) - int(is_gold.sum())
        return is_hidden

    def describe_documents(self, batch: EventBatch, documents: IntArray) -> list[pl.Series]:
        keywords, is_gold = _find_keywords(batch)
        keywords, ids = (
            keywords[is_gold],
            _exclude_attachments(batch, batch.find_elements("article-id")),
        )
        dois, years = (
            ids[batch.match_attribute(ids, "pub-id-type", ["doi"])],
            find_children(batch, "pub-date", "year"),
        )
        fields = {
            "title": _find_titles(batch),
            "doi": dois,
            "journal": batch.find_elements("journal-title"),
            "year": years,
        }
        return [
            batch.get_attribute(documents, "lang").alias("language"),
            *(get_first_text(batch, documents, fields[name]).alias(name) for name in fields),
            collect_values(documents, keywords, batch.get_inner_texts(keywords)).alias(KEYPHRASES),
        ]


def _find_titles(batch: EventBatch) -> IntArray:
    return _exclude_attachments(
        batch, find_children(batch, "title-group", "article-title", "subtitle")
    )


def _exclude_attachments(batch: EventBatch, elements: IntArray) -> IntArray:
    return elements[~batch.flag_inside(batch.find_elements(*_ATTACHMENTS)).take(elements)]


def _find_keywords(batch: EventBatch) -> tuple[IntArray, BoolArray]:
    """Return the articles' keywords, and which of them are gold."""
    keywords = _exclude_attachments(batch, batch.find_elements("kwd"))
    keywords = keywords[batch.flag_inside(batch.find_elements("article-meta")).take(keywords)]
    groups, articles = batch.find_parents(keywords), batch.find_elements("#file", "article")
    owners = articles.take(articles.searchsorted(keywords) - 1)
    languages = [
        batch.get_attribute(e, "lang").str.head(2).str.to_lowercase() for e in (groups, owners)
    ]
    is_translation = (languages[0] != languages[1].fill_null("en")).fill_null(False).to_numpy()
    # Without a declared language, the only keywords of an article are taken to be in its language.
    is_translation = is_translation & (
        languages[1].is_not_null().to_numpy() | np.isin(owners, owners[~is_translation])
    )
    is_code = (
        batch.get_attribute(groups, "kwd-group-type").str.contains(_CODE_GROUP).fill_null(False)
    )
    return keywords, ~(is_translation | is_code.to_numpy())


VOCABULARY = JatsVocabulary(
    documents=("article",),
    blocks=(
        "article-title", "subtitle", "abstract", "body", "sec", "title", "p", "label", "caption",
        "list-item", "def-item", "td", "th", "disp-quote", "attrib", "speech", "preformat",
    ),
    separators=("xref", "break", "disp-formula", "inline-formula", "verse-line", "term"),
    floats=("fig", "table-wrap", "fn", "boxed-text"),
    structures=("abstract", "body", "sec", "p", "fig", "fn"),
    hidden=(
        *_ATTACHMENTS, "kwd-group", "ref-list", "tex-math", "annotation", "annotation-xml",
        "object-id", "alt-text", "long-desc", "permissions", "sec-meta",
    ),
    layers={"named-content": MAIN_LAYER},
    label_attributes=("content-type",),
)  # fmt: skip


def recognise_content(head: list[str]) -> bool:
    return True  # the signature matched the root element


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    XmlCorpusReader(VOCABULARY, [file.source for file in files], builder).read_sources()

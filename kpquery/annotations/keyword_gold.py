"""Each document's gold keyphrases, from its metadata or its keyword line."""

import re
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

from kpquery.annotations.keyword_lines import KeywordLine, find_keyword_lines
from kpquery.index.regions import KEYPHRASES
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.util.arrays import HashArray

_VARIANT_SEPARATOR = re.compile(r"(?<=\w\w)\+(?=\w\w)")
_WORD_PREFIX = re.compile(r"\b\w{3}")


@dataclass(frozen=True, slots=True)
class KeywordGold:
    phrase_lists: list[list[str] | None]  # per document; None if it is unannotated
    hidden_spans: Spans  # the keyword lines, in corpus positions; they would leak the gold


def get_keyword_gold(store: Store) -> KeywordGold:
    """Return the cached gold of `store`. Keyword lines are the gold of unannotated documents."""
    return store.get_or_compute(KeywordGold, lambda: _collect_keywords(store))


def split_variants(phrase: str) -> list[str]:
    """Split a gold `phrase` into variants: `rate of flow+flow rate` has two, `C++` has one."""
    variants = _VARIANT_SEPARATOR.split(phrase)
    # A plus also joins names, as in `DVD+RW`. Variants are paraphrases of each other.
    prefixes = [set(_WORD_PREFIX.findall(variant.casefold())) for variant in variants]
    is_paraphrase = all(" " in variant.strip() for variant in variants) or (
        " " in phrase and set.intersection(*prefixes)
    )
    return variants if is_paraphrase else [phrase]


def _collect_keywords(store: Store) -> KeywordGold:
    lists, lines = store.documents.table[KEYPHRASES].to_list(), find_keyword_lines(store)
    gold_lines = (line for line in lines if line.phrases and lists[line.document] is None)
    by_document = {i: list(group) for i, group in groupby(gold_lines, attrgetter("document"))}
    for index, document_lines in by_document.items():
        lists[index] = _select_main_language_line(store, document_lines).phrases
    starts, ends = np.array([(line.start, line.end) for line in lines], np.int64).reshape(-1, 2).T
    return KeywordGold(lists, Spans(starts.copy(), ends.copy()))


def _select_main_language_line(store: Store, lines: list[KeywordLine]) -> KeywordLine:
    """Return the line whose words are most frequent in the document. Others are translations."""
    if len(lines) == 1:
        return lines[0]

    def hash_words(start: int, end: int) -> HashArray:
        forms, word_ids = store.word_forms, store.word.ids[start:end]
        return forms.phrase_hashes.hashes.take(word_ids[forms.is_word.take(word_ids)])

    spans, index = store.documents.spans, lines[0].document
    text = np.sort(hash_words(spans.starts[index], spans.ends[index]))

    def compute_mean_log_frequency(line: KeywordLine) -> float:
        hashes = hash_words(line.start, line.end)
        return float(np.log(text.searchsorted(hashes, "right") - text.searchsorted(hashes)).mean())

    return max(lines, key=compute_mean_log_frequency)

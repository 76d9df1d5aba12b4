"""Detecting the keyword lines of papers, without using the gold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kpquery.annotations.keyword_lists import HEADINGS, parse_keyword_list
from kpquery.index.running_text import TokenLayout
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.text.languages import Language
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import IntArray, isin_sorted

_TOKENS_BEFORE = 60
_TOKENS_AFTER = 300
_BATCH_SIZE = 1000


@dataclass(frozen=True, slots=True)
class KeywordLine:
    document: int
    start: int
    end: int
    phrases: list[str]


def find_keyword_lines(store: Store) -> list[KeywordLine]:
    """Return the keyword lines of `store`, sorted and non-overlapping."""
    positions = _find_heading_candidates(store)
    lines: list[KeywordLine] = []
    for first in range(0, len(positions), _BATCH_SIZE):
        for line in _parse_lines(store, positions[first : first + _BATCH_SIZE]):
            if lines and line.start < lines[-1].end:  # truncate the previous list at this heading
                lines[-1] = replace(lines[-1], end=line.start)
            lines.append(line)
    return [line for line in lines if line.end > line.start]


def _find_heading_candidates(store: Store) -> IntArray:
    """Return the positions of heading words that are capitalised or line-initial."""
    word = store.word
    word_ids = store.word_forms.match_forms(f"(?i)^(?:{'|'.join(HEADINGS)})").nonzero()[0]
    pattern = "|".join(f"(?:{first})(?:{rest})?" for first, rest in HEADINGS.items())
    is_heading = word.lexicon.gather(word_ids).str.contains(f"(?i)^(?:{pattern})$")
    word_ids = word_ids[is_heading.to_numpy()]
    frequent_positions = [
        word.get_bitset(form, 0, store.token_count).to_positions()
        for form in np.intersect1d(word_ids, word.frequent_ids, assume_unique=True).tolist()
        if not word.has_postings(form)
    ]
    positions = np.sort(np.concatenate([word.get_postings(word_ids), *frequent_positions]))
    is_capitalised = word.get_values(positions).str.contains(r"^\p{Lu}").to_numpy()
    return np.asarray(positions[is_capitalised | (store.spacing.take(positions) >= Spacing.LINE)])


def _parse_lines(store: Store, positions: IntArray) -> Iterator[KeywordLine]:
    indices = store.documents.spans.locate_positions(positions)
    documents = store.documents.spans[indices]
    starts = np.maximum(positions - _TOKENS_BEFORE, documents.starts)
    windows = Spans(starts, np.minimum(positions + _TOKENS_AFTER, documents.ends))
    texts = _render_windows(store, windows)
    word, stop_words = store.word, {*store.language.stop_words, *Language("en").stop_words}
    for index, start, position, (text, _, offsets) in zip(
        indices.tolist(), starts.tolist(), positions.tolist(), texts, strict=True
    ):
        ends = offsets.ends
        offset = int(ends[position - start]) - len(word.lexicon[int(word.ids[position])])
        if parsed := parse_keyword_list(text, offset, stop_words):
            first, end = (start + ends.searchsorted((parsed.start, parsed.end), "right")).tolist()
            yield KeywordLine(index, first, end, parsed.phrases)


def _render_windows(store: Store, windows: Spans) -> Iterator[tuple[str, pl.Series, Spans]]:
    layout = TokenLayout(store, windows, line_breaks=True)
    # A treebank has no line breaks, so an unpunctuated sentence boundary counts as one.
    is_sentence_start = isin_sorted(layout.positions, store.sentences.spans.starts)
    follows_word = store.word_forms.is_word.take(store.word.ids.take(layout.positions - 1))
    layout.spacing[is_sentence_start & follows_word & (layout.spacing > 0)] = Spacing.PARAGRAPH
    return layout.iter_texts()

"""The running text of XML without token elements."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kpquery.index.spans import Spans
from kpquery.readers.formats.markup.vocabulary import Vocabulary
from kpquery.readers.xml_events import EventBatch
from kpquery.text.tokenizer import Tokens, tokenize_texts
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, concat_ranges

LINE_BREAKS = ("lb", "pb", "cb")
_HYPHEN = r"[-‐\u00ad¬⸗]"
_CONJUNCTION = r"^\s*(?:and|or|und|oder|et|ou)\s"


@dataclass(frozen=True, slots=True)
class RunningText:
    tokens: Tokens
    events: IntArray  # those that the text was built from
    offsets: Spans  # the character range of each of their texts

    @classmethod
    def from_events(
        cls,
        batch: EventBatch,
        events: IntArray,
        is_visible: BoolArray,
        vocabulary: Vocabulary,
        document_names: tuple[str, ...],
    ) -> RunningText:
        texts = batch.get_texts(events).scatter((~is_visible.take(events)).nonzero()[0], "")
        if not vocabulary.keeps_line_breaks:
            texts = texts.str.replace_all("\n", " ", literal=True)
        separators = np.zeros(len(batch) + 1, np.uint8)
        blocks = batch.find_elements(*vocabulary.blocks, *vocabulary.floats, *document_names)
        spaced = batch.find_elements(*vocabulary.separators, *vocabulary.sentences, *LINE_BREAKS)
        for code, elements in ((1, spaced), (2, blocks)):
            elements = elements[is_visible.take(elements)]
            separators[elements] = separators[batch.ends.take(elements)] = code
        texts, joined_breaks = join_broken_words(batch, events, texts, joins_at_hyphens=True)
        separators[joined_breaks] = 0
        floats = batch.find_elements(*vocabulary.floats)
        order, moved = order_floats_last(batch, events, floats, separators[:-1] == 2)
        separators[batch.ends.take(moved)] = 0  # the interrupted text continues
        separators[moved[batch.ends.take(moved) > moved]] = 2
        texts = pl.Series(["", " ", "\n\n"]).gather(separators.take(events)) + texts
        lengths = texts.str.len_chars().to_numpy().astype(np.int64)
        starts = np.empty(len(events), np.int64)
        starts[order] = compute_offsets(lengths.take(order))[:-1]
        tokens = tokenize_texts(texts.gather(order).str.join(""))
        return cls(tokens, events, Spans(starts, starts + lengths))

    def locate_characters(self, elements: IntArray, ends: IntArray) -> Spans:
        """Return the character range of `elements`, whose end events are `ends`."""
        first, stop = self.events.searchsorted(elements), self.events.searchsorted(ends)
        starts = np.append(self.offsets.starts, self.offsets.ends.max(initial=0)).take(first)
        return Spans(starts, np.where(stop > first, self.offsets.ends.take(stop - 1), starts))

    def locate_tokens(self, characters: Spans) -> Spans:
        first = self.tokens.ends.searchsorted(characters.starts, "right")
        stop = self.tokens.starts.searchsorted(characters.ends)
        return Spans(first, np.where(characters.lengths > 0, stop, first))

    def count_split_tokens(self, characters: Spans) -> int:
        """Count the ranges of `characters` that start or end inside a token."""
        spans = self.locate_tokens(characters)
        spans, characters = spans[spans.lengths > 0], characters[spans.lengths > 0]
        is_split = self.tokens.starts.take(spans.starts) < characters.starts
        return int((is_split | (self.tokens.ends.take(spans.ends - 1) > characters.ends)).sum())


def join_broken_words(
    batch: EventBatch, events: IntArray, texts: pl.Series, *, joins_at_hyphens: bool
) -> tuple[pl.Series, IntArray]:
    """Remove the hyphen and whitespace around each line break that is inside a word.

    Return the new `texts` of `events`, and those line breaks.
    """
    is_break = batch.flag_named(events, *LINE_BREAKS)
    if not is_break.any():
        return texts, events[:0]
    breaks, filled = is_break.nonzero()[0], texts.str.contains(r"\S").arg_true().to_numpy()
    following = filled.searchsorted(breaks)
    is_inner = (following > 0) & (following < len(filled))
    breaks, following = breaks[is_inner], following[is_inner]
    before, after = (
        filled.take(following - 1).astype(np.int64),
        filled.take(following).astype(np.int64),
    )
    is_joined = batch.match_attribute(events.take(breaks), "break", ["no"]).copy()
    if joins_at_hyphens:
        is_hyphenated = texts.gather(before).str.contains(rf"(?:^|\p{{L}}){_HYPHEN}\s*$")
        is_hyphenated &= texts.gather(after).str.contains(r"^\s*\p{Ll}")
        is_joined |= (is_hyphenated & ~texts.gather(after).str.contains(_CONJUNCTION)).to_numpy()
    before, first_indices = np.unique(before[is_joined], return_index=True)
    after = after[is_joined].take(first_indices)
    between = concat_ranges(before + 1, after - before - 1)
    texts.scatter(before, texts.gather(before).str.replace(rf"{_HYPHEN}?\s*$", ""))
    texts.scatter(between, "")
    texts.scatter(after, texts.gather(after).str.strip_chars_start())
    joined = np.append(between, after)
    return texts, events.take(joined[is_break.take(joined)])


def order_floats_last(
    batch: EventBatch, events: IntArray, floats: IntArray, is_block_boundary: BoolArray
) -> tuple[IntArray, IntArray]:
    """Return the order of `events` in which each of `floats` precedes the next block boundary.

    Also return the floats that moved: all except those inside another float.
    """
    is_floating = batch.flag_inside(floats)
    moved = floats[~is_floating.take(floats - 1)]
    is_anchor = is_block_boundary & ~is_floating
    is_anchor[moved] = is_anchor[batch.ends.take(moved).clip(max=len(batch) - 1)] = False
    anchors = np.append(is_anchor.nonzero()[0], len(batch))
    keys = np.where(
        is_floating.take(events), 2 * anchors.take(anchors.searchsorted(events)) - 1, 2 * events
    )
    return keys.argsort(kind="stable"), moved

"""The extractors' input: corpus tokens without keyword lines, with phrase boundaries marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.extraction.lexicon import LexiconFeatures
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.index.word_columns import WordColumns
from kpquery.text.tokenizer import TOKENIZATION_VERSION, Spacing
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, concat_ranges, find_sorted


@dataclass(frozen=True, eq=False)
class TokenBatch:
    """The concatenated tokens of some segments. A segment is a document, or a block of one."""

    lexicon: LexiconFeatures
    word_ids: IntArray
    spacing: IntArray
    is_joined: BoolArray  # whether a phrase can continue into each token; one extra False
    word_positions: IntArray  # the number of words before each token, then the total
    segment_ids: IntArray  # per token
    boundaries: IntArray  # each segment's first position, then the token count

    @classmethod
    def from_chunks(cls, chunks: Sequence[TokenBatch]) -> TokenBatch:
        """Concatenate the consecutive `chunks` of one segment."""
        tails = [chunk.word_positions[1:] for chunk in chunks]
        word_positions = np.concatenate([chunks[0].word_positions[:1], *tails])
        boundaries = compute_offsets(np.array([len(chunk.word_ids) for chunk in chunks]))
        for start, end in pairwise(boundaries):
            word_positions[start + 1 : end + 1] += word_positions[start]
        return cls(
            chunks[0].lexicon,
            np.concatenate([chunk.word_ids for chunk in chunks]),
            np.concatenate([chunk.spacing for chunk in chunks]),
            np.concatenate([*(chunk.is_joined[:-1] for chunk in chunks), [False]]),
            word_positions,
            np.zeros(boundaries[-1], np.uint16),
            boundaries[[0, -1]],
        )

    @cached_property
    def word_counts(self) -> IntArray:
        """The number of words in each segment."""
        return np.diff(self.word_positions.take(self.boundaries))

    @cached_property
    def line_lengths(self) -> IntArray:
        """The number of tokens in each token's line, capped at 255."""
        lengths = np.diff((self.spacing >= Spacing.LINE).nonzero()[0], append=len(self.spacing))
        return lengths.clip(max=255).astype(np.uint8).repeat(lengths)

    def count_words_before(self, positions: IntArray, segment_ids: IntArray) -> IntArray:
        segment_starts = self.word_positions.take(self.boundaries)
        return self.word_positions.take(positions) - segment_starts.take(segment_ids)


class TokenSource:
    """A view of a store without its keyword lines. Positions count visible tokens only."""

    def __init__(self, store: Store, tokenization: int = TOKENIZATION_VERSION) -> None:
        self.store, self._columns = store, WordColumns.from_store(store)
        self.lexicon = LexiconFeatures(self._columns.word_forms, tokenization)
        self._tokenization = tokenization
        hidden = self._columns.convert_spans(get_keyword_gold(store).hidden_spans)
        spans = self._columns.convert_spans(store.documents.spans)
        self._hidden_counts = compute_offsets(hidden.lengths)
        self._gaps = hidden.starts - self._hidden_counts[:-1]
        bounds = np.array([spans.starts, spans.ends])
        bounds -= self._hidden_counts.take(hidden.ends.searchsorted(bounds, "right"))
        self.documents = Spans(*bounds)
        self._sentence_starts = self._columns.convert_positions(store.sentences.spans.starts)

    def __reduce__(self) -> tuple[type[TokenSource], tuple[Store, int]]:
        return TokenSource, (self.store, self._tokenization)

    def precedes_possessive(self, end: int) -> bool:
        """Return whether a span of the store that ends at `end` ends inside a word."""
        return bool(find_sorted(np.array([end]), self._columns.possessives)[1][0])

    def read_batch(self, segments: Spans, is_continuation: bool = False) -> TokenBatch:
        """Read `segments`. Set `is_continuation` to read one non-initial chunk of a segment."""
        lookbehind = int(is_continuation)  # `is_joined` depends on the previous token
        columns = self._read_columns(segments.starts - lookbehind, segments.lengths + lookbehind)
        word_ids, spacing, is_joined = (column[lookbehind:] for column in columns)
        word_positions = np.zeros(len(word_ids) + 1, np.int32)
        np.cumsum(self.lexicon.is_word.take(word_ids), out=word_positions[1:])
        segment_ids = np.arange(len(segments), dtype=np.uint16).repeat(segments.lengths)
        token_columns = word_ids, spacing, is_joined, word_positions, segment_ids
        return TokenBatch(self.lexicon, *token_columns, compute_offsets(segments.lengths))

    def _read_columns(self, starts: IntArray, lengths: IntArray) -> tuple[NDArray[Any], ...]:
        """Return the `word_ids`, `spacing` and `is_joined` columns of the given token ranges."""
        positions, bounds = concat_ranges(starts, lengths), compute_offsets(lengths)
        breaks = np.append(bounds[bounds < len(positions)], _find_indices(positions, self._gaps))
        if len(self._gaps):
            positions += self._hidden_counts.take(self._gaps.searchsorted(positions, "right"))
        word_ids = self._columns.word_ids.take(positions)
        spacing = self._columns.spacing.take(positions)
        spacing[breaks] = Spacing.PARAGRAPH
        has_letters = self.lexicon.has_letters.take(word_ids)
        is_joined = np.append(has_letters & (spacing < Spacing.PARAGRAPH), False)
        is_joined[1:] &= has_letters
        is_joined[_find_indices(positions, self._sentence_starts)] = False
        return word_ids, spacing, is_joined


def _find_indices(positions: IntArray, targets: IntArray) -> IntArray:
    """Return the indices in `positions` of the `targets` that it contains. Both must be sorted."""
    if not len(positions):
        return positions
    targets = targets[slice(*targets.searchsorted((positions[0], positions[-1] + 1)))]
    indices, is_present = find_sorted(targets, positions)
    return indices[is_present]

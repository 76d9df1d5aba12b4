"""Finding and hashing the phrase occurrences in a batch of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kpquery.extraction.sorting import sort_hashes
from kpquery.extraction.token_source import TokenBatch
from kpquery.util.arrays import HashArray, IntArray

SEGMENT_BITS = 12  # a batch has at most 2**12 segments
_LENGTH_BITS = 3


@dataclass(frozen=True, slots=True)
class CandidateRules:
    """Constraints on candidates. A candidate never starts or ends with a stop word."""

    max_words: int
    max_content_words: int
    prefix_words: int = 0  # within this many words of the start, one occurrence suffices
    drops_proper_nouns: bool = False


@dataclass(frozen=True, eq=False)
class Occurrences:
    """One row per phrase occurrence, sorted by hash and then by position."""

    hashes: HashArray
    packed_spans: IntArray  # see `unpack_spans`
    segment_ids: IntArray

    @classmethod
    def from_tokens(cls, tokens: TokenBatch, rules: CandidateRules, chunk: slice) -> Occurrences:
        """Find the occurrences that start at a position in `chunk`."""
        starts = tokens.lexicon.is_content.take(tokens.word_ids[chunk]).nonzero()[0]
        starts += chunk.start
        hashes, packed_spans = _hash_phrases_at(tokens, rules, starts)
        order, hashes = sort_hashes(hashes)
        packed_spans = packed_spans.take(order)
        return cls(hashes, packed_spans, tokens.segment_ids.take(packed_spans >> _LENGTH_BITS))

    @classmethod
    def from_chunks(cls, chunks: Sequence[Occurrences], slices: Sequence[slice]) -> Occurrences:
        """Merge one slice of each of the consecutive `chunks` of a segment."""
        pairs = list(zip(chunks, slices, strict=True))
        order, hashes = sort_hashes(np.concatenate([chunk.hashes[rows] for chunk, rows in pairs]))
        packed_spans = np.concatenate([chunk.packed_spans[rows] for chunk, rows in pairs])
        return cls(hashes, packed_spans.take(order), np.zeros(len(hashes), np.uint16))

    def count_phrases(self, hashes: HashArray, segment_ids: IntArray) -> IntArray:
        if not self._has_multiple_segments:
            return self.hashes.searchsorted(hashes, "right") - self.hashes.searchsorted(hashes)
        keys = pack_sort_keys(hashes, segment_ids)
        return self._sort_keys.searchsorted(keys, "right") - self._sort_keys.searchsorted(keys)

    @cached_property
    def _has_multiple_segments(self) -> bool:
        return bool(self.segment_ids.any())

    @cached_property
    def _sort_keys(self) -> HashArray:
        return pack_sort_keys(self.hashes, self.segment_ids)


def unpack_spans(packed_spans: IntArray) -> tuple[IntArray, IntArray]:
    """Return the start positions and the lengths in `packed_spans`."""
    return packed_spans >> _LENGTH_BITS, packed_spans & (1 << _LENGTH_BITS) - 1


def pack_sort_keys(hashes: HashArray, segment_ids: IntArray) -> HashArray:
    """Return one integer per (hash, segment id) pair, with the same sort order as the pairs."""
    return np.asarray(hashes & ~np.uint64((1 << SEGMENT_BITS) - 1) | segment_ids.astype(np.uint64))


def _hash_phrases_at(
    tokens: TokenBatch, rules: CandidateRules, starts: IntArray
) -> tuple[HashArray, IntArray]:
    """Return the hashes and packed spans of the phrases at `starts`, in text order."""
    lexicon, table = tokens.lexicon, np.zeros((len(starts), rules.max_words), np.uint64)
    indices, positions = np.arange(len(starts)), starts
    hashes = table[:, 0] = lexicon.stems.hashes.take(tokens.word_ids.take(starts))
    content_counts = np.ones(len(starts), np.uint8)
    for column in range(1, rules.max_words):
        can_extend = tokens.is_joined[1:].take(positions)
        active = (can_extend & (content_counts < rules.max_content_words)).nonzero()[0]
        indices, positions = indices.take(active), positions.take(active) + 1
        word_ids = tokens.word_ids.take(positions).astype(np.intp)
        hashes = lexicon.stems.take(word_ids).append_to(hashes.take(active))
        is_content = lexicon.is_content.take(word_ids)
        content_counts = content_counts.take(active) + is_content
        table[:, column][indices] = hashes * is_content
    cells = (table.ravel() != 0).nonzero()[0]
    indices = cells // rules.max_words
    lengths = cells - indices * rules.max_words + 1
    return table.take(cells), starts.take(indices) << _LENGTH_BITS | lengths

"""Token ranges, used for hits, annotations, sentences and documents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.util import arrays
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray, mark_changes, sort_unique


@dataclass(frozen=True, slots=True, eq=False)
class Spans:
    """Half-open ranges `[start, end)`, sorted by start and then by end."""

    starts: IntArray
    ends: IntArray

    @classmethod
    def create_empty(cls) -> Spans:
        return cls(EMPTY_INTS, EMPTY_INTS)

    @classmethod
    def from_positions(cls, positions: IntArray) -> Spans:
        return cls(positions, positions + 1)

    @classmethod
    def from_unsorted(cls, starts: IntArray, ends: IntArray) -> Spans:
        """Sort and deduplicate the spans given by `starts` and `ends`."""
        length_bits = _count_length_bits(ends - starts)
        keys = sort_unique(starts << length_bits | ends - starts)
        starts = keys >> length_bits
        return cls(starts, starts + (keys & (1 << length_bits) - 1))

    @classmethod
    def from_union(cls, groups: Iterable[Spans]) -> Spans:
        all_groups = [cls.create_empty(), *groups]
        starts = np.concatenate([spans.starts for spans in all_groups])
        return cls.from_unsorted(starts, np.concatenate([spans.ends for spans in all_groups]))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, indices: BoolArray | IntArray | slice) -> Spans:
        if not isinstance(indices, slice) and indices.dtype == bool:
            indices = indices.nonzero()[0]  # faster than two boolean indexing operations
        return Spans(self.starts[indices], self.ends[indices])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    @property
    def lengths(self) -> IntArray:
        return self.ends - self.starts

    @property
    def is_disjoint(self) -> bool:
        return bool((self.ends[:-1] <= self.starts[1:]).all())

    def shift_by(self, distance: int) -> Spans:
        return Spans(self.starts + distance, self.ends + distance)

    def to_bitset(self, size: int) -> Bitset:
        """Return the positions that any span covers, as a bitset of `size` tokens."""
        if (self.lengths == 1).all():
            return Bitset.from_positions(self.starts, size)
        disjoint = self if self.is_disjoint else self.merge_overlaps()
        start_bits = Bitset.from_positions(disjoint.starts, size)
        return (start_bits ^ Bitset.from_positions(disjoint.ends, size)).compute_prefix_xor()

    def clip_to(self, start: int, end: int) -> Spans:
        """Return the parts of these spans, which are not nested, from `start` to `end`."""
        spans = self[self.ends.searchsorted(start, "right") : self.starts.searchsorted(end)]
        return Spans(np.maximum(spans.starts, start), np.minimum(spans.ends, end))

    def merge_overlaps(self) -> Spans:
        max_ends = np.maximum.accumulate(self.ends)
        is_first = self.starts >= np.append(-1, max_ends[:-1])
        return Spans(self.starts[is_first], max_ends[np.roll(is_first, -1)])

    def drop_nested(self) -> Spans:
        """Return the spans that no other span contains."""
        longest = self[np.roll(mark_changes(self.starts), -1)]
        return longest[mark_changes(np.maximum.accumulate(longest.ends))]

    def find_common(self, others: Spans) -> tuple[BoolArray, BoolArray]:
        """Return a mask of `self` and a mask of `others` that select their common spans."""
        if len(self) > len(others):
            return others.find_common(self)[::-1]
        length_bits = max(_count_length_bits(spans.lengths) for spans in (self, others))
        keys, other_keys = (spans.starts << length_bits | spans.lengths for spans in (self, others))
        indices, mask = arrays.find_sorted(keys, other_keys)
        other_mask = np.zeros(len(others), bool)
        other_mask[indices[mask]] = True
        return mask, other_mask

    def is_within(self, others: Spans) -> BoolArray:
        """Return a mask of the spans that one of `others` contains."""
        return others._compute_max_ends(self.starts + 1) >= self.ends

    def is_within_outermost(self, others: Spans) -> BoolArray:
        """Like `is_within`, in time independent of the number of `others`, which are not nested."""
        if not len(others):
            return np.zeros(len(self), bool)
        indices = others.locate_positions(self.starts)
        return np.asarray((others.ends.take(indices) >= self.ends) & (indices >= 0))

    def intersects_bitset(self, tokens: Bitset) -> BoolArray:
        """Return a mask of the spans that contain a position in `tokens`."""
        return tokens.count_before(self.ends) > tokens.count_before(self.starts)

    def is_covered_by(self, tokens: Bitset) -> BoolArray:
        """Return a mask of the spans all of whose positions are in `tokens`."""
        covered_counts = tokens.count_before(self.ends) - tokens.count_before(self.starts)
        return np.asarray(covered_counts == self.lengths)

    def overlaps_any(self, others: Spans) -> BoolArray:
        """Return a mask of the spans that overlap one of `others`."""
        return (others._compute_max_ends(self.ends) > self.starts) & (self.ends > self.starts)

    def contains_any(self, others: Spans) -> BoolArray:
        """Return a mask of the spans that contain one of `others`."""
        ends = np.append(others.ends, np.iinfo(np.int64).max)
        min_ends = np.minimum.accumulate(ends[::-1])[::-1]
        return min_ends[others.starts.searchsorted(self.starts)] <= self.ends

    def locate_positions(self, positions: IntArray) -> IntArray:
        """Return the index of the last span that starts at or before each of `positions`."""
        return self.starts.searchsorted(positions, "right") - 1

    def _compute_max_ends(self, limits: IntArray) -> IntArray:
        """Return the maximum end of the spans that start before each of `limits`, or 0."""
        return np.maximum.accumulate(np.append(0, self.ends)).take(self.starts.searchsorted(limits))


def _count_length_bits(lengths: IntArray) -> int:
    return int(lengths.max(initial=0)).bit_length()


Span = tuple[int, int]


def create_spans(spans: Sequence[Span]) -> Spans:
    return Spans(*np.array(spans, np.int64).reshape(-1, 2).T)

"""Filters that test a position against regions, or against the tokens around it."""

from abc import abstractmethod
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.query.engine.filters import LabelPositions, TokenFilter, is_sparse
from kpquery.query.syntax.tree import CURRENT
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, isin_sorted, sort_unique

_MAX_SHIFTED_DISTANCE = 30  # beyond it, listing the windows is cheaper than shifting a bitset


class PositionFilter(TokenFilter):
    """Pass at the sorted, distinct `positions`. A shard's end counts as one of its positions."""

    requires_scan = False

    def __init__(self, positions: IntArray, token_count: int) -> None:
        self._positions, self.selectivity = positions, len(positions) / token_count
        self._bitsets: WeakKeyDictionary[Shard, Bitset] = WeakKeyDictionary()

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        if is_sparse(len(positions := labels[CURRENT]) / shard.size):
            return isin_sorted(positions, self._positions)
        return self.compute_bitset(shard).test_positions(positions - shard.start)

    def list_positions(self, shard: Shard) -> IntArray:
        first, stop = self._positions.searchsorted((shard.start, shard.end + 1))
        return self._positions[first:stop]

    def compute_bitset(self, shard: Shard) -> Bitset:
        if (bitset := self._bitsets.get(shard)) is None:
            positions = self.list_positions(shard) - shard.start
            bitset = self._bitsets[shard] = Bitset.from_positions(positions, shard.size)
        return bitset


class SegmentFilter(TokenFilter):
    """Pass inside the disjoint, non-empty `spans`."""

    requires_scan = False

    def __init__(self, spans: Spans, token_count: int) -> None:
        self.spans, self._token_count = spans, token_count
        self.selectivity = int(spans.ends.sum() - spans.starts.sum()) / token_count

    @cached_property
    def barriers(self) -> PositionFilter:
        """The positions at which one span ends and another starts."""
        starts = self.spans.starts[1:]
        if self.selectivity < 1:
            starts = starts[starts == self.spans.ends[:-1]]
        return PositionFilter(starts, self._token_count)

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        positions = labels[CURRENT]
        return Spans.from_positions(positions).is_within_outermost(self.spans)

    def list_positions(self, shard: Shard) -> IntArray:
        spans = self.spans.clip_to(shard.start, shard.end)
        return concat_ranges(spans.starts, spans.lengths)

    def compute_bitset(self, shard: Shard) -> Bitset:
        return (
            self.spans.clip_to(shard.start, shard.end).shift_by(-shard.start).to_bitset(shard.size)
        )


class ProximityFilter(TokenFilter):
    """Pass if the token's window has a token that passes `neighbor_filter`."""

    def __init__(self, neighbor_filter: TokenFilter, mean_width: float) -> None:
        self._neighbor_filter = neighbor_filter
        self.selectivity = min(1.0, neighbor_filter.selectivity * mean_width)

    @abstractmethod
    def _find_windows(self, positions: IntArray, *, is_inverse: bool) -> Spans:
        """Return each position's window or, if `is_inverse`, the tokens whose window has it."""

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        windows = self._clip_windows(shard, labels[CURRENT], is_inverse=False)
        neighbors = np.append(self._neighbor_filter.find_in_ranges(shard, windows), shard.end)
        return np.asarray(neighbors.take(neighbors.searchsorted(windows.starts)) < windows.ends)

    def list_positions(self, shard: Shard) -> IntArray:
        if not is_sparse(self.selectivity):
            return super().list_positions(shard)
        windows = self._find_neighborhoods(shard)
        return sort_unique(concat_ranges(windows.starts, windows.lengths))

    def compute_bitset(self, shard: Shard) -> Bitset:
        return self._find_neighborhoods(shard).shift_by(-shard.start).to_bitset(shard.size)

    def _find_neighborhoods(self, shard: Shard) -> Spans:
        neighbors = self._neighbor_filter.list_positions(shard)
        windows = self._clip_windows(shard, neighbors[neighbors < shard.end], is_inverse=True)
        return windows[windows.lengths > 0].merge_overlaps()

    def _clip_windows(self, shard: Shard, positions: IntArray, *, is_inverse: bool) -> Spans:
        windows = self._find_windows(positions, is_inverse=is_inverse)
        starts = np.minimum(np.maximum(windows.starts, shard.start), shard.end)
        return Spans(starts, np.minimum(windows.ends, shard.end))


class WindowFilter(ProximityFilter):
    """The window is a range of signed `distances` inside one of `documents`."""

    def __init__(
        self, neighbor: TokenFilter, distances: tuple[int, int], documents: SegmentFilter
    ) -> None:
        super().__init__(neighbor, distances[1] - distances[0] + 1)
        self._distances, self._documents = distances, documents.spans
        self._barriers = documents.barriers

    def compute_bitset(self, shard: Shard) -> Bitset:
        low, high = self._distances
        if is_sparse(self._neighbor_filter.selectivity) or max(-low, high) > _MAX_SHIFTED_DISTANCE:
            return super().compute_bitset(shard)
        before = after = neighbors = self._neighbor_filter.compute_bitset(shard) & shard.tokens
        barriers = self._barriers.compute_bitset(shard)
        bitset = neighbors if low <= 0 <= high else Bitset.create_empty(shard.size)
        for distance in range(1, high + 1):
            before = (before - barriers) >> 1
            bitset = bitset | before if distance >= low else bitset
        for distance in range(-1, low - 1, -1):
            after = (after << 1) - barriers
            bitset = bitset | after if distance <= high else bitset
        return bitset & shard.tokens

    def _find_windows(self, positions: IntArray, *, is_inverse: bool) -> Spans:
        low, high = (-self._distances[1], -self._distances[0]) if is_inverse else self._distances
        documents = self._documents[self._documents.locate_positions(positions)]
        starts = np.maximum(positions + low, documents.starts)
        return Spans(starts, np.minimum(positions + high + 1, documents.ends))


class SameRegionFilter(ProximityFilter):
    """The window is the union of those of the outermost `regions` that contain the token."""

    def __init__(self, neighbor_filter: TokenFilter, regions: Spans, mean_length: float) -> None:
        super().__init__(neighbor_filter, mean_length)
        self._regions = regions

    def compute_bitset(self, shard: Shard) -> Bitset:
        if is_sparse(self._neighbor_filter.selectivity):
            return super().compute_bitset(shard)
        regions = self._regions.clip_to(shard.start, shard.end).shift_by(-shard.start)
        neighbors = self._neighbor_filter.compute_bitset(shard)
        return regions[regions.intersects_bitset(neighbors)].to_bitset(shard.size)

    def _find_windows(self, positions: IntArray, *, is_inverse: bool) -> Spans:
        regions = self._regions
        if not len(regions):
            return Spans(positions, positions)
        first, last = (
            regions.ends.searchsorted(positions, "right"),
            regions.locate_positions(positions),
        )
        starts = regions.starts.take(first, mode="clip")
        return Spans(starts, np.where(first <= last, regions.ends.take(last), starts))

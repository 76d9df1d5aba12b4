"""A filter's positions in one shard, in the coordinates of a forward or a backward traversal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.query.engine.filters import TokenFilter
from kpquery.util.arrays import BoolArray, IntArray


@dataclass(frozen=True)
class Orientation:
    """A backward traversal mirrors the positions of `shard`, and so also counts upwards."""

    shard: Shard
    is_backward: bool

    def convert_edges(self, positions: IntArray) -> IntArray:
        """Convert positions between tokens to or from the corpus's coordinates."""
        return self.shard.start + self.shard.end - positions if self.is_backward else positions

    def convert_spans(self, spans: Spans) -> Spans:
        if not self.is_backward:
            return spans
        return Spans.from_unsorted(self.convert_edges(spans.ends), self.convert_edges(spans.starts))


@dataclass(frozen=True, eq=False)
class PositionSet:
    """The members of `filter`: tokens if `is_tokens`, otherwise positions between tokens."""

    filter: TokenFilter
    orientation: Orientation
    is_tokens: bool

    @cached_property
    def bitset(self) -> Bitset:
        bitset = self.filter.compute_bitset(self._shard)
        if not self.orientation.is_backward:
            return bitset
        return bitset.reverse_positions() >> self.is_tokens

    @property
    def can_avoid_scan(self) -> bool:
        """Whether `intersect_bitset` may be cheaper than reading `bitset`."""
        is_computed = "bitset" in vars(self)
        return self.filter.requires_scan and not (is_computed or self.orientation.is_backward)

    def intersect_bitset(self, candidates: Bitset) -> Bitset:
        """Return members that include all those among `candidates`."""
        if self.filter.should_probe(candidates):
            return self.filter.filter_bitset(self._shard, candidates)
        return self.bitset

    def test_positions(self, positions: IntArray) -> BoolArray:
        if positions.max(initial=0) < self._stop:
            return self.filter.test_positions(self._shard, self._convert_positions(positions))
        return self.test_positions(np.minimum(positions, self._stop - 1)) & (positions < self._stop)

    def list_positions(self) -> IntArray:
        return self._convert_sorted(self.filter.list_positions(self._shard))

    def find_in_ranges(self, starts: IntArray, ends: IntArray) -> IntArray:
        """Return sorted members: all those in the half-open ranges, and possibly others."""
        ends = np.minimum(ends, self._stop)
        if self.orientation.is_backward:
            starts, ends = self._convert_positions(ends - 1), self._convert_positions(starts - 1)
        return self._convert_sorted(self.filter.find_in_ranges(self._shard, Spans(starts, ends)))

    @property
    def _shard(self) -> Shard:
        return self.orientation.shard

    @property
    def _stop(self) -> int:
        return self._shard.end if self.is_tokens else self._shard.end + 1

    def _convert_positions(self, positions: IntArray) -> IntArray:
        if not self.orientation.is_backward:
            return positions
        return self._shard.start + self._stop - 1 - positions

    def _convert_sorted(self, positions: IntArray) -> IntArray:
        positions = positions[: positions.searchsorted(self._stop)]
        return self._convert_positions(
            positions[::-1] if self.orientation.is_backward else positions
        )

"""Partial matches as bitsets: the dense representation, with 64 matches in a machine word."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.packed_spans import PackedSpans, SpanSet
from kpquery.index.spans import Spans
from kpquery.query.engine.filters import is_sparse
from kpquery.query.engine.policies import SpanPolicy
from kpquery.query.engine.position_frontier import PositionFrontier, check_match_count
from kpquery.query.engine.position_set import PositionSet
from kpquery.util.arrays import EMPTY_INTS


@dataclass(frozen=True, slots=True)
class BitsetFrontier:
    """A non-empty bitset of current positions for each match length, relative to `offset`."""

    by_length: dict[int, Bitset]
    offset: int

    def __bool__(self) -> bool:
        return bool(self.by_length)

    @property
    def has_empty_match(self) -> bool:
        return 0 in self.by_length

    @property
    def is_sparse(self) -> bool:
        return is_sparse(sum(ends.estimate_density() for ends in self.by_length.values()))

    def clear(self) -> BitsetFrontier:
        return BitsetFrontier({}, self.offset)

    def map_bitsets(self, function: Callable[[int, Bitset], Bitset]) -> BitsetFrontier:
        """Replace each bitset by the result of `function` for its length and itself."""
        results = ((length, function(length, ends)) for length, ends in self.by_length.items())
        return BitsetFrontier({length: ends for length, ends in results if ends}, self.offset)

    def drop_dominated(self, consumable: Bitset) -> BitsetFrontier:
        """Drop each match that the preceding, earlier one reaches over a `consumable` token."""
        return self.map_bitsets(lambda _, ends: ends - ((ends & consumable) << 1))

    def filter_positions(
        self, allowed: PositionSet, blocked: PositionSet | None = None, blocks_empty: bool = False
    ) -> BitsetFrontier:
        """Retain matches in `allowed`. `blocked` excludes the non-empty ones, or else the empty."""
        if allowed.can_avoid_scan and self:
            bitset = allowed.intersect_bitset(reduce(or_, self.by_length.values()))
        else:
            bitset = allowed.bitset
        unblocked = bitset
        if blocked and any((length == 0) == blocks_empty for length in self.by_length):
            unblocked = bitset - blocked.bitset
        return self.map_bitsets(
            lambda length, ends: ends & (unblocked if (length == 0) == blocks_empty else bitset)
        )

    def consume_token(self) -> BitsetFrontier:
        items = self.by_length.items()
        return BitsetFrontier({length + 1: ends << 1 for length, ends in items}, self.offset)

    def to_arrays(self) -> PositionFrontier:
        check_match_count(sum(map(len, self.by_length.values())))
        ends = {length: ends.to_positions(self.offset) for length, ends in self.by_length.items()}
        origins = np.concat([EMPTY_INTS, *(ends[length] - length for length in ends)])
        return PositionFrontier(origins, np.concat([EMPTY_INTS, *ends.values()]))

    def to_spans(self, policy: SpanPolicy) -> SpanSet:
        by_length = {length: ends for length, ends in sorted(self.by_length.items()) if length}
        if len(by_length) == 1:
            [(length, ends)] = by_length.items()
            return PackedSpans(ends, length, self.offset - length)
        if not by_length:
            return Spans.create_empty()
        if policy is SpanPolicy.OUTERMOST:
            return PackedSpans(*_select_outermost(by_length), self.offset)
        if policy is SpanPolicy.SHORTEST:
            by_length = _select_shortest(by_length)
        return BitsetFrontier(by_length, self.offset).to_arrays().to_spans(SpanPolicy.ALL)


def _select_outermost(by_length: dict[int, Bitset]) -> tuple[Bitset, Bitset]:
    """Return the starts and the ends of the outermost spans, which are in the same order."""
    ends = covered = by_length[max_length := max(by_length)]
    starts = ends >> max_length
    for length in range(max_length - 1, min(by_length) - 1, -1):
        covered |= covered >> 1  # the ends of the spans of `length` inside a longer match
        if length in by_length and (new_ends := by_length[length] - covered):
            starts, ends, covered = starts | new_ends >> length, ends | new_ends, covered | new_ends
    return starts, ends


def _select_shortest(by_length: dict[int, Bitset]) -> dict[int, Bitset]:
    used_starts = Bitset.create_empty(next(iter(by_length.values())).size)
    shortest = {}
    for length, ends in by_length.items():
        shortest[length] = ends - (used_starts << length)
        used_starts |= ends >> length
    return shortest

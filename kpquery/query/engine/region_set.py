"""The regions that a query names, in the forms that the matcher reads."""

from functools import cached_property

import numpy as np

from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.query.engine.columns import get_regions
from kpquery.query.engine.region_filters import PositionFilter, SegmentFilter
from kpquery.query.syntax.tree import Name
from kpquery.util.arrays import IntArray, concat_ranges, mark_changes, sort_unique


class RegionSet:
    """The distinct non-empty regions among the sorted, corpus-wide `spans`."""

    def __init__(self, spans: Spans, token_count: int) -> None:
        if not (spans.ends > spans.starts).all():
            spans = spans[spans.ends > spans.starts]
        self.is_disjoint = spans.is_disjoint
        self.spans = spans if self.is_disjoint else spans[mark_changes(spans.starts, spans.ends)]
        self.selectivity, self._token_count = len(self.spans) / token_count, token_count

    @cached_property
    def outermost(self) -> Spans:
        return self.spans if self.is_disjoint else self.spans.drop_nested()

    @cached_property
    def segments(self) -> SegmentFilter:
        """The covered tokens. Overlapping regions are one segment."""
        spans = self.spans if self.is_disjoint else self.spans.merge_overlaps()
        return SegmentFilter(spans, self._token_count)

    @cached_property
    def starts(self) -> PositionFilter:
        return self._create_filter(self.spans.starts)

    @cached_property
    def ends(self) -> PositionFilter:
        return self._create_filter(self.spans.ends)

    @cached_property
    def last_tokens(self) -> PositionFilter:
        return self._create_filter(self.spans.ends - 1)

    @property
    def mean_length(self) -> float:
        return self.segments.selectivity * self._token_count / max(len(self.segments.spans), 1)

    def select_in_shard(self, shard: Shard) -> Spans:
        """Return the regions that lie wholly in `shard`."""
        spans = self.spans[shard.slice_positions(self.spans.starts)]
        if self.is_disjoint:
            return spans[: spans.ends.searchsorted(shard.end, "right")]
        return spans[spans.ends <= shard.end]

    def select_near(self, positions: IntArray) -> Spans:
        """Return regions that include all those that contain one of the tokens at `positions`."""
        segments = self.segments.spans
        indices = sort_unique(segments.locate_positions(positions))
        segments = segments[indices[indices >= 0]]
        if self.is_disjoint:
            return segments
        first, stop = map(self.spans.starts.searchsorted, (segments.starts, segments.ends))
        return self.spans[concat_ranges(first, stop - first)]

    def _create_filter(self, positions: IntArray) -> PositionFilter:
        positions = positions if self.is_disjoint else sort_unique(positions)
        return PositionFilter(positions, self._token_count)


def get_region_set(store: Store, structure: Name) -> RegionSet:
    spans = get_regions(store, structure).spans
    key = RegionSet, structure.text
    return store.get_or_compute(key, lambda: RegionSet(spans, store.token_count))


def partition_nonadjacent(regions: Spans) -> list[Spans]:
    """Partition `regions` into groups in which no two overlap or are adjacent."""
    next_indices = regions.starts.searchsorted(regions.ends, "right")
    stride = int((next_indices - np.arange(len(regions))).max(initial=0))
    return [regions[index::stride] for index in range(stride)]

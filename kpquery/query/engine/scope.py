"""The tokens that a match may consume, and the boundaries that it may not cross."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kpquery.index.spans import Spans
from kpquery.query.engine.filters import TokenFilter, intersect_filters, unite_filters
from kpquery.query.engine.region_filters import SegmentFilter
from kpquery.util.arrays import IntArray


@dataclass(frozen=True, eq=False)
class Scope:
    """A match lies inside one segment of each of `segmentations`."""

    segmentations: tuple[SegmentFilter, ...]

    @cached_property
    def tokens(self) -> TokenFilter:
        return intersect_filters([item for item in self.segmentations if item.selectivity < 1])

    @cached_property
    def barriers(self) -> TokenFilter:
        """The positions at which a match may start or end, but which it may not cross."""
        return unite_filters([segments.barriers for segments in self.segmentations])

    def restrict_to(self, segments: SegmentFilter) -> Scope:
        return Scope((*self.segmentations, segments))

    def find_limits(self, positions: IntArray, limit: int, *, is_backward: bool) -> IntArray:
        """Return the next segment boundary at or beyond each of `positions`, at most `limit`."""
        limits = np.full(len(positions), limit)
        for spans in (segments.spans for segments in self.segmentations if len(segments.spans)):
            if is_backward:
                starts = spans.starts.take(spans.locate_positions(positions), mode="clip")
                np.maximum(limits, starts, out=limits)
            else:
                ends = spans.ends.take(spans.ends.searchsorted(positions), mode="clip")
                np.minimum(limits, ends, out=limits)
        return limits

    def filter_spans(self, spans: Spans) -> Spans:
        for segments in self.segmentations:
            spans = spans[spans.is_within_outermost(segments.spans)]
        return spans

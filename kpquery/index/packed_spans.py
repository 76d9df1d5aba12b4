"""Spans stored as bitsets, so that they are counted without being listed, and listed only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.jobs import map_in_threads
from kpquery.util.arrays import compute_offsets

_MIN_THREADED_SPANS = 200_000


@dataclass(frozen=True, eq=False)
class PackedSpans:
    """Spans whose starts and ends are distinct and in the same order, plus `offset`."""

    starts: Bitset
    ends: Bitset | int  # or the length of every span
    offset: int

    def __len__(self) -> int:
        return self._span_count

    @cached_property
    def _span_count(self) -> int:
        return len(self.starts)


SpanSet = Spans | PackedSpans


def unpack_spans(spans: SpanSet, shift: int = 0) -> Spans:
    """Return `spans` as arrays, with `shift` added."""
    if isinstance(spans, Spans):
        return spans.shift_by(shift) if shift else spans
    return concat_spans([spans], [shift])


def concat_spans(groups: Sequence[SpanSet], shifts: Sequence[int] | None = None) -> Spans:
    """Concatenate `groups`, adding to each its item of `shifts`."""
    edges = compute_offsets(np.array(list(map(len, groups)), np.int64)).tolist()
    all_starts, all_ends = (np.empty(edges[-1], np.int64) for _ in range(2))

    def copy_group(index: int) -> None:
        group, shift = groups[index], shifts[index] if shifts else 0
        starts, ends = (array[edges[index] : edges[index + 1]] for array in (all_starts, all_ends))
        if isinstance(group, Spans):
            np.add(group.starts, shift, out=starts)
            np.add(group.ends, shift, out=ends)
            return
        group.starts.to_positions(group.offset + shift, starts)
        if isinstance(group.ends, Bitset):
            group.ends.to_positions(group.offset + shift, ends)
        else:
            np.add(starts, group.ends, out=ends)

    is_large = len(groups) > 1 and edges[-1] > _MIN_THREADED_SPANS
    list((map_in_threads if is_large else map)(copy_group, range(len(groups))))
    return Spans(all_starts, all_ends)

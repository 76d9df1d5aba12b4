"""Maximum one-to-one matching of overlapping spans."""

from collections.abc import Sequence
from heapq import heappop, heappush

import numpy as np

from kpquery.index.spans import Spans
from kpquery.util.arrays import IntArray

_END_SENTINEL = (1 << 62, 0, 0, 0)


def pair_by_overlap(hits: Spans, gold: Spans) -> tuple[IntArray, IntArray]:
    """Return the index in `hits` and the index in `gold` of each pair, in `hits` order."""
    indices = (hits.overlaps_any(gold).nonzero()[0], gold.overlaps_any(hits).nonzero()[0])
    sides = (hits[indices[0]], gold[indices[1]])
    clusters = Spans.from_union(sides).merge_overlaps()
    cluster_ids = [clusters.locate_positions(side.starts) for side in sides]
    # A cluster with a single span on either side has exactly one pair. This is the common case.
    is_simple = np.minimum(*(np.bincount(ids, minlength=len(clusters)) for ids in cluster_ids)) == 1
    simple_pairs = [ids.searchsorted(is_simple.nonzero()[0]) for ids in cluster_ids]
    remaining = [(~is_simple[ids]).nonzero()[0] for ids in cluster_ids]
    greedy_pairs = np.array(_pair_greedily(sides, remaining), np.int64).reshape(-1, 2).T
    pairs = np.concatenate([simple_pairs, greedy_pairs], axis=1)
    pairs = pairs[:, pairs[0].argsort(kind="stable")]
    return indices[0][pairs[0]], indices[1][pairs[1]]


def _pair_greedily(sides: Sequence[Spans], indices: Sequence[IntArray]) -> list[tuple[int, int]]:
    """Pair each span with the earliest-ending overlapping span, in end order. This is optimal."""
    spans = sorted(
        (*span, side, index)
        for side in (0, 1)
        for span, index in zip(sides[side][indices[side]], indices[side].tolist(), strict=True)
    )
    heaps: tuple[list[tuple[int, int]], ...] = ([], [])  # each side's open spans, by end
    pairs = []
    for start, end, side, index in [*spans, _END_SENTINEL]:
        while ended_sides := [s for s in (0, 1) if heaps[s] and heaps[s][0][0] <= start]:
            first = min(ended_sides, key=lambda s: heaps[s][0])
            _, ended = heappop(heaps[first])
            if heaps[1 - first]:
                _, partner = heappop(heaps[1 - first])
                pairs.append((partner, ended) if first else (ended, partner))
        heappush(heaps[side], (end, index))
    return pairs

"""A counter of 64-bit hashes, stored as sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kpquery.extraction.sorting import sort_hashes
from kpquery.util.arrays import HashArray, IntArray, find_sorted, mark_changes
from kpquery.util.grouping import find_groups


@dataclass(frozen=True, slots=True)
class HashCounts:
    hashes: HashArray = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted, distinct
    counts: IntArray = field(default_factory=lambda: np.zeros(0, np.int32))

    @classmethod
    def from_sorted(cls, hashes: HashArray) -> HashCounts:
        starts, counts = find_groups(hashes)
        return cls(hashes.take(starts), counts.astype(np.int32))

    @classmethod
    def from_arrays(cls, arrays: Sequence[HashArray]) -> HashCounts:
        return cls.from_sorted(np.sort(np.concatenate(arrays))) if arrays else cls()

    @classmethod
    def from_sum(cls, counters: Sequence[HashCounts]) -> HashCounts:
        combined = cls.from_partitions(counters)
        order, hashes = sort_hashes(combined.hashes)
        starts = mark_changes(hashes).nonzero()[0]
        counts = np.add.reduceat(combined.counts.take(order), starts, dtype=np.int32)
        return cls(hashes.take(starts), counts)

    @classmethod
    def from_partitions(cls, counters: Sequence[HashCounts]) -> HashCounts:
        """Concatenate `counters`. The result is sorted if they cover ascending hash ranges."""
        counters = counters or [cls()]
        hashes = np.concatenate([counter.hashes for counter in counters])
        return cls(hashes, np.concatenate([counter.counts for counter in counters]))

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, indices: IntArray | slice) -> HashCounts:
        return HashCounts(self.hashes[indices], self.counts[indices])

    def drop_rare(self, min_count: int) -> HashCounts:
        return self[(self.counts >= min_count).nonzero()[0]]

    def get_counts(self, hashes: HashArray) -> IntArray:
        """Return the count of each of `hashes`, or 0 if it is absent."""
        if not len(self):
            return np.zeros(hashes.shape, np.int32)
        indices, is_present = find_sorted(hashes, self.hashes)
        return np.asarray(self.counts.take(indices, mode="clip") * is_present)

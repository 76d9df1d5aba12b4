"""Vectorized lookup of 64-bit hashes."""

import numpy as np

from kpquery.util.arrays import HashArray, IntArray, compute_offsets, sort_unique

_BUCKETS_PER_HASH = 4


class HashIndex:
    """Sorted hashes, bucketed by their high bits so that most lookups need no binary search."""

    def __init__(self, hashes: HashArray) -> None:
        self.hashes: HashArray = sort_unique(hashes)
        bucket_bits = max(10, (_BUCKETS_PER_HASH * len(self.hashes)).bit_length())
        self._shift = np.uint64(64 - bucket_bits)
        bucket_sizes = np.bincount(self._compute_buckets(self.hashes), minlength=1 << bucket_bits)
        self._bucket_starts = compute_offsets(bucket_sizes).astype(np.int32)
        self._padded_hashes = np.append(self.hashes, ~np.uint64(0))

    def __len__(self) -> int:
        return len(self.hashes)

    def find_indices(self, hashes: HashArray) -> IntArray:
        """Return the index in `self.hashes` of each of `hashes`, or -1 if it is absent."""
        indices = self._bucket_starts.take(self._compute_buckets(hashes)).astype(np.int64)
        unresolved = (self._padded_hashes.take(indices) < hashes).nonzero()[0]
        indices[unresolved] += 1
        unresolved = unresolved[self._padded_hashes.take(indices[unresolved]) < hashes[unresolved]]
        indices[unresolved] = self.hashes.searchsorted(hashes[unresolved])
        # Branch-free, unlike `np.where`.
        indices |= -(self._padded_hashes.take(indices) != hashes).view(np.int8)
        return indices

    def _compute_buckets(self, hashes: HashArray) -> IntArray:
        return (hashes >> self._shift).view(np.int64)

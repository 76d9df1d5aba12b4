"""Sorting and partitioning of 64-bit hashes."""

from collections.abc import Sequence

import numpy as np

from kpquery.util.arrays import HashArray, IntArray

MAX_PARTITIONS = 256


def sort_hashes(hashes: HashArray) -> tuple[IntArray, HashArray]:
    """Return a stable argsort of `hashes` and the sorted values. Faster than `np.argsort`."""
    # Only the value sort is vectorized, so each hash's low bits are replaced by its index.
    low_bits = np.uint64((1 << len(hashes).bit_length()) - 1)
    packed = hashes & ~low_bits
    packed |= np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    packed &= low_bits
    order = packed.view(np.int64)
    sorted_hashes = hashes.take(order)
    if (sorted_hashes[1:] < sorted_hashes[:-1]).any():
        correction = sorted_hashes.argsort(kind="stable")
        return order.take(correction), sorted_hashes.take(correction)
    return order, sorted_hashes


def partition_hashes(sorted_arrays: Sequence[HashArray], count: int) -> list[list[slice]]:
    """Split the hash space into at most `count` ranges. Return each range's slice of each array."""
    count = min(count, MAX_PARTITIONS)
    lower_bounds = np.arange(count, dtype=np.uint64) * np.uint64(2**64 // max(count, 2))
    boundaries = [[*array.searchsorted(lower_bounds), len(array)] for array in sorted_arrays]
    return [[slice(*bounds[index : index + 2]) for bounds in boundaries] for index in range(count)]

"""Vectorized array operations that numpy lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
HashArray = NDArray[np.uint64]
FloatArray = NDArray[np.floating[Any]]

EMPTY_INTS: IntArray = np.zeros(0, np.int64)


def compute_offsets(counts: IntArray) -> IntArray:
    """Return the prefix sums of `counts`, from 0 to the total."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def repeat_run_indices(counts: IntArray) -> IntArray:
    """Return each index `i` repeated `counts[i]` times."""
    return np.repeat(np.arange(len(counts)), counts)


def concat_ranges(starts: IntArray, counts: IntArray) -> IntArray:
    """Concatenate `range(start, start + count)` for each pair of `starts` and `counts`."""
    offsets = compute_offsets(counts)
    indices = np.repeat(starts - offsets[:-1], counts)
    indices += np.arange(offsets[-1])
    return indices


def compute_local_indices(counts: IntArray) -> IntArray:
    """Concatenate `range(count)` for each of `counts`."""
    return concat_ranges(np.zeros(len(counts), np.int64), counts)


def mark_changes(*columns: NDArray[Any]) -> BoolArray:
    """Return a mask of the first row of `columns` and the rows that differ from the previous."""
    is_changed = np.zeros(len(columns[0]), bool)
    is_changed[:1] = True
    for column in columns:
        is_changed[1:] |= column[1:] != column[:-1]
    return is_changed


def find_consecutive_ranges(sorted_values: IntArray) -> tuple[IntArray, IntArray]:
    """Return the starts and stops of the maximal ranges that make up the distinct values."""
    is_first = mark_changes(sorted_values - np.arange(len(sorted_values)))
    return sorted_values[is_first], sorted_values[np.append(is_first[1:], is_first[:1])] + 1


def sort_unique(values: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted unique `values`, several times faster than hash-based `np.unique`."""
    sorted_values = np.sort(values)
    return sorted_values.compress(mark_changes(sorted_values))


def mark_first_occurrences(hashes: HashArray) -> BoolArray:
    """Return a mask of the first occurrence of each of `hashes`, which are mostly distinct."""
    order = hashes.argsort()
    mask = np.zeros(len(hashes), bool)
    mask[np.minimum.reduceat(order, mark_changes(hashes.take(order)).nonzero()[0])] = True
    return mask


def find_sorted(values: NDArray[Any], sorted_values: NDArray[Any]) -> tuple[IntArray, BoolArray]:
    """Return the insertion indices of `values` in `sorted_values`, and a mask of those present."""
    indices = sorted_values.searchsorted(values)
    if not len(sorted_values):
        return indices, np.zeros(len(values), bool)
    return indices, sorted_values.take(indices, mode="clip") == values


def isin_sorted(values: NDArray[Any], sorted_values: NDArray[Any]) -> BoolArray:
    """Return a mask of the `values` that occur in `sorted_values`."""
    return find_sorted(values, sorted_values)[1]


def encode_rows(columns: Sequence[IntArray]) -> IntArray:
    """Return one key for each row of `columns`. Keys compare as their rows do."""
    keys: IntArray = np.zeros(len(columns[0]), np.int64)
    for column in columns if len(keys) else ():
        column = column - column.min()
        bit_count = int(column.max()).bit_length()
        if int(keys.max()).bit_length() + bit_count > 63:
            keys = sort_unique(keys).searchsorted(keys)
        keys <<= bit_count
        keys |= column
    return keys


def argsort_rows(columns: Sequence[IntArray]) -> IntArray:
    """Return the indices that stably sort the rows of `columns`, of non-negative 32-bit values.

    Sorting keys with their index packed in is several times faster than a stable `argsort`.
    """
    order = indices = np.arange(len(columns[0]))
    index_bits, pending = len(order).bit_length(), list(columns)
    while pending:
        keys, bit_count = np.zeros(len(order), np.int64), index_bits
        while pending and (width := int(pending[-1].max(initial=0)).bit_length()) + bit_count <= 63:
            keys |= pending.pop().astype(np.int64) << bit_count
            bit_count += width
        keys = (keys if order is indices else keys.take(order)) | indices
        keys.sort()
        order = order.take(keys & (1 << index_bits) - 1)
    return order


def retain_freed_memory() -> None:
    """Raise glibc's trim threshold, so that temporary arrays reuse memory without page faults.

    Freeing one large allocation has that effect. It is never written, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)

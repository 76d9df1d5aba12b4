"""Operations on groups of equal rows in array columns."""

import numpy as np

from kpquery.util.arrays import IntArray, mark_changes


def find_groups(*columns: IntArray) -> tuple[IntArray, IntArray]:
    """Return the start index and size of each group of consecutive equal rows in `columns`."""
    starts = mark_changes(*columns).nonzero()[0]
    return starts, np.diff(starts, append=len(columns[0]))


def rank_within_groups(sorted_ids: IntArray) -> IntArray:
    """Return each element's 0-based index among the equal elements of `sorted_ids`."""
    starts, sizes = find_groups(sorted_ids)
    return np.asarray(np.arange(len(sorted_ids)) - starts.repeat(sizes))


def argsort_distinct(*columns: IntArray) -> IntArray:
    """Return the index of the first occurrence of each distinct row of `columns`, in sort order."""
    order = np.lexsort(columns[::-1])
    return order[mark_changes(*(column.take(order) for column in columns))]

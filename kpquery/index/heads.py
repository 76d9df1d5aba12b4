"""Dependency heads, from the attribute that holds each token's signed offset to its head."""

import numpy as np
import polars as pl

from kpquery.index.store import Store
from kpquery.util.arrays import IntArray

PARENT = "parent"
_OFFSET_PATTERN = r"^(?:0|[+-][0-9]{1,9})$"


def has_heads(store: Store) -> bool:
    """Return whether `PARENT` holds offsets. Some corpora use the name for the head's id."""
    if not (attribute := store.attributes.get(PARENT)):
        return False
    return not attribute.lexicon.str.contains(r"^[1-9][0-9]*$").any()


def has_trees(store: Store) -> bool:
    """Return whether the head of any token is known."""

    def find_offset() -> bool:
        return store.attributes[PARENT].lexicon.str.contains(_OFFSET_PATTERN).any()

    return store.get_or_compute(has_trees, lambda: has_heads(store) and find_offset())


def get_heads(store: Store, positions: IntArray) -> IntArray:
    """Return the head's position for each of `positions`: its own for a root, -1 if unknown."""
    offsets = store.get_or_compute(get_heads, lambda: _parse_offsets(store))
    heads = offsets.take(store.attributes[PARENT].ids.take(positions)) + positions
    heads[(heads < 0) | (heads >= store.token_count)] = -1
    return np.asarray(heads)


def _parse_offsets(store: Store) -> IntArray:
    values = store.attributes[PARENT].lexicon
    offsets = values.str.extract(_OFFSET_PATTERN, 0).cast(pl.Int64)
    return offsets.fill_null(-store.token_count).to_numpy()

"""Seeded sampling. Sort keys are per-item hashes, unaffected by sharding and by other items."""

from collections.abc import Iterable

import numpy as np

from kpquery.errors import KpqueryError
from kpquery.util.arrays import HashArray, IntArray
from kpquery.util.hashing import combine_hashes, compute_digest

_MAX_SEED = 10**18 - 1


def draw_sort_keys(seed: int, salt: str, *columns: HashArray | IntArray) -> HashArray:
    """Return a pseudorandom key per row of `columns`, independent for each `seed` and `salt`."""
    if not 0 <= seed <= _MAX_SEED:
        raise KpqueryError(f"seed must be >= 0 and have at most 18 digits, got seed={seed}")
    return combine_hashes(np.array([int(compute_digest(seed, salt), 16)], np.uint64), *columns)


def select_lowest(sort_keys: HashArray, count: int) -> IntArray:
    """Return the indices of the `count` lowest `sort_keys`, in ascending key order."""
    indices = np.arange(len(sort_keys))
    if count < len(sort_keys):
        indices = (sort_keys <= np.partition(sort_keys, count)[count]).nonzero()[0]
    return indices[np.argsort(sort_keys[indices], kind="stable")[:count]]


def shuffle_items[Item: (int, str)](items: Iterable[Item], *seeds: object) -> list[Item]:
    return sorted(items, key=lambda item: compute_digest(*seeds, item))


def create_rng(seed: int) -> np.random.RandomState:
    """Return a seeded generator whose streams, unlike `Generator`'s, never change with numpy."""
    return np.random.RandomState(np.random.PCG64(seed))


def sample_indices(count: int, size: int, seed: int) -> IntArray:
    """Return `size` sorted indices below `count`. Samples with the same `seed` are nested."""
    if size < 1 or seed < 0:
        raise KpqueryError(f"size must be >= 1 and seed must be >= 0, got {size=}, {seed=}")
    # numpy guarantees stable streams for bit generators, but not for distributions.
    sort_keys = np.random.PCG64(seed).random_raw(count)
    return np.sort(sort_keys.argpartition(size)[:size]) if size < count else np.arange(count)

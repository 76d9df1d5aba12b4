"""Hash functions for workspace fingerprints and sample order. Their output must never change."""

from hashlib import sha256

import numpy as np
import polars as pl

from kpquery.util.arrays import HashArray, IntArray, compute_local_indices, compute_offsets


def combine_hashes(*columns: HashArray | IntArray) -> HashArray:
    """Return one hash per row of `columns`."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = _mix_bits(hashes + column.astype(np.uint64, copy=False))
    return hashes


def hash_strings(strings: pl.Series) -> HashArray:
    data = np.frombuffer(strings.str.join("").item().encode(), np.uint8)
    return hash_segments(data, strings.str.len_bytes().to_numpy().astype(np.int64))


def hash_segments(values: HashArray | IntArray, lengths: IntArray) -> HashArray:
    """Return one hash per consecutive segment of `values`, with the given `lengths`."""
    weights = combine_hashes(np.arange(lengths.max(initial=0))) | np.uint64(1)
    terms = weights.take(compute_local_indices(lengths))
    terms *= values.astype(np.uint64, copy=False)
    sums = np.zeros(len(lengths), np.uint64)
    sums[lengths > 0] = np.add.reduceat(terms, compute_offsets(lengths)[:-1][lengths > 0])
    return combine_hashes(sums, lengths)


def compute_digest(*values: object, length: int = 16) -> str:
    text = "\0".join(map(str, values))
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def pack_hashes(hashes: HashArray) -> bytes:
    return hashes.astype("<u8").tobytes()


def unpack_hashes(packed: bytes) -> HashArray:
    return np.frombuffer(packed, "<u8")


def _mix_bits(values: HashArray) -> HashArray:
    """Apply SplitMix64's output function, which does not depend on the numpy version."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
    return values

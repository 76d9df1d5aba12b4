"""Narrow a pattern by its literal suffix or infix, in the concatenated bytes of a lexicon."""

from functools import cached_property

import numpy as np
import polars as pl

from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, repeat_run_indices


class LiteralSearch:
    """Each method returns a mask of the values."""

    def __init__(self, values: pl.Series) -> None:
        self._values = values
        self._offsets = compute_offsets(values.str.len_bytes().to_numpy())
        self._data = np.frombuffer(values.str.join("").item().encode() + b"\xff", np.uint8)

    def match_suffix(self, suffix: str) -> BoolArray:
        encoded = suffix.encode()
        indices = (self._last_bytes == encoded[-1]).nonzero()[0]
        if len(encoded) > 1:
            starts = self._offsets[1:].take(indices) - len(encoded)
            is_long_enough = starts >= self._offsets.take(indices)
            indices = indices[is_long_enough & self._test_bytes(starts, encoded[:-1])]
        return self._mark_indices(indices)

    def match_infix(self, infix: str) -> BoolArray:
        encoded = infix.encode()
        is_start = self._data[:-1] == encoded[0]
        if len(encoded) > 1:
            is_start &= self._data[1:] == encoded[1]
        starts = is_start.nonzero()[0]
        starts = starts[self._test_bytes(starts + 2, encoded[2:])]
        indices = self._offsets.searchsorted(starts, "right")
        return self._mark_indices(indices[self._offsets.take(indices) >= starts + len(encoded)] - 1)

    @cached_property
    def has_repeated_pair(self) -> BoolArray:
        """Whether two adjacent characters occur twice, as a reference to a longer group needs."""
        codes = np.frombuffer(self._values.str.join("").item().encode("utf-32-le"), "<u4")
        indices = repeat_run_indices(self._values.str.len_chars().to_numpy())
        pairs = codes[:-1] << 16 ^ codes[1:]  # a collision only retains a value
        keys = np.sort((indices[1:] << 32 | pairs)[indices[1:] == indices[:-1]])
        return self._mark_indices(keys[1:][keys[1:] == keys[:-1]] >> 32)

    @cached_property
    def _last_bytes(self) -> IntArray:
        """0xFF, which UTF-8 never has, for an empty value."""
        return self._data.take(np.where(np.diff(self._offsets) > 0, self._offsets[1:] - 1, -1))

    def _test_bytes(self, starts: IntArray, expected: bytes) -> BoolArray:
        mask = np.ones(len(starts), bool)
        for distance, byte in enumerate(expected):
            mask &= self._data.take(starts + distance, mode="clip") == byte
        return mask

    def _mark_indices(self, indices: IntArray) -> BoolArray:
        mask = np.zeros(len(self._values), bool)
        mask[indices] = True
        return mask

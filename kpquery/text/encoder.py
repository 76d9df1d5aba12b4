"""Dictionary encoding, so that string operations run once per distinct string."""

from typing import cast

import numpy as np
import polars as pl

from kpquery.util.arrays import IntArray


class Encoder:
    """A thread-safe mapping from strings to integer codes from 0, in arbitrary order."""

    def __init__(self) -> None:
        self._dtype = pl.Categorical(pl.Categories.random())
        self._keep_alive = pl.Series(dtype=self._dtype)  # polars frees unused categories
        self._observed_sizes = {0}  # the maximum is the size; `set.add` needs no lock

    def encode_strings(self, strings: pl.Series) -> IntArray:
        codes = strings.cast(self._dtype).to_physical()
        self._observed_sizes.add(cast(int, codes.max() or 0) + bool(codes.count()))
        return codes.to_numpy().astype(np.uint32, copy=False)

    def get_strings(self) -> pl.Series:
        """Return all encoded strings, indexed by code."""
        # `Categories.to_series` would fetch them one by one, in Python.
        codes = pl.int_range(max(self._observed_sizes), dtype=pl.UInt32, eager=True)
        return codes.cat.to(self._dtype, strict=False).cast(pl.String).fill_null("")


def encode_strings(strings: pl.Series) -> tuple[pl.Series, IntArray]:
    """Return the distinct `strings`, and each string's index among them."""
    encoder = Encoder()
    codes = encoder.encode_strings(strings)
    return encoder.get_strings(), codes

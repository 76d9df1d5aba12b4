"""Memory-mapped access to the files of a store."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray


def load_array(file: Path | BinaryIO, mmap_mode: Literal["r", "r+"] | None = None) -> NDArray[Any]:
    """Load `file` as a plain ndarray: the `np.memmap` subclass slows every operation."""
    return np.asarray(np.load(file, mmap_mode, allow_pickle=False))


def map_array(file: Path) -> NDArray[Any]:
    """Map `file` read-only: as an array if it is a .npy file, otherwise as bytes."""
    return load_array(file, "r") if file.suffix == ".npy" else np.asarray(np.memmap(file, mode="r"))


def create_table_reader(file: Path) -> Callable[[], pl.DataFrame]:
    """Map `file` and return a function that parses it, deferring polars' in-memory copy."""
    data = map_array(file)
    return lambda: pl.read_ipc(data.tobytes())

"""A token attribute on disk: a sorted lexicon, a value id per token, and an inverted index.

The inverted index has a bitset for each frequent value, and postings for the other values. In an
open lexicon, such as that of words, frequent values have postings too.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.lib.format import write_array_header_1_0
from numpy.typing import NDArray

from kpquery.index.bitset import Bitset
from kpquery.index.memory_mapping import create_table_reader, load_array, map_array
from kpquery.index.value_groups import MIN_OPEN_LEXICON_SIZE, find_value_groups
from kpquery.util.arrays import (
    EMPTY_INTS,
    BoolArray,
    IntArray,
    compute_offsets,
    concat_ranges,
    find_consecutive_ranges,
    mark_changes,
)
from kpquery.util.grouping import find_groups

WORD = "word"
_CHUNK_SIZE = 1 << 19  # must be a multiple of 64
_MIN_SLICE_LENGTH = 50  # postings; shorter ranges are faster to gather than to slice
_MIN_BITSET_FRACTION = 1 / 48  # bitsets are smaller from 1/32, and faster from a lower density


class Attribute:
    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()
        self._read_lexicon = create_table_reader(directory / "lexicon.arrow")
        self.ids: IntArray = map_array(directory / "ids.npy")
        self.counts: IntArray = map_array(directory / "counts.npy")
        self._posting_offsets: IntArray = map_array(directory / "edges.npy")
        self._postings: IntArray = map_array(directory / "postings.npy")
        self._bitsets = map_array(directory / "bitmaps.npy")
        self.group_flags: IntArray = map_array(directory / "groups.npy")

    def __reduce__(self) -> tuple[Any, ...]:
        return Attribute, (self._directory,)

    @cached_property
    def lexicon(self) -> pl.Series:
        return self._read_lexicon().to_series()

    @cached_property
    def frequent_ids(self) -> IntArray:
        """The ids of the values that have a bitset."""
        return _flag_frequent(self.counts).nonzero()[0]

    def get_bitset(self, value_id: int, start: int, size: int) -> Bitset:
        words = self._bitsets[self.frequent_ids.searchsorted(value_id)]
        return Bitset.from_slice(words, start, size)

    def has_postings(self, value_id: int) -> bool:
        return bool(self._posting_offsets[value_id + 1] > self._posting_offsets[value_id])

    def get_group_bitset(self, bit: int, start: int, size: int) -> Bitset:
        """Return the tokens whose value has `bit` in `group_flags`."""
        return Bitset.from_slice(self._bitsets[len(self.frequent_ids) + bit], start, size)

    def get_postings(self, value_ids: IntArray) -> IntArray:
        """Return the sorted positions of the sorted `value_ids` that have postings."""
        offsets = self._posting_offsets
        if len(value_ids) == 1:
            return self._postings[offsets[value_ids[0]] : offsets[value_ids[0] + 1]].astype(
                np.int64
            )
        first_ids, stop_ids = find_consecutive_ranges(value_ids)
        starts, ends = offsets.take(first_ids), offsets.take(stop_ids)
        if (ends - starts).sum() > len(starts) * _MIN_SLICE_LENGTH:
            slices = map(slice, starts.tolist(), ends.tolist(), strict=True)
            positions = np.concat(list(map(self._postings.__getitem__, slices)))
        else:
            positions = self._postings.take(concat_ranges(starts, ends - starts))
        positions.sort()
        return positions.astype(np.int64)

    def get_values(self, positions: IntArray) -> pl.Series:
        return self.lexicon.gather(self.ids.take(positions))


class MemoryAttribute(Attribute):
    """An attribute that is not stored. `codes` has an index into `strings` for each token."""

    def __init__(self, strings: pl.Series, codes: IntArray) -> None:
        self.lexicon, id_by_code = sort_lexicon(strings)
        self.ids = id_by_code[codes]  # unlike `take`, this does not widen all codes at once
        self.counts = np.zeros(len(self.lexicon), np.int64)
        np.add.at(self.counts, self.ids, 1)
        self.frequent_ids, self.group_flags = EMPTY_INTS, np.zeros(len(self.lexicon), np.uint16)

    def has_postings(self, value_id: int) -> bool:
        return False

    def get_postings(self, value_ids: IntArray) -> IntArray:
        value_mask = np.zeros(len(self.lexicon), bool)
        value_mask[value_ids] = True
        return value_mask[self.ids].nonzero()[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryAttribute, (self.lexicon, self.ids)


def append_codes(codes_path: Path, codes: IntArray) -> None:
    """Append `codes` to `codes_path`, the input of `write_attribute`, in the smallest dtype."""
    with codes_path.open("ab") as file:
        np.save(file, codes.astype(np.min_scalar_type(codes.max(initial=0)), copy=False))


def write_attribute(directory: Path, strings: pl.Series, codes_path: Path, length: int) -> None:
    """Index the `length` codes in `codes_path`, which are indices into `strings`."""
    directory.mkdir()
    lexicon, id_by_code = sort_lexicon(strings)
    lexicon.to_frame().write_ipc(directory / "lexicon.arrow")
    counts = np.zeros(len(lexicon), np.int64)
    with _create_array_file(directory / "ids.npy", id_by_code.dtype, (length,)) as file:
        for ids in map(id_by_code.take, _iter_saved_arrays(codes_path)):
            file.write(ids.data)
            np.add.at(counts, ids, 1)
    codes_path.unlink()
    np.save(directory / "counts.npy", counts)
    rare_counts = np.where(_flag_frequent(counts), 0, counts)
    np.save(
        directory / "groups.npy", group_flags := find_value_groups(lexicon, rare_counts, length)
    )
    _write_bitsets(directory, _flag_frequent(counts).nonzero()[0], group_flags, length)
    _write_postings(
        directory, counts if len(lexicon) >= MIN_OPEN_LEXICON_SIZE else rare_counts, length
    )


def sort_lexicon(strings: pl.Series) -> tuple[pl.Series, IntArray]:
    """Return the distinct normalized `strings` in order, and each string's index among them."""
    sorted_table = strings.str.normalize("NFC").to_frame("value").with_row_index().sort("value")
    ranks = sorted_table["value"].rle_id().to_numpy()
    lexicon = sorted_table["value"].filter(mark_changes(ranks)).rechunk()
    id_by_code = np.zeros(len(strings), np.min_scalar_type(len(lexicon)))
    id_by_code[sorted_table["index"].to_numpy()] = ranks
    return lexicon, id_by_code


def _flag_frequent(counts: IntArray) -> BoolArray:
    return counts > int(counts.sum()) * _MIN_BITSET_FRACTION


def _iter_saved_arrays(codes_path: Path) -> Iterator[IntArray]:
    with codes_path.open("rb") as file:
        while file.peek(1):
            yield load_array(file)


def _iter_id_chunks(directory: Path) -> Iterator[tuple[int, IntArray]]:
    """Yield (start, ids), mapping each chunk separately to keep resident memory bounded."""
    for start in range(0, len(map_array(directory / "ids.npy")), _CHUNK_SIZE):
        yield start, map_array(directory / "ids.npy")[start : start + _CHUNK_SIZE]


def _write_bitsets(
    directory: Path, value_ids: IntArray, group_flags: IntArray, token_count: int
) -> None:
    group_count = int(group_flags.max(initial=0)).bit_length()
    shape = (len(value_ids) + group_count, token_count // 64 + 1)
    bitsets = _allocate_array(directory / "bitmaps.npy", np.dtype("<u8"), shape)
    for start, ids in _iter_id_chunks(directory):
        flags = group_flags.take(ids) if group_count else ids
        value_masks = (ids == value_id for value_id in value_ids.tolist())
        group_masks = (flags & 1 << bit != 0 for bit in range(group_count))
        for bitset, mask in zip(bitsets, chain(value_masks, group_masks), strict=True):
            words = Bitset.from_mask(mask).words
            bitset[start // 64 : start // 64 + len(words)] = words


def _write_postings(directory: Path, counts: IntArray, token_count: int) -> None:
    """Write the postings with a chunked counting sort."""
    offsets = compute_offsets(counts)
    np.save(directory / "edges.npy", offsets)
    dtype = np.min_scalar_type(token_count)
    postings = _allocate_array(directory / "postings.npy", dtype, (int(offsets[-1]),))
    write_offsets, has_postings = offsets[:-1].copy(), counts > 0
    for start, ids in _iter_id_chunks(directory):
        positions = has_postings.take(ids).nonzero()[0]
        sort_keys = ids.take(positions).astype(np.int64) * _CHUNK_SIZE + positions
        sort_keys.sort()
        value_ids = sort_keys // _CHUNK_SIZE
        starts, sizes = find_groups(value_ids)
        value_ids = value_ids.take(starts)
        indices = concat_ranges(write_offsets.take(value_ids), sizes)
        postings[indices] = (sort_keys & _CHUNK_SIZE - 1) + start
        write_offsets[value_ids] += sizes


def _create_array_file(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> BinaryIO:
    """Create the .npy file `path`, write its header and return it open."""
    file = path.open("wb")
    write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return file


def _allocate_array(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Create a zero-filled .npy file at `path` and return a writable memory map of it."""
    # On a full disk, a write to a memory map causes SIGBUS; a file write raises OSError.
    byte_count = math.prod(shape) * dtype.itemsize
    with _create_array_file(path, dtype, shape) as file:
        for start in range(0, byte_count, _CHUNK_SIZE):
            file.write(bytes(min(_CHUNK_SIZE, byte_count - start)))
    return load_array(path, "r+")

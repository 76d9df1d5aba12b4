"""Sets of token positions, packed into 64-bit words."""

from dataclasses import dataclass

import numpy as np

from kpquery.index.bit_positions import write_bit_positions
from kpquery.util.arrays import BoolArray, HashArray, IntArray, compute_offsets

_WORD_BITS = 64
_WORD_DTYPE = np.dtype("<u8")
_SAMPLE_WORDS = 2000
_ALL_ONES = ~np.uint64(0)
_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


@dataclass(frozen=True, slots=True, eq=False)
class Bitset:
    """A subset of the positions from 0 to `size` inclusive; `size` is the last token's end."""

    words: HashArray
    size: int

    @classmethod
    def create_empty(cls, size: int) -> Bitset:
        return cls(np.zeros(size // _WORD_BITS + 1, _WORD_DTYPE), size)

    @classmethod
    def create_full(cls, size: int) -> Bitset:
        """Return the set of all token positions, which excludes `size`."""
        return cls(np.full(size // _WORD_BITS + 1, _ALL_ONES, _WORD_DTYPE), size)._clear_from(size)

    @classmethod
    def from_mask(cls, mask: BoolArray, size: int | None = None) -> Bitset:
        bitset = cls.create_empty(len(mask) if size is None else size)
        packed = np.packbits(mask, bitorder="little")
        bitset.words.view(np.uint8)[: len(packed)] = packed
        return bitset

    @classmethod
    def from_positions(cls, positions: IntArray, size: int) -> Bitset:
        if len(positions) < size // _WORD_BITS:
            bitset = cls.create_empty(size)
            np.bitwise_or.at(bitset.words, positions >> 6, _compute_bit_masks(positions))
            return bitset
        mask = np.zeros(size + 1, bool)
        mask[positions] = True
        return cls.from_mask(mask, size)

    @classmethod
    def from_slice(cls, words: HashArray, start: int, size: int) -> Bitset:
        """Return the `size` bits of `words` from position `start`."""
        first_word, word_count = start // _WORD_BITS, size // _WORD_BITS + 1
        window = cls(words[first_word : first_word + word_count + 1], size)
        words = (window >> shift).words if (shift := start % _WORD_BITS) else window.words.copy()
        return cls(words[:word_count], size)._clear_from(size)

    def __and__(self, other: Bitset) -> Bitset:
        return Bitset(self.words & other.words, self.size)

    def __or__(self, other: Bitset) -> Bitset:
        return Bitset(self.words | other.words, self.size)

    def __xor__(self, other: Bitset) -> Bitset:
        return Bitset(self.words ^ other.words, self.size)

    def __sub__(self, other: Bitset) -> Bitset:
        words = ~other.words
        words &= self.words
        return Bitset(words, self.size)

    def __lshift__(self, distance: int) -> Bitset:
        """Add `distance` to every position."""
        word_shift, bit_shift = divmod(distance, _WORD_BITS)
        words = self.words << np.uint64(bit_shift)
        words[1:] |= self.words[:-1] >> np.uint64(_WORD_BITS - bit_shift)
        if word_shift:
            words = np.roll(words, word_shift)
            words[:word_shift] = 0
        return Bitset(words, self.size)._clear_from(self.size + 1)

    def __rshift__(self, distance: int) -> Bitset:
        """Subtract `distance` from every position."""
        word_shift, bit_shift = divmod(distance, _WORD_BITS)
        words = self.words >> np.uint64(bit_shift)
        words[:-1] |= self.words[1:] << np.uint64(_WORD_BITS - bit_shift)
        if word_shift:
            words = np.roll(words, -word_shift)
            words[-word_shift:] = 0
        return Bitset(words, self.size)

    def __bool__(self) -> bool:
        return bool(self.words[:_SAMPLE_WORDS].max() or self.words.max())

    def __len__(self) -> int:
        return int(np.bitwise_count(self.words).sum(dtype=np.min_scalar_type(self.size + 1)))

    def estimate_density(self) -> float:
        """Return the fraction of positions that are members, in a sample of the words."""
        sample = self.words[:: len(self.words) // _SAMPLE_WORDS + 1]
        return float(np.bitwise_count(sample).sum()) / (len(sample) * _WORD_BITS)

    def to_mask(self) -> BoolArray:
        """Return a mask of length `size + 1`."""
        return _unpack_bits(self.words)[: self.size + 1]

    def test_positions(self, positions: IntArray) -> BoolArray:
        if len(positions) > self.size // _WORD_BITS:
            return self.to_mask().take(positions)
        return (self.words.take(positions >> 6) & _compute_bit_masks(positions)).astype(bool)

    def count_before(self, positions: IntArray) -> IntArray:
        """Return the number of members below each of `positions`."""
        low_bits = self.words.take(positions >> 6) & (_compute_bit_masks(positions) - np.uint64(1))
        counts = compute_offsets(np.bitwise_count(self.words)).take(positions >> 6)
        return np.asarray(counts + np.bitwise_count(low_bits))

    def to_positions(self, offset: int = 0, out: IntArray | None = None) -> IntArray:
        """Return the sorted members plus `offset`, written to `out` if it is given."""
        out = np.empty(len(self), np.int64) if out is None else out
        write_bit_positions(self.words, offset, out)
        return out

    def reverse_positions(self) -> Bitset:
        """Map each position `p` to `size - p`."""
        words = _REVERSED_BYTES.take(self.words.view(np.uint8)[::-1]).view(_WORD_DTYPE)
        return Bitset(words, self.size) >> _WORD_BITS - 1 - self.size % _WORD_BITS

    def compute_prefix_xor(self) -> Bitset:
        """Return the positions that have an odd number of members at or before them."""
        words = self.words.copy()
        for distance in (1, 2, 4, 8, 16, 32):
            words ^= words << np.uint64(distance)
        words[1:] ^= np.bitwise_xor.accumulate(words[:-1] >> np.uint64(_WORD_BITS - 1)) * _ALL_ONES
        return Bitset(words, self.size)._clear_from(self.size + 1)

    def _clear_from(self, limit: int) -> Bitset:
        """Clear the positions >= `limit` in place. `limit` is `size` or `size + 1`."""
        self.words[-1] &= np.uint64((1 << limit - self.size // _WORD_BITS * _WORD_BITS) - 1)
        return self


def _compute_bit_masks(positions: IntArray) -> HashArray:
    return np.uint64(1) << (positions & (_WORD_BITS - 1)).astype(np.uint64)


def _unpack_bits(words: IntArray) -> BoolArray:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)

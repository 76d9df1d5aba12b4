"""List the set bits of an array of words."""

import numpy as np
lazy from pyroaring import BitMap

from kpquery.util.arrays import HashArray, IntArray

# The portable serialization of Roaring bitmaps.
_COOKIE = 12346
_CONTAINER_WORDS = 1024
_CONTAINER_BITS = 64 * _CONTAINER_WORDS
_MAX_ARRAY_CARDINALITY = 4096  # a container with so few members may not be stored as words

_MIN_ROARING_WORDS = 4 * _CONTAINER_WORDS  # fewer do not repay importing pyroaring
_CHUNK_WORDS = 64 * _CONTAINER_WORDS  # their positions fit in the CPU cache


def write_bit_positions(words: HashArray, offset: int, out: IntArray) -> None:
    """Write the index of each set bit of `words`, plus `offset`, to `out`."""
    if len(words) < _MIN_ROARING_WORDS:
        bits = np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)
        np.add(bits.nonzero()[0], offset, out=out)
        return
    for start in range(0, len(words), _CHUNK_WORDS):
        indices = _decode_with_roaring(words[start : start + _CHUNK_WORDS])
        np.add(indices, np.int64(offset + 64 * start), out=out[: len(indices)])
        out = out[len(indices) :]


def _decode_with_roaring(words: HashArray) -> IntArray:
    """Decode `words` with SIMD instructions, several times faster than `np.nonzero` does.

    The words become the body of a serialized bitmap. A sparse container is complemented, to be
    valid in that form, and is flipped back after loading.
    """
    count = -(-len(words) // _CONTAINER_WORDS)
    data = np.empty(count + 1 + count * _CONTAINER_WORDS, "<u8")
    header, body = data[: count + 1].view("<u4"), data[count + 1 :]
    body[: len(words)], body[len(words) :] = words, 0
    containers = body.reshape(count, _CONTAINER_WORDS)
    cardinalities = np.bitwise_count(containers).sum(axis=1, dtype=np.uint32)
    is_sparse = cardinalities <= _MAX_ARRAY_CARDINALITY
    edges = np.flatnonzero(np.diff(is_sparse, prepend=False, append=False)).reshape(-1, 2).tolist()
    for first, stop in edges:
        np.invert(containers[first:stop], out=containers[first:stop])
    cardinalities[is_sparse] = _CONTAINER_BITS - cardinalities[is_sparse]
    keys = np.arange(count)
    header[:2] = _COOKIE, count
    header[2 : 2 + count] = keys | (cardinalities - 1) << 16
    header[2 + count :] = header.nbytes + keys * containers[0].nbytes
    bitmap = BitMap.deserialize(data.tobytes())
    for first, stop in edges:
        bitmap.flip_inplace(first * _CONTAINER_BITS, stop * _CONTAINER_BITS)
    return np.frombuffer(bitmap.to_array(), np.uint32)

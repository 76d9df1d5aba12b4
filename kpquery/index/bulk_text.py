"""Detokenize many spans at once, by copying bytes instead of strings."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import IntArray, compute_offsets, concat_ranges

_HEAD_BYTES = 16  # of each form, which are copied as one array item
_HEAD_DTYPE = np.dtype(f"V{_HEAD_BYTES}")


class _FormBytes:
    """The UTF-8 bytes of the word forms."""

    def __init__(self, forms: pl.Series) -> None:
        self._byte_counts = forms.str.len_bytes().to_numpy().astype(np.int32)
        self._offsets = compute_offsets(self._byte_counts)
        self._data = np.frombuffer(
            forms.str.join("").item().encode() + bytes(_HEAD_BYTES), np.uint8
        )
        self._heads = _view_heads(self._data)[self._offsets[:-1]]

    def join_forms(self, ids: IntArray, is_spaced: NDArray[np.bool_]) -> tuple[bytes, IntArray]:
        """Return the text of `ids`, and the offset at which each token, or its space, starts."""
        ids = ids.astype(np.intp)
        offsets = compute_offsets((byte_counts := self._byte_counts.take(ids)) + is_spaced)
        starts, text = offsets[:-1] + is_spaced, np.empty(offsets[-1] + _HEAD_BYTES, np.uint8)
        # Items are assigned in order, so each head overwrites the excess of the one before.
        _view_heads(text)[starts] = self._heads.take(ids)
        text[offsets[:-1][is_spaced]] = ord(" ")
        long_indices = (byte_counts > _HEAD_BYTES).nonzero()[0]
        counts = byte_counts.take(long_indices)
        sources = concat_ranges(self._offsets.take(ids.take(long_indices)), counts)
        text[concat_ranges(starts.take(long_indices), counts)] = self._data.take(sources)
        return text[:-_HEAD_BYTES].tobytes(), offsets


def build_texts_in_bulk(store: Store, spans: Spans) -> pl.Series:
    """Return the single-line text of each of `spans`, in a store without multiword tokens."""
    start, end = int(spans.starts.min()), int(spans.ends.max())
    if end - start > spans.ends.sum() - spans.starts.sum():
        tokens: IntArray | slice = concat_ranges(spans.starts, spans.lengths)
        boundaries = compute_offsets(spans.lengths)
        ranges = Spans(boundaries[:-1], boundaries[1:])
    else:  # the spans share their tokens, as concordance lines do
        tokens, ranges = slice(start, end), spans.shift_by(-start)
    forms = store.get_or_compute(_FormBytes, lambda: _FormBytes(store.word.lexicon))
    is_spaced = store.spacing[tokens] > Spacing.NONE
    text, offsets = forms.join_forms(store.word.ids[tokens], is_spaced)
    starts, ends = offsets.take(ranges.starts), offsets.take(ranges.ends)
    starts += np.append(is_spaced, False).take(ranges.starts) & (ends > starts)
    return slice_text(pl.Series([text]), starts, ends)


def slice_text(text: pl.Series, starts: IntArray, ends: IntArray) -> pl.Series:
    """Slice the one item of `text` at byte offsets, which is much faster than a join per span."""
    slices = pl.DataFrame({"start": starts, "length": ends - starts})
    sliced = pl.lit(text.cast(pl.Binary)).first().bin.slice(pl.col("start"), pl.col("length"))
    return slices.select(text=sliced.cast(pl.String)).to_series()


def _view_heads(data: NDArray[np.uint8]) -> NDArray[np.void]:
    """Return a view whose item `i` is the `_HEAD_BYTES` of `data` from offset `i`."""
    return np.ndarray((len(data) - _HEAD_BYTES + 1,), _HEAD_DTYPE, data, strides=(1,))

"""Detokenization: reconstruction of the running text of spans."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from kpquery.index.bulk_text import build_texts_in_bulk, slice_text
from kpquery.index.regions import MULTIWORD, Regions
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import IntArray, compute_offsets, concat_ranges, repeat_run_indices

_MIN_BULK_SPANS = 5000  # fewer do not repay converting the lexicon


def get_running_text(store: Store, spans: Spans) -> pl.Series:
    """Return the single-line text of each of `spans`."""
    if len(spans) < _MIN_BULK_SPANS or MULTIWORD in store.structures:
        return TokenLayout(store, spans).to_texts()
    return build_texts_in_bulk(store, spans)


class TokenLayout:
    """The tokens of corpus-wide `spans`, which may be unsorted or empty, as running text.

    With `line_breaks`, line and paragraph breaks are newlines instead of spaces. With `multiwords`,
    a multiword token inside a span (*zum* for *zu dem*) is the form of its first word, and its
    other words are empty. `spacing` may be modified before a method is called.
    """

    def __init__(
        self, store: Store, spans: Spans, *, line_breaks: bool = False, multiwords: bool = True
    ) -> None:
        separators = ["", " ", "\n", "\n\n"] if line_breaks else ["", " ", " ", " "]
        self._separators = pl.Series(separators)
        self._boundaries = compute_offsets(spans.lengths)
        self.positions = concat_ranges(spans.starts, spans.lengths)
        self.forms = store.word.get_values(self.positions)
        self.spacing = store.spacing.take(self.positions)
        self.spacing[self._boundaries[:-1][spans.lengths > 0]] = Spacing.NONE
        self.widths: IntArray = np.ones(len(self.positions), np.int64)  # in tokens
        if multiwords and (regions := store.structures.get(MULTIWORD)):
            self._merge_multiwords(regions, spans[repeat_run_indices(spans.lengths)])

    def to_texts(self) -> pl.Series:
        """Return the text of each span."""
        spaced_forms = self._separators.gather(self.spacing) + self.forms
        offsets = compute_offsets(spaced_forms.str.len_bytes().to_numpy()).take(self._boundaries)
        return slice_text(spaced_forms.str.join(""), offsets[:-1], offsets[1:])

    def compute_token_offsets(self) -> Spans:
        """Return each token's character range in the concatenation of all texts."""
        lengths = self.forms.str.len_chars().to_numpy()
        separator_lengths = self._separators.str.len_chars().to_numpy().take(self.spacing)
        ends = compute_offsets(separator_lengths + lengths)[1:]
        return Spans(ends - lengths, ends)

    def iter_texts(self) -> Iterator[tuple[str, pl.Series, Spans]]:
        """Yield each span's text, its token forms, and their character ranges in that text."""
        offsets, text_start = self.compute_token_offsets(), 0
        for text, (first, stop) in zip(self.to_texts(), pairwise(self._boundaries), strict=True):
            yield text, self.forms[first:stop], offsets[first:stop].shift_by(-text_start)
            text_start += len(text)

    def _merge_multiwords(self, regions: Regions, enclosing_spans: Spans) -> None:
        indices = regions.spans.locate_positions(self.positions)
        spans = regions.spans[indices]
        is_merged = (indices >= 0) & (spans.ends > self.positions)
        is_merged &= (spans.starts >= enclosing_spans.starts) & (spans.ends <= enclosing_spans.ends)
        heads = (is_merged & (spans.starts == self.positions)).nonzero()[0]
        tails = (is_merged & (spans.starts < self.positions)).nonzero()[0]
        self.forms.scatter(heads, regions.table["text"].gather(indices[heads]))
        self.forms.scatter(tails, "")
        self.spacing[tails] = Spacing.NONE
        self.widths[heads] = spans.lengths[heads]

"""A store's text without whitespace, and the range of each word in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kpquery.index.regions import MULTIWORD
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, concat_ranges

_CHUNK_WORDS = 1 << 20


def remove_whitespace(texts: pl.Series) -> pl.Series:
    # Composed forms would differ where one side splits a token before a combining mark.
    return texts.str.replace_all(r"\s", "").str.normalize("NFD")


@dataclass(frozen=True, eq=False)
class SurfaceText:
    """The words at `positions` of `store`. A multiword token's text belongs to its first word."""

    store: Store
    positions: IntArray
    forms: pl.Series  # the store's word forms, then the texts of its multiword tokens, then ""
    form_ids: IntArray
    is_multiword: BoolArray
    is_token_start: BoolArray

    @classmethod
    def from_store(cls, store: Store, *, multiwords: bool = True) -> SurfaceText:
        """Without `multiwords`, each word of a multiword token is a token with its own form."""
        forms, form_ids = store.word.lexicon, store.word.ids.astype(np.uint32)
        is_multiword, is_token_start = np.zeros(len(form_ids), bool), np.ones(len(form_ids), bool)
        if multiwords and (regions := store.structures.get(MULTIWORD)):
            heads = regions.spans.starts
            members = concat_ranges(heads, regions.spans.lengths)
            form_ids[members] = len(forms) + len(heads)
            form_ids[heads] = len(forms) + np.arange(len(heads))
            is_multiword[members], is_token_start[members] = True, False
            is_token_start[heads] = True
            forms = pl.concat([forms, regions.table["text"], pl.Series([""])], rechunk=True)
        forms = remove_whitespace(forms)
        return cls(store, np.arange(len(form_ids)), forms, form_ids, is_multiword, is_token_start)

    def __len__(self) -> int:
        return len(self.positions)

    def select_documents(self, documents: list[int]) -> SurfaceText:
        """Return the words of `documents` in that order. This text must be the whole store's."""
        spans = self.store.documents.spans[np.array(documents, np.int64)]
        positions = concat_ranges(spans.starts, spans.lengths)
        flags = (self.is_multiword[positions], self.is_token_start[positions])
        return SurfaceText(self.store, positions, self.forms, self.form_ids[positions], *flags)

    @cached_property
    def text(self) -> bytes:
        starts = range(0, len(self), _CHUNK_WORDS)
        chunks = (self.forms.gather(self.form_ids[s : s + _CHUNK_WORDS]) for s in starts)
        return b"".join(chunk.str.join("").cast(pl.Binary).item() for chunk in chunks)

    @cached_property
    def ranges(self) -> Spans:
        """The byte range in `text` of each word's token."""
        offsets = compute_offsets(self.forms.str.len_bytes().to_numpy().take(self.form_ids))
        return Spans(np.maximum.accumulate(offsets[:-1] * self.is_token_start), offsets[1:])

    def list_document_texts(self) -> list[bytes]:
        """Return the text of each document. This text must be the whole store's."""
        offsets, documents = np.append(0, self.ranges.ends), self.store.documents.spans
        ranges = Spans(offsets[documents.starts], offsets[documents.ends])
        return [self.text[start:end] for start, end in ranges]

    def get_lowercase_forms(self, indices: IntArray) -> pl.Series:
        return self.forms.gather(self.store.word.ids[self.positions[indices]]).str.to_lowercase()

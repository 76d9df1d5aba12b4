"""Content hashes that identify sentences, documents and corpus versions.

The workspace stores these hashes, and they determine sample order: they must never change.
"""

from functools import cached_property
from hashlib import sha256

import numpy as np
import polars as pl

from kpquery.index.store import Store
from kpquery.util.arrays import HashArray, IntArray, compute_local_indices, sort_unique
from kpquery.util.hashing import (
    combine_hashes,
    hash_segments,
    hash_strings,
    pack_hashes,
    unpack_hashes,
)

_SKETCH_SIZE = 128


class Fingerprints:
    """Hashes of the word forms and the sentence and document boundaries, without annotations."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.sentences: HashArray = store.sentence_hashes[0]
        self.sentence_keys: HashArray = store.sentence_hashes[1]  # distinct for duplicates too

    @cached_property
    def documents(self) -> HashArray:
        return hash_segments(self.sentences, self._sentence_counts)

    @cached_property
    def digest(self) -> str:
        return sha256(pack_hashes(self.documents)).hexdigest()

    @cached_property
    def sketch(self) -> HashArray:
        return sort_unique(self.sentences)[:_SKETCH_SIZE].copy()

    @cached_property
    def anchors(self) -> HashArray:
        """Three rows of hashes that relocate each sentence after an edit; 0 where ambiguous.

        They match if its document is unchanged, if its neighbours are, or if its text is unique.
        """
        hashes, counts = self.sentences, self._sentence_counts
        id_hashes = hash_strings(self.store.documents.table["id"].fill_null("")).repeat(counts)
        local_indices = compute_local_indices(counts)
        previous_hashes = np.roll(hashes, 1) * (local_indices > 0)
        next_hashes = np.roll(hashes, -1) * (np.roll(local_indices, -1) > 0)
        by_document = combine_hashes(id_hashes, self.documents.repeat(counts), local_indices)
        by_neighbours = combine_hashes(previous_hashes, hashes, next_hashes)
        anchors = np.stack([by_document, by_neighbours, combine_hashes(id_hashes, hashes)])
        is_unique = [pl.Series(keys).is_unique() for keys in (by_document, by_neighbours, hashes)]
        anchors[~np.stack(is_unique)] = 0
        return anchors

    def locate_sentences(self, anchors: HashArray) -> IntArray:
        """Return the index of the sentence that matches each column of `anchors`, or -1."""
        sentence_indices = np.full(anchors.shape[1], -1)
        for targets, hashes, order in zip(anchors, self.anchors, self._anchor_order, strict=True):
            indices = order.take(hashes.searchsorted(targets, sorter=order), mode="clip")
            is_match = (sentence_indices < 0) & (targets > 0) & (hashes[indices] == targets)
            sentence_indices[is_match] = indices[is_match]
        return sentence_indices

    @cached_property
    def _anchor_order(self) -> IntArray:
        return np.argsort(self.anchors)

    @cached_property
    def _sentence_counts(self) -> IntArray:
        documents, starts = self.store.documents.spans, self.store.sentences.spans.starts
        return starts.searchsorted(documents.ends) - starts.searchsorted(documents.starts)


def are_similar(first_sketch: bytes, second_sketch: bytes) -> bool:
    """Return whether the MinHash estimate of two texts' Jaccard similarity exceeds 0.5."""
    _, counts = np.unique(unpack_hashes(first_sketch + second_sketch), return_counts=True)
    return bool((counts[:_SKETCH_SIZE] == 2).mean() > 0.5)

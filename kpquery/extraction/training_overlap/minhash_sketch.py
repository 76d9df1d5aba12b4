"""The training-document sketch of model format 1, which is read but no longer created.

It is the union of each training document's 16 lowest 5-gram hashes (a bottom-k MinHash sketch).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kpquery.extraction.model_format import ArrayName, ModelArrays, get_valid_array
from kpquery.extraction.training_overlap.ngrams import NgramBatch, map_ngram_batches
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, HashArray, IntArray, isin_sorted, sort_unique
from kpquery.util.grouping import argsort_distinct, rank_within_groups

SKETCH_SIZE = 16
HASH_BITS = 52  # the high bits of the n-gram hash; the other 12 index a batch's chunks
MIN_KNOWN_FRACTION = 14 / 16
# An excerpt with a fraction f of a document has about 16 f of its stored hashes, and they are the
# excerpt's lowest. An unrelated document with a fraction b of boilerplate passes with P <= b**5.
EXCERPT_HASH_COUNT = 5


@dataclass(frozen=True, slots=True)
class MinHashSketch:
    hashes: HashArray  # sorted

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        return cls(np.sort(get_valid_array(arrays, ArrayName.MINHASH_SKETCH, "u8")))

    def to_arrays(self) -> ModelArrays:
        return {ArrayName.MINHASH_SKETCH: self.hashes}

    def match_documents(self, store: Store) -> BoolArray:
        """Flag each document of `store` that is a training document or a large excerpt of one."""
        document_count = len(store.documents)
        documents, hashes = compute_lowest_hashes(store)
        is_known = isin_sorted(hashes, self.hashes)
        is_lowest = rank_within_groups(documents) < EXCERPT_HASH_COUNT
        hash_counts = np.bincount(documents, minlength=document_count)
        known_counts = np.bincount(documents[is_known], minlength=document_count)
        lowest_known_counts = np.bincount(documents[is_known & is_lowest], minlength=document_count)
        is_copy = (known_counts > 0) & (known_counts >= MIN_KNOWN_FRACTION * hash_counts)
        is_excerpt: BoolArray = lowest_known_counts == EXCERPT_HASH_COUNT
        return is_copy | is_excerpt


def compute_lowest_hashes(store: Store) -> tuple[IntArray, HashArray]:
    """Return (document index, hash) columns, sorted, with at most SKETCH_SIZE rows per document."""
    batches = map_ngram_batches(_select_lowest_hashes, store, np.arange(len(store.documents)))
    documents, hashes = map(np.concatenate, zip(*batches, strict=True))
    order = argsort_distinct(documents, hashes)
    lowest = order[rank_within_groups(documents.take(order)) < SKETCH_SIZE]
    return documents.take(lowest), hashes.take(lowest)


def _select_lowest_hashes(batch: NgramBatch) -> tuple[IntArray, HashArray]:
    chunk_bits = batch.chunk_ids.astype(np.uint64) << HASH_BITS
    pairs = sort_unique(chunk_bits | batch.hashes >> (64 - HASH_BITS))
    chunk_ids = (pairs >> HASH_BITS).astype(np.int64)
    is_lowest = rank_within_groups(chunk_ids) < SKETCH_SIZE
    return batch.document_indices.take(chunk_ids[is_lowest]), pairs[is_lowest] % (1 << HASH_BITS)

"""Detecting overlap with the training documents, in either direction of containment.

Each training document is divided into windows of consecutive word 5-grams. The sketch stores one
sample per window: the minimum hash, weighted by the window's length. Every 5-gram of a query
document is looked up, so the total weight of the matching samples estimates the number of 5-grams
that it shares with each training document, wherever they are in either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kpquery.extraction.model_format import ArrayName, ModelArrays, get_valid_array
from kpquery.extraction.training_overlap.ngrams import NgramBatch, map_ngram_batches
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, isin_sorted, sort_unique
from kpquery.util.grouping import argsort_distinct, find_groups, rank_within_groups

# Lengths and overlaps are in 5-grams. Titles and abstracts also occur alone, so windows are
# shorter in a document's prefix.
WINDOW_LENGTH = 24
PREFIX_WINDOW_LENGTH = 8
PREFIX_LENGTH = 240
MIN_WINDOW_COUNT = 16  # per document, if it has that many 5-grams

# Of 1,500 characters of a cover page, up to 65% can be a notice that few training documents have.
MIN_QUERY_FRACTION = 0.75
MIN_TRAINING_FRACTION = 0.6
# No notice is this long, so a lower fraction of either document suffices. Length alone does not:
# issues of one periodical share over 4,000 5-grams.
LARGE_OVERLAP, LARGE_OVERLAP_FRACTION = 1000, 0.5
# A smaller overlap can be a common phrase, so it counts only if it covers both documents.
MIN_OVERLAP, MIN_MATCHED_SAMPLES = 20, 4
# Boilerplate samples from different documents can cover the same words, which overestimates it.
MAX_BOILERPLATE_FRACTION = 0.75

BOILERPLATE = -1  # sentinel value for a training document's index
MAX_DOCUMENTS_PER_HASH = 8  # bounds the join for a corpus with many duplicates
FILTER_MASK = (1 << 22) - 1


@dataclass(frozen=True, eq=False)
class ContainmentSketch:
    """One row per sample, sorted by hash."""

    hashes: IntArray  # the low 32 bits, which selecting the minimum does not bias
    documents: IntArray  # the training document's index, or BOILERPLATE
    weights: IntArray

    @classmethod
    def from_corpora(cls, corpora: Sequence[tuple[Store, IntArray]]) -> Self:
        """Sketch the documents at the given indices of each store."""
        samples = cls(*_sample_corpora(corpora))
        frequencies = np.zeros(len(samples.hashes), np.int64)
        for store, indices in corpora:
            _, _, sample_indices = samples._find_hashes(store, indices)
            frequencies += np.bincount(sample_indices, minlength=len(frequencies))
        frequencies = frequencies.take(samples.hashes.searchsorted(samples.hashes))
        is_boilerplate = _flag_boilerplate(samples.documents, frequencies)
        documents = np.where(is_boilerplate, BOILERPLATE, samples.documents)
        order = argsort_distinct(samples.hashes, documents)
        group_starts, group_sizes = find_groups(samples.hashes.take(order))
        group_sizes = group_sizes.clip(max=MAX_DOCUMENTS_PER_HASH)
        order = order.take(concat_ranges(group_starts, group_sizes))
        return cls(samples.hashes.take(order), documents.take(order), samples.weights.take(order))

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        hashes = get_valid_array(arrays, ArrayName.SKETCH_HASHES, "u4")
        documents = get_valid_array(arrays, ArrayName.SKETCH_DOCUMENTS, "i4")
        weights = get_valid_array(arrays, ArrayName.SKETCH_WEIGHTS, "u1")
        document_count = get_valid_array(arrays, ArrayName.DOCUMENT_COUNT, "i8").item()
        if not len(hashes) == len(documents) == len(weights) or (hashes[1:] < hashes[:-1]).any():
            raise ValueError("the sketch arrays must have equal lengths and be sorted by hash")
        if ((documents < BOILERPLATE) | (documents >= document_count)).any():
            raise ValueError(f"sketch_documents must be in [{BOILERPLATE}, {document_count})")
        return cls(hashes, documents, weights)

    def to_arrays(self) -> ModelArrays:
        return {
            ArrayName.SKETCH_HASHES: self.hashes,
            ArrayName.SKETCH_DOCUMENTS: self.documents,
            ArrayName.SKETCH_WEIGHTS: self.weights,
        }

    def match_documents(self, store: Store) -> BoolArray:
        """Flag each document of `store` that has a large overlap with one training document."""
        lengths, queries, first_samples = self._find_hashes(store, np.arange(len(store.documents)))
        queries, documents, sample_counts, overlaps = self._sum_overlaps(queries, first_samples)
        is_pair = documents != BOILERPLATE
        boilerplate_lengths = np.bincount(queries[~is_pair], overlaps[~is_pair], len(lengths))
        net_lengths = lengths - np.minimum(boilerplate_lengths, MAX_BOILERPLATE_FRACTION * lengths)
        queries, overlaps = queries[is_pair], overlaps[is_pair]
        query_lengths = net_lengths.take(queries)
        training_lengths = self._training_lengths.take(documents[is_pair])

        covers_query = overlaps >= MIN_QUERY_FRACTION * query_lengths
        covers_training = overlaps >= MIN_TRAINING_FRACTION * training_lengths
        shorter_lengths = np.minimum(query_lengths, training_lengths)
        is_large = overlaps >= np.maximum(LARGE_OVERLAP, LARGE_OVERLAP_FRACTION * shorter_lengths)
        has_evidence = (overlaps >= MIN_OVERLAP) & (sample_counts[is_pair] >= MIN_MATCHED_SAMPLES)
        is_match = has_evidence & (covers_query | covers_training | is_large)
        is_match |= covers_query & covers_training
        return np.bincount(queries[is_match], minlength=len(store.documents)) > 0

    def _sum_overlaps(self, queries: IntArray, first_samples: IntArray) -> tuple[IntArray, ...]:
        """Return query index, training index, sample count and overlap for each document pair."""
        sample_counts = self.hashes.searchsorted(self.hashes.take(first_samples), "right")
        sample_counts -= first_samples
        queries = queries.repeat(sample_counts)
        samples = concat_ranges(first_samples, sample_counts)
        order = np.lexsort((self.documents.take(samples), queries))
        queries, samples = queries.take(order), samples.take(order)
        pair_starts, pair_sizes = find_groups(queries, self.documents.take(samples))
        overlaps = np.add.reduceat(self.weights.take(samples), pair_starts, dtype=np.int64)
        documents = self.documents.take(samples[pair_starts])
        return queries.take(pair_starts), documents, pair_sizes, overlaps

    @cached_property
    def _training_lengths(self) -> IntArray:
        is_specific = self.documents != BOILERPLATE
        return np.bincount(self.documents[is_specific], self.weights[is_specific]).astype(np.int64)

    def _find_hashes(self, store: Store, indices: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Return the 5-gram count of each of `indices`, then the two columns of the distinct
        (index into `indices`, index of the first sample with the hash) matches."""
        hash_filter = np.zeros(FILTER_MASK + 1, bool)  # avoids most binary searches
        hash_filter[self.hashes & FILTER_MASK] = True

        def search_batch(batch: NgramBatch) -> tuple[IntArray, IntArray, IntArray]:
            hashes = batch.hashes.astype(np.uint32)
            positions = hash_filter.take(hashes & FILTER_MASK).nonzero()[0]
            positions = positions[isin_sorted(hashes.take(positions), self.hashes)]
            chunk_ids = batch.ngram_counts.cumsum().searchsorted(positions, "right")
            samples = self.hashes.searchsorted(hashes.take(positions))
            pairs = batch.document_indices.take(chunk_ids).astype(np.int64) << 32 | samples
            return batch.document_indices, batch.ngram_counts, sort_unique(pairs)

        batches = map_ngram_batches(search_batch, store, indices)
        documents, ngram_counts, pairs = map(np.concatenate, zip(*batches, strict=True))
        lengths = np.bincount(documents, ngram_counts, len(indices)).astype(np.int64)
        document_indices, sample_indices = np.divmod(sort_unique(pairs), 1 << 32)
        return lengths, document_indices, sample_indices


def _sample_corpora(corpora: Sequence[tuple[Store, IntArray]]) -> tuple[IntArray, ...]:
    """Return the hash, document and weight columns. Documents are numbered across `corpora`."""
    batches, first_document = [], 0
    for store, indices in corpora:
        for hashes, documents, weights in map_ngram_batches(_sample_batch, store, indices):
            batches.append((hashes, (documents + first_document).astype(np.int32), weights))
        first_document += len(indices)
    hashes, documents, weights = map(np.concatenate, zip(*batches, strict=True))
    order = argsort_distinct(hashes, documents)
    return hashes.take(order), documents.take(order), weights.take(order)


def _sample_batch(batch: NgramBatch) -> tuple[IntArray, IntArray, IntArray]:
    chunk_ids = batch.chunk_ids
    positions = rank_within_groups(chunk_ids)
    prefix_windows = (batch.ngram_counts // MIN_WINDOW_COUNT).clip(1, PREFIX_WINDOW_LENGTH)
    windows = np.where(positions < PREFIX_LENGTH, prefix_windows.take(chunk_ids), WINDOW_LENGTH)
    window_starts = (positions % windows == 0).nonzero()[0]
    return (
        np.minimum.reduceat(batch.hashes, window_starts).astype(np.uint32),
        batch.document_indices.take(chunk_ids.take(window_starts)),
        np.diff(window_starts, append=len(positions)).astype(np.uint8),
    )


def _flag_boilerplate(documents: IntArray, frequencies: IntArray) -> BoolArray:
    """Flag samples whose document frequency is over twice their document's number of copies.

    The number of copies in the training set is estimated as the 1/8 quantile of the document's
    frequencies, so that a duplicated document is not boilerplate as a whole.
    """
    order = np.lexsort((frequencies, documents))
    group_starts, group_sizes = find_groups(documents.take(order))
    copy_counts = frequencies.take(order.take(group_starts + group_sizes // 8))
    is_boilerplate = np.empty(len(order), bool)
    is_boilerplate[order] = frequencies.take(order) > 2 * copy_counts.repeat(group_sizes)
    return is_boilerplate

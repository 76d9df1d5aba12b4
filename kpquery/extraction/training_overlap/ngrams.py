"""Hashes of each document's word 5-grams, computed in batches of bounded size.

Words are case-folded and not stemmed, and keyword lines are skipped, so the hashes do not depend
on the file format or the language option. Model files store them: they are part of the format.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.extraction.batches import split_batches
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import map_in_threads
from kpquery.text.languages import UNDETERMINED, Language
from kpquery.text.phrase_hashes import HASH_BASE, Stems
from kpquery.util.arrays import HashArray, IntArray, compute_offsets, concat_ranges
from kpquery.util.grouping import rank_within_groups

NGRAM_WORDS = 5
MAX_CHUNK_TOKENS = 1 << 17
CHUNK_OVERLAP_TOKENS = 500


@dataclass(frozen=True, slots=True)
class NgramBatch:
    """The n-grams of some chunks. A chunk is a document, or a slice of a long one."""

    document_indices: IntArray  # per chunk, an index into the `indices` of `map_ngram_batches`
    ngram_counts: IntArray  # per chunk
    hashes: HashArray  # per n-gram, in text order

    @property
    def chunk_ids(self) -> IntArray:
        return np.arange(len(self.ngram_counts)).repeat(self.ngram_counts)


def map_ngram_batches[Result](
    function: Callable[[NgramBatch], Result], store: Store, indices: IntArray
) -> list[Result]:
    """Apply `function`, in threads, to each batch of the documents at `indices` in `store`."""
    stems = Stems.from_phrases(store.word_forms.forms, Language(UNDETERMINED))
    word_hashes, hidden = stems.hash_stems().hashes, get_keyword_gold(store).hidden_spans
    document_indices, all_chunks = _split_documents(store.documents.spans[indices])

    def process_batch(batch: tuple[IntArray, Spans]) -> Result:
        chunk_indices, chunks = batch
        positions = concat_ranges(chunks.starts, chunks.lengths)
        word_ids = store.word.ids.take(positions).astype(np.intp)
        first_words = stems.boundaries.take(word_ids)
        words_per_token = stems.boundaries.take(word_ids + 1) - first_words
        words_per_token[Spans.from_positions(positions).is_within(hidden)] = 0
        word_indices = concat_ranges(first_words, words_per_token)
        boundaries = compute_offsets(words_per_token).take(compute_offsets(chunks.lengths))
        ngram_counts, hashes = _hash_ngrams(word_hashes.take(word_indices), boundaries)
        return function(NgramBatch(document_indices.take(chunk_indices), ngram_counts, hashes))

    return list(map_in_threads(process_batch, split_batches(all_chunks)))


def _split_documents(documents: Spans) -> tuple[IntArray, Spans]:
    """Return each chunk's document index and span. Chunks overlap, so no n-gram is lost."""
    chunk_counts = documents.lengths // MAX_CHUNK_TOKENS + 1
    document_indices = np.arange(len(documents)).repeat(chunk_counts)
    parents = documents[document_indices]
    lengths = parents.lengths // chunk_counts.take(document_indices) + 1
    starts = parents.starts + rank_within_groups(document_indices) * lengths
    ends = np.minimum(starts + lengths + CHUNK_OVERLAP_TOKENS, parents.ends)
    return document_indices, Spans(starts, ends)


def _hash_ngrams(word_hashes: HashArray, boundaries: IntArray) -> tuple[IntArray, HashArray]:
    """Return each chunk's n-gram count, and the hashes of all n-grams.

    A chunk with fewer than NGRAM_WORDS words has one n-gram, padded with its last word.
    """
    word_counts = np.diff(boundaries)
    ngram_counts = np.maximum(word_counts - NGRAM_WORDS + 1, word_counts > 0)
    starts = concat_ranges(boundaries[:-1], ngram_counts)
    last_indices = boundaries[1:].repeat(ngram_counts) - 1
    hashes = np.zeros(len(starts), np.uint64)
    for step in range(NGRAM_WORDS):
        hashes = (hashes + word_hashes.take(np.minimum(starts + step, last_indices))) * HASH_BASE
    return ngram_counts, hashes

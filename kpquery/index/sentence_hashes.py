"""Hashes of each sentence's word forms. The workspace stores them: they must never change."""

from pathlib import Path

import numpy as np

from kpquery.index.attribute import Attribute
from kpquery.index.spans import Spans
from kpquery.jobs import map_in_threads
from kpquery.util.arrays import HashArray, argsort_rows, compute_local_indices, mark_changes
from kpquery.util.hashing import combine_hashes, hash_segments, hash_strings

_BATCH_SENTENCES = 1 << 13


def write_sentence_hashes(directory: Path, word: Attribute, sentences: Spans) -> None:
    """Write each sentence's hash, and a key that also distinguishes it from its duplicates."""
    word_hashes = hash_strings(word.lexicon)

    def hash_batch(first: int) -> HashArray:
        batch = sentences[first : first + _BATCH_SENTENCES]
        word_ids = word.ids[batch.starts[0] : batch.ends[-1]]
        return hash_segments(word_hashes.take(word_ids), batch.lengths)

    hashes = np.concat(list(map_in_threads(hash_batch, range(0, len(sentences), _BATCH_SENTENCES))))
    order = argsort_rows([hashes.view(np.uint32)[::2], hashes.view(np.uint32)[1::2]])
    counts = np.diff(mark_changes(hashes.take(order)).nonzero()[0], append=len(order))
    occurrence_indices = np.empty(len(order), np.int64)
    occurrence_indices[order] = compute_local_indices(counts)
    keys = combine_hashes(hashes, occurrence_indices)
    np.save(directory / "sentence_hashes.npy", np.stack([hashes, keys]))

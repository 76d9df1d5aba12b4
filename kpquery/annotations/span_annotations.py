"""Annotations that are token spans.

Both kinds of annotations can be read as spans and as keyphrases. A keyphrase table has the columns
`pair`, `document`, `phrase` and `rank`; `pair` is the unique hash of a document and a phrase.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from kpquery.annotations.mask import ScoringMask
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.text.phrase_hashes import hash_with_documents
from kpquery.util.arrays import (
    HashArray,
    IntArray,
    compute_offsets,
    concat_ranges,
    mark_first_occurrences,
)

_MAX_STEPPED_TOKENS = 16  # longer spans are hashed faster from prefix sums


@dataclass(frozen=True, slots=True)
class SpanAnnotations:
    """Spans that are computed lazily for each shard, with positions relative to the shard."""

    find_spans: Callable[[Shard, Job], Spans]
    load_labels: Callable[[], pl.DataFrame] | None = None  # corpus-wide START, END and LABEL

    def list_keyphrases(self, mask: ScoringMask, job: Job) -> pl.DataFrame:
        """Return the keyphrase table of the spans in included documents."""
        spans = mask.select_visible(self.find_spans(mask.shard, job))
        return build_keyphrase_table(mask.shard, spans, _hash_spans(mask.shard, spans))

    def locate_keyphrases(self, table: pl.DataFrame, mask: ScoringMask, job: Job) -> pl.DataFrame:
        return table.with_columns(is_hidden=False)  # the table already has `start` and `end`

    def merge_alternatives(self, pairs: pl.Expr) -> pl.Expr:
        return pairs


def build_keyphrase_table(shard: Shard, spans: Spans, hashes: HashArray) -> pl.DataFrame:
    """Return the first of the sorted `spans` for each document and hash, ignoring punctuation."""
    documents = find_documents(shard, spans)
    pairs = hash_with_documents(documents, hashes)
    columns = {"pair": pairs, "document": documents}
    return (
        pl.DataFrame(columns | {"start": spans.starts, "end": spans.ends})
        .filter((hashes > 0) & mark_first_occurrences(pairs))
        .with_columns(phrase=pl.lit(None, pl.String), rank=pl.lit(None, pl.Int64))
    )


def find_documents(shard: Shard, spans: Spans) -> IntArray:
    """Return the corpus-wide document index of each of the shard's `spans`."""
    return shard.documents.locate_positions(spans.starts) + int(shard.document_slice.start)


def _hash_spans(shard: Shard, spans: Spans) -> HashArray:
    hashes = shard.store.word_forms.phrase_hashes
    if (max_length := int(spans.lengths.max(initial=0))) <= _MAX_STEPPED_TOKENS:
        results = np.zeros(len(spans), np.uint64)
        for step in range(max_length):
            indices = (spans.lengths > step).nonzero()[0]
            words = hashes.take(shard.word_ids[step:].take(spans.starts.take(indices)).astype(int))
            results[indices] = words.append_to(results.take(indices))
        return results
    if spans.lengths.sum() > shard.size:
        return hashes.take(shard.word_ids).hash_ranges(spans.starts, spans.ends)
    word_ids = shard.word_ids.take(concat_ranges(spans.starts, spans.lengths))
    edges = compute_offsets(spans.lengths)
    return hashes.take(word_ids).hash_ranges(edges[:-1], edges[1:])

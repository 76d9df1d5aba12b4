"""The blocks of text that bootstraps, permutation tests and held-out splits sample."""

from dataclasses import dataclass

import numpy as np

from kpquery.annotations.cases import Cases
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, IntArray

_MIN_DOCUMENTS = 20
_MAX_SENTENCE_BLOCKS = 100


@dataclass(frozen=True, eq=False)
class Blocks:
    """The judged documents or, if there are too few, groups of consecutive sentences."""

    kind: str  # "documents", "blocks of sentences" or "sentences"
    count: int
    block_indices: IntArray  # for each document or sentence of the corpus; -1 if it is in none

    @classmethod
    def from_documents(cls, store: Store, is_judged: BoolArray, whole_documents: bool) -> Blocks:
        if whole_documents or is_judged.sum() >= _MIN_DOCUMENTS:
            indices = np.where(is_judged, is_judged.cumsum() - 1, -1)
            return cls("documents", int(is_judged.sum()), indices)
        is_judged = is_judged[store.documents.spans.locate_positions(store.sentences.spans.starts)]
        sentence_count = int(is_judged.sum())
        count = min(sentence_count, _MAX_SENTENCE_BLOCKS)
        indices = (is_judged.cumsum() - 1) * count // max(sentence_count, 1)
        return cls("blocks of sentences", count, np.where(is_judged, indices, -1))

    @classmethod
    def from_sample(cls, store: Store, sample: Spans, is_judged: BoolArray) -> Blocks:
        """Make each sampled sentence a block, since they were drawn independently."""
        starts = sample.starts[is_judged[store.documents.spans.locate_positions(sample.starts)]]
        indices = np.full(len(store.sentences), -1)
        indices[store.sentences.spans.locate_positions(starts)] = np.arange(len(starts))
        return cls("sentences", len(starts), indices)

    def locate_cases(self, cases: Cases) -> IntArray:
        """Return the index of the block in which each case starts, or -1."""
        if self.kind == "documents":
            return self.block_indices.take(cases.documents)
        return self.block_indices.take(cases.store.sentences.spans.locate_positions(cases.starts))

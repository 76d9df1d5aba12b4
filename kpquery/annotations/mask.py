"""The mask of the tokens of a shard that are scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.util.arrays import BoolArray, concat_ranges


@dataclass(frozen=True, eq=False)
class ScoringMask:
    """Hits in text that is included but not judged are counted separately, in no cell."""

    shard: Shard
    included: BoolArray  # for each document of the shard
    has_record: BoolArray  # for each document of the shard
    hidden: Spans
    sample: Spans | None  # if set, only these sentences are judged
    unannotated: Spans
    slice_tokens: Bitset | None = None  # if set, only cases that overlap these tokens are scored

    @cached_property
    def judged_documents(self) -> BoolArray:
        return self.included & self.has_record

    @cached_property
    def judged_tokens(self) -> Bitset:
        tokens = self._get_tokens(self.judged_documents)
        if len(self.unannotated):
            tokens -= self.unannotated.to_bitset(tokens.size)
        return tokens if self.sample is None else tokens & self.sample.to_bitset(tokens.size)

    @property
    def scored_tokens(self) -> Bitset:
        return self.restrict_to_slice(self.judged_tokens)

    @property
    def selected_tokens(self) -> Bitset:
        """The tokens of the included documents and the slice, whether judged or not."""
        return self.restrict_to_slice(self._get_tokens(self.included))

    def restrict_to_slice(self, tokens: Bitset) -> Bitset:
        return tokens if self.slice_tokens is None else tokens & self.slice_tokens

    def mark_in_slice(self, spans: Spans) -> BoolArray:
        if self.slice_tokens is None:
            return np.ones(len(spans), bool)
        return spans.intersects_bitset(self.slice_tokens)

    def select_in_slice(self, spans: Spans) -> Spans:
        return spans if self.slice_tokens is None else spans[self.mark_in_slice(spans)]

    def mark_judged(self, spans: Spans) -> BoolArray:
        if len(self.judged_tokens) == self.shard.size:
            return np.ones(len(spans), bool)
        return spans.is_covered_by(self.judged_tokens)

    def select_judged(self, spans: Spans) -> Spans:
        if self.sample is not None:  # a prefilter: few spans start in a sampled sentence
            lower, upper = map(spans.starts.searchsorted, (self.sample.starts, self.sample.ends))
            spans = spans[concat_ranges(lower, upper - lower)]
        return self._select_inside(self.judged_tokens, spans)

    def select_visible(self, spans: Spans) -> Spans:
        """Return the `spans` that are included and not hidden, whether judged or not."""
        return self._select_inside(self._get_tokens(self.included), spans)

    def _get_tokens(self, document_mask: BoolArray) -> Bitset:
        tokens = self.shard.tokens
        if not document_mask.all():
            documents = self.shard.documents
            tokens = documents[document_mask & (documents.lengths > 0)].to_bitset(tokens.size)
        return tokens - self.hidden.to_bitset(tokens.size) if len(self.hidden) else tokens

    def _select_inside(self, tokens: Bitset, spans: Spans) -> Spans:
        if len(tokens) == self.shard.size:
            return spans
        return spans[spans.is_covered_by(tokens)]

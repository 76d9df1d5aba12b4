"""The ranker: a small forest screens every candidate, and a large one ranks the finalists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.extractor import SCORE, Extractor
from kpquery.extraction.model_format import FOREST_FEATURES, SCREEN_FEATURES, ArrayName, ModelArrays
from kpquery.extraction.occurrences import CandidateRules
from kpquery.extraction.ranker.feature_counts import FeatureCountTable
from kpquery.extraction.ranker.forest import Forest, quantize_features, to_probabilities
from kpquery.extraction.ranker.lexical_features import encode_targets, hash_lexical_features
from kpquery.extraction.ranker.screening import RANKER_RULES, screen_candidates, select_finalists
from kpquery.extraction.ranker.training import train_ranker
from kpquery.extraction.token_source import TokenSource
from kpquery.extraction.training_set import TrainingSet
from kpquery.jobs import Job
from kpquery.util.arrays import IntArray

_SCREEN_ARRAYS = ArrayName.SCREEN_SPLITS, ArrayName.SCREEN_LEAVES
_FOREST_ARRAYS = ArrayName.FOREST_SPLITS, ArrayName.FOREST_LEAVES


@dataclass(frozen=True, slots=True)
class Ranker:
    name: ClassVar[str] = "ranker"
    rules: ClassVar[CandidateRules] = RANKER_RULES
    stores_stem_hashes: ClassVar[bool] = True

    screen: Forest
    forest: Forest
    count_table: FeatureCountTable

    @classmethod
    def from_training(cls, training_sets: Sequence[TrainingSet], job: Job) -> Self:
        return cls(*train_ranker(training_sets, job))

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        screen = Forest.from_arrays(arrays, _SCREEN_ARRAYS, len(SCREEN_FEATURES))
        forest = Forest.from_arrays(arrays, _FOREST_ARRAYS, len(FOREST_FEATURES))
        return cls(screen, forest, FeatureCountTable.from_arrays(arrays))

    def to_arrays(self) -> ModelArrays:
        trees = self.screen.to_arrays(_SCREEN_ARRAYS) | self.forest.to_arrays(_FOREST_ARRAYS)
        return trees | self.count_table.to_arrays()

    def warm_caches(self, source: TokenSource) -> None:
        _ = source.lexicon.suffix_hashes, source.lexicon.form_lengths
        _ = self.screen.lookup_tables, self.forest.lookup_tables

    def prune_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        return screen_candidates(table, frequencies, self.count_table, self.screen, k)

    def rank_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        """Rank the finalists. Other rows follow them in screening order, with score 0."""
        top, tail = select_finalists(table, frequencies, self.count_table, k)
        top = top.with_columns(encode_targets(hash_lexical_features(top), self.count_table))
        scores = self.forest.predict_scores(quantize_features(top.columns, FOREST_FEATURES))
        top = top.with_columns({SCORE: to_probabilities(scores)}).select_top(k, -scores)
        if not len(tail):
            return top
        missing = dict.fromkeys(top.columns.keys() - tail.columns, np.full(len(tail), np.nan))
        tail = tail.with_columns(missing | {SCORE: np.zeros(len(tail))}).compact_spans()
        return Candidates.from_partitions([top.compact_spans(), tail]).select_top(k)

    def find_subsumers(self, ranked: Candidates) -> IntArray:
        return np.full(len(ranked), -1)


EXTRACTOR: type[Extractor] = Ranker

"""The interface that every extractor implements."""

from collections.abc import Sequence
from typing import ClassVar, Protocol, Self

from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.model_format import ModelArrays
from kpquery.extraction.occurrences import CandidateRules
from kpquery.extraction.token_source import TokenSource
from kpquery.extraction.training_set import TrainingSet
from kpquery.jobs import Job
from kpquery.util.arrays import IntArray

SCORE = "score"


class Extractor(Protocol):
    name: ClassVar[str]
    rules: ClassVar[CandidateRules]
    stores_stem_hashes: ClassVar[bool]  # if so, a model requires the stemmer of its training

    @classmethod
    def from_training(cls, training_sets: Sequence[TrainingSet], job: Job) -> Self:
        """Train on `training_sets`, one per corpus."""

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        """Load the output of `to_arrays`. Raise ValueError or KeyError if `arrays` is invalid."""

    def to_arrays(self) -> ModelArrays: ...

    def warm_caches(self, source: TokenSource) -> None:
        """Compute the cached properties that worker threads share, before they start."""

    def prune_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        """Return the rows of `table`, one hash partition, that can reach their segment's top k."""

    def rank_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        """Return at least each segment's top k rows of `table`, sorted, with a SCORE column."""

    def find_subsumers(self, ranked: Candidates) -> IntArray:
        """Return, per row, the index of a higher-ranked row that makes it redundant, or -1."""

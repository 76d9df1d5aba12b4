"""KEA (Witten, Paynter, Frank, Gutwin and Nevill-Manning, 1999): two features, naive Bayes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from kpquery.extraction.batches import PhraseTask
from kpquery.extraction.candidates import Candidates, Columns
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.extractor import SCORE, Extractor
from kpquery.extraction.kea.discretization import find_cut_points
from kpquery.extraction.model_format import ArrayName, ModelArrays, get_valid_array
from kpquery.extraction.occurrences import CandidateRules
from kpquery.extraction.token_source import TokenSource
from kpquery.extraction.training_set import TrainingSet, require_both_classes
from kpquery.jobs import CORE_COUNT, Job
from kpquery.util.arrays import BoolArray, FloatArray, IntArray

TF_IDF = "tf×idf"
FIRST_OCCURRENCE = "first occurrence"
_RULES = CandidateRules(max_words=3, max_content_words=3, drops_proper_nouns=True)

type _Examples = tuple[FloatArray, FloatArray, BoolArray]  # TF×IDF, first occurrence and label


@dataclass(frozen=True, slots=True)
class Kea:
    name: ClassVar[str] = "kea"
    rules: ClassVar[CandidateRules] = _RULES
    stores_stem_hashes: ClassVar[bool] = False

    tf_idf_cuts: FloatArray
    position_cuts: FloatArray  # of the first occurrence
    probabilities: FloatArray  # per pair of bins
    max_idf: FloatArray  # one element: the mean over the training corpora

    @classmethod
    def from_training(cls, training_sets: Sequence[TrainingSet], job: Job) -> Self:
        batches = [batch for dataset in training_sets for batch in _collect_examples(dataset, job)]
        tf_idf, positions, labels = map(np.concatenate, zip(*batches, strict=True))
        require_both_classes(labels)
        tf_idf_cuts, tf_idf_ratios = _fit_feature(tf_idf, labels)
        position_cuts, position_ratios = _fit_feature(positions, labels)
        odds = np.outer(tf_idf_ratios, position_ratios)
        odds *= (labels.sum() + 1) / ((~labels).sum() + 1)
        max_idfs = [_compute_max_idf(dataset.frequencies) for dataset in training_sets]
        return cls(tf_idf_cuts, position_cuts, odds / (1 + odds), np.mean(max_idfs, keepdims=True))

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        tf_idf_cuts = get_valid_array(arrays, ArrayName.TF_IDF_CUTS, "f8")
        position_cuts = get_valid_array(arrays, ArrayName.FIRST_OCCURRENCE_CUTS, "f8")
        probabilities = get_valid_array(arrays, ArrayName.PROBABILITIES, "f8", 2)
        max_idf = get_valid_array(arrays, ArrayName.MAX_IDF, "f8")
        shape = len(tf_idf_cuts) + 1, len(position_cuts) + 1
        if probabilities.shape != shape or max_idf.item() <= 0:
            raise ValueError(f"probabilities must have shape {shape} and highest_idf must be > 0")
        return cls(tf_idf_cuts, position_cuts, probabilities, max_idf)

    def to_arrays(self) -> ModelArrays:
        return {
            ArrayName.TF_IDF_CUTS: self.tf_idf_cuts,
            ArrayName.FIRST_OCCURRENCE_CUTS: self.position_cuts,
            ArrayName.PROBABILITIES: self.probabilities,
            ArrayName.MAX_IDF: self.max_idf,
        }

    def warm_caches(self, source: TokenSource) -> None:
        pass

    def prune_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        columns = _compute_features(table, frequencies)
        # IDF is bounded by the corpus size, so the cut points are scaled down for a small corpus.
        scale = min(1, _compute_max_idf(frequencies) / self.max_idf.item())
        tf_idf_bins = (self.tf_idf_cuts * scale).searchsorted(columns[TF_IDF])
        position_bins = self.position_cuts.searchsorted(columns[FIRST_OCCURRENCE])
        columns[SCORE] = self.probabilities[tf_idf_bins, position_bins]
        return self.rank_rows(table.with_columns(columns), frequencies, k)

    def rank_rows(self, table: Candidates, frequencies: DocumentFrequencies, k: int) -> Candidates:
        starts, lengths = table.get_spans()
        sort_keys = -table.columns[SCORE], -table.columns[TF_IDF], starts * 4 - lengths
        # A phrase subsumes up to 5 subphrases, and a few more if it has hyphenated variants.
        return table.select_top(6 * k + 20, *sort_keys)

    def find_subsumers(self, ranked: Candidates) -> IntArray:
        parents, subphrases = ranked.find_subphrases()
        best_parents = np.arange(len(ranked))
        np.minimum.at(best_parents, subphrases, parents)
        return np.where(best_parents < np.arange(len(ranked)), best_parents, -1)


EXTRACTOR: type[Extractor] = Kea


def _compute_features(candidates: Candidates, frequencies: DocumentFrequencies) -> Columns:
    """Compute the features. IDF excludes the candidate's document, in training and extraction."""
    other_counts = frequencies.count_other_documents(candidates.hashes)
    idf = -np.log((other_counts + 1) / (frequencies.document_count + 1))
    lengths = candidates.segment_lengths
    return {
        "count": candidates.counts,
        "other documents": other_counts,
        TF_IDF: candidates.counts / lengths * idf,
        FIRST_OCCURRENCE: candidates.count_words_before() / lengths,
    }


def _compute_max_idf(frequencies: DocumentFrequencies) -> float:
    return float(np.log(frequencies.document_count + 1))


def _collect_examples(dataset: TrainingSet, job: Job) -> Iterator[_Examples]:
    add_features, label_batch = partial(_add_features, dataset), partial(_label_batch, dataset)
    task = PhraseTask("Training", _RULES, add_features, label_batch)
    return task.process_segments(dataset.source, dataset.documents, job, CORE_COUNT)


def _add_features(dataset: TrainingSet, phrases: Candidates) -> Candidates:
    table = phrases.apply_rules(_RULES)
    return table.with_columns(_compute_features(table, dataset.frequencies)).compact_spans()


def _label_batch(dataset: TrainingSet, tables: list[Candidates], indices: IntArray) -> _Examples:
    table = Candidates.from_partitions(tables)
    labels = dataset.label_candidates(table, indices)
    return table.columns[TF_IDF], table.columns[FIRST_OCCURRENCE], labels


def _fit_feature(values: FloatArray, labels: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return the cut points of `values`, and each bin's Laplace-smoothed likelihood ratio."""
    cuts = find_cut_points(values, labels)
    bins = cuts.searchsorted(values)
    positives = np.bincount(bins[labels], minlength=len(cuts) + 1) + 1
    negatives = np.bincount(bins[~labels], minlength=len(cuts) + 1) + 1
    return cuts, (positives / positives.sum()) / (negatives / negatives.sum())

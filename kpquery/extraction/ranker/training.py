"""Training the ranker. Feature counts and screens are out-of-fold, to prevent target leakage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from kpquery.errors import KpqueryError
from kpquery.extraction import model_format
from kpquery.extraction.batches import PhraseTask, create_subjob
from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.hash_counts import HashCounts
from kpquery.extraction.model_format import FOREST_FEATURES, SCREEN_FEATURES, LexicalKind
from kpquery.extraction.ranker.feature_counts import FeatureCountTable, salt_hashes
from kpquery.extraction.ranker.features import compute_screen_features
from kpquery.extraction.ranker.forest import Forest, quantize_features
from kpquery.extraction.ranker.lexical_features import encode_targets, hash_lexical_features
from kpquery.extraction.ranker.screening import RANKER_RULES, screen_candidates, select_finalists
from kpquery.extraction.training_set import TrainingSet, require_both_classes
from kpquery.jobs import CORE_COUNT, Job
from kpquery.text.phrase_hashes import Stems
from kpquery.util.arrays import BoolArray, HashArray, IntArray

_FOLD_COUNT = 10
_SCREEN_COUNT = 5
_SMALL_CORPUS_SIZE = 10
_NEGATIVE_STRIDE = 8  # the screen is trained on every 8th negative example
_MIN_POSITIVES = 600  # with fewer keyphrases among the finalists, _SMALL_DATA_PARAMS apply

_SCREEN_PARAMS: dict[str, Any] = {
    "num_iterations": 40,
    "num_leaves": 6,
    "learning_rate": 0.2,
    "max_delta_step": 2,
    "lambda_l2": 10,
    "min_data_in_leaf": 10,
    "monotone_constraints": [direction.value for _, direction in SCREEN_FEATURES],
}
_FOREST_PARAMS: dict[str, Any] = {
    "num_iterations": 500,
    "learning_rate": 0.06,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "lambda_l2": 10,
    "extra_trees": True,
    "min_data_in_leaf": 10,
}
_SMALL_DATA_PARAMS = _FOREST_PARAMS | {
    "num_iterations": 300,
    "learning_rate": 0.025,
    "scale_pos_weight": 4,
    "monotone_constraints": [direction.value for _, direction in FOREST_FEATURES],
}


@dataclass(frozen=True, slots=True)
class _DocumentGroup:
    """Documents of one fold, and the statistics from which their features are computed."""

    dataset: TrainingSet
    documents: IntArray
    frequencies: DocumentFrequencies
    fold: int
    table_index: int  # into the result of `_build_count_tables`
    is_augmented: bool = False


@dataclass(frozen=True, slots=True)
class _ExampleBatch:
    group: _DocumentGroup
    matrix: IntArray
    labels: BoolArray
    lexical_hashes: dict[LexicalKind, HashArray]


type _ExampleTask = PhraseTask[Candidates, _ExampleBatch]


def train_ranker(
    training_sets: Sequence[TrainingSet], job: Job
) -> tuple[Forest, Forest, FeatureCountTable]:
    """Return the screening forest, the ranking forest and the feature counts."""
    groups = [group for dataset in training_sets for group in _create_groups(dataset, job)]
    folds = range(_FOLD_COUNT)
    gold = [_count_gold(training_sets, fold) for fold in folds]
    tables = _build_count_tables([HashCounts()] * _FOLD_COUNT, gold)
    samples = _collect_examples(groups, partial(_create_screen_task, tables), job)
    screen = _fit_forest(samples, _SCREEN_PARAMS, job)
    screens = [_fit_fold_screen(samples, index, job) or screen for index in range(_SCREEN_COUNT)]
    batches = _collect_examples(groups, partial(_create_forest_task, tables, screens), job)
    totals, positives = zip(*(_count_features(batches, fold) for fold in folds), strict=True)
    positives = tuple(HashCounts.from_sum(pair) for pair in zip(positives, gold, strict=True))
    tables = _build_count_tables(totals, positives)
    batches = [_add_lexical_features(batch, tables[batch.group.table_index]) for batch in batches]
    positive_count = sum(batch.labels.sum() for batch in batches if not batch.group.is_augmented)
    params = _SMALL_DATA_PARAMS if positive_count < _MIN_POSITIVES else _FOREST_PARAMS
    forest = _fit_forest(batches, params, job)
    return screen, forest, FeatureCountTable.from_folds(totals, positives)


def _create_groups(dataset: TrainingSet, job: Job) -> Iterator[_DocumentGroup]:
    """Yield the folds, then augmented copies that simulate an unseen language (an empty count
    table), a single-document corpus, both of these, and a small corpus."""
    indices = np.arange(len(dataset.documents))
    folds = [
        _DocumentGroup(dataset, indices[fold::_FOLD_COUNT], dataset.frequencies, fold, fold)
        for fold in range(_FOLD_COUNT)
    ]
    yield from folds
    single_document = DocumentFrequencies(1, HashCounts())
    yield replace(folds[1], table_index=-1, is_augmented=True)
    yield replace(folds[2], frequencies=single_document, is_augmented=True)
    yield replace(folds[3], frequencies=single_document, table_index=-1, is_augmented=True)
    for start in range(0, len(folds[4].documents), _SMALL_CORPUS_SIZE):
        subset = folds[4].documents[start : start + _SMALL_CORPUS_SIZE]
        subjob, spans = create_subjob(job, 0, 0), dataset.documents[subset]
        frequencies = DocumentFrequencies.from_source(dataset.source, subjob, 1, spans)
        yield replace(folds[4], documents=subset, frequencies=frequencies, is_augmented=True)


def _count_gold(training_sets: Sequence[TrainingSet], fold: int) -> HashCounts:
    hashes = []
    for dataset in training_sets:
        indices = (dataset.gold_documents % _FOLD_COUNT == fold).nonzero()[0]
        language, phrases = dataset.source.store.language, pl.Series(dataset.gold_phrases)
        stems = Stems.from_phrases(phrases.gather(indices), language).hash_stems()
        hashes.append(salt_hashes(LexicalKind.GOLD_PHRASE, language, dataset.gold_hashes[indices]))
        hashes.append(salt_hashes(LexicalKind.GOLD_WORD, language, stems.hashes))
    return HashCounts.from_arrays(hashes)


def _count_features(batches: Sequence[_ExampleBatch], fold: int) -> tuple[HashCounts, HashCounts]:
    """Count the lexical features of all finalists in `fold`, and of its keyphrases."""
    totals: list[HashArray] = []
    positives: list[HashArray] = []
    for batch in batches:
        if batch.group.fold == fold and not batch.group.is_augmented:
            totals += batch.lexical_hashes.values()
            positives += [hashes[batch.labels] for hashes in batch.lexical_hashes.values()]
    return HashCounts.from_arrays(totals), HashCounts.from_arrays(positives)


def _build_count_tables(
    totals: Sequence[HashCounts], positives: Sequence[HashCounts]
) -> list[FeatureCountTable]:
    """Return each fold's out-of-fold table, followed by an empty table."""
    tables = []
    for fold in range(_FOLD_COUNT):
        other_totals = [*totals[:fold], *totals[fold + 1 :]]
        other_positives = [*positives[:fold], *positives[fold + 1 :]]
        tables.append(FeatureCountTable.from_folds(other_totals, other_positives))
    return [*tables, FeatureCountTable.from_folds([], [])]


def _collect_examples(
    groups: list[_DocumentGroup], create_task: Callable[[_DocumentGroup], _ExampleTask], job: Job
) -> list[_ExampleBatch]:
    batches: list[_ExampleBatch] = []
    for index, group in enumerate(groups):
        subjob = create_subjob(job, index / len(groups), 1 / len(groups))
        source, segments = group.dataset.source, group.dataset.documents[group.documents]
        batches += create_task(group).process_segments(source, segments, subjob, CORE_COUNT)
    return batches


def _create_screen_task(tables: list[FeatureCountTable], group: _DocumentGroup) -> _ExampleTask:
    def add_features(phrases: Candidates) -> Candidates:
        candidates = phrases.apply_rules(RANKER_RULES)
        columns = compute_screen_features(candidates, group.frequencies, tables[group.table_index])
        return candidates.with_columns(columns).compact_spans()

    def sample_batch(partitions: Sequence[Candidates], indices: IntArray) -> _ExampleBatch:
        candidates = Candidates.from_partitions(partitions)
        labels = group.dataset.label_candidates(candidates, group.documents.take(indices))
        is_sampled = labels | (np.arange(len(labels)) % _NEGATIVE_STRIDE == 0)
        matrix = quantize_features(candidates[is_sampled].columns, SCREEN_FEATURES)
        return _ExampleBatch(group, matrix, labels[is_sampled], {})

    return PhraseTask("Sampling candidates", RANKER_RULES, add_features, sample_batch)


def _create_forest_task(
    tables: list[FeatureCountTable], screens: list[Forest], group: _DocumentGroup
) -> _ExampleTask:
    statistics = group.frequencies, tables[group.table_index]
    screen = screens[group.fold % _SCREEN_COUNT]

    def screen_partition(phrases: Candidates) -> Candidates:
        return screen_candidates(phrases.apply_rules(RANKER_RULES), *statistics, screen, k=1)

    def label_finalists(partitions: Sequence[Candidates], indices: IntArray) -> _ExampleBatch:
        finalists, _ = select_finalists(Candidates.from_partitions(partitions), *statistics, k=1)
        matrix = quantize_features(finalists.columns, model_format.FINALIST_FEATURES)
        labels = group.dataset.label_candidates(finalists, group.documents.take(indices))
        return _ExampleBatch(group, matrix, labels, hash_lexical_features(finalists))

    return PhraseTask("Computing features", RANKER_RULES, screen_partition, label_finalists)


def _add_lexical_features(batch: _ExampleBatch, table: FeatureCountTable) -> _ExampleBatch:
    columns = encode_targets(batch.lexical_hashes, table)
    matrix = np.vstack([batch.matrix, quantize_features(columns, model_format.LEXICAL_FEATURES)])
    return replace(batch, matrix=matrix, lexical_hashes={})


def _fit_fold_screen(samples: Sequence[_ExampleBatch], index: int, job: Job) -> Forest | None:
    """Fit a screen without the folds congruent to `index`. Return None if a class is missing."""
    samples = [batch for batch in samples if batch.group.fold % _SCREEN_COUNT != index]
    try:
        return _fit_forest(samples, _SCREEN_PARAMS, job) if samples else None
    except KpqueryError:
        return None


def _fit_forest(batches: Sequence[_ExampleBatch], params: dict[str, Any], job: Job) -> Forest:
    labels = np.concatenate([batch.labels for batch in batches])
    require_both_classes(labels)
    return Forest.from_training(np.hstack([batch.matrix for batch in batches]), labels, params, job)

"""Extracting keyphrases in a sequential, parallel or blocks run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, chain, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.extraction.batches import PhraseTask
from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.extractor import SCORE, Extractor
from kpquery.extraction.model import Model
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import RUNS
from kpquery.util.arrays import IntArray, sort_unique
from kpquery.util.grouping import rank_within_groups

MAX_WORKERS = 256
_DEFAULT_BLOCK_COUNT = 2  # as in the published experiment, independent of the core count

type _RankedPhrase = tuple[int, str, float]  # hash, surface form and score
type _Ranking = list[_RankedPhrase]


@dataclass(frozen=True, slots=True)
class RunResult:
    """One list per document of the corpus, in rank order."""

    phrases: list[list[str]]
    scores: list[list[float]]
    workers: int
    seconds: float  # wall time of counting and ranking, excluding the lexicon features


def extract_keyphrases(
    store: Store,
    model: Model,
    *,
    run: str = "sequential",
    workers: int | None = None,
    k: int = 10,
    documents: IntArray | None = None,
    job: Job | None = None,
) -> RunResult:
    """Return the top `k` phrases of the documents at the indices `documents` (default: all).

    In every `run`, the first j phrases equal the result for k = j.
    """
    job = job or Job()
    workers = _resolve_worker_count(run, workers, job)
    if k < 1:
        raise KpqueryError(f"k must be >= 1, got k={k}")
    k = min(k, 6 * store.token_count)  # an upper bound on the number of candidates
    source = model.create_source(store)
    indices = np.arange(len(store.documents)) if documents is None else sort_unique(documents)
    block_count = workers if run == "blocks" else 1
    start_time = time.perf_counter()
    frequencies = DocumentFrequencies.from_source(source, job, workers)
    selector, rules = _TopKSelector(model.algorithm, frequencies, k), model.algorithm.rules
    task = PhraseTask("Ranking", rules, selector.prune_partition, selector.rank_batch)
    segments = _split_blocks(source.documents[indices], block_count)
    rankings = chain.from_iterable(task.process_segments(source, segments, job, workers))
    phrases: list[list[str]] = [[] for _ in range(len(store.documents))]
    scores: list[list[float]] = [[] for _ in phrases]
    for index, blocks in zip(indices, batched(rankings, block_count, strict=True), strict=True):
        ranking = _merge_round_robin(blocks)[:k] if block_count > 1 else blocks[0]
        phrases[index] = [phrase for _, phrase, _ in ranking]
        scores[index] = [score for _, _, score in ranking]
    return RunResult(phrases, scores, workers, time.perf_counter() - start_time)


class _TopKSelector(NamedTuple):
    algorithm: Extractor
    frequencies: DocumentFrequencies
    k: int

    def prune_partition(self, phrases: Candidates) -> Candidates:
        candidates = phrases.apply_rules(self.algorithm.rules)
        return self.algorithm.prune_rows(candidates, self.frequencies, self.k).compact_spans()

    def rank_batch(self, tables: Sequence[Candidates], indices: IntArray) -> list[_Ranking]:
        candidates = Candidates.from_partitions(tables)
        ranked = self.algorithm.rank_rows(candidates, self.frequencies, self.k)
        retained = (self.algorithm.find_subsumers(ranked) < 0).nonzero()[0]
        top = ranked[retained[rank_within_groups(ranked.segment_ids.take(retained)) < self.k]]
        scores = top.columns[SCORE].round(6).tolist()
        phrases = list(zip(top.hashes.tolist(), top.select_spellings(), scores, strict=True))
        boundaries = top.segment_ids.searchsorted(np.arange(len(indices) + 1)).tolist()
        return [phrases[start:end] for start, end in pairwise(boundaries)]


def _resolve_worker_count(run: str, workers: int | None, job: Job) -> int:
    if run not in RUNS:
        raise KpqueryError(describe_unknown("run", run, RUNS))
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise KpqueryError(f"workers must be from 1 to {MAX_WORKERS}, got workers={workers}")
    default_count = _DEFAULT_BLOCK_COUNT if run == "blocks" else job.workers
    return 1 if run == "sequential" else workers or default_count


def _split_blocks(documents: Spans, count: int) -> Spans:
    bounds = documents.starts[:, None] + documents.lengths[:, None] * np.arange(count + 1) // count
    return Spans(bounds[:, :-1].ravel(), bounds[:, 1:].ravel())


def _merge_round_robin(rankings: Sequence[_Ranking]) -> _Ranking:
    """Interleave `rankings`, keeping the first phrase with each hash."""
    merged: dict[int, _RankedPhrase] = {}
    for phrase in filter(None, chain.from_iterable(zip_longest(*rankings))):
        merged.setdefault(phrase[0], phrase)
    return list(merged.values())

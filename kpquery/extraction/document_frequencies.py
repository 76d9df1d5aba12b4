"""Counting the documents in which each phrase occurs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from kpquery.extraction.batches import BATCH_TOKENS, PhraseTask
from kpquery.extraction.candidates import Candidates
from kpquery.extraction.hash_counts import HashCounts
from kpquery.extraction.occurrences import CandidateRules
from kpquery.extraction.sorting import partition_hashes
from kpquery.extraction.token_source import TokenSource
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.util.arrays import FloatArray, HashArray, IntArray

_STAGE = "Counting phrases"
_RULES = CandidateRules(max_words=3, max_content_words=3)
_MIN_MERGE_SIZE = 1 << 22  # pending hashes


@dataclass(frozen=True, slots=True)
class DocumentFrequencies:
    document_count: int
    phrase_counts: HashCounts  # for phrases of up to 3 words that occur in at least 2 documents

    @classmethod
    def from_source(
        cls, source: TokenSource, job: Job, workers: int, documents: Spans | None = None
    ) -> DocumentFrequencies:
        documents = source.documents if documents is None else documents
        documents = documents[documents.lengths > 0]
        counters, pending_count = [HashCounts()], 0
        if len(documents) > 1:
            task = PhraseTask(_STAGE, _RULES, _count_segments, _concat_counts)
            for counter in task.process_segments(source, documents, job, workers):
                counters.append(counter)
                pending_count += len(counter)
                if pending_count > max(_MIN_MERGE_SIZE, len(counters[0])):
                    counters, pending_count = [_merge_counts(counters, 1, job, workers)], 0
        return cls(len(documents), _merge_counts(counters, 2, job, workers))

    def count_other_documents(self, hashes: HashArray) -> IntArray:
        """Return each phrase's document frequency, excluding the document that it came from."""
        return (self.phrase_counts.get_counts(hashes) - 1).clip(min=0)

    def to_fraction(self, other_document_counts: IntArray) -> FloatArray:
        return other_document_counts / max(self.document_count - 1, 1)


def _count_segments(phrases: Candidates) -> HashCounts:
    return HashCounts.from_sorted(phrases.hashes)


def _concat_counts(counters: Sequence[HashCounts], _: IntArray) -> HashCounts:
    return HashCounts.from_partitions(counters)


def _sum_counts(min_count: int, counters: Sequence[HashCounts]) -> HashCounts:
    total = HashCounts.from_sum(counters)
    return total.drop_rare(min_count) if min_count > 1 else total


def _merge_counts(counters: list[HashCounts], min_count: int, job: Job, workers: int) -> HashCounts:
    partition_count = sum(map(len, counters)) // BATCH_TOKENS + 1
    partitions = [
        [counter[rows] for counter, rows in zip(counters, slices, strict=True)]
        for slices in partition_hashes([counter.hashes for counter in counters], partition_count)
    ]
    silent_job = replace(job, on_progress=lambda *_: job.check_cancelled())
    totals = silent_job.map(_STAGE, partial(_sum_counts, min_count), partitions, workers)
    return HashCounts.from_partitions(list(totals))

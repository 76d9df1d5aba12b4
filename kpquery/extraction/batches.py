"""Map-reduce over the phrases of a corpus.

Short segments are processed in batches. A long segment is split into chunks, whose occurrences are
then partitioned by hash, so that all occurrences of a phrase are in one partition. Batch and chunk
boundaries depend only on the text, never on the number of workers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from kpquery.extraction.candidates import Candidates
from kpquery.extraction.occurrences import SEGMENT_BITS, CandidateRules, Occurrences
from kpquery.extraction.sorting import partition_hashes
from kpquery.extraction.token_source import TokenBatch, TokenSource
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, mark_changes

BATCH_TOKENS = 1 << 17  # fits the CPU cache, and is large enough to keep GIL contention low

type SegmentBatch = tuple[IntArray, Spans]  # segment indices and their spans


@dataclass(frozen=True, slots=True)
class PhraseTask[Mapped, Result]:
    """`map_partition` receives the phrases in one hash range. `reduce_batch` receives its results
    for one batch, and the indices of the batch's segments."""

    stage: str
    rules: CandidateRules
    map_partition: Callable[[Candidates], Mapped]
    reduce_batch: Callable[[list[Mapped], IntArray], Result]

    def process_segments(
        self, source: TokenSource, segments: Spans, job: Job, workers: int
    ) -> Iterator[Result]:
        """Yield the result for each batch of `segments`, in order."""
        progress = compute_offsets(segments.lengths) / max(int(segments.lengths.sum()), 1)

        def create_batch_job(batches: Sequence[SegmentBatch]) -> Job:
            start, end = progress[[batches[0][0][0], batches[-1][0][-1] + 1]].tolist()
            return create_subjob(job, start, end - start)

        is_long = _flag_long(segments)
        for has_long, group in groupby(split_batches(segments), lambda batch: is_long[batch[0][0]]):
            if has_long:
                for batch in group:
                    yield self._process_long(source, batch, create_batch_job([batch]), workers)
            else:
                batches, process = list(group), partial(self._process_short, source)
                yield from create_batch_job(batches).map(self.stage, process, batches, workers)

    def _process_short(self, source: TokenSource, batch: SegmentBatch) -> Result:
        indices, segments = batch
        tokens = source.read_batch(segments)
        occurrences = Occurrences.from_tokens(tokens, self.rules, slice(0, None))
        phrases = Candidates.from_occurrences(tokens, [occurrences], occurrences)
        return self.reduce_batch([self.map_partition(phrases)], indices)

    def _process_long(
        self, source: TokenSource, batch: SegmentBatch, job: Job, workers: int
    ) -> Result:
        indices, [(start, end)] = batch
        slices, read_chunk = _split_chunks(end - start), partial(_read_chunk, source, start)
        token_chunks = create_subjob(job, 0, 0.1).map(self.stage, read_chunk, slices, workers)
        tokens = TokenBatch.from_chunks(list(token_chunks))
        search_chunk = partial(Occurrences.from_tokens, tokens, self.rules)
        chunks = list(create_subjob(job, 0.1, 0.4).map(self.stage, search_chunk, slices, workers))
        partitions = partition_hashes([chunk.hashes for chunk in chunks], len(chunks))
        map_slices = partial(self._map_slices, tokens, chunks)
        results = create_subjob(job, 0.5, 0.5).map(self.stage, map_slices, partitions, workers)
        return self.reduce_batch(list(results), indices)

    def _map_slices(
        self, tokens: TokenBatch, chunks: list[Occurrences], slices: list[slice]
    ) -> Mapped:
        occurrences = Occurrences.from_chunks(chunks, slices)
        return self.map_partition(Candidates.from_occurrences(tokens, chunks, occurrences))


def split_batches(segments: Spans) -> list[SegmentBatch]:
    """Group `segments` into batches of about BATCH_TOKENS. A long segment is its own batch."""
    indices, positions = np.arange(len(segments)), compute_offsets(segments.lengths)[:-1]
    is_first = mark_changes(positions // BATCH_TOKENS, indices >> SEGMENT_BITS)
    boundaries = [*(is_first | _flag_long(segments)).nonzero()[0].tolist(), len(segments)]
    return [(indices[start:end], segments[start:end]) for start, end in pairwise(boundaries)]


def create_subjob(job: Job, start: float, size: float) -> Job:
    """Return a job whose progress is reported as the range [start, start + size] of `job`."""
    return replace(
        job, on_progress=lambda stage, fraction: job.report_progress(stage, start + fraction * size)
    )


def _flag_long(segments: Spans) -> BoolArray:
    return segments.lengths > 2 * BATCH_TOKENS


def _split_chunks(token_count: int) -> list[slice]:
    count = -(-token_count // BATCH_TOKENS)
    count += count % 2  # an even count balances the load of two workers
    boundaries = (token_count * index // count for index in range(count + 1))
    return [slice(start, end) for start, end in pairwise(boundaries)]


def _read_chunk(source: TokenSource, segment_start: int, chunk: slice) -> TokenBatch:
    starts, ends = np.array([[chunk.start], [chunk.stop]]) + segment_start
    return source.read_batch(Spans(starts, ends), is_continuation=chunk.start > 0)

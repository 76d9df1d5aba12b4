"""The table of candidate phrases that an extractor filters, scores and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpquery.extraction.occurrences import CandidateRules, Occurrences, pack_sort_keys, unpack_spans
from kpquery.extraction.sorting import sort_hashes
from kpquery.extraction.token_source import TokenBatch
from kpquery.text.phrase_hashes import HASH_BASE
from kpquery.util.arrays import BoolArray, HashArray, IntArray, compute_offsets, concat_ranges
from kpquery.util.grouping import find_groups, rank_within_groups

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Candidates:
    """One row per (phrase hash, segment) pair. `columns` holds the features and scores."""

    tokens: TokenBatch
    chunks: Sequence[Occurrences]  # of every phrase in `tokens`, including non-candidates
    hashes: HashArray
    segment_ids: IntArray
    counts: IntArray
    first_indices: IntArray  # the index in `packed_spans` of each row's first occurrence
    packed_spans: IntArray
    columns: Columns = field(default_factory=dict)

    @classmethod
    def from_occurrences(
        cls, tokens: TokenBatch, chunks: Sequence[Occurrences], occurrences: Occurrences
    ) -> Candidates:
        starts, counts = find_groups(occurrences.hashes, occurrences.segment_ids)
        hashes, segment_ids = occurrences.hashes.take(starts), occurrences.segment_ids.take(starts)
        return cls(tokens, chunks, hashes, segment_ids, counts, starts, occurrences.packed_spans)

    @classmethod
    def from_partitions(cls, tables: Sequence[Candidates]) -> Candidates:
        """Concatenate `tables`, which must be compacted and have the same `tokens`."""
        counts, names = np.concatenate([table.counts for table in tables]), tables[0].columns
        return replace(
            tables[0],
            hashes=np.concatenate([table.hashes for table in tables]),
            segment_ids=np.concatenate([table.segment_ids for table in tables]),
            counts=counts,
            first_indices=compute_offsets(counts)[:-1],
            packed_spans=np.concatenate([table.packed_spans for table in tables]),
            columns={name: np.hstack([table.columns[name] for table in tables]) for name in names},
        )

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, selector: IntArray | BoolArray) -> Candidates:
        indices = selector.nonzero()[0] if selector.dtype == bool else selector
        hashes, segment_ids = self.hashes.take(indices), self.segment_ids.take(indices)
        counts, first_indices = self.counts.take(indices), self.first_indices.take(indices)
        columns = {name: column.take(indices) for name, column in self.columns.items()}
        row_arrays = hashes, segment_ids, counts, first_indices
        return Candidates(self.tokens, self.chunks, *row_arrays, self.packed_spans, columns)

    def with_columns(self, columns: Columns) -> Candidates:
        return replace(self, columns=self.columns | columns)

    def compact_spans(self) -> Candidates:
        """Return a copy whose `packed_spans` has only these rows' occurrences, in row order."""
        spans = self.packed_spans.take(concat_ranges(self.first_indices, self.counts))
        return replace(self, first_indices=compute_offsets(self.counts)[:-1], packed_spans=spans)

    def get_spans(self, occurrence: IntArray | BoolArray | int = 0) -> tuple[IntArray, IntArray]:
        """Return the start and length of each row's occurrence with the index `occurrence`."""
        return unpack_spans(self.packed_spans.take(self.first_indices + occurrence))

    def count_words_before(self, occurrence: IntArray | BoolArray | int = 0) -> IntArray:
        return self.tokens.count_words_before(self.get_spans(occurrence)[0], self.segment_ids)

    @property
    def segment_lengths(self) -> IntArray:
        return self.tokens.word_counts.take(self.segment_ids)

    def count_phrases(self, hashes: HashArray, segment_ids: IntArray) -> IntArray:
        """Return the count of each of `hashes` in its segment, whether a candidate or not."""
        order, hashes = sort_hashes(hashes)  # sorted lookups have fewer cache misses
        segment_ids, counts = segment_ids.take(order), np.empty(len(hashes), np.int64)
        counts[order] = sum(chunk.count_phrases(hashes, segment_ids) for chunk in self.chunks)
        return counts

    def select_top(self, limit: int | IntArray, *sort_keys: NDArray[Any]) -> Candidates:
        """Return each segment's first `limit` rows after a stable sort by `sort_keys`."""
        order = np.lexsort((*reversed(sort_keys), self.segment_ids))
        segment_ids = self.segment_ids.take(order)
        limits = np.broadcast_to(limit, len(self.tokens.word_counts)).take(segment_ids)
        return self[order[rank_within_groups(segment_ids) < limits]]

    def apply_rules(self, rules: CandidateRules) -> Candidates:
        frequent = self[~self.flag_rare(rules)]
        return frequent[~frequent.flag_proper_nouns()] if rules.drops_proper_nouns else frequent

    def flag_rare(self, rules: CandidateRules) -> BoolArray:
        if rules.prefix_words:
            return (self.counts < 2) & (self.count_words_before() >= rules.prefix_words)
        return self.counts < 2

    def flag_proper_nouns(self) -> BoolArray:
        """Flag single words that are in title case in every occurrence."""
        mask = self._flag_title_case(*self.get_spans())
        subset = self[mask].compact_spans()
        is_title_case = self._flag_title_case(*unpack_spans(subset.packed_spans))
        mask[mask.nonzero()[0]] = np.logical_and.reduceat(is_title_case, subset.first_indices)
        return mask

    def select_spellings(self) -> list[str]:
        """Return each row's most frequent surface form. Ties go to the earliest occurrence."""
        row_ids, compacted = np.arange(len(self)).repeat(self.counts), self.compact_spans()
        form_hashes, starts = row_ids.astype(np.uint64), compacted.first_indices
        for word_ids in self._get_word_ids(*unpack_spans(compacted.packed_spans)):
            form_hashes = (form_hashes * HASH_BASE + word_ids.astype(np.uint64)) * HASH_BASE
        order, form_hashes = sort_hashes(form_hashes)
        group_starts, group_sizes = find_groups(form_hashes)
        counts = np.zeros(len(row_ids), np.int64)
        counts[order.take(group_starts)] = group_sizes
        modes = (counts == np.maximum.reduceat(counts, starts).take(row_ids)).nonzero()[0]
        spans = self.get_spans(modes.take(modes.searchsorted(starts)) - starts)
        return self.tokens.lexicon.decode_phrases(self._get_word_ids(*spans).T)

    def find_subphrases(self) -> tuple[IntArray, IntArray]:
        """Return the row indices of all (phrase, proper subphrase) pairs within a segment."""
        order, row_keys = sort_hashes(pack_sort_keys(self.hashes, self.segment_ids))
        parents, hashes = self._hash_subphrases()
        keys = pack_sort_keys(hashes, self.segment_ids.take(parents))
        indices = row_keys.searchsorted(keys)
        matches = (row_keys.take(indices, mode="clip") == keys).nonzero()[0]
        return parents.take(matches), order.take(indices.take(matches))

    def _hash_subphrases(self) -> tuple[IntArray, HashArray]:
        """Return the parent's row index and the hash of every proper subphrase."""
        tokens, (starts, lengths) = self.tokens, self.get_spans()
        parents, positions = np.arange(len(self)).repeat(lengths), concat_ranges(starts, lengths)
        hashes = np.zeros(len(parents), np.uint64)
        all_parents, all_hashes = [parents[:0]], [hashes[:0]]
        for length in range(1, int(lengths.max(initial=0))):
            is_inside = positions < (starts + lengths).take(parents)
            active = (is_inside & (length < lengths.take(parents))).nonzero()
            parents, positions, hashes = parents[active], positions[active], hashes[active]
            hashes = tokens.lexicon.stems.take(tokens.word_ids.take(positions)).append_to(hashes)
            all_parents.append(parents)
            all_hashes.append(hashes)
            positions += 1
        return np.concatenate(all_parents), np.concatenate(all_hashes)

    def _get_word_ids(self, starts: IntArray, lengths: IntArray) -> IntArray:
        """Return a matrix of word ids with one column per span, padded with -1."""
        steps = np.arange(lengths.max(initial=1))[:, None]
        word_ids = self.tokens.word_ids.take(starts + steps, mode="clip").astype(np.int64)
        return np.where(steps < lengths, word_ids, -1)

    def _flag_title_case(self, starts: IntArray, lengths: IntArray) -> BoolArray:
        is_name_like = self.tokens.lexicon.is_name_like.take(self.tokens.word_ids.take(starts))
        return np.asarray(is_name_like & (lengths == 1))

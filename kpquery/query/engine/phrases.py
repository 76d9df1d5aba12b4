"""Match a phrase list by stem hashes, in time that is almost independent of the list's length."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from kpquery.index.bitset import Bitset
from kpquery.index.packed_spans import SpanSet, unpack_spans
from kpquery.index.regions import MULTIWORD, SENTENCE
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.query.engine.bitset_frontier import BitsetFrontier
from kpquery.query.engine.policies import SpanPolicy
from kpquery.query.engine.value_filters import TokenValueFilter
from kpquery.text.languages import Language
from kpquery.text.phrase_hashes import Stems, fold_case
from kpquery.text.tokenizer import Spacing
from kpquery.util import arrays
from kpquery.util.arrays import EMPTY_INTS, BoolArray, HashArray, IntArray
from kpquery.util.hash_index import HashIndex

_JOINERS = ["-", "‐", "‑", "/", "'", "’", "_", "&"]
_PUNCTUATION = r"[^\p{L}\p{N}\p{M}\s]"
_CHUNK_SIZE = 1 << 16  # candidates extended at a time; this many fit in the CPU cache

_MatchGroup = tuple[int, IntArray, IntArray]  # one length, start positions and prefix indices


class PhraseMatcher:
    """Match whole tokens of one sentence whose stem sequence equals that of a phrase.

    A hyphen or slash that joins two words without a space is skipped. Other punctuation tokens
    are skipped up to the number of punctuation characters in the phrase.
    """

    def __init__(self, store: Store, phrases: list[str], language: Language | None = None) -> None:
        originals = pl.Series(phrases, dtype=pl.String)
        variants = _split_multiwords(originals, store)
        variant_indices = (variants != originals).arg_true().to_numpy()
        texts = pl.concat([variants.gather(variant_indices), originals])
        stems = Stems.from_phrases(texts, language or store.language)
        phrase_indices = arrays.repeat_run_indices(np.diff(stems.boundaries))
        prefix_ends = np.arange(len(phrase_indices)) + 1
        stem_hashes = stems.hash_stems()
        prefix_hashes = stem_hashes.hash_ranges(stems.boundaries.take(phrase_indices), prefix_ends)
        is_complete = prefix_ends == stems.boundaries.take(phrase_indices + 1)
        skip_counts = texts.str.count_matches(_PUNCTUATION).to_numpy().astype(np.int32)
        max_skips = skip_counts.take(phrase_indices)

        # Per prefix, the punctuation tokens allowed if a match ends there, and if it continues.
        self._prefixes = HashIndex(prefix_hashes)
        indices = self._prefixes.find_indices(prefix_hashes)
        self._end_limits, self._extend_limits = np.full((2, len(self._prefixes) + 1), -1, np.int32)
        np.maximum.at(self._end_limits, indices[is_complete], max_skips[is_complete])
        np.maximum.at(self._extend_limits, indices[~is_complete], max_skips[~is_complete])

        # A variant is reported under its original's hash, unless it is also in `phrases`.
        text_hashes = stem_hashes.hash_ranges(stems.boundaries[:-1], stems.boundaries[1:])
        original_hashes = text_hashes[len(variant_indices) :]
        reported_hashes = np.append(original_hashes[variant_indices], original_hashes)
        self._reported_hashes = np.append(self._prefixes.hashes, np.uint64(0))
        self._reported_hashes[self._prefixes.find_indices(text_hashes)] = reported_hashes

        self._word_hashes = store.word_forms.phrase_hashes
        self._prefix_by_word_id = self._prefixes.find_indices(self._word_hashes.hashes)
        self._start_filter = TokenValueFilter(store.word, self._prefix_by_word_id >= 0)
        self._is_joiner: BoolArray = store.word_forms.forms.is_in(_JOINERS).to_numpy()

    def __call__(self, shard: Shard, job: Job) -> Spans:
        """Return every match in `shard`, relative to its start."""
        return unpack_spans(self.find_hits(shard, job, SpanPolicy.ALL), -shard.start)

    def find_hits(self, shard: Shard, job: Job, policy: SpanPolicy) -> SpanSet:
        """Return the matches in `shard`, with corpus-wide positions."""
        starts_by_length = defaultdict(list)
        for length, starts, _ in self._find_groups(shard, job):
            starts_by_length[length].append(starts)
        ends_by_length = {
            length: Bitset.from_positions(np.concat(chunks), shard.size) << length
            for length, chunks in starts_by_length.items()
        }
        return BitsetFrontier(ends_by_length, shard.start).to_spans(policy)

    def find_occurrences(self, shard: Shard, job: Job) -> tuple[Spans, HashArray]:
        """Return every match in `shard`, unsorted, with the hash of its phrase."""
        groups = list(self._find_groups(shard, job))
        starts = np.concat([EMPTY_INTS, *(starts for _, starts, _ in groups)])
        ends = np.concat([EMPTY_INTS, *(starts + length for length, starts, _ in groups)])
        prefix_indices = np.concat([EMPTY_INTS, *(indices for _, _, indices in groups)])
        return Spans(starts, ends), self._reported_hashes.take(prefix_indices)

    def _find_groups(self, shard: Shard, job: Job) -> Iterator[_MatchGroup]:
        is_continuation = (shard.tokens - shard.get_region_starts(SENTENCE)).to_mask()
        starts = self._start_filter.compute_bitset(shard).to_positions()
        for index in range(0, len(starts), _CHUNK_SIZE):
            chunk = starts[index : index + _CHUNK_SIZE]
            yield from self._extend_matches(shard, chunk, is_continuation, job)

    def _extend_matches(
        self, shard: Shard, starts: IntArray, is_continuation: BoolArray, job: Job
    ) -> Iterator[_MatchGroup]:
        indices = self._prefix_by_word_id.take(shard.word_ids.take(starts))
        skips, is_word, length = np.zeros(len(starts), np.int32), np.ones(len(starts), bool), 1
        while len(starts):
            job.check_cancelled()
            if len(complete := (is_word & (skips <= self._end_limits.take(indices))).nonzero()[0]):
                yield length, starts.take(complete), indices.take(complete)
            has_next_token = is_continuation[length:].take(starts)
            active = (has_next_token & (skips <= self._extend_limits.take(indices))).nonzero()[0]
            starts, indices, skips = starts.take(active), indices.take(active), skips.take(active)
            words = self._word_hashes.take(shard.word_ids[length:].take(starts).astype(np.intp))
            prefix_hashes = words.append_to(self._prefixes.hashes.take(indices))
            indices, is_word = self._prefixes.find_indices(prefix_hashes), words.hashes > 0
            punctuation = (~is_word).nonzero()[0]
            skips[punctuation] += ~self._test_joiners(shard, starts.take(punctuation) + length)
            length += 1

    def _test_joiners(self, shard: Shard, positions: IntArray) -> BoolArray:
        before, after = (shard.spacing.take(positions + shift, mode="clip") for shift in (0, 1))
        is_unspaced: BoolArray = (before == Spacing.NONE) & (after == Spacing.NONE)
        return self._is_joiner.take(shard.word_ids.take(positions)) & is_unspaced


def _split_multiwords(phrases: pl.Series, store: Store) -> pl.Series:
    """Tokenize `phrases` as a treebank does: *del* becomes *de el*, and *don't* *do n't*."""
    split_negations = phrases.str.replace_all(r"(?i)\B(n['’]t)\b", " $1")
    if not (multiwords := store.structures.get(MULTIWORD)):
        return split_negations
    indices = multiwords.table["text"].arg_unique().to_numpy()
    spans = multiwords.spans[indices]
    words = store.word.get_values(arrays.concat_ranges(spans.starts, spans.lengths))
    table = pl.DataFrame({"index": arrays.repeat_run_indices(spans.lengths), "word": words})
    joined = table.group_by("index", maintain_order=True).agg(pl.col("word").str.join(" "))
    surface_forms = fold_case(multiwords.table["text"].gather(indices), store.language)
    expansions = dict(zip(surface_forms, joined["word"], strict=True))
    folded = fold_case(phrases, store.language)
    expanded = folded.str.split(" ").list.eval(pl.element().replace(expansions)).list.join(" ")
    return expanded.zip_with(expanded != folded, split_negations)

"""Explaining a phrase's rank, or why it is unranked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from itertools import islice
from math import inf, isnan

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold, split_variants
from kpquery.extraction.batches import PhraseTask
from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.extractor import SCORE
from kpquery.extraction.model import Model
from kpquery.index.store import Shard, Store
from kpquery.jobs import CORE_COUNT, Job
from kpquery.query.engine.phrases import PhraseMatcher
from kpquery.text.phrase_hashes import hash_phrases, hash_with_documents
from kpquery.util.arrays import HashArray, IntArray, isin_sorted
from kpquery.util.grouping import rank_within_groups

_UNLIMITED_K = 1 << 40


class Reason(StrEnum):
    """Ordered from the best outcome to the worst. The values appear in JSON output."""

    RANKED = "ranked"
    SUBPHRASE = "part of a higher-ranked phrase"
    PROPER_NOUN = "taken for a name"
    TOO_RARE = "too rare"
    POSSESSIVE = "its first occurrence is part of a possessive"
    TOO_LONG = "too long"
    STOP_WORD = "stop word at an edge"
    NON_WORD_TOKEN = "has punctuation or a number"
    KEYWORD_LINE = "only in the keyword line"
    ABSENT = "absent from the text"


@dataclass(frozen=True, slots=True)
class Explanation:
    """`rank` is 1-based, and holds for a sequential or parallel run with any k."""

    phrase: str
    reason: Reason
    rank: int | None = None
    score: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    part_of: str | None = None

    @property
    def is_absent(self) -> bool:
        return self.reason in {Reason.ABSENT, Reason.KEYWORD_LINE}

    def __str__(self) -> str:
        if self.reason is Reason.RANKED:
            return f"ranked {self.rank:,}"
        if self.reason is Reason.SUBPHRASE:
            return f"part of the higher-ranked “{self.part_of}”"
        return self.reason if self.is_absent else f"never a candidate: {self.reason}"


type _ByPair = dict[int, Explanation]  # keyed by the hash of (document index, phrase hash)
type _ByReason = dict[Reason, Candidates]


class Explainer:
    """Caches the document frequencies of `store`, so that each later call is fast."""

    def __init__(self, store: Store, model: Model, job: Job | None = None) -> None:
        self._source = model.create_source(store)
        self._store, self._algorithm = self._source.store, model.algorithm
        self._frequencies = DocumentFrequencies.from_source(self._source, job or Job(), CORE_COUNT)

    def explain_phrases(
        self, phrases: Mapping[int, Sequence[str]], job: Job | None = None
    ) -> dict[int, list[Explanation]]:
        """Explain `phrases`, keyed by document index. Use each phrase's best-ranked variant."""
        requests = [(index, text) for index in phrases for text in phrases[index]]
        items = [(index, text, split_variants(text)) for index, text in requests]
        all_variants = [variant for _, _, variants in items for variant in variants]
        documents = np.array([index for index, _, variants in items for _ in variants], np.int64)
        pairs = hash_with_documents(documents, hash_phrases(all_variants, self._store.language))
        explanations: dict[int, list[Explanation]] = {index: [] for index in phrases}
        if not items:
            return explanations
        documents, sorted_pairs, job = np.unique(documents), np.sort(pairs), job or Job()
        by_pair = self._explain_occurrences(documents, all_variants, sorted_pairs, job)
        explain_batch = partial(self._explain_batch, documents, sorted_pairs)
        rules, segments = self._algorithm.rules, self._source.documents[documents]
        task = PhraseTask("Explaining", rules, self._classify_phrases, explain_batch)
        for batch_explanations in task.process_segments(self._source, segments, job, CORE_COUNT):
            by_pair |= batch_explanations
        outcomes = (by_pair.get(pair) or Explanation("", Reason.ABSENT) for pair in pairs.tolist())
        for index, text, variants in items:
            best = min(islice(outcomes, len(variants)), key=_get_sort_key)
            explanations[index].append(replace(best, phrase=text))
        return explanations

    def _classify_phrases(self, phrases: Candidates) -> _ByReason:
        rules = self._algorithm.rules
        is_rare, candidates = phrases.flag_rare(rules), phrases.apply_rules(rules)
        candidates = self._algorithm.prune_rows(candidates, self._frequencies, _UNLIMITED_K)
        by_reason = {Reason.RANKED: candidates.compact_spans(), Reason.TOO_RARE: phrases[is_rare]}
        if rules.drops_proper_nouns:
            by_reason[Reason.PROPER_NOUN] = phrases[phrases.flag_proper_nouns() & ~is_rare]
        return by_reason

    def _explain_batch(
        self, documents: IntArray, pairs: HashArray, tables: Sequence[_ByReason], indices: IntArray
    ) -> _ByPair:
        def find_requested(table: Candidates) -> tuple[list[int], IntArray]:
            row_pairs = hash_with_documents(documents[indices[table.segment_ids]], table.hashes)
            matches = isin_sorted(row_pairs, pairs).nonzero()[0]
            return row_pairs.take(matches).tolist(), matches

        candidates = Candidates.from_partitions([table.pop(Reason.RANKED) for table in tables])
        ranked = self._algorithm.rank_rows(candidates, self._frequencies, _UNLIMITED_K)
        ranked_pairs, matches = find_requested(ranked)
        by_pair = dict(zip(ranked_pairs, self._explain_ranked(ranked, matches), strict=True))
        for reason, rejected in (item for table in tables for item in table.items()):
            by_pair |= dict.fromkeys(find_requested(rejected)[0], Explanation("", reason))
        return by_pair

    def _explain_ranked(self, ranked: Candidates, indices: IntArray) -> Iterator[Explanation]:
        subsumers, ranks = self._algorithm.find_subsumers(ranked), np.zeros(len(ranked), np.int64)
        ranks[subsumers < 0] = rank_within_groups(ranked.segment_ids[subsumers < 0]) + 1
        parents, columns = ranked[subsumers[indices]].select_spellings(), ranked[indices].columns
        scores = columns.pop(SCORE).round(6).tolist()
        rows = np.array(list(columns.values()), np.float64).T.tolist()
        for rank, parent, score, row in zip(ranks[indices], parents, scores, rows, strict=True):
            named_values = zip(columns, row, strict=True)
            features = {name: value for name, value in named_values if not isnan(value)}
            if rank:
                yield Explanation("", Reason.RANKED, int(rank), score, features)
            else:
                yield Explanation("", Reason.SUBPHRASE, None, score, features, parent)

    def _explain_occurrences(
        self, documents: IntArray, phrases: list[str], pairs: HashArray, job: Job
    ) -> _ByPair:
        """Return the fallback explanation of each phrase that the scorer finds in its document:
        the rule that its first visible occurrence violates if it is not a candidate."""
        store, matcher = self._store, PhraseMatcher(self._store, phrases)
        reasons: dict[int, Reason] = {}
        for shard in _narrow_shards(store, documents):
            spans, hashes = matcher.find_occurrences(shard, job)
            spans = spans.shift_by(shard.start)
            span_documents = store.documents.spans.locate_positions(spans.starts)
            span_pairs = hash_with_documents(span_documents, hashes)
            matches = isin_sorted(span_pairs, pairs).nonzero()[0]
            is_hidden = spans[matches].overlaps_any(get_keyword_gold(store).hidden_spans)
            reasons |= dict.fromkeys(span_pairs[matches[is_hidden]].tolist(), Reason.KEYWORD_LINE)
            visible = matches[~is_hidden]
            first_indices = visible.take(np.unique(span_pairs.take(visible), return_index=True)[1])
            violations = (self._find_violation(start, end) for start, end in spans[first_indices])
            reasons.update(zip(span_pairs[first_indices].tolist(), violations, strict=True))
        return {pair: Explanation("", reason) for pair, reason in reasons.items()}

    def _find_violation(self, start: int, end: int) -> Reason:
        lexicon, word_ids = self._source.lexicon, self._store.word.ids[start:end]
        if not lexicon.has_letters[word_ids].all():
            return Reason.NON_WORD_TOKEN
        if not lexicon.is_content[word_ids[0]]:
            return Reason.STOP_WORD
        if self._source.precedes_possessive(end):
            return Reason.POSSESSIVE
        return Reason.TOO_LONG if lexicon.is_content[word_ids[-1]] else Reason.STOP_WORD


def _get_sort_key(explanation: Explanation) -> tuple[int, float]:
    return list(Reason).index(explanation.reason), explanation.rank or inf


def _narrow_shards(store: Store, documents: IntArray) -> Iterator[Shard]:
    """Yield the smallest subrange of each shard that covers its members of sorted `documents`."""
    spans = store.documents.spans
    for shard in store.shards:
        low, high = documents.searchsorted((shard.document_slice.start, shard.document_slice.stop))
        if low < high:
            first, last = documents[[low, high - 1]].tolist()
            start, end = int(spans.starts[first]), int(spans.ends[last])
            yield Shard(store, start, end, slice(first, last + 1))

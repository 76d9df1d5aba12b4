"""Resolving `judged`, `judged:QUERY` and `judged:ID` to the sentence marks that they select."""

from collections.abc import Hashable, Sequence

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import JUDGED, create_gold_error
from kpquery.annotations.query import Query
from kpquery.annotations.system import System
from kpquery.query.syntax.modes import detect_mode
from kpquery.workspace.database import read_revision
from kpquery.workspace.judgement_store import NO_TARGET, JudgementKind, JudgementStore
from kpquery.workspace.query_keys import SampleQuery, compute_query_key
lazy from kpquery.judging.sample import SampleOptions, build_sample_query
lazy from kpquery.judging.sentence_sample import SentenceSample


class SentenceMarkResolver:
    def __init__(self, judgement_store: JudgementStore) -> None:
        self._judgement_store, self._store = judgement_store, judgement_store.store
        self._cache: tuple[int | None, dict[Hashable, SampleQuery]] = (None, {})

    def find_gold_name(self, systems: Sequence[System]) -> str:
        """Return `judged:ID` if `systems` are one query that has marks, or `judged` if none has."""
        queries = set(map(self._find_marked_query, systems))
        if len(queries) > 1:
            cause = "the compared queries do not share their sentence marks"
            raise create_gold_error(f"{cause}; {self._describe_marked_queries()}", JUDGED)
        return f"{JUDGED}:{query.id}" if (query := next(iter(queries), None)) else JUDGED

    def load_sample(self, gold_name: str, target: str | None) -> SentenceSample:
        """Return the marks of the query in `gold_name`, or of `target` if it names no query."""
        _, colon, reference = map(str.strip, gold_name.partition(":"))
        if not colon:
            return SentenceSample(self._judgement_store, SampleOptions(target), None)
        queries_by_id = {query.id: query for query in self._judgement_store.load_sample_queries()}
        marked_queries = self._load_marked_queries()
        query = queries_by_id.get(reference)
        if not (query := query or marked_queries.get(compute_query_key(self._store, reference))):
            hint = f"; {self._describe_marked_queries()}" if marked_queries else ""
            cause = f"no sentences are marked for the query {reference}{hint}"
            raise create_gold_error(cause, gold_name)
        return SentenceSample(self._judgement_store, SampleOptions(), query)

    def build_gold(self, gold_name: str, target: str | None) -> Gold:
        sample = self.load_sample(gold_name, target)
        if gold := sample.build_gold():
            return gold
        cause = f"no sentences count as judged ({sample.scope_description})"
        if sample.pending_count:
            cause += f"; {sample.pending_count:,} are excluded because an earlier one is unjudged"
        if sample.stale_judgements:
            cause += f"; the text of {len(sample.stale_judgements):,} has changed"
        topics = self._judgement_store.list_topics(JudgementKind.SENTENCE)
        if other_targets := [topic for topic in topics if topic != sample.target]:
            cause += f"; --target could be {', '.join(other_targets)}"
        if gold_name == JUDGED and self._load_marked_queries():
            cause += f"; {self._describe_marked_queries()}"
        raise create_gold_error(f"{cause}; mark some with F10, or with judge --sentences", JUDGED)

    def _load_marked_queries(self) -> dict[Hashable, SampleQuery]:
        """Return the queries that have sentence marks without a target, by query key."""
        if (revision := read_revision()) != self._cache[0]:
            spellings: dict[Hashable, list[SampleQuery]] = {}
            for query in self._judgement_store.load_sample_queries():
                key = compute_query_key(self._store, query.text, query.mode)
                spellings.setdefault(key, []).append(query)
            marked_queries = {}
            with self._judgement_store.begin_transaction() as transaction:
                for key, queries in spellings.items():
                    ids = [query.id for query in queries]
                    if transaction.load_judgements(
                        JudgementKind.SENTENCE, NO_TARGET, query_ids=ids
                    ):
                        marked_queries[key] = queries[0]
            self._cache = (revision, marked_queries)
        return self._cache[1]

    def _find_marked_query(self, system: System) -> SampleQuery | None:
        if not isinstance(system, Query):
            return None
        query = build_sample_query(system)
        key = compute_query_key(self._store, query.text, query.mode)
        return self._load_marked_queries().get(key)

    def _describe_marked_queries(self) -> str:
        names = (
            f"{JUDGED}:{query.text if query.mode == detect_mode(query.text) else query.id}"
            for query in self._load_marked_queries().values()
        )
        return f"to use the marks of one query, set the gold to {' or '.join(names)}"

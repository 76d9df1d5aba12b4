"""The `System` implementation for compiled queries."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from hashlib import sha256
from typing import cast

from kpquery.annotations.cases import CaseList, Cases, check_case_count
from kpquery.annotations.provenance import QueryProvenance
from kpquery.annotations.span_annotations import SpanAnnotations, find_documents
from kpquery.annotations.tree_source import TreeSource
from kpquery.errors import QueryError
from kpquery.index.packed_spans import SpanSet, concat_spans, unpack_spans
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.options import Mode, Strategy, parse_enum
from kpquery.query.engine.matcher import Matcher
from kpquery.query.engine.position_frontier import MatchCountError
from kpquery.query.syntax.modes import check_query_text, detect_unambiguous_mode, parse_query
from kpquery.query.syntax.tree import Cut, Node, PhraseSearch, WordList, iter_descendants
from kpquery.util.arrays import BoolArray
from kpquery.util.strings import normalize_nfc
lazy from kpquery.query.grew.matcher import TreeMatcher
lazy from kpquery.query.grew.parser import parse_request
lazy from kpquery.query.grew.request import Request

_INVISIBLE_PREFIXES = "\ufeff\u200b"  # often pasted along with a query


class Query:
    """A query compiled for one corpus. Its errors are prefixed with `role`."""

    trained_on = None

    def __init__(
        self,
        store: Store,
        text: str,
        mode: Mode | str | None = None,
        strategy: Strategy | str = Strategy.LONGEST,
        job: Job | None = None,
        role: str = "query",
    ) -> None:
        self.text = normalize_nfc(text).lstrip(_INVISIBLE_PREFIXES)
        self.strategy = parse_enum(Strategy, strategy)
        self._store, self._role = store, role
        with self._add_error_context():
            self.mode = parse_enum(Mode, mode) if mode else detect_unambiguous_mode(self.text)
            self.tree, self._matcher = self._compile_text(job or Job())
        self.tree_matcher = None if isinstance(self._matcher, Matcher) else self._matcher
        list_digest = self._hash_lists() if "@" in self.text else None
        node = self.tree_matcher.node if self.tree_matcher else None
        self.provenance = QueryProvenance(self.text, self.mode, self.strategy, list_digest, node)
        self.notes = self.tree_matcher.notes if self.tree_matcher else []

    def restrict_cuts(self, document_mask: BoolArray | None, job: Job) -> Query:
        """Return this query, with `cut` counting only the hits in the documents of the mask."""
        if document_mask is None or document_mask.all() or self.tree_matcher:
            return self
        if not any(isinstance(node, Cut) for node in iter_descendants(self.tree)):
            return self
        query = copy(self)
        with self._add_error_context():
            query._matcher = Matcher(
                self._store, cast(Node, self.tree), self.strategy, job, document_mask
            )
        return query

    def predict(self) -> SpanAnnotations:
        return SpanAnnotations(self.find_targets)

    def find_targets(self, shard: Shard, job: Job) -> Spans:
        """Return the spans in `shard` that are scored: the hits, or their parts marked with `@`."""
        with self._add_error_context():
            return unpack_spans(self._matcher.find_targets(shard, job), -shard.start)

    def find_spans(self, shard: Shard, job: Job, document_mask: BoolArray | None = None) -> Spans:
        """Return the hits in `shard`, in all documents or those in the corpus-wide mask."""
        spans = unpack_spans(self._find_hits(shard, job), -shard.start)
        if document_mask is None or document_mask.all():
            return spans
        return spans[document_mask.take(find_documents(shard, spans))]

    def collect_hits(self, job: Job) -> Cases:
        """Return all hits, held in memory."""
        if isinstance(self._matcher, Matcher):
            with suppress(MatchCountError):  # the limit is for each shard
                return self._collect_ranges(self._matcher.choose_ranges(job.workers), job)
        return self._collect_ranges(self._store.shards, job)

    def _collect_ranges(self, ranges: list[Shard], job: Job) -> Cases:
        groups, hit_count = [], 0
        for hits in job.map("Searching", partial(self._find_hits, job=job), ranges):
            check_case_count(hit_count := hit_count + len(hits))
            groups.append(hits)
        spans = unpack_spans(groups[0]) if len(groups) == 1 else concat_spans(groups)
        return Cases(self._store, spans, tree_source=self.create_source(hit_count))

    def list_hits(self, job: Job, document_mask: BoolArray | None = None) -> CaseList:
        """Count the hits, and return a list that loads them on demand."""
        query = self.restrict_cuts(document_mask, job)

        def load_hits(shard: Shard, job: Job | None = None) -> Cases:
            return Cases(self._store, query.find_spans(shard, job or Job(), document_mask))

        def count_hits(shard: Shard) -> list[int]:
            is_filtered = document_mask is not None and not document_mask.all()
            return [len(load_hits(shard, job) if is_filtered else self._find_hits(shard, job))]

        counts = job.map_counts("Searching", count_hits, self._store.shards, ["hits"])
        hit_counts = [count for [count] in counts]
        source = self.create_source(sum(hit_counts), document_mask)
        return CaseList(self._store, hit_counts, load_hits, source)

    def create_source(
        self, hit_count: int | None = None, document_mask: BoolArray | None = None
    ) -> TreeSource | None:
        """Return the `TreeSource` of this query's hits, or None unless it is a tree query."""
        matcher = self.tree_matcher
        return TreeSource(matcher, hit_count, document_mask) if matcher else None

    def _compile_text(self, job: Job) -> tuple[Node | Request, Matcher | TreeMatcher]:
        if self.mode is Mode.GREW:
            check_query_text(self.text)
            request = parse_request(self.text)
            return request, TreeMatcher(self._store, request, job)
        tree = parse_query(self.text, self.mode)
        return tree, Matcher(self._store, tree, self.strategy, job)

    def _hash_lists(self) -> str | None:
        """Return a digest of the phrases or word lists, which may come from files."""
        items: list[str] = []
        for node in iter_descendants(self.tree):
            if isinstance(node, PhraseSearch | WordList):
                items += (
                    node.phrases if isinstance(node, PhraseSearch) else [*sorted(node.values), ""]
                )
        return sha256("\n".join(items).encode()).hexdigest()[:8] if items else None

    def _find_hits(self, shard: Shard, job: Job) -> SpanSet:
        with self._add_error_context():
            return self._matcher.find_hits(shard, job)

    @contextmanager
    def _add_error_context(self) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            offset = min(error.offset, len(self.text))
            raise QueryError(error.cause, offset, self.text, self._role) from None

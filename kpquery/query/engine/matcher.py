"""The matcher of a syntax tree, which chooses the text that each search covers."""

from functools import cached_property
from typing import Any

from kpquery.index.packed_spans import SpanSet, concat_spans, unpack_spans
from kpquery.index.spans import Spans
from kpquery.index.store import SHARD_TOKENS, Shard, Store
from kpquery.jobs import Job, map_in_threads
from kpquery.options import Strategy
from kpquery.query.engine.binding import Binding
from kpquery.query.engine.filters import is_sparse
from kpquery.query.engine.planner import CostModel
from kpquery.query.engine.shard_search import ShardSearch
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import Node
from kpquery.util.arrays import BoolArray
lazy from kpquery.query.engine.slicing import ShardSlice, slice_shard
lazy from kpquery.query.engine.targets import find_marked_pattern, locate_targets

_MAX_SINGLE_PASS_CANDIDATES = 200_000
_MAX_DEFERRED_CANDIDATES = 30_000  # testing their values is cheaper than scanning as many
_MAX_RANGE_TOKENS = 6 * SHARD_TOKENS
_MAX_UNSLICED_TOKENS = 2 * SHARD_TOKENS


class Matcher:
    def __init__(
        self,
        store: Store,
        query: Node,
        strategy: Strategy,
        job: Job,
        document_mask: BoolArray | None = None,
    ) -> None:
        """`cut` counts only the hits in the documents of `document_mask`."""
        self._root, self._strategy, self._document_mask = query, strategy, document_mask
        self._query = query.item if isinstance(query, tree.Targeted) else query
        self._binding = Binding(store, query, job, _MAX_DEFERRED_CANDIDATES)
        if (
            self._binding.has_deferred_patterns
            and self._estimate_cost() * store.token_count > _MAX_DEFERRED_CANDIDATES
        ):
            self._binding = Binding(store, query, job)
        for node in reversed(self._binding.nodes):  # inner ones first
            if isinstance(node, tree.Cut):
                self._binding.cut_hits[id(node)] = self._find_first_hits(node, job)

    def __reduce__(self) -> tuple[Any, ...]:
        """Rebuild the binding on unpickling, because it is keyed by object ids."""
        return Matcher, (
            self._binding.store,
            self._root,
            self._strategy,
            Job(),
            self._document_mask,
        )

    def choose_ranges(self, worker_count: int) -> list[Shard]:
        """Return the ranges in which to search the whole corpus. Wide ones save fixed costs."""
        store = self._binding.store
        if self._has_few_candidates:
            return store.merge_shards(1)
        if self._binding.matchers or self._has_oversized_shard:
            return store.shards
        pass_count = -(-store.token_count // (worker_count * _MAX_RANGE_TOKENS))
        return store.merge_shards(worker_count * pass_count)

    def _estimate_cost(self) -> float:
        return CostModel(self._binding).estimate_query_cost(self._query)

    @cached_property
    def _has_few_candidates(self) -> bool:
        condition = self._binding.conditions.get(id(self._query))
        if isinstance(self._query, tree.Token) and condition and condition.token_filter.is_listed:
            return True
        cost = self._estimate_cost()
        candidate_count = cost * self._binding.store.token_count
        return is_sparse(cost) and candidate_count <= _MAX_SINGLE_PASS_CANDIDATES

    @cached_property
    def _has_oversized_shard(self) -> bool:
        return any(shard.size > _MAX_UNSLICED_TOKENS for shard in self._binding.store.shards)

    def find_hits(self, shard: Shard, job: Job) -> SpanSet:
        """Return the hits in `shard`, with corpus-wide positions."""
        return self._search_shard(self._query, shard, job)

    def find_targets(self, shard: Shard, job: Job) -> SpanSet:
        """Return the parts of the hits that are scored: their targets, if the query has `@`."""
        if not isinstance(self._root, tree.Targeted):
            return self.find_hits(shard, job)
        query, marked_query = self._root.item, self._root.marked_item
        while isinstance(query, tree.Expand) and isinstance(marked_query, tree.Expand):
            query, marked_query = query.item, marked_query.item
        pattern = find_marked_pattern(marked_query)
        hits = unpack_spans(self._search_shard(query, shard, job))
        traversal = ShardSearch(self._binding, self._strategy, shard, job).create_traversal()
        return locate_targets(hits, pattern, traversal)

    def _search_shard(self, query: Node, shard: Shard, job: Job) -> SpanSet:
        def search_window(window: Shard) -> SpanSet:
            return ShardSearch(self._binding, self._strategy, window, job).find_hits(query)

        def search_slice(shard_slice: ShardSlice) -> Spans:
            spans = unpack_spans(search_window(shard_slice.window))
            return spans[slice(*spans.starts.searchsorted((shard_slice.start, shard_slice.end)))]

        is_oversized = shard.size > _MAX_UNSLICED_TOKENS and self._has_oversized_shard
        if (
            is_oversized
            and not self._has_few_candidates
            and (slices := slice_shard(shard, query, self._binding))
        ):
            return concat_spans(list(map_in_threads(search_slice, slices, job.workers)))
        return search_window(shard)

    def _find_first_hits(self, cut: tree.Cut, job: Job) -> Spans:
        store, groups = self._binding.store, list[Spans]()
        for shard in store.shards:
            if sum(map(len, groups)) >= cut.count:
                break
            hits = unpack_spans(self._search_shard(cut.item, shard, job))
            if self._document_mask is not None:
                hits = hits[
                    self._document_mask.take(store.documents.spans.locate_positions(hits.starts))
                ]
            groups.append(hits)
        return concat_spans(groups)[: cut.count]

"""Evaluate a syntax tree on one shard: the operations on spans, and the matching strategy."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from kpquery.errors import LimitError
from kpquery.index.packed_spans import SpanSet, unpack_spans
from kpquery.index.spans import Spans
from kpquery.index.store import SHARD_TOKENS, Shard
from kpquery.jobs import Job
from kpquery.options import Strategy
from kpquery.query import limits
from kpquery.query.engine.binding import Binding
from kpquery.query.engine.pattern_search import match_pattern
from kpquery.query.engine.policies import OriginPolicy, SpanPolicy
from kpquery.query.engine.position_set import Orientation
from kpquery.query.engine.region_set import RegionSet
from kpquery.query.engine.scope import Scope
from kpquery.query.engine.traversal import Horizon, Traversal
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import Node, Region
from kpquery.util.arrays import IntArray, mark_changes

_SPAN_POLICIES = {
    Strategy.LONGEST: SpanPolicy.OUTERMOST,
    Strategy.STANDARD: SpanPolicy.SHORTEST,
    Strategy.ALL: SpanPolicy.ALL,
}


class ShardSearch:
    def __init__(self, binding: Binding, strategy: Strategy, shard: Shard, job: Job) -> None:
        self._binding, self._strategy, self._shard, self._job = binding, strategy, shard, job
        self._root_scope = Scope((binding.documents.segments,))
        self._timeout = limits.MATCHING_TIMEOUT_SECONDS * max(1, shard.size / SHARD_TOKENS)
        self._deadline = time.monotonic() + self._timeout
        self._subquery_spans: dict[tuple[int, Scope], Spans] = {}

    def find_hits(self, query: Node) -> SpanSet:
        if _has_selected_hits(query):
            return self._find_span_set(query, self._root_scope, SpanPolicy.ALL)
        spans = self._find_span_set(query, self._root_scope, _SPAN_POLICIES[self._strategy])
        if self._strategy is Strategy.STANDARD and isinstance(spans, Spans):
            return _select_earliest_per_end(spans)
        return spans  # packed spans have distinct ends

    def _find_spans(self, node: Node, scope: Scope, policy: SpanPolicy = SpanPolicy.ALL) -> Spans:
        return unpack_spans(self._find_span_set(node, scope, policy))

    def _find_span_set(self, node: Node, scope: Scope, policy: SpanPolicy) -> SpanSet:
        match node:
            case tree.Within():
                return self._find_within(node, scope, policy)
            case tree.Containing():
                return self._find_containing(node, scope, policy)
            case tree.Expand():
                return self._select_spans(self._expand_hits(node), scope, policy)
            case tree.Cut():
                hits = self._binding.cut_hits[id(node)]
                return self._select_spans(
                    hits[self._shard.slice_positions(hits.starts)], scope, policy
                )
            case Region():
                regions = self._binding.regions[id(node)].select_in_shard(self._shard)
                return self._select_spans(regions, scope, policy)
            case tree.PhraseSearch() | tree.TextSearch():  # a root node: `scope` is unrestricted
                return self._binding.matchers[id(node)].find_hits(self._shard, self._job, policy)
        traversal = self.create_traversal(scope)
        if isinstance(node, tree.Bounded):
            traversal = replace(traversal, horizon=self._create_horizon(node))
            node = node.item
        if isinstance(node, tree.Constrained):
            return match_pattern(node.item, policy, traversal, self._binding.conditions[id(node)])
        return match_pattern(node, policy, traversal, None)

    def create_traversal(self, scope: Scope | None = None) -> Traversal:
        return Traversal(
            self._binding,
            Orientation(self._shard, is_backward=False),
            scope or self._root_scope,
            OriginPolicy.ALL,
            self._match_subquery,
            self._check_deadline,
        )

    def _create_horizon(self, node: tree.Bounded) -> Horizon:
        if node.structure is None:
            return partial(np.add, node.distance + 1)
        regions = self._binding.regions[id(node.structure)].segments.spans

        def find_region_ends(origins: IntArray) -> IntArray:
            if not len(regions):
                return origins
            ends = regions.ends.take(regions.locate_positions(origins) + node.distance, mode="clip")
            return np.where(
                Spans.from_positions(origins).is_within_outermost(regions), ends, origins
            )

        return find_region_ends

    def _match_subquery(self, node: Node, scope: Scope) -> Spans:
        if (key := (id(node), scope)) not in self._subquery_spans:
            self._subquery_spans[key] = self._find_spans(node, scope)
        return self._subquery_spans[key]

    def _select_spans(self, spans: Spans, scope: Scope, policy: SpanPolicy) -> Spans:
        return policy.select_spans(
            spans if scope is self._root_scope else scope.filter_spans(spans)
        )

    def _find_within(self, node: tree.Within, scope: Scope, policy: SpanPolicy) -> SpanSet:
        if isinstance(node.other, Region):
            outer = self._binding.regions[id(node.other)]
        else:
            spans = self._find_spans(node.other, self._root_scope, SpanPolicy.OUTERMOST)
            outer = RegionSet(spans, self._binding.store.token_count)
        if not node.negated:
            is_root = scope is self._root_scope  # no region crosses a document boundary
            scope = Scope((outer.segments,)) if is_root else scope.restrict_to(outer.segments)
            if outer.is_disjoint:
                return self._find_span_set(node.item, scope, policy)
        spans = self._find_spans(node.item, scope)
        return policy.select_spans(spans[spans.is_within_outermost(outer.outermost) ^ node.negated])

    def _find_containing(self, node: tree.Containing, scope: Scope, policy: SpanPolicy) -> Spans:
        inner_spans = self._find_spans(node.other, self._root_scope, SpanPolicy.SHORTEST)
        if isinstance(node.item, Region) and not node.negated:
            regions = self._binding.regions[id(node.item)].select_near(inner_spans.starts)
            spans = self._select_spans(regions, scope, SpanPolicy.ALL)
        else:
            # Containment is monotonic, so OUTERMOST can be applied before the filter.
            is_monotonic = policy is SpanPolicy.OUTERMOST and not node.negated
            spans = self._find_spans(node.item, scope, policy if is_monotonic else SpanPolicy.ALL)
        return policy.select_spans(spans[spans.contains_any(inner_spans) ^ node.negated])

    def _expand_hits(self, node: tree.Expand) -> Spans:
        """Apply the strategy first, as CQP does. A boundary outside every region is unchanged."""
        hits = unpack_spans(self.find_hits(node.item))
        regions, starts, ends = (
            self._binding.regions[id(node.region)].outermost,
            hits.starts,
            hits.ends,
        )
        if node.left and len(regions):
            bounds = regions.starts.take(regions.ends.searchsorted(starts, "right"), mode="clip")
            starts = np.where(starts < regions.ends[-1], np.minimum(bounds, starts), starts)
        if node.right and len(regions):
            bounds = regions.ends.take(regions.starts.searchsorted(ends) - 1, mode="clip")
            ends = np.where(ends > regions.starts[0], np.maximum(bounds, ends), ends)
        return Spans.from_unsorted(starts, ends)

    def _check_deadline(self) -> None:
        self._job.check_cancelled()
        if time.monotonic() > self._deadline:
            cause = f"the query timed out after {self._timeout:.0f} s"
            advice = 'bound its quantifiers, as in {0,10}, or add "within s"'
            raise LimitError(f"{cause} on {self._shard.size:,} tokens; {advice}")


def _has_selected_hits(node: Node) -> bool:
    """Return whether `node` is, or filters, an operation on hits that a strategy selected."""
    if isinstance(node, tree.Within | tree.Containing | tree.Constrained | tree.Bounded):
        return _has_selected_hits(node.item)
    return isinstance(node, tree.Expand | tree.Cut)


def _select_earliest_per_end(spans: Spans) -> Spans:
    if (spans.ends[1:] >= spans.ends[:-1]).all():
        return spans[mark_changes(spans.ends)]
    return spans[np.sort(np.unique(spans.ends, return_index=True)[1])]

"""Match one token pattern in a shard, as arrays of candidates or as bitsets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kpquery.index.packed_spans import PackedSpans, SpanSet
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.query.engine.binding import Binding, CompiledCondition
from kpquery.query.engine.bitset_frontier import BitsetFrontier
from kpquery.query.engine.filters import ANY_TOKEN, TokenFilter, intersect_filters, is_sparse
from kpquery.query.engine.frontier import Frontier
from kpquery.query.engine.planner import CostModel, find_candidate_starts
from kpquery.query.engine.policies import OriginPolicy, SpanPolicy
from kpquery.query.engine.position_frontier import (
    MatchCountError,
    PositionFrontier,
    check_match_count,
)
from kpquery.query.engine.position_set import Orientation
from kpquery.query.engine.traversal import END, MAX_STEP_COUNT, Traversal
from kpquery.query.syntax import tree
from kpquery.query.syntax.simplify import truncate_final_repeat
from kpquery.query.syntax.tree import MATCH, MATCH_END, Node, Token
from kpquery.util.arrays import EMPTY_INTS, IntArray, isin_sorted, mark_changes, sort_unique

_BATCH_TOKENS = 1 << 19  # that the starts of one batch can reach
_MAX_EXPECTED_LENGTH = 500
_INITIAL_HORIZON = 16
_DEEPENING_COST = 4  # relative to a backward traversal from as many candidates
_UNCONSTRAINED = CompiledCondition(ANY_TOKEN, None)


def match_pattern(
    node: Node, policy: SpanPolicy, traversal: Traversal, constraint: CompiledCondition | None
) -> SpanSet:
    """Return the spans of `node` that `policy` selects. `traversal` gives the shard and scope."""
    constraint, conditions = constraint or _UNCONSTRAINED, traversal.binding.conditions
    tokens = (step for step in tree.iter_steps(node) if isinstance(step, Token))
    has_labels = any(token.label or conditions[id(token)].label_filter for token in tokens)
    if policy is SpanPolicy.SHORTEST and not constraint.label_filter:
        node = truncate_final_repeat(node)
    if has_labels or constraint.label_filter or traversal.horizon:
        traversal = replace(traversal, policy=OriginPolicy.ALL)
        return _PatternSearch(node, policy, traversal, constraint).match_in_batches()
    shard = traversal.orientation.shard
    if isinstance(node, Token):
        operands = [
            conditions[id(node)].token_filter,
            constraint.token_filter,
            traversal.scope.tokens,
        ]
        return _match_single_token(intersect_filters(operands), shard)
    origin_policy = _choose_origin_policy(node, policy)
    if origin_policy is OriginPolicy.LATEST and _has_selective_start(node, traversal.binding):
        return _PatternSearch(node, policy, traversal, constraint).match_in_batches()
    orientation = Orientation(shard, origin_policy is OriginPolicy.LATEST)
    traversal = replace(traversal, policy=origin_policy, orientation=orientation)
    return _PatternSearch(node, policy, traversal, constraint).match_at_once()


def _match_single_token(token_filter: TokenFilter, shard: Shard) -> SpanSet:
    if not (token_filter.is_listed or is_sparse(token_filter.selectivity)):
        return PackedSpans(token_filter.compute_bitset(shard) & shard.tokens, 1, shard.start)
    positions = token_filter.list_positions(shard)
    return Spans.from_positions(positions[: positions.searchsorted(shard.end)])


def _choose_origin_policy(node: Node, policy: SpanPolicy) -> OriginPolicy:
    """Retain one match per position if `policy` allows it, so that `[]*` takes linear time.

    An outermost span has the earliest origin for its end. A shortest span has the nearest end for
    its start, which is the latest origin in a backward traversal.
    """
    if policy is SpanPolicy.OUTERMOST:
        return OriginPolicy.EARLIEST
    return OriginPolicy.LATEST if _seeks_shortest_of_long(node, policy) else OriginPolicy.ALL


def _has_selective_start(node: Node, binding: Binding) -> bool:
    """Return whether deepening from each start is cheaper than one backward traversal."""
    forward, backward = (CostModel(binding, flag).estimate_cost(node) for flag in (False, True))
    return is_sparse(forward) or forward * _DEEPENING_COST < backward


def _seeks_shortest_of_long(node: Node, policy: SpanPolicy) -> bool:
    return policy is SpanPolicy.SHORTEST and tree.get_length_bounds(node)[1] > MAX_STEP_COUNT


@dataclass(frozen=True)
class _PatternSearch:
    node: Node
    policy: SpanPolicy
    traversal: Traversal
    constraint: CompiledCondition

    def match_at_once(self) -> SpanSet:
        traversal, start_filter = self.traversal, self.constraint.token_filter
        shard = traversal.orientation.shard
        if (starts := self._list_starts(only_if_sparse=True)) is not None:
            frontier: Frontier = PositionFrontier(starts, starts)
        else:
            tokens = shard.tokens if traversal.is_backward else start_filter.compute_bitset(shard)
            frontier = BitsetFrontier({0: tokens}, shard.start)
        items = traversal.orient_items(tree.get_sequence_items(self.node))
        frontier = traversal.consume_items(items, frontier, END, adapt=True)
        if not traversal.is_backward:
            return frontier.to_spans(self.policy)
        spans = traversal.orientation.convert_spans(frontier.to_arrays().to_spans(SpanPolicy.ALL))
        spans = self.policy.select_spans(spans)
        return spans[start_filter.test_positions(shard, spans.starts)]

    def match_in_batches(self) -> Spans:
        """Match from batches of starts, merging no partial matches across origins."""
        starts = self._list_starts(only_if_sparse=False)
        assert starts is not None
        groups, span_count = list[Spans](), 0
        for spans in _map_batches(
            self._match_batch, _split_starts(self.node, starts, self.traversal)
        ):
            groups.append(spans)
            check_match_count(span_count := span_count + len(spans))
        return groups[0] if len(groups) == 1 else self.policy.select_spans(Spans.from_union(groups))

    def _list_starts(self, *, only_if_sparse: bool) -> IntArray | None:
        traversal, shard = self.traversal, self.traversal.orientation.shard
        cost = CostModel(traversal.binding, traversal.is_backward).estimate_cost(self.node)
        start_filter = intersect_filters([self.constraint.token_filter, traversal.scope.tokens])
        if traversal.is_backward:
            start_filter = ANY_TOKEN
        if only_if_sparse and not is_sparse(min(cost, start_filter.selectivity)):
            return None
        if start_filter.selectivity <= cost:
            starts = start_filter.list_positions(shard)
            return starts[: starts.searchsorted(shard.end)]
        starts = find_candidate_starts(self.node, traversal)
        starts = starts[: starts.searchsorted(shard.end)]
        return (
            starts
            if start_filter is ANY_TOKEN
            else starts[start_filter.test_positions(shard, starts)]
        )

    def _match_batch(self, starts: IntArray) -> Spans:
        def match_starts(starts: IntArray, traversal: Traversal) -> Spans:
            return _match_labelled(self.node, traversal, self.constraint, starts).to_spans(
                self.policy
            )

        if self.traversal.horizon or not _seeks_shortest_of_long(self.node, self.policy):
            return match_starts(starts, self.traversal)
        # Deepen iteratively: a start needs no longer match once it has a short one.
        groups, length = [], _INITIAL_HORIZON
        while len(starts):
            traversal = replace(
                self.traversal, horizon=partial(np.add, length), truncated_origins=[]
            )
            groups.append(spans := match_starts(starts, traversal))
            starts = sort_unique(np.concat([EMPTY_INTS, *traversal.truncated_origins]))
            starts, length = starts[~isin_sorted(starts, spans.starts)], 4 * length
        return Spans.from_union(groups)


def iter_labelled_matches(
    node: Node, starts: IntArray, traversal: Traversal, constraint: CompiledCondition | None
) -> Iterator[PositionFrontier]:
    """Yield in batches every match of `node` from `starts`, with its labels."""
    function = partial(_match_labelled, node, traversal, constraint or _UNCONSTRAINED)
    return _map_batches(function, _split_starts(node, starts, traversal))


def _split_starts(node: Node, starts: IntArray, traversal: Traversal) -> list[IntArray]:
    """Split `starts` into batches whose partial matches are likely to fit in the CPU cache."""
    if not len(starts):
        return []
    _, max_length = tree.get_length_bounds(node)
    if max_length <= MAX_STEP_COUNT:
        return np.array_split(starts, -(-len(starts) * int(max_length) // _BATCH_TOKENS) or 1)
    shard_end = traversal.orientation.shard.end
    limits = traversal.scope.find_limits(starts + 1, shard_end, is_backward=False)
    batch_indices = (
        np.minimum(limits - starts, min(max_length, _MAX_EXPECTED_LENGTH)).cumsum() // _BATCH_TOKENS
    )
    return np.split(starts, mark_changes(batch_indices).nonzero()[0][1:])


def _map_batches[Result](
    function: Callable[[IntArray], Result], batches: list[IntArray]
) -> Iterator[Result]:
    """Apply `function` to `batches` of starts, splitting any that has too many partial matches."""
    pending = [batch for batch in batches if len(batch)]
    while pending:
        batch = pending.pop()
        try:
            yield function(batch)
        except MatchCountError:
            if len(batch) == 1:
                raise
            pending += np.array_split(batch, min(4, len(batch)))


def _match_labelled(
    node: Node, traversal: Traversal, constraint: CompiledCondition, starts: IntArray
) -> PositionFrontier:
    labels = dict.fromkeys(tree.get_defined_labels(node), np.full(len(starts), -1))
    matches = traversal.consume_node(node, PositionFrontier(starts, starts, labels)).to_arrays()
    if traversal.horizon:
        matches = traversal.drop_past_horizon(matches, traversal.horizon)
    if label_filter := constraint.label_filter:
        labels = matches.labels | {MATCH: matches.origins, MATCH_END: matches.positions - 1}
        matches = matches[label_filter.test_candidates(traversal.orientation.shard, labels)]
    return matches

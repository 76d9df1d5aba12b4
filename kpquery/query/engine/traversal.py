"""Advance a frontier of partial matches through a token pattern, one syntax node at a time."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf
from typing import Final, Literal

import numpy as np

from kpquery.index.spans import Spans
from kpquery.query.engine import frontier as frontiers
from kpquery.query.engine.binding import Binding
from kpquery.query.engine.bitset_frontier import BitsetFrontier
from kpquery.query.engine.filters import (
    ANY_TOKEN,
    NextTokenFilter,
    NotFilter,
    TokenFilter,
    intersect_filters,
)
from kpquery.query.engine.frontier import Frontier
from kpquery.query.engine.policies import OriginPolicy
from kpquery.query.engine.position_frontier import PositionFrontier, check_match_count
from kpquery.query.engine.position_set import Orientation, PositionSet
from kpquery.query.engine.region_set import RegionSet, partition_nonadjacent
from kpquery.query.engine.scope import Scope
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import CURRENT, MATCH, Node, Token
from kpquery.util.arrays import IntArray

MAX_STEP_COUNT = 24  # further repetitions of one token are consumed in bulk, by binary search
MIN_BULK_SELECTIVITY = 3 / 4  # a token this frequent is likely to exceed MAX_STEP_COUNT
END: Final = "end"
_INITIAL_WINDOW = 8  # tokens in which the end of a run is first sought

Horizon = Callable[[IntArray], IntArray]  # from origins to the furthest positions
Successor = PositionSet | Literal["end"] | None  # the positions at which a match can continue


@dataclass(frozen=True)
class Traversal:
    """One pass of a pattern over a shard."""

    binding: Binding
    orientation: Orientation
    scope: Scope
    policy: OriginPolicy
    match_subquery: Callable[[Node, Scope], Spans]
    check_deadline: Callable[[], None]  # raises on timeout or cancellation
    uses_labels: bool = True  # if not, the matches are a superset
    horizon: Horizon | None = None  # repeats stop there, and record who could have continued
    truncated_origins: list[IntArray] = field(default_factory=list)
    _sets: dict[object, PositionSet] = field(default_factory=dict, init=False)

    @property
    def is_backward(self) -> bool:
        return self.orientation.is_backward

    def consume_node(self, node: Node, frontier: Frontier, successor: Successor = None) -> Frontier:
        """Advance `frontier` over `node`. Matches that `successor` cannot use may be dropped."""
        self.check_deadline()
        if not frontier:
            return frontier
        match node:
            case Token():
                return self._consume_token(node, frontier)
            case tree.Lookahead(token):
                return self._look_ahead(token, frontier)
            case tree.Mark(label):
                return frontier.to_arrays().bind_label(label)
            case tree.Sequence(items):
                return self.consume_items(self.orient_items(items), frontier, successor)
            case tree.Alternation(items):
                branches = [self.consume_node(item, frontier, successor) for item in items]
                return frontiers.merge_frontiers(branches, self.policy)
            case tree.Repeat():
                return self._consume_repeat(node, frontier, successor)
            case tree.RegionEdge(region, is_opening):
                return self._filter_at_edges(self.binding.regions[id(region)], is_opening, frontier)
            case tree.Enclosed():
                return self._consume_enclosed(node, frontier)
        spans = self.orientation.convert_spans(self.match_subquery(node, self.scope))
        return self._consume_spans(spans, frontier)

    def consume_items(
        self, items: tuple[Node, ...], frontier: Frontier, successor: Successor, adapt: bool = False
    ) -> Frontier:
        """Consume the oriented `items`. If `adapt`, switch to arrays once few matches remain."""
        for item, next_item in itertools.pairwise(items):
            frontier = self.consume_node(item, frontier, self.find_entry_set(next_item))
            if adapt and isinstance(frontier, BitsetFrontier) and frontier.is_sparse:
                frontier = frontier.to_arrays()
        return self.consume_node(items[-1], frontier, successor) if items else frontier

    def orient_items(self, items: tuple[Node, ...]) -> tuple[Node, ...]:
        return items[::-1] if self.is_backward else items

    def find_entry_set(self, node: Node) -> PositionSet | None:
        """Return a set that has the start of every match of `node`, if one is readily known."""
        match node:
            case Token():
                return self._get_token_set(self.binding.conditions[id(node)].token_filter)
            case tree.RegionEdge(region, is_opening):
                return self._get_edge_set(self.binding.regions[id(region)], is_opening)
            case tree.Enclosed(region):
                return self._get_edge_set(self.binding.regions[id(region)], not self.is_backward)
            case tree.Repeat(item, min_count) if min_count:
                return self.find_entry_set(item)
            case tree.Sequence(items) if items:
                return self.find_entry_set(self.orient_items(items)[0])
        return None

    def _get_token_set(self, token_filter: TokenFilter) -> PositionSet:
        if (key := (token_filter, "tokens")) not in self._sets:
            members = intersect_filters([token_filter, self.scope.tokens])
            self._sets[key] = PositionSet(members, self.orientation, is_tokens=True)
        return self._sets[key]

    def _get_boundary_set(self, members: TokenFilter) -> PositionSet:
        return self._sets.setdefault(
            members, PositionSet(members, self.orientation, is_tokens=False)
        )

    def _get_edge_set(self, regions: RegionSet, is_opening: bool) -> PositionSet:
        return self._get_boundary_set(regions.starts if is_opening else regions.ends)

    def _consume_token(self, token: Token, frontier: Frontier) -> Frontier:
        condition = self.binding.conditions[id(token)]
        tokens = self._get_token_set(condition.token_filter)
        frontier = frontier.filter_positions(tokens, self._get_boundary_set(self.scope.barriers))
        return self._apply_labels(token, frontier).consume_token()

    def _look_ahead(self, token: Token, frontier: Frontier) -> Frontier:
        token_filter = self.binding.conditions[id(token)].token_filter
        if (key := (token_filter, "next")) not in self._sets:
            self._sets[key] = PositionSet(NextTokenFilter(token_filter), self.orientation, False)
        boundaries = self._get_edge_set(self.binding.documents, is_opening=True)
        frontier = frontier.filter_positions(self._sets[key], boundaries, self.is_backward)
        return self._apply_labels(token, frontier)

    def _apply_labels(self, token: Token, frontier: Frontier) -> Frontier:
        if token.label and self.uses_labels:
            frontier = frontier.to_arrays().bind_label(token.label)
        if (label_filter := self.binding.conditions[id(token)].label_filter) and self.uses_labels:
            matches = frontier.to_arrays()
            labels = matches.labels | {CURRENT: matches.positions, MATCH: matches.origins}
            frontier = matches[label_filter.test_candidates(self.orientation.shard, labels)]
        return frontier

    def _consume_repeat(
        self, node: tree.Repeat, frontier: Frontier, successor: Successor
    ) -> Frontier:
        item, token_filter = node.item, self._get_label_free_filter(node.item)
        for _ in range(node.min_count):
            if not (frontier := self.consume_node(item, frontier)):
                return frontier
        max_count = None if node.max_count is None else node.max_count - node.min_count
        if token_filter and token_filter.selectivity > MIN_BULK_SELECTIVITY and max_count != 0:
            is_long = max_count is None or max_count > MAX_STEP_COUNT
            if is_long or isinstance(frontier, PositionFrontier):
                return self._consume_in_bulk(item, frontier, max_count, successor)
        min_length, max_length = tree.get_length_bounds(item)
        results, match_count = [frontier], 0
        for step in itertools.count() if max_count is None else range(max_count):
            if token_filter and step == MAX_STEP_COUNT:
                return self._consume_in_bulk(item, results[0], max_count, successor)
            frontier = self.consume_node(item, frontier)
            if max_length == inf:  # such an item reaches one position in many ways
                results = [frontiers.merge_frontiers(results, OriginPolicy.ALL)]
            if max_length == inf or not min_length:
                frontier = frontiers.subtract_frontier(frontier, results[-1])
            if self.horizon is not None:
                frontier = self.drop_past_horizon(frontier.to_arrays(), self.horizon)
            if not frontier:
                break
            if step >= MAX_STEP_COUNT:  # few matches remain, and a bitset's cost is constant
                frontier = frontier.to_arrays()
            if isinstance(frontier, PositionFrontier):
                check_match_count(match_count := match_count + len(frontier))
            results.append(frontier)
        return frontiers.merge_frontiers(results, self.policy)

    def drop_past_horizon(self, matches: PositionFrontier, horizon: Horizon) -> PositionFrontier:
        is_past = matches.positions > horizon(matches.origins)
        self.truncated_origins.append(matches.origins[is_past])
        return matches[~is_past]

    def _consume_in_bulk(
        self, item: Node, frontier: Frontier, max_count: int | None, successor: Successor
    ) -> Frontier:
        """Consume up to `max_count` of the token `item`, stopping where `successor` can start."""
        token_filter, results = self.binding.conditions[id(item)].token_filter, []
        targets = successor if isinstance(successor, PositionSet) else None
        if frontier.has_empty_match:
            results.append(frontier.filter_positions(targets) if targets else frontier)
            frontier, max_count = self.consume_node(item, frontier), max_count and max_count - 1
        is_earliest = self.policy is OriginPolicy.EARLIEST
        if isinstance(frontier, BitsetFrontier) and max_count is None and is_earliest:
            barriers = self._get_boundary_set(self.scope.barriers)
            frontier = frontier.drop_dominated(
                self._get_token_set(token_filter).bitset - barriers.bitset
            )
        matches = frontier.to_arrays()
        if self.policy is not OriginPolicy.ALL:
            matches = matches.drop_duplicates(self.policy)
        max_ends = self._find_max_ends(token_filter, matches, max_count)
        if successor == END and is_earliest:
            matches = replace(matches, positions=max_ends)
        else:
            matches = matches.fork_to_targets(max_ends, targets, self.policy)
        return frontiers.merge_frontiers([*results, matches], self.policy)

    def _find_max_ends(
        self, token_filter: TokenFilter, matches: PositionFrontier, max_count: int | None
    ) -> IntArray:
        """Return how far each of the non-empty `matches` gets over tokens that pass the filter."""
        shard, convert_edges = self.orientation.shard, self.orientation.convert_edges
        limit, positions = shard.start if self.is_backward else shard.end, matches.positions
        ends = self.scope.find_limits(convert_edges(positions), limit, is_backward=self.is_backward)
        ends = convert_edges(ends)
        if max_count is not None:
            ends = np.minimum(ends, positions + max_count)
        if token_filter is not ANY_TOKEN:
            stops = PositionSet(NotFilter(token_filter), self.orientation, is_tokens=True)
            ends = _find_next_members(stops, positions, ends)
        if self.horizon is not None:
            horizons = np.maximum(self.horizon(matches.origins), positions)
            self.truncated_origins.append(matches.origins[ends > horizons])
            ends = np.minimum(ends, horizons)
        return ends

    def _get_label_free_filter(self, node: Node) -> TokenFilter | None:
        """Return the filter of `node` if it is a token that neither binds nor reads a label."""
        if not isinstance(node, Token):
            return None
        condition = self.binding.conditions[id(node)]
        has_labels = self.uses_labels and (node.label or condition.label_filter)
        return None if has_labels else condition.token_filter

    def _filter_at_edges(
        self, regions: RegionSet, is_opening: bool, frontier: Frontier
    ) -> Frontier:
        # At a document boundary, the region may be outside the match's document.
        boundaries = self._get_edge_set(self.binding.documents, is_opening)
        edges = self._get_edge_set(regions, is_opening)
        return frontier.filter_positions(
            edges, boundaries, blocks_empty=is_opening == self.is_backward
        )

    def _consume_enclosed(self, node: tree.Enclosed, frontier: Frontier) -> Frontier:
        """Match in groups of non-adjacent regions, so that no match crosses into another region."""
        all_regions, token_count = (
            self.binding.regions[id(node.region)],
            self.binding.store.token_count,
        )
        if isinstance(frontier, BitsetFrontier):
            regions = all_regions.select_in_shard(self.orientation.shard)
        else:
            edges = self.orientation.convert_edges(frontier.positions)
            regions = all_regions.select_near(edges - self.is_backward)
        results: list[Frontier] = []
        for group in (RegionSet(spans, token_count) for spans in partition_nonadjacent(regions)):
            traversal = replace(self, scope=self.scope.restrict_to(group.segments))
            at_start = self._filter_at_edges(group, not self.is_backward, frontier)
            exits = self._get_edge_set(group, self.is_backward)
            at_end = traversal.consume_node(node.item, at_start, exits)
            results.append(self._filter_at_edges(group, self.is_backward, at_end))
        return frontiers.merge_frontiers(results or [frontier.clear()], self.policy)

    def _consume_spans(self, spans: Spans, frontier: Frontier) -> Frontier:
        starts = RegionSet(self.orientation.convert_spans(spans), self.binding.store.token_count)
        entries = self._get_edge_set(starts, not self.is_backward)
        matches = frontier.filter_positions(entries, self._get_boundary_set(self.scope.barriers))
        return matches.to_arrays().consume_spans(spans).drop_duplicates(self.policy)


def _find_next_members(members: PositionSet, starts: IntArray, limits: IntArray) -> IntArray:
    """Return the first member at or after each of `starts`, or its limit if that is earlier."""
    results, pending, width = limits.copy(), np.arange(len(starts)), _INITIAL_WINDOW
    while len(pending):
        ends = np.minimum(starts + width, limits)
        found = np.append(members.find_in_ranges(starts, ends), np.iinfo(np.int64).max)
        next_members = found.take(found.searchsorted(starts))
        results[pending] = np.minimum(next_members, limits)
        is_open = (next_members >= ends) & (ends < limits)
        pending, starts, limits, width = pending[is_open], ends[is_open], limits[is_open], 4 * width
    return results

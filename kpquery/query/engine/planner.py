"""Find where a pattern's matches can start, from its most selective part."""

from dataclasses import dataclass, replace

import numpy as np

from kpquery.query.engine.binding import Binding
from kpquery.query.engine.policies import OriginPolicy
from kpquery.query.engine.position_frontier import PositionFrontier
from kpquery.query.engine.position_set import Orientation
from kpquery.query.engine.traversal import MIN_BULK_SELECTIVITY, Traversal
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import Node, Region
from kpquery.util.arrays import EMPTY_INTS, IntArray, sort_unique

_TYPICAL_GAP_TOKENS = 100  # assumed for an unbounded gap
_PREFIX_COST = 2  # the items before an anchor are traversed twice


@dataclass(frozen=True)
class CostModel:
    """Estimates a search's candidates, as a fraction of the tokens."""

    binding: Binding
    is_backward: bool = False

    def estimate_cost(self, node: Node) -> float:
        match node:
            case tree.Token():
                return self.binding.conditions[id(node)].token_filter.selectivity
            case tree.Sequence(items):
                anchor = self.choose_anchor(items[::-1] if self.is_backward else items)
                return anchor[0] if anchor else sum(map(self.estimate_cost, items))
            case tree.Alternation(items):
                return sum(map(self.estimate_cost, items))
            case tree.Lookahead():
                return 0
            case Region():
                return self.binding.regions[id(node)].selectivity
            case tree.RegionEdge(region):
                return self.estimate_cost(region)
            case tree.Enclosed(region, item):
                return min(self.estimate_cost(region), self.estimate_cost(item))
            case tree.Within(item, Region() as region, False):
                covered_fraction = self.binding.regions[id(region)].segments.selectivity
                return min(self.estimate_cost(item), covered_fraction)
            case tree.Containing(Region(), other, False):
                return self.estimate_cost(other)
            case tree.Within(item, other) | tree.Containing(item, other):
                return max(self.estimate_cost(item), self.estimate_cost(other))
            case tree.Repeat() | tree.Constrained() | tree.Expand() | tree.Bounded() | tree.Cut():
                return self.estimate_cost(node.item)
        return 1.0

    def estimate_query_cost(self, query: Node) -> float:
        """Return the highest cost of `query` and its subqueries, each of which is searched."""
        nodes = (node for node in tree.iter_descendants(query) if isinstance(node, tree.Operation))
        return max(map(self.estimate_cost, (query, *nodes)))

    def choose_anchor(self, items: tuple[Node, ...]) -> tuple[float, int] | None:
        """Return the cost and index of the cheapest of the oriented `items` that is obligatory."""
        anchors, spread = [], 1
        for index, item in enumerate(items):
            if isinstance(item, tree.RegionEdge) or tree.get_length_bounds(item)[0]:
                cost = self.estimate_cost(item) * spread
                anchors.append((cost * _PREFIX_COST if index else cost, index))
            spread += self._estimate_gap(item)
        return min(anchors, default=None)

    def _estimate_gap(self, node: Node) -> int:
        """Return how many further starts `node` adds for each anchor that follows it."""
        return sum(
            min((step.max_count or _TYPICAL_GAP_TOKENS) - step.min_count, _TYPICAL_GAP_TOKENS)
            for step in tree.iter_steps(node)
            if isinstance(step, tree.Repeat)
            and step.min_count < _TYPICAL_GAP_TOKENS
            and isinstance(step.item, tree.Token)
            and self.estimate_cost(step.item) > MIN_BULK_SELECTIVITY
        )


def find_candidate_starts(node: Node, traversal: Traversal) -> IntArray:
    """Return sorted, oriented positions that include the start of every non-empty match."""
    costs = CostModel(traversal.binding, traversal.is_backward)
    match node:
        case tree.Token() | tree.RegionEdge():
            entries = traversal.find_entry_set(node)
            assert entries is not None
            return entries.list_positions()
        case tree.Lookahead():
            return EMPTY_INTS
        case tree.Repeat(item):
            return find_candidate_starts(item, traversal)
        case tree.Sequence(items) if anchor := costs.choose_anchor(traversal.orient_items(items)):
            *prefix, item = traversal.orient_items(items)[: anchor[1] + 1]
            starts = find_candidate_starts(item, traversal)
            is_edge = isinstance(item, tree.RegionEdge)
            return _traverse_prefix(tuple(prefix), starts, is_edge, traversal) if prefix else starts
        case tree.Sequence(items) | tree.Alternation(items):
            groups = [find_candidate_starts(item, traversal) for item in items]
            return sort_unique(np.concat([EMPTY_INTS, *groups]))
        case tree.Enclosed(region, item):
            if costs.estimate_cost(region) <= costs.estimate_cost(item):
                return find_candidate_starts(
                    tree.RegionEdge(region, not traversal.is_backward), traversal
                )
            segments = traversal.binding.regions[id(region)].segments
            inner = replace(traversal, scope=traversal.scope.restrict_to(segments))
            starts = find_candidate_starts(item, inner)
            entries = traversal.find_entry_set(node)
            assert entries is not None
            return starts[entries.test_positions(starts)]
    spans = traversal.orientation.convert_spans(traversal.match_subquery(node, traversal.scope))
    return sort_unique(spans.starts)


def _traverse_prefix(
    prefix: tuple[Node, ...], anchors: IntArray, is_edge: bool, traversal: Traversal
) -> IntArray:
    """Return the positions from which `prefix` can reach one of `anchors`."""
    shard = traversal.orientation.shard
    opposite = replace(
        traversal,
        orientation=Orientation(shard, not traversal.is_backward),
        policy=OriginPolicy.EARLIEST,
        uses_labels=False,
        horizon=None,
    )
    mirror = Orientation(shard, is_backward=True).convert_edges
    positions = mirror(anchors[::-1])
    # The anchor has consumed a token, unless it is an edge, which may be at the match's end.
    matches = PositionFrontier(positions - 1, positions)
    if is_edge:
        matches = PositionFrontier(np.append(matches.origins, positions), np.tile(positions, 2))
    frontier = opposite.consume_items(prefix[::-1], matches, None)
    return sort_unique(mirror(frontier.to_arrays().positions))

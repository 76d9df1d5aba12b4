"""Find the part of each hit that `@` marks."""

from dataclasses import replace

import numpy as np

from kpquery.errors import QueryError
from kpquery.index.spans import Spans
from kpquery.query.engine.pattern_search import iter_labelled_matches
from kpquery.query.engine.region_set import RegionSet
from kpquery.query.engine.traversal import Traversal
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import TARGET_END, TARGET_START, Mark, Node
from kpquery.util.arrays import IntArray, encode_rows, isin_sorted, sort_unique


def find_marked_pattern(marked_query: Node) -> Node:
    """Return the pattern, with its constraint, whose matches are the hits of `marked_query`."""
    pattern = marked_query
    while isinstance(pattern, tree.Within | tree.Containing | tree.Bounded | tree.Cut):
        pattern = pattern.item
    steps = tree.iter_steps(pattern.item if isinstance(pattern, tree.Constrained) else pattern)
    own_marks = {id(step) for step in steps}
    for node in tree.iter_descendants(marked_query):
        if isinstance(node, Mark) and id(node) not in own_marks:
            cause = "to be scored, the target @ must be in the outermost pattern, not in a subquery"
            raise QueryError(cause, node.offset)
    return pattern


def locate_targets(hits: Spans, pattern: Node, traversal: Traversal) -> Spans:
    """Return the distinct non-empty targets of `hits`, which are matches of `pattern`."""
    constraint = None
    if isinstance(pattern, tree.Constrained):
        pattern, constraint = pattern.item, traversal.binding.conditions[id(pattern)]
    starts, ends = (_locate_by_distance(hits, pattern, name) for name in (TARGET_START, TARGET_END))
    if starts is not None and ends is not None:
        return _collect_nonempty(starts, ends)
    segments = RegionSet(hits, traversal.binding.store.token_count).segments
    traversal = replace(traversal, scope=traversal.scope.restrict_to(segments))
    groups = []
    for matches in iter_labelled_matches(pattern, sort_unique(hits.starts), traversal, constraint):
        keys = encode_rows(
            [np.append(hits.starts, matches.origins), np.append(hits.ends, matches.positions)]
        )
        labels = matches[isin_sorted(keys[len(hits) :], keys[: len(hits)])].labels
        groups.append(_collect_nonempty(labels[TARGET_START], labels[TARGET_END]))
    return Spans.from_union(groups)


def _locate_by_distance(hits: Spans, pattern: Node, label: str) -> IntArray | None:
    """Return the position of the mark `label`, if its distance from an edge of the hit is fixed."""
    marks = [step for step in tree.iter_steps(pattern) if step == Mark(label)]
    items = tree.get_sequence_items(pattern)
    if len(marks) > 1 or Mark(label) not in items:
        return None
    index = items.index(Mark(label))
    for edges, sign, side in ((hits.starts, 1, items[:index]), (hits.ends, -1, items[index:])):
        min_length, max_length = tree.get_length_bounds(tree.Sequence(side))
        if min_length == max_length:
            return edges + sign * int(min_length)
    return None


def _collect_nonempty(starts: IntArray, ends: IntArray) -> Spans:
    return Spans.from_unsorted(starts[ends > starts], ends[ends > starts])

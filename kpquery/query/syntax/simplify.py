"""Node constructors that normalize a query to its simplest, and so fastest, equivalent tree."""

from collections.abc import Iterable
from dataclasses import replace

from kpquery.errors import QueryError
from kpquery.query import limits
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import CURRENT, Condition, Node, RegionEdge, Repeat, Sequence, Token

_MAX_OPTIONAL_TAGS = 8  # each doubles the size of the tree


def _is_label_free(token: Token) -> bool:
    """Return whether `token` neither binds nor reads a label."""
    return not token.label and tree.get_used_labels(token.condition) <= {CURRENT}


def build_sequence(items: Iterable[Node]) -> Node:
    flattened = [child for item in items for child in tree.get_sequence_items(item)]
    if (index := _find_optional_tag(flattened)) is not None:
        before, after = flattened[:index], flattened[index + 1 :]
        branches = _list_branches(flattened[index])
        return build_alternation(build_sequence([*before, branch, *after]) for branch in branches)
    result: list[Node] = []
    for item in flattened:
        if (index := _find_opening_tag(item, result)) is not None:
            edge, *inner_items = result[index:]
            assert isinstance(edge, RegionEdge)
            result[index:] = [tree.Enclosed(edge.region, build_sequence(inner_items))]
        elif result and (merged := _merge_repeats(result[-1], item)):
            result[-1] = merged
        else:
            result.append(item)
    return result[0] if len(result) == 1 else Sequence(tuple(result))


def build_alternation(items: Iterable[Node]) -> Node:
    branches: list[Node] = []
    conditions: list[Condition] = []
    for item in items:
        if isinstance(item, Token) and _is_label_free(item):
            conditions.append(item.condition)
        else:
            branches.append(item)
    if conditions:
        condition = conditions[0] if len(conditions) == 1 else tree.Or(tuple(conditions))
        branches.append(Token(condition))
    return branches[0] if len(branches) == 1 else tree.Alternation(tuple(branches))


def build_repeat(item: Node, min_count: int, max_count: int | None, offset: int) -> Node:
    if max_count is not None and max_count < min_count:
        raise QueryError(f"minimum count {min_count} exceeds maximum count {max_count}", offset)
    if max(min_count, max_count or 1) * _count_repetitions(item) > limits.MAX_REPETITIONS:
        raise QueryError(f"repetition counts are limited to {limits.MAX_REPETITIONS:,}", offset)
    return Repeat(item, min_count, max_count)


def attach_constraint(item: Node, condition: Condition) -> Node:
    """Attach `condition` to the operand of `item` that defines the labels it uses."""
    if isinstance(item, tree.Within | tree.Containing):
        if tree.get_used_labels(condition) & _collect_labels(item.other):
            return replace(item, other=attach_constraint(item.other, condition))
        return replace(item, item=attach_constraint(item.item, condition))
    if isinstance(item, tree.Bounded):
        return replace(item, item=attach_constraint(item.item, condition))
    if isinstance(item, tree.Constrained):
        return tree.Constrained(item.item, tree.And((item.condition, condition)))
    return tree.Constrained(item, condition)


def truncate_final_repeat(node: Node) -> Node:
    """Limit a final repeat in `node` to its minimum count; the shortest matches are unchanged."""
    *before, last = tree.get_sequence_items(node) or (node,)
    if isinstance(last, Repeat) and tree.get_length_bounds(node)[0]:
        return Sequence((*before, replace(last, max_count=last.min_count)))
    return node


def _collect_labels(node: Node) -> set[str]:
    if isinstance(node, tree.Within | tree.Containing):
        return _collect_labels(node.item) | _collect_labels(node.other)
    if isinstance(node, tree.Bounded):
        return _collect_labels(node.item)
    return tree.get_defined_labels(node.item if isinstance(node, tree.Constrained) else node)


def _merge_repeats(first: Node, second: Node) -> Node | None:
    """Merge two repeats of one item, such as `[]? []?` into `[]{0,2}`, or return None."""
    if not (isinstance(first, Repeat) and isinstance(second, Repeat) and first.item == second.item):
        return None
    min_count = first.min_count + second.min_count
    if first.max_count is None or second.max_count is None:
        return Repeat(first.item, min_count, None)
    return Repeat(first.item, min_count, first.max_count + second.max_count)


def _count_repetitions(node: Node) -> int:
    match node:
        case Repeat(item, min_count, max_count):
            return max(min_count, max_count or 1) * _count_repetitions(item)
        case Sequence(items) | tree.Alternation(items):
            return max(map(_count_repetitions, items), default=1)
        case tree.Enclosed(_, item):
            return _count_repetitions(item)
    return 1


def _find_opening_tag(item: Node, preceding: list[Node]) -> int | None:
    if isinstance(item, RegionEdge) and not item.is_opening:
        for index, node in reversed(list(enumerate(preceding))):
            if isinstance(node, RegionEdge) and _has_tag_pair([node], [item]):
                return index
    return None


def _find_optional_tag(items: list[Node]) -> int | None:
    """Return the index of an alternation to distribute, as in `<s> X (</s> | ",")`, or None."""
    indices = [
        index
        for index, item in enumerate(items)
        if _list_branches(item)
        and (_has_tag_pair([item], items[index + 1 :]) or _has_tag_pair(items[:index], [item]))
    ]
    if len(indices) > _MAX_OPTIONAL_TAGS:
        raise QueryError(f"optional paired tags are limited to {_MAX_OPTIONAL_TAGS}")
    return indices[0] if indices else None


def _list_branches(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Repeat) and (node.min_count, node.max_count) == (0, 1):
        return (node.item, Sequence(()))
    return node.items if isinstance(node, tree.Alternation) else ()


def _has_tag_pair(preceding: list[Node], following: list[Node]) -> bool:
    opened = _collect_tags(preceding, is_opening=True)
    return bool(opened & _collect_tags(following, is_opening=False))


def _collect_tags(nodes: list[Node], *, is_opening: bool) -> set[str]:
    steps = (step for node in nodes for step in tree.iter_steps(node))
    edges = (step for step in steps if isinstance(step, RegionEdge))
    return {edge.region.structure.text for edge in edges if edge.is_opening == is_opening}

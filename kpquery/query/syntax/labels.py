"""Validate a query's labels, and remove the unused ones, which would slow down matching."""

from dataclasses import replace

from kpquery.errors import QueryError, describe_unknown
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import CURRENT, MATCH, MATCH_END, Condition, Node, Region, Token


def resolve_labels(query: Node) -> Node:
    match query:
        case tree.Within() | tree.Containing():
            item, other = resolve_labels(query.item), resolve_labels(query.other)
            return replace(query, item=item, other=other)
        case tree.Expand() | tree.Bounded() | tree.Cut():
            return replace(query, item=resolve_labels(query.item))
        case tree.Constrained(item, condition):
            _check_labels(condition, {MATCH, MATCH_END} | tree.get_defined_labels(item))
            used_labels = _collect_used_labels(item) | tree.get_used_labels(condition)
            return replace(query, item=_drop_unused_labels(item, used_labels))
    return _drop_unused_labels(query, _collect_used_labels(query))


def _collect_used_labels(node: Node) -> set[str]:
    defined_labels, used_labels = {CURRENT, MATCH}, set[str]()
    for step in tree.iter_steps(node):
        if isinstance(step, Token):
            defined_labels |= {step.label or CURRENT}
            _check_labels(step.condition, defined_labels)
            used_labels |= tree.get_used_labels(step.condition)
        elif isinstance(step, Region | tree.RegionEdge | tree.Enclosed):
            _check_labels((step if isinstance(step, Region) else step.region).condition, {CURRENT})
    return used_labels


def _check_labels(condition: Condition, defined_labels: set[str]) -> None:
    named_labels = defined_labels - {CURRENT}
    for item in tree.iter_descendants(condition):
        if isinstance(item, tree.Proximity) and tree.get_used_labels(item.other) - {CURRENT}:
            _check_labels(item.other, {CURRENT})
        if isinstance(item, tree.LabelIsBound) and item.label.text not in named_labels:
            end_offset = item.label.offset + len(item.label.text)
            raise QueryError(f'expected a test, such as {item.label.text}="…"', end_offset)
    for label in tree.iter_label_uses(condition):
        if label.text == CURRENT and CURRENT not in defined_labels:
            cause = "expected a label before the attribute, as in match.word"
            raise QueryError(cause, label.offset)
        if label.text not in defined_labels:
            cause = describe_unknown("label", label.text, sorted(named_labels))
            raise QueryError(cause, max(0, label.offset - len(label.text) - 1))


def _drop_unused_labels(node: Node, used_labels: set[str]) -> Node:
    match node:
        case Token(_, label):
            return node if label in used_labels else replace(node, label=None)
        case tree.Sequence(items) | tree.Alternation(items):
            items = tuple(_drop_unused_labels(item, used_labels) for item in items)
            return replace(node, items=items)
        case tree.Repeat() | tree.Enclosed():
            return replace(node, item=_drop_unused_labels(node.item, used_labels))
    return resolve_labels(node) if isinstance(node, tree.Operation) else node

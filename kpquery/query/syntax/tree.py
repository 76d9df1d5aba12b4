"""The syntax tree that every mode compiles to. `offset` is a character offset in the query."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Literal

CURRENT = "_"  # the label of the token being tested
MATCH = "match"  # the label of a hit's first token
MATCH_END = "matchend"  # the label of a hit's last token
TARGET_START, TARGET_END = "@start", "@end"  # the labels of the marks around a target


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    offset: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Reference:
    """An attribute, or a structure's field, of the token with `label`."""

    attribute: Name
    label: str = CURRENT


@dataclass(frozen=True, slots=True)
class Pattern:
    """A predicate on a whole value or, with `members`, on its `|`-separated members."""

    source: str
    ignore_case: bool = False
    ignore_diacritics: bool = False
    literal: bool = False
    members: Literal["any", "all"] | None = None
    offset: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class NumericPredicate:
    """A comparison of a value's corpus frequency (`f`) or integer value (`int`) with `number`."""

    function: Literal["f", "int"]
    operator: str
    number: int


@dataclass(frozen=True, slots=True)
class WordList:
    """Membership in the literal `values` of a file."""

    values: frozenset[str]
    ignore_case: bool = False
    ignore_diacritics: bool = False


Predicate = Pattern | NumericPredicate | WordList


@dataclass(frozen=True, slots=True)
class ValueTest:
    reference: Reference
    predicate: Predicate
    negated: bool = False  # unlike Not(test), this is false if the label is unbound


@dataclass(frozen=True, slots=True)
class AttributeEquality:
    left: Reference
    right: Reference
    negated: bool = False


@dataclass(frozen=True, slots=True)
class LabelIsBound:
    """True if the optional token with `label` has matched."""

    label: Name


@dataclass(frozen=True, slots=True)
class AtBoundary:
    """True for the first token of a region if `is_first`, otherwise for the last."""

    structure: Name
    is_first: bool


@dataclass(frozen=True, slots=True)
class Proximity:
    """True if a token in `window` (a distance range, or the same region) satisfies `other`."""

    other: Condition
    window: tuple[int, int] | Name


@dataclass(frozen=True, slots=True)
class Not:
    item: Condition


@dataclass(frozen=True, slots=True)
class And:
    items: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or:
    items: tuple[Condition, ...]


Condition = ValueTest | AttributeEquality | LabelIsBound | AtBoundary | Proximity | Not | And | Or
ALWAYS_TRUE = And(())


@dataclass(frozen=True, slots=True)
class Token:
    condition: Condition = ALWAYS_TRUE
    label: str | None = None


@dataclass(frozen=True, slots=True)
class Lookahead:
    """A zero-width assertion that the next token in the document is `item`."""

    item: Token


@dataclass(frozen=True, slots=True)
class Mark:
    """A zero-width step that binds `label` to the current position."""

    label: str
    offset: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Sequence:
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Alternation:
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Repeat:
    item: Node
    min_count: int
    max_count: int | None


@dataclass(frozen=True, slots=True)
class Region:
    """A whole region whose fields satisfy `condition`."""

    structure: Name
    condition: Condition = ALWAYS_TRUE


@dataclass(frozen=True, slots=True)
class RegionEdge:
    """A zero-width assertion of the start or the end of a region."""

    region: Region
    is_opening: bool


@dataclass(frozen=True, slots=True)
class Enclosed:
    """`item` from the start of a region to the end of that same region."""

    region: Region
    item: Node


@dataclass(frozen=True, slots=True)
class Constrained:
    item: Node
    condition: Condition


@dataclass(frozen=True, slots=True)
class Within:
    item: Node
    other: Node
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Containing:
    item: Node
    other: Node
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Expand:
    item: Node
    region: Region
    left: bool = True
    right: bool = True


@dataclass(frozen=True, slots=True)
class Bounded:
    """`item` ending at most `distance` tokens, or regions of `structure`, after it starts."""

    item: Node
    distance: int
    structure: Region | None


@dataclass(frozen=True, slots=True)
class Cut:
    """The first `count` hits of `item` in the corpus."""

    item: Node
    count: int


@dataclass(frozen=True, slots=True)
class Targeted:
    """The root of a query with `@`: `item`, and the same query with marks around its targets."""

    item: Node
    marked_item: Node


@dataclass(frozen=True, slots=True, eq=False)
class PhraseSearch:
    phrases: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TextSearch:
    pattern: Pattern


# A subquery is evaluated independently, so its labels are local.
Operation = Constrained | Within | Containing | Expand | Bounded | Cut | Targeted
Subquery = Region | Operation | PhraseSearch | TextSearch
Step = Token | Lookahead | Mark | Sequence | Alternation | Repeat | RegionEdge | Enclosed
Node = Step | Subquery


def iter_descendants(node: object) -> Iterator[object]:
    """Yield `node` and its descendants in pre-order."""
    pending = [node]
    while pending:
        if isinstance(item := pending.pop(), tuple):
            pending += reversed(item)
        elif names := getattr(item, "__match_args__", None):  # a dataclass's fields
            yield item
            if not isinstance(item, PhraseSearch | Name | Pattern):
                pending += [getattr(item, name) for name in reversed(names)]


def iter_label_uses(condition: Condition) -> Iterator[Name]:
    for item in iter_descendants(condition):
        if isinstance(item, Reference):
            yield Name(item.label, item.attribute.offset)
        elif isinstance(item, LabelIsBound):
            yield item.label


def get_used_labels(condition: Condition) -> set[str]:
    return {name.text for name in iter_label_uses(condition)}


def iter_steps(node: Node) -> Iterator[Node]:
    """Yield `node` and its descendant nodes, without descending into subqueries."""
    yield node
    match node:
        case Sequence(items) | Alternation(items):
            for item in items:
                yield from iter_steps(item)
        case Repeat(item) | Enclosed(_, item) | Lookahead(item):
            yield from iter_steps(item)


def get_defined_labels(node: Node) -> set[str]:
    return {
        step.label for step in iter_steps(node) if isinstance(step, Token | Mark) and step.label
    }


def list_conjuncts(condition: Condition) -> tuple[Condition, ...]:
    if not isinstance(condition, And):
        return (condition,)
    return tuple(conjunct for item in condition.items for conjunct in list_conjuncts(item))


def get_sequence_items(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Sequence) else (node,)


def get_length_bounds(node: Node) -> tuple[float, float]:
    """Return the minimum and maximum number of tokens in a match of `node`."""
    match node:
        case Token():
            return 1, 1
        case RegionEdge() | Lookahead() | Mark():
            return 0, 0
        case Sequence(items):
            bounds = [get_length_bounds(item) for item in items]
            return sum(low for low, _ in bounds), sum(high for _, high in bounds)
        case Alternation(items):
            bounds = [get_length_bounds(item) for item in items]
            return min(low for low, _ in bounds), max(high for _, high in bounds)
        case Repeat(item, min_count, max_count):
            low, high = get_length_bounds(item)
            return low * min_count, inf if max_count is None else max_count and high * max_count
    return 1, inf

"""Order the names of a block into joins, the most selective first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from kpquery.query.grew import conditions
from kpquery.query.grew.binding import BoundBlock, Link
from kpquery.query.grew.conditions import SENTENCE, Condition
from kpquery.query.grew.node_filters import NodeFilter, intersect_node_filters
from kpquery.query.syntax.tree import Name

_HEAD_START_PENALTY = 3  # a join from a head costs several times as much as a lookup of a head


class Axis(IntEnum):
    """The relation of a new node to a bound one, in order of increasing cost."""

    HEAD = 0
    DISTANCE = 1
    DEPENDENT = 2
    ANCESTOR = 3
    DESCENDANT = 4
    SENTENCE = 5


_AXES = {  # to a link's source, and to its target
    "edge": (Axis.HEAD, Axis.DEPENDENT),
    "distance": (Axis.DISTANCE, Axis.DISTANCE),
    "dominance": (Axis.ANCESTOR, Axis.DESCENDANT),
}


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """Bind `name` to each of `candidates` on `axis` from `origin`, then test `conditions`."""

    name: Name
    candidates: NodeFilter
    axis: Axis = Axis.SENTENCE
    origin: str = SENTENCE
    link: Link | None = None
    distance: int = 0
    conditions: list[Condition] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Plan:
    conditions: list[Condition]  # on the names that are bound before the first step
    steps: list[Step]
    name_count: int


def plan_block(block: BoundBlock) -> Plan:
    filters = {name: intersect_node_filters(block.filters[name]) for name in block.nodes}
    bound = dict.fromkeys([SENTENCE, *block.outer_names], 0)  # the step number that binds a name
    steps: list[Step] = []
    dependents = {link.target for link in block.links if link.kind == "edge"}

    def estimate_cost(step: Step) -> tuple[Axis, float]:
        is_penalized = step.axis is Axis.SENTENCE and step.name.text not in dependents
        factor = _HEAD_START_PENALTY if is_penalized else 1
        return step.axis, step.candidates.words.selectivity * factor

    while options := list(_iter_possible_steps(block, filters, bound)):
        steps.append(min(options, key=estimate_cost))
        bound[steps[-1].name.text] = len(steps)
    plan = Plan([], steps, len(block.nodes))
    stages = [plan.conditions, *(step.conditions for step in steps)]
    for condition in _iter_conditions(block, filters, steps):
        stages[max((bound[name] for name in condition.names), default=0)].append(condition)
    return plan


def _iter_possible_steps(
    block: BoundBlock, filters: dict[str, NodeFilter], bound: dict[str, int]
) -> Iterator[Step]:
    for link in block.links:
        ends = (
            (link.source, link.target, -link.distance),
            (link.target, link.source, link.distance),
        )
        for axis, (name, origin, distance) in zip(_AXES[link.kind], ends, strict=True):
            if origin in bound and name not in bound:
                yield Step(block.nodes[name], filters[name], axis, origin, link, distance)
    yield from (
        Step(name, filters[text]) for text, name in block.nodes.items() if text not in bound
    )


def _iter_conditions(
    block: BoundBlock, filters: dict[str, NodeFilter], steps: list[Step]
) -> Iterator[Condition]:
    """Yield the conditions that `steps` do not guarantee, the cheapest first."""
    for name in block.outer_names:
        if block.filters[name]:
            yield conditions.require_filter(name, filters[name])
    bound_names = list(block.outer_names)
    for step in steps:
        neighbour = step.origin if step.axis in (Axis.HEAD, Axis.DEPENDENT) else None
        others = [name for name in bound_names if name != neighbour and not name.endswith("$")]
        if others and not step.name.text.endswith("$"):
            yield conditions.require_distinct(step.name.text, others)
        bound_names.append(step.name.text)
    yield from block.conditions
    used_links = [step.link for step in steps]
    yield from (link.condition for link in block.links if link not in used_links)

"""Resolve the names in a block of clauses, and compile the clauses for one corpus."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from kpquery.errors import QueryError, describe_unknown
from kpquery.jobs import Job
from kpquery.query.grew import conditions, request
from kpquery.query.grew.conditions import SENTENCE, Condition, Edge, FeatureReader, Operand
from kpquery.query.grew.features import Owner
from kpquery.query.grew.node_filters import ANY_WORD, NodeFilter, compile_tests, unite_node_filters
from kpquery.query.grew.request import Clause, Distance, EdgeClause, FeatureTest, Reference
from kpquery.query.grew.vocabulary import Vocabulary
from kpquery.query.syntax.tree import Name
from kpquery.util.arrays import BoolArray

_EDGE_DISTANCES = ("length", "delta")


@dataclass(frozen=True, slots=True)
class Link:
    """A condition along which a join can reach one name from the other."""

    kind: Literal["edge", "distance", "dominance"]
    source: str  # the head, the origin or the ancestor
    target: str
    condition: Condition
    distance: int = 0


class BoundBlock:
    """A pattern or, with `outer`, a block that extends the pattern's matches."""

    def __init__(
        self,
        clauses: Sequence[Clause],
        vocabulary: Vocabulary,
        job: Job,
        outer: BoundBlock | None = None,
    ) -> None:
        self.vocabulary, self._job = vocabulary, job
        self.outer_names: list[str] = list(outer.nodes) if outer else []
        self.nodes: dict[str, Name] = dict(outer.nodes) if outer else {}
        self.edges: dict[str, Edge] = dict(outer.edges) if outer else {}
        self.filters: defaultdict[str, list[NodeFilter]] = defaultdict(list)
        self.links: list[Link] = []
        self.conditions: list[Condition] = []
        self._declare_names(clauses)
        for clause in clauses:
            self._bind_clause(clause)

    def resolve_node(self, name: Name) -> str:
        if name.text in self.edges:
            raise QueryError(f"{name.text} is an edge; expected a node", name.offset)
        if name.text not in self.nodes:
            cause = f"{name.text} is not declared; add a clause such as {name.text} []"
            raise QueryError(cause, name.offset)
        return name.text

    def bind_reference(self, reference: Reference) -> FeatureReader:
        owner, name = self._resolve_owner(reference.owner)
        features = (self.vocabulary.resolve_feature(owner, item) for item in reference.features)
        return FeatureReader(name, tuple(features))

    def bind_distance(self, value: Reference | Distance) -> tuple[Edge, Operand] | None:
        """Return the endpoints and the operand of `value`, or None if it is not a distance."""
        if isinstance(value, Distance):
            edge = self.resolve_node(value.left), self.resolve_node(value.right)
            is_signed = value.is_signed
        elif value.owner.text in self.edges and value.features[0].text in _EDGE_DISTANCES:
            edge, is_signed = self.edges[value.owner.text], value.features[0].text == "delta"
        else:
            return None
        return edge, partial(conditions.compute_distances, edge, is_signed)

    def _declare_names(self, clauses: Sequence[Clause]) -> None:
        for clause in clauses:
            match clause:
                case request.NodeClause(name):
                    self.nodes.setdefault(name.text, name)
                case EdgeClause(Name() as head, Name() as dependent, _, edge_name):
                    self.nodes.setdefault(head.text, head)
                    self.nodes.setdefault(dependent.text, dependent)
                    if edge_name and edge_name.text in self.edges:
                        raise QueryError(f"two edges are named {edge_name.text}", edge_name.offset)
                    if edge_name:
                        self.edges[edge_name.text] = head.text, dependent.text
        for text, name in self.nodes.items():
            if text in self.edges:
                raise QueryError(f"{text} names both a node and an edge", name.offset)

    def _resolve_owner(self, name: Name) -> tuple[Owner, str]:
        if name.text in self.edges:
            return Owner.EDGE, self.edges[name.text][1]
        if name.text == request.META and name.text not in self.nodes:
            return Owner.SENTENCE, SENTENCE
        return Owner.NODE, self.resolve_node(name)

    def _bind_clause(self, clause: Clause) -> None:
        match clause:
            case request.NodeClause(name, alternatives):
                filters = [self._compile_tests(Owner.NODE, tests) for tests in alternatives]
                self.filters[name.text].append(unite_node_filters(filters))
            case EdgeClause():
                self._bind_edge(clause)
            case request.FeatureClause(Name(request.GLOBAL), test):
                self._bind_property(test)
            case request.FeatureClause(owner_name, test):
                owner, node = self._resolve_owner(owner_name)
                if owner is Owner.SENTENCE:
                    mask = self._match_comments(test)
                    condition = conditions.require_sentence(
                        lambda trees: mask[trees.sentence_slice]
                    )
                    self.conditions.append(condition)
                else:
                    self.filters[node].append(self._compile_tests(owner, [test]))
            case request.RelationClause(left, symbol, right):
                if left.text in self.edges or right.text in self.edges:
                    self.conditions.append(self._bind_edge_relation(left, symbol, right))
                else:
                    self._bind_node_relation(left, symbol, right)
            case request.ComparisonClause():
                self._bind_comparison(clause)

    def _compile_tests(self, owner: Owner, tests: Sequence[FeatureTest]) -> NodeFilter:
        return compile_tests(self.vocabulary, owner, tests, self._job)

    def _bind_edge(self, clause: EdgeClause) -> None:
        dependents = self._compile_tests(Owner.EDGE, clause.tests)
        head = self.resolve_node(clause.head) if clause.head else ""
        if not clause.dependent:
            self.conditions.append(conditions.require_dependent(head, dependents))
            return
        dependent = self.resolve_node(clause.dependent)
        self.filters[dependent] += [dependents, ANY_WORD]
        if head:
            self.links.append(
                Link("edge", head, dependent, conditions.require_edge(head, dependent))
            )
        else:
            self.conditions.append(conditions.require_head(dependent))

    def _bind_property(self, test: FeatureTest) -> None:
        name = test.feature
        if name.text not in request.PROPERTIES or test.patterns or test.fallback:
            raise QueryError(
                describe_unknown("property", name.text, request.PROPERTIES), name.offset
            )
        attribute = name.text.replace("not_", "")
        is_negated = (attribute != name.text) != test.is_negated
        condition = conditions.require_sentence(
            lambda trees: getattr(trees, attribute) != is_negated
        )
        self.conditions.append(condition)

    def _match_comments(self, test: FeatureTest) -> BoolArray:
        feature = self.vocabulary.resolve_feature(Owner.SENTENCE, test.feature)
        mask = feature.match_values(test, self._job)
        if test.fallback:
            mask |= ~feature.presence_mask & self._match_comments(test.fallback)
        return mask

    def _bind_node_relation(self, left: Name, symbol: str, right: Name) -> None:
        edge = self.resolve_node(left), self.resolve_node(right)
        if symbol == "->>":
            self.links.append(Link("dominance", *edge, conditions.require_dominance(*edge)))
        elif symbol in ("<", ">"):
            self._add_distance_link(edge, 1 if symbol == "<" else -1)
        elif symbol in ("<<", ">>"):
            self.conditions.append(
                conditions.require_distance(edge, ">" if symbol == "<<" else "<", 0)
            )
        else:
            raise QueryError(f"{symbol} relates two named edges, not nodes", left.offset)

    def _add_distance_link(self, edge: Edge, distance: int) -> None:
        condition = conditions.require_distance(edge, "=", distance)
        self.links.append(Link("distance", *edge, condition, distance))

    def _bind_edge_relation(self, left: Name, symbol: str, right: Name) -> Condition:
        left_edge, right_edge = self.edges.get(left.text), self.edges.get(right.text)
        if left_edge and right_edge and symbol in ("<<", ">>", "<>", "><"):
            return conditions.require_edge_relation(left_edge, symbol, right_edge)
        if right_edge and symbol == "<<":
            return conditions.require_inside(self.resolve_node(left), right_edge)
        if left_edge and symbol == ">>":
            return conditions.require_inside(self.resolve_node(right), left_edge)
        cause = "expected ><, <<, >> or <> between two named edges, or NODE << EDGE"
        raise QueryError(cause, left.offset)

    def _bind_comparison(self, clause: request.ComparisonClause) -> None:
        left, symbol, right = clause.left, clause.operator, clause.right
        left_distance = self.bind_distance(left)
        if left_distance and isinstance(right, int):
            edge, operand = left_distance
            if isinstance(left, Distance) and left.is_signed and symbol == "=":
                self._add_distance_link(edge, right)
            else:
                self.conditions.append(conditions.require_comparison(edge, operand, symbol, right))
            return
        assert isinstance(left, Reference)
        right_distance = None if isinstance(right, int) else self.bind_distance(right)
        if left_distance and right_distance:
            names = [*left_distance[0], *right_distance[0]]
            operands = left_distance[1], symbol, right_distance[1]
            self.conditions.append(conditions.require_comparison(names, *operands))
        elif isinstance(right, int) or left_distance or right_distance or symbol not in ("=", "<>"):
            self._resolve_owner(left.owner)  # an undeclared name is the likelier mistake
            cause = "only the length and delta of a named edge are numbers; features take = or <>"
            raise QueryError(cause, left.features[0].offset)
        else:
            readers = self.bind_reference(left), symbol, self.bind_reference(right)
            self.conditions.append(conditions.require_equality(self.vocabulary.store, *readers))

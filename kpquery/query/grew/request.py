"""The syntax tree of a request and of a clustering key."""

from dataclasses import dataclass

from kpquery.query.syntax.tree import Name, Pattern

LABEL = "label"  # the edge feature that holds the whole relation
META = "meta"  # the owner of a sentence's comments, as in `meta.sent_id`
GLOBAL = "global"  # the owner of a sentence's properties, as in `global.is_projective`
PROPERTIES = tuple(
    f"is_{negation}{name}"
    for name in ("projective", "tree", "forest", "cyclic")
    for negation in ("", "not_")
)


@dataclass(frozen=True, slots=True)
class FeatureTest:
    """Test that `feature` exists and matches one of `patterns` or, if negated, none of them.

    Without patterns, test that it exists or, if negated, that it is absent. Where `feature` is
    absent, `fallback` decides.
    """

    feature: Name
    patterns: tuple[Pattern, ...] = ()
    is_negated: bool = False
    fallback: FeatureTest | None = None


@dataclass(frozen=True, slots=True)
class Reference:
    """The first of `features` that exists on `owner`: a node, an edge or the sentence."""

    owner: Name
    features: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class Distance:
    """The position of `right` minus that of `left`, or its absolute value."""

    left: Name
    right: Name
    is_signed: bool


@dataclass(frozen=True, slots=True)
class NodeClause:
    name: Name
    alternatives: tuple[tuple[FeatureTest, ...], ...]


@dataclass(frozen=True, slots=True)
class EdgeClause:
    """An edge whose label passes `tests`. An endpoint that is None is a wildcard."""

    head: Name | None
    dependent: Name | None
    tests: tuple[FeatureTest, ...] = ()
    name: Name | None = None


@dataclass(frozen=True, slots=True)
class FeatureClause:
    owner: Name
    test: FeatureTest


@dataclass(frozen=True, slots=True)
class RelationClause:
    """An order or dominance relation between nodes or edges."""

    left: Name
    operator: str
    right: Name


@dataclass(frozen=True, slots=True)
class ComparisonClause:
    left: Reference | Distance
    operator: str
    right: Reference | int


type Clause = NodeClause | EdgeClause | FeatureClause | RelationClause | ComparisonClause


@dataclass(frozen=True, slots=True)
class Extension:
    """A `with` block or, if negated, a `without` block. It is also a clustering key."""

    clauses: tuple[Clause, ...]
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class Request:
    """The merged `pattern` and `global` blocks, the other blocks, and the name of the hit."""

    clauses: tuple[Clause, ...]
    extensions: tuple[Extension, ...]
    node: Name | None = None  # None selects the first name of the pattern


@dataclass(frozen=True, slots=True)
class OrderKey:
    names: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class EdgeKey:
    head: Name
    dependent: Name


type ClusteringKey = (
    Reference | Distance | OrderKey | EdgeKey | Extension | tuple[ClusteringKey, ...]
)

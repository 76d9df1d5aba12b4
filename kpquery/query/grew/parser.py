"""Parse a request or a clustering key into a syntax tree."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark import Token as Lexeme
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from kpquery.errors import QueryError
from kpquery.query.grew import limits, request
from kpquery.query.grew.request import Clause, Distance, EdgeClause, FeatureTest, Reference
from kpquery.query.grew.str_regex import translate_str_regex
from kpquery.query.syntax.parse_errors import convert_syntax_error
from kpquery.query.syntax.request_text import LEXEME, find_node_directive
from kpquery.query.syntax.tree import Name, Pattern

_DESCRIPTIONS = {
    "NAME": "a name",
    "STRING": "a quoted value",
    "STR_REGEX": 're"…"',
    "REGEX": "/…/",
    "$END": "the end of the query",
}
_UNSUGGESTED = {"delta", "length", "@", "/", "><", "<=", ">="}

type _Patterns = tuple[Pattern, ...]


def parse_request(text: str) -> request.Request:
    result: request.Request = _parse_text(text, "request")
    directive = find_node_directive(text)
    return replace(result, node=Name(directive[1], directive.start(1))) if directive else result


def parse_clustering_key(text: str) -> request.ClusteringKey:
    key: request.ClusteringKey = _parse_text(text, "key")
    return key


def _parse_text(text: str, start: str) -> Any:
    # Clauses, fallbacks and tuples are evaluated recursively.
    separators = [item for item in LEXEME.finditer(text) if item["symbol"] in (";", "/", "(", "{")]
    if len(separators) > limits.MAX_CLAUSES:
        cause = f"a request is limited to {limits.MAX_CLAUSES} clauses"
        raise QueryError(cause, separators[limits.MAX_CLAUSES].start())
    try:
        return _get_parser().parse(text, start)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise convert_syntax_error(
            error, text, _get_parser(), _DESCRIPTIONS, _UNSUGGESTED
        ) from None


@cache
def _get_parser() -> lark.Lark:
    grammar = Path(__file__).with_name("grew.lark").read_text(encoding="utf-8")
    starts = ["request", "key"]
    return lark.Lark(grammar, parser="lalr", start=starts, transformer=_SyntaxTreeBuilder())


def _get_offset(lexeme: Lexeme) -> int:
    return lexeme.start_pos or 0


def _build_literal(lexeme: Lexeme) -> Pattern:
    text = re.sub(r'\\(["\\])', r"\1", lexeme[1:-1]) if lexeme.type == "STRING" else str(lexeme)
    return Pattern(text, literal=True, offset=_get_offset(lexeme))


def _build_regex(lexeme: Lexeme) -> Pattern:
    if lexeme.type == "STR_REGEX":
        return Pattern(translate_str_regex(lexeme[3:-1]), offset=_get_offset(lexeme) + 3)
    source, _, flags = lexeme[1:].rpartition("/")
    return Pattern(source, ignore_case=bool(flags), offset=_get_offset(lexeme) + 1)


def _build_test(features: tuple[Name, ...], operator: str, patterns: _Patterns) -> FeatureTest:
    first, *others = features
    if operator == "<>" and not patterns:
        raise QueryError(f"<> needs a value; write !{first.text} for an absent one", first.offset)
    fallback = _build_test(tuple(others), operator, patterns) if others else None
    return FeatureTest(first, patterns, operator == "<>", fallback)


def _parse_integer(text: str, offset: int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise QueryError("expected an integer of at most 9 digits", offset)
    return int(text)


class _SyntaxTreeBuilder(lark.Transformer[Lexeme, Any]):
    """`build_RULE` builds the node of each grammar rule."""

    def __default__(self, rule: str, children: list[Any], meta: Any) -> Any:
        if rule.startswith("_"):  # lark inlines these
            return lark.Tree(rule, children)
        return getattr(self, f"build_{rule}")(*children)

    def build_request(self, *blocks: tuple[str, tuple[Clause, ...]]) -> request.Request:
        clauses = tuple(item for kind, items in blocks if kind == "pattern" for item in items)
        extensions = tuple(
            request.Extension(items, kind == "without")
            for kind, items in blocks
            if kind != "pattern"
        )
        return request.Request(clauses, extensions)

    def build_block(self, kind: Lexeme, *clauses: Clause | None) -> tuple[str, tuple[Clause, ...]]:
        return str(kind), tuple(filter(None, clauses))

    def build_global_block(
        self, _: Lexeme, *tests: FeatureTest | None
    ) -> tuple[str, tuple[Clause, ...]]:
        clauses = []
        for test in filter(None, tests):
            is_property = test.feature.text.startswith("is_") and not test.patterns
            owner = Name(request.GLOBAL if is_property else request.META, test.feature.offset)
            clauses.append(request.FeatureClause(owner, test))
        return "pattern", tuple(clauses)

    def build_node_clause(self, name: Name, *alternatives: tuple[FeatureTest, ...]) -> Clause:
        return request.NodeClause(name, alternatives)

    def build_named_edge(self, name: Name, edge: EdgeClause) -> Clause:
        if not (edge.head and edge.dependent):
            raise QueryError("a named edge needs a name at each end, not *", name.offset)
        return replace(edge, name=name)

    def build_relation_clause(self, left: Name, operator: str, right: Name) -> Clause:
        return request.RelationClause(left, operator, right)

    def build_distance_clause(self, distance: Distance, operator: str, number: Lexeme) -> Clause:
        value = _parse_integer(number, _get_offset(number))
        return request.ComparisonClause(distance, operator, value)

    def build_presence_clause(self, reference: Reference) -> Clause:
        return request.FeatureClause(reference.owner, _build_test(reference.features, "=", ()))

    def build_absence_clause(self, reference: Reference) -> Clause:
        first, *others = reference.features
        if others:
            raise QueryError("! takes one feature; write a clause for each", others[0].offset)
        return request.FeatureClause(reference.owner, self.build_absence_test(first))

    def build_value_clause(self, left: Reference, operator: str, patterns: _Patterns) -> Clause:
        is_distance = (
            left.features[0].text in ("length", "delta") and left.owner.text != request.META
        )
        if operator in ("=", "<>") and not is_distance:
            return request.FeatureClause(left.owner, _build_test(left.features, operator, patterns))
        offset = patterns[0].offset if patterns else left.owner.offset
        number = _parse_integer("|".join(pattern.source for pattern in patterns), offset)
        return request.ComparisonClause(left, operator, number)

    def build_comparison_clause(self, left: Reference, operator: str, right: Reference) -> Clause:
        return request.ComparisonClause(left, operator, right)

    def build_feature_list(self, *tests: FeatureTest | None) -> tuple[FeatureTest, ...]:
        return tuple(filter(None, tests))

    build_label_tests = build_feature_list

    def build_feature_test(self, test: FeatureTest) -> FeatureTest:
        return test

    def build_presence_test(self, feature: Name) -> FeatureTest:
        return FeatureTest(feature)

    def build_absence_test(self, feature: Name) -> FeatureTest:
        return FeatureTest(feature, is_negated=True)

    def build_value_test(
        self, feature: Name, operator: str, patterns: _Patterns, fallback: FeatureTest | None
    ) -> FeatureTest:
        return replace(_build_test((feature,), operator, patterns), fallback=fallback)

    def build_values(self, *lexemes: Lexeme) -> _Patterns:
        return tuple(map(_build_literal, lexemes))

    def build_regex(self, lexeme: Lexeme) -> _Patterns:
        return (_build_regex(lexeme),)

    def build_any_value(self) -> _Patterns:
        return ()

    def build_edge(
        self, head: Name | Lexeme, tests: tuple[FeatureTest, ...], dependent: Name | Lexeme
    ) -> EdgeClause:
        if isinstance(head, Lexeme) and isinstance(dependent, Lexeme):
            raise QueryError("an edge needs a name at one end", _get_offset(head))
        names = (end if isinstance(end, Name) else None for end in (head, dependent))
        return EdgeClause(next(names), next(names), tests)

    def build_unlabelled_edge(self, head: Name | Lexeme, dependent: Name | Lexeme) -> EdgeClause:
        return self.build_edge(head, (), dependent)

    def build_label_list(self, caret: Lexeme | None, *labels: Pattern) -> tuple[FeatureTest, ...]:
        return (FeatureTest(Name(request.LABEL, labels[0].offset), labels, bool(caret)),)

    def build_label_regex(self, lexeme: Lexeme) -> tuple[FeatureTest, ...]:
        return self.build_label_list(None, _build_regex(lexeme))

    def build_label(self, first: Lexeme, *others: Lexeme) -> Pattern:
        return _build_literal(first.update(value="".join([first, *others])))

    def build_reference(self, owner: Name, *features: Name) -> Reference:
        return Reference(owner, features)

    def build_distance(self, kind: Lexeme, left: Name, right: Name) -> Distance:
        return Distance(left, right, is_signed=kind == "delta")

    def build_name(self, lexeme: Lexeme) -> Name:
        return Name(str(lexeme), _get_offset(lexeme))

    def build_operator(self, lexeme: Lexeme) -> str:
        return str(lexeme)

    build_equality = build_relation = build_operator

    def build_order_key(self, *names: Name) -> request.OrderKey:
        return request.OrderKey(names)

    def build_edge_key(self, head: Name, dependent: Name) -> request.EdgeKey:
        return request.EdgeKey(head, dependent)

    def build_tuple_key(self, *keys: request.ClusteringKey) -> request.ClusteringKey:
        return keys if len(keys) > 1 else keys[0]

    def build_whether_key(self, *clauses: Clause | None) -> request.Extension:
        return request.Extension(tuple(filter(None, clauses)))

"""Parse CQL into a syntax tree."""

# ruff: noqa: PTH111

from dataclasses import replace
from functools import cache
from os.path import expanduser  # Path.expanduser raises on an invalid file name
from pathlib import Path
from typing import Any, Literal

import lark
import regex
from lark import Token as Lexeme
from lark.exceptions import UnexpectedCharacters, UnexpectedToken, VisitError

from kpquery.errors import QueryError, describe_unknown
from kpquery.io.input_file import read_text
from kpquery.query import limits
from kpquery.query.syntax import simplify, tree
from kpquery.query.syntax.labels import resolve_labels
from kpquery.query.syntax.parse_errors import convert_syntax_error
from kpquery.query.syntax.tokenizer import GRAMMAR_PATH
from kpquery.query.syntax.tree import (
    TARGET_END,
    TARGET_START,
    Condition,
    Name,
    Node,
    Pattern,
    Reference,
    Region,
    Token,
)
from kpquery.util.strings import normalize_nfc

_QUANTIFIERS = {"?": "0,1", "*": "0,", "+": "1,"}
_DESCRIPTIONS = {
    "STRING": "a quoted pattern",
    "NAME": "a name",
    "INTEGER": "a number",
    "OPERATOR": "an operator such as =",
    "QUANTIFIER": "a quantifier such as + or {1,3}",
    "AT": "@",
    "FLAGS": "a flag such as %c",
    "$END": "the end of the query",
}
_UNSUGGESTED = {
    "LABEL",
    "@",
    "MU",
    "/region",
    ";",
    "not",
    "->",
    ".",
    "matches",
    "expand",
    "cut",
    "in",
    "[:",
}


def parse_cql(query: str) -> Node:
    try:
        parse_tree = _get_parser().parse(query)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise convert_syntax_error(
            error, query, _get_parser(), _DESCRIPTIONS, _UNSUGGESTED
        ) from None
    _check_depth(parse_tree)
    try:
        root = (builder := _SyntaxTreeBuilder()).transform(parse_tree)
        root = resolve_labels(root) if builder.has_labels else root
        if not builder.has_target:
            return root
        return tree.Targeted(root, resolve_labels(_MarkedTreeBuilder().transform(parse_tree)))
    except VisitError as error:
        raise error.orig_exc from None


@cache
def _get_parser() -> lark.Lark:
    grammar = GRAMMAR_PATH.read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", maybe_placeholders=True)


def _check_depth(parse_tree: lark.ParseTree) -> None:
    level = [parse_tree]
    for _ in range(limits.MAX_NESTING_DEPTH):
        if not level:
            return
        level = [child for node in level for child in node.children if isinstance(child, lark.Tree)]
    if level:
        raise QueryError(f"nesting is limited to {limits.MAX_NESTING_DEPTH} levels")


def _build_name(lexeme: Lexeme) -> Name:
    return Name(str(lexeme), lexeme.start_pos or 0)


def _is_negated(operator: Lexeme) -> bool:
    if operator.lstrip("!").strip("="):
        cause = f"{operator} compares numbers; expected =, != or == before a pattern or a name"
        raise QueryError(cause, operator.start_pos or 0)
    return operator.startswith("!")


@lark.v_args(inline=True)
class _SyntaxTreeBuilder(lark.Transformer[Lexeme, Node]):
    """Build the syntax tree. lark calls each method by the name of a rule or alias in cql.lark."""

    has_labels = has_target = False
    build_negation = staticmethod(tree.Not)

    def build_constraint(self, item: Node, condition: Condition) -> Node:
        self.has_labels = True
        return simplify.attach_constraint(item, condition)

    def build_within(self, item: Node, negation: Any, other: Node) -> Node:
        return tree.Within(item, other, negation is not None)

    def build_bounded(
        self, item: Node, negation: Any, count: Lexeme, region: Region | None
    ) -> Node:
        if negation is not None or int(count) < 1:
            cause = f"within {count} takes a count >= 1, and cannot be negated"
            raise QueryError(cause, count.start_pos or 0)
        return tree.Bounded(item, int(count) - (region is not None), region)

    def build_cut(self, item: Node, count: Lexeme) -> Node:
        if int(count) < 0:
            raise QueryError(f"cut takes a count >= 0, got {count}", count.start_pos or 0)
        return tree.Cut(item, int(count)) if int(count) else item

    def build_target(self, sign: Lexeme, item: Node) -> Node:
        self.has_target = True
        return item

    def build_lookahead(self, condition: Condition | None) -> Node:
        return tree.Lookahead(Token(condition)) if condition else tree.Sequence(())

    def build_containing(self, item: Node, negation: Any, other: Node) -> Node:
        return tree.Containing(item, other, negation is not None)

    def build_expand(self, item: Node, side: Lexeme | None, region: Region) -> Node:
        return tree.Expand(item, region, left=side != "right", right=side != "left")

    def build_structure(self, name: Lexeme) -> Region:
        return Region(_build_name(name))

    def alternation(self, *items: Node) -> Node:
        return simplify.build_alternation(items)

    def sequence(self, *items: Node) -> Node:
        return simplify.build_sequence(items)

    def build_repeat(self, item: Node, quantifier: Lexeme) -> Node:
        counts = _QUANTIFIERS.get(quantifier, quantifier[1:-1]).split(",")
        max_count = int(counts[-1]) if counts[-1].strip() else None
        min_count = int(counts[0].strip() or 0)
        return simplify.build_repeat(item, min_count, max_count, quantifier.start_pos or 0)

    def build_labelled_token(self, label: Lexeme, token: Token) -> Token:
        self.has_labels = True
        if label[:-1] in (tree.CURRENT, tree.MATCH, tree.MATCH_END):
            raise QueryError(f"the label {label[:-1]} is reserved", label.start_pos or 0)
        return replace(token, label=label[:-1])

    def build_region(self, name: Lexeme, condition: Condition | None) -> Region:
        return Region(_build_name(name), condition or tree.ALWAYS_TRUE)

    def build_opening_tag(self, name: Lexeme, condition: Condition | None) -> Node:
        return tree.RegionEdge(self.build_region(name, condition), is_opening=True)

    def build_field_tag(self, name: Lexeme, operator: Lexeme, pattern: Pattern) -> Node:
        """Build `<doc_id="x">`. `Binding` splits `name` into a structure and a field."""
        field = Reference(Name("", name.start_pos or 0))
        return self.build_opening_tag(name, self.build_value_test(field, operator, pattern))

    def build_closing_tag(self, name: Lexeme) -> Node:
        return tree.RegionEdge(self.build_structure(name), is_opening=False)

    def build_token(self, condition: Condition | None) -> Token:
        return Token(condition or tree.ALWAYS_TRUE)

    def build_word_token(self, pattern: Pattern) -> Token:
        return Token(tree.ValueTest(Reference(Name("word")), pattern))

    def build_meet(self, token: Token, other: Token, *bounds: Lexeme) -> Token:
        window = _build_name(bounds[0]) if len(bounds) == 1 else (int(bounds[0]), int(bounds[1]))
        if isinstance(window, tuple) and window[0] > window[1]:
            cause = f"window start {window[0]} exceeds window end {window[1]}"
            raise QueryError(cause, bounds[0].start_pos or 0)
        return Token(tree.And((token.condition, tree.Proximity(other.condition, window))))

    def build_union(self, token: Token, other: Token) -> Token:
        return Token(tree.Or((token.condition, other.condition)))

    def build_implication(self, premise: Condition, conclusion: Condition) -> Condition:
        return tree.Or((tree.Not(premise), conclusion))

    def disjunction(self, *items: Condition) -> Condition:
        return tree.Or(items)

    def conjunction(self, *items: Condition) -> Condition:
        return tree.And(items)

    fields = conjunction

    def build_value_test(self, reference: Reference, operator: Lexeme, value: Pattern) -> Condition:
        pattern = replace(value, literal=True) if operator.endswith("==") else value
        if pattern.literal:
            pattern = replace(pattern, source=regex.sub(r"""\\(["'\\])""", r"\1", pattern.source))
        return tree.ValueTest(reference, pattern, _is_negated(operator))

    def build_member_test(
        self, reference: Reference, negation: Any, keyword: Lexeme, pattern: Pattern
    ) -> Condition:
        members: Literal["any", "all"] = "any" if keyword == "contains" else "all"
        operator = Lexeme("OPERATOR", "=" if negation is None else "!=")
        return self.build_value_test(reference, operator, replace(pattern, members=members))

    def build_list_test(
        self, reference: Reference, negation: Any, sign: Lexeme, path: Pattern
    ) -> Condition:
        lines = normalize_nfc(read_text(Path(expanduser(path.source)))).splitlines()
        if not (values := frozenset(map(str.strip, lines)) - {""}):
            raise QueryError(f"the word list {path.source} is empty", path.offset)
        word_list = tree.WordList(values, path.ignore_case, path.ignore_diacritics)
        return tree.ValueTest(reference, word_list, negation is not None)

    def build_equality(self, left: Reference, operator: Lexeme, right: Reference) -> Condition:
        return tree.AttributeEquality(left, right, _is_negated(operator))

    def build_integer_test(self, left: Reference, operator: Lexeme, number: Lexeme) -> Condition:
        return self.build_numeric_test(Lexeme("NAME", "int"), left, operator, number)

    def build_numeric_test(
        self, function: Lexeme, reference: Reference, operator: Lexeme, number: Lexeme
    ) -> Condition:
        if function not in ("f", "int"):
            cause = describe_unknown("numeric function", str(function), ["f", "int"])
            raise QueryError(cause, function.start_pos or 0)
        name: Literal["f", "int"] = "f" if function == "f" else "int"
        predicate = tree.NumericPredicate(name, operator.replace("==", "="), int(number))
        return tree.ValueTest(reference, predicate)

    def build_boundary_test(self, function: Lexeme, structure: Reference) -> Condition:
        if function not in ("lbound", "rbound"):
            cause = f"expected lbound(…), rbound(…) or a comparison such as {function}(…) > 5"
            raise QueryError(cause, function.start_pos or 0)
        return tree.AtBoundary(structure.attribute, is_first=function == "lbound")

    def build_label_test(self, label: Reference) -> Condition:
        self.has_labels = True
        if label.label != tree.CURRENT:
            end_offset = label.attribute.offset + len(label.attribute.text)
            raise QueryError("expected an operator such as =", end_offset)
        return tree.LabelIsBound(label.attribute)

    def build_reference(self, *names: Lexeme) -> Reference:
        self.has_labels |= len(names) > 1
        return Reference(_build_name(names[-1]), str(names[0]) if len(names) > 1 else tree.CURRENT)

    def build_pattern(self, string: Lexeme, flags: Lexeme | None) -> Pattern:
        letters = flags[1:] if flags else ""
        if flags and letters.strip("cdl"):
            cause = describe_unknown("flag", str(flags), ["%c", "%d", "%l"])
            raise QueryError(cause, flags.start_pos or 0)
        quote = string[0]
        source = regex.sub(rf"(\\.)|({quote}){quote}", r"\1\2", string[1:-1])
        offset = (string.start_pos or 0) + 1
        return Pattern(source, "c" in letters, "d" in letters, "l" in letters, offset=offset)


@lark.v_args(inline=True)
class _MarkedTreeBuilder(_SyntaxTreeBuilder):
    def build_target(self, sign: Lexeme, item: Node) -> Node:
        start, end = (tree.Mark(name, sign.start_pos or 0) for name in (TARGET_START, TARGET_END))
        return simplify.build_sequence([start, item, end])

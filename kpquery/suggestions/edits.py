"""Text-level edits of a CQL query that preserve the rest of its source text."""

from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from kpquery.errors import KpqueryError
from kpquery.options import Mode
from kpquery.query.syntax import tree
from kpquery.query.syntax.modes import parse_query
from kpquery.query.syntax.tokenizer import Lexeme, tokenize_cql

_CLAUSE_STARTS = ("within", "containing", "expand", "cut", "!", "not", "::", "&")
_PROXIMITY_OPERATORS = ("meet", "union")
_ALTERNATION = r'"(?!\(\?)((?:\\.|[^"\\])*+)"'  # a string without leading inline flags


@dataclass(frozen=True, slots=True)
class AttributeTest:
    """The CQL test `attribute="pattern"`, with optional flags."""

    attribute: str
    pattern: str
    flags: str = ""

    def to_cql(self, operator: str = "=") -> str:
        return f'{self.attribute}{operator}"{self.pattern}"{self.flags}'

    def to_neighbour_query(self, distance: int) -> str:
        """Return a query for the tokens whose neighbour at `distance` passes this test."""
        return f"(meet [] [{self.to_cql()}] {distance} {distance})"

    def to_target_query(self, distance: int, condition: str = "") -> str:
        """Return a query whose target meets `condition`, and passes this test at `distance`."""
        if not distance:
            return f"@[{' & '.join(filter(None, (condition, self.to_cql())))}]"
        tokens = [f"[{self.to_cql()}]", *["[]"] * (abs(distance) - 1), f"@[{condition}]"]
        return " ".join(tokens if distance < 0 else reversed(tokens))

    def merge_into(self, tests: list[str], operator: str) -> list[str]:
        """Extend the first of `tests` with the same attribute, `operator` and flags, or append."""
        pattern = rf"{regex.escape(self.attribute)}\s*{operator}\s*{_ALTERNATION}{self.flags}"
        for index, test in enumerate(tests):
            if match := regex.fullmatch(pattern, test):
                merged = replace(self, pattern=f"{match[1]}|{self.pattern}")
                return [*tests[:index], merged.to_cql(operator), *tests[index + 1 :]]
        return [*tests, self.to_cql(operator)]


@dataclass(frozen=True, slots=True)
class TokenSlot:
    """One token condition of a query, and the query text around it. Edits return a new query."""

    prefix: str
    condition: str
    suffix: str

    def replace_condition(self, condition: str) -> str:
        return f"{self.prefix}[{condition}]{self.suffix}"

    @property
    def exclusions(self) -> list[str]:
        """The trailing negative conjuncts of `condition`, never including its first conjunct."""
        tests = _split_operands(self.condition, "&")
        positive_indices = (index for index, test in enumerate(tests) if not _is_exclusion(test))
        return tests[max(positive_indices, default=0) + 1 :]

    def add_exclusion(self, test: AttributeTest | str) -> str:
        tests = _split_operands(self.condition, "&")
        tests = [*tests, test] if isinstance(test, str) else test.merge_into(tests, "!=")
        return self.replace_condition(_join_conjuncts(tests))

    def add_alternative(self, test: AttributeTest) -> str:
        """Also match the tokens that pass `test`, subject to `exclusions`."""
        tests = _split_operands(self.condition, "&")
        positive = _add_disjunct(" & ".join(tests[: len(tests) - len(self.exclusions)]), test)
        return self.replace_condition(_join_conjuncts([positive, *self.exclusions]))

    def add_override(self, test: AttributeTest) -> str:
        """Also match the tokens that pass `test`, regardless of `exclusions`."""
        return self.replace_condition(_add_disjunct(self.condition, test))


@dataclass(frozen=True, slots=True)
class EditableQuery:
    """A query split into its pattern and its trailing clauses, such as `within` or `::`."""

    pattern: str
    clauses: str
    slots: list[TokenSlot]

    @classmethod
    def from_text(cls, query: str, mode: Mode) -> EditableQuery:
        text = _convert_to_cql(query, mode).strip().removesuffix(";").rstrip()
        slots: list[TokenSlot] = []
        end, lexemes = 0, tokenize_cql(text)
        for index, (first, second) in enumerate(pairwise(lexemes)):
            if first.start < end or first.context.strip("("):
                continue
            prefix, is_proximity = text[: first.start], second.text in _PROXIMITY_OPERATORS
            if first.text in _CLAUSE_STARTS and not first.context:
                return cls(prefix.rstrip(), text[len(prefix.rstrip()) :], slots)
            if first.kind in ("[", "/region") or (first.kind == "(" and is_proximity):
                brackets = (lexeme for lexeme in lexemes[index:] if lexeme.kind in ("]", ")"))
                ends = (bracket.end for bracket in brackets if bracket.context == first.context)
                end = next(ends, len(text))
                if first.kind == "[":
                    slots.append(TokenSlot(prefix, text[first.end : end - 1].strip(), text[end:]))
            elif first.kind == "OPERATOR" or first.text in ("contains", "matches"):
                end = second.end  # the operand of a constraint is not a token
            elif first.kind == "STRING":
                end = second.end if second.kind == "FLAGS" else first.end
                slots.append(TokenSlot(prefix, f"word={text[first.start : end]}", text[end:]))
        return cls(text, "", slots)

    def include_token(self, test: AttributeTest, distance: int = 0) -> str:
        """Also match single tokens that pass `test`, or whose neighbour at `distance` does."""
        token = test.to_neighbour_query(distance) if distance else f"[{test.to_cql()}]"
        if _has_target(self.pattern):  # a hit without a target is not scored
            token = test.to_target_query(distance)
        return f"{self.pattern} | {token}{self.clauses}"

    def exclude_neighbour(self, test: AttributeTest, distance: int) -> str:
        """Drop the hits with a token whose neighbour at `distance` passes `test`."""
        clause = (
            rf" !containing \(meet \[\] \[(\w+={_ALTERNATION}(?:%c)?)\] {distance} {distance}\)"
        )
        for match in regex.finditer(clause, self.clauses):
            if len(tests := test.merge_into([match[1]], "=")) == 1:
                start, end = match.span(1)
                return self.pattern + self.clauses[:start] + tests[0] + self.clauses[end:]
        return f"{self.pattern}{self.clauses} !containing {test.to_neighbour_query(distance)}"


def _has_target(pattern: str) -> bool:
    pairs = pairwise(["", *(lexeme.text for lexeme in tokenize_cql(pattern))])
    return any(text == "@" and previous != "in" for previous, text in pairs)


def _convert_to_cql(query: str, mode: Mode) -> str:
    if mode is Mode.CQL:
        return query
    if mode is not Mode.REGEX:
        raise KpqueryError(f"suggestions support only regex and cql queries, got mode={mode}")
    nodes = tree.iter_descendants(parse_query(query, mode))
    patterns = [node.source for node in nodes if isinstance(node, tree.Pattern)]
    patterns = [regex.sub(r'(\\.)|"', lambda match: match[1] or r"\"", text) for text in patterns]
    sequence = " ".join(f'[word="{pattern}"]' for pattern in patterns)
    return f"{sequence} within s" if len(patterns) > 1 else sequence


def _split_operands(condition: str, operator: str) -> list[str]:
    """Split `condition` at `operator`, unless a top-level operator has lower precedence."""
    if _has_operator(condition, "->") or (operator == "&" and _has_operator(condition, "|")):
        return [condition]
    offsets = [lexeme.start for lexeme in _list_top_level(condition) if lexeme.kind == operator]
    bounds = pairwise([-1, *offsets, len(condition)])
    return [operand for start, end in bounds if (operand := condition[start + 1 : end].strip())]


def _has_operator(condition: str, *operators: str) -> bool:
    return any(lexeme.kind in operators for lexeme in _list_top_level(condition))


def _list_top_level(condition: str) -> list[Lexeme]:
    return [lexeme for lexeme in tokenize_cql(condition)[:-1] if not lexeme.context]


def _is_exclusion(test: str) -> bool:
    kinds = [item.text if item.kind == "OPERATOR" else item.kind for item in tokenize_cql(test)]
    is_inequality = kinds[:3] == ["NAME", "!=", "STRING"] and kinds[3:-1] in ([], ["FLAGS"])
    return is_inequality or test == "!lbound(s)"


def _join_conjuncts(tests: list[str]) -> str:
    if len(tests) == 1:
        return tests[0]
    return " & ".join(f"({test})" if _has_operator(test, "|", "->") else test for test in tests)


def _add_disjunct(condition: str, test: AttributeTest) -> str:
    if [lexeme.kind for lexeme in _list_top_level(condition)] == ["(", ")"]:
        condition = condition[1:-1]
    terms = test.merge_into(_split_operands(condition, "|"), "=")
    return " | ".join(f"({term})" if _has_operator(term, "&", "->") else term for term in terms)

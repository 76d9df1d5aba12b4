"""Determine what may follow the incomplete text of a request."""

from itertools import pairwise
from typing import NamedTuple

from kpquery.index.store import Store
from kpquery.query.grew import request
from kpquery.query.grew.features import Feature, Owner, get_feature, list_feature_names
from kpquery.query.syntax.request_text import BLOCK_KEYWORDS, LEXEME


class Expectation(NamedTuple):
    """The typed `prefix`, and the `names` or the values of `feature` that may complete it."""

    prefix: str
    names: tuple[str, ...] = ()
    feature: Feature | None = None
    is_quoted: bool = False
    is_label: bool = False


def find_expectation(store: Store, text: str) -> Expectation:
    """Return what is expected at the end of `text`."""
    lexemes = list(LEXEME.finditer(text))
    is_touching = bool(lexemes) and lexemes[-1].end() == len(text)
    if is_touching and (lexemes[-1]["comment"] or lexemes[-1]["regex"]):
        return Expectation("")
    tokens, prefix, is_quoted = [item[0] for item in lexemes if not item["comment"]], "", False
    if is_touching and lexemes[-1]["name"]:
        prefix = tokens.pop()
    elif is_touching and lexemes[-1]["string"]:
        if tokens[-1].count('"') > 1 or tokens[-1].startswith("re") or "\\" in tokens[-1]:
            return Expectation("")
        prefix, is_quoted = tokens.pop()[1:], True
    bracket = _find_open_bracket(tokens)
    if bracket == "-[":
        while tokens[-1] in (":", "@") and tokens[-2] != "-[":
            prefix = "".join(tokens[-2:]) + prefix
            del tokens[-2:]
    while len(tokens) > 2 and tokens[-1] == "|":  # earlier alternatives
        tokens.pop()
        while len(tokens) > 1 and tokens[-1] not in ("=", "<>", "-[", "^", "]"):
            tokens.pop()
    if not bracket:
        return Expectation(prefix, BLOCK_KEYWORDS if prefix else ())
    owner = _find_owner(tokens, bracket)
    names = list_feature_names(store, owner)
    match tokens:
        case [*_, "-["] | [*_, "-[", "^"]:
            return Expectation(
                prefix, (), get_feature(store, owner, request.LABEL), is_quoted, True
            )
        case [*_, name, "=" | "<>"] if name in names and owner is not Owner.SENTENCE:
            feature = get_feature(store, owner, name)
            return Expectation(prefix, (), feature, is_quoted)
        case [*_, request.GLOBAL, "."]:
            return Expectation(prefix, request.PROPERTIES)
        case [*_, "{" | ";"] if bracket == request.GLOBAL:
            return Expectation(prefix, (*request.PROPERTIES, *names))
        case [*_, "." | "/"]:
            return Expectation(prefix, tuple(names))
        case [*_, "[" | "," | "!"] if bracket in ("[", "-["):
            return Expectation(prefix, tuple(names))
    return Expectation(prefix)


def _find_open_bracket(tokens: list[str]) -> str:
    """Return the innermost open bracket, `global` in that block, or "" outside all blocks."""
    stack = [""]
    for previous, token in pairwise(["", *tokens]):
        if token in ("{", "[") or token.startswith("-["):
            stack.append(request.GLOBAL if previous == request.GLOBAL else token[:2])
        elif token in ("}", "]", "]->") and len(stack) > 1:
            stack.pop()
    return stack[-1]


def _find_owner(tokens: list[str], bracket: str) -> Owner:
    if bracket in ("[", "-["):
        return Owner.NODE if bracket == "[" else Owner.EDGE
    owner = next((tokens[i - 1] for i in range(len(tokens) - 1, 0, -1) if tokens[i] == "."), "")
    if bracket == request.GLOBAL or owner == request.META:
        return Owner.SENTENCE
    is_edge = (owner, ":") in pairwise(tokens)
    return Owner.EDGE if is_edge else Owner.NODE

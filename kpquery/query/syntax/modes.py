"""Detect the mode of a query string, and parse it into a syntax tree."""

# ruff: noqa: PTH111

import re
from itertools import dropwhile
from os.path import expanduser  # Path.expanduser raises on an invalid file name
from pathlib import Path

import regex

from kpquery.errors import InputError, KpqueryError, QueryError
from kpquery.io.input_file import read_text
from kpquery.options import Mode
from kpquery.query.syntax import tree
from kpquery.query.syntax.mistakes import reject_attribute_as_label, reject_unintended_regex
from kpquery.query.syntax.request_text import set_hit_node, starts_as_request
from kpquery.query.syntax.tokenizer import CHARACTER_CLASS, Lexeme, tokenize_cql
from kpquery.query.syntax.tree import Name, Node, Pattern, PhraseSearch, Reference, Token, ValueTest
lazy from kpquery.query.syntax.cql import parse_cql

_TEST_KEYWORDS = ("not", "contains", "matches", "in")
_METACHARACTER = re.compile(r"""[\\.^$*+?{}\[\]|()"]""")
_TOKEN_PATTERN = re.compile(rf"(?:\\.|{CHARACTER_CLASS}|\S)+")


def detect_mode(query: str) -> Mode:
    if starts_as_request(query):
        return Mode.GREW
    return Mode.CQL if _starts_as_cql(query) else Mode.REGEX


def detect_unambiguous_mode(query: str) -> Mode:
    """Return the detected mode, or raise QueryError for a mistake that would run as a regex."""
    mode = detect_mode(query)
    if mode is Mode.REGEX:
        reject_unintended_regex(query)
    elif mode is Mode.CQL:
        reject_attribute_as_label(query)
    return mode


def apply_node_option(query: str, mode: str | None, node: str | None) -> str:
    """Return the tree query `query` with `node` as its hit, or unchanged if `node` is None."""
    if node is None:
        return query
    if (mode or detect_mode(query)) != Mode.GREW:
        raise KpqueryError("node requires a tree query, such as 'pattern { V -[obj]-> O }'")
    return set_hit_node(query, node)


def _starts_as_cql(query: str) -> bool:
    first, *rest = dropwhile(lambda lexeme: lexeme.kind in ("(", "@", "LABEL"), tokenize_cql(query))
    next_character = query[first.end : first.end + 1]
    match first.text:
        case "<" | "</":
            return next_character.isalpha() or next_character == "_"
        case "MU":
            return rest[0].kind == "("
        case "meet" | "union":
            return query[: first.start].rstrip().endswith("(") and next_character.strip() in "[\"'("
        case "[:":
            return _starts_as_test(list(dropwhile(lambda item: item.kind in ("(", "!"), rest)))
        case "[":
            return rest[0].text in ("]", "!", "!=", "(") or _starts_as_test(rest)
    return first.kind in ("STRING", "OPEN_STRING", "/region")


def _starts_as_test(lexemes: list[Lexeme]) -> bool:
    match lexemes:
        case [name, dot, *rest] if name.kind == "NAME" and dot.kind == ".":
            return _starts_as_test(rest)
        case [name, operator, value, *_] if name.kind in ("NAME", "INTEGER"):
            if operator.text in ("<", "<=", ">", ">="):
                return value.text[:1].isdigit()
            return operator.kind in ("OPERATOR", "(") or operator.text in _TEST_KEYWORDS
    return False


def check_query_text(query: str) -> None:
    if not query.strip():
        raise QueryError("the query is empty")
    if surrogate := re.search("[\ud800-\udfff]", query):  # undecodable bytes in argv
        raise QueryError("the query has undecodable bytes; use UTF-8", surrogate.start())


def parse_query(query: str, mode: Mode) -> Node:
    """Parse `query` in any mode but `grew`, which has its own syntax tree."""
    check_query_text(query)
    match mode:
        case Mode.REGEX:
            return _parse_token_patterns(query)
        case Mode.TEXT:
            return tree.TextSearch(Pattern(query))
        case Mode.PHRASE:
            return _parse_phrases(query)
    return parse_cql(query)


def _parse_token_patterns(query: str) -> Node:
    tokens = tuple(
        Token(ValueTest(Reference(Name("word")), Pattern(match[0], offset=match.start())))
        for match in _TOKEN_PATTERN.finditer(query)
    )
    sentence = tree.Region(Name("s"))
    return tokens[0] if len(tokens) == 1 else tree.Within(tree.Sequence(tokens), sentence)


def _parse_phrases(query: str) -> PhraseSearch:
    items = _split_phrases(query)
    phrases = tuple(phrase for item in items for phrase in _expand_phrase_file(item))
    if not any(regex.search(r"[\p{L}\p{N}]", phrase) for phrase in phrases):
        raise QueryError("expected a phrase with a letter or a digit")
    return PhraseSearch(phrases)


def _expand_phrase_file(item: str) -> list[str]:
    """Return the phrases in the file if `item` is `@PATH`, otherwise `item` itself."""
    if not (item.startswith("@") and (name := item[1:].strip())):
        return [item]
    path = Path(expanduser(name))
    if not (phrases := _split_phrases(read_text(path))):
        raise InputError(path, "the file has no phrases")
    return phrases


def _split_phrases(text: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"[;\r\n]", text))))


def escape_pattern(text: str) -> str:
    """Return a single-line pattern that matches only `text` and is valid in double quotes."""
    pattern = _METACHARACTER.sub(r"\\\g<0>", text)
    return "".join(char if char.isprintable() else rf"\U{ord(char):08x}" for char in pattern)

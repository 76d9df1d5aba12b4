"""Syntax highlighting for queries, tolerant of incomplete input."""

from itertools import pairwise

import regex
from rich.text import Text

from kpquery.options import Mode
from kpquery.query.syntax.request_text import BLOCK_KEYWORDS, LEXEME
from kpquery.query.syntax.tokenizer import CHARACTER_CLASS, tokenize_cql

_GROUP_STYLES = {"operator": "yellow", "set": "cyan", "bracket": "bold"}
_CQL_STYLES = {
    **dict.fromkeys(["STRING", "OPEN_STRING", "FLAGS"], "green"),
    **dict.fromkeys(["&", "|", "!", "->", "::", "QUANTIFIER"], "yellow"),
    **dict.fromkeys(["[", "]"], "bold"),
}
_KEYWORDS = {"within", "containing", "expand", "not", "meet", "union", "contains", "matches"}
_REGEX_SYNTAX = regex.compile(
    rf"""(?P<set> \\[pP]\{{[^}}]*\}}? | \\[a-zA-Z] | {CHARACTER_CLASS} | \[.* ) | \\.
    | (?P<operator> [.|?*+^$] | \{{[\d,]*\}} )
    | (?P<bracket> [()] )""",
    regex.VERBOSE,
)
_PHRASE_SYNTAX = regex.compile(r"(?P<operator>;|^\s*@)")
_REQUEST_STYLES = {"comment": "dim", "string": "green", "regex": "green"}
_REQUEST_SYMBOL_STYLES = {
    **dict.fromkeys(BLOCK_KEYWORDS, "bold magenta"),
    **dict.fromkeys(["-[", "]->", "->", "->>", "<", ">", "|", "!", "^"], "yellow"),
    **dict.fromkeys("[]{}", "bold"),
}
_MAX_HIGHLIGHTED_CHARACTERS = 5000  # bounds the keystroke latency for a pasted word list


def highlight_query(query: Text, mode: Mode) -> None:
    text = query.plain[:_MAX_HIGHLIGHTED_CHARACTERS]
    if mode is Mode.GREW:
        for item in LEXEME.finditer(text):
            group = item.lastgroup or ""
            if style := _REQUEST_STYLES.get(group) or _REQUEST_SYMBOL_STYLES.get(item[0]):
                query.stylize(style, *item.span(group))
        return
    if mode is Mode.CQL:
        for lexeme, next_lexeme in pairwise(tokenize_cql(text)):
            if lexeme.kind == "NAME" and (next_lexeme.kind == "OPERATOR" or "<" in lexeme.context):
                query.stylize("cyan", lexeme.start, lexeme.end)
            elif lexeme.text in _KEYWORDS:
                query.stylize("bold magenta", lexeme.start, lexeme.end)
            elif style := _CQL_STYLES.get(lexeme.kind):
                query.stylize(style, lexeme.start, lexeme.end)
        return
    for match in (_PHRASE_SYNTAX if mode is Mode.PHRASE else _REGEX_SYNTAX).finditer(text):
        if match.lastgroup:
            query.stylize(_GROUP_STYLES[match.lastgroup], *match.span())

"""A tolerant CQL tokenizer for incomplete queries, built from the terminals of cql.lark."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

GRAMMAR_PATH = Path(__file__).with_name("cql.lark")
# A regex character class. A leading `]` is a member, so these quantifiers must not backtrack.
CHARACTER_CLASS = r"\[\^?+\]?+(?:\[:\^?[\w\ &.-]*(?:[:=][\w\ &./-]+)?:\]|\\.|[^\]\\])*+\]"
_NUMBER = re.compile(r"\s*[-+]?\d")


class Lexeme(NamedTuple):
    """`kind` is a terminal's name, OPEN_STRING or END; for punctuation it is `text`,
    except that the brackets of a look-ahead are `[` and `]`.

    `context` lists the enclosing `(`, `[` and `<`, outermost first. A bracket excludes itself.
    """

    kind: str
    text: str
    start: int
    context: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize_cql(query: str) -> list[Lexeme]:
    """Return the lexemes of any string, followed by an END lexeme."""
    lexemes, context = [], ""
    for match in _compile_terminals().finditer(query):
        text, kind = match[0], match.lastgroup or match[0]
        if text == "<" and not context.strip("(") and not _NUMBER.match(query, match.end()):
            kind = "<"  # opens a tag; elsewhere it compares numbers
        kind = {"[:": "[", ":]": "]"}.get(kind, kind)
        if context[-1:] + kind in ("()", "[]", "<>", "</>"):
            context = context[:-1]
        lexemes.append(Lexeme(kind, text, match.start(), context))
        if kind in ("(", "[", "<", "</"):
            context += kind[0]
    return [*lexemes, Lexeme("END", "", len(query), context)]


@cache
def _compile_terminals() -> re.Pattern[str]:
    """Read the grammar as text, because importing lark would slow down every regex query."""
    grammar = GRAMMAR_PATH.read_text(encoding="utf-8")
    rules = re.sub(r"(?m)^[A-Z/%].*", "", grammar)
    operators = [text for text in re.findall(r'"(.+?)"', rules) if text[1:] and not text.isalpha()]
    terminals = re.findall(r"(?m)^([A-Z]+)(?:\.(\d))?: /(.+)/$", grammar)
    terminals.sort(key=lambda terminal: terminal[1], reverse=True)  # by priority
    groups = [f"(?P<{name}>{pattern})" for name, _, pattern in terminals]
    fallbacks = [r"""(?P<OPEN_STRING>["'][\s\S]*)""", r"\S"]
    return re.compile("|".join([*map(re.escape, operators), *groups, *fallbacks]))

"""Lexical operations on the text of a tree query, which may be incomplete."""

import re

from kpquery.errors import KpqueryError

# A slash opens a regex only after an operator; elsewhere it separates features.
LEXEME = re.compile(
    r"""(?P<comment> %[^\n\r]* )
    | (?P<string> (?:re)? "(?:\\.|[^"\\])*"? )
    | (?P<regex_operator> (?: = | <> | -\[ ) \s* ) (?P<regex> /(?:\\.|[^/\\])*/?i? )
    | (?P<name> \w[\w']* (?:-[\w']+)* \$? )
    | (?P<symbol> -\[ | \]-> | ->>? | <> | \S )""",
    re.VERBOSE | re.DOTALL,
)
BLOCK_KEYWORDS = ("pattern", "with", "without", "global")

_COMMENTS = r"(?:\s|%[^\n\r]*+)*+"
# Digits after the brace make a quantifier of a regex, as in `with{2}`.
_REQUEST_START = re.compile(
    rf"{_COMMENTS}(?:{'|'.join(BLOCK_KEYWORDS)}){_COMMENTS}\{{(?![0-9,]+\}})"
)
_NODE_DIRECTIVE = re.compile(r"%\s*node\s*=\s*(\S+)\s*$")


def starts_as_request(text: str) -> bool:
    return bool(_REQUEST_START.match(text))


def find_node_directive(text: str) -> re.Match[str] | None:
    """Return the last comment `% node=NAME` in `text`. Its first group is the name."""
    comments = (lexeme.span() for lexeme in LEXEME.finditer(text) if lexeme["comment"])
    directives = list(filter(None, (_NODE_DIRECTIVE.search(text, *span) for span in comments)))
    return directives[-1] if directives else None


def set_hit_node(text: str, node: str) -> str:
    """Return the request `text` with a comment that selects `node` as the hit.

    The choice is part of the text, so that a gold, a rule or a saved query also has it.
    """
    if not re.fullmatch(r"[\w'$-]+", node):
        raise KpqueryError(f"node must be a name in the pattern, such as V; got {node!r}")
    if directive := find_node_directive(text):
        return text[: directive.start(1)] + node + text[directive.end(1) :]
    return f"{text.rstrip()} % node={node}"


def join_request_lines(text: str) -> str:
    """Return the request `text` on one line, without the comments that would hide the rest."""
    directive = find_node_directive(text)
    code = LEXEME.sub(lambda lexeme: "" if lexeme["comment"] else lexeme[0], text)
    line = " ".join(filter(None, map(str.strip, code.splitlines())))
    return set_hit_node(line, directive[1]) if directive else line

"""Convert lark's syntax errors into messages that name the expected terminals."""

from collections.abc import Container, Mapping
from typing import Any

import lark
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from kpquery.errors import QueryError


def convert_syntax_error(
    error: UnexpectedCharacters | UnexpectedToken,
    query: str,
    parser: lark.Lark,
    descriptions: Mapping[str, str],
    unsuggested: Container[str],
) -> QueryError:
    """`descriptions` maps terminal names to text; `unsuggested` has the names and texts to omit."""
    is_at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = len(query) if is_at_end else error.pos_in_stream or 0
    character = query[offset : offset + 1]
    if isinstance(error, UnexpectedCharacters) and character in "\"'":
        return QueryError(f"unclosed quote; expected {character} after the pattern", offset)
    if character and character in "“”„‘’‚«»":
        return QueryError(f'expected a straight quote, ", instead of {character}', offset)

    def describe_terminal(terminal: str) -> str:
        if terminal in descriptions or terminal in unsuggested:
            return descriptions.get(terminal, terminal)
        text: str = parser.get_terminal(terminal).pattern.value
        return text if text in unsuggested else f"'{text}'"

    state: Any = error.interactive_parser
    terminals = state.accepts() or {"$END"}  # lark omits it once the start rule is complete
    expected = {text for text in map(describe_terminal, terminals) if text not in unsuggested}
    *others, last = sorted(expected, key=lambda text: (len(text), text))
    return QueryError(f"expected {', '.join(others)}{' or ' if others else ''}{last}", offset)

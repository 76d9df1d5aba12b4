"""One rule, and its `[[rule]]` table. The keys are part of the file format, and never change."""

import re
import tomllib
from dataclasses import dataclass, field, fields
from typing import Any

lazy import tomlkit

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.options import Mode, Strategy, parse_enum

_ESCAPE_HINT = "has a backslash in double quotes; use 'single quotes'"


@dataclass(frozen=True, slots=True)
class Rule:
    """A named query. An exclusion removes the hits of earlier rules that its own hits overlap."""

    name: str
    query: str
    mode: str | None = None
    strategy: str = Strategy.LONGEST.value
    node: str | None = None  # the hit of a tree query
    label: str | None = None  # an exclusion with a label removes only hits with that label
    exclude: bool = False
    enabled: bool = True
    # The table as it was read, with its comments, and the 1-based line of each key.
    source: str = field(default="", compare=False, repr=False)
    lines: dict[str, int] = field(default_factory=dict, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in DEFAULT_BY_KEY}

    def to_toml(self) -> str:
        """Return `source` with the changed keys updated, or a new table."""
        source = self.source or "[[rule]]\n"
        stored = DEFAULT_BY_KEY | tomllib.loads(source)["rule"][0]
        changes = {key: value for key, value in self.to_dict().items() if value != stored[key]}
        if not changes:
            return source
        body, trailer = split_trailer(source)  # tomlkit would add new keys below the trailer
        document: Any = tomlkit.parse(body)
        table = document["rule"][0]
        for key, value in changes.items():
            if value is None or (
                value == DEFAULT_BY_KEY[key] and not table.item(key).trivia.comment
            ):
                del table[key]
            else:
                table[key] = _create_value(key, value)
        return tomlkit.dumps(document) + trailer


DEFAULT_BY_KEY = {f.name: f.default for f in fields(Rule) if f.compare}


def check_key(key: str, value: object) -> None:
    """Raise `KpqueryError` unless `value` is valid for the key `key` of a rule."""
    if key not in DEFAULT_BY_KEY:
        raise KpqueryError(describe_unknown("key", key, DEFAULT_BY_KEY))
    if isinstance(DEFAULT_BY_KEY[key], bool):
        if not isinstance(value, bool):
            raise KpqueryError(f"{key} must be true or false, without quotes, got {value!r}")
    elif not isinstance(value, str) or not value.strip():
        raise KpqueryError(f"{key} must be a non-empty string, got {value!r}")
    elif set(value) & set("\b\f\0"):
        raise KpqueryError(f"{key} {_ESCAPE_HINT}")
    elif key == "mode":
        parse_enum(Mode, value)
    elif key == "strategy":
        parse_enum(Strategy, value)


def split_trailer(source: str) -> tuple[str, str]:
    """Split off the blank and comment lines that follow the last key of `source`."""
    lines = source.split("\n")[:-1]
    count = len(lines)
    while count and re.fullmatch(r"\s*(#(?!.*('''|\"\"\")).*)?", lines[count - 1]):
        count -= 1
    body = "".join(f"{line}\n" for line in lines[:count])
    return body, source[len(body) :]


def _create_value(key: str, value: str | bool) -> object:
    if isinstance(value, bool):
        return value
    is_literal = key == "query" and "'" not in value and value.isprintable()
    return tomlkit.string(str(value), literal=is_literal)

"""Exceptions for invalid input. Their messages are shown to the user."""

from collections.abc import Iterable
lazy from difflib import get_close_matches

MAX_LISTED_NAMES = 40


class KpqueryError(Exception):
    """Base class of the errors that are reported without a traceback."""


class InputError(KpqueryError):
    """Raised when `file` cannot be read or written. `line` is 1-based."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.file, self.cause, self.line = str(file), cause, line

    def __str__(self) -> str:
        location = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{location}: {self.cause}"


class QueryError(KpqueryError):
    """Raised for an invalid query. `offset` is a 0-based character offset into `query`."""

    def __init__(self, cause: str, offset: int = 0, query: str = "", role: str = "query") -> None:
        super().__init__(cause, offset, query, role)
        self.cause, self.offset, self.query, self.role = cause, offset, query, role

    def __str__(self) -> str:
        return f"{self.role}, column {self.offset + 1}: {self.cause}"


class AlreadyExistsError(KpqueryError):
    """Raised when a name is in use and overwriting was not requested."""

    def __init__(self, description: str) -> None:
        super().__init__(description)
        self.description = description

    def __str__(self) -> str:
        return f"{self.description}; choose another name"


class LimitError(KpqueryError):
    """Raised when an operation would exceed a documented resource limit."""


def describe_unknown(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Return an error message for an unknown `name` of `kind` that lists `valid_names`."""
    names = list(valid_names)
    if not names:
        return f"unknown {kind} {name!r}; none is defined"
    if len(names) > MAX_LISTED_NAMES:
        names = [*get_close_matches(name, names, MAX_LISTED_NAMES, cutoff=0), "…"]
    return f"unknown {kind} {name!r}; choose from {', '.join(names)}"

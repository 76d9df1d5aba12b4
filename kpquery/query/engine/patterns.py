"""Compile a pattern with the `regex` package, which defines its meaning, and run it safely."""

import re
import time
from collections.abc import Callable

import polars as pl
import regex

from kpquery.errors import QueryError
from kpquery.jobs import Job
from kpquery.query import limits
from kpquery.query.syntax.tokenizer import CHARACTER_CLASS
from kpquery.query.syntax.tree import Pattern
from kpquery.text.normalization import strip_diacritics

_INITIAL_TIMEOUT_SECONDS = 0.08


def get_literal_text(pattern: Pattern) -> str | None:
    """Return the only string that `pattern` matches if it is a literal, otherwise None."""
    if pattern.ignore_case or pattern.ignore_diacritics:
        return None
    return pattern.source if pattern.literal or pattern.source.isalnum() else None


def compile_pattern(pattern: Pattern) -> regex.Pattern[str]:
    source = regex.escape(pattern.source) if pattern.literal else pattern.source
    if pattern.ignore_diacritics:
        source = strip_diacritics(pl.Series([source])).item()
    _check_size(source, pattern.offset)
    flags = regex.DOTALL | (regex.IGNORECASE if pattern.ignore_case else 0)
    try:
        return regex.compile(source, flags)
    except regex.error as error:
        cause, offset = vars(error)["msg"], vars(error)["pos"] or 0
        raise QueryError(f"bad pattern: {cause}", pattern.offset + offset) from None
    except (ValueError, OverflowError, KeyError, RuntimeError) as error:
        raise QueryError(f"bad pattern: {error}", pattern.offset) from None


class TimedSearchRunner:
    """Run backtracking searches under one shared deadline, checking `job` for cancellation."""

    def __init__(self, pattern: Pattern, character_count: int, job: Job) -> None:
        self._pattern, self._job = pattern, job
        timeout = limits.PATTERN_TIMEOUT_SECONDS * max(1, character_count / 1e6)
        self._deadline = time.monotonic() + timeout

    def check_deadline(self) -> None:
        self._job.check_cancelled()
        if time.monotonic() > self._deadline:
            raise self._create_error()

    def run_search[Result](self, search: Callable[..., Result], text: str) -> Result:
        """Retry `search` on `text` with growing timeouts, because it cannot be interrupted."""
        timeout = _INITIAL_TIMEOUT_SECONDS
        while timeout < limits.PATTERN_TIMEOUT_SECONDS / 2:
            self.check_deadline()
            try:
                return search(text, timeout=timeout)
            except TimeoutError, MemoryError:
                timeout *= 4
        raise self._create_error()

    def _create_error(self) -> QueryError:
        cause = "the pattern timed out while backtracking; avoid nested quantifiers"
        return QueryError(cause, self._pattern.offset)


def _check_size(source: str, offset: int) -> None:
    """Limit `source`, because `regex` unrolls counted repeats and compiles groups recursively."""
    sizes, atom_size = [1], 1  # unrolled sizes of the open groups and the last atom
    for match in re.finditer(rf"(?s)\\.|{CHARACTER_CLASS}|\{{([0-9]+)[,0-9]*\}}|.", source):
        if match[0] == "(":
            sizes.append(1)
        elif match[0] == ")" and len(sizes) > 1:
            atom_size = sizes.pop()
        else:
            atom_size = atom_size * int(match[1][:15]) if match[1] else 1
        sizes[-1] = max(sizes[-1], atom_size)
        if len(sizes) > limits.MAX_NESTING_DEPTH:
            cause = f"nesting is limited to {limits.MAX_NESTING_DEPTH} levels"
            raise QueryError(cause, offset + match.start())
        if atom_size > limits.MAX_REPETITIONS:
            cause = f"repetition counts are limited to {limits.MAX_REPETITIONS:,}"
            raise QueryError(cause, offset + match.start())

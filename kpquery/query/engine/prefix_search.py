"""Narrow a pattern to ranges of a sorted lexicon, by binary search for its possible prefixes."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import polars as pl

from kpquery.query.engine.pattern_tree import Element, Kind

_BLOCK_SIZE = 32
_MAX_SET_SIZE = 12  # characters at one position of a prefix
_MAX_PREFIXES = 64
_MAX_CHARACTER = chr(0x10FFFF)


class ValueRange(NamedTuple):
    start: int
    stop: int
    is_exact: bool  # whether every value in the range matches


class PrefixSearch:
    def __init__(self, sorted_values: pl.Series) -> None:
        self._values = sorted_values

    def find_equal(self, text: str) -> ValueRange:
        index = self._find_index(text)
        return ValueRange(
            index, index + (index < len(self._values) and self._values[index] == text), True
        )

    def find_ranges(self, pattern: Element) -> list[ValueRange]:
        """Return ranges, which may overlap, that have every value that matches `pattern`."""
        ranges, pending, budget = [], [("", [pattern])], _MAX_PREFIXES * _MAX_SET_SIZE
        while pending:
            prefix, rest = pending.pop()
            if not rest:
                ranges.append(self.find_equal(prefix))
                continue
            first, budget = rest[0], budget - 1
            can_expand = budget > 0 and len(pending) + len(ranges) < _MAX_PREFIXES
            if first.is_literal:
                pending.append((prefix + first.text, rest[1:]))
            elif can_expand and (expansions := _expand_element(first)):
                if self._has_prefix(prefix):  # prunes most spellings of a case-insensitive word
                    pending += [(prefix, [*elements, *rest[1:]]) for elements in expansions]
            else:
                is_set = first.kind is Kind.CHARACTERS and first.text and first.min_count
                low, high = (min(first.text), max(first.text)) if is_set else ("", "")
                start, stop = map(
                    self._find_index, (prefix + low, prefix + high + _MAX_CHARACTER * 2)
                )
                ranges.append(ValueRange(start, stop, first.is_wildcard and len(rest) == 1))
        return ranges

    def _has_prefix(self, prefix: str) -> bool:
        index = self._find_index(prefix)
        return index < len(self._values) and self._values[index].startswith(prefix)

    def _find_index(self, text: str) -> int:
        # Reading one item of a Series costs as much as converting a block.
        start = max(bisect_left(self._block_starts, text) - 1, 0) * _BLOCK_SIZE
        return start + bisect_left(self._values.slice(start, _BLOCK_SIZE).to_list(), text)

    @cached_property
    def _block_starts(self) -> list[str]:
        return self._values.gather_every(_BLOCK_SIZE).to_list()


def _expand_element(element: Element) -> list[list[Element]]:
    """Return the alternatives that make up `element`, or [] if there are too many."""
    if element.quantifier not in ("", "?"):
        return []
    if element.kind is Kind.GROUP:
        alternatives = list(element.branches)
    elif element.kind is Kind.CHARACTERS and 0 < len(element.text) <= _MAX_SET_SIZE:
        alternatives = [[Element(Kind.CHARACTERS, character)] for character in element.text]
    else:
        return []
    return [*alternatives, []] if element.quantifier else alternatives

"""Evaluate a pattern on a column's distinct values, which are far fewer than its tokens."""

from functools import cached_property
from math import inf

import numpy as np
import polars as pl

from kpquery.index.attribute import sort_lexicon
from kpquery.jobs import Job
from kpquery.query.engine import patterns
from kpquery.query.engine.literal_search import LiteralSearch
from kpquery.query.engine.pattern_tree import Element, translate_pattern
from kpquery.query.engine.prefix_search import PrefixSearch, ValueRange
from kpquery.query.engine.value_scan import CandidateValues, scan_values
from kpquery.query.syntax.tree import Pattern, WordList
from kpquery.text.normalization import strip_diacritics
from kpquery.util.arrays import BoolArray, IntArray, repeat_run_indices

_MAX_SCANNED_VALUES = 5000  # more are narrowed first


class ScanLimitError(Exception):
    """Raised if a pattern would have to be run on more values than the caller allows."""


class ValueLexicon:
    def __init__(self, values: pl.Series, *, is_sorted: bool = False) -> None:
        self.values = values
        self.is_sorted = is_sorted  # also implies that the values are unique

    def __len__(self) -> int:
        return len(self.values)

    def match_pattern(self, pattern: Pattern, job: Job, max_scanned: float = inf) -> BoolArray:
        """Return the mask of the values that match `pattern`, which may scan `max_scanned`."""
        if not pattern.members:
            return self._match_whole_values(pattern, job, max_scanned)
        members, member_counts = self._members
        member_mask = members._match_whole_values(pattern, job, max_scanned)
        counts = np.bincount(repeat_run_indices(member_counts)[member_mask], minlength=len(self))
        return (counts > 0) & (counts >= (member_counts if pattern.members == "all" else 1))

    def match_word_list(self, word_list: WordList) -> BoolArray:
        """Return the mask of the values that are in `word_list`."""
        values, words = self.values, pl.Series(list(word_list.values), dtype=pl.String)
        if word_list.ignore_diacritics:
            values, words = strip_diacritics(values), strip_diacritics(words)
        if word_list.ignore_case:
            values, words = values.str.to_lowercase(), words.str.to_lowercase()
        return values.is_in(words.implode()).to_numpy()

    @cached_property
    def alphabet(self) -> str:
        code_points = np.frombuffer(self.values.str.join("").item().encode("utf-32-le"), "<u4")
        return "".join(map(chr, np.bincount(code_points).nonzero()[0]))

    @cached_property
    def _without_diacritics(self) -> tuple[ValueLexicon, IntArray]:
        """The sorted values without diacritics, and each value's index among them."""
        values, indices = sort_lexicon(strip_diacritics(self.values))
        return ValueLexicon(values, is_sorted=True), indices.astype(np.intp)

    @cached_property
    def _members(self) -> tuple[ValueLexicon, IntArray]:
        members = self.values.str.extract_all(r"[^|]+")
        return ValueLexicon(members.explode().drop_nulls()), members.list.len().to_numpy()

    @cached_property
    def _prefix_search(self) -> PrefixSearch:
        return PrefixSearch(self.values)

    def _match_whole_values(self, pattern: Pattern, job: Job, max_scanned: float) -> BoolArray:
        if not pattern.ignore_diacritics:
            return self._match_values(pattern, job, max_scanned)
        lexicon, indices = self._without_diacritics
        return lexicon._match_values(pattern, job, max_scanned).take(indices)

    def _match_values(self, pattern: Pattern, job: Job, max_scanned: float) -> BoolArray:
        if self.is_sorted and (text := patterns.get_literal_text(pattern)) is not None:
            return self._mark_ranges([self._prefix_search.find_equal(text)])
        expression = patterns.compile_pattern(pattern)
        translation = translate_pattern(expression, lambda: self.alphabet)
        ranges = [ValueRange(0, len(self), is_exact=False)]
        if translation and self.is_sorted:
            ranges = self._prefix_search.find_ranges(translation)
        mask = self._mark_ranges([item for item in ranges if item.is_exact])
        if not (
            ranges := [item for item in ranges if not item.is_exact and item.stop > item.start]
        ):
            return mask
        is_candidate = self._mark_ranges(ranges)
        if translation and sum(item.stop - item.start for item in ranges) > _MAX_SCANNED_VALUES:
            has_literal, is_sufficient = self._match_literal(translation)
            is_candidate &= has_literal
            if is_sufficient:
                return mask | is_candidate
        if len(indices := is_candidate.nonzero()[0]) > max_scanned:
            raise ScanLimitError
        if translation and len(indices) > _MAX_SCANNED_VALUES:
            translation = translation.expand_reference(self.alphabet)
        values = self.values if len(indices) == len(self) else self.values.gather(indices)
        mask[scan_values(CandidateValues(indices, values), pattern, translation, job)] = True
        return mask

    def _match_literal(self, translation: Element) -> tuple[BoolArray | bool, bool]:
        """Return a mask that has every matching value, and whether it has only those."""
        before, text, after = translation.split_at_literal()
        is_open_start = len(before) == 1 and before[0].is_wildcard
        if translation.repeats_two_characters:
            return self._literal_search.has_repeated_pair, False
        if text and not after:
            return self._literal_search.match_suffix(text), is_open_start
        if len(text.encode()) > 1:  # one byte selects too many values to repay the search
            is_open_end = len(after) == 1 and after[0].is_wildcard
            return self._literal_search.match_infix(text), is_open_start and is_open_end
        return True, False

    @cached_property
    def _literal_search(self) -> LiteralSearch:
        return LiteralSearch(self.values)

    def _mark_ranges(self, ranges: list[ValueRange]) -> BoolArray:
        mask = np.zeros(len(self), bool)
        for start, stop, _ in ranges:
            mask[start:stop] = True
        return mask

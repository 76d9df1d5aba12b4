"""Run a pattern on values, with the fastest engine that gives it the meaning it has in `regex`."""

import re
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from kpquery.jobs import Job
from kpquery.query.engine import patterns
from kpquery.query.engine.pattern_tree import Element, Kind
from kpquery.query.syntax.tree import Pattern
from kpquery.util.arrays import IntArray

_MAX_BACKTRACKING_STEPS = 20_000  # of `re` on one value
_BATCH_SIZE = 4096


class CandidateValues(NamedTuple):
    indices: IntArray
    values: pl.Series

    def select_where(self, mask: pl.Series) -> CandidateValues:
        return CandidateValues(self.indices[mask.to_numpy()], self.values.filter(mask))


def scan_values(
    candidates: CandidateValues, pattern: Pattern, translation: Element | None, job: Job
) -> IntArray:
    """Return the indices of the `candidates` that match, using the fastest engine that applies."""
    if translation:
        candidates, is_decided = _filter_with_polars(candidates, translation)
        if is_decided:
            return candidates.indices
    lengths = candidates.values.str.len_bytes().to_numpy()
    runner = patterns.TimedSearchRunner(pattern, int(lengths.sum()), job)
    mask, values = np.zeros(len(lengths), bool), candidates.values.to_list()
    is_pending = np.ones(len(lengths), bool)
    if translation:
        with suppress(re.error):  # a reference to a later group
            fullmatch = re.compile(translation.format_backtracking(), re.DOTALL).fullmatch
            is_pending = lengths > translation.find_max_safe_length(_MAX_BACKTRACKING_STEPS)
            results = map(bool, map(fullmatch, compress(values, (~is_pending).tobytes())))
            safe_indices = (~is_pending).nonzero()[0]
            for start in range(0, len(safe_indices), _BATCH_SIZE):
                runner.check_deadline()
                batch = safe_indices[start : start + _BATCH_SIZE]
                mask[batch] = np.fromiter(results, bool, len(batch))
    expression = patterns.compile_pattern(pattern)
    for index in is_pending.nonzero()[0].tolist():
        mask[index] = bool(runner.run_search(expression.fullmatch, values[index]))
    return candidates.indices[mask]


def _filter_with_polars(
    candidates: CandidateValues, translation: Element
) -> tuple[CandidateValues, bool]:
    """Return the `candidates` that may match, and whether all of those do."""
    elements = translation.concatenation
    # Without wildcards at its ends, a pattern is found by its literal infix or from the end.
    is_open_start = bool(elements) and elements[0].is_wildcard
    is_open_end = len(elements) > 1 and elements[-1].is_wildcard
    inner = Element(
        Kind.GROUP, "", branches=(elements[is_open_start : len(elements) - is_open_end],)
    )
    source = ("" if is_open_start else "^") + inner.format_regular() + ("" if is_open_end else "$")
    if translation.is_regular or translation.has_kind(Kind.CHARACTERS):
        with suppress(pl.exceptions.ComputeError):  # exceeds polars' regex size limit
            return candidates.select_where(
                candidates.values.str.contains(source)
            ), translation.is_regular
    return candidates, False

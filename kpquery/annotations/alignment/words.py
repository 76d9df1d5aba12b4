"""Word alignment as in the UD scorer: by character range, or by form inside multiword tokens."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kpquery.annotations.alignment.surface import SurfaceText
from kpquery.index.unannotated import find_true_ranges
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, isin_sorted, sort_unique
from kpquery.util.grouping import rank_within_groups


class _Word(NamedTuple):
    start: int
    end: int
    is_multiword: bool
    form: str


def align_words(gold: SurfaceText, system: SurfaceText) -> IntArray:
    """Return the index in `gold` of each word of `system`, or -1. Their texts must be equal."""
    # The word of the same rank among those with the same start, if it also has the same end.
    starts = system.ranges.starts
    indices = gold.ranges.starts.searchsorted(starts) + rank_within_groups(starts)
    is_aligned = (indices < len(gold)) & (gold.ranges.starts.take(indices, mode="clip") == starts)
    is_aligned &= gold.ranges.ends.take(indices, mode="clip") == system.ranges.ends
    # After a token of only whitespace, the ranks differ.
    last_indices = gold.ranges.starts.searchsorted(starts, "right") - 1
    is_last = ~is_aligned & (gold.ranges.starts[last_indices] == starts)
    is_last &= (gold.ranges.ends[last_indices] == system.ranges.ends) & (system.ranges.lengths > 0)
    indices = np.where(is_aligned, indices, np.where(is_last, last_indices, -1))
    if gold.is_multiword.any() or system.is_multiword.any():
        _realign_multiwords(gold, system, indices)
    return indices


def _realign_multiwords(gold: SurfaceText, system: SurfaceText, indices: IntArray) -> None:
    """Update `indices` around the multiword tokens that the two sides do not split alike."""
    gold_edges, system_edges = _find_segments(gold, system)
    # A segment is regular if it is one token with the same words on both sides.
    is_multiword = system.is_multiword
    is_same = (indices >= 0) & (is_multiword == gold.is_multiword[indices])
    members = (is_same & is_multiword).nonzero()[0]
    forms = gold.get_lowercase_forms(indices[members]), system.get_lowercase_forms(members)
    is_same[members] = (forms[0] == forms[1]).to_numpy()
    is_irregular = _reduce_any(~is_same, system_edges)
    is_irregular |= np.diff(gold_edges) != np.diff(system_edges)
    # The UD scorer may still be in an irregular segment when the next multiword token starts.
    is_selected = _reduce_any(gold.is_multiword, gold_edges)
    is_selected |= _reduce_any(is_multiword, system_edges)
    is_selected &= is_irregular | np.append(False, is_irregular[:-1])
    is_selected |= is_irregular & np.append(is_selected[1:], False)
    runs = find_true_ranges(is_selected)
    gold_runs = _iter_runs(gold, gold_edges[runs.starts], gold_edges[runs.ends])
    system_runs = _iter_runs(system, system_edges[runs.starts], system_edges[runs.ends])
    for (gold_start, gold_words), (start, words) in zip(gold_runs, system_runs, strict=True):
        indices[start : start + len(words)] = -1
        for gold_index, index in _align_run(gold_words, words):
            indices[start + index] = gold_start + gold_index


def _find_segments(gold: SurfaceText, system: SurfaceText) -> tuple[IntArray, IntArray]:
    """Return each side's word index at every common token boundary, and at the end."""
    offsets = sort_unique(gold.ranges.starts)
    offsets = offsets[isin_sorted(offsets, system.ranges.starts)]
    gold_edges, system_edges = (
        np.append(side.ranges.starts.searchsorted(offsets), len(side)) for side in (gold, system)
    )
    return gold_edges, system_edges


def _reduce_any(mask: BoolArray, edges: IntArray) -> BoolArray:
    return np.asarray(np.logical_or.reduceat(mask, edges[:-1]))


def _iter_runs(
    text: SurfaceText, starts: IntArray, ends: IntArray
) -> Iterator[tuple[int, list[_Word]]]:
    indices = concat_ranges(starts, ends - starts)
    columns = (text.ranges.starts[indices], text.ranges.ends[indices], text.is_multiword[indices])
    words = map(
        _Word,
        *(c.tolist() for c in columns),
        text.get_lowercase_forms(indices).to_list(),
        strict=True,
    )
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        yield start, [next(words) for _ in range(start, end)]


def _align_run(gold: list[_Word], system: list[_Word]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of aligned indices, advancing through both lists by start offset."""
    gold_index = index = 0
    while gold_index < len(gold) and index < len(system):
        gold_word, word = gold[gold_index], system[index]
        if gold_word.is_multiword or word.is_multiword:
            gold_range, system_range = _find_region(gold, system, gold_index, index)
            gold_forms = [gold[i].form for i in gold_range]
            for i, j in _find_common_subsequence(
                gold_forms, [system[i].form for i in system_range]
            ):
                yield gold_range[i], system_range[j]
            gold_index, index = gold_range.stop, system_range.stop
        elif (gold_word.start, gold_word.end) == (word.start, word.end):
            yield gold_index, index
            gold_index, index = gold_index + 1, index + 1
        elif gold_word.start <= word.start:
            gold_index += 1
        else:
            index += 1


def _find_region(
    gold: list[_Word], system: list[_Word], gold_index: int, index: int
) -> tuple[range, range]:
    """Return the words of the smallest region that contains the overlapping multiword tokens."""
    sides, firsts = (gold, system), [gold_index, index]
    leader = 0 if gold[gold_index].is_multiword else 1
    token, other = sides[leader][firsts[leader]], sides[1 - leader][firsts[1 - leader]]
    if not other.is_multiword and other.start < token.start:
        firsts[1 - leader] += 1
    stops, end = firsts.copy(), max(token.end, token.start + 1)  # an empty token must advance too
    while True:
        pending = [(sides[s][stops[s]], s) for s in (0, 1) if stops[s] < len(sides[s])]
        if not any(w.start < end if w.is_multiword else w.end <= end for w, _ in pending):
            return range(firsts[0], stops[0]), range(firsts[1], stops[1])
        word, side = min(pending, key=lambda item: item[0].start)
        stops[side] += 1
        if word.is_multiword:
            end = max(end, word.end)


def _find_common_subsequence(gold: list[str], system: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence, skipping gold forms on a tie."""
    lengths = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for i in reversed(range(len(gold))):
        for j in reversed(range(len(system))):
            diagonal = lengths[i + 1][j + 1] + (gold[i] == system[j])
            lengths[i][j] = max(diagonal, lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while i < len(gold) and j < len(system):
        if gold[i] == system[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif lengths[i][j] == lengths[i + 1][j]:
            i += 1
        else:
            j += 1

"""Supervised discretization by Fayyad and Irani's minimum description length (MDL) method."""

import numpy as np

from kpquery.util.arrays import BoolArray, FloatArray, IntArray, compute_offsets, mark_changes


def find_cut_points(values: FloatArray, labels: BoolArray) -> FloatArray:
    order = values.argsort()
    sorted_values = values.take(order)
    totals = np.append(mark_changes(sorted_values).nonzero()[0], len(values))
    positives = compute_offsets(labels.take(order).astype(np.int64)).take(totals)
    cuts, pending = [], [(0, len(totals) - 1)]
    while pending:
        low, high = pending.pop()
        window = slice(low, high + 1)
        if cut := _find_best_cut(positives[window] - positives[low], totals[window] - totals[low]):
            cuts.append(totals[low + cut])
            pending += [(low, low + cut), (low + cut, high)]
    indices = np.sort(np.array(cuts, np.int64))
    return np.asarray((sorted_values.take(indices - 1) + sorted_values.take(indices)) / 2)


def _find_best_cut(positives: IntArray, totals: IntArray) -> int:
    """Return the minimum-entropy index into the cumulative counts, or 0 if MDL rejects it."""
    if len(totals) < 3:
        return 0
    count = int(totals[-1])
    left = _compute_entropy(positives[1:-1], totals[1:-1])
    right = _compute_entropy(positives[-1] - positives[1:-1], count - totals[1:-1])
    split_entropies = (totals[1:-1] * left + (count - totals[1:-1]) * right) / count
    index = int(split_entropies.argmin())
    entropy = _compute_entropy(positives[-1:], totals[-1:])[0]
    # The class count is fixed at 2: a one-class side has entropy 0, so its term vanishes.
    cost = np.log2(count - 1) + np.log2(3**2 - 2) - 2 * (entropy - left[index] - right[index])
    return index + 1 if entropy - split_entropies[index] > cost / count else 0


def _compute_entropy(positives: IntArray, totals: IntArray) -> FloatArray:
    fractions = np.stack([positives, totals - positives]) / totals
    return np.asarray(-(fractions * np.log2(np.where(fractions > 0, fractions, 1))).sum(axis=0))

"""Bootstrap and Wilson confidence intervals."""

from itertools import batched
from math import sqrt
from statistics import NormalDist

import numpy as np

from kpquery.jobs import Job
from kpquery.scoring.confusion import get_measure_terms
from kpquery.util.arrays import FloatArray, IntArray
from kpquery.util.sampling import create_rng

RESAMPLE_COUNT = 2000

_Z = NormalDist().inv_cdf(0.975)
_BATCH_WEIGHTS = 1 << 13  # small enough for the CPU cache
_MIN_COLUMNS_PER_DISTINCT = 8  # above this, a multinomial draw is faster than drawing each column

type Interval = tuple[float, float]
type Intervals = dict[str, Interval | None]


def compute_intervals(counts: IntArray, seed: int, job: Job | None = None) -> Intervals:
    """Return 95% intervals from rows of TP, FP and FN with a column for each block.

    The percentile bootstrap allows for clustered errors but is too narrow when errors are few,
    so each interval is extended to cover Wilson's.
    """
    result = _compute_wilson_intervals(*counts.sum(axis=1).tolist())
    for name, terms in get_measure_terms(*resample_sums(counts, seed, job)).items():
        if (score := result[name]) and (percentile := _get_percentile_interval(*terms)):
            result[name] = (min(percentile[0], score[0]), max(percentile[1], score[1]))
    return result


def compute_ratio_interval(terms: FloatArray, seed: int, job: Job | None) -> Interval | None:
    """Return the 95% percentile interval of sum(numerators) / sum(denominators)."""
    return _get_percentile_interval(*resample_sums(terms, seed, job))


def resample_sums(counts: FloatArray | IntArray, seed: int, job: Job | None) -> FloatArray:
    """Return each row's sum in each of `RESAMPLE_COUNT` draws of the columns with replacement."""
    if not counts.size:
        return np.zeros((len(counts), RESAMPLE_COUNT))
    distinct_columns, frequencies = np.unique(counts, axis=1, return_counts=True)
    block_count, rng, job = counts.shape[1], create_rng(seed), job or Job()
    use_multinomial = len(frequencies) * _MIN_COLUMNS_PER_DISTINCT < block_count
    # Floats are exact here, and much faster to multiply.
    columns = (distinct_columns if use_multinomial else counts).astype(float)

    def draw_weights(count: int) -> IntArray:
        job.check_cancelled()
        if use_multinomial:
            return rng.multinomial(block_count, frequencies / block_count, count)
        indices = rng.randint(block_count, size=(count, block_count))
        indices += block_count * np.arange(count)[:, None]
        return np.bincount(indices.ravel(), minlength=indices.size).reshape(count, block_count)

    batches = batched(range(RESAMPLE_COUNT), 1 + _BATCH_WEIGHTS // columns.shape[1], strict=False)
    # Unlike a matrix product, `matvec` rounds in the same way for every batch size.
    return np.concatenate([np.matvec(columns, draw_weights(len(batch))) for batch in batches]).T


def compute_wilson_interval(successes: float, trials: float) -> Interval:
    """Return the 95% score interval of a proportion."""
    centre, scale = successes + _Z**2 / 2, trials + _Z**2
    margin = _Z * sqrt(max(0, successes * (trials - successes)) / trials + _Z**2 / 4)
    low = (centre - margin) / scale if successes else 0.0
    return low, (centre + margin) / scale if successes < trials else 1.0


def _get_percentile_interval(numerators: FloatArray, denominators: FloatArray) -> Interval | None:
    if not len(ratios := numerators[denominators > 0] / denominators[denominators > 0]):
        return None
    low, high = np.percentile(ratios, [2.5, 97.5]).tolist()
    return low, high


def _compute_wilson_intervals(tp: int, fp: int, fn: int) -> Intervals:
    totals = {"precision": tp + fp, "recall": tp + fn, "f1": tp + fp + fn}
    result = {name: compute_wilson_interval(tp, n) if n else None for name, n in totals.items()}
    if jaccard := result["f1"]:  # F1 is not a proportion, but is monotonic in the Jaccard index
        low, high = (2 * bound / (1 + bound) for bound in jaccard)
        result["f1"] = (low, high)
    return result

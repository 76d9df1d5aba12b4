"""The paired permutation test of a difference between two systems.

Every tested metric is a ratio of sums over blocks (usually documents). A system is therefore
an array with a row of numerators, a row of denominators and a column for each block.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from kpquery.jobs import Job
from kpquery.scoring.bootstrap import resample_sums
from kpquery.util.arrays import FloatArray, IntArray
from kpquery.util.sampling import create_rng

SIGNIFICANCE_LEVEL = 0.05
PERMUTATION_COUNT = 20_000
MIN_SIGNIFICANT_BLOCKS = 6  # with fewer, 2 / 2**n cannot be below SIGNIFICANCE_LEVEL

_MAX_EXACT_OUTCOMES = 1 << 20
_TIE_TOLERANCE = 1e-12


@dataclass(frozen=True, slots=True)
class Difference:
    """A difference in the F1 named by `metric`, with its 95% interval and two-sided p-value."""

    metric: str
    f1: float
    low: float
    high: float
    p: float

    @property
    def is_real(self) -> bool:
        return self.p < SIGNIFICANCE_LEVEL

    def to_dict(self) -> dict[str, object]:
        interval = {"low": self.low, "high": self.high}
        return {"metric": self.metric, "f1": self.f1, **interval, "p": self.p, "real": self.is_real}


def estimate_difference(
    metric: str, system: FloatArray | IntArray, baseline: FloatArray | IntArray, seed: int, job: Job
) -> Difference:
    """Test `system` against `baseline`, and add a paired percentile bootstrap interval."""
    observed, p = run_permutation_test(system, baseline, seed, job)
    sums = resample_sums(np.concatenate([system, baseline]), seed, job)
    low, high = np.percentile(_subtract_ratios(sums[:2], sums[2:]), [2.5, 97.5]).tolist()
    if p >= SIGNIFICANCE_LEVEL:  # the bootstrap is too narrow when few blocks differ
        low, high = min(low, 0.0), max(high, 0.0)
    return Difference(metric, observed, low, high, p)


def run_permutation_test(
    system: FloatArray | IntArray, baseline: FloatArray | IntArray, seed: int, job: Job
) -> tuple[float, float]:
    """Return the ratio of `system` minus that of `baseline`, and its two-sided p-value.

    Under the null hypothesis, each block's two results are swapped with probability 1/2.
    """
    system_sums, baseline_sums = (side.sum(axis=1, keepdims=True) for side in (system, baseline))
    observed = _subtract_ratios(system_sums, baseline_sums).item()

    def find_extreme(shifts: FloatArray) -> FloatArray:
        differences = _subtract_ratios(system_sums + shifts, baseline_sums - shifts)
        return np.asarray(np.abs(differences) >= abs(observed) - _TIE_TOLERANCE, float)

    # Blocks with the same delta are interchangeable: only the number of them swapped matters.
    deltas = (baseline - system).astype(float)
    deltas, counts = np.unique(deltas[:, deltas.any(axis=0)], axis=1, return_counts=True)
    if np.log2(counts + 1).sum() <= np.log2(_MAX_EXACT_OUTCOMES):
        shifts, probabilities = _enumerate_swaps(deltas, counts)
        return observed, min(1.0, float(find_extreme(shifts) @ probabilities))
    extreme_count = find_extreme(_sample_swaps(deltas, counts, seed, job)).sum()
    return observed, float(extreme_count + 1) / (PERMUTATION_COUNT + 1)


def _enumerate_swaps(deltas: FloatArray, counts: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return every possible shift of the sums as a column, and its probability."""
    shifts, probabilities = np.zeros((2, 1)), np.ones(1)
    for delta, count in zip(deltas.T, counts.tolist(), strict=True):
        steps = np.outer(delta, np.arange(count + 1))
        shifts = (shifts[:, :, None] + steps[:, None, :]).reshape(2, -1)
        probabilities = np.outer(probabilities, _compute_binomial_pmf(count)).ravel()
    return shifts, probabilities


def _compute_binomial_pmf(count: int) -> FloatArray:
    """Return the probability mass function of Binomial(`count`, 1/2)."""
    if count <= 64:  # exact in floating point for small counts
        return np.array([comb(count, successes) / 2**count for successes in range(count + 1)])
    successes = np.arange(count)
    log_ratios = np.log(count - successes) - np.log(successes + 1)
    return np.asarray(np.exp(np.append(0, log_ratios.cumsum()) - count * np.log(2)))


def _sample_swaps(deltas: FloatArray, counts: IntArray, seed: int, job: Job) -> FloatArray:
    """Return the shift of the sums in each of `PERMUTATION_COUNT` random permutations."""
    rng, shifts = create_rng(seed), np.zeros((2, PERMUTATION_COUNT))
    for delta, count in zip(deltas.T, counts.tolist(), strict=True):
        job.check_cancelled()
        shifts += np.outer(delta, rng.binomial(count, 0.5, PERMUTATION_COUNT))
    return shifts


def _subtract_ratios(first: FloatArray | IntArray, second: FloatArray | IntArray) -> FloatArray:
    """Subtract two ratios, each given as (numerator, denominator) rows; 0/0 counts as 0."""
    return np.asarray(first[0] / np.maximum(first[1], 1) - second[0] / np.maximum(second[1], 1))

"""Inter-rater agreement."""

import numpy as np

from kpquery.util.arrays import FloatArray


def compute_cohens_kappa(ratings: FloatArray) -> float | None:
    """Return kappa. `ratings` has a row for each of two judges: 1, 0, or NaN if unrated."""
    first, second = ratings[:, ~np.isnan(ratings).any(axis=0)]
    if not len(first):
        return None
    expected = first.mean() * (1 - second.mean()) + second.mean() * (1 - first.mean())
    return float(1 - (first != second).mean() / expected) if expected else None


def compute_krippendorffs_alpha(ratings: FloatArray) -> float | None:
    """Return alpha. `ratings` is as for `compute_cohens_kappa`, with any number of judges."""
    accepts, rejects = (ratings == 1).sum(axis=0), (ratings == 0).sum(axis=0)
    accepts, rejects = accepts[accepts + rejects > 1], rejects[accepts + rejects > 1]
    if not accepts.any() or not rejects.any():
        return None
    observed = (accepts * rejects / (accepts + rejects - 1)).sum()
    return float(1 - observed * ((accepts + rejects).sum() - 1) / (accepts.sum() * rejects.sum()))

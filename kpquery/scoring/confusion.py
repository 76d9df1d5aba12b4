"""The confusion table and its measures."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from kpquery.options import Cell


def divide_or_none(numerator: float, denominator: float) -> float | None:
    """Return the quotient, or None for "undefined" if `denominator` is 0."""
    return numerator / denominator if denominator else None


def get_measure_terms(tp: Any, fp: Any, fn: Any) -> dict[str, tuple[Any, Any]]:
    """Return each measure's numerator and denominator, from counts or from arrays of them."""
    return {"precision": (tp, tp + fp), "recall": (tp, tp + fn), "f1": (2 * tp, 2 * tp + fp + fn)}


def build_measure_columns() -> dict[str, pl.Expr]:
    """Return each measure of the columns `tp`, `fp` and `fn`, which is null where undefined."""
    terms = get_measure_terms(*map(pl.col, (Cell.TP, Cell.FP, Cell.FN)))
    return {name: pl.when(total > 0).then(count / total) for name, (count, total) in terms.items()}


@dataclass(frozen=True)
class ConfusionCounts:
    """True and false positive and negative counts for one scoring unit."""

    tp: int
    fp: int
    fn: int
    tn: int

    def __getitem__(self, cell: Cell) -> int:
        count: int = getattr(self, cell)
        return count

    @property
    def measure_terms(self) -> dict[str, tuple[int, int]]:
        return get_measure_terms(self.tp, self.fp, self.fn)

    @property
    def precision(self) -> float | None:
        return divide_or_none(*self.measure_terms["precision"])

    @property
    def recall(self) -> float | None:
        return divide_or_none(*self.measure_terms["recall"])

    @property
    def f1(self) -> float | None:
        return divide_or_none(*self.measure_terms["f1"])

"""Precision from a random sample of hits."""

from bisect import bisect_left
from dataclasses import dataclass

from kpquery.scoring.bootstrap import compute_wilson_interval
from kpquery.scoring.confusion import divide_or_none


@dataclass(frozen=True, slots=True)
class PrecisionEstimate:
    """Verdict counts of the first lines of a sample drawn from `hit_count` hits."""

    hit_count: int
    right_count: int
    wrong_count: int
    unsure_count: int = 0
    skipped_count: int = 0

    @property
    def judged_count(self) -> int:
        return self.right_count + self.wrong_count

    @property
    def line_count(self) -> int:
        return self.judged_count + self.unsure_count + self.skipped_count

    @property
    def precision(self) -> float | None:
        return divide_or_none(self.right_count, self.judged_count)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval. Undecided lines are not random, so it covers both extreme outcomes."""
        return self._project_interval(self.line_count) if self.judged_count else None

    def count_required_lines(self, margin: float) -> int | None:
        """Return how many more lines reduce the interval's width to 2 * `margin`.

        Assume the current verdict fractions. Return None if undecided lines make it unreachable.
        """
        undecided_count = self.unsure_count + self.skipped_count
        if self.judged_count and undecided_count / self.line_count >= 2 * margin:
            return None

        def meets_margin(sample_size: int) -> bool:
            low, high = self._project_interval(sample_size)
            return high - low <= 2 * margin

        sizes = range(max(self.line_count, 1), self.hit_count)
        required_size = sizes.start + bisect_left(sizes, True, key=meets_margin)
        return min(required_size, self.hit_count) - self.line_count

    def _project_interval(self, size: int) -> tuple[float, float]:
        if not self.judged_count:
            return compute_wilson_interval(size / 2, size)  # widest at a precision of 0.5
        low, _ = compute_wilson_interval(self.right_count * size / self.line_count, size)
        _, high = compute_wilson_interval(
            (self.line_count - self.wrong_count) * size / self.line_count, size
        )
        return low, high

"""The results of a suite's checks."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from kpquery.evaluation.suite import CheckResult, Threshold
from kpquery.scoring.score import Score
from kpquery.util.strings import format_count
from kpquery.views.formatting import render_plain


def render_check_results(results: Sequence[CheckResult]) -> Iterator[Text]:
    for result in results:
        status = ("ok     ", "green") if result.passed else ("FAILED ", "bold red")
        thresholds = Text(", ").join(_render_threshold(t, result.score) for t in result.thresholds)
        yield Text.assemble(status, render_plain(result.name, "bold"), ": ", thresholds)
        for note in result.score.notes:
            yield render_plain(f"       note: {note}", "yellow")
        if not result.passed:
            yield render_plain(f"       {result.score.signature}", "dim")
    failed_count = sum(not result.passed for result in results)
    yield Text(f"{format_count(len(results), 'check')}, {failed_count} failed")


def _render_threshold(threshold: Threshold, score: Score) -> Text:
    value, comparison = threshold.value, "at least" if threshold.bound == "min" else "at most"
    text = "undefined" if value is None else format(value, ".4f" if threshold.is_fraction else ",")
    if not threshold.passed and text == f"{threshold.limit:.4f}":
        text = repr(value)  # rounding would make a failed value look equal to the limit
    style = "" if threshold.passed else "red"
    # The headline of a ranked list is macro F1@k, so the other F1 must be named.
    name = "micro f1" if threshold.measure == "f1" and score.ranking else threshold.measure
    return Text(f"{name} {text} ({comparison} {threshold.limit})", style)

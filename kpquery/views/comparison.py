"""The tables of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import RenderableType

from kpquery.evaluation.comparison import Comparison
from kpquery.evaluation.label_comparison import MAX_COMPARED_ROWS, LabelComparison
from kpquery.evaluation.result_tables import build_difference_table, build_experiment_table
from kpquery.scoring.ranking import Ranking
from kpquery.scoring.result_tables import build_ranking_table
from kpquery.views.formatting import format_duration, render_plain
from kpquery.views.tables import TableRenderer


def render_comparison_tables(comparison: Comparison, width: int) -> Iterator[RenderableType]:
    if isinstance(comparison, LabelComparison):
        yield from (TableRenderer(t.head(MAX_COMPARED_ROWS)) for t in comparison.list_tables())
    else:
        yield from _render_extractor_tables(comparison, width)
    for note in comparison.notes:
        yield render_plain(note, "yellow")


def _render_extractor_tables(comparison: Comparison, width: int) -> Iterator[RenderableType]:
    for name, entries in comparison.systems.items():
        table = build_experiment_table(name, comparison.table(name), comparison.k, comparison.by)
        times = (f"{entry.run} {format_duration(entry.extraction.seconds)}" for entry in entries)
        table = replace(table, note=f"time: {', '.join(times)}")
        yield TableRenderer(table).select_layout(width)
    yield render_ranking_table([(entry.label, entry.ranking) for entry in comparison.entries])
    if pairs := [(entry.label, base.label, test) for entry, base, test in comparison.differences]:
        scores = {entry.label: entry.score for entry in comparison.entries}
        yield TableRenderer(build_difference_table(scores, pairs, comparison.seed))


def render_ranking_table(rankings: Sequence[tuple[str, Ranking]]) -> TableRenderer:
    return TableRenderer(build_ranking_table(rankings))

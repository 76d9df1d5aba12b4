"""The query history and the saved queries."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import polars as pl
from rich.text import Text

from kpquery.scoring.result_tables import MEASURE_COLUMNS
from kpquery.tables.formatters import format_integer
from kpquery.tables.model import Column, ResultTable
from kpquery.views.plot import plot_precision_recall
from kpquery.views.tables import TableRenderer
from kpquery.workspace.history import HistoryEntry, build_history_frame
from kpquery.workspace.question import Question


def render_history_table(
    entries: Sequence[HistoryEntry], defaults: Question | None = None
) -> TableRenderer:
    """Return `entries` with their plot symbols, and the options that differ from `defaults`."""
    labels = [
        f"{_get_symbol(index)} {describe_query(entry.question, defaults)}"
        for index, entry in enumerate(entries)
    ]
    frame = build_history_frame(entries).with_columns(label=pl.Series(labels, dtype=pl.String))
    hits_column = Column("hits", "hits", format_integer, "dim", is_optional=True)
    columns = [Column("label", "  query"), hits_column, *MEASURE_COLUMNS]
    return TableRenderer(ResultTable("History, latest first", frame, columns))


def plot_history(
    entries: Sequence[HistoryEntry],
    question: Question,
    width: int,
    height: int,
    cursor: int | None = None,
) -> Text:
    """Plot the `entries` that have the same evaluation options as `question`."""
    symbols = [_get_symbol(index, "●" if index == cursor else "·") for index in range(len(entries))]
    points = [
        (symbol, entry.confusion)
        for symbol, entry in zip(symbols, entries, strict=True)
        if entry.confusion and entry.question.evaluation_options == question.evaluation_options
    ]
    return plot_precision_recall(points, width, height, None if cursor is None else symbols[cursor])


def render_saved_query_table(
    queries: Mapping[str, Question], defaults: Question | None = None
) -> TableRenderer:
    labels = [f"{name}: {describe_query(queries[name], defaults)}" for name in queries]
    frame = pl.Series("label", labels, pl.String).to_frame()
    return TableRenderer(ResultTable("Saved queries", frame, [Column("label", "name: query")]))


def _get_symbol(index: int, default: str = "·") -> str:
    return ascii_lowercase[index : index + 1] or default


def describe_query(question: Question, defaults: Question | None = None) -> str:
    """Return the text of `question`, followed by its options that differ from `defaults`."""
    options = ", ".join(
        f"{name} {getattr(question, name) or 'none'}"
        for name in ("gold", "unit", "match", "mode", "strategy", "where")
        if getattr(question, name) != getattr(defaults or Question(), name)
    )
    return f"{question.query}  ({options})" if options else question.query

"""The terminal output of a score of tags, trees or spans."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.label_tables import (
    build_average_table,
    build_matrix_table,
    build_span_outcome_table,
)
from kpquery.tables.formatters import format_percent
from kpquery.views.formatting import render_plain
from kpquery.views.score import render_measures
from kpquery.views.tables import TableRenderer

_MAX_CONFUSIONS = 10


def render_agreement(score: LabelScore) -> Text:
    """Return the accuracy and Cohen's kappa, where they are defined."""
    values = {
        "Accuracy": None if score.accuracy is None else format_percent(score.accuracy, 2),
        "Cohen's κ": None if score.kappa is None else f"{score.kappa:.3f}",
    }
    parts = (Text.assemble(f"{name} ", (text, "bold")) for name, text in values.items() if text)
    return Text("  ").join(parts)


def render_score_tables(score: LabelScore) -> dict[str, TableRenderer]:
    """Return the tables of `score`, with the span errors as one row for each count."""
    tables = score.list_tables()
    if score.span_errors:
        tables["span-errors"] = build_span_outcome_table(score.span_errors)
    return {name: TableRenderer(table) for name, table in tables.items()}


def render_summary_line(score: LabelScore) -> Text:
    measures = {"P": score.precision, "R": score.recall, "F1": score.f1}
    parts = [Text.assemble(f"{n} ", (format_percent(v), "bold")) for n, v in measures.items()]
    return Text("  ").join(
        filter(None, [*parts, render_agreement(score), Text("i: details", "dim")])
    )


def render_score_details(score: LabelScore) -> Group:
    sections: list[RenderableType] = [render_measures(score), render_agreement(score)]
    if score.has_labels:
        sections.append(TableRenderer(build_average_table(score.averages)))
    if score.span_errors:
        sections.append(TableRenderer(score.list_tables()["span-errors"]))
    sections += [*map(render_plain, score.notes), render_plain(score.signature, "dim")]
    return Group(*sections)


def render_named_table(score: LabelScore, name: str) -> TableRenderer:
    frame = score.table(name)  # validates `name`
    return TableRenderer(
        build_matrix_table(frame) if name == "matrix" else score.list_tables()[name]
    )


def render_label_sections(score: LabelScore, max_rows: int) -> Iterator[RenderableType]:
    """Yield the tables of `score`, with at most `max_rows` labels, or all if it is 0."""
    limits = {"labels": max_rows, "confusions": max_rows and min(max_rows, _MAX_CONFUSIONS)}
    for name, table in score.list_tables().items():
        if len(table.frame):
            yield TableRenderer(table.head(limits.get(name) or len(table.frame)))
        if name == "labels":
            yield TableRenderer(build_average_table(score.averages))

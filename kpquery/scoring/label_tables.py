"""Result tables of labelled scores. They take the fields of a `LabelScore`, which imports them."""

from collections.abc import Mapping, Sequence

import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, LABEL_KEYS, PREDICTED_LABEL
from kpquery.errors import LimitError
from kpquery.scoring.confusion import divide_or_none
from kpquery.scoring.result_tables import COUNT_COLUMNS, MEASURE_COLUMNS, OPTIONAL_MEASURE_COLUMNS
from kpquery.scoring.span_errors import SPAN_OUTCOMES
from kpquery.scoring.ud_scores import UdScore
from kpquery.tables.formatters import format_integer, format_percent, format_rate
from kpquery.tables.model import Column, ResultTable

MAX_MATRIX_LABELS = 2000
MATRIX_CORNER = "gold \\ predicted"


def build_label_table(labels: pl.DataFrame) -> ResultTable:
    columns = [Column("label", "label"), Column("support", "gold", format_integer, "dim", True)]
    columns += [*COUNT_COLUMNS, *OPTIONAL_MEASURE_COLUMNS]
    return ResultTable("Labels", labels, columns, bars=labels["f1"])


def build_average_table(averages: Mapping[str, Mapping[str, float | None]]) -> ResultTable:
    frame = pl.DataFrame([{"average": name, **measures} for name, measures in averages.items()])
    return ResultTable("Averages", frame, [Column("average", ""), *MEASURE_COLUMNS])


def build_error_table(errors: pl.DataFrame) -> ResultTable:
    """Return the cells of the confusion matrix that are not on its diagonal."""
    frame = errors.with_columns(share=pl.col("count") / pl.col("count").sum())
    columns = [Column(GOLD_LABEL, "gold"), Column(PREDICTED_LABEL, "predicted")]
    columns += [Column("count", "count", format_integer, "bold")]
    columns += [Column("share", "of errors", format_percent, "dim")]
    bars = frame.select(pl.col("count") / pl.col("count").max()).to_series()
    return ResultTable("Confusions", frame, columns, bars=bars)


def list_matrix_labels(confusions: pl.DataFrame, labels: Sequence[str]) -> list[list[str]]:
    """Return the rows and the columns: `labels`, then the placeholders that occur."""
    return [[*labels, *sorted(set(confusions[key]) - set(labels))] for key in LABEL_KEYS]


def build_matrix_frame(confusions: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    """Return a row for each gold label, and a column for each predicted one."""
    if len(labels) > MAX_MATRIX_LABELS:
        cause = f"a matrix has at most {MAX_MATRIX_LABELS:,} labels, got {len(labels):,}"
        raise LimitError(f"{cause}; use the table confusions")
    rows, columns = list_matrix_labels(confusions, labels)
    counts = {(gold, predicted): count for gold, predicted, count in confusions.iter_rows()}
    cells = {column: [counts.get((row, column), 0) for row in rows] for column in columns}
    return pl.DataFrame({MATRIX_CORNER: rows} | cells)


def build_matrix_table(matrix: pl.DataFrame) -> ResultTable:
    def format_count(count: int) -> str:
        return format_integer(count) if count else "·"

    columns = [Column(name, name, format_count) for name in matrix.columns[1:]]
    return ResultTable("Confusion matrix", matrix, [Column(MATRIX_CORNER, MATRIX_CORNER), *columns])


def build_span_error_table(errors: Mapping[str, Mapping[str, int]]) -> ResultTable:
    rows = []
    for strategy, counts in errors.items():
        credit = counts["correct"] + counts["partial"] / 2
        paired = counts["correct"] + counts["incorrect"] + counts["partial"]
        predicted, gold = paired + counts["spurious"], paired + counts["missed"]
        rows.append(
            {"strategy": strategy, **counts}
            | {"precision": divide_or_none(credit, predicted)}
            | {"recall": divide_or_none(credit, gold)}
            | {"f1": divide_or_none(2 * credit, predicted + gold)}
        )
    columns = [Column("strategy", "strategy")]
    columns += [Column(outcome, outcome, format_integer) for outcome in SPAN_OUTCOMES]
    return ResultTable("Span errors", pl.DataFrame(rows), [*columns, *OPTIONAL_MEASURE_COLUMNS])


def build_span_outcome_table(errors: Mapping[str, Mapping[str, int]]) -> ResultTable:
    """Return a row for each non-zero count."""
    rows = [(s, outcome, n) for s, counts in errors.items() for outcome, n in counts.items() if n]
    schema = {"strategy": pl.String, "outcome": pl.String, "count": pl.Int64}
    columns = [Column("strategy", "strategy"), Column("outcome", "outcome")]
    columns.append(Column("count", "count", format_integer, "bold"))
    return ResultTable("Span errors", pl.DataFrame(rows, schema, orient="row"), columns)


def build_ud_table(scores: Mapping[str, UdScore]) -> ResultTable:
    rows = [{"metric": name} | score.to_dict() for name, score in scores.items()]
    counts, measures = ("correct", "gold", "system"), ("precision", "recall", "f1")
    frame = pl.DataFrame(rows, infer_schema_length=None)
    frame = frame.select("metric", *counts, "aligned", *measures)
    columns = [Column("metric", "metric"), *(Column(n, n, format_integer) for n in counts)]
    columns += [Column(c.name, c.heading, format_rate, c.style) for c in MEASURE_COLUMNS]
    return ResultTable("UD metrics, in %", frame, columns)

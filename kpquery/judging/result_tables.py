"""Result tables of corrections and rating studies."""

from collections.abc import Sequence

import polars as pl

from kpquery.judging.corrections import CorrectionRecord
from kpquery.judging.rating_report import AcceptanceCounts, RatingReport
from kpquery.tables.formatters import format_rate
from kpquery.tables.model import Column, ResultTable

_CORRECTION_COLUMNS = [
    Column("number", "", str, "dim"),
    Column("gold", "gold"),
    Column("change", "change", style=lambda text: "green" if text.startswith("added") else "red"),
    Column("text", "text", style="bold"),
    Column("document", "document", style="dim"),
    Column("status", "", style="yellow"),
]
_SYSTEM_COLUMN = Column("run", "run")
_RATING_COLUMNS = [
    Column("judge", "judge"),
    Column("documents", "docs", str),
    _SYSTEM_COLUMN,
    Column("accepted", "accepted", str),
    Column("rate", "%", format_rate),
]


def build_correction_table(corrections: Sequence[CorrectionRecord]) -> ResultTable:
    rows = [correction.to_dict() for correction in corrections]
    for row in rows:
        row["status"] = "" if row["fits"] else "text changed"
        if row["label"]:
            row["change"] += f" as {row['label']}"
    return ResultTable("", pl.DataFrame(rows, infer_schema_length=None), _CORRECTION_COLUMNS)


def build_rating_table(report: RatingReport) -> ResultTable:
    """Return the accepted phrases per judge and system, followed by the means over the judges."""

    def format_counts(counts: AcceptanceCounts | None, digits: int) -> tuple[str, float | None]:
        assert counts
        ratio = f"{counts.accepted:,.{digits}f}/{counts.shown:,.2f}"
        return ratio.removesuffix(".00"), counts.share

    rows = [
        (judge, str(len(indices)), name, *format_counts(report.count_accepted(judge, name), 0))
        for judge, indices in report.finished_indices.items()
        for name in report.systems
    ]
    mean_rows = [
        ("mean", "", name, *format_counts(report.mean(name), 2)) for name in report.systems
    ]
    names = [column.name for column in _RATING_COLUMNS]
    frame = pl.DataFrame(rows + mean_rows, names, orient="row")
    styles = dict.fromkeys(range(len(rows), len(frame)), "bold")
    return ResultTable("", frame, _RATING_COLUMNS, row_styles=styles, pivot_column=_SYSTEM_COLUMN)

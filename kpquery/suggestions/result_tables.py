"""The result table of suggested query edits."""

import polars as pl

from kpquery.scoring.result_tables import OPTIONAL_MEASURE_COLUMNS
from kpquery.tables.formatters import format_points, format_signed
from kpquery.tables.model import Column, ResultTable

_COLUMNS = [
    Column("edit", "edit"),
    Column("tp_change", "TP", format_signed, "green"),
    Column("fp_change", "FP", format_signed, "red"),
    *OPTIONAL_MEASURE_COLUMNS,
    Column("held_out_gain", "held out", format_points, "cyan"),
]


def build_suggestion_table(frame: pl.DataFrame, held_out: str, favour: str = "f1") -> ResultTable:
    title = "Suggestions" if favour == "f1" else f"Suggestions, favouring {favour}"
    return ResultTable(title, frame, _COLUMNS, f"Held out from the search: {held_out}.")

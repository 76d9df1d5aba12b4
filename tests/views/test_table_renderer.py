"""Terminal rendering of result tables."""

import polars as pl
import pytest
from rich.console import Console

from kpquery.evaluation.experiment import ExperimentRow
from kpquery.evaluation.result_tables import build_experiment_table
from kpquery.views.tables import TableRenderer, render_breakdown_table, render_frequency_table

RUNS = ("sequential", "parallel", "blocks")


def render_experiment(width, extracted=(27800, 27800, 27800)):
    counts = [dict(zip(RUNS, values, strict=True)) for values in (extracted, (4000, 4000, 3000))]
    groups = [ExperimentRow(name, 2780, 16000, *counts) for name in ("Public health", "total")]
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(TableRenderer(build_experiment_table("kea", groups, 10, "area")))
    return [" ".join(line.split()) for line in capture.get().splitlines()]


def test_runs_are_stacked_at_80_columns():
    assert render_experiment(80)[-3:] == [
        "total 2,780 16,000 27,800 sequential 4,000 25.00 14.39 0.00",
        "parallel 4,000 25.00 14.39 0.00",
        "blocks 3,000 18.75 10.79 25.00",
    ]


def test_runs_are_side_by_side_at_130_columns():
    lines = render_experiment(130)
    assert lines[1] == "sequential parallel blocks"
    assert lines[-1] == (
        "total 2,780 16,000 27,800 "
        "4,000 25.00 14.39 0.00 4,000 25.00 14.39 0.00 3,000 18.75 10.79 25.00"
    )


def test_extracted_count_is_shown_per_run_if_it_differs():
    assert render_experiment(80, (27800, 27800, 6000))[-1] == "blocks 6,000 3,000 18.75 50.00 25.00"


@pytest.mark.parametrize("width", [40, 57, 80, 200])
def test_row_fits_width_without_truncating_numbers(width):
    counts = {"value": ["語" * 200], "tp": [1234567], "fp": [2], "fn": [3]}
    frame = pl.DataFrame(counts | {"precision": [0.1], "recall": [0.2], "f1": [0.3]})
    row = render_breakdown_table(frame, "word").render_row(0, width)
    assert row.cell_len <= width
    assert {"1,234,567", "2", "3", "30.0%"} <= set(row.plain.split())
    assert ("10.0%" in row.plain) == (width >= 57)


def test_column_width_covers_extreme_values_in_unmeasured_rows():
    frame = pl.DataFrame({"value": "word", "count": [1] * 500 + [123456789, 1], "share": 0.0})
    assert "123,456,789" in render_frequency_table(frame, "word").render_row(500, 80).plain

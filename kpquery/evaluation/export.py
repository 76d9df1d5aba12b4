"""Exporting results as data frames and files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from kpquery.annotations.cases import Cases, LoadedCaseList
from kpquery.errors import InputError
from kpquery.jobs import Job
from kpquery.scoring.bootstrap import Intervals
from kpquery.scoring.result_tables import MACRO_F1
from kpquery.scoring.score import Score
lazy from kpquery.io.atomic_writer import open_atomic_writer
lazy from kpquery.io.table_writer import OUTPUT_FORMATS, write_tables

type Exportable = pl.DataFrame | Iterable[pl.DataFrame] | Cases | str  # a string is an HTML page


def export_to_file(
    content: Exportable, path: Path, overwrite: bool, protected_paths: Sequence[Path]
) -> None:
    """Write `content` in the format of the suffix of `path`, outside `protected_paths`."""
    path, file_format = path.expanduser(), path.suffix[1:].lower()
    formats = ("html", "htm") if isinstance(content, str) else OUTPUT_FORMATS
    if file_format not in formats:
        raise InputError(path, f"the file name must end in .{', .'.join(formats)}")
    with open_atomic_writer(path, protected_paths, overwrite=overwrite) as file:
        if isinstance(content, str):
            file.write(content.encode(errors="replace"))
        else:
            write_tables(iterate_frames(content), file, file_format)


def iterate_frames(
    content: pl.DataFrame | Iterable[pl.DataFrame] | Cases,
) -> Iterable[pl.DataFrame]:
    if isinstance(content, Cases):
        return LoadedCaseList(content).iter_frames(Job())
    return [content] if isinstance(content, pl.DataFrame) else content


def build_score_frame(score: Score, intervals: Intervals | None = None) -> pl.DataFrame:
    """Return `score` as one row, so that exported scores can be concatenated."""
    fields = score.to_dict().items()
    row = {name: value for name, value in fields if not isinstance(value, dict | list)}
    if score.ranking:
        row[MACRO_F1] = score.headline[1]
    if "averages" in (result := dict(fields)):
        row |= {f"{name}_f1": measures["f1"] for name, measures in result["averages"].items()}
    row["notes"] = "; ".join(score.notes)
    for name, bounds in (intervals or {}).items():
        row |= dict(zip((f"{name}_low", f"{name}_high"), bounds or (None, None), strict=True))
    return pl.DataFrame([row])

"""Result tables of concordances, frequencies, collocations and breakdowns."""

import polars as pl

from kpquery.analysis.collocations import CollocationWindow
from kpquery.analysis.group_keys import is_clustering_key
from kpquery.annotations.cases import DEFAULT_CONTEXT_TOKENS, GOLD_LABEL, PREDICTED_LABEL, Cases
from kpquery.annotations.provenance import PREDICTED_PREFIX
from kpquery.scoring.result_tables import COUNT_COLUMNS, OPTIONAL_MEASURE_COLUMNS, RECALL_COLUMN
from kpquery.tables.formatters import format_integer, format_percent
from kpquery.tables.model import Column, ResultTable
from kpquery.util.strings import format_count

_MAX_MATCH_TOKENS = 60
_ASSOCIATION_HEADINGS = {"logdice": "logDice", "mi": "MI", "loglikelihood": "log-lik."}


def build_concordance_table(
    cases: Cases, colour: str = "", context: int = DEFAULT_CONTEXT_TOKENS
) -> ResultTable:
    """Return `cases` with `context` tokens on each side, and their matches in `colour`."""
    frame = cases.to_polars(context, _MAX_MATCH_TOKENS)
    match, length = pl.col("match"), pl.col("end") - pl.col("start")
    match = pl.when(length > _MAX_MATCH_TOKENS).then(match + " …").otherwise(match)
    is_absent = (length == 0) & ("phrase" in frame.columns)
    frame = frame.with_columns(
        match=pl.when(is_absent).then(pl.coalesce("^phrase$", match)).otherwise(match),
        right=pl.when(is_absent).then(pl.lit("not in the text")).otherwise("right"),
        is_absent=is_absent,
    )
    columns = [
        Column("document", "document", style="dim"),
        Column("left", "left", alignment="right"),
        Column("match", "match", style=f"bold {colour}", alignment="center"),
        Column("right", "right"),
    ]
    if cases.labels is not None:
        columns[1:1] = [Column(GOLD_LABEL, "gold"), Column(PREDICTED_LABEL, "predicted")]
    return ResultTable("", frame, columns)


def build_token_table(tokens: pl.DataFrame, colour: str) -> ResultTable:
    """Return `CaseContext.tokens`, with the tokens of the hit marked and in `colour`."""
    marker = pl.when("in hit").then(pl.lit("▸")).otherwise(pl.lit(""))
    tokens = _fold_predictions(tokens.with_columns(position=pl.concat_str(marker, "position")))
    frame = tokens.drop("in hit")
    columns = [Column("position", "position", str, "dim")]
    columns += [Column(name, name) for name in frame.columns[1:]]
    styles = dict.fromkeys(tokens["in hit"].arg_true(), f"bold {colour}")
    return ResultTable("", frame, columns, row_styles=styles)


def _fold_predictions(tokens: pl.DataFrame) -> pl.DataFrame:
    """Replace each column `pred_NAME` by a row under each token whose `NAME` it contradicts."""
    predicted = {name: PREDICTED_PREFIX + name for name in tokens.columns}
    predicted = {name: column for name, column in predicted.items() if column in tokens.columns}
    if not predicted:
        return tokens
    tokens = tokens.with_row_index("#row")
    differences = tokens.select(
        "#row",
        "in hit",
        *(
            pl.when(pl.col(n) != pl.col(c)).then(pl.col(c).replace("", "–")).alias(n)
            for n, c in predicted.items()
        ),
        position=pl.lit("pred."),
    ).filter(pl.any_horizontal(pl.col(list(predicted)).is_not_null()))
    rows = pl.concat([tokens.drop(predicted.values()), differences], how="diagonal")
    return rows.sort("#row", maintain_order=True).drop("#row").fill_null("")


def build_frequency_table(frame: pl.DataFrame, key: str) -> ResultTable:
    columns = [Column("value", key), Column("count", "count", format_integer, "bold")]
    columns.append(Column("share", "share", format_percent, "dim"))
    total = int(frame["count"].sum())
    counted = (
        format_count(total, "match", "matches")
        if is_clustering_key(key)
        else format_count(total, "line")
    )
    note = f"{format_count(len(frame), 'value')} in {counted}"
    bars = _scale_to_maximum(frame["count"])
    return ResultTable(f"Frequencies by {key}", frame, columns, note, bars=bars)


def build_collocation_table(
    frame: pl.DataFrame, measure: str, window: CollocationWindow, min_count: int
) -> ResultTable:
    columns = [
        Column(frame.columns[0], window.attribute),
        Column("together", "near", format_integer),
        Column("frequency", "corpus", format_integer, "dim", is_optional=True),
    ]
    for name, heading in _ASSOCIATION_HEADINGS.items():
        style = "bold" if name == measure else ""
        columns.append(Column(name, heading, "{:.2f}".format, style, is_optional=name != measure))
    title = f"Collocations by {_ASSOCIATION_HEADINGS[measure]}"
    note = f"Window: {window.left} left, {window.right} right. Minimum count: {min_count}."
    return ResultTable(title, frame, columns, note, bars=_scale_to_maximum(frame[measure]))


def build_breakdown_table(frame: pl.DataFrame, key: str) -> ResultTable:
    title, key_column = f"Scores by {key}, worst first", Column("value", key)
    if frame["fp"].has_nulls():
        tp_column, _, fn_column = COUNT_COLUMNS
        columns = [key_column, tp_column, fn_column, RECALL_COLUMN]
        note = "A false positive has no label, so labels have recall only."
        return ResultTable(title, frame, columns, note, bars=frame["recall"])
    columns = [key_column, *COUNT_COLUMNS, *OPTIONAL_MEASURE_COLUMNS]
    return ResultTable(title, frame, columns, bars=frame["f1"])


def _scale_to_maximum(values: pl.Series) -> pl.Series:
    values = values.cast(pl.Float64).clip(0)
    return (values / (values.max() or 1)).fill_nan(0)

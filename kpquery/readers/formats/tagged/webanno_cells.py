"""The cells of WebAnno TSV 3: stacked values, span ids and escapes."""

import polars as pl

from kpquery.index.regions import LABEL
from kpquery.readers.formats.tagged.webanno_header import SpanColumns
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import IntArray

SPAN_ID = "#span_id"  # null for a span of one token
ROW = "#row"
_DEPTH = "#depth"
_STACKED_VALUE = r"(?:\\.|[^|\\])+"
_ID_SUFFIX = r"^((?:\\.|[^\\])*?)(?:\[(\d+)\])?$"


def list_members(layer: SpanColumns, cells: list[pl.Series], rows: IntArray) -> pl.DataFrame:
    """Return each value that is stacked in the `rows` of `cells`, with its span id and fields."""
    members = _split_stacks(cells[layer.label], rows, LABEL)
    for name, index in layer.fields:
        values, keys = _split_stacks(cells[index], rows, name).drop(_DEPTH), [ROW, SPAN_ID]
        values = values.unique(keys)
        members = members.join(values, keys, "left", nulls_equal=True, maintain_order="left")
    if layer.link is not None:  # the number in brackets identifies the chain, not the span
        links = _split_stacks(cells[layer.link], rows, "#link").drop(SPAN_ID)
        members = members.join(links, [ROW, _DEPTH], "left", maintain_order="left")
        link = pl.col("#link").str.extract(r"->(\d+-\d+)$")
        members = members.with_columns(link.alias(SPAN_ID), chain=SPAN_ID).drop("#link")
    return members.drop(_DEPTH).with_columns(pl.col(LABEL).fill_null(layer.default_label))


def _split_stacks(cells: pl.Series, rows: IntArray, name: str) -> pl.DataFrame:
    """Return a row for each value in cells such as `PER[1]|*[2]`. The value of `*` is null."""
    distinct, codes = encode_strings(cells.gather(rows))
    stacks = pl.DataFrame({name: distinct.str.extract_all(_STACKED_VALUE)}).with_row_index("#code")
    stacks = stacks.with_columns(pl.int_ranges(pl.col(name).list.len()).alias(_DEPTH))
    stacks = stacks.explode(name, _DEPTH).drop_nulls()
    values, ids = stacks[name].str.extract_groups(_ID_SUFFIX).struct.unnest()
    values = unescape_values(values.replace(["*", "_"], None))
    stacks = stacks.with_columns(values.alias(name), ids.alias(SPAN_ID))
    members = pl.DataFrame({ROW: rows, "#code": codes})
    return members.join(stacks, "#code", maintain_order="left_right").drop("#code")


def get_first_values(cells: pl.Series) -> pl.Series:
    distinct, codes = encode_strings(cells)
    values = distinct.str.extract(r"^(?:\\.|[^|\\\[])+", 0).replace("*", "_").fill_null("_")
    return unescape_values(values).gather(codes)


def unescape_values(values: pl.Series) -> pl.Series:
    if not values.str.contains("\\", literal=True).any():
        return values
    characters = {f"\\{text}": text for text in (*"\\[]|_;*", "->")}
    return values.str.replace_many(characters | {"\\t": "\t", "\\n": "\n", "\\r": "\r"})

"""The comments of CoNLL-U and column files: documents, their metadata and sentence ids."""

import re

import polars as pl

from kpquery.index.regions import COMMENTS, START
from kpquery.io import limits
from kpquery.io.field_names import to_identifier
from kpquery.readers.lines import LineBatch
from kpquery.readers.metadata import FILE
from kpquery.util.arrays import IntArray

_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_NEW_DOCUMENT = r"^#\s*newdoc(?:[\s_]+id\b|\s*=|\s*$)[\s=]*|^-DOCSTART-.*"
_METADATA = r"^#\s*meta::([^\s=]+)\s*=\s*(.*)"  # as in GUM
_SENTENCE_ID = r"^#\s*(?:sent_id|Sentence\.id)[\s=]+"


def get_declared_columns(head: list[str]) -> list[str]:
    """Return the lower-case names in the `global.columns` comment of CoNLL-U Plus, if any."""
    declared = _DECLARATION.match(next(filter(str.strip, head), ""))
    return [re.sub(r"\W", "_", name.lower()) for name in declared[1].split()] if declared else []


def parse_documents(
    batch: LineBatch,
    comments: pl.Series,
    indices: IntArray,
    token_lines: IntArray,
    marker: str = _NEW_DOCUMENT,
    metadata: str = _METADATA,
) -> pl.DataFrame:
    """Return the documents of `batch`. `indices` are the line indices of `comments`.

    A comment that matches `marker` starts a document, and the rest of it is the id. The two
    groups of `metadata` are the name and the value of a field.
    """
    is_marker = comments.str.contains(marker)
    ids = comments.filter(is_marker).str.replace(marker, "")
    explicit = batch.locate_lines(indices[is_marker.to_numpy()], token_lines).with_columns(id=ids)
    documents = pl.concat([batch.list_documents(token_lines), explicit], how="diagonal")
    is_field = comments.str.contains(metadata) & ~is_marker
    if not is_field.any():
        return documents
    field_lines = indices[is_field.to_numpy()]
    names, values = comments.filter(is_field).str.extract_groups(metadata).struct.unnest()
    if len(distinct := names.unique()) > limits.MAX_NAMES:
        raise batch.create_error(int(field_lines[0]), f"over {limits.MAX_NAMES} fields are used")
    names = names.replace(distinct, list(map(to_identifier, distinct)))
    fields = batch.locate_lines(field_lines, token_lines).select(FILE, START, n=names, v=values)
    # A field belongs to the document that starts at the next token.
    fields = fields.filter(pl.col("n") != "id").with_columns(pl.col("v").str.strip_chars())
    fields = fields.pivot("n", index=[FILE, START], values="v", aggregate_function="last")
    return documents.join(fields, [FILE, START], "left", maintain_order="left")


def parse_sentences(
    starts: IntArray, comments: pl.Series, indices: IntArray, token_lines: IntArray
) -> pl.DataFrame:
    table = pl.DataFrame({START: starts})
    is_marker = comments.str.contains(_SENTENCE_ID)
    rows = pl.DataFrame({START: token_lines.searchsorted(indices), COMMENTS: comments})
    if is_marker.any():
        ids = pl.col(COMMENTS).str.replace(_SENTENCE_ID, "").str.strip_chars()
        id_table = rows.filter(is_marker).select(START, id=ids).unique(START, keep="last")
        table = table.join(id_table, START, "left", maintain_order="left")
    if len(pairs := rows.filter(~is_marker & comments.str.contains("=", literal=True))):
        pairs = pairs.set_sorted(START).group_by(START).agg(pl.col(COMMENTS).str.join("\n"))
        table = table.join(pairs, START, "left", maintain_order="left")
    return table

"""Keys for counting, grouping and filtering cases, such as `lemma` or `ending:2`."""

import re

import polars as pl

from kpquery.annotations.cases import LABEL_KEYS, Cases
from kpquery.errors import KpqueryError, QueryError, describe_unknown
from kpquery.index.attribute import WORD
from kpquery.index.regions import LABEL
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.query.engine import columns
from kpquery.query.engine.columns import Column, TokenColumn
from kpquery.query.syntax.tree import Name
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, repeat_run_indices
from kpquery.util.strings import normalize_nfc

DOCUMENT_KEY = "document"
GOLD_PREFIX = "gold"  # `gold:KEY` reads a true positive's key from its gold case
_DERIVED_KEYS = ("ending:1", "ending:2", "ending:3", "ending:4", "beginning:2", "left", "right")
_CLUSTERING_SYNTAX = re.compile(r"[.#({]|->")
_MAX_CONCAT_TOKENS = 6  # up to this case length, column-wise concatenation is faster than group_by


def list_key_names(store: Store) -> list[str]:
    """Return the common keys. Affixes also accept other lengths, and neighbours any attribute."""
    fields = [field for field in store.documents.fields if field != "id"]
    word, *attributes = columns.list_attribute_names(store)
    label_keys = [LABEL] if store.layers else []
    return list(
        dict.fromkeys([word, *_DERIVED_KEYS, *attributes, *label_keys, DOCUMENT_KEY, *fields])
    )


def is_clustering_key(key: str) -> bool:
    """Return whether `key` has the syntax of Grew's keys, which no attribute or field has."""
    return bool(_CLUSTERING_SYNTAX.search(key))


def list_clusters(cases: Cases, key: str) -> pl.DataFrame | None:
    """Count the matches of `cases` by hit and value, or return None for an ordinary `key`."""
    if not (is_clustering_key(key) and cases.tree_source):
        return None
    return cases.tree_source.list_clusters(normalize_nfc(key), cases.spans, Job())


def select_by_value(cases: Cases, key: str, value: str) -> IntArray:
    """Return the indices of the `cases` whose `key` equals `value`, in any of their matches."""
    if (clusters := list_clusters(cases, key)) is None:
        return (get_key_values(cases, key) == value).arg_true().to_numpy()
    positions = clusters.filter("is_hit", value=value)["position"].unique().sort().to_numpy()
    return cases.spans.contains_any(Spans.from_positions(positions)).nonzero()[0]


def get_key_values(cases: Cases, key: str) -> pl.Series:
    """Return the value of `key` for each of `cases`, joining its tokens' values with spaces."""
    store, (kind, colon, argument) = cases.store, key.partition(":")
    if kind == GOLD_PREFIX and colon:
        return get_key_values(cases.to_gold(), argument)
    if key in LABEL_KEYS and (labels := cases.labels) is not None:
        return labels[key]
    if key == WORD and (phrases := cases.phrases) is not None:
        return phrases
    if key in columns.list_attribute_names(store):
        return _join_token_values(cases, _resolve_column(store, key))
    if key in store.documents.fields or key == DOCUMENT_KEY:
        field = key if key in store.documents.fields else "id"
        return store.documents.table[field].fill_null("").gather(cases.documents)
    if kind in ("ending", "beginning") and colon:
        return _slice_affixes(get_key_values(cases, WORD), kind, argument)
    if kind in ("left", "right"):
        column = _resolve_column(store, argument or WORD)
        return _gather_values(column, *locate_neighbours(cases, kind, 1))
    name = f"{store.layers[-1]}_{LABEL}" if key == LABEL and store.layers else key
    if isinstance(column := _resolve_column(store, name, list_key_names(store)), TokenColumn):
        return _join_token_values(cases, column)
    return _gather_values(column, cases.starts, cases.spans.lengths > 0)


def get_token_column(store: Store, name: str) -> TokenColumn:
    if isinstance(column := _resolve_column(store, name), TokenColumn):
        return column
    raise KpqueryError(
        describe_unknown("token attribute", name, columns.list_attribute_names(store))
    )


def locate_neighbours(
    cases: Cases, side: str, distances: int | IntArray
) -> tuple[IntArray, BoolArray]:
    """Return the positions at `distances` on `side`, and the mask of those in the same document."""
    documents, occurs = cases.store.documents.spans, cases.spans.lengths > 0
    if side == "left":
        positions = cases.starts - distances
        return positions, occurs & (positions >= documents.starts.take(cases.documents))
    positions = cases.ends - 1 + distances
    return positions, occurs & (positions < documents.ends.take(cases.documents))


def _resolve_column(store: Store, name: str, choices: list[str] | None = None) -> Column:
    try:
        return columns.get_column(store, Name(name))
    except QueryError as error:
        cause = describe_unknown("key", name, choices) if choices else error.cause
        raise KpqueryError(cause) from None


def _slice_affixes(words: pl.Series, kind: str, length: str) -> pl.Series:
    if not (length.isascii() and length.isdigit() and 1 <= int(length[:9]) <= 99):
        raise KpqueryError(f"{kind} takes a length from 1 to 99, as in {kind}:2, got {length!r}")
    return words.str.tail(int(length)) if kind == "ending" else words.str.head(int(length))


def _gather_values(
    column: Column, positions: IntArray, mask: BoolArray, default: str | None = ""
) -> pl.Series:
    texts = column.lexicon.values.gather(column.get_ids(positions * mask))
    return pl.select(pl.when(pl.Series(mask)).then(texts).otherwise(pl.lit(default))).to_series()


def _join_token_values(cases: Cases, column: Column) -> pl.Series:
    lengths = cases.spans.lengths
    if (max_length := int(lengths.max(initial=1))) == 1:
        return _gather_values(column, cases.starts, lengths > 0)
    if max_length <= _MAX_CONCAT_TOKENS:
        texts = [
            _gather_values(column, cases.starts + i, lengths > i, None) for i in range(max_length)
        ]
        return pl.select(pl.concat_str(texts, separator=" ", ignore_nulls=True)).to_series()
    tokens = column.lexicon.values.gather(column.get_ids(concat_ranges(cases.starts, lengths)))
    table = pl.DataFrame({"case": repeat_run_indices(lengths), "value": tokens}).set_sorted("case")
    table = table.group_by("case").agg(pl.col("value").str.join(" "))
    return pl.repeat("", len(cases), eager=True).scatter(table["case"], table["value"])

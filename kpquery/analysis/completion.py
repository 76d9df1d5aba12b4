"""Completion of attribute names, structure names and values in a CQL or tree query."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
import regex

from kpquery.errors import QueryError
from kpquery.index.store import Store
from kpquery.options import Mode
from kpquery.query.engine import columns
from kpquery.query.engine.columns import Column
from kpquery.query.syntax.modes import detect_mode, escape_pattern
from kpquery.query.syntax.tokenizer import Lexeme, tokenize_cql
from kpquery.query.syntax.tree import Name
from kpquery.util.strings import normalize_nfc
lazy from kpquery.query.grew.completion import find_expectation

_MAX_COMPLETIONS = 12
_LAST_ALTERNATIVE = regex.compile(r'"(?:(?:\\.|[^"\\])*\|)?(?P<prefix>(?:\\\W|[^"\\|])*)')


@dataclass(frozen=True, slots=True)
class Completions:
    """Replacement `texts` for the query's characters from the offset `start` to the cursor."""

    start: int = 0
    texts: tuple[str, ...] = ()


def complete_query(store: Store, query: str, cursor: int) -> Completions:
    """Return the completions of `query` at the offset `cursor`, most frequent values first."""
    if detect_mode(query) is Mode.GREW:
        return _complete_request(store, query[:cursor])
    *lexemes, end = tokenize_cql(query[:cursor])
    if lexemes and (match := _LAST_ALTERNATIVE.fullmatch(lexemes[-1].text)):
        with suppress(QueryError):
            literal_prefix = normalize_nfc(regex.sub(r"\\(.)", r"\1", match["prefix"]))
            values = _find_values(_resolve_operand(store, lexemes[:-1]), literal_prefix)
            return _create_completions(match["prefix"], cursor, list(map(escape_pattern, values)))
    is_in_name = lexemes and lexemes[-1].kind == "NAME" and lexemes[-1].end == end.start
    prefix = lexemes.pop().text if is_in_name else ""
    match [lexeme.text for lexeme in lexemes]:
        case [*_, "<" | "</" | "within"] if "[" not in end.context:
            names = columns.list_structure_names(store)
        case [*_, "[" | "&" | "|" | "(" | "!" | "->" | "."] if "[" in end.context:
            names = [*columns.list_attribute_names(store), *columns.map_field_names(store)]
            names += columns.list_derived_names(store)
            names = [name for name in names if tokenize_cql(name)[0][:2] == ("NAME", name)]
        case _:
            names = []
    names = [name for name in names if name.startswith(prefix)]
    return _create_completions(prefix, cursor, names[:_MAX_COMPLETIONS])


def _complete_request(store: Store, text: str) -> Completions:
    prefix, names, feature, is_quoted, is_label = find_expectation(store, text)
    if not (feature and feature.attribute):
        texts = [name for name in names if name.startswith(prefix)]
        return _create_completions(prefix, len(text), texts[:_MAX_COMPLETIONS])
    column = columns.TokenColumn(feature.lexicon, feature.attribute)
    texts = []
    for value in _find_values(column, normalize_nfc(prefix)):
        escaped = regex.sub(r'["\\]', r"\\\g<0>", value)
        is_bare = regex.fullmatch(r"\w+(?:[:@]\w+)*" if is_label else "[A-Za-z0-9_]+", value)
        if value.isprintable() and value not in feature.absent_values:
            texts.append(escaped if is_quoted or is_bare else f'"{escaped}"')
    return _create_completions(prefix, len(text), texts)


def _create_completions(prefix: str, cursor: int, texts: list[str]) -> Completions:
    return Completions(cursor - len(prefix), tuple(text for text in texts if text != prefix))


def _resolve_operand(store: Store, lexemes: list[Lexeme]) -> Column:
    """Return the column that a string following `lexemes` is compared with."""
    if len(lexemes) < 2 or lexemes[-1].kind != "OPERATOR":
        return columns.get_column(store, Name("word"))
    tags = [second for first, second in pairwise(lexemes[:-2]) if first.kind == "<"]
    if tags and "<" in lexemes[-1].context and lexemes[-3].kind != "<":
        return columns.get_field_column(store, Name(tags[-1].text), Name(lexemes[-2].text))
    return columns.get_column(store, Name(lexemes[-2].text))


def _find_values(column: Column, prefix: str) -> list[str]:
    values = column.lexicon.values
    ids = (values.str.starts_with(prefix) & (values != "")).arg_true().to_numpy()
    table = pl.LazyFrame({"value": values.gather(ids), "count": np.take(column.counts, ids)})
    if not column.lexicon.is_sorted:
        table = table.group_by("value").sum()
    table = table.sort("count", "value", descending=[True, False]).head(_MAX_COMPLETIONS)
    return table.collect()["value"].to_list()

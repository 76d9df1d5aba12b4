"""Resolve a name in a query to a token attribute, a structure or a structure's field."""

from dataclasses import dataclass
from functools import cached_property
lazy from difflib import get_close_matches

import numpy as np
import polars as pl

from kpquery.errors import QueryError, describe_unknown
from kpquery.index.attribute import Attribute
from kpquery.index.heads import PARENT, has_heads
from kpquery.index.regions import MAIN_LAYER, Regions
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.query.engine.derived_attributes import (
    HEAD_PREFIX,
    build_head_attribute,
    extract_pair_values,
    map_pair_names,
)
from kpquery.query.engine.lexicon import ValueLexicon
from kpquery.query.syntax.tree import Name
from kpquery.util.arrays import IntArray

STEM = "stem"
_LOWERCASE_SOURCES = {"lc": "word", "lemma_lc": "lemma"}  # Sketch Engine's attribute names


@dataclass(frozen=True, eq=False)
class TokenColumn:
    """A token attribute. `lexicon` has a stored or derived value for each id of `attribute`."""

    lexicon: ValueLexicon
    attribute: Attribute

    @property
    def counts(self) -> IntArray:
        return self.attribute.counts

    def get_ids(self, positions: IntArray) -> IntArray:
        return self.attribute.ids.take(positions)


@dataclass(frozen=True, eq=False)
class FieldColumn:
    """A structure's field. `lexicon` has one value per region, then "" for uncovered tokens."""

    lexicon: ValueLexicon
    spans: Spans

    @property
    def counts(self) -> IntArray:
        return np.append(self.spans.lengths, 0)

    def get_ids(self, positions: IntArray) -> IntArray:
        """Return the index of the first region that contains each of `positions`."""
        indices = self._cumulative_max_ends.searchsorted(positions, "right")
        is_inside = np.append(self.spans.starts, 0).take(indices) <= positions
        return np.where(is_inside, indices, len(self.spans))

    @cached_property
    def _cumulative_max_ends(self) -> IntArray:
        return np.maximum.accumulate(self.spans.ends)


Column = TokenColumn | FieldColumn


def list_attribute_names(store: Store) -> list[str]:
    return list(dict.fromkeys([*store.attributes, STEM]))


def resolve_stored_attributes(store: Store, names: set[str]) -> set[str]:
    """Return the attributes of `store` that a query reads if it references `names`."""
    return {source for name in names for source in _list_sources(store, name)}


def list_derived_names(store: Store) -> list[str]:
    """Return the names of the pairs in FEATS and MISC, and of the head's attributes."""
    head_names = [HEAD_PREFIX + name for name in store.attributes] if has_heads(store) else []
    return [*map_pair_names(store), *head_names]


def _list_sources(store: Store, name: str) -> list[str]:
    if name in store.attributes:
        return [name]
    if name.startswith(HEAD_PREFIX) and has_heads(store):
        return [PARENT, *_list_sources(store, name.removeprefix(HEAD_PREFIX))]
    source = _LOWERCASE_SOURCES.get(name) or map_pair_names(store).get(name, "")
    return [source] if source in store.attributes else []


def list_structure_names(store: Store) -> list[str]:
    names = [name for name in store.structures if not name.startswith("#")]
    return list(dict.fromkeys([*names, MAIN_LAYER] if store.layers else names))


def get_regions(store: Store, name: Name) -> Regions:
    valid_names = list_structure_names(store)
    if name.text not in valid_names:
        raise QueryError(describe_unknown("structure", name.text, valid_names), name.offset)
    return store.structures[name.text if name.text in store.structures else store.layers[-1]]


def map_field_names(store: Store) -> dict[str, tuple[str, str]]:
    """Map each field's CQP name, such as `doc_id`, to its (structure, field) pair."""
    return {
        f"{structure}_{field}": (structure, field)
        for structure in list_structure_names(store)
        for field in get_regions(store, Name(structure)).fields
    }


def get_column(store: Store, name: Name) -> Column:
    return store.get_or_compute(("query_column", name.text), lambda: _build_column(store, name))


def get_field_column(store: Store, structure: Name, field: Name) -> FieldColumn:
    regions = get_regions(store, structure)
    if field.text not in regions.fields:
        cause = describe_unknown(f"<{structure.text}> field", field.text, regions.fields)
        raise QueryError(cause, field.offset)

    def build_column() -> FieldColumn:
        values = pl.concat([regions.table[field.text].fill_null(""), pl.Series([""])])
        return FieldColumn(ValueLexicon(values), regions.spans)

    return store.get_or_compute(("query_field_column", structure.text, field.text), build_column)


def _build_column(store: Store, name: Name) -> Column:
    if attribute := store.attributes.get(name.text):
        return TokenColumn(ValueLexicon(attribute.lexicon, is_sorted=True), attribute)
    if name.text == STEM:
        return TokenColumn(ValueLexicon(store.word_forms.stems), store.word)
    if attribute := store.attributes.get(_LOWERCASE_SOURCES.get(name.text, "")):
        return TokenColumn(ValueLexicon(attribute.lexicon.str.to_lowercase()), attribute)
    if field := map_field_names(store).get(name.text):
        return get_field_column(store, *map(Name, field))
    if source := map_pair_names(store).get(name.text):
        attribute = store.attributes[source]
        return TokenColumn(ValueLexicon(extract_pair_values(attribute, name.text)), attribute)
    if name.text.startswith(HEAD_PREFIX) and has_heads(store):
        column = get_column(store, Name(name.text.removeprefix(HEAD_PREFIX), name.offset))
        if isinstance(column, TokenColumn):
            attribute = build_head_attribute(store, column.lexicon.values, column.attribute)
            return TokenColumn(ValueLexicon(attribute.lexicon, is_sorted=True), attribute)
    valid_names = [*list_attribute_names(store), *map_field_names(store)]
    valid_names += get_close_matches(name.text, list_derived_names(store))
    raise QueryError(describe_unknown("attribute", name.text, valid_names), name.offset)

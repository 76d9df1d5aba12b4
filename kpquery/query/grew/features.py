"""The features of nodes, edges and sentences, under the names that Grew gives them."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD, Attribute
from kpquery.index.heads import PARENT
from kpquery.index.regions import COMMENTS
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.query.engine import columns
from kpquery.query.engine.derived_attributes import map_pair_names
from kpquery.query.engine.lexicon import ValueLexicon
from kpquery.query.grew.forest import Forest
from kpquery.query.grew.request import LABEL, FeatureTest
from kpquery.query.syntax.tree import Name
from kpquery.util.arrays import BoolArray, IntArray

FORM = "form"
DEPREL = "deprel"
SENTENCE_ID = "sent_id"
ANCHOR_FORM = "__0__"

_NON_FEATURES = (WORD, DEPREL, PARENT, "feats", "misc")
# The part of a label such as `nsubj:pass`, or `comp:obj@lvc` in SUD, that each edge feature holds.
_LABEL_PARTS = {
    LABEL: r"(.+)",
    "1": r"^([^:@]+)",
    "2": r"^[^:@]*:([^:@]+)",
    "3": r"^[^:@]*:[^:@]*:([^@]+)",
    "deep": r"@(.+)",
}


class Owner(Enum):
    NODE = "feature"
    EDGE = "edge feature"
    SENTENCE = "sentence comment"


@dataclass(frozen=True, eq=False)
class Feature:
    """A value for each id of `attribute` or, without one, for each sentence of the corpus.

    An edge is identified by its dependent. The id after the last one is the anchor's.
    """

    lexicon: ValueLexicon
    absent_values: tuple[str, ...] = ("",)
    attribute: Attribute | None = None
    anchor_value: str | None = None

    @cached_property
    def values(self) -> pl.Series:
        """The value of each id, or null where the feature is absent."""
        values = pl.concat([self.lexicon.values, pl.Series([self.anchor_value], dtype=pl.String)])
        return values.replace(list(self.absent_values), None)

    @cached_property
    def presence_mask(self) -> BoolArray:
        return self.values.is_not_null().to_numpy()

    @cached_property
    def distinct_values(self) -> list[str]:
        return self.values.drop_nulls().unique().sort().to_list()

    def get_ids(self, forest: Forest, nodes: IntArray) -> IntArray:
        if self.attribute is None:
            return forest.get_sentence_indices(nodes) + int(forest.sentence_slice.start)
        ids = self.attribute.ids.take(forest.to_positions(nodes)).astype(np.intp)
        ids[nodes >= forest.word_count] = len(self.lexicon)
        return ids

    def match_values(self, test: FeatureTest, job: Job) -> BoolArray:
        """Return the mask of the ids that pass `test`, without its fallback."""
        if not test.patterns:
            return self.presence_mask != test.is_negated
        mask = np.zeros(len(self.presence_mask), bool)
        for pattern in test.patterns:
            if pattern.literal:
                mask |= self.values.eq_missing(pattern.source).to_numpy()
                continue
            mask[:-1] |= self.lexicon.match_pattern(pattern, job)
            if self.anchor_value:
                anchor_lexicon = ValueLexicon(pl.Series([self.anchor_value]), is_sorted=True)
                mask[-1:] |= anchor_lexicon.match_pattern(pattern, job)
        return self.presence_mask & (mask != test.is_negated)


def list_feature_names(store: Store, owner: Owner) -> list[str]:
    if owner is Owner.EDGE:
        return list(_LABEL_PARTS)
    if owner is Owner.SENTENCE:
        return store.get_or_compute((list_feature_names, owner), lambda: _list_comment_keys(store))
    attributes = (name for name in store.attributes if name not in _NON_FEATURES)
    return list(dict.fromkeys([FORM, *attributes, *map_pair_names(store)]))


def get_feature(store: Store, owner: Owner, name: str) -> Feature:
    """Return the feature `name`, which is absent everywhere if the corpus does not have it."""
    return store.get_or_compute((Feature, owner, name), lambda: _build_feature(store, owner, name))


def _build_feature(store: Store, owner: Owner, name: str) -> Feature:
    if owner is Owner.SENTENCE:
        return Feature(ValueLexicon(_extract_comment_values(store, name).fill_null("")))
    if owner is Owner.EDGE and (labels := store.attributes.get(DEPREL)):
        values = labels.lexicon.str.extract(_LABEL_PARTS[name]).fill_null("")
        return Feature(ValueLexicon(values), attribute=labels)
    if owner is Owner.EDGE or name not in list_feature_names(store, owner):
        parents = store.attributes[PARENT]
        values = pl.repeat("", len(parents.lexicon), eager=True)
        return Feature(ValueLexicon(values), attribute=parents)
    column = columns.get_column(store, Name(WORD if name == FORM else name))
    assert isinstance(column, columns.TokenColumn)
    if name == FORM:
        return Feature(column.lexicon, attribute=column.attribute, anchor_value=ANCHOR_FORM)
    absent_values = ("", "_") if name in store.attributes else ("",)
    return Feature(column.lexicon, absent_values, column.attribute)


def _get_comments(store: Store) -> pl.Series:
    missing = pl.repeat(None, len(store.sentences), dtype=pl.String, eager=True)
    return store.sentences.table.get_column(COMMENTS, default=missing)


def _list_comment_keys(store: Store) -> list[str]:
    prefixes = _get_comments(store).str.extract_all(r"(?m)^#[ \t]*[^=\n]+=").explode().drop_nulls()
    keys = prefixes.unique().str.strip_chars("#= \t").sort()
    fields = (SENTENCE_ID if name == "id" else name for name in store.sentences.fields)
    return list(dict.fromkeys([*fields, *keys]))


def _extract_comment_values(store: Store, key: str) -> pl.Series:
    if (field := "id" if key == SENTENCE_ID else key) in store.sentences.fields:
        values = store.sentences.table[field]
    else:
        values = _get_comments(store).str.extract(rf"(?m)^#[ \t]*{re.escape(key)}[ \t]*=(.*)$")
    return values.str.strip_chars().str.normalize("NFC")

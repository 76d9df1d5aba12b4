"""The labels of a token attribute, or of one morphological feature."""

import polars as pl

from kpquery.annotations.labels import Labels
from kpquery.index.attribute import WORD
from kpquery.index.store import Store

FEATS = "feats"
LEMMA = "lemma"
PARENT = "parent"  # the signed offset from a word to its head
MISSING_VALUE = "_"


def list_label_attributes(store: Store) -> list[str]:
    """Return the attributes that can be scored. A head's offset depends on the tokenization."""
    return [name for name in store.attributes if name not in (WORD, PARENT)]


def list_features(store: Store) -> list[str]:
    if FEATS not in store.attributes:
        return []
    pairs = store.attributes[FEATS].lexicon.str.split("|").explode()
    return pairs.str.extract("^([^=]+)=").drop_nulls().unique().sort().to_list()


def load_attribute(store: Store, name: str) -> Labels:
    """Return each token's value of the attribute `name`, which is `_` where it has none."""
    if (attribute := store.attributes.get(name)) is None:
        return Labels(pl.Series([MISSING_VALUE]), Labels.from_constant(store.token_count).ids)
    lexicon = attribute.lexicon.replace("", MISSING_VALUE)
    if name == FEATS:
        lexicon = lexicon.str.split("|").list.sort().list.join("|")
    return Labels(lexicon, attribute.ids)


def load_feature(store: Store, name: str) -> Labels:
    """Return each token's value of the feature `name`, which is null where it has none."""
    pattern = rf"(?:^|\|){pl.escape_regex(name)}=([^|]+)"
    return load_attribute(store, FEATS).map_values(lambda feats: feats.str.extract(pattern))

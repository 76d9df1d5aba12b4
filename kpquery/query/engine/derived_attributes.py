"""Attributes that are computed from stored ones: pairs of FEATS and MISC, and those of the head."""

import numpy as np
import polars as pl

from kpquery.index.attribute import Attribute, MemoryAttribute
from kpquery.index.heads import get_heads
from kpquery.index.store import Store

HEAD_PREFIX = "p_"
_PAIR_ATTRIBUTES = ("feats", "misc")  # in order of priority


def map_pair_names(store: Store) -> dict[str, str]:
    """Map each name in a `Name=Value` pair to the attribute that has it."""

    def collect_names() -> dict[str, str]:
        sources: dict[str, str] = {}
        for source in filter(store.attributes.__contains__, _PAIR_ATTRIBUTES):
            names = _split_pairs(store.attributes[source])["name"].unique().sort()
            sources |= {name: source for name in names if name not in sources}
        return sources

    return store.get_or_compute(map_pair_names, collect_names)


def extract_pair_values(attribute: Attribute, name: str) -> pl.Series:
    """Return the value of the pair `name` for each id of `attribute`, or "" if it has none."""
    pairs = _split_pairs(attribute).filter(pl.col("name") == name).unique("index", keep="first")
    return pl.repeat("", len(attribute.lexicon), eager=True).scatter(pairs["index"], pairs["value"])


def build_head_attribute(store: Store, values: pl.Series, attribute: Attribute) -> Attribute:
    """Give each token its head's item of `values`, which has one per id, or "" if it has none."""
    codes = np.full(store.token_count, len(values), np.min_scalar_type(len(values)))
    for shard in store.shards:
        heads = get_heads(store, positions := np.arange(shard.start, shard.end))
        has_head = (heads >= 0) & (heads != positions)
        np.copyto(codes[shard.start : shard.end], attribute.ids.take(heads), where=has_head)
    return MemoryAttribute(pl.concat([values, pl.Series([""])]), codes)


def _split_pairs(attribute: Attribute) -> pl.DataFrame:
    table = attribute.lexicon.str.split("|").to_frame("pair").with_row_index().explode("pair")
    parts = table["pair"].str.splitn("=", 2).struct.rename_fields(["name", "value"]).struct.unnest()
    # A layered feature, `Number[psor]`, is named as in Grew.
    names = parts["name"].str.replace(r"^(\w+)\[(\w+)\]$", "${1}__${2}")
    return table.select("index", name=names, value=parts["value"]).drop_nulls()

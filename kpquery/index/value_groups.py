"""Groups of an attribute's values that queries often select together, and that have a bitset.

A group is the values with one `|`-separated member, such as `Case=Gen`, or with one last character.
"""

import numpy as np
import polars as pl

from kpquery.util.arrays import IntArray

_MAX_GROUPS = 16
_MIN_GROUP_FRACTION = 1 / 40  # of the tokens, in values that have no bitset of their own
MIN_OPEN_LEXICON_SIZE = 5000  # a smaller lexicon is a tag set
_MIN_TOKENS = 1 << 21  # scanning fewer takes no noticeable time


def find_value_groups(lexicon: pl.Series, rare_counts: IntArray, token_count: int) -> IntArray:
    """Return for each value the flags of its groups. Bit 0 is the largest group."""
    flags = np.zeros(len(lexicon), np.uint16)
    if token_count < _MIN_TOKENS:
        return flags
    table = pl.DataFrame({"key": lexicon, "count": rare_counts}).with_row_index()
    if rare_counts[lexicon.str.contains("=", literal=True).to_numpy()].sum() > token_count / 10:
        table = table.with_columns(pl.col("key").str.split("|")).explode("key")
    elif len(lexicon) >= MIN_OPEN_LEXICON_SIZE:
        table = table.with_columns(pl.col("key").str.tail(1))
    else:
        return flags
    groups = table.group_by("key").agg("index", pl.col("count").sum())
    groups = groups.filter(pl.col("count") > token_count * _MIN_GROUP_FRACTION)
    largest = groups.sort("count", "key", descending=True).head(_MAX_GROUPS)
    for bit, value_ids in enumerate(largest["index"]):
        flags[value_ids.to_numpy()] |= 1 << bit
    return flags

"""Frequency tables of cases, grouped by a key."""

import polars as pl

from kpquery.analysis.group_keys import get_key_values, list_clusters
from kpquery.annotations.cases import Cases


def compute_frequencies(cases: Cases, key: str) -> pl.DataFrame:
    """Return the columns `value`, `count` and `share` for `key`, by descending count."""
    if (clusters := list_clusters(cases, key)) is None:
        counts = count_by_key(cases, key, "count")
    else:
        counts = clusters.group_by("value").agg(pl.col("count").sum())
    counts = counts.sort("count", "value", descending=[True, False])
    return counts.with_columns(share=pl.col("count") / pl.col("count").sum())


def count_by_key(cases: Cases, key: str, count_column: str) -> pl.DataFrame:
    counts = get_key_values(cases, key).rename("value").value_counts(name=count_column)
    return counts.cast({count_column: pl.Int64})

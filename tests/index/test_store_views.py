"""A view of a store with attributes that are held in memory."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl

import kpquery
from kpquery.annotations.query import Query
from kpquery.jobs import Job


def test_a_query_reads_an_added_attribute():
    store = kpquery.open(Path(__file__).parents[2] / "examples/tiny.vrt").store
    codes = np.arange(store.token_count) % 3
    view = store.with_attributes({"guess": (pl.Series(["z", "a", "z"]), codes)})
    for candidate in (view, pickle.loads(pickle.dumps(view))):
        hits = Query(candidate, '[guess="a"]').collect_hits(Job())
        assert hits.starts.tolist() == list(range(1, store.token_count, 3))
    assert "guess" not in store.attributes

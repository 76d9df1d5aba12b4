"""Compile a clustering key into a function from matches to their values."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kpquery.jobs import Job
from kpquery.query.grew import conditions, request
from kpquery.query.grew.binding import BoundBlock
from kpquery.query.grew.conditions import FeatureReader, Matches
from kpquery.query.grew.features import Owner, get_feature
from kpquery.query.grew.joins import ForestSearch
from kpquery.query.grew.planner import plan_block

type KeyFunction = Callable[[ForestSearch, Matches], pl.Series]

UNDEFINED = "__undefined__"
NO_EDGE = "__none__"


def compile_key(key: request.ClusteringKey, pattern: BoundBlock, job: Job) -> KeyFunction:
    match key:
        case tuple():
            return _compile_tuple([compile_key(item, pattern, job) for item in key])
        case request.OrderKey(names):
            return _compile_order(list(map(pattern.resolve_node, names)))
        case request.EdgeKey(head, dependent):
            labels = get_feature(pattern.vocabulary.store, Owner.EDGE, request.LABEL)
            edge = conditions.require_edge(*map(pattern.resolve_node, (head, dependent)))
            read_labels = _compile_reader(FeatureReader(dependent.text, (labels,)))
            return lambda search, matches: read_labels(search, matches).set(
                pl.Series(~edge.test_matches(search.forest, matches)), NO_EDGE
            )
        case request.Extension(clauses):
            plan = plan_block(BoundBlock(clauses, pattern.vocabulary, job, pattern))
            answers = pl.Series(["No", "Yes"])
            return lambda search, matches: answers.gather(
                search.test_extension(matches, plan).astype(np.uint32)
            )
    if distance := pattern.bind_distance(key):
        _, operand = distance
        return lambda search, matches: pl.Series(operand(search.forest, matches)).cast(pl.String)
    assert isinstance(key, request.Reference)
    return _compile_reader(pattern.bind_reference(key))


def _compile_reader(reader: FeatureReader) -> KeyFunction:
    values = reader.concat_values().fill_null(UNDEFINED)
    return lambda search, matches: values.gather(reader.get_ids(search.forest, matches))


def _compile_order(names: list[str]) -> KeyFunction:
    def compute_values(search: ForestSearch, matches: Matches) -> pl.Series:
        offsets = np.stack([search.forest.get_offsets(matches[name]) for name in names])
        columns = map(pl.Series(names).gather, offsets.argsort(axis=0, kind="stable"))
        return pl.select(pl.concat_str(columns, separator=" << ")).to_series()

    return compute_values


def _compile_tuple(items: list[KeyFunction]) -> KeyFunction:
    def compute_values(search: ForestSearch, matches: Matches) -> pl.Series:
        joined = pl.concat_str((item(search, matches) for item in items), separator=", ")
        return pl.select(pl.format("({})", joined)).to_series()

    return compute_values

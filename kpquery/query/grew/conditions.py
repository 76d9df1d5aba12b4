"""Tests on a table of partial matches."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
import polars as pl

from kpquery.index.store import Store
from kpquery.query.grew.features import Feature
from kpquery.query.grew.forest import Forest
from kpquery.query.grew.node_filters import NodeFilter
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets

type Matches = dict[str, IntArray]  # for each name, its node in each match
type Operand = Callable[[Forest, Matches], IntArray]
type Edge = tuple[str, str]  # the names of the head and the dependent

SENTENCE = "#sentence$"  # stands for any name in a test of the sentence
COMPARISONS: dict[str, Callable[[IntArray, IntArray | int], BoolArray]] = {
    "=": operator.eq, "<>": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Condition:
    """A test that can run as soon as `names` are bound."""

    names: Sequence[str]
    test_matches: Callable[[Forest, Matches], BoolArray] = field(repr=False)


@dataclass(frozen=True, slots=True)
class FeatureReader:
    """Reads the first of `features` that exists on the node or edge of `name`."""

    name: str
    features: tuple[Feature, ...]

    def get_ids(self, forest: Forest, matches: Matches) -> IntArray:
        """Return indices into the concatenated values of the features."""
        nodes = get_nodes(matches, self.name)
        offsets = compute_offsets(np.array([len(feature.values) for feature in self.features]))
        ids = self.features[-1].get_ids(forest, nodes) + offsets[-2]
        for feature, offset in zip(self.features[-2::-1], offsets[-3::-1], strict=True):
            own_ids = feature.get_ids(forest, nodes)
            ids = np.where(feature.presence_mask.take(own_ids), own_ids + offset, ids)
        return np.asarray(ids)

    def concat_values(self) -> pl.Series:
        return pl.concat([feature.values for feature in self.features])


def get_nodes(matches: Matches, name: str) -> IntArray:
    return next(iter(matches.values())) if name == SENTENCE else matches[name]


def count_matches(matches: Matches) -> int:
    return len(get_nodes(matches, SENTENCE))


def compute_distances(edge: Edge, is_signed: bool, forest: Forest, matches: Matches) -> IntArray:
    left, right = (forest.get_offsets(matches[name]) for name in edge)
    return right - left if is_signed else np.abs(right - left)


def require_filter(name: str, node_filter: NodeFilter) -> Condition:
    return Condition([name], lambda forest, matches: node_filter.test_nodes(forest, matches[name]))


def require_distinct(name: str, others: Sequence[str]) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        return reduce(operator.and_, (matches[name] != matches[other] for other in others))

    return Condition([name, *others], test_matches)


def require_edge(head: str, dependent: str) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        return np.equal(forest.get_heads(matches[dependent]), matches[head])

    return Condition([head, dependent], test_matches)


def require_head(name: str) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        return np.not_equal(forest.get_heads(matches[name]), forest.no_node)

    return Condition([name], test_matches)


def require_dependent(name: str, dependents: NodeFilter) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        is_head = np.zeros(forest.no_node + 1, bool)
        is_head[forest.get_heads(dependents.list_nodes(forest))] = True
        return is_head.take(matches[name])

    return Condition([name], test_matches)


def require_dominance(ancestor: str, descendant: str) -> Condition:
    """Require a path of any length. Injectivity excludes the empty one, unless a name has `$`."""

    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        mask: BoolArray = matches[ancestor] == matches[descendant]
        for indices, nodes in forest.iter_ancestors(matches[descendant]):
            mask[indices[nodes == matches[ancestor].take(indices)]] = True
        return mask

    return Condition([ancestor, descendant], test_matches)


def require_comparison(
    names: Sequence[str], left: Operand, symbol: str, right: Operand | int
) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        right_values = right if isinstance(right, int) else right(forest, matches)
        return COMPARISONS[symbol](left(forest, matches), right_values)

    return Condition(names, test_matches)


def require_distance(edge: Edge, symbol: str, distance: int) -> Condition:
    return require_comparison(edge, partial(compute_distances, edge, True), symbol, distance)


def require_equality(
    store: Store, left: FeatureReader, symbol: str, right: FeatureReader
) -> Condition:
    """Require that both features exist, and compare their values."""

    def encode_values() -> tuple[IntArray, IntArray]:
        values = left.concat_values()
        is_same = left.features == right.features
        all_values = values if is_same else pl.concat([values, right.concat_values()])
        codes = all_values.rank("dense").fill_null(0).to_numpy()
        return codes[: len(values)], codes[0 if is_same else len(values) :]

    key = (require_equality, left.features, right.features)
    left_table, right_table = store.get_or_compute(key, encode_values)

    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        left_codes = left_table.take(left.get_ids(forest, matches))
        right_codes = right_table.take(right.get_ids(forest, matches))
        return COMPARISONS[symbol](left_codes, right_codes) & (left_codes > 0) & (right_codes > 0)

    return Condition([left.name, right.name], test_matches)


def require_inside(name: str, edge: Edge) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        start, end = _compute_extents(edge, forest, matches)
        offsets = forest.get_offsets(matches[name])
        return (start < offsets) & (offsets < end)

    return Condition([name, *edge], test_matches)


def require_edge_relation(left: Edge, symbol: str, right: Edge) -> Condition:
    """As in Grew, the four relations are exclusive, and `>>` holds for equal extents."""

    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        left_start, left_end = _compute_extents(left, forest, matches)
        right_start, right_end = _compute_extents(right, forest, matches)
        is_disjoint = (left_end <= right_start) | (right_end <= left_start)
        covers = (left_start <= right_start) & (right_end <= left_end)
        is_covered = (right_start <= left_start) & (left_end <= right_end) & ~covers
        masks = {"<>": is_disjoint, ">>": covers, "<<": is_covered}
        return masks[symbol] if symbol in masks else ~(is_disjoint | covers | is_covered)

    return Condition([*left, *right], test_matches)


def require_sentence(flag_sentences: Callable[[Forest], BoolArray]) -> Condition:
    def test_matches(forest: Forest, matches: Matches) -> BoolArray:
        indices = forest.get_sentence_indices(get_nodes(matches, SENTENCE))
        return flag_sentences(forest).take(indices)

    return Condition([], test_matches)


def _compute_extents(edge: Edge, forest: Forest, matches: Matches) -> tuple[IntArray, IntArray]:
    head, dependent = (forest.get_offsets(matches[name]) for name in edge)
    return np.minimum(head, dependent), np.maximum(head, dependent)

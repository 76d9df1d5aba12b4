"""Gradient-boosted trees, trained by LightGBM and evaluated with bitmask lookup tables.

Evaluation follows QuickScorer (Lucchese et al., 2015): each leaf is a bit, each feature value
clears the unreachable leaves, and the lowest remaining bit is the exit leaf. This is faster than
LightGBM's prediction, and avoids importing LightGBM during extraction.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import lightgbm

from kpquery.extraction.candidates import Columns
from kpquery.extraction.model_format import FeatureList, ModelArrays, get_valid_array
from kpquery.jobs import Job
from kpquery.util.arrays import BoolArray, FloatArray, IntArray

MAX_LEAVES = 16
SCORE_SCALE = 1 << 16  # fixed-point scores make sums independent of the summation order

_LEVEL_COUNT = 256
_ALL_LEAVES = (1 << MAX_LEAVES) - 1
_BATCH_CELLS = 1 << 18  # examples × trees
_MAX_TREES = 5000


def quantize_features(columns: Columns, features: FeatureList) -> IntArray:
    """Return a uint8 matrix, one row per feature, with 8 levels per octave from 2**-16 to 2**16.

    Smaller values, including negative ones, map to level 0, so a signed feature must be shifted.
    """
    bits = np.array([columns[name] for name, _ in features], np.float32).view(np.int32)
    bits >>= 20
    bits -= (127 - 16) * 8
    return bits.clip(0, _LEVEL_COUNT - 1, out=bits).astype(np.uint8)


@dataclass(frozen=True)
class Forest:
    """One row per tree. A split applies its leaf mask if its feature exceeds its threshold."""

    features: IntArray
    thresholds: IntArray
    masks: IntArray
    leaves: IntArray

    @classmethod
    def from_training(
        cls, matrix: IntArray, labels: BoolArray, params: dict[str, Any], job: Job
    ) -> Self:
        defaults = {"objective": "binary", "num_leaves": MAX_LEAVES, "verbose": -1, "seed": 1}
        defaults |= {"deterministic": True, "force_col_wise": True, "num_threads": 1}
        dataset = lightgbm.Dataset(matrix.T.astype(np.float32), labels)

        def report_progress(state: Any) -> None:
            job.report_progress("Training", state.iteration / state.end_iteration)

        booster = lightgbm.train(defaults | params, dataset, callbacks=[report_progress])
        forest = cls.from_dump(booster.dump_model())
        # scale_pos_weight multiplies the predicted odds; remove that bias.
        forest.leaves[0] -= round(np.log(params.get("scale_pos_weight", 1)) * SCORE_SCALE)
        return forest

    @classmethod
    def from_dump(cls, dump: dict[str, Any]) -> Self:
        trees = dump["tree_info"]
        splits = np.full((3, len(trees), MAX_LEAVES - 1), _ALL_LEAVES, np.uint16)
        splits[:2] = 0
        leaves = np.zeros((len(trees), MAX_LEAVES), np.int32)
        for index, tree in enumerate(trees):
            tree_splits, tree_leaves = _flatten_tree(tree["tree_structure"], 0)
            splits[:, index, : len(tree_splits)] = np.reshape(tree_splits, (-1, 3)).T
            leaves[index, : len(tree_leaves)] = tree_leaves
        return cls(splits[0], splits[1], splits[2], leaves)

    @classmethod
    def from_arrays(cls, arrays: ModelArrays, names: tuple[str, str], feature_count: int) -> Self:
        splits_name, leaves_name = names
        features, thresholds, masks = get_valid_array(arrays, splits_name, "u2", 3)
        leaves = get_valid_array(arrays, leaves_name, "i4", 2)
        has_shape = leaves.shape[1] == MAX_LEAVES and features.shape == leaves[:, 1:].shape
        is_in_range = features.max() < feature_count and thresholds.max() < _LEVEL_COUNT
        if not (has_shape and is_in_range and len(leaves) <= _MAX_TREES):
            raise ValueError(f"{splits_name} or {leaves_name} has an invalid shape or value")
        return cls(features, thresholds, masks, leaves)

    def to_arrays(self, names: tuple[str, str]) -> ModelArrays:
        splits = np.stack([self.features, self.thresholds, self.masks])
        return dict(zip(names, (splits, self.leaves), strict=True))

    @cached_property
    def lookup_tables(self) -> IntArray:
        """The bitmask of reachable leaves, indexed by feature, level and tree."""
        shape = int(self.features.max()) + 1, _LEVEL_COUNT + 1, len(self.leaves)
        tables, trees = np.full(shape, _ALL_LEAVES, np.uint16), np.arange(len(self.leaves))[:, None]
        np.bitwise_and.at(tables, (self.features, self.thresholds + 1, trees), self.masks)
        for level in range(1, _LEVEL_COUNT):
            tables[:, level] &= tables[:, level - 1]
        return tables

    def predict_scores(self, matrix: IntArray) -> IntArray:
        """Return the log odds × SCORE_SCALE of each column of the quantized `matrix`."""
        step = _BATCH_CELLS // len(self.leaves)
        starts = range(0, max(matrix.shape[1], 1), step)
        return np.hstack([self._predict_batch(matrix[:, start : start + step]) for start in starts])

    def _predict_batch(self, matrix: IntArray) -> IntArray:
        reachable = self.lookup_tables[0].take(matrix[0], axis=0)
        buffer = np.empty_like(reachable)
        for table, levels in zip(self.lookup_tables[1:], matrix[1:], strict=False):
            reachable &= table.take(levels, axis=0, out=buffer, mode="clip")
        reachable ^= np.subtract(reachable, 1, out=buffer)  # the lowest set bit and all below it
        exit_leaves = np.bitwise_count(reachable) + np.arange(-1, self.leaves.size - 1, MAX_LEAVES)
        return np.asarray(self.leaves.take(exit_leaves, mode="clip").sum(axis=1, dtype=np.int32))


def to_probabilities(scores: IntArray) -> FloatArray:
    return np.asarray(1 / (1 + np.exp(-(scores / SCORE_SCALE).clip(-50, 50))))


def _flatten_tree(node: dict[str, Any], first_leaf: int) -> tuple[list[list[int]], list[int]]:
    """Return the splits under `node`, and its leaf values from left to right."""
    if "leaf_value" in node:
        return [], [round(node["leaf_value"] * SCORE_SCALE)]
    left_splits, left_leaves = _flatten_tree(node["left_child"], first_leaf)
    right_splits, right_leaves = _flatten_tree(node["right_child"], first_leaf + len(left_leaves))
    mask = _ALL_LEAVES ^ ((1 << len(left_leaves)) - 1 << first_leaf)
    split = [node["split_feature"], int(node["threshold"]), mask]
    return [split, *left_splits, *right_splits], left_leaves + right_leaves

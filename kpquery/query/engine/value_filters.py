"""Filters that test the values of token attributes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from kpquery.index.attribute import Attribute
from kpquery.index.bitset import Bitset
from kpquery.index.store import Shard
from kpquery.query.engine.columns import Column, TokenColumn
from kpquery.query.engine.filters import LabelPositions, TokenFilter, scan_chunks
from kpquery.query.syntax.tree import CURRENT
from kpquery.util.arrays import (
    BoolArray,
    IntArray,
    find_consecutive_ranges,
    isin_sorted,
    sort_unique,
)

_MAX_POSTINGS_FRACTION = 1 / 40  # of the corpus; above it, scanning the ids is faster
_MAX_COMPARED_BYTES = 12  # id ranges times id size; above it, a table lookup is faster


class _IndexLookup(NamedTuple):
    """The parts of an attribute's index whose union is a set of values, or its complement."""

    group_bits: list[int]
    frequent_ids: IntArray
    other_ids: IntArray  # these have only postings


class TokenValueFilter(TokenFilter):
    """Pass if `value_mask` selects the token's value of `attribute`."""

    def __init__(self, attribute: Attribute, value_mask: BoolArray) -> None:
        self._attribute, self._value_mask = attribute, value_mask
        self._value_ids = value_mask.nonzero()[0]
        self.selectivity = self._measure_fraction(self._value_ids)
        self._is_inverted = self.selectivity > 1 / 2

    @cached_property
    def requires_scan(self) -> bool:
        return self._measure_fraction(self._lookup.other_ids) > _MAX_POSTINGS_FRACTION

    @cached_property
    def is_listed(self) -> bool:
        if len(self._value_ids) == 1 and self._attribute.has_postings(int(self._value_ids[0])):
            return True
        return self._lookup.other_ids is self._value_ids and not self.requires_scan

    @cached_property
    def _lookup(self) -> _IndexLookup:
        attribute, mask = self._attribute, self._value_mask
        ids, usable_flags = (~mask).nonzero()[0] if self._is_inverted else self._value_ids, 0
        if min(self.selectivity, 1 - self.selectivity) > _MAX_POSTINGS_FRACTION:
            flags, other_flags = (
                attribute.group_flags.take(ids),
                attribute.group_flags * (mask == self._is_inverted),
            )
            usable_flags = int(np.bitwise_or.reduce(flags) & ~np.bitwise_or.reduce(other_flags))
            ids = ids[flags & usable_flags == 0]
        if len(frequent_ids := attribute.frequent_ids[isin_sorted(attribute.frequent_ids, ids)]):
            ids = ids[~isin_sorted(ids, frequent_ids)]
        bits = [bit for bit in range(usable_flags.bit_length()) if usable_flags >> bit & 1]
        return _IndexLookup(bits, frequent_ids, ids)

    def _measure_fraction(self, value_ids: IntArray) -> float:
        return int(self._attribute.counts.take(value_ids).sum()) / len(self._attribute.ids)

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        return self._value_mask.take(self._attribute.ids.take(labels[CURRENT]))

    def list_positions(self, shard: Shard) -> IntArray:
        if not self.is_listed:
            return super().list_positions(shard)
        return self._all_postings[shard.slice_positions(self._all_postings)]

    def compute_bitset(self, shard: Shard) -> Bitset:
        attribute, start, size = self._attribute, shard.start, shard.size
        if self.requires_scan:
            return scan_chunks(shard, lambda chunk: self._test_ids(attribute.ids[chunk]))
        group_bits, frequent_ids, other_ids = self._lookup
        bitsets = [attribute.get_bitset(value, start, size) for value in frequent_ids]
        bitsets += [attribute.get_group_bitset(bit, start, size) for bit in group_bits]
        if len(other_ids) or not bitsets:
            postings = self._all_postings if other_ids is self._value_ids else self._other_postings
            postings = postings[shard.slice_positions(postings)]
            bitsets.append(Bitset.from_positions(postings - start, size))
        return shard.tokens - reduce(or_, bitsets) if self._is_inverted else reduce(or_, bitsets)

    def _test_ids(self, ids: IntArray) -> BoolArray:
        if len(self._id_ranges) > _MAX_COMPARED_BYTES // ids.itemsize:
            return self._value_mask.take(ids, mode="wrap")
        # Subtraction wraps around below `first`, so one comparison tests both bounds.
        return reduce(or_, (ids - first <= stop - 1 - first for first, stop in self._id_ranges))

    @cached_property
    def _id_ranges(self) -> list[list[int]]:
        """The first ranges of selected ids. A prefix gives one."""
        ranges = np.stack(find_consecutive_ranges(self._value_ids), axis=1)
        return list(ranges[: _MAX_COMPARED_BYTES + 1].tolist())

    @cached_property
    def _all_postings(self) -> IntArray:
        return self._attribute.get_postings(self._value_ids)

    @cached_property
    def _other_postings(self) -> IntArray:
        return self._attribute.get_postings(self._lookup.other_ids)


class DeferredValueFilter(TokenFilter):
    """Test a value when a candidate first has it. `test_ids` returns the mask of ids that pass."""

    def __init__(self, attribute: Attribute, test_ids: Callable[[IntArray], BoolArray]) -> None:
        self._attribute, self._test_ids = attribute, test_ids
        self._is_tested, self._value_mask = np.zeros((2, len(attribute.lexicon)), bool)

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        ids = self._attribute.ids.take(labels[CURRENT])
        if len(new_ids := sort_unique(ids[~self._is_tested.take(ids)])):
            self._value_mask[new_ids] = self._test_ids(new_ids)
            self._is_tested[new_ids] = True  # last, as other threads read both arrays
        return self._value_mask.take(ids)


@dataclass(frozen=True)
class EqualityOperand:
    """One operand of an equality. `codes` maps its ids to an encoding shared by both operands."""

    column: Column
    label: str
    codes: IntArray | None = None

    def encode_ids(self, ids: IntArray) -> IntArray:
        return ids if self.codes is None else self.codes.take(ids)


@dataclass(eq=False)
class EqualityFilter(TokenFilter):
    operands: tuple[EqualityOperand, EqualityOperand]
    negated: bool

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        left, right = (
            operand.encode_ids(operand.column.get_ids(labels[operand.label]))
            for operand in self.operands
        )
        mask: BoolArray = left != right if self.negated else left == right
        for label in {operand.label for operand in self.operands} - {CURRENT}:
            mask &= labels[label] >= 0
        return mask

    def compute_bitset(self, shard: Shard) -> Bitset:
        left, right = self.operands
        if not (isinstance(left.column, TokenColumn) and isinstance(right.column, TokenColumn)):
            return super().compute_bitset(shard)
        left_ids, right_ids = left.column.attribute.ids, right.column.attribute.ids

        def compare_chunk(chunk: slice) -> BoolArray:
            compare = np.not_equal if self.negated else np.equal
            return np.asarray(
                compare(left.encode_ids(left_ids[chunk]), right.encode_ids(right_ids[chunk]))
            )

        return scan_chunks(shard, compare_chunk)

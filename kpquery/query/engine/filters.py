"""Token conditions compiled for one store. Positions are corpus-wide, and bitsets are a shard's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from operator import and_, or_

import numpy as np

from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.query.syntax.tree import CURRENT
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, sort_unique

LabelPositions = Mapping[str, IntArray]  # per label, a position for each candidate; -1 if unbound

MAX_SPARSE_FRACTION = 1 / 64  # of a shard; a smaller set is cheaper as an array than as a bitset
_CHUNK_SIZE = 1 << 17  # numpy widens ids before a lookup; this many fit in the CPU cache
_MAX_PROBE_FRACTION = 1 / 16  # of a shard; below it, reading only the candidates' ids is faster


class TokenFilter(ABC):
    """A set of positions, which can be probed, listed or packed, whichever is cheapest."""

    selectivity: float = 1.0  # an upper bound on the fraction of tokens that pass

    @cached_property
    def requires_scan(self) -> bool:
        """Whether `compute_bitset` reads every token."""
        return True

    @cached_property
    def is_listed(self) -> bool:
        """Whether `list_positions` is cheap however many tokens pass."""
        return False

    @abstractmethod
    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        """Return the mask of the candidates in `labels` that pass."""

    # The methods below require that the filter reads no label but CURRENT.

    def test_positions(self, shard: Shard, positions: IntArray) -> BoolArray:
        return self.test_candidates(shard, {CURRENT: positions})

    def compute_bitset(self, shard: Shard) -> Bitset:
        return scan_chunks(
            shard, lambda chunk: self.test_positions(shard, np.arange(chunk.start, chunk.stop))
        )

    def list_positions(self, shard: Shard) -> IntArray:
        """Return the sorted positions in `shard` that pass."""
        return self.compute_bitset(shard).to_positions(shard.start)

    def find_in_ranges(self, shard: Shard, ranges: Spans) -> IntArray:
        """Return sorted positions that pass: all those in `ranges`, and possibly others."""
        lengths = np.maximum(ranges.lengths, 0)
        listing_cost = max(self.selectivity, self.requires_scan * _MAX_PROBE_FRACTION) * shard.size
        if lengths.sum() > listing_cost:
            return self.list_positions(shard)
        positions = concat_ranges(ranges.starts, lengths)
        return sort_unique(positions[self.test_positions(shard, positions)])

    def should_probe(self, candidates: Bitset) -> bool:
        return self.requires_scan and len(candidates) < candidates.size * _MAX_PROBE_FRACTION

    def filter_bitset(self, shard: Shard, candidates: Bitset) -> Bitset:
        if not self.should_probe(candidates):
            return candidates & self.compute_bitset(shard)
        positions = (candidates & shard.tokens).to_positions()
        mask = self.test_positions(shard, positions + shard.start)
        return Bitset.from_positions(positions[mask], shard.size)


def scan_chunks(shard: Shard, test_chunk: Callable[[slice], BoolArray]) -> Bitset:
    """Return the tokens of `shard` for which `test_chunk`, given a range of positions, is true."""
    bitset = Bitset.create_empty(shard.size)
    for start in range(0, shard.size, _CHUNK_SIZE):
        mask = test_chunk(
            slice(shard.start + start, min(shard.start + start + _CHUNK_SIZE, shard.end))
        )
        packed = np.packbits(mask, bitorder="little")
        bitset.words.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return bitset


def is_sparse(fraction: float) -> bool:
    return fraction < MAX_SPARSE_FRACTION


class LabelledFilter(TokenFilter):
    """Pass if `label` is bound to a token that passes `operand`."""

    def __init__(self, label: str, operand: TokenFilter) -> None:
        self._label, self._operand = label, operand

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        positions = labels[self._label]
        mask = self._operand.test_positions(shard, np.maximum(positions, shard.start))
        return mask & (positions >= 0)


class CompositeFilter(TokenFilter):
    def __init__(self, *operands: TokenFilter) -> None:
        self._operands = operands

    @cached_property
    def requires_scan(self) -> bool:
        return any(operand.requires_scan for operand in self._operands)


class NextTokenFilter(CompositeFilter):
    """Pass at a position between tokens if the token after it passes `operand`."""

    def __init__(self, operand: TokenFilter) -> None:
        super().__init__(operand)
        self._operand = operand

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        mask = self._operand.test_positions(shard, np.minimum(labels[CURRENT], shard.end - 1))
        return mask & (labels[CURRENT] < shard.end)

    def compute_bitset(self, shard: Shard) -> Bitset:
        return self._operand.compute_bitset(shard) & shard.tokens


class NotFilter(CompositeFilter):
    def __init__(self, operand: TokenFilter) -> None:
        super().__init__(operand)
        self._operand = operand

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        return ~self._operand.test_candidates(shard, labels)

    def compute_bitset(self, shard: Shard) -> Bitset:
        return shard.tokens - self._operand.compute_bitset(shard)


class AndFilter(CompositeFilter):
    def __init__(self, operands: list[TokenFilter]) -> None:
        super().__init__(*sorted(operands, key=lambda operand: operand.selectivity))
        self.selectivity = min((operand.selectivity for operand in operands), default=1.0)

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        masks = (operand.test_candidates(shard, labels) for operand in self._operands)
        return reduce(and_, masks, np.ones(len(next(iter(labels.values()))), bool))

    def compute_bitset(self, shard: Shard) -> Bitset:
        bitset = shard.tokens
        for operand in sorted(self._operands, key=lambda operand: operand.requires_scan):
            bitset = operand.filter_bitset(shard, bitset)
        return bitset

    def list_positions(self, shard: Shard) -> IntArray:
        if not self._operands or not is_sparse(self.selectivity):
            return super().list_positions(shard)
        positions = self._operands[0].list_positions(shard)
        for operand in self._operands[1:]:
            positions = positions[operand.test_positions(shard, positions)]
        return positions


class OrFilter(CompositeFilter):
    def __init__(self, operands: list[TokenFilter]) -> None:
        super().__init__(*operands)
        self.selectivity = min(1.0, sum(operand.selectivity for operand in operands))

    def test_candidates(self, shard: Shard, labels: LabelPositions) -> BoolArray:
        return reduce(or_, (operand.test_candidates(shard, labels) for operand in self._operands))

    def compute_bitset(self, shard: Shard) -> Bitset:
        return reduce(or_, (operand.compute_bitset(shard) for operand in self._operands))

    def list_positions(self, shard: Shard) -> IntArray:
        if not is_sparse(self.selectivity):
            return super().list_positions(shard)
        return sort_unique(np.concat([operand.list_positions(shard) for operand in self._operands]))


ANY_TOKEN = AndFilter([])


def intersect_filters(operands: list[TokenFilter]) -> TokenFilter:
    operands = [operand for operand in operands if operand is not ANY_TOKEN] or [ANY_TOKEN]
    return operands[0] if len(operands) == 1 else AndFilter(operands)


def unite_filters(operands: list[TokenFilter]) -> TokenFilter:
    return operands[0] if len(operands) == 1 else OrFilter(operands)

"""Sets of partial matches. Each has an origin (its start position) and a current position.

A match is *empty* until it consumes a token. Both representations have the same methods.
"""

from kpquery.index.bitset import Bitset
from kpquery.query.engine.bitset_frontier import BitsetFrontier
from kpquery.query.engine.policies import OriginPolicy
from kpquery.query.engine.position_frontier import (
    PositionFrontier,
    check_match_count,
    concat_frontiers,
)

_MAX_BITSETS = 48  # in one BitsetFrontier


Frontier = BitsetFrontier | PositionFrontier


def merge_frontiers(frontiers: list[Frontier], policy: OriginPolicy) -> Frontier:
    if len(frontiers := [frontier for frontier in frontiers if frontier] or frontiers[:1]) == 1:
        return frontiers[0]
    by_length: dict[int, Bitset] = {}
    for frontier in frontiers:
        for length, ends in frontier.by_length.items() if type(frontier) is BitsetFrontier else ():
            by_length[length] = by_length[length] | ends if length in by_length else ends
    groups = [frontier for frontier in frontiers if isinstance(frontier, PositionFrontier)]
    if by_length:
        offset = next(item.offset for item in frontiers if isinstance(item, BitsetFrontier))
        if not groups and len(by_length) <= _MAX_BITSETS:
            return BitsetFrontier(by_length, offset)
        groups.append(BitsetFrontier(by_length, offset).to_arrays())
    check_match_count(sum(map(len, groups)))
    return concat_frontiers(groups).drop_duplicates(policy)


def subtract_frontier(frontier: Frontier, other: Frontier) -> Frontier:
    if isinstance(frontier, PositionFrontier) or isinstance(other, PositionFrontier):
        return frontier.to_arrays().exclude_matches(other.to_arrays())
    seen = other.by_length
    return frontier.map_bitsets(
        lambda length, ends: ends - seen[length] if length in seen else ends
    )

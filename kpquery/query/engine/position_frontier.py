"""Partial matches as arrays: the sparse representation, which also holds labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from kpquery.errors import LimitError
from kpquery.index.spans import Spans
from kpquery.query import limits
from kpquery.query.engine.filters import ANY_TOKEN
from kpquery.query.engine.policies import OriginPolicy, SpanPolicy
from kpquery.query.engine.position_set import PositionSet
from kpquery.util import arrays
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray, mark_changes


class MatchCountError(LimitError):
    """Raised if a frontier would exceed `MAX_PARTIAL_MATCHES`."""


@dataclass(frozen=True, slots=True)
class PositionFrontier:
    origins: IntArray
    positions: IntArray
    labels: dict[str, IntArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, selector: IntArray | BoolArray) -> PositionFrontier:
        indices = selector.nonzero()[0] if selector.dtype == bool else selector
        labels = {label: positions.take(indices) for label, positions in self.labels.items()}
        return PositionFrontier(self.origins.take(indices), self.positions.take(indices), labels)

    @property
    def has_empty_match(self) -> bool:
        return bool((self.origins == self.positions).any())

    def clear(self) -> PositionFrontier:
        return self[EMPTY_INTS]

    def filter_positions(
        self, allowed: PositionSet, blocked: PositionSet | None = None, blocks_empty: bool = False
    ) -> PositionFrontier:
        """Retain matches in `allowed`. `blocked` excludes the non-empty ones, or else the empty."""
        matches = self
        if allowed.filter is not ANY_TOKEN or blocked is None:
            matches = self[allowed.test_positions(self.positions)]
        elif self.positions.max(initial=0) >= (end := allowed.orientation.shard.end):
            matches = self[self.positions < end]
        can_be_blocked = (matches.origins == matches.positions) == blocks_empty
        if blocked is None or not can_be_blocked.any():
            return matches
        is_blocked = can_be_blocked & blocked.test_positions(matches.positions)
        return matches[~is_blocked] if is_blocked.any() else matches

    def bind_label(self, label: str) -> PositionFrontier:
        return replace(self, labels=self.labels | {label: self.positions})

    def consume_token(self) -> PositionFrontier:
        return replace(self, positions=self.positions + 1)

    def to_arrays(self) -> PositionFrontier:
        return self

    def to_spans(self, policy: SpanPolicy) -> Spans:
        nonempty = self[self.positions > self.origins]
        return policy.select_spans(Spans.from_unsorted(nonempty.origins, nonempty.positions))

    def consume_spans(self, spans: Spans) -> PositionFrontier:
        """Fork each match to the end of every one of `spans` that starts at its position."""
        lower = spans.starts.searchsorted(self.positions)
        upper = spans.starts.searchsorted(self.positions, "right")
        return self._fork_matches(spans.ends, lower, upper)

    def fork_to_targets(
        self, ends: IntArray, targets: PositionSet | None, policy: OriginPolicy
    ) -> PositionFrontier:
        """Fork each match to all `targets` from its position up to and including its end.

        Unless `policy` is ALL, the matches must be the result of `drop_duplicates`.
        """
        starts = self.positions
        if policy is not OriginPolicy.ALL:
            # Assign the overlap of adjacent ranges to the match that `policy` prefers.
            is_preferred = np.less if policy is OriginPolicy.EARLIEST else np.greater
            prefer_next = is_preferred(self.origins[1:], self.origins[:-1])
            min_starts = np.append(0, np.where(prefer_next, 0, ends[:-1] + 1))
            max_ends = np.append(np.where(prefer_next, starts[1:] - 1, ends[:-1]), ends[-1:])
            starts, ends = np.maximum(starts, min_starts), np.minimum(ends, max_ends)
        if targets is None:
            forked = self._fork_matches(None, starts, ends + 1)
        else:
            positions = targets.find_in_ranges(starts, ends + 1)
            lower, upper = positions.searchsorted(starts), positions.searchsorted(ends, "right")
            forked = self._fork_matches(positions, lower, upper)
        is_unique = policy is OriginPolicy.ALL and _is_increasing(self.origins)
        return forked if is_unique else forked.drop_duplicates(policy)

    def drop_duplicates(self, policy: OriginPolicy) -> PositionFrontier:
        """Drop identical matches and, unless `policy` is ALL, all but one per position."""
        if _is_increasing(self.origins if self.labels else self.positions):
            return self
        if self.labels:
            keys = arrays.encode_rows(self._list_key_columns())
            order = keys.argsort()
            return self[order[mark_changes(keys.take(order))]]
        lengths = self.positions - self.origins
        length_bits = int(lengths.max()).bit_length()
        keys = np.sort(self.positions << length_bits | lengths)
        positions, lengths = keys >> length_bits, keys & (1 << length_bits) - 1
        # Do not deduplicate empty matches against longer ones: they may start at a scope barrier.
        group_keys = (keys,) if policy is OriginPolicy.ALL else (positions, lengths > 0)
        is_first = mark_changes(*group_keys)
        matches = PositionFrontier(positions - lengths, positions)
        return matches[np.roll(is_first, -1) if policy is OriginPolicy.EARLIEST else is_first]

    def exclude_matches(self, other: PositionFrontier) -> PositionFrontier:
        keys = arrays.encode_rows(concat_frontiers([self, other])._list_key_columns())
        return self[~arrays.isin_sorted(keys[: len(self)], np.sort(keys[len(self) :]))]

    def _fork_matches(
        self, ends: IntArray | None, lower: IntArray, upper: IntArray
    ) -> PositionFrontier:
        """Copy match `i` to each position in `ends[lower[i]:upper[i]]`, or in that range itself."""
        counts = np.maximum(upper - lower, 0)
        check_match_count(int(counts.sum()))
        indices = arrays.concat_ranges(lower, counts)
        labels = {label: positions.repeat(counts) for label, positions in self.labels.items()}
        positions = indices if ends is None else ends.take(indices)
        return PositionFrontier(self.origins.repeat(counts), positions, labels)

    def _list_key_columns(self) -> list[IntArray]:
        columns = self.positions, *self.labels.values()
        return [self.origins, *(np.maximum(column - self.origins, -1) for column in columns)]


def concat_frontiers(groups: list[PositionFrontier]) -> PositionFrontier:
    return PositionFrontier(
        np.concat([group.origins for group in groups]),
        np.concat([group.positions for group in groups]),
        {label: np.concat([group.labels[label] for group in groups]) for label in groups[0].labels},
    )


def check_match_count(count: int) -> None:
    if count > limits.MAX_PARTIAL_MATCHES:
        cause = f"the query has {count:,} partial matches, over {limits.MAX_PARTIAL_MATCHES:,}"
        raise MatchCountError(cause + '; bound its quantifiers, as in []{0,10}, or add "within s"')


def _is_increasing(values: IntArray) -> bool:
    return bool((values[1:] > values[:-1]).all())

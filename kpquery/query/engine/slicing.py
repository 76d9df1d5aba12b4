"""Cut an oversized shard at sentence boundaries, with enough overlap to change no hit."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from kpquery.index import regions, store
from kpquery.index.store import Shard
from kpquery.query.engine.binding import Binding
from kpquery.query.engine.filters import TokenFilter
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import Name, Node, Region
from kpquery.util.arrays import sort_unique

_MAX_OVERLAP_TOKENS = 1 << 16  # for each level


@dataclass(frozen=True)
class ShardSlice:
    """A search of `window` finds the same hits from `start` to `end` as one of the whole shard."""

    start: int
    end: int
    window: Shard


class _UnboundedError(Exception):
    """Raised if a hit may depend on distant tokens."""


@dataclass
class _Reach:
    """A bound on the text that decides a hit.

    Each level covers `token_count` tokens that no unbounded repeat consumes, and then the rest of
    a sentence. The first two are for the hit itself and for the rivals that a strategy compares.
    """

    binding: Binding
    level_count: int = 2
    token_count: int = 1
    repeated_filters: list[TokenFilter] = field(default_factory=list)

    def add_node(self, node: Node, repeat_count: int | None = 1) -> None:
        """Add `node`, which matches up to `repeat_count` times; None is unbounded."""
        match node:
            case tree.Token() if repeat_count is None:
                self.repeated_filters.append(self.binding.conditions[id(node)].token_filter)
            case tree.Token():
                self.token_count += repeat_count or 0
            case tree.Sequence(items) | tree.Alternation(items):
                for item in items:
                    self.add_node(item, repeat_count)
            case tree.Repeat(item, _, max_count):
                is_bounded = repeat_count is not None and max_count is not None
                self.add_node(item, (repeat_count or 0) * (max_count or 0) if is_bounded else None)
            case tree.Lookahead(item) | tree.Bounded(item, _, None):
                self.add_node(item, repeat_count)
            case tree.Constrained(item) | tree.Within(
                item, Region(Name(text=regions.DOCUMENT)), False
            ):
                self.add_node(item, repeat_count)
            case tree.RegionEdge() | tree.PhraseSearch() | tree.TextSearch():
                pass
            case tree.Cut() | tree.Bounded():
                raise _UnboundedError
            case _ if repeat_count != 1:
                raise _UnboundedError
            case Region(structure):
                self.add_sentence_level(structure)
            case tree.Enclosed(region, item) | tree.Within(item, Region() as region, False):
                self.add_sentence_level(region.structure)
                for step in tree.iter_steps(item):  # a subquery may look beyond the sentence
                    if isinstance(step, tree.Subquery | tree.Lookahead):
                        self.add_node(step)
            case tree.Within(item, other) | tree.Containing(item, other) | tree.Expand(item, other):
                self.level_count += 1
                self.add_node(item)
                self.add_node(other)

    def add_sentence_level(self, structure: Name) -> None:
        if structure.text != regions.SENTENCE:
            raise _UnboundedError
        self.level_count += 1

    def find_window_edge(self, shard: Shard, position: int, direction: int) -> int:
        """Return the sentence boundary beyond the reach from `position`; `direction` is 1 or -1."""
        sentences = shard.store.sentences.spans
        for _ in range(self.level_count):
            tokens = position + direction * np.arange(1, _MAX_OVERLAP_TOKENS + 1)
            tokens = tokens[(tokens >= shard.start) & (tokens < shard.end)]
            is_near_edge = len(tokens) < _MAX_OVERLAP_TOKENS
            for token_filter in self.repeated_filters:
                tokens = tokens[~token_filter.test_positions(shard, tokens)]
            if len(tokens) <= self.token_count:
                if is_near_edge:
                    return shard.end if direction > 0 else shard.start
                raise _UnboundedError
            index = sentences.starts.searchsorted(tokens[self.token_count], "right") - 1
            position = int(sentences.ends[index] if direction > 0 else sentences.starts[index])
        return position


def slice_shard(shard: Shard, query: Node, binding: Binding) -> list[ShardSlice]:
    """Return the slices of `shard` for `query`, or [] if its hits may span any cut."""
    starts = shard.store.sentences.spans.starts
    ideal_cuts = np.arange(shard.start, shard.end, store.SHARD_TOKENS)
    cuts = sort_unique(starts.take(starts.searchsorted(ideal_cuts, "right") - 1)).tolist()
    try:
        reach, slices = _measure_reach(query, binding), []
        for start, end in pairwise([*cuts, shard.end]):
            window_start = reach.find_window_edge(shard, start, -1)
            window_end = reach.find_window_edge(shard, end, 1)
            window = Shard(shard.store, window_start, window_end, shard.document_slice)
            slices.append(ShardSlice(start, end, window))
    except _UnboundedError:
        return []
    return slices


def _measure_reach(query: Node, binding: Binding) -> _Reach:
    reach = _Reach(binding)
    reach.add_node(query)
    for node in binding.nodes:
        if isinstance(node, tree.Proximity) and isinstance(node.window, Name):
            reach.add_sentence_level(node.window)
        elif isinstance(node, tree.Proximity) and isinstance(node.window, tuple):
            reach.level_count += 1
            reach.token_count += max(map(abs, node.window))
    return reach

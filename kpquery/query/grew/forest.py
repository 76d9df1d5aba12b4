"""The dependency trees of consecutive sentences, as arrays over their nodes."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from kpquery.index.heads import get_heads
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, sort_unique

BLOCK_TOKENS = 1 << 19  # the arrays of a block fit in the CPU cache
_MAX_CACHED_TOKENS = 50_000_000  # the trees take 8 bytes for each token


class Forest:
    """The trees of a block of whole sentences.

    A node is a word's position relative to the block or, for the anchor of sentence `i`,
    `word_count + i`. `no_node` is the head of an anchor, and of a word whose head is unknown.
    """

    def __init__(self, block: Shard) -> None:
        self.block, self.word_count = block, block.size
        all_starts = block.store.sentences.spans.starts
        self.sentence_slice = block.slice_positions(all_starts)
        starts = all_starts[self.sentence_slice] - block.start
        self.sentences = Spans(starts, np.append(starts[1:], block.size))
        self.no_node = block.size + len(starts)
        self.anchors = np.arange(block.size, self.no_node)
        indices = np.arange(len(starts), dtype=np.int32)
        self._sentence_indices = np.append(indices.repeat(self.sentences.lengths), indices)
        self._heads = self._compute_heads()

    def get_heads(self, nodes: IntArray) -> IntArray:
        return self._heads.take(nodes).astype(np.intp)

    def get_sentence_indices(self, nodes: IntArray) -> IntArray:
        return self._sentence_indices.take(nodes).astype(np.intp)

    def get_offsets(self, nodes: IntArray) -> IntArray:
        """Return the position of each node, where an anchor directly precedes its sentence."""
        if not len(indices := (nodes >= self.word_count).nonzero()[0]):
            return nodes
        offsets = nodes.copy()
        offsets[indices] = self.sentences.starts.take(nodes.take(indices) - self.word_count) - 1
        return offsets

    def to_positions(self, nodes: IntArray) -> IntArray:
        """Return the corpus-wide position of each word, and an arbitrary one for an anchor."""
        return np.minimum(nodes, self.word_count - 1) + self.block.start

    def shift_nodes(self, nodes: IntArray, distance: int) -> IntArray:
        """Return the node at `distance` from each of `nodes` in its sentence, or `no_node`."""
        indices, offsets = self.get_sentence_indices(nodes), self.get_offsets(nodes) + distance
        starts = self.sentences.starts.take(indices)
        is_inside = (offsets >= starts - 1) & (offsets < self.sentences.ends.take(indices))
        shifted = np.where(offsets < starts, indices + self.word_count, offsets)
        return np.where(is_inside, shifted, self.no_node)

    def iter_ancestors(self, nodes: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield indices into `nodes` and their ancestors, level by level and each pair once."""
        indices, is_on_cycle = np.arange(len(nodes)), self._cycle_mask
        cycle_entries = np.full(len(nodes), self.no_node)  # the first node of a path on a cycle
        while len(indices):
            heads = self.get_heads(nodes)
            is_new = heads != self.no_node
            if is_on_cycle is not None:
                is_entry = is_on_cycle.take(nodes) & (cycle_entries[indices] == self.no_node)
                cycle_entries[indices[is_entry]] = nodes[is_entry]
                is_new &= heads != cycle_entries[indices]
            kept = is_new.nonzero()[0]
            indices, nodes = indices.take(kept), heads.take(kept)
            yield indices, nodes

    @cached_property
    def missing_head_counts(self) -> IntArray:
        """For each sentence, the number of words whose head is unknown."""
        return self._count_by_sentence(self._heads[: self.word_count] == self.no_node)

    @cached_property
    def is_parsed(self) -> BoolArray:
        """For each sentence, whether any word has a head."""
        return self.missing_head_counts < self.sentences.lengths

    @cached_property
    def is_cyclic(self) -> BoolArray:
        if self._cycle_mask is None:
            return np.zeros(len(self.sentences), bool)
        return self._count_by_sentence(self._cycle_mask) > 0

    @property
    def is_forest(self) -> BoolArray:
        return ~self.is_cyclic

    @property
    def is_tree(self) -> BoolArray:
        return self.is_forest & (self.missing_head_counts == 0)

    @cached_property
    def is_projective(self) -> BoolArray:
        """For each sentence, whether no two edges cross.

        Read as brackets, the edges are nested exactly if each one closes at its opening depth.
        """
        words = (self._heads[: self.word_count] != self.no_node).nonzero()[0]
        head_offsets = self.get_offsets(self.get_heads(words))
        lefts, rights = np.minimum(words, head_offsets) + 1, np.maximum(words, head_offsets) + 1
        size = self.word_count + 1
        opening_order = (lefts * size - rights).argsort(kind="stable")
        words, lefts, rights = words[opening_order], lefts[opening_order], rights[opening_order]
        ranks = np.arange(len(words))
        opening_depths = ranks - np.bincount(rights, minlength=size).cumsum().take(lefts)
        closing_order = (rights * size - ranks).argsort(kind="stable")
        opened_counts = compute_offsets(np.bincount(lefts, minlength=size)).take(rights)
        is_unbalanced = (opened_counts - opening_depths).take(closing_order) != ranks + 1
        is_crossed = np.zeros(self.word_count, bool)
        is_crossed[words.take(closing_order[is_unbalanced])] = True
        return self._count_by_sentence(is_crossed) == 0

    @cached_property
    def _cycle_mask(self) -> BoolArray | None:
        """The mask of the nodes on a cycle, or None if there is no cycle."""
        ancestors = self._heads
        for _ in range(int(self.sentences.lengths.max()).bit_length() + 1):
            ancestors = ancestors.take(ancestors)  # doubles the distance
            if ancestors.min() == self.no_node:
                return None
        mask = np.zeros(self.no_node + 1, bool)
        mask[ancestors] = True
        mask[self.no_node] = False
        return mask

    def _count_by_sentence(self, node_mask: BoolArray) -> IntArray:
        indices = self.get_sentence_indices(node_mask.nonzero()[0])
        return np.bincount(indices, minlength=len(self.sentences))

    def _compute_heads(self) -> IntArray:
        block, indices = self.block, self._sentence_indices[: self.word_count]
        positions = np.arange(block.start, block.end)
        head_positions = get_heads(block.store, positions)
        roots = (head_positions == positions).nonzero()[0]
        heads = np.full(self.no_node + 1, self.no_node, np.int32)
        offsets = np.subtract(head_positions, block.start, out=head_positions)
        is_valid = (offsets >= 0) & (offsets < block.size)
        is_valid &= indices.take(offsets, mode="clip") == indices
        np.copyto(heads[: block.size], offsets, casting="unsafe", where=is_valid)
        heads[roots] = indices.take(roots) + block.size
        return heads


def split_into_blocks(shard: Shard) -> list[Shard]:
    """Split `shard` at sentence boundaries into ranges of about `BLOCK_TOKENS` tokens."""
    sentences = shard.store.sentences.spans
    indices = sentences.locate_positions(np.arange(shard.start, shard.end, BLOCK_TOKENS))
    boundaries = [*sort_unique(sentences.starts.take(indices)).tolist(), shard.end]
    return [Shard(shard.store, *ends, shard.document_slice) for ends in pairwise(boundaries)]


def get_forest(block: Shard) -> Forest:
    if block.store.token_count > _MAX_CACHED_TOKENS:
        return Forest(block)
    return block.store.get_or_compute((Forest, block.start, block.end), partial(Forest, block))


def build_sentence_forest(store: Store, position: int) -> Forest:
    """Return the tree of the sentence that contains `position`."""
    positions = np.array([position])
    sentence = store.sentences.spans[store.sentences.spans.locate_positions(positions)]
    document = int(store.documents.spans.locate_positions(positions)[0])
    start, end = int(sentence.starts[0]), int(sentence.ends[0])
    return Forest(Shard(store, start, end, slice(document, document + 1)))


def find_unparsed_sentences(store: Store) -> Spans:
    """Return the sentences in which the head of some word is unknown."""
    forests = (get_forest(block) for shard in store.shards for block in split_into_blocks(shard))
    return Spans.from_union(
        forest.sentences[forest.missing_head_counts > 0].shift_by(forest.block.start)
        for forest in forests
    )

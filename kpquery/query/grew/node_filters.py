"""Sets of nodes: the engine's token filters, extended to the anchors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kpquery.jobs import Job
from kpquery.query.engine.filters import ANY_TOKEN, TokenFilter, intersect_filters, unite_filters
from kpquery.query.engine.value_filters import TokenValueFilter
from kpquery.query.grew.features import Feature, Owner
from kpquery.query.grew.forest import Forest
from kpquery.query.grew.request import FeatureTest
from kpquery.query.grew.vocabulary import Vocabulary
from kpquery.util.arrays import BoolArray, IntArray


@dataclass(frozen=True, slots=True)
class NodeFilter:
    words: TokenFilter = ANY_TOKEN
    has_anchors: bool = True

    @property
    def has_all_words(self) -> bool:
        return self.words is ANY_TOKEN

    def test_nodes(self, forest: Forest, nodes: IntArray) -> BoolArray:
        """Return the mask of the `nodes` that pass. `no_node` never does."""
        is_word = nodes < forest.word_count
        if self.has_all_words:
            return nodes != forest.no_node if self.has_anchors else is_word
        mask = self.words.test_positions(forest.block, forest.to_positions(nodes)) & is_word
        return mask | (~is_word & (nodes != forest.no_node)) if self.has_anchors else mask

    def list_nodes(self, forest: Forest) -> IntArray:
        if self.has_all_words:
            return np.arange(forest.no_node if self.has_anchors else forest.word_count)
        words = self.words.list_positions(forest.block) - forest.block.start
        return np.append(words, forest.anchors) if self.has_anchors else words


ANY_WORD = NodeFilter(has_anchors=False)


def intersect_node_filters(operands: Sequence[NodeFilter]) -> NodeFilter:
    words = intersect_filters([operand.words for operand in operands])
    return NodeFilter(words, all(operand.has_anchors for operand in operands))


def unite_node_filters(operands: Sequence[NodeFilter]) -> NodeFilter:
    words = unite_filters([operand.words for operand in operands])
    return NodeFilter(words, any(operand.has_anchors for operand in operands))


def compile_tests(
    vocabulary: Vocabulary, owner: Owner, tests: Sequence[FeatureTest], job: Job
) -> NodeFilter:
    """Return the nodes, or the dependents of the edges, that pass all `tests`."""
    return intersect_node_filters([_compile_test(vocabulary, owner, test, job) for test in tests])


def _compile_test(vocabulary: Vocabulary, owner: Owner, test: FeatureTest, job: Job) -> NodeFilter:
    feature = vocabulary.resolve_feature(owner, test.feature)
    vocabulary.check_values(owner, feature, test)
    id_mask = feature.match_values(test, job)
    if not id_mask.any():
        vocabulary.note_literal_operators(test)
    result = _select_ids(feature, id_mask)
    if not test.fallback:
        return result
    absent = _select_ids(feature, ~feature.presence_mask)
    fallback = _compile_test(vocabulary, owner, test.fallback, job)
    return unite_node_filters([result, intersect_node_filters([absent, fallback])])


def _select_ids(feature: Feature, id_mask: BoolArray) -> NodeFilter:
    assert feature.attribute is not None
    if id_mask[:-1].all():
        return NodeFilter(ANY_TOKEN, bool(id_mask[-1]))
    return NodeFilter(TokenValueFilter(feature.attribute, id_mask[:-1]), bool(id_mask[-1]))

"""The dependency tree around a case, with the nodes of a tree query's match named."""

import numpy as np

from kpquery.annotations.cases import Cases
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.query.grew.forest import build_sentence_forest
from kpquery.tables.sentence_tree import SentenceTree, TreeWord
from kpquery.util.arrays import IntArray

MAX_DRAWN_WORDS = 400


def build_sentence_tree(case: Cases) -> SentenceTree | None:
    """Return the tree of the sentence in which the single `case` starts, if it can be drawn."""
    [(start, end)], store = case.spans, case.store
    if start == end:
        return None
    forest = build_sentence_forest(store, start)
    if not forest.is_parsed[0] or forest.word_count > MAX_DRAWN_WORDS:
        return None
    indices = np.arange(forest.word_count)
    positions, heads = indices + forest.block.start, forest.get_heads(indices)
    heads = np.where(heads == forest.anchors[0], indices, heads)
    forms, tags, labels = (
        _get_values(store, name, positions) for name in ("word", "upos", "deprel")
    )
    word_ids: dict[str, int] = {}
    match_count = 0
    if case.tree_source:
        word_ids, match_count = case.tree_source.matcher.find_first_match(start, end, Job())
    words = [
        TreeWord(
            forms[index],
            tags[index],
            None if head == forest.no_node else head,
            labels[index],
            ",".join(name for name, word_id in word_ids.items() if word_id == index + 1),
            start <= index + forest.block.start < end,
        )
        for index, head in enumerate(heads.tolist())
    ]
    caption = ", ".join(f"{name} = {['(anchor)', *forms][i]}" for name, i in word_ids.items())
    if match_count > 1:
        caption += f" (the first of {match_count:,} matches)"
    return SentenceTree(words, caption)


def _get_values(store: Store, name: str, positions: IntArray) -> list[str]:
    attribute = store.attributes.get(name)
    return attribute.get_values(positions).to_list() if attribute else [""] * len(positions)

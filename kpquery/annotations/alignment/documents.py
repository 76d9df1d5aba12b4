"""Pairing the documents of a system's output with those of the gold."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from kpquery.annotations.alignment.surface import SurfaceText


@dataclass(frozen=True, eq=False)
class PairedTexts:
    """The parts of two stores that should have the same text, and the unpaired documents."""

    gold: SurfaceText
    system: SurfaceText
    missing_documents: list[int]  # of the gold
    extra_documents: list[int]  # of the system

    @property
    def is_equal(self) -> bool:
        return self.gold.text == self.system.text

    def count_common_bytes(self) -> int:
        """Return the length of the common prefix of the two texts."""
        gold, system = (np.frombuffer(side.text, np.uint8) for side in (self.gold, self.system))
        size = min(len(gold), len(system))
        return int(np.append(gold[:size] != system[:size], True).argmax())


def pair_documents(gold: SurfaceText, system: SurfaceText) -> PairedTexts:
    """Pair documents by id and text, then by text, then by id.

    If both sides have documents left, and no ids show that those are different documents, they
    are paired as one text. Many tools write no document boundaries at all.
    """
    if gold.text == system.text:
        return PairedTexts(gold, system, [], [])
    sides = (gold, system)
    texts = [side.list_document_texts() for side in sides]
    ids = [side.store.documents.table["id"].to_list() for side in sides]
    unpaired = [[index for index, text in enumerate(side) if text] for side in texts]
    ids_and_texts = [list(zip(*side, strict=True)) for side in zip(ids, texts, strict=True)]
    pairs = _pop_pairs(ids_and_texts, unpaired)
    has_common_ids = bool(pairs)
    pairs += _pop_pairs(texts, unpaired)
    if has_common_ids or not pairs:  # otherwise equal ids are only equal ordinals
        pairs += _pop_pairs(ids, unpaired)
    paired = [[pair[side] for pair in sorted(pairs)] for side in (0, 1)]
    gold_rest, system_rest = (b"".join(texts[s][i] for i in unpaired[s]) for s in (0, 1))
    if all(unpaired) and (gold_rest == system_rest or not set(ids[0]) & set(ids[1])):
        paired, unpaired = [paired[side] + unpaired[side] for side in (0, 1)], [[], []]
    return PairedTexts(
        gold.select_documents(paired[0]), system.select_documents(paired[1]), *unpaired
    )


def _pop_pairs(
    keys: Sequence[Sequence[Hashable]], unpaired: list[list[int]]
) -> list[tuple[int, int]]:
    """Remove and return the pairs of `unpaired` gold and system documents with equal `keys`."""
    candidates: dict[Hashable, deque[int]] = defaultdict(deque)
    for index in unpaired[1]:
        candidates[keys[1][index]].append(index)
    pairs = [(i, queue.popleft()) for i in unpaired[0] if (queue := candidates.get(keys[0][i]))]
    for side in (0, 1):
        unpaired[side] = sorted(set(unpaired[side]) - {pair[side] for pair in pairs})
    return pairs

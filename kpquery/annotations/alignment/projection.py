"""Projection of a system's words and spans onto the gold's token positions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kpquery.annotations.alignment.difference import create_difference_error
from kpquery.annotations.alignment.documents import PairedTexts, pair_documents
from kpquery.annotations.alignment.surface import SurfaceText
from kpquery.annotations.alignment.words import align_words
from kpquery.index.regions import MULTIWORD
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, IntArray


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each array has an item for each word of `system`. In an extra document, positions are -1."""

    gold: Store
    system: Store
    missing_documents: list[int]
    extra_documents: list[int]
    gold_positions: IntArray  # of the aligned word, or -1
    covering_starts: IntArray  # of the gold tokens that overlap the word's token
    covering_ends: IntArray
    has_same_start: BoolArray  # the word starts a token, at the same character as those tokens
    has_same_end: BoolArray

    @classmethod
    def from_stores(cls, gold: Store, system: Store, paths: tuple[Path, Path]) -> Alignment:
        """Raise an `InputError` if the texts differ. `paths` are the sources of the two stores."""
        if _has_same_words(gold, system):
            boundaries, is_true = np.arange(gold.token_count + 1), np.ones(gold.token_count, bool)
            starts = boundaries[:-1]
            return cls(gold, system, [], [], starts, starts, boundaries[1:], is_true, is_true)
        texts = pair_texts(gold, system)
        if texts.is_equal and len(texts.gold):
            return cls._from_texts(texts)
        raise create_difference_error(texts, *paths)

    @classmethod
    def _from_texts(cls, texts: PairedTexts) -> Alignment:
        gold, system = texts.gold, texts.system
        indices = align_words(gold, system)
        first = gold.ranges.ends.searchsorted(system.ranges.starts, "right").clip(max=len(gold) - 1)
        last = np.maximum(gold.ranges.starts.searchsorted(system.ranges.ends) - 1, first)
        is_token_end = np.append(system.is_token_start[1:], True)

        def reorder_words(values: NDArray[Any], default: int) -> NDArray[Any]:
            result = np.full_like(values, default, shape=system.store.token_count)
            result[system.positions] = values
            return result

        return cls(
            gold.store,
            system.store,
            texts.missing_documents,
            texts.extra_documents,
            reorder_words(np.where(indices < 0, -1, gold.positions[indices]), -1),
            reorder_words(gold.positions[first], -1),
            reorder_words(gold.positions[last] + 1, -1),
            reorder_words(
                system.is_token_start & (gold.ranges.starts[first] == system.ranges.starts), False
            ),
            reorder_words(is_token_end & (gold.ranges.ends[last] == system.ranges.ends), False),
        )

    def project_spans(self, spans: Spans, *, by_words: bool = True) -> tuple[Spans, BoolArray]:
        """Return the unsorted gold spans that cover `spans`, and which have equal boundaries.

        With `by_words`, a boundary at an aligned word is equal even inside a multiword token.
        A span in an extra document starts at -1.
        """
        first, last = spans.starts, spans.ends - 1
        starts, ends = self.covering_starts[first], self.covering_ends[last]
        has_same_start, has_same_end = self.has_same_start[first], self.has_same_end[last]
        if by_words:
            gold_first, gold_last = self.gold_positions[first], self.gold_positions[last]
            starts, has_same_start = (
                np.where(gold_first < 0, starts, gold_first),
                has_same_start | (gold_first >= 0),
            )
            ends, has_same_end = (
                np.where(gold_last < 0, ends, gold_last + 1),
                has_same_end | (gold_last >= 0),
            )
        documents = self.gold.documents.spans  # no case may cross a document boundary
        clipped_ends = np.maximum(ends, starts + 1)
        long = (ends > starts + 1).nonzero()[0]  # few when each word is a span
        limits = documents.ends[documents.locate_positions(starts[long])]
        clipped_ends[long] = np.minimum(ends[long], limits)
        return Spans(starts, clipped_ends), has_same_start & has_same_end & (clipped_ends == ends)


def pair_texts(gold: Store, system: Store) -> PairedTexts:
    """Return the paired texts of the stores: equal ones if possible, and else the most similar."""
    texts = pair_documents(SurfaceText.from_store(gold), SurfaceText.from_store(system))
    is_equal = texts.is_equal and len(texts.gold)
    if is_equal or (MULTIWORD in gold.structures) == (MULTIWORD in system.structures):
        return texts
    # One side may list only the words of the other's multiword tokens: de, el for del.
    words = (SurfaceText.from_store(store, multiwords=False) for store in (gold, system))
    if (word_texts := pair_documents(*words)).is_equal and len(word_texts.gold):
        return word_texts
    return max(texts, word_texts, key=PairedTexts.count_common_bytes)


def _has_same_words(gold: Store, system: Store) -> bool:
    """Return whether the stores have the same words and multiword tokens, the most common case."""
    multiwords = [store.structures.get(MULTIWORD) for store in (gold, system)]
    first, second = (regions.table if regions else pl.DataFrame() for regions in multiwords)
    return (
        np.array_equal(gold.word.ids, system.word.ids)
        and gold.word.lexicon.equals(system.word.lexicon)
        and first.equals(second)
    )

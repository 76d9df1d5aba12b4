"""The token columns for keyphrase candidates, in which a possessive is part of its word.

A keyphrase consists of whole words, so *Parkinson's disease* has two, as in the training data.
"""

from dataclasses import dataclass

import numpy as np

from kpquery.index.source_texts import SOURCE_TEXTS
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.index.word_forms import WordForms
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import EMPTY_INTS, IntArray


@dataclass(frozen=True, slots=True)
class WordColumns:
    word_forms: WordForms  # the store's, followed by the joined forms
    word_ids: IntArray
    spacing: IntArray
    possessives: IntArray  # their positions in the store

    @classmethod
    def from_store(cls, store: Store) -> WordColumns:
        columns = store.get_or_compute("word_columns", lambda: cls._join_possessives(store))
        columns.word_forms.stop_words = store.word_forms.stop_words
        return columns

    @classmethod
    def _join_possessives(cls, store: Store) -> WordColumns:
        ids, forms = store.word.ids, store.word_forms
        if not len(positions := _find_possessives(store)):
            return cls(forms, ids, store.spacing, positions)
        form_count = len(forms.forms)
        pairs = ids.take(positions - 1).astype(np.int64) * form_count + ids.take(positions)
        pairs, pair_indices = np.unique(pairs, return_inverse=True)
        forms = forms.with_concatenations(*np.divmod(pairs, form_count))
        ids = np.delete(ids, positions).astype(np.min_scalar_type(len(forms.forms)), copy=False)
        ids[positions - 1 - np.arange(len(positions))] = form_count + pair_indices
        return cls(forms, ids, np.delete(store.spacing, positions), positions)

    def convert_positions(self, positions: IntArray) -> IntArray:
        """Return the index in these columns of each of the store's `positions`."""
        return positions - self.possessives.searchsorted(positions)

    def select_shard(self, shard: Shard) -> tuple[IntArray, IntArray]:
        """Return the word ids of `shard`, and each word's position in it, then its size."""
        start, end = self.convert_positions(np.array([shard.start, shard.end]))
        possessives = self.possessives[shard.slice_positions(self.possessives)] - shard.start
        positions = np.arange(shard.size + 1)
        return self.word_ids[start:end], np.delete(positions, possessives) if len(
            possessives
        ) else positions

    def convert_spans(self, spans: Spans) -> Spans:
        return Spans(self.convert_positions(spans.starts), self.convert_positions(spans.ends))


def _find_possessives(store: Store) -> IntArray:
    """Return the positions of the possessives that the tokenizer separated from a word."""
    is_clitic = store.word.lexicon.is_in(["'s", "’s", "'S", "’S"]).to_numpy()
    if not is_clitic.any() or not (texts := store.structures.get(SOURCE_TEXTS)):
        return EMPTY_INTS
    positions = np.concatenate(
        [is_clitic.take(shard.word_ids).nonzero()[0] + shard.start for shard in store.shards]
    )
    positions = positions[store.spacing.take(positions) == Spacing.NONE]
    host_ids = store.word.ids.take(positions - 1)
    positions = positions[store.word_forms.is_word.take(host_ids) & ~is_clitic.take(host_ids)]
    return np.asarray(positions[Spans.from_positions(positions).is_within(texts.spans)])

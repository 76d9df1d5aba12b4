"""The phrases that can be true negatives: short word n-grams with no stop word at an edge."""

from collections.abc import Iterator

import numpy as np

from kpquery.annotations.mask import ScoringMask
from kpquery.index.bitset import Bitset
from kpquery.index.regions import SENTENCE
from kpquery.index.spans import Spans
from kpquery.index.word_columns import WordColumns
from kpquery.text.phrase_hashes import hash_with_documents
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import HashArray, IntArray

_MAX_WORDS = 3
_CHUNK_WORDS = 1 << 17  # their hashes fit in the CPU cache


class CandidatePhrases:
    """The candidates in the judged text of a shard. None crosses a sentence or a paragraph."""

    def __init__(self, mask: ScoringMask) -> None:
        shard, columns = mask.shard, WordColumns.from_store(mask.shard.store)
        self._shard, self._forms = shard, columns.word_forms
        self._word_ids, self._positions = columns.select_shard(shard)
        is_paragraph_start = Bitset.from_mask(shard.spacing == Spacing.PARAGRAPH)
        is_break = self._select_words(is_paragraph_start | shard.get_region_starts(SENTENCE))
        is_word = Bitset.from_mask(self._forms.is_word.take(self._word_ids))
        is_word &= self._select_words(mask.judged_tokens)
        is_edge = is_word - Bitset.from_mask(self._forms.is_stop_word.take(self._word_ids))
        open_starts, self._start_masks = is_edge, []
        for length in range(1, _MAX_WORDS + 1):
            self._start_masks.append((open_starts & is_edge >> length - 1).to_mask())
            open_starts &= (is_word - is_break) >> length

    def list_spans(self) -> tuple[Spans, HashArray]:
        """Return the candidates in order, with their hashes."""
        groups = [
            (self._positions[start + indices], self._positions[start + length + indices], hashes)
            for start, length, indices, hashes in self._iter_groups()
        ]
        starts, ends, hashes = map(np.concatenate, zip(*groups, strict=True))
        order = starts.argsort(kind="stable")
        return Spans(starts, ends)[order], hashes[order]

    def hash_pairs(self) -> HashArray:
        """Return the hash of each candidate with its document, in any order."""
        first_words = self._positions.searchsorted(self._shard.documents.starts)
        document_indices = np.arange(len(first_words), dtype=np.uint32)
        document_indices += self._shard.document_slice.start
        documents = document_indices.repeat(np.diff(first_words, append=len(self._word_ids)))
        return np.concatenate(
            [
                hash_with_documents(documents[start:].take(indices), hashes)
                for start, _, indices, hashes in self._iter_groups()
            ]
        )

    def _iter_groups(self) -> Iterator[tuple[int, int, IntArray, HashArray]]:
        """Yield a chunk's start, a length, and its candidates' indices in the chunk and hashes."""
        for start in range(0, len(self._word_ids), _CHUNK_WORDS):
            word_ids = self._word_ids[start : start + _CHUNK_WORDS + _MAX_WORDS]
            hashes = (words := self._forms.phrase_hashes.take(word_ids.astype(np.intp))).hashes
            for length, mask in enumerate(self._start_masks, 1):
                if length > 1:
                    hashes = hashes[:-1] * words.scales[length - 1 :] + words.hashes[length - 1 :]
                indices = mask[start : start + _CHUNK_WORDS].nonzero()[0]
                yield start, length, indices, hashes.take(indices)

    def _select_words(self, tokens: Bitset) -> Bitset:
        """Drop from `tokens` the positions of possessives, which belong to the previous word."""
        if len(self._word_ids) == tokens.size:
            return tokens
        return Bitset.from_mask(tokens.to_mask().take(self._positions[:-1]))

"""Training counts of hashed lexical features (phrases, words, suffixes), for target encoding."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kpquery.extraction.hash_counts import HashCounts
from kpquery.extraction.model_format import ArrayName, LexicalKind, ModelArrays, get_valid_array
from kpquery.extraction.sorting import sort_hashes
from kpquery.text.languages import Language
from kpquery.text.phrase_hashes import HASH_BASE
from kpquery.util.arrays import HashArray, IntArray, find_sorted

_MIN_TOTAL_COUNT = 4  # rarer features are pruned, unless they have a positive example


@dataclass(frozen=True, slots=True)
class FeatureCountTable:
    hashes: HashArray  # sorted
    counts: IntArray  # per hash: the number of finalists, and of keyphrases, with the feature

    @classmethod
    def from_folds(cls, totals: Sequence[HashCounts], positives: Sequence[HashCounts]) -> Self:
        total, positive = HashCounts.from_sum(totals), HashCounts.from_sum(positives)
        hashes = HashCounts.from_sum([total.drop_rare(_MIN_TOTAL_COUNT), positive]).hashes
        return cls(hashes, np.stack([total.get_counts(hashes), positive.get_counts(hashes)], 1))

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        hashes = get_valid_array(arrays, ArrayName.LEXICAL_HASHES, "u8")
        counts = get_valid_array(arrays, ArrayName.LEXICAL_COUNTS, "i4", 2)
        is_sorted = (hashes[1:] > hashes[:-1]).all()
        if counts.shape != (len(hashes), 2) or (counts < 0).any() or not is_sorted:
            raise ValueError("traits must be sorted, with two trait_counts >= 0 for each")
        return cls(hashes, counts)

    def to_arrays(self) -> ModelArrays:
        return {ArrayName.LEXICAL_HASHES: self.hashes, ArrayName.LEXICAL_COUNTS: self.counts}

    def get_counts(self, hashes: HashArray) -> tuple[IntArray, IntArray]:
        """Return the total and positive counts of `hashes`, each in the shape of `hashes`."""
        counts = np.zeros((hashes.size, 2), np.int32)
        order, queries = sort_hashes(hashes.ravel())  # sorted lookups have fewer cache misses
        indices, is_present = find_sorted(queries, self.hashes)
        matches = is_present.nonzero()[0]
        counts[order.take(matches)] = self.counts.take(indices.take(matches), axis=0)
        return counts[:, 0].reshape(hashes.shape), counts[:, 1].reshape(hashes.shape)


def salt_hashes(kind: LexicalKind, language: Language, hashes: HashArray) -> HashArray:
    """Return feature hashes that are specific to `kind` and `language`."""
    salt = np.uint64(zlib.crc32(f"{language.code} {kind.value}".encode()))
    return np.asarray((hashes * HASH_BASE + salt) * HASH_BASE)

"""Phrase hashes. Two phrases are equivalent if their words have the same stems.

The hash is a 64-bit polynomial over stem hashes, so the hash of a concatenation is computed from
those of its operands. Models store these hashes: changing them changes the model format.
"""

import unicodedata
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from kpquery.text.encoder import encode_strings
from kpquery.text.languages import Language
from kpquery.text.normalization import INVISIBLE, LETTER, UNSPACED
from kpquery.util.arrays import HashArray, IntArray, compute_offsets

_WORD_PATTERN = rf"{UNSPACED}|{LETTER}[{LETTER}\p{{M}}]*(?:[+#]+\B)?"
_INVISIBLE_PATTERN = f"[{INVISIBLE}]"
_DOTLESS_I_LANGUAGES = {"tr", "az"}
HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True)
class PhraseHashes:
    """Hashes of phrases or tokens. One without letters or digits has hash 0 and scale 1."""

    hashes: HashArray
    scales: HashArray  # HASH_BASE ** stem count

    def __len__(self) -> int:
        return len(self.hashes)

    def take(self, indices: IntArray) -> PhraseHashes:
        return PhraseHashes(self.hashes.take(indices), self.scales.take(indices))

    def append_to(self, hashes: HashArray) -> HashArray:
        """Return the hashes of the prefixes in `hashes`, each extended by one of these phrases."""
        return hashes * self.scales + self.hashes

    def hash_ranges(self, starts: IntArray, ends: IntArray) -> HashArray:
        """Return the hash of each range `[start, end)` of phrases, in O(1) time per range."""
        # Scales are odd, so their products are invertible modulo 2**64 and prefix sums apply.
        products = np.ones(len(self) + 1, np.uint64)
        np.cumprod(self.scales, out=products[1:])
        sums = np.zeros(len(self) + 1, np.uint64)
        np.cumsum(self.hashes * _compute_modular_inverse(products[1:]), out=sums[1:])
        return (sums.take(ends) - sums.take(starts)) * products.take(ends)


@dataclass(frozen=True, slots=True)
class Stems:
    """The dictionary-encoded stems of a sequence of phrases or tokens."""

    lexicon: pl.Series
    codes: IntArray  # the index in `lexicon` of each stem of each phrase
    boundaries: IntArray  # the index of each phrase's first stem, then the stem count

    @classmethod
    def from_phrases(cls, phrases: pl.Series, language: Language) -> Stems:
        word_lists = fold_case(phrases, language).str.extract_all(_WORD_PATTERN)
        words, codes = encode_strings(word_lists.explode().drop_nulls())
        stems = language.stem_words(words.to_list())
        lexicon, stem_codes = encode_strings(pl.Series(stems, dtype=pl.String))
        boundaries = compute_offsets(word_lists.list.len().to_numpy())
        return cls(lexicon, stem_codes.take(codes), boundaries)

    def hash_stems(self) -> PhraseHashes:
        """Return one hash per stem of each phrase."""
        stems = self.lexicon.to_list()
        digests = (blake2b(stem.encode(), digest_size=8).digest() for stem in stems)
        hashes = np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)
        return PhraseHashes(hashes.take(self.codes), np.full(len(self.codes), HASH_BASE))

    def hash_phrases(self) -> PhraseHashes:
        hashes = self.hash_stems().hash_ranges(self.boundaries[:-1], self.boundaries[1:])
        return PhraseHashes(hashes, HASH_BASE ** np.diff(self.boundaries).astype(np.uint64))


def hash_phrases(phrases: list[str], language: Language) -> HashArray:
    return Stems.from_phrases(pl.Series(phrases, dtype=pl.String), language).hash_phrases().hashes


def fold_case(texts: pl.Series, language: Language) -> pl.Series:
    """Apply NFKC and case folding to `texts`. polars' lowercasing is equivalent only for ASCII."""
    if language.code in _DOTLESS_I_LANGUAGES:
        texts = texts.str.normalize("NFC").str.replace_many(["I", "İ"], ["ı", "i"])
    indices = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    non_ascii = texts.gather(indices).str.replace_all(_INVISIBLE_PATTERN, "").to_list()
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in non_ascii]
    return texts.str.to_lowercase().scatter(indices, folded)


def hash_with_documents(document_indices: IntArray, hashes: HashArray) -> HashArray:
    """Return one hash per pair of `document_indices` and phrase `hashes`."""
    pair_hashes: HashArray = hashes * HASH_BASE + document_indices.astype(np.uint64)
    return pair_hashes


def _compute_modular_inverse(odd_values: HashArray) -> HashArray:
    """Invert `odd_values` modulo 2**64. Each Newton step doubles the correct bits, from 5."""
    inverse = np.bitwise_xor(odd_values * np.uint64(3), np.uint64(2))
    for _ in range(4):
        inverse *= np.uint64(2) - odd_values * inverse
    return np.asarray(inverse)

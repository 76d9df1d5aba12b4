"""Separation of the English possessive 's from its word."""

import numpy as np
import polars as pl

from kpquery.text.normalization import INVISIBLE
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets

_POSSESSIVE = rf"(?s)^(.*[\p{{L}}\p{{N}}\p{{M}}][{INVISIBLE}]*)(['’][sS][{INVISIBLE}]*)$"
# After these words, 's is "is", "has" or "us". Other contractions are one token too.
CONTRACTION_HOSTS = "he|she|it|that|t?here|what|who|where|when|why|how|let"
_CONTRACTION = rf"(?i)^\W*(?:{CONTRACTION_HOSTS})['’]s\W*$"
# The language is not known yet. In Dutch, 's marks a plural (auto's), and in German it is "es".
_ENGLISH_WORDS = ["the", "and", "to", "that", "with", "for"]
_DUTCH_OR_GERMAN_WORDS = ["het", "een", "niet", "zijn", "voor", "und", "nicht", "ist", "ich", "das"]


def split_possessives(tokens: pl.Series, splittable_count: int) -> tuple[pl.Series, IntArray]:
    """Split the possessives among the first `splittable_count` of `tokens`.

    Return the new tokens, and the new index of each of `tokens`, followed by the new count.
    """
    indices = tokens[:splittable_count].str.contains("['’][sS]").arg_true()
    candidates = tokens.gather(indices)
    is_possessive = candidates.str.contains(_POSSESSIVE) & ~candidates.str.contains(_CONTRACTION)
    split_indices = indices.filter(is_possessive).to_numpy()
    counts = np.ones(len(tokens), np.int64)
    counts[split_indices] = 2
    new_indices = compute_offsets(counts)
    if len(split_indices):
        parts = candidates.filter(is_possessive).str.extract_groups(_POSSESSIVE).struct.unnest()
        tokens = tokens.gather(np.arange(len(tokens)).repeat(counts))
        for shift, part in enumerate(parts):
            tokens.scatter(new_indices.take(split_indices) + shift, part)
    return tokens, new_indices


def flag_plural_s_texts(words: pl.Series, codes: IntArray, boundaries: IntArray) -> BoolArray:
    """Flag the Dutch and German texts. `codes` index `words`, and `boundaries` index `codes`."""
    votes = words.is_in(_DUTCH_OR_GERMAN_WORDS).to_numpy().astype(np.int8)
    if not votes.any():
        return np.zeros(len(boundaries) - 1, bool)
    votes -= words.is_in(_ENGLISH_WORDS).to_numpy()
    return np.asarray(np.add.reduceat(votes.take(codes), boundaries[:-1], dtype=np.int64) > 0)

"""Sentence segmentation at terminators."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kpquery.util.arrays import BoolArray, IntArray

# These also occur inside sentences, so they end one only before a space and a capital.
_AMBIGUOUS = r".!?…‼‽⁇⁈⁉․﹒．;\u037e"
_TERMINATORS = rf"\p{{Sentence_Terminal}}{_AMBIGUOUS}།༎។៕"
_CLOSING = r"""^["'\p{Pe}\p{Pf}“]$"""
_OPENING = r"""\p{Lu}\p{Lo}\p{Pi}\p{Ps}¿¡\""""
_ABBREVIATION = (
    r"^(?:\p{L}\p{M}*|(?i:al|cf|dr|dra|eq|figs?|mrs?|ms|pp|prof|resp|sra?|st|tzv|vol|vs))$"
)
_MAX_TRAILING_TOKENS = 4


@dataclass(frozen=True, slots=True)
class SentenceSplitter:
    forms: pl.Series
    codes: IntArray  # each token's index in `forms`
    is_spaced: BoolArray  # whether whitespace precedes each token

    def find_starts(self, version: int) -> IntArray:
        """Return the unsorted positions at which a sentence starts, in tokenization `version`."""
        characters = ".!?…。！？" if version == 1 else _TERMINATORS
        is_terminator = self.forms.str.contains(f"^[{characters}]$").to_numpy()
        positions = is_terminator.take(self.codes[:-1]).nonzero()[0]
        # A semicolon is a terminator only as the Greek question mark.
        semicolons = self._match_tokens(positions, ";").nonzero()[0]
        is_greek = self._match_tokens(positions[semicolons] - 1, r"\p{Greek}{3}|\p{Greek}[άέήίόύώ]")
        positions = np.delete(positions, semicolons[~is_greek])
        is_ambiguous = self._match_tokens(positions, f"[{_AMBIGUOUS}]")
        if version == 1:
            starts = self._find_capitals(positions[is_ambiguous], _OPENING)
            return np.append(starts, positions[~is_ambiguous] + 1)
        stops = self._match_tokens(positions, "．").nonzero()[0]
        is_ambiguous[stops] = self._match_tokens(positions[stops] - 1, r"[\p{N}\p{Lu}\p{Ll}]$")
        starts = self._find_capitals(positions[is_ambiguous], rf"{_OPENING}\p{{Georgian}}")
        return np.append(starts, self._skip_trailing_tokens(positions[~is_ambiguous] + 1))

    def _find_capitals(self, terminators: IntArray, opening_characters: str) -> IntArray:
        """Return the positions of the capitals that follow one of `terminators` and a space."""
        is_abbreviation = self._match_tokens(terminators - 1, _ABBREVIATION) & (terminators > 0)
        is_abbreviation &= self._match_tokens(terminators, r"\.")
        candidates = terminators[~is_abbreviation] + 1
        is_closing = self._match_tokens(candidates, _CLOSING) & ~self.is_spaced[candidates]
        is_closing &= candidates + 1 < len(self.codes)
        candidates = np.append(candidates, candidates[is_closing] + 1)
        candidates = candidates[self.is_spaced[candidates]]
        return candidates[self._match_tokens(candidates, f"^[{opening_characters}]")]

    def _skip_trailing_tokens(self, starts: IntArray) -> IntArray:
        """Advance `starts` past closing quotes, brackets and repeated terminators."""
        trailing = rf"""^["'\p{{Pe}}\p{{Pf}}{_TERMINATORS}]$"""
        for _ in range(_MAX_TRAILING_TOKENS):
            starts = starts + (self._match_tokens(starts, trailing) & ~self.is_spaced[starts])
            starts = starts[starts < len(self.codes)]
        return starts

    def _match_tokens(self, positions: IntArray, pattern: str) -> BoolArray:
        mask = self.forms.gather(self.codes.take(positions)).str.contains(pattern)
        return mask.to_numpy(writable=True)

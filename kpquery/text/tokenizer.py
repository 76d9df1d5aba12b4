"""Tokenization of running text.

Judgements and models record the tokenization version that they were made with, so a change to
the tokens or sentences of any text needs a new version, and `index/tokenization_1.py` as a model.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from kpquery.text import sentences
from kpquery.text.encoder import encode_strings
from kpquery.text.normalization import INVISIBLE, LETTER, strip_invisible
from kpquery.text.possessives import flag_plural_s_texts, split_possessives
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, concat_ranges

TOKENIZATION_VERSION = 2

_NUMBER = r"[0-9]+(?:[.,][0-9]+)+\b"
_CONTRACTION = r"(?i:[a-z]['’](?:s|t|d|m|ll|re|ve))\b"  # English; takes precedence
_ELISION = r"(?i:[cdjlmnst]|(?:jus|lors|puis)?qu|un|(?:a|da|de|ne|su)ll)['’]\b"
_WHITESPACE = r"\s\p{Cc}\u200b\ufeff"
_LINE_SHIFT = 32


def _build_token_pattern(skipped: str, word_internal: str, symbols: str) -> str:
    letters = rf"{LETTER}[{LETTER}\p{{M}}{word_internal}]*"
    word = rf"{letters}(?:[-‐‑'’]{letters})*(?:[+#]+\B)?"
    alternatives = (_NUMBER, _CONTRACTION, _ELISION, word, rf"{symbols}[^{skipped}]\p{{M}}*")
    return f"[{skipped}]*(?:{'|'.join(alternatives)})"


_TOKEN_PATTERNS = {
    1: _build_token_pattern(_WHITESPACE, r"\u00ad\u200c\u200d", ""),
    # The symbols are a detached possessive, as in U.S.'s, and a sequence of joined emoji.
    2: _build_token_pattern(
        _WHITESPACE + INVISIBLE, INVISIBLE, r"['’]s\b|(?:\p{So}[\p{M}\p{Sk}]*\u200d)*"
    ),
}
_LEADING_WHITESPACE = {
    1: f"^[{_WHITESPACE}]+",
    2: f"^[{_WHITESPACE}{INVISIBLE}]*[{_WHITESPACE}]",
}


class Spacing(IntEnum):
    """The whitespace that precedes a token in the running text."""

    NONE = 0
    SPACE = 1
    LINE = 2
    PARAGRAPH = 3


@dataclass(frozen=True, slots=True)
class Tokens:
    """The concatenated tokens of a sequence of texts."""

    forms: pl.Series  # may contain duplicates
    codes: IntArray  # each token's index in `forms`
    spacing: IntArray
    text_boundaries: IntArray  # the position of each text's first token, then the token count
    starts: IntArray  # character offsets, with the texts joined by a one-character separator
    ends: IntArray
    # Per text, the text if it has invisible characters, else null. None if it was pre-tokenized.
    source_texts: pl.Series | None = None
    version: int = TOKENIZATION_VERSION

    def __len__(self) -> int:
        return len(self.codes)

    def find_sentence_starts(self) -> IntArray:
        """Return the positions after a blank line or a sentence terminator."""
        is_start = self.spacing == Spacing.PARAGRAPH
        splitter = sentences.SentenceSplitter(self.forms, self.codes, self.spacing > Spacing.NONE)
        is_start[splitter.find_starts(self.version)] = True
        return np.flatnonzero(is_start)


def tokenize_texts(texts: pl.Series, version: int = TOKENIZATION_VERSION) -> Tokens:
    """Split `texts` into words, with their internal hyphens and apostrophes, and punctuation.

    As in treebanks, an elided word (*l'*, *eau*) and a possessive (*Smith*, *'s*) are tokens.
    """
    # Splitting at spaces is much faster than the regex, which then runs once per distinct chunk.
    chunk_lists = texts.fill_null("").str.split(" ")
    chunk_boundaries = compute_offsets(_to_int64(chunk_lists.list.len()))
    chunks, chunk_codes = encode_strings(chunk_lists.explode())
    splittable_count = len(chunks) if version > 1 else 0
    chunks, chunk_codes = _copy_plural_chunks(chunks, chunk_codes, chunk_boundaries)
    pieces_by_chunk = chunks.str.extract_all(_TOKEN_PATTERNS[version])
    piece_boundaries = compute_offsets(_to_int64(pieces_by_chunk.list.len()))
    pieces, piece_indices = split_possessives(
        pieces_by_chunk.explode().drop_nulls(), piece_boundaries[splittable_count]
    )
    piece_boundaries = piece_indices.take(piece_boundaries)
    forms = pieces.str.replace(_LEADING_WHITESPACE[version], "")
    piece_counts = np.diff(piece_boundaries)
    token_counts = piece_counts.take(chunk_codes)
    codes = concat_ranges(piece_boundaries.take(chunk_codes), token_counts)

    piece_offsets = compute_offsets(_pack_counts(pieces))
    ends_in_chunk = piece_offsets[1:] - piece_offsets[piece_boundaries[:-1]].repeat(piece_counts)
    chunk_offsets = compute_offsets((_pack_counts(chunks) + 1).take(chunk_codes))
    packed_ends = chunk_offsets[:-1].repeat(token_counts)
    packed_ends += ends_in_chunk.take(codes)
    ends, line_indices = packed_ends & (1 << _LINE_SHIFT) - 1, packed_ends >> _LINE_SHIFT
    starts = ends - _to_int64(forms.str.len_chars()).take(codes)
    boundaries = compute_offsets(token_counts)[chunk_boundaries]
    spacing = _compute_spacing(boundaries, starts, ends, np.diff(line_indices))
    source_texts = texts.clear(len(texts))
    if version > 1 and (is_affected := _match_strings(chunks, f"[{INVISIBLE}]")).any():
        forms = strip_invisible(forms)
        has_invisible = np.logical_or.reduceat(is_affected.take(chunk_codes), chunk_boundaries[:-1])
        source_texts = texts.zip_with(pl.Series(has_invisible), source_texts)
    return Tokens(forms, codes, spacing, boundaries, starts, ends, source_texts, version)


def _copy_plural_chunks(
    chunks: pl.Series, codes: IntArray, boundaries: IntArray
) -> tuple[pl.Series, IntArray]:
    """Append copies of the `chunks` with 's, for the texts in which that is not a possessive."""
    indices = chunks.str.contains("['’][sS]").arg_true().to_numpy()
    if not len(indices) or not (is_plural := flag_plural_s_texts(chunks, codes, boundaries)).any():
        return chunks, codes
    copy_codes = np.arange(len(chunks))
    copy_codes[indices] = len(chunks) + np.arange(len(indices))
    codes = np.where(is_plural.repeat(np.diff(boundaries)), copy_codes.take(codes), codes)
    return pl.concat([chunks, chunks.gather(indices)]), codes


def _match_strings(strings: pl.Series, pattern: str) -> BoolArray:
    return strings.str.contains(pattern).to_numpy()


def tokenize_at_offsets(texts: list[str], token_offsets: list[IntArray]) -> Tokens:
    """Build tokens from `token_offsets`: one array of (start, end) rows for each of `texts`."""
    counts = np.array([len(offsets) for offsets in token_offsets])
    text_offsets = compute_offsets(np.array([len(text) + 1 for text in texts]))[:-1].repeat(counts)
    starts, ends = np.concatenate(token_offsets).T + text_offsets
    joined = " ".join(texts)
    forms, codes = encode_strings(_slice_text(joined, starts, ends))
    line_breaks = _count_line_breaks(_slice_text(joined, ends[:-1], starts[1:]))
    boundaries = compute_offsets(counts)
    spacing = _compute_spacing(boundaries, starts, ends, line_breaks)
    return Tokens(forms, codes, spacing, boundaries, starts, ends)


def _compute_spacing(
    text_boundaries: IntArray, starts: IntArray, ends: IntArray, line_break_counts: IntArray
) -> IntArray:
    """Derive the spacing from the offsets and the `line_break_counts` between adjacent tokens."""
    spacing = np.full(len(starts) + 1, Spacing.PARAGRAPH, np.uint8)
    spacing[1:-1] = (starts[1:] > ends[:-1]) + np.minimum(line_break_counts, 2)
    spacing[text_boundaries] = Spacing.PARAGRAPH
    return spacing[:-1]


def _slice_text(text: str, starts: IntArray, ends: IntArray) -> pl.Series:
    # In polars, slicing by character offset is O(n), and by byte offset O(1).
    data = text.encode()
    byte_offsets = np.flatnonzero(np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80)
    first, stop = byte_offsets.take(starts), byte_offsets.take(ends)
    texts = pl.Series([data]).gather(np.zeros(len(first), np.uint32))
    return (
        pl.select(pl.lit(texts).bin.slice(pl.Series(first), pl.Series(stop - first)))
        .to_series()
        .cast(pl.String)
    )


def _to_int64(series: pl.Series) -> IntArray:
    return series.to_numpy().astype(np.int64)


def _pack_counts(texts: pl.Series) -> IntArray:
    """Pack each text's line break and character counts into one integer, to sum both at once."""
    return _count_line_breaks(texts) << _LINE_SHIFT | _to_int64(texts.str.len_chars())


def _count_line_breaks(texts: pl.Series) -> IntArray:
    return _to_int64(texts.str.count_matches(r"\r\n?|[\n\u2028]"))

"""Character classes and diacritic removal."""

import polars as pl

# Chinese and Japanese have no word separators, so each of these characters is a token.
UNSPACED = r"[\p{Han}\p{Hiragana}]"
LETTER = rf"[\p{{L}}\p{{N}}--{UNSPACED}]"  # includes digits; polars regex syntax
# Soft hyphens, joiners, and marks of direction or grouping, as the content of a character class.
INVISIBLE = r"\u00ad\u061c\u200c-\u200f\u202a-\u202e\u2060-\u206f\ufeff"
# Tokenization 1 joined a suspended hyphen to the next line, with one of these separators.
# An invisible character after the line break records which.
SUSPENSION_MARKS = {"": "\u2063", "-": "\u2064"}


def strip_diacritics(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFD").str.replace_all(r"\p{Mn}", "").str.normalize("NFC")


def strip_invisible(words: pl.Series) -> pl.Series:
    """Remove format characters, except the joiners that Arabic, Indic and emoji spelling needs."""
    joiner = r"([\p{Arabic}\p{M}\p{So}\p{Sk}--\u061c][\u200c\u200d])"
    words = words.str.replace_all(f"{joiner}|[{INVISIBLE}]", "${1}")
    return words.str.strip_chars_end("\u200c")

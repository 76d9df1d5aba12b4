"""The record of which tokens the tokenizer produced, from which they can be tokenized again."""

import polars as pl

from kpquery.index.regions import END, START
from kpquery.text.tokenizer import Tokens

SOURCE_TEXTS = "#source_texts"  # a structure with one region per tokenized text
SOURCE_TEXT = "#text"  # its field; null if the running text of the tokens is equivalent


def build_source_table(tokens: Tokens, first_position: int) -> pl.DataFrame:
    """Return the regions of `SOURCE_TEXTS`. There are none if `tokens` were given by the file."""
    if tokens.source_texts is None:
        return pl.DataFrame(schema={START: pl.Int64, END: pl.Int64, SOURCE_TEXT: pl.String})
    bounds = tokens.text_boundaries + first_position
    return pl.DataFrame({START: bounds[:-1], END: bounds[1:], SOURCE_TEXT: tokens.source_texts})

"""Decoding of token tags to spans: IOB1, IOB2, BIOES, BILOU, and unprefixed labels with O."""

import re

import numpy as np
import polars as pl

from kpquery.index.regions import END, LABEL, MAIN_LAYER, START
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray, mark_changes

OUTSIDE = "O"
PLACEHOLDERS = ("_", "-")  # unannotated, unless a file uses them instead of OUTSIDE
PREFIXED = re.compile(r"^[BIESLUM](?:[-_].+)?$")
_STACKED = r"^[BIESLU]-.*[,;|][BIESLU]-."  # B-PER,B-ORG: several annotators or nesting levels
IS_INVALID = "#is_invalid"  # a span's column: its tags break their scheme, as I-X after O does

# Other spellings of B-LOC: LOC-B, LOC_B, b-loc, B:LOC and B.LOC.
SPELLINGS = (
    re.compile(r"^(?P<label>.+)[-_](?P<prefix>[BIESLUM])$"),
    re.compile(r"^(?P<prefix>[bieslum])[-_](?P<label>.+)$"),
    re.compile(r"^(?P<prefix>[BIESLUM])[:.](?P<label>\w\w.*)$"),
)
OUTSIDE_SPELLINGS = ("o", "0", "OUT", "OTHER", "Other", "Outside", "NONE", "None")


def normalize_tags(tags: pl.Series) -> pl.Series:
    """Return `tags` spelled as B-LOC and O, if most of them have another common spelling."""
    distinct = tags.unique()
    labelled = distinct.filter(~distinct.is_in([OUTSIDE, *PLACEHOLDERS, *OUTSIDE_SPELLINGS]))
    has_prefixes = 2 * labelled.str.contains(PREFIXED.pattern).sum() >= len(labelled)
    for spelling in () if has_prefixes else SPELLINGS:
        parts = labelled.str.extract_groups(spelling.pattern).struct.unnest()
        prefixes = parts["prefix"].str.to_uppercase()
        if 3 * prefixes.count() > 2 * len(labelled):
            tags = tags.replace(labelled, (prefixes + "-" + parts["label"]).fill_null(labelled))
            has_prefixes = True
            break
    if has_prefixes and OUTSIDE not in distinct:
        return tags.replace(list(OUTSIDE_SPELLINGS), OUTSIDE)
    return tags


def mark_malformed(tags: pl.Series) -> BoolArray:
    """Return a mask of the `tags` that are empty, stacked, or lack a prefix that others have."""
    tags = normalize_tags(tags)
    has_prefix = tags.str.contains(PREFIXED.pattern)
    uses_prefixes = tags.str.contains("^[BI][-_]").any()
    lacks_prefix = ~_is_outside(tags) & ~has_prefix & uses_prefixes
    return (lacks_prefix | tags.str.contains(_STACKED) | (tags == "")).to_numpy()


def decode_spans(tags: pl.Series, codes: IntArray, sentence_starts: IntArray) -> pl.DataFrame:
    """Return the spans of the sequence `tags[codes]`. As in conlleval, any tag may open a span."""
    return decode_checked_spans(tags, codes, sentence_starts).drop(IS_INVALID)


def decode_checked_spans(
    tags: pl.Series, codes: IntArray, sentence_starts: IntArray
) -> pl.DataFrame:
    """Return the result of `decode_spans` with the column `IS_INVALID`."""
    tags = normalize_tags(tags)
    prefixes = tags.str.head(1).zip_with(tags.str.contains(PREFIXED.pattern), pl.Series([""]))
    names = tags.str.replace(r"^[BIESLUM](?:[-_]|$)", "").replace("", MAIN_LAYER)
    labels, label_codes = encode_strings(names)
    positions = np.flatnonzero((~_is_outside(tags)).to_numpy().take(codes))
    codes = codes.take(positions)
    label_ids = label_codes.take(codes)
    is_start = prefixes.is_in(list("BSU")).to_numpy()[codes] | np.isin(positions, sentence_starts)
    is_end = prefixes.is_in(list("ELSU")).to_numpy().take(codes)
    is_start[:1] = True
    is_start[1:] |= is_end[:-1] | (np.diff(positions) > 1) | mark_changes(label_ids)[1:]
    is_last = np.roll(is_start, -1)
    is_invalid = prefixes.is_in(list("IELM")).to_numpy().take(codes[is_start])
    if is_end.any():  # BIOES or BILOU
        is_invalid |= ~is_end[is_last]
    return pl.DataFrame(
        {
            START: positions[is_start],
            END: positions[is_last] + 1,
            LABEL: labels[label_ids[is_start]],
            IS_INVALID: is_invalid,
        }
    )


def _is_outside(tags: pl.Series) -> pl.Series:
    return tags.is_in([OUTSIDE, *PLACEHOLDERS])

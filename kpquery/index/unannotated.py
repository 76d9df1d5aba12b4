"""Detection of the tokens that are not annotated with an attribute."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from kpquery.index.attribute import Attribute
from kpquery.index.spans import Spans
from kpquery.util.arrays import BoolArray, IntArray

_MISSING_VALUES = ["", "_"]
# Every annotated token has a value, so a single missing value is unannotated.
_REQUIRED_ATTRIBUTES = {"upos", "deprel"}
# Dense: every annotated sentence has a value. Other attributes are classified by their density.
_DENSE_ATTRIBUTES = {*_REQUIRED_ATTRIBUTES, "lemma"}
_SPARSE_ATTRIBUTES = {"feats", "misc"}
_MIN_DENSITY = 0.95  # the fraction of tokens with a value, in sentences that have any
_BATCH_SENTENCES = 1 << 15


def find_unannotated_spans(
    attributes: Mapping[str, Attribute], sentences: Spans, file_starts: IntArray
) -> dict[str, Spans]:
    """Return the disjoint unannotated spans of each attribute that has any.

    `file_starts` holds the position of each file's first token. A sparse attribute is
    unannotated in a file without any value, and in a sentence that also lacks every dense
    attribute of its file.
    """
    if not any(_flag_missing_values(attribute).any() for attribute in attributes.values()):
        return {}
    file_indices = file_starts.searchsorted(sentences.starts, "right")

    def expand_to_files(sentence_mask: BoolArray) -> BoolArray:
        return np.isin(file_indices, file_indices[sentence_mask], kind="table")

    has_value, dense_names = {}, set()
    has_dense_value = np.zeros(len(sentences), bool)
    for name, attribute in attributes.items():
        value_counts = _count_values(attribute, sentences)
        has_value[name] = value_counts > 0
        is_dense = value_counts.sum() >= _MIN_DENSITY * sentences.lengths[has_value[name]].sum()
        is_tag = name not in _SPARSE_ATTRIBUTES and _varies_within_sentences(attribute, sentences)
        if name in _DENSE_ATTRIBUTES or (is_dense and is_tag):
            dense_names.add(name)
            has_dense_value |= has_value[name]
    is_raw_sentence = ~has_dense_value & expand_to_files(has_dense_value)
    spans = {}
    for name, attribute in attributes.items():
        if name in _REQUIRED_ATTRIBUTES:
            spans[name] = _find_missing_tokens(attribute, sentences)
            continue
        is_unannotated = ~has_value[name]
        if name not in dense_names:
            is_unannotated &= is_raw_sentence | ~expand_to_files(has_value[name])
        ranges = find_true_ranges(is_unannotated)
        spans[name] = Spans(sentences.starts[ranges.starts], sentences.ends[ranges.ends - 1])
    return {name: unannotated for name, unannotated in spans.items() if len(unannotated)}


def find_true_ranges(mask: BoolArray) -> Spans:
    """Return the maximal ranges of true values in `mask`."""
    boundaries = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return Spans(boundaries[::2], boundaries[1::2])


def merge_adjacent(spans: Spans) -> Spans:
    """Merge spans that overlap or are adjacent."""
    merged = Spans(spans.starts, spans.ends + 1).merge_overlaps()
    return Spans(merged.starts, merged.ends - 1)


def _flag_missing_values(attribute: Attribute) -> BoolArray:
    return attribute.lexicon.is_in(_MISSING_VALUES).to_numpy()


def _varies_within_sentences(attribute: Attribute, sentences: Spans) -> bool:
    """A flag on whole sentences, such as `quote`, looks dense, but its `_` is a negative."""
    first, last = attribute.ids.take(sentences.starts), attribute.ids.take(sentences.ends - 1)
    is_missing = _flag_missing_values(attribute)
    return bool(((first != last) & ~is_missing[first] & ~is_missing[last]).any())


def _iter_batches(attribute: Attribute, sentences: Spans) -> Iterator[tuple[IntArray, BoolArray]]:
    """Yield each batch's sentence starts, and which of its tokens have a missing value."""
    is_missing = _flag_missing_values(attribute)
    for first, stop in pairwise([*range(0, len(sentences), _BATCH_SENTENCES), len(sentences)]):
        batch = sentences[first:stop]
        yield batch.starts, is_missing.take(attribute.ids[batch.starts[0] : batch.ends[-1]])


def _count_values(attribute: Attribute, sentences: Spans) -> IntArray:
    """Count the tokens of each sentence that have a value."""
    if not _flag_missing_values(attribute).any():
        return sentences.lengths
    batches = _iter_batches(attribute, sentences)
    sums = [np.add.reduceat(~mask, starts - starts[0], dtype=np.int64) for starts, mask in batches]
    return np.concatenate(sums)


def _find_missing_tokens(attribute: Attribute, sentences: Spans) -> Spans:
    if not _flag_missing_values(attribute).any():
        return Spans.create_empty()
    return Spans.from_union(
        find_true_ranges(is_missing).shift_by(int(starts[0]))
        for starts, is_missing in _iter_batches(attribute, sentences)
    )

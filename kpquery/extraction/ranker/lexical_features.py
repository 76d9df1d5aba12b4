"""The ranker's hashed lexical features, and their target encoding."""

import numpy as np

from kpquery.extraction.candidates import Candidates, Columns
from kpquery.extraction.model_format import LexicalKind
from kpquery.extraction.ranker.feature_counts import FeatureCountTable, salt_hashes
from kpquery.extraction.token_source import TokenBatch
from kpquery.util.arrays import BoolArray, HashArray, IntArray, compute_offsets, concat_ranges

_PRIOR_TOTAL, _PRIOR_POSITIVES = 5, 0.15  # pseudo-counts

type LexicalHashes = dict[LexicalKind, HashArray]


def hash_lexical_features(candidates: Candidates) -> LexicalHashes:
    """Hash each phrase, and the words in and next to its first occurrence."""
    tokens, lexicon, segments = candidates.tokens, candidates.tokens.lexicon, candidates.segment_ids
    starts, lengths = candidates.get_spans()
    ends = starts + lengths

    def hash_words(positions: IntArray, mask: BoolArray | bool) -> tuple[HashArray, HashArray]:
        """Return the stem and suffix hashes at `positions`, or 0 where `mask` is false."""
        ids = tokens.word_ids.take(positions, mode="clip")
        return lexicon.stems.hashes.take(ids) * mask, lexicon.suffix_hashes.take(ids) * mask

    previous_stem, previous_suffix = hash_words(starts - 1, starts > tokens.boundaries[segments])
    first_stem, first_suffix = hash_words(starts, True)
    second_stem, second_suffix = hash_words(starts + 1, lengths > 2)
    penultimate_stem, penultimate_suffix = hash_words(ends - 2, lengths > 2)
    last_stem, last_suffix = hash_words(ends - 1, True)
    next_stem, next_suffix = hash_words(ends, ends < tokens.boundaries[1:].take(segments))
    by_kind = {
        LexicalKind.PHRASE: candidates.hashes,
        LexicalKind.PATTERN: _hash_stop_word_patterns(tokens, starts, lengths),
        LexicalKind.PREVIOUS_WORD_SUFFIX: previous_suffix,
        LexicalKind.PREVIOUS_WORD: previous_stem + previous_suffix,
        LexicalKind.FIRST_WORD_STEM: first_stem,
        LexicalKind.FIRST_WORD_SUFFIX: first_suffix * np.uint64(2) + (lengths == 1),
        LexicalKind.FIRST_WORD: first_stem + first_suffix,
        LexicalKind.SECOND_WORD_SUFFIX: second_suffix,
        LexicalKind.SECOND_WORD: second_stem + second_suffix,
        LexicalKind.PENULTIMATE_WORD_SUFFIX: penultimate_suffix,
        LexicalKind.PENULTIMATE_WORD: penultimate_stem + penultimate_suffix,
        LexicalKind.LAST_WORD_STEM: last_stem,
        LexicalKind.LAST_WORD_SUFFIX: last_suffix * np.uint64(2) + (lengths == 1),
        LexicalKind.LAST_WORD: last_stem + last_suffix,
        LexicalKind.NEXT_WORD_SUFFIX: next_suffix,
        LexicalKind.NEXT_WORD: next_stem + next_suffix,
    }
    return {kind: salt_hashes(kind, lexicon.language, hashes) for kind, hashes in by_kind.items()}


def encode_targets(hashes: LexicalHashes, count_table: FeatureCountTable) -> Columns:
    """Return LEXICAL_FEATURES: the smoothed keyphrase rate and count of `hashes` in training."""
    totals, positives = count_table.get_counts(np.array(list(hashes.values())))
    rates = (positives + _PRIOR_POSITIVES) / (totals + _PRIOR_TOTAL) * (totals + positives > 0)
    return {f"training rate of {kind}": rate for kind, rate in zip(hashes, rates, strict=True)} | {
        f"times {kind} seen in training": total
        for kind, total in zip(hashes, totals, strict=True)
        if kind in {LexicalKind.PHRASE, LexicalKind.FIRST_WORD, LexicalKind.LAST_WORD}
    }


def _hash_stop_word_patterns(tokens: TokenBatch, starts: IntArray, lengths: IntArray) -> HashArray:
    """Hash each phrase with its content words replaced by a placeholder."""
    positions = concat_ranges(starts, lengths)
    lexicon, word_ids = tokens.lexicon, tokens.word_ids.take(positions)
    stop_word_hashes = lexicon.stems.hashes.take(word_ids) * ~lexicon.is_content.take(word_ids)
    steps = (positions - starts.repeat(lengths)).astype(np.uint64)
    terms: HashArray = (stop_word_hashes + 1) * (steps * 2 + 1)
    return np.add.reduceat(terms, compute_offsets(lengths)[:-1])

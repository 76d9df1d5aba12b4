"""The ranker's first stage, shared by training and extraction: selecting the finalists."""

import numpy as np

from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.model_format import SCREEN_FEATURES
from kpquery.extraction.occurrences import CandidateRules
from kpquery.extraction.ranker import features
from kpquery.extraction.ranker.feature_counts import FeatureCountTable
from kpquery.extraction.ranker.forest import Forest, quantize_features, to_probabilities
from kpquery.util.arrays import IntArray
from kpquery.util.grouping import rank_within_groups

RANKER_RULES = CandidateRules(max_words=6, max_content_words=4, prefix_words=400)

_MIN_FINALISTS, _MAX_FINALISTS = 160, 600


def screen_candidates(
    table: Candidates,
    frequencies: DocumentFrequencies,
    count_table: FeatureCountTable,
    screen: Forest,
    k: int,
) -> Candidates:
    columns = features.compute_screen_features(table, frequencies, count_table)
    scores = screen.predict_scores(quantize_features(columns, SCREEN_FEATURES))
    columns[features.SCREEN_SCORE] = to_probabilities(scores)
    top = _select_top_screened(table.with_columns(columns), k).compact_spans()
    return top.with_columns(features.compute_occurrence_features(top))


def select_finalists(
    table: Candidates, frequencies: DocumentFrequencies, count_table: FeatureCountTable, k: int
) -> tuple[Candidates, Candidates]:
    """Return the finalists, with FINALIST_FEATURES, and the other rows of the top `k`."""
    top = _select_top_screened(table, k)
    is_finalist = rank_within_groups(top.segment_ids) < _count_finalists(top).take(top.segment_ids)
    finalists = top[is_finalist]
    columns = features.compute_word_features(finalists, frequencies, count_table)
    columns |= features.compute_overlap_features(finalists)
    return finalists.with_columns(columns), top[~is_finalist]


def _select_top_screened(table: Candidates, k: int) -> Candidates:
    """Sort by screening score, then by count: a screen trained on few documents has many ties."""
    scores = (table.columns[features.SCREEN_SCORE] * (1 << 40)).astype(np.int64)
    sort_keys = -(scores << 20 | table.counts.clip(max=(1 << 20) - 1))
    return table.select_top(np.maximum(_count_finalists(table), k), sort_keys)


def _count_finalists(table: Candidates) -> IntArray:
    """Return each segment's finalist limit. Screening is less accurate in long segments."""
    limits = (3 * np.sqrt(table.tokens.word_counts)).astype(np.int64)
    return np.asarray(limits.clip(_MIN_FINALISTS, _MAX_FINALISTS))

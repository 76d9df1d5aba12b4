"""The ranker's numeric features, all >= 0. Stored models depend on their names and definitions."""

import numpy as np

from kpquery.extraction.candidates import Candidates, Columns
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.lexicon import LetterCase
from kpquery.extraction.model_format import LexicalKind
from kpquery.extraction.occurrences import unpack_spans
from kpquery.extraction.ranker.feature_counts import FeatureCountTable, salt_hashes
from kpquery.extraction.token_source import TokenBatch
from kpquery.text.phrase_hashes import hash_with_documents
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, isin_sorted, repeat_run_indices
from kpquery.util.grouping import find_groups, rank_within_groups

SCREEN_SCORE = "screening score"

_PREFIX_LENGTHS = (20, 100, 300, 1500)
_TITLE_TOKENS = 20  # a segment's first tokens approximate its title
_SECTION_COUNT = 16
_MAX_HEADING_TOKENS = 8
_MAX_OTHER_DOCUMENTS = 20  # the corpus size feature saturates here


def compute_screen_features(
    table: Candidates, frequencies: DocumentFrequencies, count_table: FeatureCountTable
) -> Columns:
    """Return SCREEN_FEATURES, which are cheap enough to compute for every candidate."""
    tokens, counts, segment_lengths = table.tokens, table.counts, table.segment_lengths
    starts, lengths = table.get_spans()
    other_counts = frequencies.count_other_documents(table.hashes)
    idf = 1 - np.log(other_counts + 1) / np.log(frequencies.document_count + 1)
    density = counts * 1000 / segment_lengths
    first_positions = tokens.count_words_before(starts, table.segment_ids)
    gold_hashes = salt_hashes(LexicalKind.GOLD_PHRASE, tokens.lexicon.language, table.hashes)
    return {
        "count": counts,
        "words": lengths,
        "document length": segment_lengths,
        "words before first": first_positions,
        "words before second": np.where(counts > 1, table.count_words_before(counts > 1), 1 << 16),
        "share of other documents": frequencies.to_fraction(other_counts),
        "count per 1,000 words": density,
        "tf×idf×words": density * idf * lengths,
        "tf×idf by earliness": density * idf / np.log(first_positions + 3) ** 2,
        "times a keyphrase in training": count_table.get_counts(gold_hashes)[1],
        "content words beside first": _flag_neighbours(tokens, starts, lengths).sum(0, np.uint8),
    }


def compute_occurrence_features(table: Candidates) -> Columns:
    """Aggregate the position and context of all occurrences. `table` must be compacted."""
    tokens, counts, first_indices = table.tokens, table.counts, table.first_indices
    starts, lengths = unpack_spans(table.packed_spans)
    ends, segment_ids = starts + lengths, table.segment_ids.repeat(counts)
    positions = tokens.count_words_before(starts, segment_ids)
    sections = positions.astype(np.int64) * _SECTION_COUNT // tokens.word_counts.take(segment_ids)
    segment_starts = tokens.boundaries.take(segment_ids)
    content_left, content_right = _flag_neighbours(tokens, starts, lengths)
    joined_left, joined_right = tokens.is_joined.take(starts), tokens.is_joined.take(ends)
    first_case = tokens.lexicon.letter_cases.take(tokens.word_ids.take(starts))
    last_case = tokens.lexicon.letter_cases.take(tokens.word_ids.take(ends - 1))
    count_masks = {
        **{f"count in first {size:,} words": positions < size for size in _PREFIX_LENGTHS},
        "count standing alone": ~(content_left | content_right),
        "count in short lines": tokens.line_lengths.take(starts) <= _MAX_HEADING_TOKENS,
        "count in first line": tokens.line_lengths.take(segment_starts) > starts - segment_starts,
    }
    masks = count_masks | {
        "share after punctuation": ~joined_left,
        "share before punctuation": ~joined_right,
        "share capitalised mid-phrase": (first_case == LetterCase.TITLE) & joined_left,
        "share with last word capitalised": last_case == LetterCase.TITLE,
        "share in capitals": (first_case == LetterCase.UPPER) | (last_case == LetterCase.UPPER),
        "share after a content word": content_left,
        "share before a content word": content_right,
        "share standing alone": ~(content_left | content_right),
        "share in last eighth": sections >= _SECTION_COUNT * 7 // 8,
    }
    sums = np.add.reduceat(np.array(list(masks.values())), first_indices, 1, np.int32)
    aggregates = [*sums[: len(count_masks)], *sums[len(count_masks) :] / counts]
    first, last = positions.take(first_indices), positions.take(first_indices + counts - 1)
    section_bits = np.bitwise_or.reduceat(1 << sections, first_indices)
    segment_lengths = table.segment_lengths
    return dict(zip(masks, aggregates, strict=True)) | {
        "first occurrence": first / segment_lengths,
        "share of text after last": 1 - last / segment_lengths,
        "spread": (last - first) / segment_lengths,
        "sixteenths with it": np.bitwise_count(section_bits),
        **_compute_diversity("left", table, starts - 1, joined_left, content_left),
        **_compute_diversity("right", table, ends, joined_right, content_right),
    }


def compute_word_features(
    table: Candidates, frequencies: DocumentFrequencies, count_table: FeatureCountTable
) -> Columns:
    """Aggregate statistics over the content words of each candidate in `table`."""
    tokens, lexicon, (starts, lengths) = table.tokens, table.tokens.lexicon, table.get_spans()
    word_ids = tokens.word_ids.take(concat_ranges(starts, lengths))
    content = lexicon.is_content.take(word_ids).nonzero()[0]
    word_ids, row_ids = word_ids.take(content), repeat_run_indices(lengths).take(content)
    groups, sizes = find_groups(row_ids)
    hashes, segment_ids = lexicon.stems.hashes.take(word_ids), table.segment_ids.take(row_ids)
    counts = table.count_phrases(hashes, segment_ids)
    other_counts = frequencies.count_other_documents(hashes)
    gold_hashes = salt_hashes(LexicalKind.GOLD_WORD, lexicon.language, hashes)
    word_columns = {
        "count per 1,000 words": counts * 1000 / tokens.word_counts.take(segment_ids),
        "share of other documents": frequencies.to_fraction(other_counts),
        "times in training keyphrases": count_table.get_counts(gold_hashes)[1],
    }
    columns: Columns = {}
    for name, column in word_columns.items():
        columns[f"words' least {name}"] = np.minimum.reduceat(column, groups)
        columns[f"words' greatest {name}"] = np.maximum.reduceat(column, groups)
    title_lengths = np.diff(tokens.boundaries).clip(max=_TITLE_TOKENS)
    title_ids = tokens.word_ids.take(concat_ranges(tokens.boundaries[:-1], title_lengths))
    titles = hash_with_documents(repeat_run_indices(title_lengths), lexicon.stems.hashes[title_ids])
    is_in_title = isin_sorted(hash_with_documents(segment_ids, hashes), np.sort(titles))
    corpus_size = min(frequencies.document_count - 1, _MAX_OTHER_DOCUMENTS)
    return columns | {
        "stop words": lengths - sizes,
        "letters a word": np.add.reduceat(lexicon.form_lengths.take(word_ids), groups) / sizes,
        "share of words in opening": np.add.reduceat(is_in_title, groups, dtype=np.int32) / sizes,
        "count over first word's": table.counts / counts.take(groups).clip(1),
        "count over last word's": table.counts / counts.take(groups + sizes - 1).clip(1),
        "count over rarest word's": table.counts / np.minimum.reduceat(counts, groups).clip(1),
        "other documents in corpus": np.full(len(groups), corpus_size),
    }


def compute_overlap_features(finalists: Candidates) -> Columns:
    """Compare the `finalists` of each segment, which must be in screening order."""
    counts, scores = finalists.counts, finalists.columns[SCREEN_SCORE]
    parents, children = finalists.find_subphrases()
    starts, sizes = find_groups(finalists.segment_ids)
    parent_scores, child_scores, parent_counts = np.zeros((3, len(finalists)))
    np.maximum.at(parent_scores, children, scores.take(parents))
    np.maximum.at(child_scores, parents, scores.take(children))
    np.maximum.at(parent_counts, children, counts.take(parents).astype(np.float64))
    return {
        "screening rank": rank_within_groups(finalists.segment_ids) + 1,
        "screening score over best": scores / scores.take(starts).repeat(sizes),
        "count over commonest": counts / np.maximum.reduceat(counts, starts).repeat(sizes),
        "longer rivals": np.bincount(children, minlength=len(finalists)),
        "best longer rival's score over own": parent_scores / scores,
        "best shorter rival's score over own": child_scores / scores,
        "share inside one longer rival": parent_counts / counts,
    }


def _flag_neighbours(tokens: TokenBatch, starts: IntArray, lengths: IntArray) -> BoolArray:
    """Return two masks: whether a content word adjoins each span on the left, and on the right."""
    is_joined = tokens.is_joined.take(np.array([starts, starts + lengths]))
    word_ids = tokens.word_ids.take(np.array([starts - 1, starts + lengths]), mode="clip")
    return np.asarray(tokens.lexicon.is_content.take(word_ids) & is_joined)


def _compute_diversity(
    side: str, table: Candidates, positions: IntArray, is_joined: BoolArray, is_content: BoolArray
) -> Columns:
    """Measure the diversity of the neighbours at `positions`. It is low for phrase fragments."""
    word_ids = table.tokens.word_ids.take(positions, mode="clip").astype(np.int64)
    pairs = repeat_run_indices(table.counts) << 33 | (word_ids + 1) * is_joined << 1 | is_content
    pairs.sort()
    pair_starts, pair_counts = find_groups(pairs)
    pairs = pairs.take(pair_starts)
    row_starts, distinct_counts = find_groups(pairs >> 33)
    max_counts = np.maximum.reduceat(pair_counts * (pairs & 1), row_starts)
    return {
        f"{side} neighbours per occurrence": distinct_counts / table.counts,
        f"share with commonest {side} content word": max_counts / table.counts,
    }

"""Test the coverage of 95% intervals, with a treebank's tags as the judge.

The trials use the real sampling and interval code, but keep their verdicts in memory.
"""

import numpy as np
import pytest

import kpquery
from kpquery.api.judging import Judging
from kpquery.scoring.bootstrap import compute_intervals
from kpquery.workspace.judgement_store import Judgement
from kpquery.workspace.locations import SpanLocation

TRIAL_COUNT = 1000
JUDGED_LINE_COUNT = 50
GOLD = '[upos="NOUN" & lemma=".*í"]'
QUERY = '[word=".*í"]'


@pytest.fixture(scope="module")
def corpus(shared_directory):
    return kpquery.open(shared_directory / "data/ud/UD_Czech-PUD/cs_pud-ud-test.conllu")


def judge_first_lines(sample, earlier_judgements, gold_positions):
    """Add the missing verdicts of the first lines of `sample`, and return all judgements."""
    judgements = {judgement.location.span: judgement for judgement in earlier_judgements}
    for span in sample.lines.spans[:JUDGED_LINE_COUNT]:
        if span not in judgements:
            verdict = "right" if span[0] in gold_positions else "wrong"
            location = SpanLocation(span)
            judgements[span] = Judgement(location, verdict, "", sample._query_id, sample.seed)
    sample._set_judgements(list(judgements.values()))
    return judgements.values()


def contains_value(interval, value):
    return interval is not None and interval[0] <= value <= interval[1]


def test_precision_coverage_before_and_after_revising_a_query(corpus):
    """One revision is broader. The other overfits: it excludes each word judged wrong."""
    judging, gold_positions = Judging(corpus), set(corpus.search(GOLD).starts.tolist())
    original_query = corpus.compile_query(QUERY)
    broader_query = corpus.compile_query('[word=".*í(m|ch|mi)?"]')
    covered_counts = np.zeros(3)
    for seed in range(TRIAL_COUNT):
        original_sample = judging.hits(original_query, seed=seed)
        judgements = judge_first_lines(original_sample, [], gold_positions)
        wrong_positions = [
            judgement.location.span[0] for judgement in judgements if judgement.value == "wrong"
        ]
        wrong_words = "|".join(corpus.store.word.get_values(np.array(wrong_positions)))
        fitted_query = corpus.compile_query(f'[word=".*í" & word!="{wrong_words}"]')
        revised_samples = [
            judging.hits(query, seed=seed) for query in (broader_query, fitted_query)
        ]
        for sample in revised_samples:
            judge_first_lines(sample, judgements, gold_positions)
        for index, sample in enumerate([original_sample, *revised_samples]):
            precision = (
                len(gold_positions.intersection(sample.lines.starts.tolist())) / sample.hit_count
            )
            covered_counts[index] += contains_value(sample.estimate.interval, precision)
    assert (covered_counts >= 0.93 * TRIAL_COUNT).all(), covered_counts
    assert (covered_counts < 0.99 * TRIAL_COUNT).all(), covered_counts


def test_precision_recall_and_f1_coverage_of_sentence_samples(corpus):
    judging, sentences = Judging(corpus), corpus.store.sentences.spans

    def count_by_sentence(cases):
        return np.bincount(sentences.locate_positions(cases.starts), minlength=len(sentences))

    scores = [corpus.evaluate(query, GOLD) for query in (QUERY, ".*(ní|tí)")]
    count_tables = [
        np.array([count_by_sentence(score.cases(cell)) for cell in ("tp", "fp", "fn")])
        for score in scores
    ]
    covered_counts = np.zeros((len(scores), 3))
    for seed in range(TRIAL_COUNT):
        sample_indices = sentences.locate_positions(
            judging.sentences(seed=seed, size=60).lines.starts
        )
        for index, (score, counts) in enumerate(zip(scores, count_tables, strict=True)):
            covered_counts[index] += [
                contains_value(interval, getattr(score, measure))
                for measure, interval in compute_intervals(counts[:, sample_indices], seed).items()
            ]
    assert (covered_counts >= 0.93 * TRIAL_COUNT).all(), covered_counts

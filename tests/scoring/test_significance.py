import json
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

import kpquery
from kpquery.jobs import Job
from kpquery.scoring import significance
from kpquery.scoring.bootstrap import compute_intervals
from kpquery.scoring.significance import estimate_difference, run_permutation_test
from kpquery.util.sampling import create_rng


def draw_f1_terms(rng, rates):
    """Simulate a system that returns 10 phrases for documents with 5 gold phrases each."""
    return np.stack([2 * rng.binomial(5, rates), np.full(len(rates), 15)])


def draw_uneven_terms(rng, document_count):
    return np.sort(rng.integers(0, 30, (2, document_count)), axis=0)


def test_four_differing_documents_of_100_give_the_exact_p_value(open_documents):
    span = {"spans": [{"start": 0, "end": 3, "label": "X"}]}
    corpus = open_documents(*[{"text": "cat x"} | span] * 96, *[{"text": "dog x"} | span] * 4)
    difference = corpus.contrast("cat|dog", "cat").difference
    assert (difference.p, difference.is_real) == (0.125, False)
    assert difference.low <= 0 < difference.f1 < difference.high


@pytest.mark.parametrize("seed", range(5))
def test_exact_p_value_equals_full_enumeration(seed):
    rng = np.random.default_rng(seed)
    paired_terms = np.stack([draw_uneven_terms(rng, 9), draw_uneven_terms(rng, 9)])

    def subtract_ratios(swaps):
        first, second = (
            np.where(swaps, *order).sum(axis=1) for order in (paired_terms[::-1], paired_terms)
        )
        return first[0] / first[1] - second[0] / second[1]

    differences = np.array([subtract_ratios(swaps) for swaps in product([0, 1], repeat=9)])
    expected = (differences[0], np.mean(abs(differences) >= abs(differences[0]) - 1e-12))
    assert run_permutation_test(*paired_terms, 1, Job()) == pytest.approx(expected)


def test_many_documents_with_equal_deltas_give_the_sign_test():
    win_mask = np.arange(500) < 280
    system, baseline = (np.stack([row, np.ones(500)]) for row in (win_mask, ~win_mask))
    _, p = run_permutation_test(system, baseline, 1, Job())
    assert p == pytest.approx(binomtest(280, 500).pvalue)


def test_sampled_p_value_approximates_the_exact_p_value(monkeypatch):
    rng = np.random.default_rng(0)
    paired_terms = draw_uneven_terms(rng, 18), draw_uneven_terms(rng, 18)
    _, exact_p = run_permutation_test(*paired_terms, 1, Job())
    monkeypatch.setattr(significance, "_MAX_EXACT_OUTCOMES", 1)
    first, repeated, reseeded = (
        run_permutation_test(*paired_terms, seed, Job())[1] for seed in (1, 1, 2)
    )
    assert first == repeated != reseeded
    assert first == pytest.approx(exact_p, abs=0.01)


@pytest.mark.parametrize("document_count", [6, 20, 200])
def test_type_i_error_rate_is_at_most_5_percent(document_count, monkeypatch):
    monkeypatch.setattr(significance, "_MAX_EXACT_OUTCOMES", 1 << 12)
    monkeypatch.setattr(significance, "PERMUTATION_COUNT", 999)
    rng, trial_count, significant_count = np.random.default_rng(document_count), 1000, 0
    for seed in range(trial_count):
        rates = rng.beta(2, 3, document_count)
        paired_terms = draw_f1_terms(rng, rates), draw_f1_terms(rng, rates)
        significant_count += run_permutation_test(*paired_terms, seed, Job())[1] < 0.05
    assert binomtest(significant_count, trial_count, 0.05, alternative="greater").pvalue > 0.05


def test_a_large_difference_is_significant():
    rng = np.random.default_rng(1)
    paired_terms = (draw_f1_terms(rng, np.full(60, rate)) for rate in (0.5, 0.2))
    difference = estimate_difference("F1", *paired_terms, 1, Job())
    assert difference.is_real
    assert 0 < difference.low < difference.f1 < difference.high


def test_two_documents_cannot_be_significant():
    paired_terms = np.array([[10, 10], [10, 10]]), np.array([[0, 0], [10, 10]])
    assert estimate_difference("F1", *paired_terms, 1, Job()).p == 0.5


def test_sentences_of_one_document_are_not_independent_evidence(open_documents):
    def create_document(word):
        spans = [{"start": start, "end": start + 3, "label": "X"} for start in range(0, 100, 5)]
        return {"text": f"{word}. " * 20, "spans": spans}

    corpus = open_documents(*map(create_document, ["Cat"] * 5 + ["Dog"]))
    assert corpus.contrast("Cat|Dog", "Cat").difference.p == 1


def test_compare_tests_the_f1_that_it_prints(tmp_path, command_line):
    """Two correct of two phrases has the higher unpadded F1; three of ten, the higher F1@10."""
    gold = ["ant", "bee", "cat", "dog"]
    records_by_name = {
        "corpus": {"text": ", ".join(gold), "keyphrases": gold, "language": "en"},
        "short": {"keyphrases": gold[:2]},
        "long": {"keyphrases": [*gold[:3], *"qrstuvw"]},
    }
    for name, record in records_by_name.items():
        lines = (json.dumps({"id": f"d{index}"} | record) for index in range(8))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    corpus = kpquery.open(tmp_path / "corpus.jsonl")
    comparison = corpus.compare([], predictions=[tmp_path / "short.jsonl", tmp_path / "long.jsonl"])
    [(long, short, difference)] = comparison.differences
    assert long.score.f1 < short.score.f1
    assert (long.score.headline, short.score.headline) == (
        ("macro F1@10", pytest.approx(6 / 14)),
        ("macro F1@10", pytest.approx(4 / 14)),
    )
    assert (difference.metric, difference.f1) == ("macro F1@10", pytest.approx(2 / 14))
    assert difference.p == 2 / 2**8
    output = command_line("eval", corpus.path, "--predictions", tmp_path / "short.jsonl").stdout
    assert "F1@10 28.6% macro" in " ".join(output.split())
    assert "66.7" not in output  # the unpadded F1


def test_random_streams_do_not_depend_on_the_numpy_version():
    assert create_rng(1).permutation(8).tolist() == [5, 0, 1, 4, 2, 6, 3, 7]
    counts = np.tile([[3, 0, 1], [0, 2, 1], [1, 1, 0]], 20)
    assert compute_intervals(counts, 1)["f1"] == pytest.approx((0.5175439, 0.6933333))

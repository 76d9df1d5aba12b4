import random

import numpy as np
import pytest
lazy from scipy.stats import binomtest

import kpquery
from kpquery.api.judging import Judging
from kpquery.index import store
from kpquery.jobs import Job
from kpquery.judging.estimate import PrecisionEstimate
from kpquery.scoring.bootstrap import compute_intervals, compute_wilson_interval
from kpquery.util import sampling


def test_estimate_for_45_of_50():
    estimate = PrecisionEstimate(hit_count=1000, right_count=45, wrong_count=5)
    assert estimate.precision == 0.9
    assert estimate.interval == pytest.approx((0.786, 0.957), abs=5e-4)


def test_wilson_matches_scipy():
    for total in (1, 7, 50):
        for successes in range(total + 1):
            expected = binomtest(successes, total).proportion_ci(method="wilson")
            assert compute_wilson_interval(successes, total) == pytest.approx(tuple(expected))


def test_estimate_without_decided_lines_is_undefined():
    for estimate in (
        PrecisionEstimate(10, 0, 0),
        PrecisionEstimate(10, 0, 0, unsure_count=3),
        PrecisionEstimate(0, 0, 0),
    ):
        assert (estimate.precision, estimate.interval) == (None, None)


def test_interval_covers_both_outcomes_of_undecided_lines():
    estimate = PrecisionEstimate(
        1000, right_count=40, wrong_count=5, unsure_count=3, skipped_count=2
    )
    assert estimate.precision == 40 / 45
    assert estimate.interval == (
        compute_wilson_interval(40, 50)[0],
        compute_wilson_interval(45, 50)[1],
    )
    assert estimate.count_required_lines(0.05) is None


def test_required_line_count_is_minimal():
    required_size = 50 + PrecisionEstimate(10_000, 45, 5).count_required_lines(0.05)
    width, previous_width = (
        np.ptp(compute_wilson_interval(0.9 * size, size))
        for size in (required_size, required_size - 1)
    )
    assert width <= 0.1 < previous_width
    assert PrecisionEstimate(60, 45, 5).count_required_lines(0.05) == 10
    assert PrecisionEstimate(10_000, 450, 50).count_required_lines(0.05) == 0
    assert PrecisionEstimate(10_000, 0, 0).count_required_lines(0.05) == 381


def test_perfect_score_has_nonzero_interval_width():
    intervals = compute_intervals(np.array([[1] * 10, [0] * 10, [0] * 10]), seed=1)
    assert intervals["recall"] == compute_wilson_interval(10, 10)
    assert intervals["recall"][0] < intervals["f1"][0] < 1
    assert compute_intervals(np.array([[0], [0], [2]]), seed=1)["precision"] is None


def test_seeded_sample_is_stable():
    """Published seeds must select the same hits in every release."""
    sample = Judging(kpquery.open("staveni")).hits(".*í", seed=7, size=5)
    assert sample.lines.starts.tolist() == [269, 708, 790, 612, 664]


def test_sample_is_independent_of_cache_shards_file_name_and_size(
    write_bio, unique_documents, tmp_path, monkeypatch
):
    def draw_starts(path, seed=7, size=None):
        judging = Judging(kpquery.open(path))
        samples = judging.hits("it", seed=seed, size=size), judging.sentences(seed=seed, size=size)
        return [sample.lines.starts.tolist() for sample in samples]

    path = write_bio([*unique_documents, unique_documents[0]])
    orders = draw_starts(path)
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "other cache"))
    monkeypatch.setattr(store, "SHARD_TOKENS", 50)
    path = path.rename(tmp_path / "renamed.bio")
    assert len(kpquery.open(path).store.shards) > 3
    assert draw_starts(path) == orders
    assert draw_starts(path, size=9) == [order[:9] for order in orders]
    for reordered, order in zip(draw_starts(path, 8), orders, strict=True):
        assert reordered != order
        assert sorted(reordered) == sorted(order)


def test_first_sampled_index_is_uniform():
    first_indices = [
        sampling.select_lowest(sampling.draw_sort_keys(seed, "", np.arange(10)), 1)[0]
        for seed in range(3000)
    ]
    assert np.abs(np.bincount(first_indices) - 300).max() < 60


def test_revised_query_reuses_verdicts_but_counts_only_its_sample(write_bio):
    words = [f"{letter}{suffix}" for letter in "abcdefgh" for suffix in ("ní", "tí")]
    judging = Judging(kpquery.open(write_bio([words]), target="nouns"))
    original = judging.hits(".*ní")
    for line_index in range(len(original)):
        original.give(line_index, "right")
    revised = judging.hits(".*í")
    has_verdict = [
        revised.get_verdict(line_index) is not None for line_index in range(len(revised))
    ]
    assert sum(has_verdict) == len(original)
    assert revised.estimate.line_count == has_verdict.index(False) < 5
    assert revised.excluded_count == len(original) - revised.estimate.line_count
    assert revised.count_judged_matches()["right"] == (len(original), len(original))
    new_verdict_count = 0
    while (line_index := revised.find_next_unjudged()) is not None:
        revised.give(line_index, "wrong")
        new_verdict_count += 1
    assert new_verdict_count == len(words) - len(original)
    assert revised.estimate == PrecisionEstimate(len(words), len(original), new_verdict_count)


def test_subcorpus_has_separate_sample(run_command):
    corpus = kpquery.open("staveni")
    sample = Judging(corpus).hits(".*í", where="id=namesti")
    assert sorted(sample.lines.spans) == list(corpus.search(".*í", where="id=namesti").spans)
    result = run_command("judge", "staveni", ".*í", "--where", "id=namesti", "--json")
    assert result["hits"] == len(sample) < 100
    assert "where:'id=namesti'" in result["signature"]


def test_skipped_lines_are_counted():
    sample = Judging(kpquery.open("staveni")).hits(".*í")
    for line_index in (0, 1, 5):
        sample.give(line_index, "right")
    assert sample.estimate == PrecisionEstimate(100, right_count=3, wrong_count=0, skipped_count=3)
    assert "strategy:longest|seed:1|sample:6|hits:100|skipped:3" in sample.signature


def test_undo_restores_previous_verdict_and_targets_are_isolated():
    judging = Judging(kpquery.open("staveni", target="nouns"))
    sample = judging.hits(".*í", seed=4)
    for line_index, verdict in ((0, "right"), (1, "wrong"), (0, "unsure")):
        sample.give(line_index, verdict)
    assert [sample.undo_verdict(), sample.undo_verdict()] == [0, 1]
    resumed = judging.hits(".*í")
    assert (resumed.seed, resumed.get_verdict(0), resumed.get_verdict(1)) == (4, "right", None)
    judging.target = "verbs"
    assert judging.hits(".*í", seed=4).get_verdict(0) is None
    assert judging.targets == ["nouns"]


def test_only_judged_sentences_are_scored(monkeypatch):
    monkeypatch.setattr(store, "SHARD_TOKENS", 300)
    corpus = kpquery.open("staveni")
    gold_positions, hits = (
        set(corpus.search(query).starts.tolist()) for query in ("<entity> []", ".*í")
    )
    with pytest.raises(kpquery.KpqueryError, match="no sentences count as judged"):
        corpus.evaluate(".*í", "judged")
    sample, judged_positions = Judging(corpus).sentences(seed=3), set()
    for line_index, (start, end) in enumerate(sample.lines.spans[:22]):
        if line_index != 20:
            cases = [
                (position - start, position - start + 1)
                for position in range(start, end)
                if position in gold_positions
            ]
            sample.mark(line_index, cases)
            judged_positions |= set(range(start, end)) if line_index < 20 else set()
    score = corpus.evaluate(".*í", "judged")
    cells = (
        hits & gold_positions,
        hits - gold_positions,
        gold_positions - hits,
        judged_positions - hits - gold_positions,
    )
    assert (score.tp, score.fp, score.fn, score.tn) == tuple(
        len(cell & judged_positions) for cell in cells
    )
    assert score.unjudged == len(hits - judged_positions)
    assert (score.blocks.kind, score.blocks.count) == ("sentences", 20)
    counts = score.count_by_block(score.blocks, Job())
    assert counts.sum(axis=1).tolist() == [score.tp, score.fp, score.fn]
    assert "gold:judged|sample-seed:3|sentences:20|" in score.signature
    assert "|waiting:1|" in score.signature
    by_sentence = corpus.evaluate(".*í", "judged", unit="sentence")
    assert by_sentence.tp + by_sentence.fp + by_sentence.fn + by_sentence.tn == 20
    with pytest.raises(kpquery.KpqueryError, match="only some sentences"):
        corpus.evaluate(".*í", "judged", unit="document")


def test_marked_cases_round_trip():
    corpus, generator = kpquery.open("staveni"), random.Random(2)
    sample, expected = Judging(corpus).sentences(), []
    for line_index, (start, end) in enumerate(sample.lines.spans[:10]):
        boundaries = sorted(generator.sample(range(end - start + 1), 4))
        sample.mark(line_index, cases := [tuple(boundaries[:2]), tuple(boundaries[2:])])
        expected += [(start + first, start + last) for first, last in cases]
    assert list(corpus.evaluate("zzz", "judged").cases("fn").spans) == sorted(expected)
    for invalid_cases in ([(0, 2), (1, 3)], [(0, 1000)], [(2, 2)], [(-1, 1)]):
        with pytest.raises(kpquery.KpqueryError, match="disjoint and in the sentence"):
            sample.mark(0, invalid_cases)

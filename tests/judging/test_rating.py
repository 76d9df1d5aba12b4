import json

import numpy as np
import pytest
lazy import krippendorff
lazy from scipy.stats import permutation_test
lazy from sklearn.metrics import cohen_kappa_score

import kpquery
from kpquery.api.judging import Judging
from kpquery.jobs import Job
from kpquery.judging.rating_report import RatingReport
from kpquery.scoring.agreement import compute_cohens_kappa, compute_krippendorffs_alpha
from kpquery.scoring.significance import run_permutation_test

PUBLISHED_ACCEPTED_COUNTS = {
    "sequential": (153, 110, 153, 202, 240, 155),
    "parallel": (143, 103, 148, 241, 219, 151),
}


def create_study(path="tesis", **options):
    judging = Judging(kpquery.open(path))
    return judging.study_of(judging.extractions(["kea"]), **options)


def test_report_reproduces_published_means(run_command, tmp_path):
    """Use 47 documents with 10 phrases per list, as in the published experiment."""

    def write_jsonl(name, records):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return tmp_path / name

    path = write_jsonl(
        "theses.jsonl", ({"id": index, "text": f"Thesis {index}."} for index in range(47))
    )
    files = [
        write_jsonl(
            name,
            (
                {"id": index, "keyphrases": [f"{name} {10 * index + rank}" for rank in range(10)]}
                for index in range(47)
            ),
        )
        for name in PUBLISHED_ACCEPTED_COUNTS
    ]
    judging = Judging(kpquery.open(path))
    study = judging.study_of(judging.extractions(predictions=files))
    for judge in range(6):
        for index, handout in enumerate(study.handouts):
            verdicts = {
                phrase: int(phrase.split()[1]) < PUBLISHED_ACCEPTED_COUNTS[phrase.split()[0]][judge]
                for phrase in handout.phrases
            }
            study.rate(f"judge {judge + 1}", index, verdicts)
    output = " ".join(run_command("rate", path).split())
    assert "judge 1 47 153/470 32.55 143/470 30.43" in output
    assert "mean 168.83/470 35.92 167.50/470 35.64" in output
    assert "Krippendorff's alpha" in output
    assert "parallel against sequential: -0.28 points, p = " in output


@pytest.mark.parametrize("judge_count", [2, 3, 6])
def test_agreement_matches_reference_libraries(judge_count):
    generator = np.random.default_rng(judge_count)
    ratings = ((generator.random(200) < 0.3) ^ (generator.random((judge_count, 200)) < 0.2)).astype(
        float
    )
    ratings[generator.random(ratings.shape) < 0.25] = np.nan
    expected = krippendorff.alpha(ratings, level_of_measurement="nominal")
    assert compute_krippendorffs_alpha(ratings) == pytest.approx(expected)
    complete_ratings = ratings[:2, ~np.isnan(ratings[:2]).any(axis=0)]
    assert compute_cohens_kappa(ratings[:2]) == pytest.approx(cohen_kappa_score(*complete_ratings))


def test_agreement_without_variance_or_overlap_is_undefined():
    for ratings in (np.ones((2, 5)), np.array([[1, np.nan], [np.nan, 0]])):
        assert (compute_cohens_kappa(ratings), compute_krippendorffs_alpha(ratings)) == (None, None)


@pytest.mark.parametrize(("document_count", "tolerance"), [(10, 1e-9), (16, 0.01)])
def test_permutation_test_matches_scipy(document_count, tolerance):
    first_counts, second_counts = np.random.default_rng(1).binomial(
        10, [[0.45], [0.35]], (2, document_count)
    )
    expected = permutation_test(
        (first_counts - second_counts,), np.mean, permutation_type="samples", n_resamples=np.inf
    )
    shown_counts = np.full(document_count, 10)
    difference, p_value = run_permutation_test(
        np.array([first_counts, shown_counts]), np.array([second_counts, shown_counts]), 1, Job()
    )
    assert difference == pytest.approx(expected.statistic / 10)
    assert p_value == pytest.approx(expected.pvalue, abs=tolerance)


def test_report_excludes_unfinished_documents_and_counts_shared_phrases_once():
    lists = [[["a", "b"], ["a", "c", "d"]], [["e"], ["f"]]]
    ratings = {("x", 0, phrase): phrase in "ab" for phrase in "abcd"} | {("x", 1, "e"): True}
    ratings |= {("y", 0, phrase): phrase in "a" for phrase in "abcd"}
    report = RatingReport(["one", "two"], lists, ratings, 1).to_dict()
    assert report["unfinished"] == 1
    assert report["mean"]["one"] == {"accepted": 1.5, "shown": 2, "share": 0.75}
    assert report["agreement"]["value"] == 0.5
    assert report["differences"][0]["share"] == pytest.approx(1 / 3 - 0.75)


def test_lists_are_shuffled_by_seed_and_judge():
    study = create_study()
    shuffled_lists = [study.shuffle_lists("x", index) for index in range(12)]
    recreated = create_study()
    assert shuffled_lists == [recreated.shuffle_lists("x", index) for index in range(12)]
    assert shuffled_lists != [study.shuffle_lists("y", index) for index in range(12)]
    pairs = list(zip(shuffled_lists, study.handouts, strict=True))
    assert 2 < sum(set(lists[0]) == set(handout.phrase_lists[0]) for lists, handout in pairs) < 11
    assert not any(phrases in handout.phrase_lists for lists, handout in pairs for phrases in lists)
    assert [handout.name for handout in create_study(seed=2).handouts] != [
        handout.name for handout in study.handouts
    ]


def test_study_persists_after_corpus_move_and_edit(run_command, tmp_path):
    text = kpquery.open("tesis").path.read_text(encoding="utf-8")
    (path := tmp_path / "a.jsonl").write_text(text, encoding="utf-8")
    study = create_study(path)
    study.rate("x", 0, dict.fromkeys(study.handouts[0].phrases, True))
    path = path.rename(tmp_path / "b.jsonl")
    assert create_study(path).find_next_unfinished("x") == 1
    path.write_text(text.replace("La expansión del", "El auge del"), encoding="utf-8")
    report = run_command("rate", path, "--json")
    assert (report["study"], report["changed"]) == (study.name, ["riego-olivar"])
    assert report["judges"][0]["documents"] == 1
    assert Judging(kpquery.open("abstracts")).study_names == []
    assert "unknown study" in run_command("rate", "abstracts", "--study", study.name, code=2)


def test_training_documents_and_single_runs_are_rejected(run_command, tmp_path):
    run_command("train", "tesis", "--extractor", "kea", "-o", model := tmp_path / "model")
    assert "cross-validate" in run_command("rate", "tesis", "--model", model, code=2)
    assert "two systems or runs" in run_command(
        "rate", "tesis", "--extractor", "kea", "--run", "blocks", code=2
    )

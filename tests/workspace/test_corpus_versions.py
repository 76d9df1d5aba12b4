import random
import shutil
import sqlite3
import subprocess
import sys

import pytest

import kpquery
from kpquery.api.judging import Judging
from kpquery.workspace.database import get_database_path


def open_sample(path):
    return Judging(kpquery.open(path)).hits("it")


def judge_all_hits(path):
    sample = open_sample(path)
    for index in range(len(sample)):
        sample.give(index, "right")
    return sample


def get_judged_hits(sample):
    """Return the (document id, next word) of each hit in `sample` that has a verdict."""
    rows = sample.lines.to_polars(1).select("document", "right").rows()
    return {row for index, row in enumerate(rows) if sample.get_verdict(index)}


def test_scoring_creates_no_workspace_and_computes_no_fingerprints(write_bio, unique_documents):
    corpus = kpquery.open("staveni")
    corpus.evaluate(".*í")
    assert Judging(corpus).hits(".*í").to_dict()["judged"] == 0
    assert not get_database_path().exists()
    Judging(kpquery.open(write_bio(unique_documents))).corrections.set_span("entity", (0, 1), True)
    corpus = kpquery.open("staveni")
    assert "corrections" not in corpus.evaluate(".*í").signature
    assert "documents" not in vars(corpus.gold_resolver.judgement_store.fingerprints)


def test_verdicts_survive_rename_that_changes_document_id(tmp_path, monkeypatch):
    (path := tmp_path / "one.txt").write_text("Take it now. Leave it there. Take it now.")
    judge_all_hits(path)
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "new cache"))
    assert open_sample(path.rename(tmp_path / "two.txt")).estimate.right_count == 3


def test_different_corpus_with_same_ids_has_no_verdicts(write_bio, unique_documents):
    judge_all_hits(write_bio(unique_documents))
    dissimilar = [
        unique_documents[0],
        *(
            [sentence.replace("x", "y") for sentence in document]
            for document in unique_documents[1:]
        ),
    ]
    for variant, documents in enumerate((dissimilar, [*unique_documents[:5], dissimilar[5]])):
        other = open_sample(write_bio(documents, f"other{variant}.bio"))
        assert (get_judged_hits(other), other.stale_judgements) == (set(), [])


@pytest.mark.parametrize("name", ["corpus.bio", "moved.bio"])
def test_edit_invalidates_only_verdicts_of_its_sentence(
    write_bio, unique_documents, run_command, name
):
    path = write_bio(unique_documents)
    original_hits = get_judged_hits(judge_all_hits(path))
    edited = [list(document) for document in unique_documents]
    edited[0].insert(0, "A new start .")
    edited[2][4] = f"Now {edited[2][4]}"
    path.unlink()
    sample = open_sample(path := write_bio(edited, name))
    assert original_hits - get_judged_hits(sample) == {("d2", "w2x4")}
    assert (sample.estimate.right_count, sample.estimate.skipped_count) == (59, 1)
    assert run_command("judge", path, "it", "--json")["unfit"] == [
        {"document": "d2", "text": "it", "verdict": "right"}
    ]
    assert "changed for 1 verdict" in run_command("judge", path, "it")
    assert get_judged_hits(open_sample(write_bio(unique_documents, name))) == original_hits


def test_copy_inherits_verdicts_of_earlier_versions(write_bio, unique_documents, tmp_path):
    judge_all_hits(write_bio(unique_documents))
    path = write_bio([["A new start ."], *unique_documents])
    assert open_sample(path).estimate.right_count == 60
    assert open_sample(shutil.copy(path, tmp_path / "copy.bio")).estimate.right_count == 60
    assert (
        open_sample(write_bio([*unique_documents, ["An end ."]], "copy.bio")).estimate.right_count
        == 60
    )


def test_verdict_is_not_relocated_to_duplicate_sentence(write_bio):
    documents = [["One .", "it is .", "Two ."], ["Three .", "it is .", "Four ."]]
    sample = open_sample(write_bio(documents))
    sample.give(sample.lines.starts.tolist().index(2), "right")
    for edited in (documents[1:], [["One .", "Two ."], documents[1]]):
        sample = open_sample(write_bio(edited))
        assert (get_judged_hits(sample), len(sample.stale_judgements)) == (set(), 1)
    assert get_judged_hits(open_sample(write_bio(documents[::-1]))) == {("d1", "is")}


def test_cross_sentence_hit_is_relocated_only_if_text_is_unchanged(write_bio):
    def create_sample(*sentences):
        return Judging(kpquery.open(write_bio([sentences]))).hits('"ends" [] []')

    create_sample("it ends .", "Next one .").give(0, "right")
    assert create_sample("First .", "it ends .", "Next one .").get_verdict(0) == "right"
    assert create_sample("it ends .", "Other one .").get_verdict(0) is None


def test_random_edits_never_move_a_verdict_to_other_tokens(write_bio, unique_documents):
    rng = random.Random(3)
    sample = open_sample(write_bio(unique_documents))
    expected = {}
    for index, word in enumerate(sample.lines.to_polars(1)["right"]):
        expected[word] = rng.choice(["right", "wrong", "unsure"])
        sample.give(index, expected[word])
    for _ in range(4):
        for _ in range(5):
            document, other = rng.choices(unique_documents, k=2)
            sentence = document.pop(rng.randrange(len(document)))
            other.insert(rng.randrange(len(other)), rng.choice(["", "it new "]) + sentence)
        sample = open_sample(write_bio(unique_documents))
        actual = {
            word: sample.get_verdict(index)
            for index, word in enumerate(sample.lines.to_polars(1)["right"])
            if sample.get_verdict(index)
        }
        assert actual.items() <= expected.items()
        assert len(actual) + len(sample.stale_judgements) == 60
        assert len(actual) >= 40


JUDGE_SCRIPT = """
import sys, kpquery
from kpquery.api.judging import Judging
sample = Judging(kpquery.open("staveni")).hits("[]")
print("ready", flush=True)
sys.stdin.readline()
for line in range(*map(int, sys.argv[1:])):
    sample.give(line, "right")
    print(line, flush=True)
"""


def test_concurrent_writers_and_kill_lose_no_committed_verdict():
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", JUDGE_SCRIPT, *lines],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for lines in (("0", "80", "2"), ("1", "1000", "2"))
    ]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2
    for process in processes:
        process.stdin.close()
    confirmed = [processes[1].stdout.readline() for _ in range(30)]
    processes[1].kill()
    for process in processes:
        with process:
            confirmed += process.stdout.readlines()
    assert processes[0].returncode == 0
    assert 70 <= len(confirmed) < 540
    sample = Judging(kpquery.open("staveni")).hits("[]")
    assert {sample.get_verdict(int(index)) for index in confirmed} == {"right"}
    connection = sqlite3.connect(get_database_path())
    assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    connection.close()

"""Judgements and models of tokenization 1 still mean the same text.

Release 0.1.0 wrote `format_1/`, and commit 1d8770c `format_2/`, each with its `expected.json`.
The texts have possessives, suspended hyphens, dandas and invisible characters. The verdicts are
arbitrary. Never regenerate these files.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

import kpquery
from kpquery.extraction.model import load_model

FIXTURES = Path(__file__).with_name("tokenization_1")
HIT_QUERY = "the|horse|mule|crossed|met|woke|with"


@pytest.fixture(params=["format_1", "format_2"])
def directory(request):
    return FIXTURES / request.param


@pytest.fixture
def expected(directory):
    return json.loads((directory / "expected.json").read_text("utf-8"))


@pytest.fixture(params=["workspace", "sheet"])
def restore_sample(request, directory):
    def import_sheet(sample, name):
        assert sample.import_sheets(directory / name).new_count > 0
        assert sample.import_sheets(directory / name).new_count == 0

    if request.param == "sheet":
        return import_sheet
    install_workspace(directory)
    return lambda sample, name: None


def install_workspace(directory):
    shutil.copy(directory / "workspace.sqlite", os.environ["KPQUERY_HOME"])


def open_judging(path=FIXTURES / "texts"):
    return kpquery.open(path, target="t").judging()


def list_marked_text(judging):
    result = judging.corpus.evaluate("absent", "judged", unit="span")
    return sorted(result.cases("fn").to_polars(0)["match"])


def test_hit_sample_keeps_its_order_and_verdicts(restore_sample, expected):
    restore_sample(sample := open_judging().hits(HIT_QUERY), "hits.csv")
    table = sample.lines[:20].to_polars(0)
    assert table.select("match", "document").rows() == list(map(tuple, expected["hits"]))
    verdicts = ["right" if index % 3 else "wrong" for index in range(20)]
    assert list(map(sample.get_verdict, range(21))) == [*verdicts, None]
    sample.give(20, "right")
    sample.give(0, "right")
    result = open_judging().hits(HIT_QUERY).to_dict()
    assert [result[key] for key in ("judged", "correct", "skipped", "unfit")] == [21, 15, 0, []]


def test_sentence_marks_cover_the_same_words(restore_sample, expected):
    judging = open_judging()
    restore_sample(sample := judging.sentences(), "sentences.csv")
    assert (sample.pending_count, sample.stale_judgements) == (0, [])
    assert len(sample.counted_sentences) > 15  # a danda splits some
    assert list_marked_text(judging) == expected["marks"]


def test_marks_survive_an_edit(directory, expected, tmp_path):
    install_workspace(directory)
    path = shutil.copytree(FIXTURES / "texts", tmp_path / "texts")
    open_judging(path).sentences()
    (path / "a.txt").write_text("The clerk's note.")
    sample = open_judging(path).sentences()
    assert not sample.stale_judgements
    marks = [
        "".join(sample.get_words(index)[start:end])
        for index in range(len(sample))
        for start, end in sample.get_cases(index) or ()
    ]
    assert sorted(marks) == expected["marks"]


def test_corrections(directory):
    install_workspace(directory)
    corpus = kpquery.open(FIXTURES / "spans.jsonl", language="en")
    gold = corpus.evaluate("absent", unit="span").cases("fn").to_polars(0)
    assert gold["match"].to_list() == ["Denmark", "Oslo"]
    [record] = (record.to_dict() for record in open_judging().corrections.list_records())
    assert (record["text"], record["document"], record["fits"]) == ("added phrase", "d4", True)


def test_study_is_unchanged_and_resumes(directory, expected):
    install_workspace(directory)
    judging = open_judging()
    predictions = [FIXTURES / "first.jsonl", FIXTURES / "second.jsonl"]
    study = judging.study_of(judging.extractions(predictions=predictions))
    assert (study.name, study.judges, study.changed_documents) == (expected["study"], ["first"], [])


def test_model_ranks_as_before_even_if_saved_again(directory, expected, tmp_path):
    load_model(directory / "kea.model").save(tmp_path / "copy.model")
    for model in (directory / "kea.model", tmp_path / "copy.model"):
        extraction = open_judging().corpus.extract(model=model, k=8)
        assert [extraction.phrases, extraction.scores] == expected["kea"]

"""Results and stored files of release 0.1.0 (commit 8a50731), through documented interfaces only.

The release wrote every file in `release_0_1_0/`, with the bundled corpora in `/corpora`, and
printed every expected value below. The verdicts in them are arbitrary. Never regenerate them.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kpquery

FIXTURES = Path(__file__).with_name("release_0_1_0")
CORPORA = Path(__file__).parents[2].resolve() / "corpora"
RANKINGS = list(map(json.loads, (FIXTURES / "rankings.jsonl").read_text("utf-8").splitlines()))


@pytest.fixture
def workspace():
    """Install the release's workspace, with its corpus paths relocated to this checkout."""
    path = shutil.copy(FIXTURES / "workspace.sqlite", os.environ["KPQUERY_HOME"])
    relocate = "? || substr(CAST({} AS TEXT), length('/corpora/'))"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE history SET corpus = {relocate.format('corpus')}", [str(CORPORA)])
        database.execute(
            f"UPDATE edition_path SET path = CAST({relocate.format('path')} AS BLOB)",
            [str(CORPORA)],
        )


@pytest.fixture
def run_json(command_line):
    return lambda *arguments: json.loads(command_line(*arguments, "--json").stdout)


def get_counts(result):
    return [result[cell] for cell in ("tp", "fp", "fn", "tn")]


@pytest.mark.parametrize(
    "expected",
    RANKINGS,
    ids=lambda row: f"{row['corpus']}-{row.get('extractor') or row['model']}-{row['run']}",
)
def test_rankings_are_exact(expected):
    model = FIXTURES / expected["model"] if "model" in expected else None
    corpus = kpquery.open(expected["corpus"])
    extraction = corpus.extract(expected.get("extractor"), model, run=expected["run"], k=15)
    assert extraction.phrases == expected["phrases"]
    assert extraction.scores == expected["scores"]


@pytest.mark.parametrize("model", ["kea.model", "ranker.model"])
def test_model_recognises_its_training_documents(model, command_line):
    def get_flags(corpus):
        output = command_line("extract", corpus, "--model", FIXTURES / model, "--format", "jsonl")
        return [json.loads(line).get("trained_on", False) for line in output.stdout.splitlines()]

    assert get_flags("tesis") == [True] * 12
    assert get_flags("abstracts") == [False] * 12


def test_history_and_saved_queries(workspace, command_line, run_json):
    lines = command_line("history", "staveni", "--format", "jsonl").stdout.splitlines()
    assert [(row["query"], row["unit"], get_counts(row)) for row in map(json.loads, lines)] == [
        (".*ní", "sentence", [21, 3, 23, 35]),
        (".*í", None, [45, 55, 5, 895]),
    ]
    assert run_json("saved")["neuter nouns"] == {
        "query": ".*[nt]í",
        "gold": "entity",
        "unit": None,
        "match": "exact",
        "mode": None,
        "strategy": "standard",
        "where": None,
    }


@pytest.mark.parametrize(
    ("target", "expected"), [("default", [3, 9, 6, 3]), ("paradigm", [7, 10, 7, 0])]
)
def test_hit_verdicts(workspace, run_json, target, expected):
    result = run_json("judge", "staveni", ".*í", "--target", target)
    assert [result[key] for key in ("seed", "judged", "correct", "unsure")] == expected


@pytest.mark.parametrize(
    ("target", "expected"), [("default", [1, 5, 1, 35]), ("paradigm", [1, 5, 7, 41])]
)
def test_sentence_verdicts(workspace, run_json, target, expected):
    result = run_json("eval", "staveni", ".*í", "--gold", "judged", "--target", target)
    assert get_counts(result) == expected


def test_corrections(workspace, run_json):
    assert get_counts(run_json("eval", "staveni", ".*í")) == [45, 55, 6, 894]
    query_gold = run_json("eval", "staveni", ".*í", "--gold", '[word=".*ní"]')
    assert get_counts(query_gold) == [30, 70, 1, 899]
    assert run_json("eval", "tesis", "--extractor", "kea")["fn"] == 42
    listed = run_json("corrections", "staveni") + run_json("corrections", "tesis")
    assert sorted((row["number"], row["text"]) for row in listed) == [
        (33, "."),
        (34, "Na"),
        (35, "frase añadida"),
    ]


def test_rating_study_and_sheet(workspace, run_json):
    result = run_json("rate", "tesis", "--import", FIXTURES / "ratings.csv")
    assert result["study"] == "8acf4dc01e85"
    assert {
        judge["judge"]: [run["accepted"] for run in judge["runs"].values()]
        for judge in result["judges"]
    } == {"first": [6, 9], "second": [16, 19]}


@pytest.mark.parametrize(
    ("sheet", "query", "target", "expected"),
    [
        ("hits.csv", ".*ní", "sheets", [1, 10, 7]),
        ("hits_default_target.csv", ".*tí", "default", [2, 6, 6]),
    ],
)
def test_hit_sheets(run_json, sheet, query, target, expected):
    result = run_json("judge", "staveni", query, "--target", target, "--import", FIXTURES / sheet)
    assert [result[key] for key in ("seed", "judged", "correct")] == expected


def test_sentence_sheet(run_json):
    sheet = FIXTURES / "sentences.csv"
    result = run_json("judge", "staveni", "--sentences", "--target", "sheets", "--import", sheet)
    assert (result["sentences"], result["cases"]) == (4, 2)


def test_suite(workspace, command_line):
    result = json.loads(command_line("check", FIXTURES / "suite.toml", "--json", code=1).stdout)
    assert [(check["name"], check["passed"], get_counts(check)) for check in result["checks"]] == [
        ("query", True, [45, 55, 5, 895]),
        ("neuter nouns", False, [22, 20, 28, 930]),
        ("extractor", True, [6, 9, 13, 956]),
        ("model", True, [32, 88, 43, 4316]),
    ]

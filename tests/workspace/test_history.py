"""The query history and saved queries."""

import json
import re
from pathlib import Path

import pytest

import kpquery
from kpquery import Question
from kpquery.errors import KpqueryError
from kpquery.workspace.database import get_database_path

ROOT = Path(__file__).parents[2]


def list_history_queries(corpus):
    return [entry.question.query for entry in corpus.history.list_entries()]


def test_draft_is_replaced_by_a_query_that_extends_it():
    corpus = kpquery.open("staveni")
    entries = [(".*n", True), (".*ní", False), (".*ní", True), (".*ním", True), ('"a"', True)]
    for query, is_draft in [*entries, ('"ab"', True), ("z", True)]:
        corpus.history.add_entry(Question(query), 1, None, is_draft)
    assert list_history_queries(corpus) == ["z", '"ab"', ".*ním", ".*ní"]
    assert not list_history_queries(kpquery.open("tesis"))


def test_history_command_lists_filters_and_clears(command_line):
    for query in (".*í", ".*ní", ".*í"):
        command_line("eval", "staveni", query)
    rows = command_line("history", "staveni", "--format", "jsonl").stdout.splitlines()
    assert [(row["query"], row["tp"]) for row in map(json.loads, rows)] == [
        (".*í", 45),
        (".*ní", 17),
    ]
    output = command_line("history", "staveni", "--search", "NÍ", "--plot").stdout
    assert re.search(r"a \.\*ní .*56\.7%.*precision.*[│┤] +a", output, re.DOTALL)
    assert ".*í" not in output
    command_line("history", "staveni", "--clear")
    assert not list_history_queries(kpquery.open("staveni"))


def test_saved_query_is_loaded_overwritten_and_deleted(command_line):
    def get_unit(*options):
        result = command_line("eval", "staveni", "--saved", "nouns", "--json", *options)
        return json.loads(result.stdout)["unit"]

    command_line("save", "nouns", ".*í", "--unit", "sentence")
    assert (get_unit(), get_unit("--unit", "span")) == ("sentence", "span")
    assert "already exists" in command_line("save", "nouns", "x", code=2).stderr
    command_line("save", "nouns", "x", "--force")
    assert command_line("saved").stdout == "nouns: x\n"
    command_line("saved", "--delete", "nouns")
    with pytest.raises(KpqueryError, match="unknown unit 'tokens'"):
        kpquery.SavedQueries().save("nouns", Question("x", unit="tokens"))
    assert "unknown saved query" in command_line("saved", "--delete", "nouns", code=2).stderr


def test_eval_succeeds_if_workspace_cannot_be_created(command_line, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KPQUERY_HOME", str(tmp_path / "file/home"))
    assert "TP 45" in command_line("eval", "staveni", ".*í").stdout


def test_corrupt_workspace_is_reported_and_not_modified(command_line):
    get_database_path().write_bytes(b"not a database" * 100)
    result = command_line("eval", "staveni", ".*í", code=2)
    assert not result.stdout
    assert all(text in result.stderr for text in ("workspace.sqlite", "--no-corrections"))
    output = command_line("eval", "staveni", ".*í", "--no-corrections").stdout
    assert all(text in output for text in ("TP 45", "corrections:off"))
    assert command_line("search", "staveni", ".*í", "--format", "count").stdout == "100\n"
    assert "cannot be read" in command_line("check", ROOT / "examples/suite.toml", code=2).stderr
    assert "workspace.sqlite" in command_line("history", "staveni", code=2).stderr
    assert get_database_path().read_bytes() == b"not a database" * 100

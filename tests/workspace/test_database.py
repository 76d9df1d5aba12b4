"""Durability, change detection, history identity and reproducible draws."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import numpy as np

import kpquery
from kpquery.util import sampling
from kpquery.workspace import database
from kpquery.workspace.fingerprints import Fingerprints
from kpquery.workspace.question import COLUMN_BY_FIELD, Question

RELEASE_WORKSPACE = Path(__file__).parents[1] / "golden/release_0_1_0/workspace.sqlite"


def record_query(path, query):
    kpquery.open(path).history.add_entry(Question(query), 1, None)


def list_queries(path):
    return [entry.question.query for entry in kpquery.open(path).history.list_entries()]


def test_commits_use_synchronous_extra():
    with database.open_transaction() as connection:
        assert connection.execute("PRAGMA synchronous").fetchone() == (3,)


def test_open_corpus_sees_judgements_of_another_instance(write_bio):
    path = write_bio([["Brno/B-LOC Praha"]])
    corpus, other = kpquery.open(path), kpquery.open(path).judging()
    assert corpus.evaluate(".*").tp == 1
    other.corrections.set_span("entity", (1, 2), is_gold=True)
    assert corpus.evaluate(".*").tp == 2
    for cases in ([], [(0, 1)]):
        other.sentences().mark(0, cases)
        assert corpus.evaluate(".*", "judged").tp == len(cases)


def test_cached_gold_survives_history_writes_and_needs_no_write_lock(write_bio):
    corpus = kpquery.open(path := write_bio([["Brno/B-LOC Praha"]]))
    corpus.judging().corrections.set_span("entity", (1, 2), is_gold=True)
    gold = corpus.evaluate("a").gold
    record_query(path, "a")
    with database.open_transaction():
        assert corpus.evaluate("a").gold is gold


def test_history_survives_rename_copy_and_edit(write_bio, unique_documents, tmp_path):
    record_query(path := write_bio(unique_documents), "a")
    renamed = path.rename(tmp_path / "renamed.bio")
    record_query(renamed, "b")
    copy = shutil.copy(renamed, tmp_path / "copy.bio")
    assert list_queries(copy) == ["b", "a"]
    edited = write_bio([*unique_documents, ["one more"]], "renamed.bio")
    record_query(edited, "a")
    assert list_queries(edited) == ["a", "b"]
    assert list_queries(write_bio([["unrelated"]], "other.bio")) == []
    kpquery.open(edited).history.delete_entries()
    assert list_queries(edited) == []


def test_release_history_is_rekeyed_on_first_use(write_bio, unique_documents, tmp_path):
    path = write_bio(unique_documents)
    shutil.copy(RELEASE_WORKSPACE, database.get_database_path())
    with closing(sqlite3.connect(database.get_database_path())) as connection, connection:
        connection.execute("UPDATE history SET corpus = ?", [str(path.resolve())])
    assert list_queries(path) == [".*ní", ".*í"]
    assert list_queries(path.rename(tmp_path / "renamed.bio")) == [".*ní", ".*í"]


def test_every_question_field_is_stored_in_its_column():
    question = Question("a", "entity", "span", "overlap", "cql", "all", "id=d1")
    assert set(COLUMN_BY_FIELD) == {field.name for field in fields(question)}
    kpquery.SavedQueries().save("name", question)
    with database.open_transaction() as connection:
        select = "SELECT query, gold, unit, matching, mode, strategy, subcorpus FROM saved_queries"
        [row] = connection.execute(select)
    assert row == ("a", "entity", "span", "overlap", "cql", "all", "id=d1")
    assert kpquery.SavedQueries()["name"] == question


def test_history_hashes_an_index_only_once(write_bio, unique_documents, monkeypatch):
    record_query(path := write_bio(unique_documents), "a")
    monkeypatch.delattr(Fingerprints, "documents")
    record_query(path, "b")
    assert list_queries(path) == ["b", "a"]


def test_sort_keys_match_reference_values():
    """The values were computed with SHA-256 and SplitMix64 on Python integers, without numpy."""
    sort_keys = sampling.draw_sort_keys(7, "sentence", np.arange(6))
    assert sort_keys[:2].tolist() == [9972947874762135070, 16700314092037085884]
    assert sampling.select_lowest(sort_keys, 4).tolist() == [3, 2, 5, 0]
    assert sampling.shuffle_items(range(5), "study", 1) == [0, 2, 3, 4, 1]


def test_equal_sort_keys_are_ordered_by_index():
    assert sampling.select_lowest(np.tile(np.array([2, 1], np.uint64), 50), 3).tolist() == [1, 3, 5]

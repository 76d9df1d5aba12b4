"""Judgements apply only to their target or query, including equivalent spellings of it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kpquery
from kpquery.annotations.gold_spec import parse_gold_spec
from kpquery.workspace.database import get_database_path
from kpquery.workspace.judgement_store import Judgement, JudgementKind
from kpquery.workspace.locations import SpanLocation

RELEASE_DIRECTORY = Path(__file__).parents[1] / "golden/release_0_1_0"


def judge_lines(sample, line_count=5):
    for line_index in range(line_count):
        sample.give(line_index, "right")
    return sample


@pytest.mark.parametrize(("target", "expected"), [(None, 0), ("nouns", 3)])
def test_only_a_named_target_shares_hit_verdicts(write_bio, target, expected):
    judging = kpquery.open(write_bio([["friendly lovely ugly"]]), target=target).judging()
    judge_lines(judging.hits(".*ly"), 3)
    assert judging.hits("friendly|lovely|ugly").estimate.judged_count == expected


def test_another_query_or_mode_does_not_override_a_verdict(write_bio):
    corpus = kpquery.open(write_bio([["ugly"]]))
    queries = [
        corpus.compile_query("ugly"),
        corpus.compile_query("ugly", "text"),
        corpus.compile_query("ugly", "phrase"),
    ]
    verdicts = ["right", "wrong", "unsure"]
    for query, verdict in zip(queries, verdicts, strict=True):
        corpus.judging().hits(query).give(0, verdict)
    assert [corpus.judging().hits(query).get_verdict(0) for query in queries] == verdicts


@pytest.mark.parametrize("target", [None, "nouns"])
def test_equivalent_query_resumes_its_sample(target):
    judging = kpquery.open("staveni", target=target).judging()
    original = judge_lines(judging.hits('[word=".*í"]', where="id!=vlak", seed=9))
    for text in ("[ word = '.*í' ]", '".*í"', ".*í"):
        sample = judging.hits(text, where="id != vlak")
        assert (sample.seed, sample.estimate.judged_count) == (9, 5)
        assert list(sample.lines.spans) == list(original.lines.spans)


def test_another_strategy_is_another_sample():
    corpus = kpquery.open("staveni")
    text = '[word=".*í"] [word="..?"]?'
    judge_lines(corpus.judging().hits(text), 40)
    sample = corpus.judging().hits(corpus.compile_query(text, strategy="standard"))
    assert sample.estimate.skipped_count == 0
    assert sample.excluded_count


def test_edited_phrase_list_is_another_query(write_bio, tmp_path):
    corpus, phrases = kpquery.open(write_bio([["cat dog"]])), tmp_path / "phrases.txt"
    for content, expected in (("cat", 0), ("cat", 1), ("cat\ndog", 0)):
        phrases.write_text(content)
        sample = corpus.judging().hits(corpus.compile_query(f"@{phrases}", "phrase"))
        assert sample.estimate.judged_count + sample.excluded_count == expected
        judge_lines(sample, 1)


def test_sentence_marks_belong_to_their_query(run_command):
    corpus = kpquery.open("staveni")
    corpus.judging().sentences(".*í").mark(0, [(1, 2)])
    assert corpus.judging().sentences('".*í"').get_cases(0) == [(1, 2)]
    assert corpus.judging().sentences(".*e").get_cases(0) is None
    assert corpus.evaluate("[word='.*í']", "judged").tp == 1
    with pytest.raises(kpquery.KpqueryError, match=r"set the gold to judged:\.\*í"):
        corpus.evaluate(".*e", "judged")
    assert "marked-for:'.*í'" in corpus.evaluate(".*e", "judged:.*í").signature
    assert run_command("judge", "staveni", ".*í", "--sentences", "--json")["tp"] == 1


def test_sentence_marks_without_a_query_are_the_fallback(run_command):
    corpus = kpquery.open("staveni")
    corpus.judging().sentences().mark(0, [(1, 2)])
    corpus.judging().sentences(".*e").mark(0, [])
    assert corpus.evaluate(".*í", "judged").tp == 1
    assert run_command("judge", "staveni", ".*í", "--sentences", "--json")["tp"] == 1
    queries = [corpus.compile_query(".*í"), corpus.compile_query(".*e")]
    assert corpus.gold_resolver.qualify_name("judged", queries[:1]) == "judged"
    assert corpus.evaluate(".*í", corpus.gold_resolver.qualify_name("judged", queries[1:])).tp == 0
    with pytest.raises(kpquery.KpqueryError, match="do not share"):
        corpus.gold_resolver.qualify_name("judged", queries)


def test_release_verdicts_apply_to_their_own_query(run_command):
    shutil.copy(RELEASE_DIRECTORY / "workspace.sqlite", get_database_path())
    result = run_command("judge", "staveni", ".*í", "--json")
    assert [result[key] for key in ("target", "seed", "judged", "correct")] == [None, 3, 9, 6]
    result = run_command("judge", "staveni", ".*[í]", "--json")
    assert result["judged"] == result["uncounted"] == 0
    assert "could be default" in run_command("eval", "staveni", ".*í", "--gold", "judged", code=2)


def test_migration_does_not_restore_an_undone_verdict():
    shutil.copy(RELEASE_DIRECTORY / "workspace.sqlite", get_database_path())
    with closing(sqlite3.connect(get_database_path())) as connection, connection:
        connection.executemany(  # `.*tí` overrides a verdict of `.*í`, then undoes it
            "INSERT INTO judgement (kind, topic, place, phrase, value, query, seed, judge)"
            " VALUES ('hit', 'default', 1, '', ?, ?, 3, '')",
            [('"wrong"', "4dde3886"), ('"right"', "8173f612")],
        )
    judging = kpquery.open("staveni").judging()
    assert not judging.hits(".*tí").has_verdicts
    assert judging.hits(".*í").estimate.judged_count == 9


def test_release_sheet_imports_for_its_own_query_only(run_command):
    sheet = RELEASE_DIRECTORY / "hits_default_target.csv"
    assert "another query" in run_command("judge", "staveni", ".*í", "--import", sheet, code=2)
    result = run_command("judge", "staveni", ".*tí", "--import", sheet, "--json")
    assert [result[key] for key in ("seed", "judged", "correct")] == [2, 6, 6]


def test_corrections_of_every_spelling_apply(write_bio):
    corpus = kpquery.open(write_bio([["a b c d e"]]))
    with corpus.gold_resolver.judgement_store.begin_transaction() as transaction:
        # The bare topic `a` is a layer name, not a spelling of the query.
        for start, topic in enumerate(['[word="a"]', "'a'", '"b"', "a"], 1):
            judgement = Judgement(SpanLocation((start, start + 1)), {"is_gold": True, "label": ""})
            transaction.add_judgements(JudgementKind.CORRECTION, topic, [judgement])
    assert corpus.evaluate(".*", '[ word = "a" ]').tp == 3
    corrections = corpus.judging().corrections
    assert len(corrections.list_records()) == 4
    corrections.withdraw_records(corrections.list_records('"a"')[0].judgement.id)
    corrections.set_span('"a"%l', (2, 3), is_gold=False)
    assert corpus.evaluate(".*", "'a'").tp == 1


def test_layer_alias_and_operand_order_give_equal_gold_keys(tmp_path):
    (path := tmp_path / "a.vrt").write_text("<s>\n<ne>\nRome\n</ne>\nNero\n</s>\n")
    corpus = kpquery.open(path)
    [layer] = corpus.layers
    compute_key = corpus.gold_resolver.compute_gold_key
    assert compute_key(f"<{layer}/>") == compute_key("<entity/>") != compute_key("<s/>")
    assert compute_key('[word="a" & word!="b"]') == compute_key('[word!="b" & word="a"]')
    assert compute_key('[word="a" & word!="b"]') != compute_key('[word="a" | word!="b"]')


@pytest.mark.parametrize(
    "gold", ["gold.conllu", "data/gold.bio", "~/gold", "../a/b", "/a/b", r"C:\a\b.tsv", "my.data"]
)
def test_file_path_as_gold_is_an_error(gold, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.data").touch()
    with pytest.raises(kpquery.KpqueryError, match="file path"):
        kpquery.open("staveni").evaluate("a", gold)


@pytest.mark.parametrize("gold", [".", "..", "and/or", r".*\.txt", "e.g.", '"gold.bio"'])
def test_regex_gold_is_not_a_file_path(gold):
    assert parse_gold_spec(kpquery.open("staveni").store, gold).kind == "query"

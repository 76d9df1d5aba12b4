"""CQP's semantics for `->` and `expand`, and the tolerant tokenizer."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from brute_force import QueryGenerator, generate_corpus

import kpquery
from kpquery.jobs import Job
from kpquery.options import Mode
from kpquery.query.syntax import cql
from kpquery.query.syntax.tokenizer import tokenize_cql
from kpquery.suggestions.edits import EditableQuery


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('word="x" -> word="y" -> word="z"', [(0, 1), (2, 3)]),
        ('word="x" -> (word="y" -> word="z")', [(0, 1), (1, 2), (2, 3)]),
        ('word="x" | word="y" -> word="z"', [(2, 3)]),
    ],
)
def test_implication_is_left_associative_with_lowest_precedence(
    open_documents, condition, expected
):
    assert list(open_documents("x y z").search(f"[{condition}]").spans) == expected


@pytest.mark.parametrize("strategy", ["longest", "standard", "all"])
@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("right to s", [(0, 4), (2, 4)]),
        ("left to s", [(0, 1), (0, 3)]),
        ("to s", [(0, 4)]),
        ("right to s within s", [(0, 4), (2, 4)]),
        ('right to s containing "c"', [(0, 4), (2, 4)]),
        ('right to s :: matchend.word="c"', [(0, 4), (2, 4)]),
    ],
)
def test_expand_removes_only_duplicates(open_documents, strategy, clause, expected):
    hits = open_documents("a b a c").search(f'"a" expand {clause}', strategy=strategy)
    assert list(hits.spans) == expected


@pytest.mark.parametrize(
    ("side", "options", "expected"),
    [
        ("right", {"unit": "token"}, (1, 3, 0)),
        ("right", {"unit": "span"}, (0, 2, 1)),
        ("right", {"unit": "span", "match": "overlap"}, (1, 1, 0)),
        ("right", {"unit": "sentence"}, (1, 0, 0)),
        ("left", {"unit": "token"}, (0, 3, 1)),
        ("left", {"unit": "span", "match": "overlap"}, (0, 2, 1)),
    ],
)
def test_nested_hits_are_scored(open_documents, side, options, expected):
    score = open_documents("a b a c").evaluate(f'"a" expand {side} to s', gold='"c"', **options)
    assert (score.tp, score.fp, score.fn) == expected


def test_tokenizer_agrees_with_parser(tmp_path):
    rng = random.Random(1)
    generator = QueryGenerator(rng, generate_corpus(rng, tmp_path / "toy.vrt"))
    tag_queries = [
        "<doc year>2000 & n<3/>",
        '<doc_id="x"> 1:[] </s> :: int(1.word) < 5',
        "/region[s]",
    ]
    for query in [*tag_queries, *(generator.generate_query().text for _ in range(200))]:
        tokens = cql._get_parser().parse_interactive(query).iter_parse()
        expected = [(token.start_pos, str(token)) for token in tokens]
        *lexemes, end = tokenize_cql(query)
        assert [(lexeme.start, lexeme.text) for lexeme in lexemes] == expected
        assert end.context == "", query


def test_constraint_operand_is_not_editable_token():
    draft = EditableQuery.from_text(
        '("a"%c :: match.word="b") (meet "c" "d" s) !within <s/>', Mode.CQL
    )
    assert [slot.condition for slot in draft.slots] == ['word="a"%c']
    assert draft.clauses == " !within <s/>"


def test_regex_query_does_not_import_lark():
    code = (
        "import kpquery, sys; kpquery.open('staveni').search('.*a'); print('lark' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_cut_counts_the_hits_of_the_subcorpus():
    corpus = kpquery.open(Path(__file__).parents[2] / "examples/tiny.vrt")
    query, where = '[upos="NOUN"] cut 1', "year=2021"
    assert corpus.search(query, where=where).to_polars()["match"].to_list() == ["café"]
    assert corpus.evaluate(query, '[upos="NOUN"]', where=where).tp == 1
    assert corpus.judging().hits(query, where=where).hit_count == 1
    assert len(corpus.list_hits(kpquery.Question(query=query, where=where), Job())) == 1

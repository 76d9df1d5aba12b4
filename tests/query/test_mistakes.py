"""A mistyped query is an error that shows the correct spelling, not a regex without hits."""

from pathlib import Path

import pytest

import kpquery
from kpquery.errors import QueryError
from kpquery.query.syntax.modes import detect_unambiguous_mode

TINY_CORPUS = Path(__file__).parents[2] / "examples/tiny.vrt"


@pytest.mark.parametrize(
    ("query", "spelling"),
    [
        ('upos="ADJ"', '[upos="ADJ"]'),
        ("upos=ADJ", '[upos="ADJ"]'),
        ("upos = ADJ", '[upos="ADJ"]'),
        ("upos==ADJ", '[upos=="ADJ"]'),
        ("lemma!='be'", '[lemma!="be"]'),
        ("lemma=.*í", '[lemma=".*í"]'),
        ("upos=“ADJ”", '[upos="ADJ"]'),
        ('(upos="ADJ" & lemma="old")', '[upos="ADJ"]'),
        ('{upos="ADJ"}', '[upos="ADJ"]'),
        ("the [upos=NOUN]", '[upos="NOUN"]'),
        ("[upos:ADJ]", '[upos="ADJ"]'),
        ("[upos ADJ]", '[upos="ADJ"]'),
        ("lemma:be", '[lemma="be"]'),
        ("[ADJ] [NOUN]", '[upos="ADJ"]'),
        ("ADJ+ NOUN", '[upos="ADJ"]'),
        ("Case=Nom", '[feats contains "Case=Nom"]'),
        ("“cats”", '"cats"'),
        ("‘cats’", '"cats"'),
        ("„cats“", '"cats"'),
        ("«cats»", '"cats"'),
        ("grey 'cats'", '"cats"'),
        ('grey "cats"%c', '"cats"'),
        ("dogs%c", '"dogs"%c'),
        ("The [] [] cats", '"the" []'),
        ("grey cats within s", '"the" within s'),
        ("/cats?/", "write cats?;"),
        ("cats | dogs", "cats|dogs"),
        ("cats OR dogs", "cats|dogs"),
        ("grey cat; dog", "--mode phrase"),
        ("@missing.txt", "--mode phrase and @missing.txt"),
        (str(TINY_CORPUS), f"--mode phrase and @{TINY_CORPUS}"),
        (str(TINY_CORPUS.parent), "names a file"),
    ],
)
def test_mistake_reports_spelling_and_override(query, spelling):
    corpus = kpquery.open(TINY_CORPUS)
    with pytest.raises(QueryError, match="--mode regex") as exc_info:
        corpus.search(query)
    assert spelling in str(exc_info.value)


@pytest.mark.parametrize("query", ['upos="ADJ"', "upos=ADJ", "[upos=ADJ]", "[ADJ]", 'upos:"ADJ"'])
def test_mistake_is_rejected_as_query_and_as_gold(query):
    corpus = kpquery.open(TINY_CORPUS)
    with pytest.raises(QueryError, match=r'^query.*\[upos="ADJ"\]'):
        corpus.search(query)
    with pytest.raises(QueryError, match=r'^gold.*\[upos="ADJ"\]'):
        corpus.evaluate("old", gold=query)


@pytest.mark.parametrize(
    "query",
    [".*=.*", "[a-z]+", r"\w+=\w+", "=", "n=5", "x = y", r"\p{Script=Greek}+", "(?P<x>a)(?P=x)",
     "(?=a).*", "(?:cat){e<=1}", "“ .* ”", "“|”", "[“”]", "«|»|„", "l’.*", "n't|'s",
     "rock 'n' roll",
     ".", "..", "/", "and/or", "5 %", "[IVX]+", "NATO", "https?://.*", r".*\.txt", r"a \| b",
     "within reach", "word", "word:", "[^=]+", "a\0b", ".*n't .*'s"],
)  # fmt: skip
def test_legitimate_regex_needs_no_mode(query):
    assert detect_unambiguous_mode(query) == "regex"


def test_explicit_mode_forces_regex(tmp_path):
    (path := tmp_path / "a.vrt").write_text("<s>\nCase=Nom\nupos=ADJ\n</s>\n")
    assert list(kpquery.open(path).search("Case=Nom upos=ADJ", mode="regex").spans) == [(0, 2)]

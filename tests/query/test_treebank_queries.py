"""Targets, look-ahead, features, heads and word lists, against loops over the CoNLL-U text."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import kpquery
from kpquery.errors import QueryError

TREEBANKS = [Path(__file__).parents[2] / "corpora/sentences.conllu"]
if shared_directory := os.environ.get("KPQUERY_SHARED"):
    TREEBANKS += sorted(Path(shared_directory).glob("data/ud/UD_English-EWT/*dev.conllu"))


def read_words(path):
    """Return each word with its position, and its neighbours and head in the sentence."""
    words = []
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        rows = [row for line in block.split("\n") if (row := line.split("\t"))[0].isdigit()]
        sentence = [
            SimpleNamespace(position=len(words) + index, lemma=row[2], upos=row[3], xpos=row[4])
            for index, row in enumerate(rows)
        ]
        for index, (word, row) in enumerate(zip(sentence, rows, strict=True)):
            word.pairs = dict(p.split("=", 1) for p in f"{row[5]}|{row[9]}".split("|") if "=" in p)
            word.head = sentence[int(row[6]) - 1] if row[6] != "0" else None
            word.before, word.after = sentence[:index][::-1], sentence[index + 1 :]
        words += sentence
    return words


@pytest.fixture(scope="module", params=TREEBANKS, ids=lambda path: path.stem)
def treebank(request):
    return kpquery.open(request.param), read_words(request.param)


def get_next_tag(words, skipped_tags=()):
    return next((word.upos for word in words if word.upos not in skipped_tags), None)


def follows_auxiliary(word):
    return word.upos == "VERB" and get_next_tag(word.before, ["ADV", "PART"]) == "AUX"


CONDITIONS = {
    '[Voice="Pass"]': lambda w: w.pairs.get("Voice") == "Pass",
    '[Number!="Sing" & upos="NOUN"]': lambda w: (
        w.pairs.get("Number") != "Sing" and w.upos == "NOUN"
    ),
    '[SpaceAfter="No"]': lambda w: w.pairs.get("SpaceAfter") == "No",
    '[p_upos="VERB"]': lambda w: w.head and w.head.upos == "VERB",
    '[p_upos!="VERB"]': lambda w: not w.head or w.head.upos != "VERB",
    '[p_Number="Plur" & upos="DET"]': lambda w: (
        w.upos == "DET" and w.head and w.head.pairs.get("Number") == "Plur"
    ),
    "[upos=p_upos]": lambda w: w.head and w.head.upos == w.upos,
    r'[parent="\+1"]': lambda w: w.head and w.head.position == w.position + 1,
    '[upos="AUX"] [upos="ADV|PART"]* @[upos="VERB"] within s': follows_auxiliary,
    '[upos="AUX"] [upos="ADV|PART"]* @[upos="VERB"] [upos="ADP"]? within s': follows_auxiliary,
    '[upos="DET"] @[upos="ADJ"] [upos="NOUN"] within s expand to s': lambda w: (
        (get_next_tag(w.before), w.upos, get_next_tag(w.after)) == ("DET", "ADJ", "NOUN")
    ),
    '@[upos="ADJ"] [: upos="NOUN" :] [] within s': lambda w: (
        (w.upos, get_next_tag(w.after)) == ("ADJ", "NOUN")
    ),
}


def list_scored_positions(corpus, query):
    return corpus.evaluate(query, "[]", unit="token").cases("tp").starts.tolist()


@pytest.mark.parametrize("query", CONDITIONS)
def test_scored_tokens_equal_a_loop(treebank, query):
    corpus, words = treebank
    expected = [word.position for word in words if CONDITIONS[query](word)]
    assert list_scored_positions(corpus, query) == expected != []
    assert corpus.evaluate("[]", query, unit="token").tp == len(expected)  # as the gold


def test_word_list_equals_a_loop(treebank, tmp_path):
    corpus, words = treebank
    (path := tmp_path / "verbs.txt").write_bytes("\ufeffbe\r\n\r\n Have \r\n.\r\nm.*".encode())
    for test, condition in {
        f'in @"{path}"': lambda lemma: lemma in ("be", "Have", "."),
        f'in @"{path}"%c': lambda lemma: lemma.lower() in ("be", "have", "."),
        f'not in @"{path}"': lambda lemma: lemma not in ("be", "Have", "."),
    }.items():
        expected = [word.position for word in words if condition(word.lemma)]
        assert corpus.search(f"[lemma {test}]").starts.tolist() == expected
    signature = corpus.evaluate(f'[lemma in @"{path}"]', "[]").signature
    path.write_text("be")
    assert corpus.evaluate(f'[lemma in @"{path}"]', "[]").signature != signature


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"a" @([] [])', [(1, 3), (5, 7)]),
        ('"a" @"b"+ "c"', [(1, 3)]),
        ('"a" @"b"? [] []?', [(1, 2)]),
        ('"a" []* @"b" []* "c" within 3', [(1, 2), (2, 3)]),
        ('@"a" "b" | "c" @"d"', [(0, 1), (6, 7)]),
        ('x:"a" []+ @y:[] []? :: x.word = y.word', [(4, 5)]),
    ],
)
def test_targets_are_spans(open_documents, query, expected):
    score = open_documents("a b b c a c d").evaluate(query, '"none"', unit="span")
    assert list(score.cases("fp").spans) == expected


def test_target_in_a_subquery_is_searched_but_not_scored(open_documents):
    corpus, query = open_documents("a b"), '<s/> containing ("a" @"b")'
    assert len(corpus.search(query)) == 1
    with pytest.raises(QueryError, match="outermost pattern"):
        corpus.evaluate(query, '"a"')


def test_text_without_a_tree_is_unjudged_by_a_head_attribute(tmp_path):
    (tmp_path / "a.conllu").write_bytes(TREEBANKS[0].read_bytes())
    (tmp_path / "b.txt").write_text("Nobody parsed this")
    for gold in ('[p_upos="VERB"]', '[Voice="Pass"]'):
        assert kpquery.open(tmp_path).evaluate('"parsed"', gold).unjudged == 1

import random
import unicodedata

import pytest

import kpquery
from kpquery.errors import KpqueryError, LimitError, QueryError
from kpquery.jobs import Cancelled, Job
from kpquery.query import limits
from kpquery.query.syntax.modes import detect_mode


def search_texts(corpus, query, **options):
    return corpus.search(query, **options).to_polars()["match"].to_list()


@pytest.mark.parametrize(
    "query",
    ['"a', "'a'", "[]", "[ ]", "[!", "[(", "[word=", "[word !=", "[f(", "[feats contains", "<s",
     "</s>", "/region[s]", "MU(", "(meet ", "(union[", '((a:@"x', " 1:[]", "[_.doc_id="],
)  # fmt: skip
def test_detect_mode_returns_cql(query):
    assert detect_mode(query) == "cql"


@pytest.mark.parametrize(
    "query",
    [
        "[A-Z].*",
        "[[:upper:]].*",
        "[ab]",
        "[a|b]",
        "(?i)the",
        "(meeting|union)",
        "<",
        "<3",
        "@.*",
        "a:b",
    ],
)
def test_detect_mode_returns_regex(query):
    assert detect_mode(query) == "regex"


def test_regex_mode_matches_one_token_per_pattern_within_sentence(open_documents):
    corpus = open_documents("Charles University is old. University towns are too.")
    assert search_texts(corpus, r"\p{Lu}.* University") == ["Charles University"]
    assert search_texts(corpus, r"\. University") == []
    assert search_texts(corpus, "[ o]ld") == ["old"]


def test_query_and_corpus_are_normalized_to_nfc(open_documents):
    decomposed = unicodedata.normalize("NFD", "náměstí")
    assert (
        len(open_documents(decomposed).search("náměstí"))
        == len(open_documents("náměstí").search(decomposed))
        == 1
    )


def test_phrase_matches_by_stem_case_insensitively(open_documents):
    corpus = open_documents("Neural Networks learn. A neural, network. So neural. Networks do.")
    assert search_texts(corpus, "neural network; LEARNING", mode="phrase") == [
        "Neural Networks",
        "learn",
    ]


def test_phrase_skips_joiners_and_own_punctuation(open_documents):
    corpus = open_documents("e-governance and e governance, input/output in C++ or C at St. Louis")
    assert search_texts(corpus, "e governance", mode="phrase") == ["e-governance", "e governance"]
    assert search_texts(corpus, "input output; c++", mode="phrase") == ["input/output", "C++"]
    assert search_texts(corpus, "St. Louis; governance input", mode="phrase") == ["St. Louis"]


def test_phrase_matches_after_elision(open_documents):
    corpus = open_documents("L'eau et l’eau d'aujourd'hui, n't A's", language="fr")
    assert search_texts(corpus, "eau", mode="phrase") == ["eau", "eau"]
    assert search_texts(corpus, ".*'.+") == ["aujourd'hui", "n't", "'s"]


def test_phrase_uses_turkish_case_folding(open_documents):
    corpus = open_documents("IŞIK ve İstanbul", language="tr")
    assert search_texts(corpus, "ışık; istanbul", mode="phrase") == ["IŞIK", "İstanbul"]


def test_chinese_phrase_matches_any_segmentation(open_documents, tmp_path):
    (path := tmp_path / "a.bio").write_text("机器\tO\n学习\tO\n方法\tO\n", "utf-8")
    assert list(kpquery.open(path).search("机器学习", mode="phrase").spans) == [(0, 2)]
    assert search_texts(open_documents("研究机器学习方法。"), "机器学习", mode="phrase") == [
        "机器学习"
    ]


def test_phrase_matches_split_contraction(open_documents):
    assert search_texts(open_documents("I do n't, I don't"), "I don't", mode="phrase") == [
        "I do n't",
        "I don't",
    ]
    score = open_documents({"text": "I do n't", "keyphrases": ["don't"]}).evaluate("x")
    assert (score.fn, score.absent) == (1, 0)


def test_large_phrase_file_matches_brute_force(open_documents, tmp_path):
    rng = random.Random(1)
    words = [f"w{number}" for number in range(30)]
    text = rng.choices(words, k=400)
    phrases = {tuple(rng.choices(words, k=rng.randint(2, 4))) for _ in range(2000)}
    path = tmp_path / "terms.txt"
    path.write_text("\r\n".join(map(" ".join, phrases)), encoding="utf-8-sig")
    spans = [(start, end) for start in range(400) for end in range(start + 2, min(start + 5, 401))]
    expected = [(start, end) for start, end in spans if tuple(text[start:end]) in phrases]
    hits = open_documents(" ".join(text)).search(f"@{path}", mode="phrase", strategy="all")
    assert list(hits.spans) == expected != []


def test_text_mode_uses_multiword_tokens_and_space_after(tmp_path):
    rows = [
        ("1-2", "zum", "_"),
        ("1", "zu", "_"),
        ("2", "dem", "_"),
        ("3", "Haus", "SpaceAfter=No"),
        ("4", "!", "_"),
    ]
    path = tmp_path / "a.conllu"
    path.write_text(
        "".join("\t".join([token_id, form, *"_" * 7, misc]) + "\n" for token_id, form, misc in rows)
    )
    corpus = kpquery.open(path)
    assert list(corpus.search("um H", mode="text").spans) == [(0, 3)]
    assert search_texts(corpus, "s!", mode="text") == ["Haus!"]
    assert search_texts(corpus, "zu dem", mode="text") == []
    assert search_texts(corpus, "ZUM Haus", mode="phrase") == ["zum Haus"]


def test_closing_tag_in_alternation_pairs_with_opening_tag(open_documents):
    corpus = open_documents("One two. Three, four.")
    assert search_texts(corpus, '<s> []+ (</s> | ",")', strategy="all") == [
        "One two.",
        "One two. Three,",
        "Three,",
        "Three, four.",
    ]


def test_metadata_fields_compare_as_integers(open_documents):
    corpus = open_documents({"text": "old", "year": 1999}, {"text": "new", "year": 2020}, "undated")
    assert search_texts(corpus, "[] :: int(match.doc_year) > 2000") == ["new"]
    assert search_texts(corpus, "[] within <doc year<2000/>") == ["old"]
    assert search_texts(corpus, '<doc_year!="19.*"> []') == ["new", "undated"]


@pytest.mark.parametrize(
    ("query", "column", "message"),
    [
        ('[lemma="a"', 11, "expected ']'|or ']'|']', "),
        ("[lemma=", 8, "a quoted pattern"),
        ('[lemma="a', 8, "unclosed quote"),
        ("[lemma=“a”]", 8, "straight quote"),
        ('[tag="N"]', 2, "unknown attribute 'tag'; choose from word, lemma, stem"),
        ('"a" within p', 12, "unknown structure 'p'; choose from s, doc, entity"),
        ('<doc ids="a"> []', 6, "unknown <doc> field 'ids'; choose from id, title"),
        ('"a" "(b"', 8, "bad pattern: missing \\)"),
        ("a *b", 3, "bad pattern: nothing to repeat"),
        ('"a"%x', 4, "unknown flag"),
        ('"a"{3,1}', 4, "minimum count 3 exceeds maximum count 1"),
        ("a:[] :: b.word = a.word", 9, "unknown label 'b'"),
        ("[word=b.word] b:[]", 7, "unknown label 'b'"),
        ('[] :: word="a"', 7, "expected a label"),
        ("[] [lemma]", 10, "expected a test"),
        ('<doc_id> "a" </doc_id', 22, "expected '>'"),
        (" ", 1, "empty"),
        ("“na”", 1, "looks like CQL"),
        ('A = "na";', 1, "looks like CQL"),
        ('na [lemma="náměstí"]', 4, "looks like CQL"),
        ('![lemma="v"]', 1, "looks like CQL"),
    ],
)
def test_error_reports_column_and_cause(query, column, message):
    with pytest.raises(QueryError, match=message) as exc_info:
        kpquery.open("staveni").search(query)
    assert f"column {column}:" in str(exc_info.value)


def test_truncated_or_corrupted_query_raises_only_kpquery_error():
    corpus, rng, outcomes = kpquery.open("staveni"), random.Random(1), set()
    queries = [
        'a:[lemma="v"%c & !(word=lemma | f(word)>=2)] []{0,3} '
        '@b:"na"? </s> :: a.word!=b.word within s',
        '<doc id="n.*"> (meet "a" [lbound(s)] -1 1) '
        '!containing <entity label="x"/> expand left to s',
        r"(?i)\p{Lu}[a-z]{1,2}(?P<x>í|\N{DIGIT ONE})\g<x> (?V1)[[a]--b]",
    ]
    for query in queries:
        corrupted = ["".join(char for char in query if rng.random() > 0.03) for _ in range(150)]
        for text in [
            *(query[:end] for end in range(len(query) + 1)),
            *corrupted,
            "\ud800",
            '"\ud800."',
        ]:
            for mode in [None] if text in corrupted else [None, "text", "phrase"]:
                try:
                    corpus.search(text, mode=mode)
                    outcomes.add("hits")
                except KpqueryError:
                    outcomes.add("error")
    assert outcomes == {"hits", "error"}


def test_adjacent_optional_tokens_merge_into_one_repeat():
    corpus = kpquery.open("staveni")
    assert (
        corpus.compile_query('"a" ' + "[]? " * 20 + '"z"').tree
        == corpus.compile_query('"a" []{0,20} "z"').tree
    )


def test_nested_quantifiers_need_no_backtracking(open_documents):
    assert search_texts(open_documents("a" * 200 + " aab"), "(a+)+b") == ["aab"]


@pytest.mark.parametrize("mode", ["regex", "text"])
def test_catastrophic_backtracking_times_out(open_documents, monkeypatch, mode):
    monkeypatch.setattr(limits, "PATTERN_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(QueryError, match="backtracking"):
        open_documents("a" * 200 + "c").search(r"(a|aa)+\1(?=b)", mode=mode)


@pytest.mark.parametrize(
    "query",
    [
        "[]{20000}",
        "([]{200}){200}",
        "(a{200}){200}",
        "(" * 200 + "a" + ")" * 200,
        "[" + "!" * 200 + 'word="a"]',
    ],
)
def test_query_exceeding_size_limit_raises_query_error(query):
    with pytest.raises(QueryError, match="limited to"):
        kpquery.open("staveni").search(query)


@pytest.mark.parametrize("limit", ["MAX_PARTIAL_MATCHES", "MAX_HITS", "MATCHING_TIMEOUT_SECONDS"])
def test_search_exceeding_resource_limit_raises_limit_error(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(LimitError):
        kpquery.open("staveni").search("[]+", strategy="all")


def test_large_alternation_matches_every_branch(open_documents):
    corpus = open_documents("x999 y zelí na náměstí na")
    query = " | ".join([*(f'"x{number}"' for number in range(1000)), '"zelí"', '"na" "náměstí"'])
    assert search_texts(corpus, query) == ["x999", "zelí", "na náměstí"]


def test_cancelled_job_aborts_search():
    with pytest.raises(Cancelled):
        kpquery.open("staveni").search('"a" []', job=Job(cancelled=True))

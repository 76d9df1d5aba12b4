import pickle
import re

import pytest
import regex
from rich.console import Console

import kpquery
from kpquery.api import join_request_lines
from kpquery.errors import KpqueryError, QueryError
from kpquery.jobs import Job
from kpquery.query.grew.str_regex import translate_str_regex
from kpquery.query.syntax.modes import detect_mode
from kpquery.views.sentence_tree import render_sentence_tree

# Words are `form/upos/head/deprel/feats`.
PARSED = [
    "Dogs/NOUN/2/nsubj/Number=Plur chase/VERB/0/root/_ big/ADJ/5/amod/_ <b>/ADJ/5/amod/_ "
    "cats/NOUN/2/obj/Number=Plur|Number[psor]=Sing",
    "Čech/NOUN/3/nsubj:pass/Number=Sing was/AUX/3/aux:pass/_ seen/VERB/0/root/Voice=Pass",
]
UNPARSED = "Birds/NOUN/_/_/_ sing/VERB/_/_/_"
AMOD = "pattern { N -[amod]-> A }"


def write_treebank(path, sentences):
    lines = []
    for index, sentence in enumerate(sentences):
        lines += [f"# newdoc id = d{index}", f"# sent_id = s{index}", f"# text_en = gloss {index}"]
        for word_id, word in enumerate(sentence.split(), 1):
            form, upos, head, label, feats = word.split("/")
            cells = [str(word_id), form, form.lower(), upos, "_", feats, head, label, "_", "_"]
            lines.append("\t".join(cells))
        lines.append("")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("trees") / "mixed.conllu", [*PARSED, UNPARSED])


@pytest.fixture(scope="module")
def corpus(path):
    return kpquery.open(path, language="en")


def list_words(lines):
    return lines.to_polars()["match"].to_list()


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("pattern{", "grew"),
        ("% verbs\n without { V [] }", "grew"),
        ("global {is_tree}", "grew"),
        ("pattern", "regex"),
        ("with{2}", "regex"),
        ("without{1,3} it", "regex"),
    ],
)
def test_mode_is_detected(text, mode):
    assert detect_mode(text) == mode


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        (r"pattern { X [form=/č\w+/i] }", ["Čech"]),
        ('pattern { X [form="C\u030cech"] }', ["Čech"]),
        ('pattern { X [form="Dogs|cats"] }', []),
        ("pattern { X [Number__psor=Sing] }", ["cats"]),
        ("pattern{V-[obj]->O;}% a comment", ["chase"]),
        ('pattern { V -[2=pass]-> X; meta.text_en = re".*1" }', ["seen"]),
        ('global { sent_id = "s0"|"x"; is_tree } pattern { * -[root]-> V; V [] }', ["chase"]),
        ("pattern { V [upos=VERB] } without { V -[obj]-> O }", ["seen"]),  # not the unparsed verb
    ],
)
def test_request_finds_words(corpus, request_text, expected):
    assert list_words(corpus.search(request_text)) == expected


@pytest.mark.parametrize(
    ("source", "matching", "other"),
    [
        (r"a\|b", "b", "a|b"),
        ("(a|b){2}", "(a|b){2}", "ab"),
        (r"\(a.\)\10", "abab0", "abac0"),
        (r"\d+", "dd", "12"),
        (r"[]\a-c]*", "]\\b", "d"),
        ("[^.]", "a", "."),
        ("*a+?", "*", "a"),
    ],
)
def test_str_regex_is_translated(source, matching, other):
    pattern = regex.compile(translate_str_regex(source))
    assert pattern.fullmatch(matching)
    assert not pattern.fullmatch(other)


@pytest.mark.parametrize(
    ("marked_text", "message"),
    [
        ("pattern { X [▲pos=VERB] }", "unknown feature 'pos'; the nearest in this corpus: "),
        ("pattern { X [▲number=Sing] }", "the nearest in this corpus: Number"),
        ("pattern { X [▲deprel=nsubj] }", "the label of an edge"),
        (
            "pattern { X -[obj|▲subj]-> Y }",
            "unknown label 'subj'; the nearest in this corpus: nsubj",
        ),
        ("pattern { X -[▲E:nsubj]-> Y }", "enhanced"),
        ("pattern { X []; X << ▲Y }", "Y is not declared"),
        ("pattern { ▲X -> * }", "X is not declared"),
        ("pattern { X [] } with { Y [] } with { ▲Y < X }", "Y is not declared"),
        ("pattern { X []\n▲Y [] }", "';'"),
        ("pattern { X [upos=▲", "expected"),
        ('pattern { X [form=▲"a] }', "unclosed quote"),
        ("pattern { X [form=/a(▲/] }", "bad pattern"),
        ("pattern { e: X -> Y; ▲e: Y -> Z }", "two edges"),
        ("pattern { X -> Y; ▲X >< Y }", "named edges"),
        ("pattern { X -> Y; X.▲lemma < Y.lemma }", "features take = or <>"),
        ("pattern { X -> Y; delta(X,Y) = ▲far }", "integer"),
        ("global { ▲is_green }", "is_projective"),
        ("pattern { X [] } % node=▲Y", "unknown node 'Y'; choose from X"),
    ],
)
def test_error_has_position_and_cause(corpus, marked_text, message):
    with pytest.raises(QueryError) as caught:
        corpus.search(marked_text.replace("▲", ""))
    assert message in caught.value.cause
    assert caught.value.offset == marked_text.index("▲")


def test_absent_universal_name_runs_with_a_note(path, run_command):
    output = run_command(
        "search", path, "pattern { V [!Mood, upos=VERB|VREB] } without { V -[expl]-> E }"
    )
    assert "hits: 2" in output
    for note in ("feature 'Mood'", "label 'expl'", "'VREB'; the nearest in this corpus: VERB"):
        assert note in output


@pytest.mark.parametrize("value", ['"dogs|cats"', '".*s"', 're"dogs|cats"'])
def test_regex_operator_in_a_literal_has_a_note(corpus, value):
    [note] = corpus.compile_query(f"pattern {{ X [lemma={value}] }}").notes
    assert "is a literal" in note


def test_corpus_without_trees_is_an_error(tmp_path, open_documents):
    unparsed = kpquery.open(write_treebank(tmp_path / "tags.conllu", [UNPARSED]))
    for corpus in (unparsed, open_documents("Plain text.")):
        with pytest.raises(QueryError, match="needs dependency trees"):
            corpus.search("pattern { X [] }")


def test_unconnected_names_are_refused_past_the_limit(tmp_path):
    sentence = "a/X/0/root/_" + " a/X/1/dep/_" * 300
    corpus = kpquery.open(write_treebank(tmp_path / "long.conllu", [sentence] * 3))
    assert corpus.search("pattern { A []; B [] }").match_count == 3 * 302 * 301
    with pytest.raises(QueryError, match="50,000,000 partial matches: C is unconnected"):
        corpus.search("pattern { A []; B []; C []; D [] }")


def test_sentences_without_a_tree_are_unjudged(corpus):
    score = corpus.evaluate('[upos="VERB"]', "pattern { V -[obj]-> O }")
    assert (score.tp, score.fp, score.fn, score.tn, score.unjudged) == (1, 1, 0, 6, 1)


def test_node_selects_the_hit_and_is_recorded(path, corpus, run_command):
    assert "node N, language en; hits: 1; matches: 2" in run_command("search", path, AMOD)
    run_command("save", "adjectives", AMOD, "--node", "A")
    result = run_command("eval", path, "--saved", "adjectives", "--gold", '[upos="ADJ"]', "--json")
    assert (result["tp"], result["fp"]) == (2, 0)
    assert re.search(r"mode\W+grew.*node\W+A", result["signature"])
    assert "[cats]" in run_command("search", path, "--saved", "adjectives", "--node", "N")
    with pytest.raises(KpqueryError, match="requires a tree query"):
        corpus.search("cats", node="A")


def test_clusters_follow_filters_and_cells(corpus):
    hits = corpus.search("pattern { e: H -> D }")
    assert (len(hits), hits.match_count) == (3, 8)  # two matches have an anchor as H
    assert corpus.search("pattern { H -> D }", where="id=d1").match_count == 3
    assert hits.sorted().frequencies("e.1")["count"].sum() == 8
    selected = hits.only("e.2", "pass")
    assert (list_words(selected), selected.match_count) == (["seen"], 2)
    missed = corpus.lines(corpus.evaluate("Dogs", AMOD), "fn")
    assert missed.frequencies("A.form").rows() == [("<b>", 1, 0.5), ("big", 1, 0.5)]
    with pytest.raises(QueryError, match="key, column 3: unknown feature"):
        hits.frequencies("D.Nmber")
    with pytest.raises(QueryError, match="expected the end"):
        hits.frequencies("D.form, H.form")


def test_matcher_can_be_sent_to_a_worker(corpus):
    query = pickle.loads(pickle.dumps(corpus.compile_query(AMOD)))
    assert query.collect_hits(Job()).starts.tolist() == [4]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pattern { X [Nu", ["Number", "Number__psor"]),
        ("pattern { X [upos=NOUN|A", ["ADJ", "AUX"]),
        ("pattern { X []; X.Voice = ", ["Pass"]),
        ('pattern { X [form="Č', ["Čech"]),
        ("pattern { X [form=Č", ['"Čech"']),
        ("pattern { X -[^aux:pass|ns", ["nsubj", "nsubj:pass"]),
        ("pattern { X -[nsubj:", ["nsubj:pass"]),
        ("pattern { X -[1=ns", ["nsubj"]),
        ("pattern { e: X -> Y; e.la", ["label"]),
        ("pattern { meta.t", ["text_en"]),
        ("global { is_p", ["is_projective"]),
        ("pattern { X [] } witho", ["without"]),
        ("pattern { X [] % [Nu", []),
    ],
)
def test_completion(corpus, text, expected):
    assert list(corpus.complete_query(text).texts) == expected


def test_lines_are_joined_without_comments():
    text = 'pattern {\n  X [form="%"]; % node=Y\n  X -> Y % any\n}'
    assert join_request_lines(text) == 'pattern { X [form="%"]; X -> Y } % node=Y'


def test_context_draws_the_tree_with_names(corpus):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(render_sentence_tree(corpus.search(AMOD).context(0).tree, "green"))
    assert capture.get().splitlines() == [
        "N = cats, A = big (the first of 2 matches)",
        " ╭───▸ nsubj  NOUN     Dogs",
        "▸┼──── root   VERB     chase",
        " │ ╭─▸ amod   ADJ   A  big",
        " │ ├─▸ amod   ADJ      <b>",
        " ╰▸┴── obj    NOUN  N  [cats]",
    ]
    assert corpus.search("sing").context(0).tree is None


def test_report_draws_escaped_trees(path, run_command, tmp_path):
    report = tmp_path / "report.html"
    run_command("report", path, "Dogs", "--gold", AMOD, "-o", report)
    html = report.read_text(encoding="utf-8")
    assert html.count("<svg") == 2  # the false positive and the false negative
    assert ">&lt;b&gt;</text>" in html
    assert "N = cats, A = big" in html

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files


def expand_separators(text):
    return text.replace("|", "\n").replace("→", "\t")


@pytest.mark.parametrize("column_count", [1, 2])
def test_tokens_that_look_like_tags(tmp_path, column_count):
    forms = ["<", "<3", "25 000", "<unk>", "<->", ">", "#", '"', "<b"]
    body = "".join("\t".join([form] * column_count) + "\n" for form in forms)
    assert read_file_corpus(tmp_path, "a.vrt", f"<s>\n{body}</s>\n").sentences == [forms]


def test_entities_glue_and_fields(tmp_path):
    text = """<doc id='a' title="R&amp;D > 1" n=3>|<s id="1">|&lt;|<g/>|AT&T|&#233;&amp;lt;|</s>"""
    corpus = read_file_corpus(tmp_path, "a.vert", expand_separators(text))
    assert corpus.texts == ["<AT&T é&lt;"]
    assert [corpus.get_field(name) for name in ("id", "title", "n")] == [["a"], ["R&D > 1"], ["3"]]
    assert corpus.store.sentences.table["id"].to_list() == ["1"]


def test_korp(tmp_path):
    text = (
        '<!-- #vrt positional-attributes: ref word lex/ -->|<text title="T" lang="fi">|<paragraph>|'
        '<sentence id="1">|<ne type="LOC">|1→Turku→x|</ne>|2→on→y|</sentence>|</paragraph>|</text>'
    )
    corpus = read_file_corpus(tmp_path, "a.vrt", expand_separators(text))
    assert list(corpus.store.attributes) == ["word", "ref", "lex"]
    assert (corpus.get_field("title"), corpus.store.language.code) == (["T"], "fi")
    assert (corpus.store.layers, corpus.get_spans()) == (["entity"], [("Turku", "LOC")])
    assert {"ne", "paragraph", "text"} < set(corpus.store.structures)
    assert corpus.annotated == [True]


def test_column_names(tmp_path):
    text = expand_separators("<s>|a→b→c|</s>")
    assert "word,column2,column3" in read_file_corpus(tmp_path, "a.vrt", text).notes
    assert read_file_corpus(tmp_path, "a.vrt", text, columns=("word", "-", "tag")).get_values(
        "tag"
    ) == ["c"]
    assert "4 columns are named" in get_read_error(tmp_path, "a.vrt", text, columns=tuple("abcd"))


def test_doc_tag_has_priority_and_outside_tokens_form_a_document(tmp_path):
    text = '<doc id="x">|<text>|a|</text>|<text>|b|</text>|</doc>|c|<doc id="y">|</doc>'
    corpus = read_file_corpus(tmp_path, "a.vrt", expand_separators(text))
    assert (corpus.get_field("id"), corpus.texts) == (["x", "a-2", "y"], ["a b", "c", ""])
    assert len(corpus.store.structures["text"]) == 2


def test_phrases_are_layers_and_larger_structures_are_not(tmp_path):
    text = "<turn>|<s>|<vp>|a|<vp>|b|</vp>|</vp>|c|</s>|<s>|<mwe X>|d|</mwe>|e|</s>|</turn>"
    corpus = read_file_corpus(tmp_path, "a.vrt", expand_separators(text))
    assert corpus.store.layers == ["vp", "entity"]
    assert corpus.get_spans("vp") == [("a b", "vp"), ("b", "vp")]
    assert corpus.get_spans() == [("d", "X")]


def test_blank_lines_end_sentences_only_without_sentence_tags(tmp_path):
    write_files(
        tmp_path, {"a.vrt": expand_separators("a||b"), "b.vrt": expand_separators("<s>|c||d|</s>")}
    )
    assert open_corpus(tmp_path).sentences == [["a"], ["b"], ["c", "d"]]


def test_unclosed_paragraph_ends_at_next_opening_tag(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.vrt", expand_separators("<p>|a|" * 300))
    assert corpus.store.structures["p"].spans.lengths.tolist() == [1] * 300
    assert "never closed" in corpus.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a→b|c→d|e", "line 3: expected 2 columns split by tabs, found 1"),
        ('a→b|c→d|<doc id="x"', "line 3: expected 2 columns"),
        ('<s>|<ne type="X">|a|</s>', "line 2: <ne> is never closed"),
        ("a|</ne>", "line 2: </ne> has no opening tag"),
        ("<div>|" * 300 + "a" + "|</div>" * 300, "line 201: <div> is nested more than 200 deep"),
        ("a|" + "b" * 2_000_000, "line 2: the line is over 1 MB"),
    ],
    ids=range(6),
)
def test_malformed_files(tmp_path, text, message):
    assert message in get_read_error(tmp_path, "a.vrt", expand_separators(text))

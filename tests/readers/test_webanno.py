import pytest
from corpus_files import build_zip, get_read_error, open_corpus, read_file_corpus, write_files
from tagged_samples import WEBANNO_HEADER

from kpquery.annotations.gold_spec import parse_gold_spec
from kpquery.errors import KpqueryError

DKPRO = "de.tudarmstadt.ukp.dkpro.core.api"


def format_file(declarations, *rows):
    body = "".join("\t".join(row.split()) + "\n" for row in rows)
    return "\n".join(["#FORMAT=WebAnno TSV 3.3", *declarations, "\n\n#Text=x", body])


def format_entities(first, second, word="Oslo"):
    return f"{WEBANNO_HEADER}\n\n#Text=x\n1-1\t0-2\tIn\t{first}\n1-2\t3-7\t{word}\t{second}\n"


def test_stacked_spans_subtokens_escapes_and_spacing(tmp_path):
    text = format_file(
        ["#T_SP=webanno.custom.KeyTerm|note|value"],
        r"1-1 0-3 a\_b *[1]|n[2] X[1]|Y\|Z[2]",
        r"1-2 3-5 😀 *[1] X[1]",
        r"2-1 6-10 cats *[1] X[1]",
        r"2-1.1 6-9 cat * *",
        r"2-2 11-12 \_ _ _",
    )
    corpus = read_file_corpus(tmp_path, "a.tsv", text)
    assert (corpus.texts, len(corpus.sentences)) == (["a_b😀 cats _"], 2)
    expected = [("a_b", "Y|Z"), ("a_b 😀 cats", "X"), ("cats", "key_term")]
    assert corpus.get_spans("key_term") == expected
    assert corpus.store.structures["key_term"].table["note"].to_list() == ["n", None, None]
    assert "widened to the token: 1" in corpus.notes


def test_token_layers_chains_and_relations(tmp_path):
    declarations = [
        f"#T_SP={DKPRO}.lexmorph.type.pos.POS|PosValue",
        f"#T_CH={DKPRO}.coref.type.CoreferenceLink|referenceType|referenceRelation",
        f"#T_RL={DKPRO}.syntax.type.dependency.Dependency|DependencyType|BT_POS",
        "#T_RL=webanno.custom.Cause|BT_POS",
    ]
    rows = ["1-1 0-1 a DT n[1] *->1-1 det 1-2 _", "1-2 2-3 b NN n[1] *->1-1 root 1-2 1-1"]
    text = format_file(declarations, *rows, "1-3 4-5 c _ p[1] *->1-2 _ _ _")
    corpus = read_file_corpus(tmp_path, "a.tsv", text)
    assert corpus.get_values("pos") == ["DT", "NN", "_"]
    assert corpus.get_values("parent") == ["+1", "0", "_"]
    assert corpus.get_spans("coreference_link") == [("a b", "n"), ("c", "p")]
    assert "the relations of Cause were not read" in corpus.notes


def test_span_ids_are_local_to_a_file_and_undeclared_layers_are_unjudged(tmp_path):
    files = dict.fromkeys(["a.tsv", "b.tsv"], format_entities("X[1]", "X[1]"))
    files |= {"c.tsv": format_entities("_", "_"), "d.tsv": format_file([], "1-1 0-1 a")}
    corpus = open_corpus(write_files(tmp_path, files))
    assert corpus.get_span_positions() == [(0, 2, "X"), (2, 4, "X")]
    assert corpus.annotated == [True, True, True, False]


PROJECT = {
    "exportedproject.json": '{"name": "p"}',
    "source/one.txt": "In Oslo",
    "annotation/one.txt/INITIAL_CAS.tsv": format_entities("_", "_"),
    "annotation/one.txt/user1.tsv": format_entities("_", "LOC"),
    "annotation/one.txt/user2.tsv": format_entities("_", "ORG"),
    "annotation/two.txt/user2.tsv": format_entities("_", "LOC", "Brno"),
}


def test_each_annotator_of_a_project_is_a_layer(tmp_path):
    files = PROJECT | {"curation/one.txt/CURATION_USER.tsv": format_entities("_", "GPE")}
    corpus = read_file_corpus(tmp_path, "project.zip", build_zip(files))
    assert (corpus.get_field("id"), corpus.texts) == (["one", "two"], ["In Oslo", "In Brno"])
    assert (corpus.get_spans(), corpus.annotated) == ([("Oslo", "GPE")], [True, False])
    assert corpus.get_spans("annotator_user1") == [("Oslo", "LOC")]
    assert corpus.get_spans("annotator_user2") == [("Oslo", "ORG"), ("Brno", "LOC")]
    assert corpus.store.find_annotated_documents("annotator_user1").tolist() == [True, False]


def test_no_annotator_is_chosen_implicitly(tmp_path):
    store = open_corpus(write_files(tmp_path, PROJECT)).store
    with pytest.raises(KpqueryError, match="annotator_user1, annotator_user2"):
        parse_gold_spec(store, "entity")


def test_annotators_must_share_their_tokens(tmp_path):
    files = PROJECT | {"annotation/one.txt/user2.tsv": format_entities("_", "_", "Bern")}
    message = get_read_error(tmp_path, "project.zip", build_zip(files))
    assert "user2.tsv: its tokens differ" in message


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("1-3\t8-9\tx\n", "line 8: expected 4 columns"),
        ("3\t8-9\tx\t_\n", "line 8: expected a token id"),
        (WEBANNO_HEADER, "line 8: a second #FORMAT header"),
    ],
)
def test_malformed_files(tmp_path, suffix, message):
    assert message in get_read_error(tmp_path, "a.tsv", format_entities("_", "_") + suffix)

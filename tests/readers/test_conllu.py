import pytest
from corpus_files import format_conllu_line, get_read_error, read_file_corpus
from tagged_samples import CUPT_HEADER

from kpquery.io import input_file
from kpquery.readers import lines
from kpquery.readers.metadata import SOURCE_LINES


def test_multiword_tokens_and_empty_nodes(tmp_path):
    text = (
        format_conllu_line("1-2", "zum")
        + format_conllu_line(1, "zu")
        + format_conllu_line(2, "dem")
        + format_conllu_line("2.1", "geht")
    )
    corpus = read_file_corpus(
        tmp_path,
        "a.conllu",
        text + format_conllu_line(3, "Haus", "SpaceAfter=No") + format_conllu_line(4, "."),
    )
    assert corpus.get_values() == ["zu", "dem", "Haus", "."]
    assert corpus.texts == ["zum Haus."]


def test_no_space_after_a_multiword_token(tmp_path):
    text = (
        format_conllu_line("1-2", "it's", "SpaceAfter=No")
        + format_conllu_line(1, "it")
        + format_conllu_line(2, "'s")
        + format_conllu_line(3, "!")
    )
    assert read_file_corpus(tmp_path, "a.conllu", text).texts == ["it's!"]


def test_values_are_read_verbatim(tmp_path):
    forms = ["_", '"', "#", "25 000", "NA", "&amp;"]
    corpus = read_file_corpus(
        tmp_path, "a.conllu", "".join(format_conllu_line(n, f) for n, f in enumerate(forms, 1))
    )
    assert corpus.get_values() == forms
    assert list(corpus.store.attributes) == [
        "word",
        "lemma",
        "upos",
        "xpos",
        "feats",
        "deprel",
        "misc",
        "parent",
    ]
    assert set(corpus.get_values("lemma")) == {"_"}


def test_combining_accents_are_composed(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.conllu", format_conllu_line(1, "pani\u0301") + format_conllu_line(2, "paní")
    )
    assert corpus.store.word.lexicon.to_list() == ["paní"]


def test_documents_sentence_ids_and_language(tmp_path):
    line = format_conllu_line(1, "a")
    text = f"{line}\n# newdoc id = x\n# sent_id = x-1\n{line}\n# newdoc\n"
    corpus = read_file_corpus(tmp_path, "cs_my-ud-dev.conllu", text + format_conllu_line(1, "c"))
    assert corpus.get_field("id") == ["cs_my-ud-dev-1", "x", "cs_my-ud-dev-3"]
    assert corpus.store.sentences.table["id"].to_list() == [None, "x-1", None]
    assert corpus.store.language.code == "cs"
    assert corpus.annotated == [False] * 3


def test_repeated_ids_are_numbered(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.conllu", f"# newdoc id = x\n{format_conllu_line(1, 'a')}\n" * 3
    )
    assert corpus.get_field("id") == ["x", "x~2", "x~3"]
    assert "repeated" in corpus.notes


def test_conllu_plus(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.conllup", "# global.columns = ID FORM PARSEME:MWE\n1\tgo\t*\n"
    )
    assert corpus.get_values("parseme_mwe") == ["*"]


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        ("2\tb\t_\n", "line 2: expected 10 columns split by tabs, found 3"),
        (format_conllu_line(2, "b\tc"), "line 2: expected 10 columns split by tabs, found 11"),
        (format_conllu_line("x", "b"), "line 2: 'x' is not a word id"),
        (format_conllu_line(3, "b"), "line 2: expected word id 2, found 3"),
        (
            format_conllu_line("2-3", "bc") + format_conllu_line(2, "b"),
            "line 2: range 2-3 lacks its words",
        ),
    ],
)
def test_malformed_lines(tmp_path, invalid_line, message):
    assert get_read_error(tmp_path, "a.conllu", format_conllu_line(1, "a") + invalid_line).endswith(
        f"a.conllu, {message}"
    )


def format_misc_lines(*cells):
    return "".join(format_conllu_line(n, "abcd"[n - 1], misc) for n, misc in enumerate(cells, 1))


def test_misc_is_parsed_as_pairs(tmp_path):
    text = format_misc_lines("CorrectSpaceAfter=No", "A=b|SpaceAfter=No", "Gloss=O", "Gloss=I-see")
    corpus = read_file_corpus(tmp_path, "a.conllu", text)
    assert (corpus.texts, corpus.store.layers) == (["a bc d"], [])


@pytest.mark.parametrize(
    "cells",
    [
        ("name=B-X", "SpaceAfter=No|name=I-X", "name=O"),
        ("NE=B-X", "NE=L-X|A=b", "_"),
        ("B-X", "I-X|SpaceAfter=No", "O"),
        ("NE=X_1", "NE=X_1", "_"),
        ("_\tB-X", "_\tI-X", "_\tO"),
    ],
)
def test_entity_tags(tmp_path, cells):
    corpus = read_file_corpus(tmp_path, "a.conllu", format_misc_lines(*cells))
    assert (corpus.get_spans(), corpus.annotated) == ([("a b", "X")], [True])
    assert not len(corpus.store.find_unannotated_spans(layers=["entity"]))


@pytest.mark.parametrize("batch_bytes", [1, lines.BATCH_BYTES])
def test_words_without_a_tag_are_unannotated_beside_outside_tags(
    tmp_path, monkeypatch, batch_bytes
):
    monkeypatch.setattr(input_file, "_CHUNK_BYTES", 40)
    monkeypatch.setattr(lines, "BATCH_BYTES", batch_bytes)
    text = "\n".join([format_misc_lines("NER=B-X", "NER=O"), *[format_misc_lines("_", "_")] * 3])
    store = read_file_corpus(tmp_path, "a.conllu", text).store
    assert list(store.find_unannotated_spans(layers=["entity"])) == [(2, 8)]


def test_entity_values_that_are_not_tags_are_reported(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.conllu", format_misc_lines("NamedEntity=Yes", "_"))
    assert "values of NamedEntity in MISC were not read as spans" in corpus.notes


def test_coreference_mentions(tmp_path):
    text = "# global.Entity = eid-etype-head\n" + format_misc_lines(
        "Entity=(e1-place-2(e2-person-1)", "Entity=e1)", "Entity=(e1--1"
    )
    corpus = read_file_corpus(
        tmp_path, "a.conllu", text + format_conllu_line("3.1", "_", "Entity=e1)")
    )
    assert corpus.get_spans("mention") == [("a", "person"), ("a b", "place"), ("c", "mention")]


def test_parseme_expressions(tmp_path):
    sentences = [("1:VID", "2:LVC.full", "1;2", "*"), ("*", "1:IRV"), ("_", "_")]
    text = "\n".join(format_misc_lines(*(f"_\t{cell}" for cell in cells)) for cells in sentences)
    corpus = read_file_corpus(tmp_path, "a.cupt", CUPT_HEADER + text)
    assert corpus.get_spans("mwe") == [("a b c", "VID"), ("b c", "LVC.full"), ("b", "IRV")]
    assert list(corpus.store.find_unannotated_spans(layers=["mwe"])) == [(6, 8)]
    assert "first to their last token: 1" in corpus.notes
    message = get_read_error(tmp_path, "b.cupt", CUPT_HEADER + format_misc_lines("_\tVID"))
    assert "line 2: 'VID' is not a span code" in message


def test_conllu_plus_without_ids(tmp_path):
    text = "# global.columns = FORM NER\n#\tO\nOslo\tB-LOC\n\nBrno\tI-LOC\n"
    corpus = read_file_corpus(tmp_path, "a.conllup", text)
    assert corpus.sentences == [["#", "Oslo"], ["Brno"]]
    assert corpus.get_spans() == [("Oslo", "LOC"), ("Brno", "LOC")]


def test_heads_metadata_and_source_lines(tmp_path):
    rows = [f"{n}\ta\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, head in enumerate("3019_", 1)]
    text = f"# newdoc id = x\n# meta::genre = news\n{''.join(rows)}\n# newdoc\n{rows[0]}"
    corpus = read_file_corpus(tmp_path, "a.conllu", text)
    assert corpus.get_values("parent") == ["+2", "0", "-2", "_", "_", "_"]
    assert corpus.get_field("genre") == ["news", None]
    assert corpus.store.structures[SOURCE_LINES].table.rows() == [(0, 5, 3), (5, 6, 10)]

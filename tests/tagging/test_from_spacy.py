"""`kpquery.from_spacy`."""

import gc

import pytest
from conllu_checks import list_column, list_texts, read_valid_conllu

import kpquery

spacy = pytest.importorskip("spacy")


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


def create_doc(nlp, text, **annotations):
    return spacy.tokens.Doc(nlp.vocab, text.split(" "), **annotations)


def list_matches(corpus, query):
    return list(corpus.search(query).to_polars()["match"])


def test_entities_are_gold_and_contexts_are_metadata(spacy_tagger):
    nlp = spacy.load(spacy_tagger.removeprefix("spacy:"))
    texts = [
        ("Marie Curie moved to\n\nParis.", {"id": "curie", "first year": 1891}),
        ("The mice left Paris and London.", {"first year": "un\nknown"}),
    ]
    corpus = kpquery.from_spacy(nlp.pipe(texts, as_tuples=True))
    assert corpus.language == "en"
    assert corpus.layers == {"entity": {"GPE": 3, "PERSON": 1}}
    score = corpus.evaluate("Paris|mice", "entity:GPE")
    assert (score.tp, score.fp, score.fn) == (2, 1, 1)
    assert list_matches(corpus, '[lemma="mouse"]') == ["mice"]
    documents = corpus.store.documents.table.select("id", "first_year")
    assert documents.rows() == [("curie", "1891"), ("2", "un known")]


def test_whitespace_tokens_are_removed_from_trees_and_entities(nlp):
    doc = create_doc(
        nlp,
        "\n New \t York \n sleeps well",
        heads=[0, 2, 3, 5, 0, 0, 0],
        deps=["ROOT", "compound", "dep", "nsubj", "dep", "dep", "advmod"],
        ents=["B-GPE", "I-GPE", "I-GPE", "I-GPE", "O", "O", "O"],
    )
    corpus = kpquery.from_spacy(doc)
    sentences = read_valid_conllu(corpus.path)
    assert list_texts(sentences) == ["New York sleeps well"]
    assert list_column(sentences, "head") == ["2", "3", "0", "3"]
    assert list_column(sentences, "misc") == ["NER=B-GPE", "NER=I-GPE", "NER=O", "NER=O"]


def test_sentences_are_detected_but_never_split_an_entity(nlp):
    doc = create_doc(
        nlp, "Yahoo ! News grew . It shrank .", ents=["B-ORG", "I-ORG", "I-ORG"] + ["O"] * 5
    )
    corpus = kpquery.from_spacy([doc])
    assert list_texts(read_valid_conllu(corpus.path)) == ["Yahoo ! News grew .", "It shrank ."]
    assert not doc.has_annotation("SENT_START")


def test_doc_without_entity_annotation_is_unjudged(nlp):
    docs = [
        create_doc(nlp, "in Rome", ents=["O", "B-GPE"]),
        create_doc(nlp, "Rome apples", ents=["O", "O"]),
        create_doc(nlp, "to Rome"),
    ]
    score = kpquery.from_spacy(docs).evaluate("Rome")
    assert (score.tp, score.fp, score.fn) == (1, 1, 0)


def test_no_file_outlives_corpus(nlp, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KPQUERY_HOME", str(tmp_path / "home"))
    corpus = kpquery.from_spacy([create_doc(nlp, "in Rome", ents=["O", "B-GPE"])])
    assert corpus.evaluate("Rome").tp == 1
    hits = corpus.search("Rome")
    del corpus
    gc.collect()
    assert list(hits.to_polars()["match"]) == ["Rome"]
    del hits
    gc.collect()
    with pytest.raises(kpquery.KpqueryError, match="item 2 of docs must be a spaCy Doc"):
        kpquery.from_spacy([nlp("Rome"), "Paris"])
    assert list(tmp_path.rglob("*")) == [tmp_path / "cache"]


def test_docs_without_text_are_refused(nlp):
    with pytest.raises(kpquery.KpqueryError, match="at least one token"):
        kpquery.from_spacy([nlp(""), nlp(" \n")])

import gzip
import json

import pytest
from corpus_files import open_corpus

from kpquery.index.running_text import get_running_text
from kpquery.io.decoding import EncodingError
from kpquery.util.strings import normalize_nfc


def read_records(file):
    return [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]


def test_unit_counts_match_reference_scores(shared_directory):
    for row in map(json.loads, (shared_directory / "cases/scores.jsonl").read_bytes().splitlines()):
        store = open_corpus(shared_directory / row["corpus"]).store
        counts = {
            "token": store.token_count,
            "sentence": len(store.sentences),
            "document": len(store.documents),
        }
        if row["unit"] in counts:
            assert counts[row["unit"]] == row["tp"] + row["fp"] + row["fn"] + row["tn"]
        elif row["gold"] == "entity":
            assert len(store.structures["entity"]) == row["tp"] + row["fn"]


def test_running_text_matches_treebank_text_comments(shared_directory):
    for file in shared_directory.glob("data/ud/*/*test.conllu"):
        lines = file.read_text(encoding="utf-8").split("\n")
        texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
        store = open_corpus(file).store
        actual = get_running_text(store, store.sentences.spans).to_list()
        assert [text.split() for text in actual] == [normalize_nfc(text).split() for text in texts]
        assert store.language.code == file.name[:2]


@pytest.mark.parametrize(
    ("name", "document_count", "span_count", "token_count"),
    [
        ("scienceie", 50, 1162, None),
        ("prodigy", 500, 238, 23_114),
        ("tei-parczech", 3, 471, 9562),
        ("wnut17", 3, 3890, 101_857),
    ],
)
def test_span_corpora(shared_directory, name, document_count, span_count, token_count):
    corpus = open_corpus(shared_directory / "data/spans" / name)
    assert (corpus.annotated, len(corpus.get_span_positions())) == (
        [True] * document_count,
        span_count,
    )
    assert token_count in (None, corpus.store.token_count)


def test_published_files_agree_with_their_jsonl(shared_directory):
    file = shared_directory / "data/keyphrases/cacic.test.jsonl.gz"
    expected = {record["id"]: record["keyphrases"] for record in read_records(file)}
    assert open_corpus(file).keyphrases == list(expected.values())
    corpus = open_corpus(shared_directory / "data/raw/cacic")
    assert corpus.keyphrases == [expected[name] for name in corpus.get_field("id")]
    assert (len(corpus.keyphrases), corpus.store.language.code) == (60, "es")


def test_latin_1_texts_beside_utf_8_keys(shared_directory):
    with pytest.raises(EncodingError, match=r"'\*\.txt=latin-1'"):
        open_corpus(shared_directory / "data/raw/fao-latin1")
    corpus = open_corpus(shared_directory / "data/raw/fao-latin1", encodings=("*.txt=latin-1",))
    assert "Administración pesquera" in corpus.keyphrases[-1]
    assert all("ción" in text for text in corpus.texts)
    assert (len(corpus.texts), corpus.store.language.code) == (3, "es")
    assert "134495_es.txt has no spaces" in corpus.notes  # Latin-1 bytes after a UTF-16 BOM

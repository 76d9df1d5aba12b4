"""Hugging Face data sets: records with a list of tokens and lists of tags."""

import io
import json

import polars as pl
import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files
from record_samples import SPANS, TAGS, TEXT, WORDS, format_jsonl, format_table

NAMES = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
RECORD = {"id": "0", "tokens": WORDS, "ner_tags": [NAMES.index(tag) for tag in TAGS]}
FEATURES = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
CARD = (
    """---
dataset_info:
  features:
  - name: ner_tags
    sequence:
      class_label:
        names:
"""
    + "".join(f"          '{i}': {name}\n" for i, name in enumerate(NAMES))
    + "---\n# A data set\n"
)


def build_parquet(metadata=None):
    pl.DataFrame([RECORD]).write_parquet(data := io.BytesIO(), metadata=metadata)
    return data.getvalue()


def read_records(directory, *records, **options):
    return read_file_corpus(directory, "a.jsonl", format_jsonl(*records), **options)


EXPORTS = {
    "a.jsonl": format_jsonl(RECORD),
    "a.parquet": build_parquet(),
    "json.tsv": format_table([RECORD], "\t"),
    "python.csv": format_table([{name: str(value) for name, value in RECORD.items()}]),
    "numpy.csv": "id,tokens,ner_tags\n0,\"['Žofie' 'flew' 'to'\n 'New' 'York' '.']\",[1 0 0 3 4 0]",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_integer_tags_are_an_attribute_until_they_are_named(tmp_path, name):
    corpus = read_file_corpus(tmp_path, name, EXPORTS[name])
    assert (corpus.store.formats, corpus.store.layers) == (["huggingface"], [])
    assert (corpus.sentences, corpus.get_values("ner_tags")) == ([WORDS], list("100340"))
    assert "--label-names" in corpus.notes
    assert open_corpus(tmp_path / name, label_names=NAMES).get_spans() == SPANS


@pytest.mark.parametrize(
    "files",
    [
        {
            "data/a.parquet": build_parquet(
                {"huggingface": json.dumps({"info": {"features": FEATURES}})}
            )
        },
        {"data/dataset_info.json": json.dumps({"features": FEATURES})},
        {"data/dataset_infos.json": json.dumps({"default": {"features": FEATURES}})},
        {"data/label.json": json.dumps({name: i for i, name in enumerate(NAMES)})},
        {"README.md": CARD},
    ],
    ids=lambda files: next(iter(files)),
)
def test_label_names_from_metadata(tmp_path, files):
    write_files(tmp_path, {"data/a.parquet": build_parquet()} | files)
    for path in (tmp_path, tmp_path / "data/a.parquet"):
        assert open_corpus(path).get_spans() == SPANS


def test_corpus_file_named_like_metadata_is_read(tmp_path):
    files = dict.fromkeys(["a.json", "label.json"], json.dumps([{"text": "a"}]))
    assert open_corpus(write_files(tmp_path, files)).texts == ["a", "a"]


def test_edited_metadata_invalidates_the_index(tmp_path):
    assert read_records(write_files(tmp_path, {"README.md": CARD}), RECORD).get_spans() == SPANS
    write_files(tmp_path, {"README.md": CARD.replace("PER", "NAME")})
    assert open_corpus(tmp_path / "a.jsonl").get_spans()[0] == ("Žofie", "NAME")


def test_unlabelled_records_and_tokens_are_unannotated(tmp_path):
    tag_lists = [[0, 0], [-1, -1], None, [], [1, -100]]
    records = ({"tokens": ["a", "b"], "ner_tags": tags} for tags in tag_lists)
    corpus = read_records(tmp_path, *records, label_names=NAMES)
    assert corpus.annotated == [True, False, False, False, True]
    assert list(corpus.store.find_unannotated_spans(layers=["entity"])) == [(2, 8), (9, 10)]


def test_each_tag_list_is_a_layer_or_an_attribute(tmp_path):
    parts = ["PROPN", "VERB", "ADP", "PROPN", "PROPN", "PUNCT"]
    chunks = ["B-NP", "B-VP", "O", "O", "O", "O"]
    record = {"words": WORDS, "pos_tags": parts, "chunk_tags": chunks, "labels": TAGS, "text": TEXT}
    corpus = read_records(tmp_path, record | {"topics": ["travel"]})
    assert (corpus.get_spans(), corpus.get_spans("chunk")) == (
        SPANS,
        [("Žofie", "NP"), ("flew", "VP")],
    )
    assert (corpus.get_values("pos_tags"), corpus.texts) == (parts, [TEXT])
    assert corpus.get_field("topics") == ["travel"]


def test_record_is_one_sentence_and_ends_its_spans(tmp_path):
    record = {"tokens": ["Go", ".", "Ltd"], "ner_tags": ["O", "O", "I-ORG"]}
    corpus = read_records(
        tmp_path, record, {"tokens": []}, {"tokens": ["x"], "ner_tags": ["I-ORG"]}
    )
    assert corpus.sentences == [["Go", ".", "Ltd"], ["x"]]
    assert corpus.get_spans() == [("Ltd", "ORG"), ("x", "ORG")]


def test_keyphrase_data_set(tmp_path):
    record = {
        "document": ["Yahoo", "!", "Japan", "grows", ".", "It", "hires"],
        "doc_bio_tags": list("BIIOOOO"),
        "extractive_keyphrases": ["yahoo ! japan"],
        "abstractive_keyphrases": ["growth"],
    }
    corpus = read_records(tmp_path, record)
    assert corpus.keyphrases == [["yahoo ! japan", "growth"]]
    assert corpus.get_spans() == [("Yahoo ! Japan", "entity")]
    assert list(map(len, corpus.sentences)) == [5, 2]


def test_columns_option_selects_tokens_and_tags(tmp_path):
    corpus = read_records(tmp_path, {"forms": WORDS, "y": TAGS}, columns=("tokens=forms", "tags=y"))
    assert corpus.get_spans() == SPANS


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"tokens": ["a"], "ner_tags": [5]}, "ner_tags has the tag 5, but the label names"),
        ({"tokens": ["a"], "ner_tags": [0, 0]}, "expected one tag per token (1), got 2"),
        ({"tokens": ["a", 1], "ner_tags": [0, 0]}, "tokens must be a list of strings"),
        ({"tokens": ["a", "b"], "ner_tags": [0, [0]]}, "ner_tags must be a list of strings or"),
    ],
)
def test_malformed_token_records(tmp_path, record, message):
    content = format_jsonl(RECORD, record)
    assert f"line 2: {message}" in get_read_error(tmp_path, "a.jsonl", content, label_names=NAMES)

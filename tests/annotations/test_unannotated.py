import json

import pytest
from corpus_files import open_corpus, write_files

import kpquery
from kpquery.api.judging import Judging
from kpquery.index import store, unannotated
from kpquery.io import input_file
from kpquery.readers import lines


def build_sentence(*tokens):
    """Return a CoNLL-U sentence from `tokens`, each given as `form lemma upos feats`."""
    rows = (token.split() for token in tokens)
    template = "{}\t{}\t{}\t{}\t_\t{}\t_\t_\t_\t_\n"
    return "".join(template.format(index, *row) for index, row in enumerate(rows, 1)) + "\n"


def build_tei(body):
    return f"<TEI><text><s>{body}</s></text></TEI>"


def count_tp_fp_unjudged(path, gold):
    score = kpquery.open(path, language="en").evaluate("[A-Z].*", gold=gold).to_dict()
    return score["tp"], score["fp"], score["unjudged"]


TAGGED = build_sentence("A a ADV Degree=Pos")
FEATURELESS = build_sentence("B b INTJ _")
UNTAGGED = build_sentence("C _ _ _")
NEW_DOCUMENT = "# newdoc\n"
ENTITY = '<s>\n<ne type="LOC">\nA\n</ne>\nis\n</s>\n'
NO_ENTITY = "<s>\nB\nis\n</s>\n"
CONLL_2003 = "A NNP B-NP B-LOC\nis VBZ B-VP O\n"
CHUNKS = "B\tNN\tB-NP\nis\tVBZ\tB-VP\n"


@pytest.mark.parametrize("gold", ['[upos="ADV"]', '[lemma="a"]', '[feats="Degree=Pos"]'])
@pytest.mark.parametrize(
    "files",
    [
        {"a.conllu": TAGGED + FEATURELESS, "b.conllu": UNTAGGED},
        {"a.conllu": NEW_DOCUMENT.join([UNTAGGED, TAGGED, FEATURELESS])},
        {"a.conllu": TAGGED + UNTAGGED + FEATURELESS},
    ],
    ids=["file", "document", "sentence"],
)
def test_underscores_are_unjudged(tmp_path, files, gold):
    assert count_tp_fp_unjudged(write_files(tmp_path, files), gold) == (1, 1, 1)


@pytest.mark.parametrize(
    ("files", "gold", "expected"),
    [
        ({"a.conllu": build_sentence("A a ADV _", "B _ _ _")}, '[upos="ADV"]', (1, 0, 1)),
        ({"a.conllu": build_sentence("A a ADV _", "B _ X _")}, '[lemma="a"]', (1, 1, 0)),
        ({"a.conllu": TAGGED, "b.conllu": FEATURELESS}, '[feats="D.*"]', (1, 0, 1)),
        ({"a.conllu": TAGGED + UNTAGGED}, '[word="A"]', (1, 1, 0)),
        ({"a.vrt": "<s>\nA\tx\nis\ty\n</s>\n<s>\nB\t_\n</s>\n"}, '[column2="x"]', (1, 0, 1)),
        ({"a.vrt": "<s>\nA\tx\nis\t_\n</s>\n<s>\nB\t_\n</s>\n"}, '[column2="x"]', (1, 1, 0)),
        ({"a.vrt": ENTITY, "b.vrt": NO_ENTITY}, "entity", (1, 0, 1)),
        ({"a.vrt": ENTITY, "b.vrt": NO_ENTITY}, "<ne/>", (1, 0, 1)),
        ({"a.vrt": ENTITY, "b.vrt": NO_ENTITY}, '[ne_type="LOC"]', (1, 0, 1)),
        ({"a.vrt": ENTITY, "b.vrt": "<s>\n<ne>\nB\n</ne>\n</s>"}, '<ne type="LOC"/>', (1, 0, 1)),
        ({"a.vrt": ENTITY, "b.vrt": "<s>\n<term>\nB\n</term>\n</s>"}, "entity", (1, 0, 1)),
        ({"a.vrt": f"<doc>\n{ENTITY}</doc>\n<doc>\n{NO_ENTITY}</doc>\n"}, "entity", (1, 1, 0)),
        (
            {"a.vrt": f"<head>\n{ENTITY}</head>\n", "b.vrt": NO_ENTITY},
            "[] within <head/>",
            (1, 0, 1),
        ),
        ({"a.vrt": ENTITY, "b.txt": "B", "b.ann": "", "c.txt": "C"}, "entity", (1, 1, 1)),
        (
            {
                "a.xml": build_tei("<term><w>A</w></term>"),
                "b.xml": build_tei("<name><w>B</w></name>"),
                "c.jsonl": json.dumps({"text": "C", "spans": []}),
            },
            "term",
            (1, 0, 2),
        ),
        (
            {"a.xml": build_tei('<w pos="x">A</w>'), "b.xml": build_tei("<w>B</w>")},
            '[pos="x"]',
            (1, 0, 1),
        ),
        ({"a.conll": CONLL_2003, "b.conll": CHUNKS}, "entity", (1, 0, 1)),
        ({"a.conll": CONLL_2003, "b.txt": "and", "c.conll": CHUNKS}, "entity", (1, 0, 1)),
        ({"a.conll": CONLL_2003, "b.conll": CHUNKS}, "chunk:NP", (2, 0, 0)),
        ({"a.conll": CHUNKS, "b.conll": "A\tB-LOC\nis\tO\n"}, "entity", (1, 0, 1)),
        ({"a.conll": CONLL_2003, "b.conll": "B NN B-NP _\nis VBZ B-VP _\n"}, "entity", (1, 0, 1)),
        ({"a.conll": CONLL_2003, "b.conll": "B\tB-PER\nC\tO\n"}, "entity", (2, 1, 0)),
        ({"a.conll": CONLL_2003, "b.conll": "B\tO\nis\tO\n"}, "chunk:NP", (1, 0, 1)),
        ({"a.bio": "A\tB-X\nB\tO\n\nC\t_\n"}, "entity", (1, 1, 1)),
        ({"a.bio": "A\tB-X\nB\t_\n\nC\t_\n"}, "entity", (1, 2, 0)),
        ({"a.bio": "A\tB-X\nis\tO\n", "b.bio": "word\tentity\nB\t_\n"}, "entity", (1, 0, 1)),
        (
            {
                "a.jsonl": '{"tokens": ["A", "B", "C"], "ner_tags": ["B-X", "O", "_"]}\n'
                '{"tokens": ["D"], "ner_tags": ["_"]}'
            },
            "entity",
            (1, 1, 2),
        ),
    ],
)
def test_only_annotated_text_is_judged(tmp_path, files, gold, expected):
    assert count_tp_fp_unjudged(write_files(tmp_path, files), gold) == expected


def test_unannotated_spans_can_cross_batches_and_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(unannotated, "_BATCH_SENTENCES", 2)
    monkeypatch.setattr(store, "SHARD_TOKENS", 3)
    write_files(tmp_path, {"a.conllu": (NEW_DOCUMENT + UNTAGGED + TAGGED + UNTAGGED) * 4})
    assert count_tp_fp_unjudged(tmp_path, '[upos="ADV"]') == (4, 0, 8)


def test_placeholder_status_is_shared_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_BYTES", 16)
    monkeypatch.setattr(input_file, "_CHUNK_BYTES", 16)
    write_files(tmp_path, {"a.bio": "A\tB-X\n\n" + "B\t_\n\n" * 30})
    assert count_tp_fp_unjudged(tmp_path, "entity") == (1, 30, 0)


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.bio"])
def test_export_preserves_segmentation_and_annotation_status(tmp_path, name):
    abbreviation = build_sentence("Dr. x X _", ". . PUNCT _", "A a ADV _")
    text = NEW_DOCUMENT.join(
        ["", UNTAGGED * 400, "", abbreviation + UNTAGGED + TAGGED + FEATURELESS]
    )
    path = write_files(tmp_path, {"corpus/a.conllu": text}) / "corpus"
    Judging(kpquery.open(path)).export_gold(tmp_path / name, '[upos="ADV"]')
    original, copy = open_corpus(path), open_corpus(tmp_path / name)
    assert copy.sentences == original.sentences
    assert (copy.get_field("id"), copy.texts) == (original.get_field("id"), original.texts)
    assert count_tp_fp_unjudged(tmp_path / name, "entity") == (2, 2, 401)


def test_keyphrase_export_preserves_tokens_and_sentences(tmp_path):
    record = {"tokens": ["e.g.", "New York", "is"], "sentence_starts": [0, 2], "keyphrases": ["a"]}
    write_files(tmp_path, {"a.jsonl": json.dumps(record)})
    Judging(kpquery.open(tmp_path / "a.jsonl")).export_gold(tmp_path / "copy.jsonl")
    copy = open_corpus(tmp_path / "copy.jsonl")
    assert copy.sentences == [["e.g.", "New York"], ["is"]]
    assert (copy.keyphrases, copy.store.layers) == ([["a"]], [])


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.bio"])
def test_export_preserves_the_sentences_of_a_real_corpus(shared_directory, tmp_path, name):
    path = shared_directory / "data/spans/UNER_English-EWT/en_ewt-ud-test.iob2"
    Judging(kpquery.open(path)).export_gold(tmp_path / name)
    original, copy = open_corpus(path), open_corpus(tmp_path / name)
    assert len(copy.sentences) == 2077
    assert copy.sentences == original.sentences
    assert copy.get_span_positions() == original.get_span_positions()
    assert copy.get_field("id") == original.get_field("id")


@pytest.mark.parametrize("indices", [[1], [-1], ["0"], 0])
def test_invalid_sentence_starts_are_rejected(tmp_path, indices):
    write_files(tmp_path, {"a.jsonl": json.dumps({"tokens": ["a"], "sentence_starts": indices})})
    with pytest.raises(kpquery.KpqueryError, match="sentence_starts must be"):
        open_corpus(tmp_path)


def test_a_flag_on_whole_sentences_keeps_its_negatives(tmp_path):
    sentences = (f"<s>\nI\t{value}\nran\t{value}\n</s>\n" for value in ("direct", "indirect", "_"))
    (path := tmp_path / "quotes.vrt").write_text("".join(sentences))
    score = kpquery.open(path, columns="word,quote").evaluate("I", '[quote="direct"]')
    assert (score.tp, score.fp, score.unjudged) == (1, 2, 0)

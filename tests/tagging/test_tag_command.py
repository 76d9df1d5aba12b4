"""`kpquery tag`, with real spaCy and UDPipe models."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conllu_checks import list_column, list_texts, read_valid_conllu

import kpquery
from kpquery.api import locate_corpus
from kpquery.api.tagging import tag_corpus
from kpquery.jobs import Cancelled, Job
from kpquery.tagging.registry import load_tagger

GOLD = locate_corpus("sentences")


@pytest.fixture
def text_directory(tmp_path):
    for name, text in {
        "farm/geese.txt": "Farm notes\r\n\r\nThe geese flew\r\nhome. We didn't sleep much.",
        "farm/empty.txt": " ",
        "lab/peas 2.txt": "Mendel grew peas in Brno.",
    }.items():
        (path := tmp_path / "texts" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, newline="")
    return tmp_path / "texts"


@pytest.fixture
def tag(command_line, tmp_path):
    """Return a function that runs `kpquery tag`, and returns the validated sentences."""

    def run_tagger(corpus, tagger, *options):
        output = tmp_path / "out.conllu"
        command_line("tag", corpus, "--tagger", tagger, "-o", output, "--force", *options)
        return read_valid_conllu(output)

    return run_tagger


def test_tagged_directory_is_queried_by_lemma(tagger, tag, text_directory, tmp_path):
    sentences = tag(text_directory, tagger, "--language", "en")
    assert list_texts(sentences)[0] == "Farm notes"
    assert " ".join(list_texts(sentences)[1:]) == (
        "The geese flew home. We didn't sleep much. Mendel grew peas in Brno."
    )
    corpus = kpquery.open(tmp_path / "out.conllu")
    assert corpus.store.documents.table.select("id", "folder", "language").rows() == [
        ("geese", "farm", "en"),
        ("peas 2", "lab", "en"),
    ]
    assert list(corpus.search('[lemma="fly|grow"]').to_polars()["match"]) == ["flew", "grew"]


def test_tokenized_corpus_keeps_tokens_sentences_and_ids(tagger, tag):
    def describe(sentence):
        rows = [(row["id"], row["form"]) for row in sentence.rows]
        return sentence.comments["sent_id"], sentence.comments["text"], rows

    sentences, gold = tag(GOLD, tagger), read_valid_conllu(GOLD)
    assert list(map(describe, sentences)) == list(map(describe, gold))
    pairs = zip(list_column(sentences, "upos"), list_column(gold, "upos"), strict=True)
    assert sum(predicted == expected for predicted, expected in pairs) > 320  # of 368


def test_retokenize_splits_running_text(tagger, tag, write_bio):
    corpus = write_bio([["Leftovers freeze well. Iron", "rusts in air."]])
    assert list_column(tag(corpus, tagger), "form").count(".") == 0
    assert list_column(tag(corpus, tagger, "--retokenize"), "form").count(".") == 2


@pytest.mark.parametrize("is_tokenized", [False, True])
def test_long_passages_are_split_without_changing_text(
    tagger, tag, open_documents, monkeypatch, is_tokenized
):
    monkeypatch.setattr("kpquery.tagging.passages.MAX_PASSAGE_CHARACTERS", 30)
    monkeypatch.setattr("kpquery.tagging.runner.BATCH_TOKENS", 100)
    rng = random.Random(1)
    pieces = ["It", "didn't", "rain.", "#", "_", "a|b", "x" * 40, "-+" * 20, "😀", "č", "1-2"]
    documents = [rng.choices(pieces, k=rng.randint(1, 60)) for _ in range(8)]
    records = [
        {"tokens": words} if is_tokenized else "".join(w + rng.choice(" \t\n\xa0") for w in words)
        for words in documents
    ]
    sentences = tag(open_documents(*records).path, tagger, "--language", "en")
    assert max(len(text.replace(" ", "")) for text in list_texts(sentences)) <= 40
    text = "".join(
        sentence.comments["text"] + ("" if "SpaceAfter=No" in sentence.rows[-1]["misc"] else " ")
        for sentence in sentences
    )
    assert text.split() == [word for words in documents for word in words]


def test_spacy_output_equals_pipeline_output(spacy_tagger, tag, open_documents):
    text = "Marie Curie didn't leave Paris in 1891. Mice ran."
    doc = pytest.importorskip("spacy").load(spacy_tagger.removeprefix("spacy:"))(text)
    sentences = tag(open_documents(text).path, spacy_tagger)
    assert list_texts(sentences) == [sentence.text for sentence in doc.sents]
    for column, attribute in {"lemma": "lemma_", "upos": "pos_", "xpos": "tag_"}.items():
        assert list_column(sentences, column) == [getattr(token, attribute) for token in doc]
    assert list_column(sentences, "deprel") == [token.dep_.lower() for token in doc]
    assert list_column(sentences, "head") == [
        "0" if token.head == token else str(token.head.i - token.sent.start + 1) for token in doc
    ]
    assert list_column(sentences, "misc")[:2] == ["NER=B-PERSON", "NER=I-PERSON"]


def test_udpipe_output_equals_pipeline_output(udpipe_tagger, tag, open_documents, tmp_path):
    udpipe, text = pytest.importorskip("ufal.udpipe"), "We didn't sleep much. Geese nest here."
    model = udpipe.Model.load(udpipe_tagger.removeprefix("udpipe:"))
    output = udpipe.Pipeline(model, "tokenize", "", "", "conllu").process(text)
    output = output.replace(r"SpacesAfter=\n", "_")  # at the end of the text
    (path := tmp_path / "expected.conllu").write_text(output, encoding="utf-8")
    sentences = tag(open_documents(text).path, udpipe_tagger)
    assert [s.rows for s in sentences] == [s.rows for s in read_valid_conllu(path)]
    assert sentences[0].rows[1]["form"] == "didn't"


def test_udpipe_model_runs_only_its_trained_steps(train_udpipe, tag, command_line, tmp_path):
    tagger = train_udpipe(tokenizer="none", parser="none")
    sentences = tag(GOLD, tagger)
    assert set(list_column(sentences, "head")) == {"_"}
    assert "NOUN" in list_column(sentences, "upos")
    result = command_line("tag", "tesis", "--tagger", tagger, "-o", tmp_path / "x.conllu", code=2)
    assert "the model has no tokenizer" in result.stderr


def test_notes_report_other_language_and_empty_documents(spacy_tagger, text_directory, tmp_path):
    corpus = kpquery.open(text_directory, language="cs")
    summary = tag_corpus(corpus, spacy_tagger, tmp_path / "out.conllu")
    assert (summary.documents, summary.sentences, summary.words) == (2, 4, 19)
    assert summary.notes == [
        "spacy:en_core_web_sm is for language en, but the corpus is in cs",
        "omitted 1 document without text",
    ]


def test_changed_model_invalidates_cached_output(udpipe_tagger, train_udpipe, tag, tmp_path):
    model, parsed = tmp_path / "model.udpipe", []
    for spec in (udpipe_tagger, train_udpipe(tokenizer="none", parser="none")):
        shutil.copy(spec.removeprefix("udpipe:"), model)
        parsed.append("root" in list_column(tag(GOLD, f"udpipe:{model}"), "deprel"))
    assert parsed == [True, False]


def test_cancelled_run_leaves_no_output(udpipe_tagger, open_documents, tmp_path, monkeypatch):
    monkeypatch.setattr("kpquery.tagging.runner.BATCH_TOKENS", 4)
    corpus, fractions = open_documents(*["Leftovers freeze well."] * 4), []

    def cancel_halfway(stage, fraction):
        fractions.append(fraction)
        job.cancelled = fraction >= 0.5

    with pytest.raises(Cancelled):
        tag_corpus(corpus, udpipe_tagger, tmp_path / "out.conllu", job=(job := Job(cancel_halfway)))
    assert fractions == [0, 0.25, 0.5]
    assert list(tmp_path.iterdir()) == [corpus.path]
    assert tag_corpus(corpus, udpipe_tagger, tmp_path / "out.conllu").documents == 4


def test_output_guards(udpipe_tagger, command_line, text_directory, tmp_path):
    def get_error(path, *options):
        arguments = ("--tagger", udpipe_tagger, "-o", path, *options)
        return command_line("tag", text_directory, *arguments, code=2).stderr

    (existing := tmp_path / "existing.conllu").write_text("earlier work")
    assert "or use --force" in get_error(existing)
    assert existing.read_text() == "earlier work"
    assert "part of the corpus" in get_error(text_directory / "out.conllu", "--force")
    assert "must end in .conllu" in get_error(tmp_path / "out.csv")
    assert "cannot write" in get_error(tmp_path / "missing/out.conllu")


def test_oversized_token_is_refused(udpipe_tagger, open_documents, tmp_path):
    corpus = open_documents("Short.", "x" * 100_001)
    with pytest.raises(kpquery.KpqueryError, match="document d1 has a token of 100,001 characters"):
        tag_corpus(corpus, udpipe_tagger, tmp_path / "out.conllu")


@pytest.mark.parametrize(
    ("module", "spec", "expected"),
    [
        ("kpquery", "en_core_web_sm", "must be spacy:MODEL or udpipe:FILE"),
        ("kpquery", "spacy:", "must be spacy:MODEL or udpipe:FILE"),
        ("spacy", "spacy:xx_absent_sm", "run python -m spacy download xx_absent_sm"),
        ("spacy", f"spacy:{GOLD.parent}", "cannot load spaCy model"),
        ("ufal.udpipe", "udpipe:absent.udpipe", "absent.udpipe: cannot read the model"),
        ("ufal.udpipe", f"udpipe:{GOLD}", "not a UDPipe 1 model"),
    ],
    ids=lambda value: Path(value).name,
)
def test_invalid_tagger_is_reported(module, spec, expected):
    pytest.importorskip(module)
    with pytest.raises(kpquery.KpqueryError, match=expected):
        load_tagger(spec)


@pytest.mark.parametrize(("extra", "module"), [("spacy", "spacy"), ("udpipe", "ufal")])
def test_missing_extra_gives_install_command(extra, module, tmp_path):
    script = f"import runpy, sys; sys.modules[{module!r}] = None; "
    script += "runpy.run_module('kpquery', run_name='__main__')"
    arguments = ["tag", "sentences", "--tagger", f"{extra}:model", "-o", tmp_path / "out.conllu"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert result.returncode == 2
    assert f'pip install ".[{extra}]"' in result.stderr.decode()

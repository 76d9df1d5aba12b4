"""Overwrite guards, notes about omitted input, and exits without a traceback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import kpquery
from kpquery.extraction.model import load_model

RECORD = {
    "id": "a",
    "language": "en",
    "text": "Neural networks learn. Neural networks fail. Cats sleep, cats eat.",
}


@pytest.fixture
def corpus_file(tmp_path):
    (path := tmp_path / "corpus.jsonl").write_text(
        json.dumps(RECORD | {"keyphrases": ["neural networks"]})
    )
    contents = path.read_bytes()
    yield path
    assert path.read_bytes() == contents


def run_process(*arguments, **options):
    command = [sys.executable, "-m", "kpquery", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


def test_train_does_not_overwrite_corpus_given_by_tilde_path(
    corpus_file, command_line, monkeypatch
):
    monkeypatch.setenv("HOME", str(corpus_file.parent))
    result = command_line(
        "train", corpus_file, "--extractor", "kea", "--output=~/corpus.jsonl", code=2
    )
    assert "part of the corpus" in result.stderr


def test_model_replaces_different_contents_only_with_overwrite(corpus_file, tmp_path):
    model = kpquery.open(corpus_file).train("kea")
    (notes := tmp_path / "notes.txt").write_text("notes")
    for path in corpus_file, notes:
        with pytest.raises(kpquery.KpqueryError):
            model.save(path)
    assert notes.read_text() == "notes"
    kpquery.open("tesis").train("kea").save(path := tmp_path / "a.model")
    previous = path.read_bytes()
    with pytest.raises(kpquery.KpqueryError, match="exists with different contents"):
        model.save(path)
    assert path.read_bytes() == previous
    model.save(path, overwrite=True)
    assert path.read_bytes() != previous
    model.save(path)  # identical contents need no `overwrite`
    with pytest.raises(kpquery.KpqueryError, match="part of the corpus"):
        model.save(corpus_file, overwrite=True)


@pytest.mark.parametrize(
    "output",
    ["corpus.jsonl", "hard.jsonl", "subset/new.jsonl", "linked/new.jsonl", "alias/new.jsonl"],
)
def test_no_output_alters_a_corpus_directory(corpus_file, tmp_path, command_line, output):
    for name in "subset", "linked":
        (tmp_path / name).mkdir()
    (tmp_path / "subset/corpus.jsonl").symlink_to(corpus_file)
    (tmp_path / "subset/more").symlink_to(tmp_path / "linked")
    (tmp_path / "alias").symlink_to(tmp_path / "subset")
    (tmp_path / "hard.jsonl").hardlink_to(corpus_file)
    corpus, path = tmp_path / "subset", tmp_path / output
    for arguments in (
        ["search", corpus, "Neural", "--force", "-o", path],
        ["train", corpus, "--extractor", "kea", "-o", path],
        ["corrections", corpus, "--export", path],
    ):
        assert "part of the corpus" in command_line(*arguments, code=2).stderr
    with pytest.raises(kpquery.KpqueryError, match="part of the corpus"):
        kpquery.open(corpus).train("kea").save(path)
    assert not list(tmp_path.rglob("new.jsonl"))


def test_force_is_suggested_only_where_it_exists(corpus_file, tmp_path, command_line):
    (path := tmp_path / "hits.csv").write_text("work")
    assert "--force" in command_line("search", corpus_file, "Neural", "-o", path, code=2).stderr
    training = ("train", corpus_file, "--extractor", "kea", "-o", path)
    assert "--force" in command_line(*training, code=2).stderr
    message = command_line("judge", corpus_file, "Neural", "--export", path, code=2).stderr
    assert "exists with different contents" in message
    assert "--force" not in message
    command_line(*training, "--force")
    assert load_model(path).extractor_name == "kea"


@pytest.mark.parametrize("option", ["--predictions", "--gold", "--model", "--where"])
def test_repeated_option_is_rejected(command_line, option):
    result = command_line("eval", "tesis", option, "a", f"{option}=b", code=2)
    assert f"{option} was given 2 times" in result.stderr


def test_every_interface_shows_the_same_notes(tmp_path, command_line):
    (directory := tmp_path / "corpus").mkdir()
    for name in "ab":
        (directory / f"{name}.txt").write_text("Cats sleep.")
        (directory / f"{name}.key").write_text("cats")
    (directory / "image.png").write_bytes(b"\x89PNG")
    (predictions := tmp_path / "p.jsonl").write_text('{"id": "a", "keyphrases": ["cats"]}')
    (suite := tmp_path / "suite.toml").write_text(
        "[[check]]\ncorpus = 'corpus'\npredictions = 'p.jsonl'\nlanguage = 'en'\nmin_precision = 1"
    )
    corpus = kpquery.open(directory, language="en")
    corpus.judging().corrections.set_keyphrase(0, "sleep", True)
    score = corpus.evaluate(corpus.predictions(predictions))
    expected = ["image.png", "corrections: +1,-0", "1 document not in the predictions"]
    options = [directory, "--language", "en", "--predictions", predictions]
    commands = [
        ["check", suite],
        ["check", suite, "--json"],
        ["eval", *options],
        ["eval", *options, "--by", "document"],
        ["eval", *options, "--format", "csv"],
        ["compare", *options, "--extractor", "kea"],
        ["diff", *options, "Cats"],
    ]
    outputs = [command_line(*command).output for command in commands]
    outputs += [command_line("report", *options, *flags).stdout for flags in ([], ["--compare"])]
    for output in (*outputs, score._repr_html_(), " ".join(score.notes)):
        assert [text for text in expected if text not in output] == []


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_judge_shows_the_same_notes_as_eval(tmp_path, command_line, flags):
    (directory := tmp_path / "corpus").mkdir()
    (directory / "a.txt").write_text("Cats sleep. Cats eat. Cats purr.")
    (directory / "image.png").write_bytes(b"\x89PNG")
    arguments = [directory, "Cats", "--language", "en"]
    assert "image.png" in command_line("judge", *arguments, *flags).stderr
    sheet = tmp_path / "sheet.csv"
    command_line("judge", *arguments, "--sentences", "--sample", 1, "--export", sheet)
    pl.read_csv(sheet).with_columns(verdict=pl.lit("n")).write_csv(sheet)
    command_line("judge", *arguments, "--sentences", "--import", sheet)
    expected = command_line("eval", *arguments, "--gold", "judged", "--format", "csv").stderr
    assert "image.png" in expected
    assert "2 hits in unjudged text" in expected
    assert command_line("judge", *arguments, "--sentences", *flags).stderr == expected


def test_a_usage_error_prints_no_escape_sequence(command_line):
    result = command_line("info", "staveni", "b\x1b]0;title\a.txt", code=2)
    assert "title" in result.stderr
    assert "\x1b" not in result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("format", ["csv", "count"])
def test_full_disk_prints_one_line_error(format):
    with Path("/dev/full").open("w") as full_device:
        result = run_process("search", "staveni", "[]", "--format", format, stdout=full_device)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "No space left" in result.stderr


def test_a_short_write_is_an_error_even_when_unbuffered(tmp_path, command_line):
    resource = pytest.importorskip("resource")
    command_line("info", "tesis")  # the size limit must not stop the indexing
    with (tmp_path / "hits.csv").open("w") as output:
        result = run_process(
            *("search", "tesis", "[]", "--format", "csv"),
            stdout=output,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        )
    assert result.returncode == 2
    assert "File too large" in result.stderr


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_interrupt_during_import_prints_one_line_error(tmp_path, module):
    stub = f"import signal\ntry: signal.raise_signal({signal.SIGINT})\nfinally: raise ImportError"
    (tmp_path / f"{module}.py").write_text(stub)
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    result = run_process("info", "staveni", env=os.environ | {"PYTHONPATH": search_path})
    assert (result.returncode, result.stderr) == (130, "kpquery: interrupted\n")

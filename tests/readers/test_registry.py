import subprocess
import sys
from collections import Counter

import pytest
from corpus_files import (
    format_conllu_line,
    get_read_error,
    open_corpus,
    read_file_corpus,
    write_files,
)

from kpquery.readers import registry
from kpquery.readers.documents import Document, add_documents
from kpquery.readers.format import Format

TOY_TEXT = "%toy\nfirst text\nsecond"


# This module is the reader of the toy format, which has one document per line.
def recognise_content(head):
    return head[0] == "%toy"


def read_files(files, options, builder):
    documents = (
        Document(f.source, line) for f in files for line in f.source.read_text().split("\n")[1:]
    )
    add_documents(documents, builder, Counter())


@pytest.fixture
def toy_formats():
    formats = [
        Format("toy", __name__, ("plaything",), (".toy",), (".maybe",), signature="^%toy"),
        Format("old", suffixes=(".old",), signature="^%old", rejection_reason="convert it to toy"),
    ]
    registry.FORMATS.extend(formats)
    yield
    del registry.FORMATS[-len(formats) :]


@pytest.mark.parametrize(
    ("name", "header", "options"),
    [
        ("a.toy", "", {}),
        ("a.maybe", "", {}),
        ("a.txt", "%toy", {}),
        ("a.txt", "", {"input_format": "Plaything"}),
    ],
)
def test_registered_format_is_detected_and_read(tmp_path, toy_formats, name, header, options):
    corpus = read_file_corpus(tmp_path, name, f"{header}\nfirst text\nsecond", **options)
    assert (corpus.store.formats, corpus.texts) == (["toy"], ["first text", "second"])


def test_signature_match_alone_does_not_select_a_format(tmp_path, toy_formats):
    assert read_file_corpus(tmp_path, "a.txt", "%toys are fun").store.formats == ["text"]


def test_unused_columns_option_is_reported(tmp_path, toy_formats):
    assert (
        "no effect on toy files"
        in read_file_corpus(tmp_path, "a.toy", TOY_TEXT, columns=("x",)).notes
    )


def test_unsupported_format_is_rejected_with_its_reason(tmp_path, toy_formats):
    assert "a.old: convert it to toy" in get_read_error(tmp_path, "a.old", "x")
    assert "b.txt: convert it to toy" in get_read_error(tmp_path, "b.txt", "%old")
    corpus = open_corpus(write_files(tmp_path, {"c.txt": "text"}))
    assert corpus.texts == ["text"]
    assert "skipped a.old, b.txt: convert it to toy" in corpus.notes


def test_names_and_suffixes_are_unique():
    names = [name for f in registry.FORMATS for name in (f.name, *f.aliases)]
    names += [suffix for f in registry.FORMATS for suffix in f.all_suffixes]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", ["a.txt", "a.text", "a.md"])
def test_single_text_is_read_with_its_keyphrase_file(tmp_path, name):
    assert read_file_corpus(write_files(tmp_path, {"a.key": "cat"}), name, "A cat").keyphrases == [
        ["cat"]
    ]


def list_imported_readers(path):
    script = (
        "import kpquery, sys; kpquery.open(sys.argv[1], language='en');"
        "print(*(name.split('.')[-1] for name in sys.modules "
        "if name.count('.') > 3 and '.formats.' in name))"
    )
    return subprocess.check_output([sys.executable, "-c", script, path], text=True).split()


def test_only_required_readers_are_imported(tmp_path):
    write_files(tmp_path, {"a.conllu": format_conllu_line(1, "a"), "b.txt": "Plain text."})
    readers = {format.reader.rpartition(".")[2] for format in registry.FORMATS}
    assert readers.intersection(list_imported_readers(tmp_path)) == {"conllu", "text_documents"}
    assert readers.isdisjoint(list_imported_readers(tmp_path))  # the index is cached

import bz2
import gzip
import lzma
import pickle

import pytest
from corpus_files import (
    build_zip,
    format_conllu_line,
    get_read_error,
    open_corpus,
    read_file_corpus,
    write_files,
)

from kpquery.errors import InputError
from kpquery.io import limits
from kpquery.io.decoding import EncodingError
from kpquery.io.input_file import read_text
from kpquery.jobs import Job
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions


def test_decoding_error_names_line_and_option(tmp_path):
    write_files(tmp_path, {"a.txt": ("a\n" * 200_000 + "año").encode("latin-1"), "a.key": "año"})
    with pytest.raises(EncodingError) as error_info:
        open_corpus(tmp_path)
    assert "a.txt, line 200001: the text is not UTF-8" in str(error_info.value)
    assert "--encoding '*.txt=latin-1'" in str(error_info.value)
    assert pickle.loads(pickle.dumps(error_info.value)).pattern == "*.txt"
    corpus = open_corpus(tmp_path, encodings=("*.txt=latin-1",))
    assert (corpus.get_values()[-1], corpus.keyphrases) == ("año", [["año"]])


@pytest.mark.parametrize("label", ["latin-2", "Latin2", "ISO-8859-2", "iso_8859_2", "*.TXT=l2"])
def test_encoding_label_variants(tmp_path, label):
    write_files(tmp_path, {"a.txt": "žluť\r\n".encode("iso-8859-2")})
    assert read_text(tmp_path / "a.txt", [label]) == "žluť\n"


def test_file_with_false_utf_16_bom_is_skipped(tmp_path):
    false_utf_16 = b"\xff\xfe" + b"la pesca continental. " * 1000
    write_files(tmp_path, {"a.txt": false_utf_16, "b.txt": ("pesca " * 2000).encode("utf-16")})
    corpus = open_corpus(tmp_path)
    assert [text.split() for text in corpus.texts] == [["pesca"] * 2000]
    assert "a.txt has no spaces or newlines as UTF-16, and was skipped" in corpus.notes


def test_encoding_priority_is_bom_then_pattern_then_name(tmp_path):
    write_files(
        tmp_path, {"a.txt": "é".encode("cp1252"), "b.txt": "é".encode("utf-16"), "a.key": "é"}
    )
    corpus = open_corpus(tmp_path, encodings=("*.key=utf-8", "cp1252"))
    assert (corpus.texts, corpus.keyphrases[0]) == (["é", "é"], ["é"])


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "a", {"encodings": ("klingon",)}, "unknown encoding 'klingon'"),
        ("a.txt", "a", {"input_format": "odd"}, "unknown input format 'odd'; choose from"),
        ("a.bio", "a\tO".encode("utf-16-le"), {}, "UTF-16 without a byte order mark"),
        ("a.png", b"\x89PNG\0\0", {}, "its format is not known"),
        ("a.vrt.gz", gzip.compress(b"a\n" * 99)[:-9], {}, "damaged"),
        ("a.vrt.xz", b"a\n", {}, "damaged"),
        ("a.zip", b"a\n", {}, "damaged"),
        ("a.key", "a", {}, "annotates no text"),
    ],
    ids=range(8),
)
def test_unreadable_files(tmp_path, name, content, options, message):
    assert message in get_read_error(tmp_path, name, content, **options)


@pytest.mark.parametrize(
    "suffix", ["txt", "conllu", "vrt", "bio", "jsonl", "json", "csv", "xml", "xlsx", "pdf", "docx"]
)
def test_empty_files(tmp_path, suffix):
    assert get_read_error(tmp_path, f"a.{suffix}", "").endswith(f"a.{suffix}: the file is empty")


def test_missing_file_and_empty_directory(tmp_path):
    with pytest.raises(InputError, match=r"a\.vrt: no such file"):
        open_corpus(tmp_path / "a.vrt")
    with pytest.raises(InputError, match="no documents were found"):
        open_corpus(tmp_path)


@pytest.mark.parametrize(("suffix", "compressor"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, suffix, compressor):
    corpus = read_file_corpus(
        tmp_path, f"a.conllu.{suffix}", compressor.compress(format_conllu_line(1, "é").encode())
    )
    assert (corpus.get_values(), corpus.get_field("id")) == (["é"], ["a"])


def test_archive_is_read_without_extraction(tmp_path):
    members = {
        "c/docsutf8/a.txt": "A",
        "c/keys/a.key": "k",
        "__MACOSX/c/._a.txt": "x",
        "../b.txt": "B",
    }
    corpus = read_file_corpus(tmp_path / "in", "c.zip", build_zip(members))
    assert (corpus.texts, corpus.keyphrases) == (["B", "A"], [None, ["k"]])
    assert [file.name for file in tmp_path.rglob("*")] == ["in", "c.zip"]


def test_duplicate_files_are_read_once(tmp_path):
    line = format_conllu_line(1, "a")
    files = {"c/t.conllu": line, "c/t.txt": "a", "c/t.conllu.gz": gzip.compress(line.encode())}
    corpus = open_corpus(write_files(tmp_path, files | {"c.zip": build_zip({"c/t.conllu": line})}))
    assert corpus.get_values() == ["a"]
    assert "same name" in corpus.notes


def test_symlink_cycle_is_not_followed(tmp_path):
    (write_files(tmp_path, {"a.txt": "a"}) / "again").symlink_to(tmp_path)
    assert open_corpus(tmp_path).get_values() == ["a"]


def test_mixed_formats_are_read_and_errors_name_the_file(tmp_path):
    files = {"a.bio": "a\tB-X", "b.conllu": format_conllu_line(1, "b", lemma="B"), "c.txt": "c d"}
    corpus = open_corpus(write_files(tmp_path, files))
    assert (corpus.get_values("lemma"), corpus.annotated) == (
        ["", "B", "", ""],
        [True, False, False],
    )
    with pytest.raises(InputError, match=r"b2\.conllu, line 2"):
        open_corpus(write_files(tmp_path, {"b2.conllu": "\nbad"}))


def test_decompressed_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_THRESHOLD_BYTES", 100_000)
    text = b"a\n" * 1_000_000
    assert "decompresses to over" in get_read_error(tmp_path, "a.vrt.gz", gzip.compress(text))
    assert "decompresses to over" in get_read_error(tmp_path, "a.zip", build_zip({"a.vrt": text}))


@pytest.mark.parametrize("suffix", ["txt", "vrt", "jsonl"])
def test_oversized_line_is_rejected(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", limits.MB)
    assert "1 MB" in get_read_error(tmp_path, f"a.{suffix}", '{"' + "a" * 3 * limits.MB)


def test_progress_is_monotonic_and_reaches_one(tmp_path):
    reports = []
    write_files(tmp_path, {"a.vrt": "a\n" * 500_000})
    open_store(tmp_path, ReadOptions(), Job(lambda *report: reports.append(report)))
    fractions = [fraction for stage, fraction in reports if stage == "Reading"]
    assert (len(fractions) > 2, fractions[-1], sorted(fractions)) == (True, 1, fractions)

"""Exporting tables to files."""

import polars as pl
import pytest

import kpquery
from kpquery.errors import KpqueryError


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "xlsx"])
@pytest.mark.parametrize(
    "command",
    [
        "search . --mode text --cell fp --sample 5 --sort left",
        "frequencies .*b",
        "collocations .*b",
        "eval .*b --intervals",
        "eval .*b --by area",
        "suggest .*b",
        "diff .*b --against a",
    ],
)
def test_each_table_exports_in_each_format(
    command_line, create_random_corpus, tmp_path, command, format
):
    (name, *options), path = command.split(), tmp_path / f"out.{format}"
    arguments = [name, create_random_corpus(1)[0].path, *options, "--columns", "word,tag"]
    command_line(*arguments, "-o", path)
    readers = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "xlsx": pl.read_excel}
    table = readers[format](path) if format in readers else pl.read_csv(path, separator="\t")
    assert len(table) == command_line(*arguments, "--format", "jsonl").stdout.count("\n") > 0


def test_export_escapes_formulas(create_random_corpus, tmp_path):
    corpus, _ = create_random_corpus(1)
    for name in ("a.csv", "a.xlsx"):
        corpus.export(corpus.search("=.*").frequencies(), tmp_path / name)
    assert pl.read_csv(tmp_path / "a.csv")["value"].to_list() == ["'=1+1"]
    assert pl.read_excel(tmp_path / "a.xlsx")["value"].to_list() == ["=1+1"]


def test_export_is_atomic_and_guards_against_overwriting(open_documents, tmp_path):
    corpus, path = open_documents("a b"), tmp_path / "out.csv"
    hits = corpus.search("a")
    (link := tmp_path / "link.jsonl").symlink_to(corpus.path)
    for protected_path in (corpus.path, link):
        with pytest.raises(KpqueryError, match="part of the corpus"):
            corpus.export(hits, protected_path, overwrite=True)
    with pytest.raises(KpqueryError, match="part of the corpus"):
        kpquery.open(tmp_path).export(hits, path)
    path.write_text("existing")
    with pytest.raises(KpqueryError, match="exists with different contents"):
        corpus.export(hits, path)

    def generate_interrupted_frames():
        yield hits.to_polars()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        corpus.export(generate_interrupted_frames(), path, overwrite=True)
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("existing", 3)
    for name, message in {"no/out.csv": "cannot write", "out.txt": "must end in"}.items():
        with pytest.raises(KpqueryError, match=message):
            corpus.export(hits, tmp_path / name)
    corpus.export(hits, path, overwrite=True)
    assert pl.read_csv(path)["match"].to_list() == ["a"]

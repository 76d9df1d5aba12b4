import csv
import io
import json
import signal
import subprocess
import sys

import polars as pl
import pytest

import kpquery
from kpquery.readers import downloads

KPQUERY_COMMAND = [sys.executable, "-m", "kpquery"]


def normalize_whitespace(text):
    return " ".join(text.split())


def test_eval_prints_confusion_matrix(command_line):
    text = normalize_whitespace(command_line("eval", "staveni", ".*í").stdout)
    for expected in (
        "TP 45 FP 55 100",
        "FN 5 TN 895 900",
        "45.0% 45/100",
        "90.0% 45/50",
        "unit:token",
    ):
        assert expected in text


def test_eval_json_has_null_for_undefined(command_line):
    result = json.loads(command_line("eval", "staveni", "zzzz", "--json").stdout)
    assert (result["tp"], result["fn"], result["precision"], result["recall"]) == (0, 50, None, 0)


def test_span_unit_omits_totals_of_mixed_units(command_line):
    text = normalize_whitespace(command_line("eval", "staveni", ".*í", "--unit", "span").stdout)
    assert "TN 895 tokens –" in text
    assert "1,000" not in text


def test_info_reports_size_language_and_layers(command_line):
    info = json.loads(command_line("info", "staveni", "--json").stdout)
    assert (info["tokens"], info["language"], info["layers"]) == (
        1000,
        "cs",
        {"entity": {"stavení": 50}},
    )
    assert "tokens 1,000" in normalize_whitespace(command_line("info", "staveni").stdout)


@pytest.mark.parametrize(("name", "language"), [("tesis", "es"), ("abstracts", "en")])
def test_bundled_corpora_have_expected_metadata(name, language):
    corpus = kpquery.open(name)
    assert (corpus.language, corpus.info()["documents"]) == (language, 12)
    assert {"title", "area"} <= set(corpus.fields)
    assert corpus.search(r"\p{L}.*").to_polars()["document"].value_counts()["count"].min() >= 400


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "xlsx"])
def test_search_output_matches_library_in_each_format(command_line, format):
    data = io.BytesIO(command_line("search", "staveni", ".*ím", "--format", format).stdout_bytes)
    readers = {"jsonl": pl.read_ndjson, "xlsx": pl.read_excel, "csv": pl.read_csv}
    table = readers[format](data) if format in readers else pl.read_csv(data, separator="\t")
    columns = ["document", "start", "end", "match"]
    assert (
        table[columns].rows() == kpquery.open("staveni").search(".*ím").to_polars()[columns].rows()
    )


def test_search_prints_count_and_kwic(command_line):
    assert command_line("search", "staveni", ".*í", "--format", "count").stdout == "100\n"
    result = command_line("search", "staveni", "zelí", "--context", 1)
    assert result.stdout == "namesti\tdruhý\t[zelí]\t,\n"
    assert "mode regex, strategy longest" in result.stderr


def test_output_escapes_control_characters_and_formulas(command_line, tmp_path):
    (path := tmp_path / "odd.vrt").write_text(
        "<s>\n=1+1\n\x1b[31m\n\x9b2J\n[/x]\n-5\n</s>\n", "utf-8"
    )
    outputs = {
        format: command_line("search", path, "[]", "--format", format).stdout
        for format in ("kwic", "csv", "jsonl")
    }
    assert not any(control in text for text in outputs.values() for control in "\x1b\x9b")
    matches = [row["match"] for row in csv.DictReader(io.StringIO(outputs["csv"]))]
    assert (matches[0], matches[3:]) == ("'=1+1", ["[/x]", "-5"])
    assert json.loads(outputs["jsonl"].splitlines()[2])["match"] == "\x9b2J"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "nowhere.conllu"], "nowhere.conllu: no such file or directory"),
        (["nowhere.conllu"], "nowhere.conllu: no such file or directory"),
        (["staveni"], "needs a terminal"),
        (["info", "UD_Czech-PUD"], "run kpquery get UD_Czech-PUD"),
        (["info", "staveni", "--language", "xx"], "unknown language 'xx'"),
        (["search", "staveni", '[pos="N"]'], "column 2: unknown attribute 'pos'; choose from word"),
        (["search", "staveni", "@nowhere.txt", "--mode", "phrase"], "nowhere.txt: no such file"),
        (
            ["eval", "staveni"],
            "give QUERY, --saved, --extractor, --model, --predictions, --tagger or --rules",
        ),
        (
            ["diff", "staveni", "a"],
            "give --against, --extractor, --model, --predictions, --tagger or --rules",
        ),
        (["eval", "tesis", "a", "--extractor", "kea"], "give exactly one of a query"),
        (["search", "staveni", "a", "--only", "left"], "--only takes KEY=VALUE"),
        (["search", "staveni", "a", "--gold", "entity"], "--gold requires --cell"),
        (["eval", "staveni", "a", "--json", "--format", "csv"], "--json cannot be combined"),
        (["compare", "staveni"], "no document of this corpus has keyphrases"),
        (["compare", "tesis", "--by", "year"], "unknown metadata field 'year'; choose from id"),
        (["compare", "tesis", "--folds", 13], "folds must be from 2 to"),
        (["explain", "tesis", "--document", "x"], "unknown document 'x'"),
        (["get", "nothing"], "unknown corpus 'nothing'"),
    ],
)
def test_invalid_input_exits_with_error_message(command_line, arguments, message):
    result = command_line(*arguments, code=2)
    assert (result.stdout, message in result.stderr) == ("", True), result.stderr


def test_skipped_file_is_reported_on_stderr(command_line, tmp_path):
    (tmp_path / "a.txt").write_text("Some text.")
    (tmp_path / "b.jpg").write_bytes(b"\xff\xd8\xff\0")
    assert "b.jpg" in command_line("search", tmp_path, "text").stderr


def test_extracted_lists_score_the_same_as_predictions(command_line, tmp_path):
    (path := tmp_path / "p.jsonl").write_bytes(
        command_line("extract", "tesis", "--format", "jsonl").stdout_bytes
    )
    from_extractor, from_file = (
        json.loads(command_line("eval", "tesis", *options, "--json").stdout)
        for options in (["--extractor", "ranker"], ["--predictions", path])
    )
    assert from_extractor.pop("signature") != from_file.pop("signature")
    assert from_extractor == from_file
    assert from_extractor["tp"] > 20


@pytest.mark.parametrize("extractor", ["kea", "ranker"])
def test_parallel_output_equals_sequential_output(command_line, extractor):
    def run_extract(*run_options):
        return command_line(
            "extract", "tesis", "--extractor", extractor, "--run", *run_options
        ).stdout

    assert (
        run_extract("sequential")
        == run_extract("parallel", "--workers", 2)
        == run_extract("parallel", "--workers", 7)
    )
    assert run_extract("sequential") != run_extract("blocks")


def test_training_documents_are_excluded_from_scoring(command_line, tmp_path):
    model, path = tmp_path / "trained.model", tmp_path / "p.jsonl"
    command_line("train", "tesis", "--extractor", "kea", "-o", model)
    path.write_bytes(
        command_line("extract", "tesis", "--model", model, "--format", "jsonl").stdout_bytes
    )
    for options in (["--model", model], ["--predictions", path]):
        score = json.loads(command_line("eval", "tesis", *options, "--json").stdout)
        assert (score["left_out"], score["tp"], score["precision"]) == (12, 0, None)
    assert "--folds" in command_line("compare", "tesis", "--model", model, code=2).stderr
    cross_validated = json.loads(
        command_line("eval", "tesis", "--extractor", "kea", "--folds", 3, "--json").stdout
    )
    assert (cross_validated["left_out"], cross_validated["tp"] + cross_validated["fn"]) == (0, 74)


def test_train_does_not_overwrite_non_model_file(command_line, tmp_path):
    (path := tmp_path / "notes.txt").write_text("existing")
    assert (
        "exists with different contents"
        in command_line("train", "tesis", "-o", path, code=2).stderr
    )
    assert path.read_text() == "existing"


def test_compare_groups_sum_to_total(command_line):
    result = json.loads(command_line("compare", "tesis", "--by", "area", "--json").stdout)
    *areas, total = result["tables"]["kea"]
    assert [row["documents"] for row in areas] == [3, 3, 3, 3]
    assert total["runs"]["blocks"]["matches"] == sum(
        row["runs"]["blocks"]["matches"] for row in areas
    )
    assert total["runs"]["parallel"] == total["runs"]["sequential"]
    assert total["runs"]["sequential"]["matches"] == result["runs"][0]["tp"]
    assert list(result["runs"][0]["at"]) == ["5", "10", "15"]
    assert (result["differences"][0]["of"], result["differences"][0]["against"]) == (
        "ranker sequential",
        "kea sequential",
    )
    assert "Salud pública" in command_line("compare", "tesis", "--by", "area").stdout


def test_explain_gives_a_reason_for_each_miss(command_line):
    documents = json.loads(command_line("explain", "tesis", "--json").stdout)
    false_negatives = [
        keyword
        for document in documents
        for keyword in document["keywords"]
        if keyword["cell"] == "fn"
    ]
    corpus = kpquery.open("tesis")
    score = corpus.evaluate(corpus.extract())
    causes = [keyword["why_missed"].partition(":")[0] for keyword in false_negatives]
    assert (len(false_negatives), causes.count("absent from the text")) == (score.fn, score.absent)
    assert {"never a candidate", "ranked too low"} <= set(causes)
    assert (
        "occurrences" in command_line("explain", "tesis", "--document", documents[0]["id"]).stdout
    )


def test_downloaded_corpus_is_listed_and_opens_by_name(command_line):
    directory = downloads.get_entry("wnut17").directory
    directory.mkdir(parents=True)
    (directory / "a.conll").write_text("Brno\tB-LOC\n")
    assert "wnut17 (downloaded)" in command_line("get").stdout
    assert command_line("search", "WNUT17", "Brno", "--format", "count").stdout == "1\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("cause", ["closed pipe", "Ctrl-C"])
def test_early_termination_prints_no_traceback(cause):
    command = [*KPQUERY_COMMAND, "search", "tesis", "[]{1,9}", "--strategy", "all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if cause == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() in ((130,) if cause == "Ctrl-C" else (0, 1))


def test_extract_writes_a_file_that_eval_reads(command_line, tmp_path):
    command_line("extract", "tesis", "-o", str(path := tmp_path / "phrases.jsonl"))
    option_lists = (["--predictions", str(path)], ["--extractor", "ranker"])
    from_file, from_extractor = (
        json.loads(command_line("eval", "tesis", *options, "--json").stdout)
        for options in option_lists
    )
    assert from_file["tp"] == from_extractor["tp"] > 0


def test_empty_gold_produces_note(command_line):
    output = command_line("eval", "staveni", ".*í", "--gold", '[word="zzz"]').stdout
    assert "the gold has no cases" in output
    assert "the gold has no cases" not in command_line("eval", "staveni", "zzz").stdout


def test_phrase_list_file_is_loaded_or_rejected(command_line, tmp_path):
    def count_hits(query, *options, code=0):
        return command_line("search", "tesis", query, "--format", "count", *options, code=code)

    (path := tmp_path / "terms.txt").write_text("riego\n")
    assert "use --mode phrase" in count_hits(f"@{path}", code=2).stderr
    expected = count_hits("agua; riego", "--mode", "phrase").stdout
    assert count_hits(f"agua; @{path}", "--mode", "phrase").stdout == expected
    for content, cause in {
        b"caf\xe9\n": "not UTF-8; convert the file to UTF-8",
        b"\n": "no phrases",
    }.items():
        path.write_bytes(content)
        assert cause in count_hits(f"@{path}", "--mode", "phrase", code=2).stderr


def test_documents_missing_from_predictions_produce_note(command_line, tmp_path):
    first_record = command_line("extract", "tesis", "--format", "jsonl").stdout.splitlines()[0]
    (path := tmp_path / "one.jsonl").write_text(first_record, encoding="utf-8")
    for command in ("eval", "compare"):
        output = command_line(command, "tesis", "--predictions", path).stdout
        assert "11 documents not in the predictions" in output

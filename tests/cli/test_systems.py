import csv
import shutil

import pytest

from kpquery.api import locate_corpus

DEMO = ("sentences", "--predictions", "sentences-spacy")


def test_intervals_and_groups(run_command):
    result = run_command(
        "eval", *DEMO, "--gold", "upos", "--intervals", "--by", "document", "--json"
    )
    low, high = result["intervals"]["f1"]
    assert low < result["f1"] == result["ud"]["UPOS"]["f1"] < high
    assert sum(row["fn"] for row in result["rows"]) == result["fn"] == 30
    rows = run_command("eval", *DEMO, "--by", "label", "--json")["rows"]
    assert [(row["tp"], row["fp"], row["fn"]) for row in rows if row["value"] == "PERSON"] == [
        (5, 3, 1)
    ]


@pytest.mark.parametrize(
    ("table", "first_row"),
    [
        ("labels", ["GPE", "12", "0", "5"]),
        ("confusions", ["GPE", "(none)", "5", "0.3125"]),
        ("matrix", ["GPE", "12", "0", "0"]),
        ("span-errors", ["strict", "32", "4", "0"]),
        ("ud", ["Tokens", "363", "363", "363"]),
    ],
)
def test_each_table_is_printed_and_exported(command_line, tmp_path, table, first_row):
    assert first_row[0] in command_line("eval", *DEMO, "--table", table).stdout
    command_line("eval", *DEMO, "--table", table, "-o", path := tmp_path / "table.csv")
    assert list(csv.reader(path.read_text().splitlines()))[1][:4] == first_row


def test_lines_of_a_confusion_have_both_labels(command_line):
    filters = ("--only", "gold_label=VERB", "--only", "pred_label=NOUN")
    lines = command_line("search", *DEMO, "--gold", "upos", "--cell", "fn", *filters).stdout
    assert [line.split("\t")[-2:] for line in lines.splitlines()] == [["VERB", "NOUN"]] * 11


def test_systems_with_one_file_name_are_compared(run_command, tmp_path):
    copy = shutil.copy(locate_corpus("sentences"), tmp_path / "sentences-spacy.conllu")
    arguments = ("compare", *DEMO, "--predictions", copy, "--gold", "LAS")
    result = run_command(*arguments, "--json")
    assert [system["tp"] for system in result["systems"]] == [183, 368]
    [difference] = result["differences"]
    assert (difference["of"], difference["real"]) == ("sentences-spacy.conllu (2)", True)
    assert "F1 by UD metric" in run_command(*arguments)
    run_command(*arguments, "-o", tmp_path / "page.html")
    assert "Differences in F1" in (tmp_path / "page.html").read_text("utf-8")
    assert "--folds applies only" in run_command(*arguments, "--folds", 2, code=2)


def test_diff_counts_a_changed_wrong_label(run_command, write_bio):
    gold = write_bio([["a/B-X b/B-X c/B-X"]])
    old, new = (
        write_bio([["a/B-Y b/B-Y c/B-X"]], "old.bio"),
        write_bio([["a/B-X b/B-Z c/B-X"]], "new.bio"),
    )
    changes = run_command("diff", gold, "--predictions", new, "--against", old, "--json")["changes"]
    assert changes == {"tp-gained": 1, "tp-lost": 0, "fp-added": 1, "fp-removed": 2}
    changes = run_command("diff", gold, "a", "--predictions", old, "--json")["changes"]
    assert changes == {"tp-gained": 1, "tp-lost": 1, "fp-added": 0, "fp-removed": 2}


def test_report_escapes_labels(command_line, write_bio, tmp_path):
    gold, output = write_bio([["a/B-<b> c"]]), write_bio([["a/B-<i> c"]], "out.bio")
    page = command_line("report", gold, "--predictions", output).stdout
    assert "Confusion matrix" in page
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_matrix_header_escapes_formulas(command_line, write_bio):
    gold = write_bio([["a/B-=1+1 c"]])
    options = ("--predictions", gold, "--table", "matrix", "--format", "csv")
    lines = command_line("eval", gold, *options).stdout.splitlines()
    assert lines == ["gold \\ predicted,'=1+1", "'=1+1,1"]


def test_suite_checks_a_system(command_line, tmp_path):
    (tmp_path / "map.tsv").write_text("VERB\tNOUN\n")
    check = "[[check]]\ncorpus = 'sentences'\npredictions = 'sentences-spacy'\ngold = 'upos'\n"
    (suite := tmp_path / "suite.toml").write_text(f"{check}min_accuracy = 0.94\n")
    assert "accuracy 0.9185" in command_line("check", suite, code=1).stdout
    suite.write_text(f"{check}min_accuracy = 0.94\nlabel_map = 'map.tsv'\nmin_kappa = 0.9")
    command_line("check", suite)


def test_keyphrases_are_read_from_a_table(run_command, open_documents, tmp_path):
    corpus = open_documents({"text": "cats and dogs", "keyphrases": ["cat", "dog"]})
    (path := tmp_path / "out.csv").write_text("id,text,keywords\nd0,cats and dogs,cats; mice\n")
    result = run_command("eval", corpus.path, "--predictions", path, "--language", "en", "--json")
    assert (result["tp"], result["fp"], result["fn"]) == (1, 1, 1)


def test_small_p_value_is_not_printed_as_zero(run_command, write_bio):
    gold, output = write_bio([["a/B-X"]] * 30), write_bio([["a/B-Y"]] * 30, "out.bio")
    assert "<0.001" in run_command("compare", gold, "--predictions", gold, "--predictions", output)

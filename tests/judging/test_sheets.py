import csv
import random

import pytest
from xlsxwriter import Workbook

import kpquery
from kpquery.api.judging import Judging

HIT_COMMAND = ("judge", "staveni", ".*í")
SENTENCE_COMMAND = ("judge", "staveni", "--sentences")


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows, path, encoding="utf-8", delimiter=","):
    if path.suffix == ".xlsx":
        with Workbook(path, {"strings_to_numbers": True}) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate([rows[0], *(row.values() for row in rows)]):
                sheet.write_row(index, 0, list(row))
        return path
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def rows(run_command, tmp_path):
    """Return 50 sheet rows, of which 45 are judged right."""
    Judging(kpquery.open("staveni")).hits(".*í", size=50, seed=7).export_sheet(
        tmp_path / "blank.csv"
    )
    blank_rows = read_rows(tmp_path / "blank.csv")
    return [row | {"verdict": "y" if index % 10 else "n"} for index, row in enumerate(blank_rows)]


@pytest.mark.parametrize(
    ("file_name", "encoding", "delimiter", "yes_cell", "no_cell"),
    [
        ("a.csv", "utf-8", ",", "y", "n"),
        ("a.csv", "cp1250", ";", "Y ", "N"),
        ("a.csv", "cp1252", ";", "TRUE", "FALSE"),
        ("a.txt", "utf-16", "\t", "sí", "no"),
        ("a.xlsx", None, None, "1", "0"),
    ],
)
def test_import_accepts_spreadsheet_conversions(
    run_command, rows, tmp_path, file_name, encoding, delimiter, yes_cell, no_cell
):
    random.Random(1).shuffle(rows)
    converted_cells = {"document": "3-Jan", "start": "1,2E+03", "match": "#NAME?", "line": ""}
    rows = [
        row | converted_cells | {"verdict": yes_cell if row["verdict"] == "y" else no_cell}
        for row in rows
    ]
    sheet = write_rows(rows, tmp_path / file_name, encoding, delimiter)
    arguments = [*HIT_COMMAND, "--import", sheet]
    if encoding in ("cp1250", "cp1252"):
        assert "--encoding" in run_command(*arguments, code=2)
        arguments += ["--encoding", f"*.csv={encoding}"]
    result = run_command(*arguments, "--json")
    assert (result["judged"], result["correct"], result["precision"]) == (50, 45, 0.9)
    assert result["precision_interval"] == pytest.approx([0.786, 0.957], abs=5e-4)
    assert result["seed"] == 7
    assert "Imported 0 verdicts; 50 stored already" in run_command(*arguments)


@pytest.mark.parametrize("file_name", ["out.xlsx", "out.tsv"])
def test_verdicts_transfer_to_another_workspace(
    run_command, rows, tmp_path, monkeypatch, file_name
):
    expected = run_command(
        *HIT_COMMAND,
        "--import",
        write_rows(rows, tmp_path / "a.csv"),
        "--export",
        tmp_path / file_name,
        "--json",
    )
    monkeypatch.setenv("KPQUERY_HOME", str(tmp_path / "other_home"))
    assert run_command(*HIT_COMMAND, "--import", tmp_path / file_name, "--json") == expected


def test_blank_rows_widen_the_interval(run_command, rows, tmp_path):
    rows[1]["verdict"], rows[2]["verdict"] = "", "?"
    result = run_command(*HIT_COMMAND, "--import", write_rows(rows, tmp_path / "a.csv"), "--json")
    assert [result[key] for key in ("judged", "skipped", "unsure")] == [48, 1, 1]
    assert result["precision_interval"] == pytest.approx([0.738, 0.957], abs=5e-4)


def test_sheets_merge_and_every_invalid_row_is_reported(run_command, rows, tmp_path):
    first_sheet = write_rows(rows[:30], tmp_path / "first.csv")
    invalid_rows = [dict(row) for row in rows[25:]]
    invalid_rows[0]["verdict"], invalid_rows[7]["verdict"], invalid_rows[9]["id"] = "n", "maybe", ""
    invalid_rows[10]["id"] = invalid_rows[10]["id"].replace("-7-", "-8-")
    second_sheet = write_rows(invalid_rows, tmp_path / "second.csv")
    output = run_command(*HIT_COMMAND, "--import", first_sheet, "--import", second_sheet, code=2)
    assert f"second.csv, row 2: conflicts with {first_sheet}, row 27" in output
    assert "row 9: unknown verdict 'maybe'" in output
    assert "row 11: the id is missing" in output
    assert "row 12: the id" in output
    assert run_command(*HIT_COMMAND, "--seed", 7, "--json")["judged"] == 0
    assert (
        run_command(
            *HIT_COMMAND,
            "--import",
            first_sheet,
            "--import",
            write_rows(rows[25:], second_sheet),
            "--json",
        )["judged"]
        == 50
    )


def test_stored_verdict_is_overridden_only_with_replace(run_command, rows, tmp_path):
    run_command(*HIT_COMMAND, "--import", write_rows(rows, sheet := tmp_path / "a.csv"))
    rows[0]["verdict"] = "y"
    assert "row 2: conflicts with the stored" in run_command(
        *HIT_COMMAND, "--import", write_rows(rows, sheet), code=2
    )
    assert run_command(*HIT_COMMAND, "--import", sheet, "--replace", "--json")["correct"] == 46


def test_import_rejects_another_corpus_target_or_kind(run_command, rows, tmp_path):
    sheet = write_rows(rows, tmp_path / "a.csv")
    assert "exported without a target" in run_command(
        *HIT_COMMAND, "--import", sheet, "--target", "x", code=2
    )
    assert "another corpus" in run_command("judge", "tesis", "de", "--import", sheet, code=2)
    assert "another kind of sheet" in run_command(*SENTENCE_COMMAND, "--import", sheet, code=2)
    rate_command = ("rate", "tesis", "--extractor", "kea", "--judge", "a")
    assert "another kind of sheet" in run_command(*rate_command, "--import", sheet, code=2)


def test_sheet_imports_after_corpus_edit(run_command, write_bio, unique_documents, tmp_path):
    run_command(
        "judge",
        write_bio(unique_documents),
        "it",
        "--sample",
        60,
        "--export",
        sheet := tmp_path / "a.csv",
    )
    write_rows(
        [row | {"verdict": "yn"["w1" in row["right"][:2]]} for row in read_rows(sheet)], sheet
    )
    unique_documents[0][0] = f"Now {unique_documents[0][0]}"
    path = write_bio(unique_documents)
    assert "1 for changed text" in run_command("judge", path, "it", "--import", sheet)
    sample = Judging(kpquery.open(path)).hits("it")
    is_wrong = [sample.get_verdict(line_index) == "wrong" for line_index in range(60)]
    assert is_wrong == (sample.lines.to_polars()["document"] == "d1").to_list()


def test_export_never_overwrites_files(run_command, rows, tmp_path):
    original_bytes = write_rows(rows, tmp_path / "a.csv").read_bytes()
    assert "exists with different contents" in run_command(
        *HIT_COMMAND, "--export", tmp_path / "a.csv", code=2
    )
    assert (tmp_path / "a.csv").read_bytes() == original_bytes
    run_command(*HIT_COMMAND, "--seed", 7, "--export", tmp_path / "blank.csv")
    (directory := tmp_path / "texts").mkdir()
    (directory / "a.txt").write_text("Some text.")
    assert "part of the corpus" in run_command(
        "judge", directory, "text", "--export", directory / "s.csv", code=2
    )
    assert "cannot write" in run_command(
        *HIT_COMMAND, "--export", tmp_path / "none" / "s.csv", code=2
    )
    assert "must end in .csv" in run_command(*HIT_COMMAND, "--export", tmp_path / "s.doc", code=2)
    assert "no hits" in run_command(
        "judge", "staveni", "zzz", "--export", tmp_path / "s.csv", code=2
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "blank.csv", "texts"]


def test_sentences_are_marked_with_brackets(run_command, tmp_path):
    run_command(*SENTENCE_COMMAND, "--sample", 20, "--export", sheet := tmp_path / "a.csv")
    rows, case_count = read_rows(sheet), 0
    for row in rows:
        words = [f"[{word}]" if word.endswith("í") else word for word in row["sentence"].split()]
        case_count += (marked_text := " ".join(words)).count("[")
        row.update(sentence=marked_text, verdict="" if "[" in marked_text else "n")
    write_rows(rows[::-1], sheet, "cp1252", ";")
    result = run_command(
        *SENTENCE_COMMAND, ".*í", "--import", sheet, "--encoding", "*.csv=cp1252", "--json"
    )
    assert [result[key] for key in ("sentences", "tp", "fp", "fn")] == [20, case_count, 0, 0]
    assert 0.7 < result["recall_interval"][0] < 0.9
    assert run_command("eval", "staveni", ".*í", "--gold", "judged", "--json")["tp"] == case_count


def test_special_tokens_are_escaped_and_invalid_brackets_rejected(run_command, write_bio, tmp_path):
    path = write_bio([["=1+1 [ a] b c"]])
    run_command("judge", path, "--sentences", "--export", sheet := tmp_path / "a.csv")
    [row] = read_rows(sheet)
    assert row["sentence"] == "'=1+1 ( a) b c"
    for text, verdict, cause in (
        ("x ( [a) b c", "", "not closed"),
        ("x [( [a)] b] c", "", "nested"),
        ("x [a)] b c", "", "expected 5 tokens, got 4"),
        ("x ( a) b c", "y", "no case is marked"),
        ("x ( a) [b] c", "n", "a case is marked"),
    ):
        write_rows([row | {"sentence": text, "verdict": verdict}], sheet)
        assert cause in run_command("judge", path, "--sentences", "--import", sheet, code=2)
    write_rows([row | {"sentence": "['=1+1] ( [ a)  b ][c]"}], sheet)
    run_command("judge", path, "--sentences", "--import", sheet)
    assert Judging(kpquery.open(path)).sentences().get_cases(0) == [(0, 1), (2, 4), (4, 5)]


def test_rating_sheets_are_blind_and_merge(run_command, tmp_path):
    blank_sheet = tmp_path / "blank.csv"
    run_command("rate", "tesis", "--extractor", "kea", "--documents", 4, "--export", blank_sheet)
    text = blank_sheet.read_text(encoding="utf-8").lower()
    assert not any(word in text for word in ("kea", "sequential", "blocks"))
    rows = read_rows(blank_sheet)
    assert len({(row["document"], row["phrase"]) for row in rows}) == len(rows) > 40
    first_sheet = write_rows([row | {"verdict": "y"} for row in rows], tmp_path / "first.csv")
    assert "judge is missing" in run_command("rate", "tesis", "--import", first_sheet, code=2)
    rows = [row | {"verdict": "yn"[" " in row["phrase"]]} for row in rows[::-1]]
    rows[0]["judge"] = "Žofie"
    second_sheet = write_rows(rows, tmp_path / "second.csv", "cp1250", ";")
    assert "--encoding" in run_command("rate", "tesis", "--import", second_sheet, code=2)
    run_command("rate", "tesis", "--import", second_sheet, "--encoding", "*.csv=windows-1250")
    report = run_command("rate", "tesis", "--import", first_sheet, "--judge", "first", "--json")
    assert [(record["judge"], record["documents"]) for record in report["judges"]] == [
        ("first", 4),
        ("Žofie", 4),
    ]
    assert report["judges"][0]["runs"]["kea blocks"] == {"accepted": 40, "shown": 40, "share": 1}
    assert report["agreement"] == {"measure": "Cohen's kappa", "value": 0}
    write_rows([rows[1] | {"judge": "FIRST.", "verdict": "n"}], second_sheet)
    assert "conflicts with the stored" in run_command(
        "rate", "tesis", "--import", second_sheet, code=2
    )
    assert run_command("rate", "tesis", "--json") == report

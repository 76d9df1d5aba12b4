"""Regression suites."""

import pytest

import kpquery
from kpquery import Question


@pytest.fixture
def run_suite(command_line, tmp_path):
    def invoke_check(text, code):
        (suite := tmp_path / "suite.toml").write_text(text, encoding="utf-8")
        return command_line("check", suite, code=code).output

    return invoke_check


SUITE_PREFIX = "corpus = 'staveni'\n[[check]]\nquery = '.*í'\n"


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        (SUITE_PREFIX + "min_precision = 0.45\nmax_fn = 5", 0, "1 check, 0 failed"),
        ("\ufeff" + SUITE_PREFIX.replace("\n", "\r\n") + "min_f1 = 0.6", 0, "ok"),
        (
            SUITE_PREFIX + "min_precision = 0.451\nmax_fn = 5",
            1,
            "precision 0.4500 (at least 0.451)",
        ),
        (SUITE_PREFIX + "max_fp = 54", 1, "FAILED"),
        (SUITE_PREFIX.replace(".*í", "zzz") + "min_precision = 0", 1, "precision undefined"),
        (SUITE_PREFIX.replace(".*í", "zzz") + "max_precision = 1", 1, "precision undefined"),
        (SUITE_PREFIX, 2, "no threshold is set"),
        ("corpus = 'staveni'", 2, "no checks are defined"),
        ("", 2, "no checks are defined"),
        (SUITE_PREFIX.replace("[[check]]", "[check]") + "min_f1 = 0", 2, "[[check]]"),
        (SUITE_PREFIX.replace("[[check]]", "[[checks]]") + "min_f1 = 0", 2, "unknown key 'checks'"),
        (SUITE_PREFIX + "min_f1 = 0\nmin_recal = 1", 2, "unknown key 'min_recal'"),
        (SUITE_PREFIX + "min_f1 = 60", 2, "<= 1.0 - at `$.min_f1`"),
        (SUITE_PREFIX + "min_f1 = nan", 2, ">= 0.0 - at `$.min_f1`"),
        (SUITE_PREFIX + "min_f1 = '0.5'", 2, "got `str` - at `$.min_f1`"),
        (SUITE_PREFIX + "min_f1 = true", 2, "got `bool` - at `$.min_f1`"),
        (SUITE_PREFIX + "min_f1 = 0\nunit = 'tokens'", 2, "unknown unit"),
        (SUITE_PREFIX + "min_f1 = 0\nextractor = 'kea'", 2, "give one of"),
        (SUITE_PREFIX + "min_f1 = 0\ncorpus = 'nowhere'", 2, "no such file"),
        (SUITE_PREFIX + 'min_f1 = 0\ngold = "\\p{Lu}"', 2, "single quotes"),
        (SUITE_PREFIX + 'min_f1 = 0\ngold = "\\bx.*"', 2, "single quotes"),
        (SUITE_PREFIX.replace(".*í", "(") + "min_f1 = 0", 2, "check '(': query, column"),
        ("version = 2\n" + SUITE_PREFIX, 2, "got version=2"),
    ],
)
def test_suite_exit_code_and_message(run_suite, text, code, message):
    assert message in run_suite(text, code)


def test_suite_resolves_relative_paths_and_saved_queries(run_suite, open_documents, tmp_path):
    open_documents({"text": "big cats sleep", "keyphrases": ["big cat"]})
    (tmp_path / "terms.txt").write_text("big cats")
    kpquery.SavedQueries().save("terms", Question("big cats"))
    suite = """corpus = 'documents.jsonl'
        language = 'en'
        min_f1 = 1
        check = [{query = '@terms.txt', mode = 'phrase'}, {saved = 'terms'}]"""
    assert "2 checks, 0 failed" in run_suite(suite, 0)

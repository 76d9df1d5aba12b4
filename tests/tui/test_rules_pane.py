"""The rules pane and the held-out split, driven by keys."""

import random

import pytest
from ui_driver import drive_app, run_main_app

from kpquery import Question, RuleFile
from kpquery.tui.app import KpqueryApp
from kpquery.util.paths import get_data_directory

GOLD = '[word="quickly|slowly|fast"]'
RULES = "# My comment.\n[[rule]]\nname = 'suffix'\nquery = '.*ly'\n"


@pytest.fixture
def corpus(tmp_path):
    (directory := tmp_path / "corpus").mkdir()
    (directory / "dev.txt").write_text("We ran quickly and fast. A lovely dog sat slowly. " * 10)
    (directory / "test.txt").write_text("They went secretly and slowly.")
    return directory


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "rules.toml").write_text(RULES)
    return path


def run_rules_pane(corpus, path):
    question = Question(gold=GOLD, where="split=dev")
    return drive_app(KpqueryApp(str(corpus), question=question, rules=str(path)))


async def test_edits_are_scored_live_and_saved(corpus, path):
    async with run_rules_pane(corpus, path) as ui:
        await ui.wait_for_text("TP 20 FP 10 FN 10", "[lovely]")
        await ui.press("a")
        await ui.type_text("lovely")
        await ui.wait_for_text("+ rule 2 0 10 0 66.7%", "not saved")
        assert path.read_text() == RULES
        await ui.press("enter", "x")
        await ui.wait_for_text("TP 20 FP 0 FN 10", "− rule 2 0 −10")
        assert RuleFile.from_path(path).rules[1].exclude
        for keys, counts in (("[", "FP 10"), ("u", "FP 0"), ("j ", "FP 10"), ("ud", "FP 10")):
            await ui.press(*keys)
            await ui.wait_for_text(f"TP 20 {counts} FN")
        assert path.read_text() == RULES
        await ui.press("enter", "(")
        await ui.wait_for_text("▲")
        await ui.press("escape", "g")
        await ui.wait_for_text("exclude “lovely”", "add “fast”")
        await ui.press("enter")
        await ui.wait_for_text("F1 85.7%")
        assert len(RuleFile.from_path(path).rules) == 2


async def test_edit_on_disk_is_loaded_and_never_overwritten(corpus, path):
    async with run_rules_pane(corpus, path) as ui:
        await ui.wait_for_text("TP 20 FP 10")
        path.write_text(RULES.replace(".*ly", "fast"))
        await ui.wait_for_text("TP 10 FP 0")
        await ui.press("enter")
        await ui.type_text("|dog")
        path.write_text(RULES)
        await ui.press("enter")
        await ui.wait_for_text("not saved", "TP 10 FP 10")
    assert path.read_text() == RULES
    [copy] = get_data_directory().glob("unsaved-rules-*.toml")
    assert RuleFile.from_path(copy).rules[0].query == "fast|dog"


async def test_query_becomes_a_rule_and_test_lines_stay_hidden(corpus, tmp_path):
    async with run_main_app(corpus, query=".*ly", gold=GOLD) as ui:
        await ui.wait_for_text("TP 21")
        await ui.press("alt+h", "down", "enter")
        await ui.wait_for_text("TP 20", "split=dev")
        await ui.press("ctrl+r", "down", "enter")  # an entry from before the split
        assert ui.app.main_screen.query_pane.question.where == "split=dev"
        await ui.press("alt+a")
        await ui.type_text(str(tmp_path / "new.toml"))
        await ui.press("enter")
        await ui.wait_for_text("new.toml", "+ rule 1 20 10 20")
        await ui.press("t")
        await ui.wait_for_text("dev 20 10 10", "test 1 1 0")
        await ui.press("escape", "end", "f10")
        await ui.wait_for_text("Sentences are sampled")
        assert "secretly" not in ui.screen
    assert RuleFile.from_path(tmp_path / "new.toml").rules[0].query == ".*ly"


async def test_extractor_pane_follows_the_split():
    async with run_main_app("tesis", where="split=dev:25%") as ui:
        await ui.press("f2")
        await ui.wait_for_text("1 of 9")
        await ui.press("alt+t")
        await ui.wait_for_text("On test:25%")


@pytest.mark.parametrize("seed", range(2))
async def test_random_keys_leave_a_valid_file(corpus, path, seed, monkeypatch):
    monkeypatch.chdir(path.parent)
    rng = random.Random(seed)
    keys = [
        *"aaxdu[] nlmgtho(",
        *["enter", "escape"] * 3,
        "up",
        "down",
        "left",
        "tab",
        "f2",
        "alt+a",
    ]
    async with run_rules_pane(corpus, path) as ui:
        await ui.wait_for_text("TP 20")
        await ui.send_keys(*rng.choices(keys, k=120))
        await ui.wait_until_idle()
        assert ui.app.return_code is None
    assert all(rule.query for rule in RuleFile.from_path(path).rules)

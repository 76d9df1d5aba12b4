"""The screens for judging hits, marking sentences, correcting gold and blind rating."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from ui_driver import drive_app, run_main_app

import kpquery
from kpquery.api.judging import Judging
from kpquery.tui.judging.app import JudgingApp
from kpquery.tui.judging.hit_screen import HitScreen
from kpquery.workspace.database import get_database_path


def open_judging(corpus="staveni", **options):
    return Judging(kpquery.open(corpus, **options))


async def test_hit_verdicts_update_the_estimate_and_round_trip_through_a_sheet(tmp_path):
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("f9")
        await ui.wait_for_text(
            "Line 1: is it a true case?", "no target: only for this query", "y Right n Wrong"
        )
        await ui.press("y", "y", "n", "question_mark", "y", "u")
        await ui.wait_for_text("Precision 66.7%", "2 right ✗ 1 wrong ? 1 unsure", "Line 5: is it")
        assert open_judging().hits(".*í").estimate.line_count == 4
        await ui.press("down", "up", "y", "m")
        await ui.wait_for_text(
            "Precision 75.0%", "30.1% to 95.4%", "±3 points needs", "Line 5: is it"
        )
        await ui.press("t", "x", "enter")
        await ui.wait_for_text("target x", "0 right", "Line 1: is it")
        await ui.press("n", "e")
        ui.app.screen.query_one("Input").value = str(tmp_path / "a.csv")
        await ui.press("enter")
        await ui.wait_for_text("Wrote 50 lines")
        await ui.press("u", "i")
        ui.app.screen.query_one("Input").value = str(tmp_path / "a.csv")
        await ui.press("enter")
        await ui.wait_for_text("Imported 1 verdict", "1 wrong")
        await ui.press("escape")
        await ui.wait_for_text("TP 45")


def test_verdicts_are_stored_before_the_next_hit_is_shown():
    script_path = Path(__file__).with_name("kill_while_judging.py")
    assert subprocess.run([sys.executable, script_path], timeout=60).returncode in (-9, 9)
    sample = open_judging().hits(".*í")
    assert list(map(sample.get_verdict, range(4))) == ["right", "wrong", "right", None]


async def test_hits_are_sampled_from_the_selected_subcorpus():
    hit_count = len(kpquery.open("staveni").search(".*í", where="id=namesti"))
    async with run_main_app("staveni", query=".*í", where="id=namesti") as ui:
        await ui.wait_for_text("Scored in")
        await ui.press("f9")
        await ui.wait_for_text("Judge hits", "id=namesti", f"of {hit_count} hits")


async def test_a_storage_error_does_not_advance_the_cursor():
    judging = open_judging()
    app = JudgingApp(lambda: HitScreen(judging, judging.hits("[]")))
    async with drive_app(app, (160, 50)) as ui:
        await ui.wait_for_text("Line 1")
        get_database_path().mkdir()
        await ui.press("y")
        await ui.wait_for_text("cannot", "Line 1: is it", "0 right")


async def test_brackets_in_text_and_names_are_not_markup(write_bio):
    judging = open_judging(write_bio([["[red] [\\] \x1b]0;x [b]"]]), target="[/b]")
    app = JudgingApp(lambda: HitScreen(judging, judging.hits('[word="\\[b\\]"]', judge="[/]")))
    async with drive_app(app) as ui:
        await ui.wait_for_text("target [/b] · [/] · [word=", "[red] [\\] ␛]0;x [[b]]")


async def test_marked_sentences_are_used_as_gold():
    async with run_main_app("staveni", query=".*í", gold="judged") as ui:
        await ui.wait_for_text("no sentences count as judged")
        await ui.press("f10")
        await ui.wait_for_text("Sentence 1", "Koncem září je")
        await ui.press(
            "right", "space", "enter", "space", "plus", "plus", "minus", "enter", "enter"
        )
        await ui.wait_for_text("3 sentences judged, with 2 cases", "[Ranní vlak]", "Recall 50.0%")
        await ui.press("u", "escape")
        await ui.wait_for_text("TP 1", "FN 1")
    sample = open_judging().sentences(".*í")
    assert [sample.get_cases(index) for index in range(3)] == [[(1, 2)], [(0, 2)], None]


async def test_a_gold_correction_can_be_added_disabled_and_withdrawn(write_bio):
    path = write_bio([["Rome/B-LOC and Nero/B-PER saw Capri and Naples and Ostia ."]])
    async with run_main_app(path, query=r"\p{Lu}.*") as ui:
        await ui.wait_for_text("TP 2")
        await ui.press("f3")
        await ui.wait_for_text("False positives")
        await ui.press("down", "ctrl+n")
        await ui.wait_for_text("Label of the new span")
        await ui.press("enter")
        await ui.wait_for_text("TP 3", "Naples is now gold")
        await ui.wait_until(lambda: ui.app.main_screen.query_pane.concordance.cursor == 1)
        await ui.press("shift+f9")
        await ui.wait_for_text("added as LOC Naples")
        await ui.press("o", "escape")
        await ui.wait_for_text("TP 2")
        await ui.press("shift+f9", "o", "delete")
        await ui.wait_for_text("0 corrections · applied")


async def test_a_correction_restores_the_cursor_once_in_a_sorted_concordance():
    async with run_main_app("staveni", query=".*í") as ui:
        concordance = ui.app.main_screen.query_pane.concordance
        await ui.wait_for_text("TP 45")
        await ui.press("enter", "s", "down", "down", "ctrl+n")
        await ui.wait_for_text("TP 44", "sorted by hit")
        await ui.wait_until(lambda: concordance.cursor == 2)
        await ui.press("escape", "m", "?")
        await ui.wait_for_text("TP 47")
        assert concordance.cursor == 0


@pytest.mark.parametrize("has_gold", [True, False])
async def test_rating_hides_run_names_until_every_document_is_rated(tmp_path, has_gold):
    lines = kpquery.open("abstracts").path.read_text(encoding="utf-8").splitlines()[:2]
    records = [json.loads(line) | ({} if has_gold else {"keyphrases": None}) for line in lines]
    (path := tmp_path / "two.jsonl").write_text("\n".join(map(json.dumps, records)))
    async with run_main_app(path, size=(160, 50)) as ui:
        await ui.press("f2")
        await ui.wait_until(lambda: ui.app.main_screen.query_one("#extractor-pane").report)
        await ui.press("f9")
        await ui.wait_for_text("Who is rating?")
        await ui.press("x", "enter")
        await ui.wait_for_text("document 1 of 2", "List A", "List B")
        assert not any(name in ui.screen for name in ("ranker", "sequential", "blocks", "List C"))
        assert ("Keywords" in ui.screen) == has_gold
        await ui.press("space", "escape", "f9")
        await ui.wait_for_text("Who is rating?")
        await ui.press("X", "enter")
        await ui.wait_for_text("· x · document 1 of 2", "[✓]")
        await ui.press("enter", "right", "down", "space", "enter")
        await ui.wait_for_text("Every document is rated", "ranker sequential", "ranker blocks")
    judging = open_judging(path)
    study = judging.load_study(judging.study_names[0])
    checked = [key for key, is_relevant in study.report().ratings.items() if is_relevant]
    assert checked == [
        ("x", 0, study.shuffle_lists("x", 0)[0][0]),
        ("x", 1, study.shuffle_lists("x", 1)[1][1]),
    ]


async def test_an_extra_keystroke_does_not_overwrite_the_last_verdict():
    judging = open_judging()
    app = JudgingApp(lambda: HitScreen(judging, judging.hits(".*í", size=2)))
    async with drive_app(app) as ui:
        await ui.wait_for_text("Line 1")
        await ui.press("y", "y", "n")
        await ui.wait_for_text("The sample is finished", "2 right")
        await ui.press("down", "y", "down", "n")
        await ui.wait_for_text("1 right ✗ 1 wrong")
        await ui.press("u", "u")
        await ui.wait_for_text("1 right ✗ 0 wrong")

"""The query pane's concordance, side panel, pinning, history and export, in the running app."""

import threading

import polars as pl
import pytest
from textual import events
from ui_driver import TIMEOUT_SECONDS, run_main_app

import kpquery
from kpquery.api import Corpus
from kpquery.workspace.database import get_database_path

WIDE_SIZE = (160, 50)
FIRST_SUGGESTED_QUERY = '[word=".*í" & word!=".*jí|.*dí|.*ší"]'


def load_history_queries():
    return [entry.question.query for entry in kpquery.open("staveni").history.list_entries()]


async def run_palette_command(ui, title):
    await ui.press("ctrl+p")
    await ui.type_text(title)
    await ui.wait_until(lambda: ui.screen.count(title) > 1)
    await ui.press("enter")


async def test_sorting_sampling_and_context():
    corpus = kpquery.open("staveni")
    expected = corpus.lines(corpus.evaluate(".*í"), "tp").sample(5, 7).sorted("left")
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45", "95%: P ")
        await ui.press("enter", "s", "s", "r", "5", "tab", "7", "enter")
        await ui.wait_for_text("sample of 5, seed 7 · sorted by left", "1 of 5")
        actual = ui.app.main_screen.query_pane.concordance.listing.cases.load_all()
        assert list(actual.spans) == list(expected.spans)
        await ui.press("down", "enter")
        await ui.wait_for_text("Line 2", "position word lemma entity", f"▸{expected.starts[1]} ")
        await ui.press("escape", "x")
        await ui.wait_for_text("1 of 45")


@pytest.mark.parametrize("size", [(80, 24), WIDE_SIZE])
async def test_selecting_a_frequency_row_filters_the_concordance(size):
    async with run_main_app("staveni", size, query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("f3", "f7", "right", "right")
        await ui.wait_for_text("Frequencies by ending:2 · FP", "ní 13 23.6% ━")
        await ui.press("down", "enter")
        await ui.wait_for_text("False positives · ending:2 = dí", "1 of 7")
        await ui.press("escape", "m", "?")
        await ui.wait_for_text("TP 48")
        assert "ending:2 = dí" not in ui.screen


async def test_selecting_a_row_keeps_a_later_sort_key():
    async with run_main_app("staveni", WIDE_SIZE, query=".*í") as ui:
        await ui.wait_for_text("Frequencies by word")
        await ui.press("alt+s", "f7", "enter")
        await ui.wait_for_text("True positives · word = ", "sorted by hit")


async def test_an_alt_shortcut_inserts_no_character():
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        ui.app.post_message(events.Key("alt+s", "s"))  # as a terminal sends it
        await ui.wait_for_text("sorted by hit", "TP 45")


async def test_collocation_options_and_filter():
    async with run_main_app("staveni", WIDE_SIZE, query=".*í") as ui:
        await ui.wait_for_text("Frequencies by word · TP")
        await ui.press("f7", "f7")
        await ui.wait_for_text("Collocations by logDice")
        await ui.press("w", "w", "w", "a", "left")
        await ui.wait_for_text("Collocations by log-lik.", "1 left, 0 right", "lemma near", "▸na ")
        await ui.press("enter")
        await ui.wait_for_text("True positives · near na")


async def test_scores_by_group_and_a_subcorpus():
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await run_palette_command(ui, "Scores by label")
        await ui.wait_for_text("stavení 45 5 90.0%")
        await ui.press("right")
        await ui.wait_for_text("Scores by document, worst first", "namesti 9 10 1")
        await run_palette_command(ui, "Choose a subcorpus")
        await ui.wait_for_text("Subcorpus")
        await ui.type_text("id=na")
        await ui.wait_for_text("unknown id 'na'")
        await ui.press("right")
        await ui.wait_for_text("TP 9 FP 10")
        assert "where:'id=namesti'" in ui.app.main_screen.query_pane.browser.result.score.signature


async def test_applying_and_undoing_a_suggestion():
    async with run_main_app("staveni", query=".*í", mode="regex") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("f8")
        await ui.wait_for_text(
            "▸exclude -jí, -dí, -ší −1 −18", "precision 45.0% → 54.3%", "held out"
        )
        await ui.press("enter")
        await ui.wait_for_text("TP 44 FP 37", "precision 54.3% →")
        assert ui.app.main_screen.query_pane.question.query == FIRST_SUGGESTED_QUERY
        await ui.press("u", "left")
        await ui.wait_for_text("TP 45 FP 55", "favouring recall", "regex · longest")
    assert load_history_queries() == [".*í", FIRST_SUGGESTED_QUERY]


async def test_typing_cancels_the_suggestion_job_and_discards_its_result(monkeypatch):
    started, release, jobs, suggest = threading.Event(), threading.Event(), [], Corpus.suggest

    def suggest_when_released(corpus, score, *, job, **options):
        jobs.append(job)
        started.set()
        release.wait(TIMEOUT_SECONDS)
        return suggest(corpus, score, **options)

    monkeypatch.setattr(Corpus, "suggest", suggest_when_released)
    async with run_main_app("staveni", WIDE_SIZE, query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.send_keys("f8")
        await ui.wait_until(started.is_set)
        await ui.send_keys("escape", "(")
        await ui.wait_for_text("bad pattern")
        release.set()
        await ui.wait_until_idle()
        await ui.press("f8", "enter")
        assert jobs[0].cancelled
        assert ui.app.main_screen.query_pane.question.query == ".*í("


async def test_pinning_a_query():
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("ctrl+t", "left", "n")
        await ui.wait_for_text("TP 17", "F1 −17.5 vs. pinned")
        await ui.press("f7")
        await ui.wait_for_text("Against .*í", "true positives lost 28", ": significant")
        await ui.press("down", "enter")
        await ui.wait_for_text("True positives lost", "[náměstí]", "1 of 28")
        await ui.press("ctrl+t")
        await ui.wait_for_text("F1 unchanged from the pinned query")
        await ui.press("ctrl+t")
        await ui.wait_until(lambda: "pinned" not in ui.screen.lower())


async def test_pinning_the_extractor():
    async with run_main_app("tesis", WIDE_SIZE, query="suelo") as ui:
        await ui.wait_for_text("Counting keyphrases")
        await run_palette_command(ui, "Pin the extractor")
        await ui.wait_for_text(
            "Against ranker, k = 10", "false positives removed", "over 12 documents"
        )


async def test_highlighting_and_completion():
    async with run_main_app("staveni") as ui:
        query_input = ui.app.main_screen.query_pane.query_input
        await ui.wait_for_text("1,000 tokens")
        await ui.type_text("[le")
        await ui.wait_for_text("Tab: lemma")
        await ui.press("tab", *'="ná')
        await ui.wait_for_text("Tab: ", "náměstí")
        await ui.press("tab")
        first_completion = query_input.value
        await ui.press("tab")
        assert query_input.value != first_completion
        await ui.type_text('"]')
        await ui.wait_for_text("Scored in")
        assert ui.app.main_screen.query_pane.browser.result.listing.cases
        highlighted = query_input.highlighter(query_input.value)
        assert {"cyan", "green"} <= {span.style for span in highlighted.spans}
        await ui.press("tab")
        assert not query_input.has_focus


async def test_history_persists_across_restarts_and_omits_typed_prefixes():
    async with run_main_app("staveni") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.type_text(".*ní")
        await ui.press("enter")
        await ui.wait_for_text("TP 17")
        await ui.press("escape", "ctrl+u", *".*í")
        await ui.wait_for_text("TP 45")
    assert load_history_queries() == [".*í", ".*ní"]
    async with run_main_app("staveni") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.press("ctrl+r", "ctrl+t")
        await ui.wait_for_text("a .*í", "45.0% 90.0% 60.0%", "b .*ní", "recall 100%")
        await ui.press("ctrl+d", "ctrl+d")
        await ui.wait_for_text("a .*ní")
        await ui.press("z")
        await ui.wait_for_text("None")
        await ui.press("backspace", "n", "enter")
        await ui.wait_for_text("TP 17")
    assert load_history_queries() == [".*ní"]


async def test_saving_a_query():
    kpquery.SavedQueries().save("nouns", kpquery.Question("old"))
    async with run_main_app("staveni", query=".*í", unit="sentence") as ui:
        await ui.wait_for_text("TP 40")
        await ui.press("ctrl+s", *"nouns", "enter")
        await ui.wait_for_text("already exists: old. Enter replaces it.")
        await ui.press("enter")
        await ui.wait_for_text("Saved nouns")
    async with run_main_app("staveni") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.press("ctrl+r", "tab")
        await ui.wait_for_text("nouns: .*í (unit sentence)")
        await ui.press("enter")
        await ui.wait_for_text("Counting sentences", "TP 40")


async def test_queries_run_with_a_corrupt_workspace_database():
    get_database_path().write_bytes(b"not a database" * 100)
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("corrections cannot be read", "--no-corrections")
        assert "TP 45" not in ui.screen
    async with run_main_app("staveni", reading_options={"corrections": False}, query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("enter")
        await ui.wait_for_text("History not saved")
        await ui.press("escape", "m", "?", "ctrl+r")
        await ui.wait_for_text("Query history", "KPQUERY_HOME")
        await ui.press("escape")
        await ui.wait_for_text("TP 48")


async def test_export_confirms_overwrite_and_writes_each_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines.csv").write_text("existing content")
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("ctrl+y", "enter")
        await ui.wait_for_text("Enter replaces it.")
        assert (tmp_path / "lines.csv").read_text() == "existing content"
        await ui.press("enter")
        await ui.wait_until(lambda: ui.app.screen is ui.app.main_screen)
        await ui.press("ctrl+y", "up", "enter")
        await ui.wait_until(lambda: ui.app.screen is ui.app.main_screen)
        await ui.press("f7")
        await ui.wait_for_text("Frequencies by word")
        await ui.press("e", *["backspace"] * 3, *"xlsx", "enter")
        await ui.wait_until(lambda: ui.app.screen is ui.app.main_screen)
    assert len(pl.read_csv("lines.csv")) == pl.read_excel("frequencies.xlsx")["count"].sum() == 45
    assert "TP 45" in (tmp_path / "score.html").read_text(encoding="utf-8")


async def test_corpus_text_is_not_parsed_as_markup(tmp_path):
    (path := tmp_path / "a.vrt").write_text('<doc id="[/x]">\n[/x]\n[b]\n</doc>\n')
    async with run_main_app(path, WIDE_SIZE, query='"\\[/x\\]"', gold="[]") as ui:
        await ui.wait_for_text("▸[/x] 1")
        await ui.press("ctrl+t")
        await ui.wait_for_text('Against "\\[/x\\]"')
        await ui.press("alt+l")
        await ui.wait_for_text("Frequencies by word")
        await ui.press("enter")
        await ui.wait_for_text("word = [/x]")
        await ui.press("alt+o")
        await ui.wait_for_text("id [/x]")


async def test_tools_handle_an_empty_query_and_missing_gold():
    async with run_main_app("staveni", gold=" ") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.press("f7", "enter", "right", "f7", "w", "a", "f7", "f8", "u", "alt+s", "alt+o")
        await ui.press("escape", "a", "f8")
        await ui.wait_for_text("This tool requires gold")


async def test_drop_down_menu_works_by_keyboard_and_mouse():
    async with run_main_app("staveni", query='[word=".*í"]') as ui:
        await ui.wait_for_text("TP 45")
        await ui.press("ctrl+g", "tab", "tab", "enter")
        await ui.wait_for_text("Strategy longest", " standard ", " all ")
        await ui.press("down", "enter")
        await ui.wait_for_text("Strategy standard", "cql · standard")
        await ui.press("space", "a", "l", "escape")
        assert ui.app.focused.value == "standard"
        await ui.press("up", "a", "l", "enter")
        await ui.wait_for_text("cql · all")
        await ui.pilot.click("#unit")
        await ui.wait_for_text("sentence")
        await ui.pilot.click("#unit", offset=(2, 3))
        await ui.wait_for_text("Unit span", "Counting spans")

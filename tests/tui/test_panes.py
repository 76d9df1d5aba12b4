import threading

from textual import events
from ui_driver import TIMEOUT_SECONDS, run_main_app

from kpquery.api import Corpus
from kpquery.errors import InputError
from kpquery.index import store
from kpquery.scoring.scorer import Scorer
from kpquery.tui.extractor_pane.documents import PhraseList
from kpquery.tui.extractor_pane.pane import ExtractorPane

DEMO_SCORE = (
    "TP 45 FP 55 100",
    "FN 5 TN 895 900",
    "45.0% 45/100",
    "90.0% 45/50",
    "Counting tokens",
)


async def test_score_updates_on_each_keystroke():
    async with run_main_app("staveni") as ui:
        await ui.type_text(".*í")
        await ui.wait_for_text(*DEMO_SCORE, "regex · longest", "TP Na [náměstí]")
        await ui.type_text("m?")
        await ui.wait_for_text("TP 48")


async def test_burst_of_keys_is_handled_in_order():
    async with run_main_app("staveni", query="x") as ui:
        await ui.wait_for_text("TP 0")
        for key in ["ctrl+g", "ctrl+u", *"Na", "ctrl+l", "ctrl+u", *"abcd", "backspace", *"xy"]:
            ui.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await ui.wait_for_text("abcxy", "Gold Na ")


async def test_footer_keeps_help_and_quit_on_overflow():
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text(*DEMO_SCORE, "f1 Help", "^q Quit")
        await ui.press("f8")
        await ui.wait_for_text("u Undo", "f1 Help", "^q Quit")
        assert "^r History" not in ui.screen


async def test_syntax_error_marks_the_last_result_stale():
    async with run_main_app("staveni", query='[word=".*í"]') as ui:
        await ui.wait_for_text(*DEMO_SCORE)
        scoreboard = ui.app.main_screen.query_pane.scoreboard
        await ui.press("backspace")
        await ui.wait_for_text("▲ expected", "']'", "TP 45")
        assert scoreboard.table.opacity < 1
        await ui.type_text("]")
        await ui.wait_until(lambda: scoreboard.table.opacity == 1)
        assert "expected" not in ui.screen


async def test_stale_result_never_replaces_a_newer_one(monkeypatch):
    started, release, finished = threading.Event(), threading.Event(), threading.Event()
    compile_query, cancelled_flags = Corpus.compile_query, []

    def block_on_dot_query(corpus, text, mode, strategy, job):
        if text == ".":
            started.set()
            release.wait(TIMEOUT_SECONDS)
            cancelled_flags.append(job.cancelled)
            job.cancelled = False  # simulates a task that never checks for cancellation
            finished.set()
        return compile_query(corpus, text, mode, strategy, job)

    monkeypatch.setattr(Corpus, "compile_query", block_on_dot_query)
    async with run_main_app("staveni") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.send_keys(".")
        await ui.wait_until(started.is_set)
        await ui.send_keys(*"*í")
        await ui.wait_for_text(*DEMO_SCORE)
        release.set()
        await ui.wait_until(finished.is_set)
        await ui.wait_until_idle()
        assert cancelled_flags == [True]
        assert ui.app.main_screen.query_pane.browser.result.question.query == ".*í"


async def test_slow_query_shows_partial_counts(monkeypatch):
    release, classify_shard = threading.Event(), Scorer.classify_shard

    def block_on_last_shard(scorer, shard, job):
        if shard.end == 1000:
            release.wait(TIMEOUT_SECONDS)
        return classify_shard(scorer, shard, job)

    monkeypatch.setattr(store, "SHARD_TOKENS", 500)
    monkeypatch.setattr(Scorer, "classify_shard", block_on_last_shard)
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("Scoring… 50%; partial: TP ")
        assert "Precision" not in ui.screen
        release.set()
        await ui.wait_for_text(*DEMO_SCORE)
        assert "partial" not in ui.screen


async def test_each_cell_lists_its_cases():
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text(*DEMO_SCORE)
        await ui.press("f3")
        await ui.wait_for_text("False positives", "▸FP 55", "1 of 55")
        await ui.press("f3")
        await ui.wait_for_text("False negatives", "[stavením]")
        await ui.press("f3", "enter", "end")
        await ui.wait_for_text("True negatives", "895 of 895", "[.]")


async def test_mode_strategy_unit_and_gold_change_by_keyboard():
    async with run_main_app("staveni", query='[word=".*í"]+') as ui:
        await ui.wait_for_text("cql · longest")
        await ui.press("f5")
        await ui.wait_for_text("cql · standard", *DEMO_SCORE)
        await ui.press("f6", "f6")
        await ui.wait_for_text("Counting spans", "TN 895 tokens")
        await ui.press("ctrl+g")
        await ui.type_text(":X")
        await ui.wait_for_text("unknown label 'X'; choose from stavení")
        await ui.press("ctrl+u")
        await ui.wait_for_text("100 hits")
        await ui.press("f4")
        await ui.wait_for_text("regex · standard")


async def test_multiline_paste_keeps_all_lines():
    async with run_main_app("staveni") as ui:
        ui.app.post_message(events.Paste('[word=".*"\n& word=".*í"]\n'))
        await ui.wait_for_text(*DEMO_SCORE)


async def test_markup_and_control_characters_are_escaped(tmp_path):
    path = tmp_path / "[b]odd.vrt"
    path.write_text('<doc id="[/x]">\n[/x]\n\x1b[2J\n[red]\n</doc>\n', encoding="utf-8")
    async with run_main_app(path, size=(140, 30), query="[]") as ui:
        await ui.wait_for_text("[b]odd.vrt", "[[/x]] ␛[2J [red]")
        await ui.type_text(' [x="[/y]"]')
        await ui.wait_for_text("unknown attribute 'x'")


async def test_opening_another_corpus():
    async with run_main_app("staveni", query="suelo") as ui:
        await ui.wait_for_text("1,000 tokens")
        await ui.press("ctrl+o")
        await ui.type_text("nowhere")
        await ui.press("enter")
        await ui.wait_for_text("Cannot open the corpus", "staveni · 1,000 tokens")
        await ui.press("ctrl+o", "down", "end", "enter")
        await ui.wait_for_text("tesis ·", "Counting keyphrases")


async def test_decoding_error_prompts_for_an_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes("Příliš žluťoučký kůň".encode("cp1250"))
    async with run_main_app(tmp_path, query="kůň") as ui:
        await ui.wait_for_text("Choose an encoding", "*.txt")
        await ui.press("down", "enter")
        await ui.wait_for_text("žluťoučký [kůň]")


async def test_invalid_initial_corpus_exits_with_its_error(tmp_path):
    (path := tmp_path / "empty.conllu").touch()
    async with run_main_app(path) as ui:
        await ui.wait_until(lambda: ui.app.return_value)
    assert isinstance(ui.app.return_value, InputError)


async def test_help_dialog_lists_syntax_and_keys():
    async with run_main_app("staveni") as ui:
        await ui.press("f1")
        await ui.wait_for_text("Help", '[upos="ADV"]')
        await ui.press("end")
        await ui.wait_for_text("d Delete the rule")
        await ui.press("escape")
        await ui.wait_for_text("Hits appear here")


async def test_extractor_pane_rescores_and_cycles_views():
    async with run_main_app("tesis") as ui:
        await ui.press("f2")
        await ui.wait_for_text(
            "Counting keyphrases, k = 10", "/120", "sequential", "parallel", "FP "
        )
        await ui.wait_for_text("not in the text")
        pane = ui.app.screen.query_one(ExtractorPane)
        phrases = pane.report.outcomes.extraction.phrases
        await ui.press("minus", "minus")
        await ui.wait_for_text("k = 8", "/96")
        assert pane.report.outcomes.extraction.phrases is phrases
        await ui.press("enter", "enter")
        await ui.wait_for_text("ranked 1", "occurrences")
        await ui.press("escape", "f4")
        await ui.wait_for_text("total 12 74 96 sequential 34", "blocks 32")
        await ui.press("f4")
        await ui.wait_for_text("precision@8")
        await ui.press("right")
        await ui.wait_for_text("precision@9")
        await ui.press("f3")
        await ui.wait_for_text("False positives")


async def test_an_extraction_can_be_cancelled(monkeypatch):
    stopped = threading.Event()

    def train_until_cancelled(spec, store, job):
        try:
            while not stopped.wait(0.01):
                job.report_progress("Training", 0.5)
        finally:
            stopped.set()

    monkeypatch.setattr("kpquery.evaluation.systems._load_models", train_until_cancelled)
    async with run_main_app("tesis") as ui:
        await ui.send_keys("f2")
        await ui.wait_for_text("Training… 50%", "Cancel")
        await ui.press("escape")
        await ui.wait_for_text("Cancelled")
        await ui.wait_until(stopped.is_set)


async def test_extraction_runs_without_gold_keyphrases():
    async with run_main_app("staveni") as ui:
        await ui.press("f2")
        await ui.wait_for_text("no keyphrases to score against", "1 of 5")
        assert ui.app.screen.query_one("#extracted", PhraseList).row_count == 10


async def test_header_keeps_the_language_beside_a_long_name(tmp_path):
    path = tmp_path / "a-corpus-with-a-very-long-file-name.vrt"
    path.write_text("<doc>\nword\n</doc>\n" * 1000)
    async with run_main_app(path, reading_options={"language": "en"}) as ui:
        await ui.wait_for_text("a-corpus-wi", "1,000 tokens")
        assert ui.screen.splitlines()[0].endswith(" · en")

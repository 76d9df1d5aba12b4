"""Seeded random keys, sent without pauses, crash no screen and delete no stored verdict.

KPQUERY_FUZZ_SEEDS=1:50 runs the seeds in range(1, 50) instead of seed 0, and
KPQUERY_FUZZ_KEYS sets the number of keys per screen.
"""

import os
import random

import pytest
from ui_driver import drive_app

import kpquery
from kpquery.api import Question
from kpquery.api.judging import Judging
from kpquery.tui.app import KpqueryApp, MainScreen
from kpquery.tui.base_app import GuardedPalette
from kpquery.tui.dialogs.concordance import ContextDialog, SampleDialog
from kpquery.tui.dialogs.help import HelpDialog
from kpquery.tui.dialogs.open_corpus import EncodingDialog, OpenCorpusDialog
from kpquery.tui.dialogs.save import ExportDialog, SaveQueryDialog
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.extractor_pane.documents import PhraseDialog
from kpquery.tui.judging.app import JudgingApp
from kpquery.tui.judging.corrections_screen import CorrectionsScreen
from kpquery.tui.judging.hit_screen import HitScreen
from kpquery.tui.judging.rating_screen import RatingReportDialog, RatingScreen
from kpquery.tui.judging.sentence_screen import SentenceScreen
from kpquery.tui.query_pane.history_dialog import HistoryDialog

SEEDS = range(*map(int, os.environ.get("KPQUERY_FUZZ_SEEDS", "0:1").split(":")))
KEYS_PER_SCREEN = int(os.environ.get("KPQUERY_FUZZ_KEYS", "6"))
QUERY, TARGET, JUDGE = ".*s", "plural", "ann"
QUESTION, READING_OPTIONS = Question(QUERY, '".*(s|e)"'), {"target": TARGET}

# No "/" or "~", so that a typed path stays in the temporary directory.
CHARACTERS = 'abehijklmnopqrstuwxy12 .*?+-=[]"(í'
NAVIGATION_KEYS = [
    *("enter", "escape", "tab", "shift+tab", "backspace", "delete", "home", "end"),
    *("up", "down", "left", "right", "pageup", "pagedown", "ctrl+p"),
]
QUIT_KEYS = {"ctrl+q", "ctrl+c"}

# Each route is the keys that lead from the query pane to a screen, and that screen's class.
MAIN_ROUTES = {
    "query": [
        (["alt+o"], ContextDialog),
        ([], MainScreen),
        (["f7"], MainScreen),
        (["f8"], MainScreen),
        (["f1"], HelpDialog),
        (["ctrl+p"], GuardedPalette),
    ],
    "dialogs": [
        (["alt+r"], SampleDialog),
        (["ctrl+y"], ExportDialog),
        (["ctrl+s"], SaveQueryDialog),
        (["ctrl+r"], HistoryDialog),
        (["ctrl+o"], OpenCorpusDialog),
        (["ctrl+o", *"latin.txt", "enter"], EncodingDialog),
    ],
    "judging": [
        (["f9"], HitScreen),
        (["f9", "t"], TextPrompt),
        (["f10"], SentenceScreen),
        (["shift+f9"], CorrectionsScreen),
        (["f2"], MainScreen),
    ],
    # Random keys can change the extractor's options, so each route has its own app.
    "extractor": [(["f2", "enter", "enter"], PhraseDialog)],
    "rating": [(["f2", "f9", "x", "enter"], RatingScreen)],
}


@pytest.fixture
def corpus_path(tmp_path, monkeypatch):
    """Return a two-document corpus, and confine the files that random keys write to `tmp_path`."""
    lines = kpquery.open("abstracts").path.read_text(encoding="utf-8").splitlines()
    (path := tmp_path / "two.jsonl").write_text("\n".join(lines[:2]), encoding="utf-8")
    (output_directory := tmp_path / "nested/output").mkdir(parents=True)
    (output_directory / "latin.txt").write_bytes("Příliš žluťoučký kůň".encode("cp1250"))
    monkeypatch.chdir(output_directory)
    # The palette's Screenshot command writes to the user's download directory.
    monkeypatch.setattr(KpqueryApp, "deliver_screenshot", KpqueryApp.save_screenshot)
    return path


def open_judging(corpus_path):
    return Judging(kpquery.open(corpus_path, target=TARGET))


@pytest.fixture
def judging(corpus_path):
    """Store verdicts before the test and check them after it.

    A key can override a verdict stored earlier, but no key deletes one.
    """
    judging = open_judging(corpus_path)
    hits = judging.hits(QUERY)
    for index in range(3):
        hits.give(index, "right")
    judging.sentences().mark(0, {(0, 1)})
    yield judging
    reopened = open_judging(corpus_path)
    assert all(map(reopened.hits(QUERY).get_verdict, range(3)))
    assert reopened.sentences().get_cases(0) is not None


async def send_random_keys(ui, rng, key_count):
    """Send bursts of keys, half of them from the bindings that are active at the burst's start."""
    while key_count > 0 and ui.app.return_code is None:
        bound_keys = sorted(set(ui.app.active_bindings) - QUIT_KEYS)
        burst_length = min(key_count, rng.randint(2, 8))
        key_groups = rng.choices(
            [bound_keys, NAVIGATION_KEYS, CHARACTERS], weights=[3, 2, 1], k=burst_length
        )
        keys = [rng.choice(key_group) for key_group in key_groups]
        if isinstance(ui.app, JudgingApp) and ui.app.screen is ui.app.judging_screen:
            keys = [key for key in keys if key != "escape"]  # which would quit the app
        await ui.send_keys(*keys)
        key_count -= burst_length


def assert_verdicts_are_stored(sample, get_verdict):
    """Check that reloading `sample` from the workspace changes no verdict."""
    expected = [get_verdict(index) for index in range(len(sample))]
    sample.reload_judgements()
    assert [get_verdict(index) for index in range(len(sample))] == expected


async def restore_query_pane(ui, corpus_path):
    """Undo the effects of random keys on the main screen, which is faster than a new app."""
    main = ui.app.main_screen
    await ui.wait_until_idle()
    while ui.app.screen is not main:
        await ui.press("escape")
    main.minimize()
    if main.corpus.path != corpus_path:
        main.open_corpus(str(corpus_path), READING_OPTIONS)
        await ui.wait_until_idle()
    if not main.query_pane.display:
        await ui.press("f2")
    main.query_pane.set_query(QUESTION)
    main.query_pane.action_focus_input("query")
    await ui.wait_until_idle()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("group", MAIN_ROUTES)
@pytest.mark.usefixtures("judging")
async def test_random_keys_in_the_main_app(corpus_path, group, seed):
    rng = random.Random(f"{group} {seed}")
    size = (160, 50) if seed % 3 == 2 else (80, 24)
    routes = list(MAIN_ROUTES[group])
    while routes:  # the palette's Quit command can end an app early
        app = KpqueryApp(str(corpus_path), READING_OPTIONS, QUESTION)
        async with drive_app(app, size) as ui:
            while routes and app.return_code is None:
                keys, screen_class = routes.pop(0)
                await restore_query_pane(ui, corpus_path)
                await ui.press(*keys)
                assert type(app.screen) is screen_class
                await send_random_keys(ui, rng, KEYS_PER_SCREEN)
                await ui.wait_until_idle()
        assert not app.return_code


@pytest.mark.parametrize("seed", SEEDS)
async def test_random_keys_in_the_hit_screen(judging, seed):
    sample = judging.hits(QUERY)
    async with drive_app(JudgingApp(lambda: HitScreen(judging, sample))) as ui:
        await send_random_keys(ui, random.Random(seed), 3 * KEYS_PER_SCREEN)
    assert_verdicts_are_stored(
        ui.app.judging_screen.sample, ui.app.judging_screen.sample.get_verdict
    )


@pytest.mark.parametrize("seed", SEEDS)
async def test_random_keys_in_the_sentence_screen(judging, seed):
    sample, query = judging.sentences(), judging.corpus.compile_query(QUERY)
    async with drive_app(JudgingApp(lambda: SentenceScreen(judging, sample, query))) as ui:
        await send_random_keys(ui, random.Random(seed), 3 * KEYS_PER_SCREEN)
    assert_verdicts_are_stored(ui.app.judging_screen.sample, ui.app.judging_screen.sample.get_cases)


@pytest.mark.parametrize("seed", SEEDS)
async def test_random_keys_in_the_rating_screen_and_its_results(judging, corpus_path, seed):
    corpus = judging.corpus
    study = judging.study_of([corpus.extract("kea"), corpus.extract()])
    async with drive_app(JudgingApp(lambda: RatingScreen(study, JUDGE))) as ui:
        await ui.press("space", "enter", "enter")
        assert isinstance(ui.app.screen, RatingReportDialog)
        await send_random_keys(ui, random.Random(seed), 3 * KEYS_PER_SCREEN)
    reopened = open_judging(corpus_path)
    stored = reopened.load_study(reopened.study_names[0])
    assert stored.find_next_unfinished(JUDGE) is None
    assert stored.report().ratings == study.report().ratings

"""A crash exits non-zero, and loses no verdict or history entry."""

import sys

import pytest
from textual.app import App
from ui_driver import Driver

import kpquery
from kpquery import cli
from kpquery.api.judging import Judging
from kpquery.tui.app import KpqueryApp


def raise_error():
    raise RuntimeError("injected crash")


@pytest.fixture
def crash_command(monkeypatch, capsys):
    """Run a command headless, press `keys`, and raise in the node that `select_node` returns."""
    run_app = App.run

    def run_command(arguments, keys, select_node=lambda app: app.screen):
        async def press_and_crash(pilot):
            ui = Driver(pilot)
            await ui.wait_until_idle()
            await ui.press(*keys)
            select_node(ui.app).call_later(raise_error)

        monkeypatch.setattr(
            App, "run", lambda app: run_app(app, headless=True, auto_pilot=press_and_crash)
        )
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        with pytest.raises(SystemExit) as exit_info:
            cli.dispatch_command(arguments)
        assert exit_info.value.code == 1
        assert "injected crash" in capsys.readouterr().err

    return run_command


def load_verdicts():
    sample = Judging(kpquery.open("staveni")).hits(".*í")
    return [sample.get_verdict(index) for index in range(3)]


@pytest.mark.parametrize(
    "select_node",
    [lambda app: app, lambda app: app.main_screen, lambda app: app.main_screen.query_pane],
    ids=["app", "screen", "pane"],
)
def test_main_app_crash_keeps_verdicts_and_history(crash_command, select_node):
    keys = ["f9", "y", "n", "escape", "enter", "escape", "ctrl+u", "a"]
    crash_command(["staveni", "--query", ".*í"], keys, select_node)
    assert load_verdicts() == ["right", "wrong", None]
    history = kpquery.open("staveni").history.list_entries()
    assert [entry.question.query for entry in history] == ["a", ".*í"]


def test_judge_crash_keeps_verdicts(crash_command):
    crash_command(["judge", "staveni", ".*í"], ["y", "n"])
    assert load_verdicts() == ["right", "wrong", None]


def test_rate_crash_keeps_ratings(crash_command):
    crash_command(["rate", "abstracts", "--judge", "ann"], ["space", "enter"])
    judging = Judging(kpquery.open("abstracts"))
    study = judging.load_study(judging.study_names[0])
    assert study.is_finished("ann", 0)
    assert study.get_rating("ann", 0, study.shuffle_lists("ann", 0)[0][0])


async def test_quitting_keeps_a_non_zero_return_code():
    app = KpqueryApp("staveni")
    async with app.run_test():
        app.exit(return_code=1)
        await app.action_quit()
    assert app.return_code == 1

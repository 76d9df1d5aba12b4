"""Screens that are dismissed twice or while covered, and callbacks that outlive their screen."""

import threading

from ui_driver import TIMEOUT_SECONDS, run_main_app

from kpquery.api import Corpus
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.workers import ExclusiveWorker


async def test_an_export_that_finishes_under_the_palette_closes_only_its_dialog(
    tmp_path, monkeypatch
):
    release, export = threading.Event(), Corpus.export

    def export_when_released(*arguments, **options):
        release.wait(TIMEOUT_SECONDS)
        return export(*arguments, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Corpus, "export", export_when_released)
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45")
        await ui.send_keys("ctrl+y", "enter", "ctrl+p")
        release.set()
        await ui.wait_until_idle()
        await ui.wait_for_text("Search for commands")
        await ui.press("escape")
        assert ui.app.screen_stack == [ui.app.main_screen]
    assert (tmp_path / "lines.csv").exists()


async def test_only_the_first_dismiss_counts():
    async with run_main_app("staveni") as ui:
        lower, upper, results = TextPrompt("Lower", ""), TextPrompt("Upper", ""), []
        await ui.app.push_screen(lower, results.append)
        await ui.app.push_screen(upper, results.append)
        upper.dismiss("first")
        upper.dismiss("second")
        await ui.wait_until_idle()
        assert results == ["first"]
        assert ui.app.screen is lower


async def test_a_covered_palette_is_dismissed_after_the_screen_above_it():
    async with run_main_app("staveni") as ui:
        await ui.press("ctrl+p")
        palette, dialog = ui.app.screen, TextPrompt("Upper", "")
        await ui.app.push_screen(dialog)
        palette.dismiss()
        assert ui.app.screen is dialog
        await ui.press("escape")
        assert ui.app.screen_stack == [ui.app.main_screen]


async def test_a_worker_result_is_dropped_after_its_screen_is_popped():
    async with run_main_app("staveni") as ui:
        dialog, results = TextPrompt("Dialog", ""), []
        await ui.app.push_screen(dialog)
        worker = ExclusiveWorker(dialog, lambda *progress: results.append(progress))
        finished = threading.Event()

        def report_progress(job):
            job.report_progress("Running", 0.5)
            finished.set()

        def start_and_dismiss():
            worker.start_job(report_progress, results.append, results.append)
            finished.wait(TIMEOUT_SECONDS)
            dialog.dismiss()

        dialog.call_later(start_and_dismiss)
        await ui.wait_until(finished.is_set)
        await ui.wait_until_idle()
        assert results == []


async def test_unmounting_the_owner_cancels_its_job():
    async with run_main_app("staveni") as ui:
        dialog, jobs, release = TextPrompt("Dialog", ""), [], threading.Event()

        def block_until_released(job):
            jobs.append(job)
            release.wait(TIMEOUT_SECONDS)

        await ui.app.push_screen(dialog)
        ExclusiveWorker(dialog).start_job(block_until_released, jobs.append)
        await ui.wait_until(lambda: jobs)
        assert not jobs[0].cancelled
        await ui.press("escape")
        release.set()
        assert jobs[0].cancelled

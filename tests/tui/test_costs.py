"""The work that a keystroke and the start cause, as counts, which do not depend on the machine."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest
from textual.css.stylesheet import Stylesheet
from ui_driver import run_main_app

from kpquery.api import Corpus
from kpquery.tui.base_pane import Pane


@contextmanager
def record_layouts(app):
    layouts, signal = [], app.screen.screen_layout_refresh_signal
    signal.subscribe(app, layouts.append, immediate=True)
    yield layouts
    signal.unsubscribe(app)


def spy_on(cls, name):
    return patch.object(cls, name, autospec=True, side_effect=getattr(cls, name))


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_new_result_needs_no_layout_or_stylesheet(size):
    async with run_main_app("staveni", size, query=".*í") as ui:
        await ui.wait_for_text("TP 45", "95%: P ")
        if ui.app.main_screen.query_pane.browser.is_panel_open:
            await ui.press("alt+p")  # the tests update the side panel without its delay
        await ui.wait_until_idle()
        with record_layouts(ui.app) as layouts, spy_on(Stylesheet, "apply") as apply_styles:
            await ui.type_text("m")
            await ui.wait_for_text("TP 3 ", "1 of 3")
            await ui.type_text("?")
            await ui.wait_for_text("TP 48", "1 of 48")
        assert (len(layouts), apply_styles.call_count) == (0, 0)
        assert (
            ui.app.main_screen.query_pane.concordance.vertical_scrollbar.window_virtual_size == 48
        )


async def test_syntax_error_restyles_only_the_input():
    async with run_main_app("staveni", (120, 24), query=".*í") as ui:
        await ui.wait_for_text("TP 45", "95%: P ")
        await ui.wait_until_idle()
        pane = ui.app.main_screen.query_pane
        with record_layouts(ui.app) as layouts, spy_on(Stylesheet, "apply") as apply_styles:
            await ui.type_text("(")
            await ui.wait_for_text("▲")
        assert not layouts
        restyled = {call.args[1] for call in apply_styles.call_args_list}
        assert {node for node in restyled if node.is_attached and node.id} == {pane.query_input}
        with spy_on(type(pane.concordance), "render_row") as render_row:
            await ui.type_text("m")
        assert not render_row.called


async def test_start_mounts_only_the_visible_pane():
    async with run_main_app("tesis") as ui:
        assert len(ui.app.screen.query(Pane)) == 1
        assert len(ui.app.screen.query("*")) <= 40
        await ui.pilot.click(offset=(20, 0))  # the second tab
        await ui.wait_for_text("Counting keyphrases, k = 10")


async def test_changing_k_scores_only_the_displayed_run():
    async with run_main_app("tesis") as ui:
        await ui.press("f2")
        await ui.wait_for_text("k = 10")
        with spy_on(Corpus, "evaluate") as evaluate, spy_on(Corpus, "compare") as compare:
            await ui.press("minus")
            await ui.wait_for_text("k = 9")
            assert (evaluate.call_count, compare.call_count) == (1, 0)
            await ui.press("f4")
            await ui.wait_for_text("total 12 74 108")
            await ui.press("minus")
            await ui.wait_for_text("total 12 74 96")
            assert compare.call_count == 2

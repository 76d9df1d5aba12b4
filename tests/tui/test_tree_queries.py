from textual import events
from ui_driver import run_main_app


async def test_pasted_request_is_counted_drawn_and_clustered():
    async with run_main_app("sentences") as ui:
        query_input = ui.app.main_screen.query_pane.query_input
        query_input.post_message(events.Paste("pattern { % objects\n  V -[obj]-> O\n} % node=O"))
        await ui.wait_for_text("pattern { V -[obj]-> O } % node=O", "28 hits for O, 28 matches")
        await ui.press("alt+o")
        await ui.wait_for_text("V = left, O = Vienna", "obj PROPN O [Vienna]")
        await ui.press("escape", "alt+l")
        await ui.wait_for_text("Frequencies by word")
        await ui.press("right")
        await ui.wait_for_text("Frequencies by V.form", "3 values in 3 matches")


async def test_label_is_completed():
    async with run_main_app("sentences") as ui:
        await ui.type_text("pattern { V -[advm")
        await ui.wait_for_text("Tab: advmod", "▲")
        await ui.press("tab")
        await ui.wait_for_text("-[advmod")

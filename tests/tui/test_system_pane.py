import polars as pl
from ui_driver import drive_app, run_main_app

from kpquery.tui.app import KpqueryApp
from kpquery.tui.system_pane.request import SystemRequest


def open_demo(**options):
    return drive_app(
        KpqueryApp("sentences", system=SystemRequest("sentences-spacy", options=options))
    )


async def test_most_frequent_confusion_is_found_read_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with open_demo(gold="upos") as ui:
        await ui.wait_for_text("Accuracy 91.85%", "▸NOUN 75 69 13 6", "Errors of NOUN")
        await ui.press("e")
        await ui.wait_for_text("labels.csv")
        await ui.press("enter", "f4")
        await ui.wait_for_text("▸VERB NOUN 11", "Gold VERB, predicted NOUN", "1 of 11")
        await ui.press("f4")
        await ui.wait_for_text("[███11]", "VERB→NOUN", "[floods]")
        await ui.press("right")
        await ui.wait_for_text("Gold VERB, predicted VERB", "1 of 45")
        await ui.press("left", "enter", "enter")
        await ui.wait_for_text("Line 1", "[floods]", "pred.")
    assert pl.read_csv("labels.csv").row(0)[:4] == ("NOUN", 69, 13, 6)


async def test_output_is_opened_in_the_pane_and_its_attributes_can_be_queried():
    async with run_main_app("sentences") as ui:
        await ui.app.main_screen.show_pane("System")
        await ui.wait_for_text("Type the path")
        await ui.type_text("nowhere")
        await ui.press("enter")
        await ui.wait_for_text("✗ nowhere: no such file")
        await ui.press("ctrl+u")
        await ui.type_text("sentences-spacy")
        await ui.press("enter")
        await ui.wait_for_text("F1 77.1%", "Gold entity")
        await ui.press("f4", "f4", "f4", "down")
        await ui.wait_for_text("▸strict incorrect 4", "Incorrect spans, strict", "1 of 4")
        await ui.press("f2", "f2")
        await ui.type_text('[upos="VERB" & pred_upos="NOUN"]')
        await ui.wait_for_text("FP 11")


async def test_ud_metric_and_slice_change_the_score():
    async with open_demo(gold="upos") as ui:
        await ui.wait_for_text("Accuracy 91.85%")
        await ui.press("f4", "f4", "f4", "end", "up", "up", "up", "enter")
        await ui.wait_for_text("Gold LAS", "F1 49.7%")
        await ui.press("ctrl+f")
        await ui.type_text('[deprel="root"]')
        await ui.press("enter")
        await ui.wait_for_text("R 86.4%")
        await ui.press("i")
        await ui.wait_for_text("Score details", "slice:")


async def test_metric_without_labels_lists_its_false_negatives():
    async with open_demo(gold="Words") as ui:
        await ui.wait_for_text("[UD metrics]", "No false negatives")
        await ui.press("enter")
        await ui.wait_for_text("Gold Tokens", "[UD metrics]")

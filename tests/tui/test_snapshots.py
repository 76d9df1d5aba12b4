"""The main screens at 80×24, as plain text. `pytest --snapshot-update` rewrites the files."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from ui_driver import run_main_app

from kpquery.tui.extractor_pane import pane as extractor_pane
from kpquery.tui.query_pane import pane as query_pane
from kpquery.views import comparison


class TextSnapshotExtension(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def text_snapshot(snapshot, monkeypatch):
    # Durations are masked before layout, because their length changes the column widths.
    for module in (extractor_pane, query_pane, comparison):
        monkeypatch.setattr(module, "format_duration", lambda _: "# ms")
    return snapshot.use_extension(TextSnapshotExtension)


@pytest.mark.parametrize(
    "keys",
    [[], ["f7"], ["f1"], ["ctrl+y"]],
    ids=["results", "side_panel", "help", "export_dialog"],
)
async def test_query_pane(text_snapshot, keys):
    async with run_main_app("staveni", query=".*í") as ui:
        await ui.wait_for_text("TP 45", "95%: P ")
        await ui.press(*keys)
        await ui.wait_until_idle()
        assert ui.screen == text_snapshot


async def test_extractor_pane(text_snapshot):
    async with run_main_app("tesis") as ui:
        await ui.press("f2")
        await ui.wait_for_text("95%: P ")
        for view in ("documents", "runs", "curve", "cases"):
            assert ui.screen == text_snapshot(name=view)
            await ui.press("f4")

"""Take the manual's screenshots from the running application: python docs/screenshots.py"""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from ui_driver import run_main_app


async def save_screenshot(file_name, corpus, key, **question):
    async with run_main_app(corpus, (100, 30), **question) as ui:
        await ui.wait_until_idle()
        await ui.press(key)
        await ui.wait_for_text("95%: P ")  # the confidence intervals are computed last
        # Remove the web fonts, so that the SVG loads no external resource.
        svg = re.sub(r"(?s)@font-face \{.*?\}\s*", "", ui.app.export_screenshot())
    Path(__file__).with_name(file_name).write_text(svg, encoding="utf-8")


with tempfile.TemporaryDirectory() as home_directory:
    os.environ["KPQUERY_HOME"] = home_directory
    asyncio.run(save_screenshot("query-pane.svg", "staveni", "f3", query=".*í"))
    asyncio.run(save_screenshot("extractor-pane.svg", "abstracts", "f2"))

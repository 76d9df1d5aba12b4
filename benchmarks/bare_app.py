"""The baseline of keystrokes.py: an input and an echo of it, with Textual's default settings."""

import numpy  # noqa: F401
import polars  # noqa: F401
from textual.app import App
from textual.widgets import Input, Static


class BareApp(App):
    def compose(self):
        yield from (Input(), Static("Ready", markup=False))

    def on_input_changed(self, event):
        self.query_one(Static).update(f"Echo {event.value}")


BareApp().run()

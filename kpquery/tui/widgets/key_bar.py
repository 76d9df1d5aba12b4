"""A footer that never truncates a key, and always shows the keys for help and for quitting."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget

_REQUIRED_ACTIONS = {"show_help", "switch_pane", "app.quit", "dismiss"}


class KeyBar(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"key-bar--key"}
    DEFAULT_CSS = """
    KeyBar {
        dock: bottom;
        height: 1;
        text-wrap: nowrap;
        color: $footer-foreground;
        background: $footer-background;

        & > .key-bar--key { color: $footer-key-foreground; text-style: bold; }
    }
    """

    def __init__(self, *, shows_palette: bool = False) -> None:
        super().__init__()
        self._shows_palette = shows_palette

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self.tooltip = event.style.meta.get("tooltip")

    def render(self) -> Text:
        active_bindings = self.screen.active_bindings
        labels: dict[str, Text] = {}  # by action, which can have several keys
        for _, binding, enabled, _ in active_bindings.values():
            if enabled and binding.show and binding.action not in labels:
                labels[binding.action] = self._format_binding(binding)
        palette_label = Text()
        if self._shows_palette and (palette := active_bindings.get("ctrl+p")):
            palette_label = Text.assemble((" ▏", "dim"), self._format_binding(palette.binding))
        width = self.size.width - palette_label.cell_len
        optional_actions = [action for action in labels if action not in _REQUIRED_ACTIONS]
        while (line := Text(" ").join(labels.values())).cell_len > width and optional_actions:
            del labels[optional_actions.pop()]
        line.align("left", max(width, 0))
        return line + palette_label

    def _format_binding(self, binding: Binding) -> Text:
        key_style = self.get_component_rich_style("key-bar--key")
        key = self.app.get_key_display(binding)
        label = Text.assemble((key, key_style), " ", binding.description)
        tooltip = binding.tooltip or binding.description
        label.stylize(Style.from_meta({"key": binding.key, "tooltip": tooltip}))
        return label

"""The colour themes, their ANSI palettes, and the width breakpoint."""

from typing import Any

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme

STALE_OPACITY = 0.45
MIN_SPLIT_WIDTH = 130  # the terminal columns needed to show two panels side by side

_DARK_THEME = Theme(
    "kpquery-dark",
    primary="#7aa2f7",
    secondary="#7dcfff",
    accent="#e0af68",
    error="#ff7a93",
    success="#9ece6a",
    warning="#e0af68",
    foreground="#d5daf0",
    background="#16181f",
    surface="#1f2330",
    panel="#2a3042",
)
_LIGHT_THEME = Theme(
    "kpquery-light",
    primary="#2456b3",
    secondary="#00687a",
    accent="#8a5a00",
    error="#b3203a",
    success="#2a6e1f",
    warning="#8a5a00",
    foreground="#20242e",
    background="#fbfbf8",
    surface="#eceef3",
    panel="#dde2ec",
    dark=False,
)


def install_themes(app: App[Any]) -> None:
    app.register_theme(_DARK_THEME)
    app.register_theme(_LIGHT_THEME)
    # Assignments would each parse the stylesheet again; setting the theme applies the palettes.
    app.set_reactive(App.ansi_theme_dark, _build_ansi_palette(_DARK_THEME, magenta="#bb9af7"))
    app.set_reactive(App.ansi_theme_light, _build_ansi_palette(_LIGHT_THEME, magenta="#7a3ab8"))
    app.theme = _DARK_THEME.name


def _build_ansi_palette(theme: Theme, magenta: str) -> TerminalTheme:
    red, green, yellow, blue = theme.error, theme.success, theme.warning, theme.primary
    colours = (theme.panel, red, green, yellow, blue, magenta, theme.secondary, theme.foreground)
    background, *palette = (Color.parse(str(code)).rgb for code in (theme.background, *colours))
    return TerminalTheme(background, palette[-1], palette)

"""Shared text styles and formats of the terminal output."""

from rich.text import Text

from kpquery.options import Cell
from kpquery.scoring.result_tables import CELL_COLOURS
from kpquery.util.strings import escape_controls

CELL_NAMES = {
    Cell.TP: "true positives",
    Cell.FP: "false positives",
    Cell.FN: "false negatives",
    Cell.TN: "true negatives",
}


def get_case_colour(cell: Cell | None) -> str:
    """Return the colour of the cases in `cell`, or of unscored hits if it is None."""
    return CELL_COLOURS[cell] if cell else "cyan"


def render_plain(text: str, style: str = "") -> Text:
    """Return untrusted `text` with control characters escaped and markup not interpreted."""
    return Text(escape_controls(text), style)


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def render_bar(fraction: float | None, width: int, style: str) -> Text:
    filled_width = round((fraction or 0) * width)
    return Text.assemble(("━" * filled_width, style), ("─" * (width - filled_width), "dim"))

"""Border labels. Textual repaints a whole widget on each assignment, even of an equal label."""

from rich.text import Text
from textual.content import Content
from textual.widget import Widget


def set_border_title(widget: Widget, title: str | Text) -> None:
    if (content := _to_content(title)).markup != (widget.border_title or ""):
        widget.border_title = content


def set_border_subtitle(widget: Widget, subtitle: str | Text) -> None:
    if (content := _to_content(subtitle)).markup != (widget.border_subtitle or ""):
        widget.border_subtitle = content


def _to_content(label: str | Text) -> Content:
    return Content(label) if isinstance(label, str) else Content.from_rich_text(label)

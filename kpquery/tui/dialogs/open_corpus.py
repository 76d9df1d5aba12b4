"""The dialogs that choose a corpus and its encoding."""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from kpquery.api import EncodingError, list_named_corpora
from kpquery.tui.dialogs.base import Dialog
from kpquery.tui.widgets.controls import FormField
from kpquery.util.strings import escape_controls
from kpquery.views.formatting import render_plain

_ENCODING_DESCRIPTIONS = {
    "windows-1252": "Western European, Latin-1",
    "windows-1250": "Central European, Windows",
    "iso-8859-2": "Central European, Latin-2",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1256": "Arabic",
    "gb18030": "Chinese",
    "shift_jis": "Japanese",
}
_OPTION_PLACEHOLDERS = {
    "language": "from the files, else detected from the text",
    "encoding": "utf-8",
    "columns": "from the file; such as word,lemma,tag",
}


class PathSuggester(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        directory, separator, prefix = value.rpartition("/")
        try:
            paths = sorted(Path(directory + separator).expanduser().iterdir())
        except OSError, RuntimeError, ValueError:
            return None
        for path in paths:
            if prefix and path.name.startswith(prefix):
                suffix = "/" if path.is_dir() else ""
                return escape_controls(directory + separator + path.name + suffix)
        return None


class OpenCorpusDialog(Dialog[tuple[str, dict[str, str]]]):
    """Returns the corpus name or path, and the reading options."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next", show=False)]

    heading = "Open a corpus"

    def compose_content(self) -> ComposeResult:
        suggester = PathSuggester(use_cache=False, case_sensitive=True)
        yield Input(placeholder="File or directory; → completes it", suggester=suggester, id="path")
        options = (Option(render_plain(name), name) for name in list_named_corpora())
        yield OptionList(*options, compact=True)
        for name, placeholder in _OPTION_PLACEHOLDERS.items():
            control = Input(placeholder=placeholder, compact=True, id=name)
            yield FormField(name.capitalize(), control)

    @on(Input.Submitted)
    def _submit_path(self) -> None:
        # Terminals quote the path of a dropped file.
        if path := self.query_one("#path", Input).value.strip().strip("'\""):
            self._dismiss_with_options(path)

    @on(OptionList.OptionSelected)
    def _submit_name(self, event: OptionList.OptionSelected) -> None:
        self._dismiss_with_options(event.option.id or "")

    def _dismiss_with_options(self, source: str) -> None:
        values = {str(control.id): control.value.strip() for control in self.query(Input)}
        options = {name: values[name] for name in _OPTION_PLACEHOLDERS if values[name]}
        self.dismiss((source, options))


class EncodingDialog(Dialog[str]):
    """Returns a PATTERN=ENCODING value for `--encoding` that matches the undecodable file."""

    heading = "Choose an encoding"

    def __init__(self, error: EncodingError) -> None:
        super().__init__()
        self._error = error

    def compose_content(self) -> ComposeResult:
        error = self._error
        prompt = f"{error.file}, line {error.line}: {error.cause}. Read {error.pattern} as:"
        yield Static(render_plain(prompt))
        options = (
            Option(Text.assemble(f"{name:14}", (description, "dim")), name)
            for name, description in _ENCODING_DESCRIPTIONS.items()
        )
        yield OptionList(*options, compact=True)

    @on(OptionList.OptionSelected)
    def _submit_encoding(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(f"{self._error.pattern}={event.option.id}")

"""The dialogs that save a query or export a file under a name that the user enters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, OptionList, Static

from kpquery.api import Corpus, Exportable, Question, SavedQueries
from kpquery.errors import AlreadyExistsError, KpqueryError
from kpquery.jobs import Job
from kpquery.tui.dialogs.base import Dialog
from kpquery.tui.notifications import notify_info
from kpquery.tui.widgets.controls import SubmitInput
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.formatting import render_plain
from kpquery.views.history import describe_query


class SaveDialog(Dialog[None]):
    """Prompts for a name and saves under it. Overwriting an existing name takes a second Enter."""

    AUTO_FOCUS = "Input"

    def __init__(self, default_name: str, placeholder: str, message: str) -> None:
        super().__init__()
        self._name_input = SubmitInput(default_name, placeholder, select_on_focus=False)
        self._message = Static(render_plain(message, "dim"))
        self._worker, self._conflicting_name = ExclusiveWorker(self), ""

    def compose_content(self) -> ComposeResult:
        yield from (self._name_input, self._message)

    def create_save_task(self, name: str, overwrite: bool) -> Callable[[Job], str]:
        """Return a task that saves under `name` and returns the confirmation message."""
        raise NotImplementedError

    @on(Input.Submitted)
    def _start_saving(self) -> None:
        def confirm_and_dismiss(message: str) -> None:
            notify_info(self, message)
            self.dismiss()

        def show_error(error: KpqueryError) -> None:
            self._conflicting_name, message = "", str(error)
            if isinstance(error, AlreadyExistsError):
                self._conflicting_name, message = name, f"{error.description}. Enter replaces it."
            self._message.update(render_plain(message, "red"))

        if (name := self._name_input.value.strip()) and not self._worker.is_running:
            self._message.update(render_plain("Writing…", "dim"))
            task = self.create_save_task(name, name == self._conflicting_name)
            self._worker.start_job(task, confirm_and_dismiss, show_error)


class SaveQueryDialog(SaveDialog):
    heading = "Save the query"

    def __init__(self, question: Question) -> None:
        super().__init__("", "Query name", describe_query(question))
        self._question = question

    def create_save_task(self, name: str, overwrite: bool) -> Callable[[Job], str]:
        def save_query(_: Job) -> str:
            SavedQueries().save(name, self._question, overwrite=overwrite)
            return f"Saved {name}. Ctrl+R lists saved queries."

        return save_query


@dataclass(frozen=True, slots=True)
class ExportOption:
    default_file_name: str
    build_content: Callable[[Job], Exportable]


class ExportDialog(SaveDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move_highlight(-1)", show=False, priority=True),
        Binding("down", "move_highlight(1)", "Select", key_display="↑↓", priority=True),
    ]

    heading = "Export"

    def __init__(self, corpus: Corpus, options_by_label: Mapping[str, ExportOption]) -> None:
        self._corpus, self._options = corpus, list(options_by_label.values())
        self._selected_option = self._options[0]
        message = "Table formats: .csv, .tsv, .jsonl or .xlsx."
        super().__init__(self._selected_option.default_file_name, "Output file", message)
        self._option_list = OptionList(*map(render_plain, options_by_label), compact=True)
        self._option_list.can_focus = False

    def compose_content(self) -> ComposeResult:
        yield from (self._option_list, *super().compose_content())

    def action_move_highlight(self, delta: int) -> None:
        index = self._option_list.highlighted or 0
        self._option_list.highlighted = (index + delta) % len(self._options)

    @on(OptionList.OptionHighlighted)
    def _select_option(self, event: OptionList.OptionHighlighted) -> None:
        option = self._options[event.option_index]
        if self._name_input.value == self._selected_option.default_file_name:
            self._name_input.value = option.default_file_name
            self._name_input.action_end()
        self._selected_option = option

    def create_save_task(self, name: str, overwrite: bool) -> Callable[[Job], str]:
        option = self._selected_option

        def write_file(job: Job) -> str:
            self._corpus.export(option.build_content(job), name, overwrite=overwrite)
            return f"Wrote {Path(name).expanduser().absolute()}"

        return write_file

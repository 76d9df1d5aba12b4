"""The screen for blind rating. Nothing on it reveals which run produced a list."""

from string import ascii_uppercase
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from kpquery.api import ImportSummary, Study
from kpquery.tui.cycling import get_next_item
from kpquery.tui.dialogs.base import TextDialog
from kpquery.tui.judging.base_screen import SpreadsheetScreen
from kpquery.tui.notifications import report_errors
from kpquery.tui.widgets.line_list import CallbackList
from kpquery.views.formatting import render_plain
from kpquery.views.judging import render_rating_report


class PhraseChecklist(CallbackList, can_focus=False):
    """The screen handles every key, so that Enter cannot be processed before an earlier Space."""

    def __init__(self, list_index: int) -> None:
        super().__init__(self._render_phrase)
        self.border_title = f"List {ascii_uppercase[list_index % len(ascii_uppercase)]}"
        self.empty_text = "No phrases"
        self.phrases: list[str] = []
        self.checked: set[str] = set()

    def _render_phrase(self, index: int, _width: int) -> Text:
        phrase = self.phrases[index]
        checkbox, style = ("[✓]", "bold green") if phrase in self.checked else ("[ ]", "")
        return render_plain(f"{checkbox} {phrase}", style)


class RatingReportDialog(TextDialog):
    DEFAULT_CSS = "RatingReportDialog VerticalScroll { height: auto; max-height: 90vh; }"


class RatingScreen(SpreadsheetScreen):
    DEFAULT_CSS = """
    RatingScreen {
        #document.panel { height: 1fr; max-height: 21; }
        #document Static { max-width: 120; }
        #phrase { height: 1; padding: 0 2; color: $foreground 65%; }
        #lists { max-height: 55%; }
        PhraseChecklist { width: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_phrase", "Relevant", tooltip="Check or uncheck this phrase"),
        Binding("enter", "finish_document", "Done", tooltip="Rate unchecked phrases as irrelevant"),
        Binding("p,backspace", "previous_document", "Previous", tooltip="Go back one document"),
        Binding("e", "export_sheet", "Export", tooltip="Write this judge's sheet"),
        Binding("i", "import_sheet", "Import", tooltip="Store the ratings of a filled-in sheet"),
        Binding("escape", "dismiss", "Close", tooltip="Stop rating; every rating is saved"),
        Binding("up,k", "move_cursor(-1)", show=False),
        Binding("down,j", "move_cursor(1)", show=False),
        Binding("left,h,shift+tab", "cycle_list(-1)", show=False),
        Binding("right,l,tab", "cycle_list(1)", show=False),
        Binding("pageup", "scroll_document(-1)", show=False),
        Binding("pagedown", "scroll_document(1)", show=False),
    ]

    def __init__(self, study: Study, judge: str) -> None:
        super().__init__()
        self._study, self._judge, self._document_index = study, study.resolve_judge(judge), 0
        self._text, self._phrase_label = Static(), Static(id="phrase")
        self._document = VerticalScroll(self._text, id="document", classes="panel", can_focus=False)
        self._checklists = [PhraseChecklist(index) for index in range(len(study.design.signatures))]
        self._active_list = self._checklists[0]

    def compose_content(self) -> ComposeResult:
        yield from (self._document, Horizontal(*self._checklists, id="lists"), self._phrase_label)

    def on_mount(self) -> None:
        handouts = self._study.handouts
        lengths = (len(phrases) for handout in handouts for phrases in handout.phrase_lists)
        self.query_one("#lists").styles.height = max(2, *lengths) + 2
        self._document.border_subtitle = "PgUp PgDn"
        self._show_next_unrated(0)

    def action_toggle_phrase(self) -> None:
        if (checklist := self._active_list).phrases:
            with report_errors(self):
                phrase = checklist.phrases[checklist.cursor]
                # An unchecked phrase is unrated (None) until its document is finished.
                is_finished = self._study.is_finished(self._judge, self._document_index)
                default = False if is_finished else None
                self._store_ratings({phrase: default if phrase in checklist.checked else True})

    def action_finish_document(self) -> None:
        handout, checked = self._study.handouts[self._document_index], self._active_list.checked
        with report_errors(self):
            self._store_ratings({phrase: phrase in checked for phrase in handout.phrases})
            self._show_next_unrated(self._document_index + 1)

    def action_previous_document(self) -> None:
        self._show_document(max(0, self._document_index - 1))

    def action_scroll_document(self, page_delta: int) -> None:
        page_height = max(1, self._document.size.height - 1)
        self._document.scroll_relative(y=page_delta * page_height, animate=False)

    def export_sheet(self, path: str) -> int:
        return self._study.export_sheet(path, self._judge)

    def import_sheet(self, path: str) -> ImportSummary:
        import_summary = self._study.import_sheets(path)
        self._show_next_unrated(self._document_index)
        return import_summary

    def action_move_cursor(self, row_delta: int) -> None:
        self._active_list.action_move(row_delta)
        self._activate_list(self._active_list)

    def action_cycle_list(self, index_delta: int) -> None:
        self._activate_list(get_next_item(self._checklists, self._active_list, index_delta))

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, PhraseChecklist):
            self._activate_list(event.widget)
            if event.get_content_offset(event.widget) and event.chain > 1:
                self.action_toggle_phrase()

    def _activate_list(self, active: PhraseChecklist) -> None:
        self._active_list = active
        for checklist in self._checklists:
            checklist.set_class(checklist is active, "current")
        # Repeat the phrase in full, because a narrow list truncates it.
        phrase = active.phrases[active.cursor] if active.phrases else ""
        self._phrase_label.update(render_plain(phrase))

    def _show_next_unrated(self, start_index: int) -> None:
        index = self._study.find_next_unfinished(self._judge, start_index)
        self._show_document(self._document_index if index is None else index)
        if index is None:
            report = render_rating_report(self._study)
            self.app.push_screen(RatingReportDialog("Every document is rated", report))

    def _store_ratings(self, ratings: dict[str, bool | None]) -> None:
        self._study.rate(self._judge, self._document_index, ratings)
        self._show_ratings()

    def _show_document(self, index: int) -> None:
        self._document_index, handout = index, self._study.handouts[index]
        header = [render_plain(handout.title, "bold")] if handout.title else []
        if handout.keywords:
            keywords = render_plain("; ".join(handout.keywords), "cyan")
            header.append(Text.assemble(("Keywords  ", "dim"), keywords))
        body = render_plain(handout.excerpt)
        self._text.update(Group(*header, "", body) if header else body)
        self._document.border_title = render_plain(handout.name)
        self._document.scroll_home(animate=False)
        phrase_lists = self._study.shuffle_lists(self._judge, index)
        for checklist, phrases in zip(self._checklists, phrase_lists, strict=True):
            checklist.phrases = phrases
            checklist.reset_rows(len(phrases))
        self._show_ratings()
        self._activate_list(self._checklists[0])

    def _show_ratings(self) -> None:
        study, judge, index = self._study, self._judge, self._document_index
        phrases = study.handouts[index].phrases
        checked = {phrase for phrase in phrases if study.get_rating(judge, index, phrase)}
        for checklist in self._checklists:
            checklist.checked = checked
            checklist.refresh()
        progress = f"document {index + 1:,} of {len(study.handouts):,}"
        state = "done" if study.is_finished(judge, index) else ""
        self.set_heading("Mark the relevant phrases", judge, progress, state)

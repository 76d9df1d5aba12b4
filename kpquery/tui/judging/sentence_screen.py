"""The screen for marking every true case in a sentence. Hits are hidden to avoid bias."""

from typing import ClassVar

from rich.console import Group
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import clamp
from textual.widget import Widget

from kpquery.api import Corpus, Judging, Query, SentenceSample, Span
from kpquery.jobs import Job
from kpquery.tui.judging.sample_screen import COMMON_BINDINGS, SampleScreen
from kpquery.tui.notifications import report_errors
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import escape_controls
from kpquery.views.judging import (
    render_bracketed_words,
    render_judged_measures,
    render_sentence_progress,
)

_MAX_ROW_WORDS = 120


class SentenceEditor(Widget):
    """Words with a cursor. Edits to `cases` are unsaved until the screen stores them."""

    def __init__(self) -> None:
        super().__init__(id="sentence", classes="panel current")
        self.words: list[str] = []
        self.cases: set[Span] = set()
        self.cursor = 0

    def render(self) -> Text:
        rows, row_width, cursor_row = [Text()], 0, 0
        for index, word in enumerate(render_bracketed_words(self.words, self.cases)):
            if row_width and row_width + word.cell_len > self.size.width:
                rows, row_width = [*rows, Text()], 0
            word.stylize(Style(reverse=index == self.cursor, meta={"word_index": index}))
            rows[-1].append(" " if row_width else "").append(word)
            row_width += word.cell_len + 1
            if index == self.cursor:
                cursor_row = len(rows) - 1
        first_row = max(0, min(cursor_row - self.size.height // 2, len(rows) - self.size.height))
        return Text("\n").join(rows[first_row : first_row + self.size.height])

    def toggle_case(self) -> None:
        self.cases ^= {self._get_cursor_span()}

    def resize_case(self, word_delta: int) -> None:
        """Move the current case's end by `word_delta`, and delete the cases that it overlaps."""
        start, end = self._get_cursor_span()
        max_end = end + max(word_delta, 0)
        self.cases -= {case for case in self.cases if case[1] > start and case[0] < max_end}
        end = clamp(end + word_delta, start + 1, len(self.words))
        self.cases.add((start, end))
        self.cursor = end - 1

    def _get_cursor_span(self) -> Span:
        """Return the case that contains the cursor or, if none does, the cursor's word."""
        cases = (case for case in self.cases if case[0] <= self.cursor < case[1])
        return next(cases, (self.cursor, self.cursor + 1))


class SentenceScreen(SampleScreen[SentenceSample]):
    DEFAULT_CSS = "SentenceScreen #sentence { height: 7; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_case", "Case", tooltip="Mark or unmark this word as a case"),
        Binding("plus,equals_sign,shift+right", "resize_case(1)", "Longer", tooltip="Add a word"),
        Binding("minus,shift+left", "resize_case(-1)", "Shorter", False, tooltip="Remove a word"),
        Binding("enter", "save_cases", "Done", tooltip="Every case in this sentence is marked"),
        Binding("left,h", "move_word(-1)", show=False),
        Binding("right,l", "move_word(1)", show=False),
        Binding("ctrl+left,b", "move_word(-5)", show=False),
        Binding("ctrl+right,w", "move_word(5)", show=False),
        Binding("home", "move_word(-1000000000)", show=False),
        Binding("end", "move_word(1000000000)", show=False),
        *COMMON_BINDINGS,
    ]

    def __init__(
        self, judging: Judging[Corpus], sample: SentenceSample, query: Query | None
    ) -> None:
        self._editor = SentenceEditor()
        super().__init__(judging, sample, self._editor)
        self._scored_query, self._scoring_worker = query, ExclusiveWorker(self)
        self._editor_index: int | None = None  # of the sentence that `_editor` holds
        self._drafts: dict[int, set[Span]] = {}
        self._measures: list[Text] = []

    def redraw_sample(self, job: Job) -> SentenceSample:
        size, seed, judge = self.sample.size, self.sample.requested_seed, self.sample.judge
        return self.judging.sentences(self._scored_query, size=size, seed=seed, judge=judge)

    def load_sample(self, sample: SentenceSample) -> None:
        self._drafts, self._editor_index, self._measures = {}, None, []
        self.set_heading("Mark every case", sample.scope_description, sample.judge)
        super().load_sample(sample)

    def on_click(self, event: events.Click) -> None:
        if (word_index := event.style.meta.get("word_index")) is not None:
            self._editor.cursor = word_index
            self.action_toggle_case()

    def render_item(self, index: int, width: int) -> Text:
        cases = self.sample.get_cases(index)
        words = render_bracketed_words(self.sample.get_words(index), cases or ())[:_MAX_ROW_WORDS]
        count = ("  · ", "dim") if cases is None else (f"{len(cases):3} ", "green" if cases else "")
        return Text.assemble((f"{index + 1:4}", "dim"), count, " ", Text(" ").join(words))

    def show_summary(self) -> None:
        if (query := self._scored_query) and self.sample.counted_sentences:
            self._show_measures(self._measures)
            self.summary.border_subtitle = Text(escape_controls(query.text))
            corpus, gold = self.judging.corpus, self.sample.gold_name
            self._scoring_worker.start_job(
                lambda job: list(render_judged_measures(corpus.evaluate(query, gold, job=job))),
                self._show_measures,
            )
        else:
            self._scoring_worker.cancel_job()
            self._show_measures([])

    def show_item(self, index: int) -> None:
        editor, stored_cases = self._editor, self.sample.get_cases(index)
        if index != self._editor_index:
            editor.words, editor.cursor, self._editor_index = self.sample.get_words(index), 0, index
        editor.cases = self._drafts.get(index, set(stored_cases or ()))
        is_saved = stored_cases is not None and editor.cases == set(stored_cases)
        state = "saved" if is_saved else "mark every case, then Enter saves"
        editor.border_title = f"Sentence {index + 1}: {state}"
        editor.border_subtitle = f"← → word {editor.cursor + 1} of {len(editor.words)}"
        editor.refresh()

    def action_move_word(self, word_delta: int) -> None:
        editor = self._editor
        editor.cursor = clamp(editor.cursor + word_delta, 0, len(editor.words) - 1)
        self.show_item(self.sample_list.cursor)

    def action_toggle_case(self) -> None:
        self._editor.toggle_case()
        self._update_draft()

    def action_resize_case(self, word_delta: int) -> None:
        self._editor.resize_case(word_delta)
        self._update_draft()

    def action_save_cases(self) -> None:
        with report_errors(self):
            self.sample.mark(self.sample_list.cursor, self._editor.cases)
            self.select_next_unjudged()

    def _update_draft(self) -> None:
        self._drafts[self.sample_list.cursor] = self._editor.cases
        self.show_item(self.sample_list.cursor)

    def _show_measures(self, measures: list[Text]) -> None:
        self._measures = measures
        self.summary.update(Group(*render_sentence_progress(self.sample), *measures))
        self.call_after_refresh(self.sample_list.action_move, 0)

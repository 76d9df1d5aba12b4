"""The screen for judging a sample of hits, with one keystroke per verdict."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Static

from kpquery.api import DEFAULT_MARGIN, Corpus, HitSample, Judging
from kpquery.jobs import Job
from kpquery.tui.judging.sample_screen import COMMON_BINDINGS, SampleScreen
from kpquery.tui.notifications import notify_info, report_errors
from kpquery.views.concordance import ConcordanceLine, build_concordance_lines
from kpquery.views.judging import VERDICT_MARKERS, render_estimate, render_judged_matches

_MARGINS_OF_ERROR = (0.1, 0.05, 0.03, 0.02, 0.01)
_PAGE_SIZE = 50
_CONTEXT_TOKENS = 60
_HIT_VIEW_HEIGHT = 5
_MAX_BAR_WIDTH = 60


class HitScreen(SampleScreen[HitSample]):
    DEFAULT_CSS = f"HitScreen #hit {{ height: {_HIT_VIEW_HEIGHT + 2}; }}"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "judge_hit('right')", "Right", tooltip="This hit is a true case"),
        Binding("n,N", "judge_hit('wrong')", "Wrong", tooltip="This hit is not a true case"),
        Binding("question_mark,s", "judge_hit('unsure')", "Unsure", tooltip="This hit is unclear"),
        Binding("m", "next_margin", "Margin", tooltip="Select the next margin of error"),
        *COMMON_BINDINGS,
    ]

    def __init__(
        self, judging: Judging[Corpus], sample: HitSample, margin: float = DEFAULT_MARGIN
    ) -> None:
        self._hit_view = Static(id="hit", classes="panel current")
        super().__init__(judging, sample, self._hit_view)
        self.sample_list.empty_text = "The query has no hits"
        self._margin = margin
        self._page_cache: dict[int, list[ConcordanceLine]] = {}
        self._matches_note: Text | None = None  # how many judged spans the query matches
        self._locked_index: int | None = None  # an extra keystroke must not change the last verdict

    def redraw_sample(self, job: Job) -> HitSample:
        query, where, judge = self.sample.query, self.sample.where, self.sample.judge
        size, seed = self.sample.size, self.sample.requested_seed
        return self.judging.hits(query, where=where, size=size, seed=seed, judge=judge, job=job)

    def load_sample(self, sample: HitSample) -> None:
        self._page_cache = {}
        scope = sample.scope_description if sample.target else "no target: only for this query"
        self.set_heading("Judge hits", scope, sample.judge, sample.query.text, sample.where or "")
        self._matches_note = (
            render_judged_matches(sample.count_judged_matches()) if sample.excluded_count else None
        )
        super().load_sample(sample)

    def render_item(self, index: int, width: int) -> Text:
        symbol, style = VERDICT_MARKERS[self.sample.get_verdict(index)]
        text = self._get_line(index).render_text(width - 7, "cyan" if style == "dim" else style, 0)
        return Text.assemble((f"{index + 1:4} ", "dim"), (f"{symbol} ", f"bold {style}"), text)

    def show_summary(self) -> None:
        bar_width = max(0, min(self.size.width - 53, _MAX_BAR_WIDTH))
        self.summary.update(Group(*render_estimate(self.sample.estimate, self._margin, bar_width)))
        self.summary.border_subtitle = self._matches_note

    def show_item(self, index: int) -> None:
        line = self._get_line(index)
        max_length = max(20, ((self.size.width - 16) * _HIT_VIEW_HEIGHT - len(line.match)) // 2)
        left = f"{line.left} " if line.left else ""
        if len(line.left) > max_length:
            left = f"… {line.left[-max_length:].partition(' ')[2]} "
        match = (f"[{line.match}]", "bold reverse cyan")
        self._hit_view.update(Text.assemble(left, match, " ", line.right))
        verdict = self.sample.get_verdict(index) or "is it a true case?"
        suffix = (
            " · the sample is finished" if self.sample.find_next_unjudged(index) is None else ""
        )
        self._hit_view.border_title = f"Line {index + 1}: {verdict}{suffix}"
        self._hit_view.border_subtitle = Text(line.label)

    def action_judge_hit(self, verdict: str) -> None:
        with report_errors(self):
            if self._locked_index == self.sample_list.cursor:
                notify_info(self, "The sample is finished. Use ↑ or ↓ to change a verdict.")
            elif len(self.sample):
                self.sample.give(self.sample_list.cursor, verdict)
                self._matches_note = None  # its counts exclude the new verdict
                self.select_next_unjudged()
                if self.sample.find_next_unjudged() is None:
                    self._locked_index = self.sample_list.cursor

    def select_item(self, index: int | None) -> None:
        super().select_item(index)
        self._locked_index = self.sample_list.cursor if index is None and len(self.sample) else None

    def action_move_cursor(self, row_delta: int) -> None:
        self._locked_index = None
        super().action_move_cursor(row_delta)

    def action_next_margin(self) -> None:
        smaller_margins = (margin for margin in _MARGINS_OF_ERROR if margin < self._margin)
        self._margin = next(smaller_margins, _MARGINS_OF_ERROR[0])
        self.show_summary()

    def _get_line(self, index: int) -> ConcordanceLine:
        page_index, index_in_page = divmod(index, _PAGE_SIZE)
        if page_index not in self._page_cache:
            cases = self.sample.lines[page_index * _PAGE_SIZE :][:_PAGE_SIZE]
            self._page_cache[page_index] = build_concordance_lines(cases, _CONTEXT_TOKENS)
        return self._page_cache[page_index][index_in_page]

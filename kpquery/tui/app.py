"""The main application: one corpus, and panes that are mounted on first use."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Input

import kpquery
from kpquery.api import Corpus, EncodingError, Question, get_split
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.tui.base_app import BaseApp
from kpquery.tui.base_pane import Pane
from kpquery.tui.concordance import Concordance
from kpquery.tui.cycling import get_next_item
from kpquery.tui.judging.controller import JudgingController
from kpquery.tui.notifications import notify_error, notify_info
from kpquery.tui.query_pane.pane import QueryPane
from kpquery.tui.theme import MIN_SPLIT_WIDTH
from kpquery.tui.widgets.header import HeaderBar
from kpquery.tui.widgets.key_bar import KeyBar
from kpquery.tui.workers import ExclusiveWorker
from kpquery.util.strings import format_count
from kpquery.views.formatting import render_bar, render_plain
lazy from kpquery.tui.dialogs.base import open_dialog
lazy from kpquery.tui.dialogs.help import HelpDialog
lazy from kpquery.tui.dialogs.open_corpus import EncodingDialog, OpenCorpusDialog
lazy from kpquery.tui.extractor_pane.pane import ExtractorPane
lazy from kpquery.tui.rules_pane.pane import RulesPane
lazy from kpquery.tui.rules_pane.rule_table import RuleTable
lazy from kpquery.tui.split_controller import SplitController
lazy from kpquery.tui.system_pane.pane import SystemPane
lazy from kpquery.tui.system_pane.request import SystemRequest

_MAX_FIRST_FRAME_DELAY_SECONDS = 1.0
_MIN_NAME_WIDTH = 12


class MainScreen(Screen[None]):
    BLANK = True
    AUTO_FOCUS = "#query"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (MIN_SPLIT_WIDTH, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "show_help", "Help", tooltip="Help: queries, gold and keys"),
        Binding("f2", "switch_pane", "Pane", tooltip="Switch to the next pane"),
        Binding("f9", "start_judging", "Judge", tooltip="Judge sampled hits, or rate runs blind"),
        Binding("f10", "mark_sentences", "Mark cases in random sentences, for recall", show=False),
        Binding("ctrl+n", "correct_gold", "Correct the gold for the selected line", show=False),
        Binding("shift+f9", "list_corrections", "List, disable or export corrections", show=False),
        Binding("alt+a", "add_rule", "Add the query to the rule set", show=False),
        Binding("alt+h", "choose_split", "Hold out a test part of the corpus", show=False),
        Binding("alt+t", "show_test_score", "Score on the test part", show=False),
        Binding("ctrl+o", "choose_corpus", "Open", tooltip="Open another corpus"),
        Binding("ctrl+q", "app.quit", "Quit", priority=True),
    ]

    def __init__(
        self,
        source: str,
        reading_options: dict[str, Any],
        question: Question,
        model: str | None,
        system: SystemRequest | None,
        rules: str | None,
    ) -> None:
        super().__init__()
        self.corpus: Corpus | None = None
        self._open_arguments = (source, reading_options)
        # By tab title. A pane is imported, created and mounted when it is first shown.
        self._pane_factories: dict[str, Callable[[], Pane]] = {
            "Query": lambda: QueryPane(question),
            "Extractor": lambda: ExtractorPane(model),
            "System": lambda: SystemPane(system or SystemRequest(), self._add_predictions),
            "Rules": lambda: RulesPane(self.query_pane, rules),
        }
        self._first_title = "System" if system else rules and "Rules"
        self._panes: dict[str, Pane] = {}
        self._pane_lock = asyncio.Lock()
        self._header = HeaderBar(list(self._pane_factories))
        self._startup_batch: ExitStack | None = None
        self._open_worker = ExclusiveWorker(self, self._show_progress)
        self._judging_controller = JudgingController(self)

    def compose(self) -> ComposeResult:
        # Textual sets the breakpoint's class only after a first layout, and then restyles.
        self.add_class(
            "-wide" if self.app.size.width >= MIN_SPLIT_WIDTH else "-narrow", update=False
        )
        self._header.active_title = title = next(iter(self._pane_factories))
        self._panes[title] = self._pane_factories[title]()
        yield from (self._header, self._panes[title], KeyBar(shows_palette=True))

    async def on_mount(self) -> None:
        # Draw nothing until there is a result or progress: a dozen frames of empty widgets would
        # delay the result, and flicker.
        self._startup_batch = ExitStack()
        self._startup_batch.enter_context(self.app.batch_update())
        self.set_timer(_MAX_FIRST_FRAME_DELAY_SECONDS, self._draw_first_frame)
        if self._first_title:
            await self.show_pane(self._first_title)
        self.open_corpus(*self._open_arguments)

    def on_resize(self, event: events.Resize) -> None:
        # In a batch, Textual does not merge queued resizes, and two sizes would alternate forever.
        if event.size != self.size:
            self._draw_first_frame()

    @on(QueryPane.ResultShown)
    def _draw_first_frame(self) -> None:
        if batch := self._startup_batch:
            self._startup_batch = None
            batch.close()
            self.app.screen.refresh(layout=True)

    @property
    def query_pane(self) -> QueryPane:
        return self.query_one(QueryPane)

    async def show_pane(self, title: str) -> None:
        """Display the pane `title` and focus it. On first use, mount it and give it the corpus."""
        self._draw_first_frame()
        async with self._pane_lock:  # a key and a click are handled in different tasks
            if title not in self._panes:
                pane = self._pane_factories[title]()
                pane.display, pane.split = False, self._split
                await self.mount(pane)
                self._panes[title] = pane
                if self.corpus is not None:
                    pane.set_corpus(self.corpus)
            self._active_pane.display = False
            self._header.active_title = title
            self._active_pane.display = True
            self._apply_split()
            self._active_pane.handle_activation()

    def open_corpus(self, source: str, reading_options: dict[str, Any]) -> None:
        """Open `source`, a corpus name or path. After a decoding error, prompt for an encoding."""

        def load_corpus(job: Job) -> Corpus:
            corpus = kpquery.open(source, **reading_options, job=job)
            corpus.info()  # fills the caches that the panes read on the UI thread
            return corpus

        def retry_with_encoding(error: EncodingError, encoding: str | None) -> None:
            previous = reading_options.get("encoding") or ()
            encodings = [previous] if isinstance(previous, str) else previous
            if encoding:
                self.open_corpus(source, reading_options | {"encoding": (*encodings, encoding)})
            else:
                self._report_open_error(error)

        def handle_error(error: KpqueryError) -> None:
            self._draw_first_frame()
            if isinstance(error, EncodingError):
                self.app.push_screen(EncodingDialog(error), partial(retry_with_encoding, error))
            else:
                self._report_open_error(error)

        self._header.summary = _render_progress("Opening", 0)
        self._open_worker.start_job(load_corpus, self._set_corpus, handle_error)

    def action_show_help(self) -> None:
        bindings_by_title = {
            "Global keys": [*self.BINDINGS, *Pane.BINDINGS],
            "Query pane keys": QueryPane.BINDINGS,
            "Concordance keys": Concordance.BINDINGS,
            "Extractor pane keys": ExtractorPane.BINDINGS,
            "System pane keys": SystemPane.BINDINGS,
            "Rules pane keys": [*RulesPane.BINDINGS, *RuleTable.BINDINGS],
        }
        self.app.push_screen(HelpDialog(bindings_by_title))

    def action_choose_corpus(self) -> None:
        open_dialog(self, OpenCorpusDialog(), lambda arguments: self.open_corpus(*arguments))

    def action_start_judging(self) -> None:
        self._judging_controller.start_judging(self._active_pane)

    def action_mark_sentences(self) -> None:
        self._judging_controller.mark_sentences(self.query_pane)

    def action_correct_gold(self) -> None:
        self._judging_controller.correct_gold(self._active_pane)

    def action_list_corrections(self) -> None:
        self._judging_controller.list_corrections()

    async def action_add_rule(self) -> None:
        await self.show_pane("Rules")
        self.query_one(RulesPane).action_add_rule()

    def action_choose_split(self) -> None:
        self._split_controller.choose_split(self.query_pane)

    def action_show_test_score(self) -> None:
        self._split_controller.show_test_score(self._active_pane, self._split)

    @cached_property
    def _split_controller(self) -> SplitController:
        return SplitController(self, self._apply_split)

    @property
    def _split(self) -> str | None:
        return get_split(self.query_pane.question.where)

    def _apply_split(self) -> None:
        self._active_pane.set_split(self._split)

    @property
    def _active_pane(self) -> Pane:
        return self._panes[self._header.active_title]

    async def action_switch_pane(self) -> None:
        await self.show_pane(get_next_item(list(self._pane_factories), self._header.active_title))

    @on(HeaderBar.TabClicked)
    async def _show_clicked_pane(self, event: HeaderBar.TabClicked) -> None:
        await self.show_pane(event.title)

    def _set_corpus(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._show_summary(corpus)
        self._judging_controller.set_corpus(corpus)
        for pane in self._panes.values():
            pane.split = self._split  # the query pane is first, and resets its subcorpus
            pane.set_corpus(corpus)
        for note in corpus.store.notes[:3]:
            notify_info(self, note)

    def _add_predictions(self, corpus: Corpus) -> None:
        """Let queries read the `pred_*` attributes of `corpus`, a view of the open one."""
        self._judging_controller.set_corpus(corpus)
        self.query_pane.corpus = corpus
        self.query_pane.refresh_score()

    def _report_open_error(self, error: KpqueryError) -> None:
        if self.corpus is None:
            self.app.exit(error)
        else:
            self._show_summary(self.corpus)
            notify_error(self, error, "Cannot open the corpus")

    def _show_summary(self, corpus: Corpus) -> None:
        counts = [
            format_count(len(corpus), "token"),
            format_count(len(corpus.store.documents), "doc"),
        ]
        name, width = render_plain(corpus.name, "bold"), self._header.summary_width
        for shown_counts in (counts, counts[:1]):  # omits the documents if the name has no room
            details = render_plain(" · ".join(["", *shown_counts, corpus.language]), "dim")
            if min(name.cell_len, _MIN_NAME_WIDTH) + details.cell_len <= width:
                break
        name.truncate(max(_MIN_NAME_WIDTH, width - details.cell_len), overflow="ellipsis")
        self._header.summary = Text.assemble(name, details)

    def _show_progress(self, stage: str, fraction: float) -> None:
        self._header.summary = _render_progress(stage, fraction)
        self._draw_first_frame()


def _render_progress(stage: str, fraction: float) -> Text:
    return Text.assemble(f"{stage} ", render_bar(fraction, 24, "cyan"), f" {fraction:4.0%}")


class KpqueryApp(BaseApp[KpqueryError]):
    """Exits with the error as its return value if the initial corpus cannot be opened."""

    TITLE = "kpquery"

    def __init__(
        self,
        source: str,
        reading_options: dict[str, Any] | None = None,
        question: Question | None = None,
        model: str | None = None,
        system: SystemRequest | None = None,
        rules: str | None = None,
    ) -> None:
        super().__init__()
        self._screen_arguments = (
            source,
            reading_options or {},
            question or Question(),
            model,
            system,
            rules,
        )

    def get_default_screen(self) -> Screen[None]:
        self.main_screen = MainScreen(*self._screen_arguments)
        return self.main_screen

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Yield a palette command for each active binding of `screen` that has a description."""
        commands = {
            binding.tooltip or binding.description: (binding, node)
            for node, binding, enabled, _ in screen.active_bindings.values()
            if enabled and binding.description and type(node).__module__.startswith(__package__)
            if binding.tooltip or not isinstance(node, Input)  # skips the text-editing bindings
        }
        for title, (binding, node) in commands.items():
            action = partial(self.run_action, binding.action, node)
            yield SystemCommand(title, self.get_key_display(binding), action)
        yield from super().get_system_commands(screen)

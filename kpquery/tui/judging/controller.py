"""Opens the judging screens from the panes, and rescores the panes afterwards."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual.screen import Screen

from kpquery import api
from kpquery.errors import KpqueryError, QueryError
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.tui.base_pane import Pane
from kpquery.tui.concordance import Concordance
from kpquery.tui.notifications import notify_error, notify_info, report_errors
from kpquery.tui.query_pane.pane import QueryPane
from kpquery.tui.query_pane.results import compile_question
from kpquery.tui.workers import ExclusiveWorker
lazy from kpquery.tui.dialogs.base import open_dialog
lazy from kpquery.tui.dialogs.text_prompt import TextPrompt
lazy from kpquery.tui.extractor_pane.pane import ExtractorPane
lazy from kpquery.tui.judging.corrections_screen import CorrectionsScreen
lazy from kpquery.tui.judging.hit_screen import HitScreen
lazy from kpquery.tui.judging.rating_screen import RatingScreen
lazy from kpquery.tui.judging.sentence_screen import SentenceScreen

_PROGRESS_DELAY_SECONDS = 0.4

_SPLIT_MESSAGE = "are sampled from the whole corpus, with its test part. Alt+H removes the split."


class JudgingController:
    def __init__(self, main_screen: Screen[None]) -> None:
        self._owner, self._worker = main_screen, ExclusiveWorker(main_screen)
        self._judging: api.Judging[api.Corpus] | None = None

    def set_corpus(self, corpus: api.Corpus) -> None:
        self._worker.cancel_job()
        self._judging = api.Judging(corpus)

    def start_judging(self, pane: Pane) -> None:
        if isinstance(pane, ExtractorPane):
            self._rate_extractions(pane)
        elif isinstance(pane, QueryPane):
            self._judge_hits(pane.question)
        else:
            notify_info(self._owner, "Judging starts from the query pane or the extractor pane.")

    def mark_sentences(self, pane: QueryPane) -> None:
        if not (judging := self._judging):
            return
        if api.get_split((question := pane.question).where):
            notify_info(self._owner, f"Sentences {_SPLIT_MESSAGE}")
            return

        def draw_sample(job: Job) -> tuple[api.SentenceSample, api.Query | None]:
            query = None
            try:
                if question.query.strip():
                    query = compile_question(judging.corpus, question, job)
            except QueryError:
                if judging.target is None:  # without a target, marks are stored per query
                    raise
            sample = judging.sentences(query)
            sample.precompute_fingerprints()
            return sample, query

        self._start_job(draw_sample, lambda pair: self._push_screen(SentenceScreen(judging, *pair)))

    def correct_gold(self, pane: Pane, label: str | None = None) -> None:
        """Invert the gold of the case under the cursor of `pane`. A new span gets `label`."""
        judging, score, concordance = self._judging, pane.scoreboard.score, pane.concordance
        listing, row_index = concordance.listing, concordance.cursor
        has_visible_rows = concordance.row_count and concordance.region
        if not (judging and score and listing and listing.cell and has_visible_rows):
            notify_info(self._owner, "To correct the gold, select a case in a cell (F3).")
            return
        is_outdated = isinstance(pane, QueryPane) and not pane.is_result_current
        if self._worker.is_running or is_outdated or pane.is_stale:
            return
        cell = listing.cell
        gold = pane.scoring_options.get("gold", "keyphrases")

        def store_correction(_: Job) -> str:
            case = listing.cases.load_page(row_index, row_index + 1)
            gold_name = judging.corpus.gold_resolver.qualify_name(gold, [score.system])
            return judging.corrections.toggle_case(gold_name, score.unit, cell, case, label)

        def show_correction(text: str) -> None:
            state = "is now gold" if cell in (Cell.FP, Cell.TN) else "is no longer gold"
            notify_info(self._owner, f"{text[:60]} {state}. Shift+F9 lists corrections.")
            self._preserve_cursor(concordance, cell, row_index)
            self._rescore_panes()

        def handle_error(error: KpqueryError) -> None:
            if isinstance(error, api.MissingLabelError):
                prompt = TextPrompt("Label of the new span", None, error.labels)
                open_dialog(self._owner, prompt, partial(self.correct_gold, pane))
            else:
                notify_error(self._owner, error)

        self._worker.start_job(store_correction, show_correction, handle_error)

    def list_corrections(self) -> None:
        if not (judging := self._judging):
            return
        pane = self._owner.query_one(QueryPane)
        gold, score = pane.question.gold, pane.scoreboard.score
        with report_errors(self._owner):
            if gold and score:
                gold = judging.corpus.gold_resolver.qualify_name(gold, [score.system])
            self._push_screen(CorrectionsScreen(judging, gold))

    def _judge_hits(self, question: api.Question) -> None:
        if not (judging := self._judging) or not question.query.strip():
            notify_info(self._owner, "Type a query first. F9 then draws a sample of its hits.")
            return

        def draw_sample(job: Job) -> api.HitSample:
            query = compile_question(judging.corpus, question, job)
            sample = judging.hits(query, where=question.where, job=job)
            sample.precompute_fingerprints()
            return sample

        self._start_job(draw_sample, lambda sample: self._push_screen(HitScreen(judging, sample)))

    def _rate_extractions(self, pane: ExtractorPane) -> None:
        if not (judging := self._judging) or not (report := pane.report):
            notify_info(self._owner, "Run an extractor first. F9 then starts a blind rating.")
            return
        if pane.split:
            notify_info(self._owner, f"Documents {_SPLIT_MESSAGE}")
            return
        extractions = [report.outcomes.extraction, *report.runs]

        def create_study(job: Job) -> api.Study:
            return judging.study_of(
                judging.select_distinct_systems(extractions, extractions[0].k, job)
            )

        def prompt_for_judge(study: api.Study) -> None:
            prompt = TextPrompt("Who is rating?", "The judge's name", study.judges)
            create_screen = partial(RatingScreen, study)
            open_dialog(self._owner, prompt, lambda name: self._push_screen(create_screen(name)))

        self._start_job(create_study, prompt_for_judge)

    def _start_job[T](self, task: Callable[[Job], T], on_result: Callable[[T], object]) -> None:
        def show_progress_notice() -> None:
            if self._worker.is_running:
                self._owner.notify("Sampling…", timeout=2)

        self._worker.start_job(task, on_result)
        self._owner.set_timer(_PROGRESS_DELAY_SECONDS, show_progress_notice)

    def _push_screen(self, screen: Screen[Any]) -> None:
        self._owner.app.push_screen(screen, lambda _: self._rescore_panes())

    def _preserve_cursor(self, concordance: Concordance, cell: Cell, row_index: int) -> None:
        """Move the cursor back to `row_index` after the next reload, if that lists `cell`."""
        previous_source, signal = concordance.source_listing, concordance.message_signal

        def restore_cursor(_message: object) -> None:
            source = concordance.source_listing
            is_sorting = source and len(source.cases) and not concordance.listing
            if source is not previous_source and not is_sorting:
                signal.unsubscribe(self._owner)
                if concordance.listing and concordance.listing.cell is cell:
                    concordance.action_jump(row_index)

        signal.unsubscribe(self._owner)
        signal.subscribe(self._owner, restore_cursor, immediate=True)

    def _rescore_panes(self) -> None:
        for pane in self._owner.query(Pane):
            pane.refresh_score()

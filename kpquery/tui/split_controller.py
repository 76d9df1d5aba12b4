"""Choosing a held-out split, and scoring its test part without listing any of its lines."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rich.console import Group
from textual.widget import Widget

from kpquery import api
from kpquery.jobs import Job
from kpquery.tui.base_pane import Pane
from kpquery.tui.dialogs.base import TextDialog, open_dialog
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.notifications import notify_info
from kpquery.tui.query_pane.pane import QueryPane
from kpquery.tui.workers import ExclusiveWorker
from kpquery.views.rules import render_test_score

_NO_SPLIT = "none"
_SEEDED_SPLIT = "dev:20%"


class SplitController:
    """The split is a condition of the query pane's subcorpus, which the other panes follow."""

    def __init__(self, owner: Widget, on_change: Callable[[], None]) -> None:
        self._owner, self._on_change = owner, on_change
        self._worker = ExclusiveWorker(owner)

    def choose_split(self, pane: QueryPane) -> None:
        if (corpus := pane.corpus) is None:
            return

        def apply_split(text: str) -> None:
            where = api.set_split(pane.question.where, "" if text == _NO_SPLIT else text)
            corpus.select_documents(where)  # raises for an invalid split
            pane.set_query(replace(pane.question, where=where))
            self._on_change()
            if text != _NO_SPLIT:
                notify_info(self._owner, f"Showing only {text}. Alt+T scores the test part.")

        parts = [part for part in api.list_own_parts(corpus.store) if part != "test"]
        hint = "↓ to choose, or dev:PERCENT%:SEED to hold out random documents"
        choices = [*reversed(parts), _SEEDED_SPLIT, _NO_SPLIT]
        open_dialog(self._owner, TextPrompt("Tune on which part?", hint, choices), apply_split)

    def show_test_score(self, pane: Pane, split: str | None) -> None:
        corpus, score, options = pane.corpus, pane.current_score, pane.scoring_options
        if split is None:
            notify_info(self._owner, "No part is held out. Alt+H chooses a split.")
        elif corpus is None or score is None:
            notify_info(self._owner, "The test score requires a current score in this pane.")
        else:
            test_split = "test" + "".join(split.partition(":")[1:])

            def score_test_part(job: Job) -> Group:
                test_options: dict[str, Any] = options | {"split": test_split}
                test_score = corpus.evaluate(score.system, **test_options, job=job)
                scores = {split: score, test_split: test_score}
                return render_test_score(scores, test_score.intervals(job=job))

            self._worker.start_job(score_test_part, self._open_score_dialog)

    def _open_score_dialog(self, content: Group) -> None:
        self._owner.app.push_screen(TextDialog("Test score", content))

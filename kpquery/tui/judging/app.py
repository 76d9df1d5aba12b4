"""The app that runs a single judging screen, for the `judge` and `rate` commands."""

from collections.abc import Callable
from typing import Any

from textual.screen import Screen

from kpquery.api import Corpus, HitSample, Judging, Query, SentenceSample, Study
from kpquery.tui.base_app import BaseApp
from kpquery.tui.judging.hit_screen import HitScreen
from kpquery.tui.judging.rating_screen import RatingScreen
from kpquery.tui.judging.sentence_screen import SentenceScreen


class JudgingApp[ScreenType: Screen[Any]](BaseApp[None]):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, create_screen: Callable[[], ScreenType]) -> None:
        super().__init__()
        self._create_screen = create_screen

    def on_mount(self) -> None:
        self.judging_screen = self._create_screen()
        self.push_screen(self.judging_screen, lambda _: self.exit())


def judge_sample(
    judging: Judging[Corpus], sample: HitSample | SentenceSample, query: Query | None, margin: float
) -> HitSample | SentenceSample:
    """Run the screen for `sample`. Return the final sample, which differs if the target changed."""

    def create_screen() -> HitScreen | SentenceScreen:
        if isinstance(sample, HitSample):
            return HitScreen(judging, sample, margin)
        return SentenceScreen(judging, sample, query)

    sample.precompute_fingerprints()
    app = JudgingApp(create_screen)
    app.run_checked()
    return app.judging_screen.sample


def rate_study(study: Study, judge: str) -> None:
    JudgingApp(lambda: RatingScreen(study, judge)).run_checked()

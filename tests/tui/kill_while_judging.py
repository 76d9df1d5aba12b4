"""Run as a subprocess: judge three hits, and get SIGKILL as the fourth is about to be shown."""

import os

import kpquery
from kpquery.api.judging import Judging
from kpquery.tui.judging.app import JudgingApp
from kpquery.tui.judging.hit_screen import HitScreen


class SelfKillingHitScreen(HitScreen):
    def show_item(self, index):
        if index == 3:
            os.kill(os.getpid(), 9)


judging = Judging(kpquery.open("staveni"))
app = JudgingApp(lambda: SelfKillingHitScreen(judging, judging.hits(".*í")))
app.run(headless=True, auto_pilot=lambda pilot: pilot.press(*"ynyyy"))

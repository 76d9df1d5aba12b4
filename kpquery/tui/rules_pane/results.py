"""The rules pane's jobs, which run off the UI thread."""

from dataclasses import dataclass

from kpquery import api
from kpquery.api import Corpus, Question, RuleFile, RuleScore, RuleSet
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.tui.concordance import CaseListing, list_cell_cases
from kpquery.views.formatting import CELL_NAMES

# A cell, and whether its cases are those of the selected rule instead of the whole set.
LINE_VIEWS = [(Cell.FP, True), (Cell.TP, True), (Cell.FN, False), (Cell.FP, False)]


@dataclass(frozen=True, slots=True)
class RulesResult:
    corpus: Corpus
    question: Question
    system: RuleSet
    score: RuleScore | None  # None without gold

    def list_lines(self, index: int, view: tuple[Cell, bool], job: Job) -> CaseListing:
        """List the cases of `view`, for the rule at `index`. Without gold, list the set's hits."""
        (cell, is_by_rule), rules = view, self.system.rules
        if self.score is None:
            hits = self.corpus.search(self.system, where=self.question.where, job=job)
            return CaseListing.from_cases(api.LoadedCaseList(hits))
        if not is_by_rule or index >= len(rules):
            return list_cell_cases(self.score, cell, job)
        rule = rules[index]
        title = f"{CELL_NAMES[cell]} {'removed by' if rule.exclude else 'of'} {rule.name}"
        return CaseListing.from_cases(self.score.list_rule_cases(rule.name, cell, job), cell, title)


def compute_result(
    corpus: Corpus, question: Question, file: RuleFile, previous: RulesResult | None, job: Job
) -> RulesResult:
    """Score `file` with the options of `question`, searching only the rules that changed."""
    system = RuleSet.from_file(corpus.store, file, job, previous.system if previous else None)
    if not question.gold:
        return RulesResult(corpus, question, system, None)
    score = corpus.evaluate(system, **question.evaluation_options, job=job)
    assert isinstance(score, RuleScore)
    score.score_rules(job)  # fills the cache that is read on the UI thread
    return RulesResult(corpus, question, system, score)

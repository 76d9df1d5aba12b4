"""The search for rules that improve a rule set, and their evaluation on held-out text."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import nlargest
from typing import Any

from kpquery.annotations.labels import LabelAnnotations
from kpquery.annotations.rules.rule import Rule
from kpquery.annotations.rules.rule_file import RuleFile
from kpquery.annotations.rules.rule_set import RuleSet
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.errors import InputError
from kpquery.options import Unit
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.scoring.label_scorer import LabelScorer
from kpquery.scoring.rule_score import RuleScore
from kpquery.suggestions.rule_screening import RuleScreener
from kpquery.suggestions.search import EditSearch, QueryEvaluation, Suggestion, Suggestions
from kpquery.util.arrays import isin_sorted

_MAX_PER_KIND = 4  # of new rules, and of exclusions
_MAX_EVALUATED_RULES = 6  # for each kind and label
_MAX_LABELS = 5


@dataclass(frozen=True, slots=True)
class RuleSuggestion(Suggestion):
    rule: Rule

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rule": self.rule.to_dict()}


@dataclass(frozen=True, eq=False)
class RuleSuggestions(Suggestions):
    file: RuleFile  # with all cumulative steps, or with the best alternative


class RuleSetSearch(EditSearch):
    score: RuleScore

    def suggest_rules(self, steps: int | None, signature: str) -> RuleSuggestions:
        """Return the best new rules and exclusions, or up to `steps` successive ones."""
        system = self.score.system
        start = self.evaluate_query(system.name, self.score.scorer)
        suggestions = self._find_rules(system, start) if steps is None else []
        file = system.file.add_rule(suggestions[0].rule) if suggestions else system.file
        for _ in range(steps or 0):
            current = suggestions[-1].after if suggestions else start
            if not (alternatives := self._find_rules(system, current)):
                break
            suggestions.append(alternatives[0])
            system = system.with_rule(alternatives[0].rule, self.job)
            file = system.file
        is_cumulative, summary = steps is not None, self.held_out_summary
        return RuleSuggestions(start, [*suggestions], is_cumulative, summary, signature, file)

    def _find_rules(self, system: RuleSet, current: QueryEvaluation) -> list[RuleSuggestion]:
        by_kind: dict[bool, dict[ConfusionCounts, RuleSuggestion]] = {False: {}, True: {}}
        for rule in self._propose_rules(system):
            with suppress(InputError):  # the rule exceeds a limit
                edited = system.with_rule(rule, self.job)
                scorer = self.score.create_scorer(edited, edited.mark_kept())
                after = self.evaluate_query(rule.query, scorer)
                if self._compute_f_score(after) > self._compute_f_score(current):
                    edit = f"{'exclude' if rule.exclude else 'add'} {rule.name}"
                    suggestion = RuleSuggestion(edit, current, after, rule)
                    by_kind[rule.exclude].setdefault(after.searched, suggestion)

        def get_score(suggestion: RuleSuggestion) -> float:
            return self._compute_f_score(suggestion.after)

        best = (nlargest(_MAX_PER_KIND, kind.values(), get_score) for kind in by_kind.values())
        return sorted([*next(best), *next(best)], key=get_score, reverse=True)

    def _propose_rules(self, system: RuleSet) -> Iterator[Rule]:
        store, positions = self.score.gold.store, self._screen.positions
        for label, gold_annotations, predicted in self._iter_tasks(system):
            gold = replace(self.score.gold, annotations=gold_annotations)
            settings = (self.attributes, self.beta, self.compile_query, self.job)
            screener = RuleScreener(store, positions, gold, *settings)
            for is_addition in (True, False):
                for edit in screener.propose_rules(predicted, is_addition, _MAX_EVALUATED_RULES):
                    name = f"{label}: {edit.description}" if label else edit.description
                    rule = Rule(name, edit.query, label=label, exclude=not is_addition)
                    yield rule
                    if is_addition and self.score.unit is Unit.SPAN and "@[" not in rule.query:
                        yield replace(rule, name=f"{name}, repeated", query=f"{rule.query}+")

    def _iter_tasks(self, system: RuleSet) -> Iterator[tuple[str | None, Any, SpanAnnotations]]:
        """Yield a label with its gold and predictions, for the most frequent labels or for None."""
        scorer = self.score.create_scorer(system, system.mark_kept())
        gold, predicted = scorer.gold.annotations, scorer.predicted
        assert isinstance(predicted, SpanAnnotations)
        if not isinstance(scorer, LabelScorer):
            yield None, gold, predicted
            return
        assert isinstance(gold, LabelAnnotations)
        assert isinstance(predicted, LabelAnnotations)
        searched = gold.items[isin_sorted(gold.items.spans.starts, self._screen.positions)]
        counts = Counter(searched.labels.to_series())
        for label, _ in counts.most_common(_MAX_LABELS):
            sides = (side.items.select_labels([label]) for side in (gold, predicted))
            yield label, next(sides).to_annotations(), next(sides).to_annotations()

"""Scoring a rule set, by label if both its rules and the gold have labels."""

from dataclasses import dataclass, replace
from typing import Any

from kpquery.annotations.gold import Gold
from kpquery.annotations.labels import UNLABELLED, LabelledSpans
from kpquery.annotations.rules.rule_set import RuleSet
from kpquery.annotations.token_gold import is_ud_metric, load_token_labels
from kpquery.errors import KpqueryError
from kpquery.evaluation.label_evaluation import describe_unknown_labels
from kpquery.evaluation.label_tasks import LabelOptions, rename_span_labels
from kpquery.jobs import Job
from kpquery.options import Unit
from kpquery.scoring.label_scorer import LabelScorer
from kpquery.scoring.label_statistics import LabelStatistics
from kpquery.scoring.rule_score import LabelledRuleScore, RuleScore
from kpquery.scoring.score import Score
from kpquery.scoring.scorer import Scorer
from kpquery.util.arrays import BoolArray


@dataclass(frozen=True, eq=False)
class RuleEvaluation:
    """The steps that `evaluate` adds for a `RuleSet`."""

    system: RuleSet
    options: LabelOptions
    gold_items: LabelledSpans | None  # None if labels are not compared
    notes: list[str]

    @classmethod
    def from_system(
        cls, system: RuleSet, gold: Gold, unit: Unit, options: LabelOptions
    ) -> RuleEvaluation:
        if options.strict_tags:
            raise KpqueryError("strict_tags requires predictions with tags, got a rule set")
        if is_ud_metric(gold.store, gold.layer):
            raise KpqueryError(f"a rule set cannot be scored against the UD metric {gold.layer}")
        unlabelled = [rule.name for rule in system.matching_rules if not rule.label]
        is_every_token_gold = gold.layer not in (None, *gold.store.layers) and not gold.labels
        if is_every_token_gold and (unlabelled or options.ignore_labels):
            cause = f"the gold {gold.layer} labels every token, so each rule needs a label"
            raise KpqueryError(f"{cause}; or name the labels to find, as in {gold.layer}:LABEL")
        if not system.has_labels or options.ignore_labels or unit not in (Unit.TOKEN, Unit.SPAN):
            return cls(system, options, None, [])
        items = _load_gold_items(gold, options)
        if items is None or not items.has_labels:
            return cls(system, options, None, ["labels are ignored, because the gold has none"])
        if unlabelled:
            note = f"labels are ignored, because the rule {unlabelled[0]!r} has none"
            return cls(system, options, None, [note])
        return cls(system, options, items.split_into_tokens() if unit is Unit.TOKEN else items, [])

    def get_signature_fields(self, _gold: Gold) -> dict[str, object]:
        is_ignored = self.system.has_labels and self.gold_items is None
        labels = "ignored" if is_ignored else None
        return {"labels": labels, "label_map": self.options.label_map.digest}

    def adapt_scorer(self, scorer: Scorer, _job: Job) -> Scorer:
        if self.gold_items is not None:
            gold = replace(scorer.gold, annotations=self.gold_items.to_annotations())
            scorer = LabelScorer(**vars(replace(scorer, gold=gold)))
        return self._select_hits(scorer, self.system, self.system.mark_kept())

    def extend_score(self, score: Score, job: Job) -> Score:
        scorer = score.scorer
        fields: dict[str, Any] = vars(score) | {"system_notes": self.notes, "_rule_cache": []}
        fields["create_scorer"] = lambda system, mask: self._select_hits(scorer, system, mask)
        if not isinstance(scorer, LabelScorer):
            return RuleScore(**fields)
        shards = scorer.gold.store.shards
        counts = job.map("Counting", lambda shard: scorer.count_labels(shard, job), shards)
        statistics = LabelStatistics(list(counts))
        fields["system_notes"] = describe_unknown_labels(statistics)
        return LabelledRuleScore(**fields, ud={}, _statistics=statistics)

    def _select_hits(self, scorer: Scorer, system: RuleSet, mask: BoolArray) -> Scorer:
        """Return `scorer` for the hits in `mask`, except those with a label that is not scored."""
        if not system.has_labels:
            return replace(scorer, predicted=system.predict(mask))
        items = system.list_labelled(mask)
        items = rename_span_labels(items, self.options.label_map.predictions)
        if names := _map_gold_labels(scorer.gold, self.options):
            items = items[items.labels.is_in([*names, UNLABELLED])]
        if not isinstance(scorer, LabelScorer):
            return replace(scorer, predicted=items.to_annotations())
        items = items.split_into_tokens() if scorer.unit is Unit.TOKEN else items
        # `LabelScorer` caches its pairs on the gold, so each one needs its own copy.
        return replace(scorer, predicted=items.to_annotations(), gold=replace(scorer.gold))


def _load_gold_items(gold: Gold, options: LabelOptions) -> LabelledSpans | None:
    if gold.layer is None:
        return None
    if (table := gold.load_labels()) is not None:
        items = LabelledSpans.from_layer(table)
        items = rename_span_labels(items, options.label_map.gold)
    else:
        labels = load_token_labels(gold.store, gold.layer).rename_values(options.label_map.gold)
        items = LabelledSpans.from_tokens(labels)
    return items.select_labels(_map_gold_labels(gold, options))


def _map_gold_labels(gold: Gold, options: LabelOptions) -> list[str] | None:
    return gold.labels and [options.label_map.gold.get(label, label) for label in gold.labels]

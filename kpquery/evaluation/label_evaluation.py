"""Scoring a system's tags, trees or spans."""

from dataclasses import dataclass, replace

import numpy as np

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import GoldSpec
from kpquery.annotations.source_gold import build_source_gold
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.annotations.system_output import SystemOutput
from kpquery.annotations.token_gold import build_token_gold, is_ud_metric
from kpquery.annotations.token_labels import MISSING_VALUE
from kpquery.annotations.ud_metrics import SEGMENTATION_METRICS, is_treebank
from kpquery.errors import KpqueryError
from kpquery.evaluation.label_tasks import (
    MAX_LISTED_LABELS,
    LabelOptions,
    LabelTask,
    build_label_task,
    create_treebank_pair,
)
from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.options import Unit
from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.label_scorer import LabelScorer
from kpquery.scoring.label_statistics import LabelStatistics
from kpquery.scoring.score import Score
from kpquery.scoring.scorer import Scorer
from kpquery.scoring.ud_scores import compute_ud_scores
from kpquery.util.strings import format_count


@dataclass(frozen=True, eq=False)
class LabelEvaluation:
    """The steps that `evaluate` adds for a `SystemOutput`."""

    system: SystemOutput
    options: LabelOptions
    task: LabelTask
    has_labels: bool

    @classmethod
    def from_system(
        cls, system: SystemOutput, gold: Gold, unit: Unit, options: LabelOptions, job: Job
    ) -> LabelEvaluation:
        is_span_gold = gold.layer is None or gold.layer in gold.store.layers
        if not is_span_gold:
            _check_token_options(gold, unit, options)
        task = build_label_task(system, gold, options, job)
        has_labels = (
            task.has_labels and unit in (Unit.TOKEN, Unit.SPAN) and not options.ignore_labels
        )
        if is_span_gold and not has_labels:
            task = task.drop_labels()
        if is_span_gold and unit is Unit.TOKEN:
            task = replace(
                task,
                predicted=task.predicted.split_into_tokens(),
                gold=task.gold.split_into_tokens(),
            )
        return cls(system, options, task, has_labels)

    def get_signature_fields(self, gold: Gold) -> dict[str, object]:
        is_implied = self.system.is_corpus_layer or self.task.source == gold.layer
        return {
            "layer": None if is_implied else self.task.source,
            "labels": None if self.has_labels else "ignored",
            "label_map": self.options.label_map.digest,
            "tags": "strict" if self.options.strict_tags else None,
        }

    def adapt_scorer(self, scorer: Scorer, job: Job) -> Scorer:
        """Return `scorer` with the labels of `task`, and without text that an annotator skipped."""
        gold, system = scorer.gold, self.system
        if isinstance(gold.annotations, SpanAnnotations):
            annotations = replace(
                self.task.gold.to_annotations(), load_labels=gold.annotations.load_labels
            )
            gold = replace(gold, annotations=annotations)
        if system.is_corpus_layer and (name := self.task.source):
            other = build_token_gold(gold.store, name, job)
            other = other or build_source_gold(gold.store, GoldSpec("layer", name), False, job)
            skipped = Spans.from_union([gold.unannotated, other.unannotated])
            gold = replace(gold, has_record=gold.has_record & other.has_record, unannotated=skipped)
        scorer = replace(scorer, predicted=self.task.predicted.to_annotations(), gold=gold)
        if scorer.unit not in (Unit.TOKEN, Unit.SPAN) or gold.is_keyphrases:
            return scorer
        return LabelScorer(**vars(scorer), has_labels=self.has_labels)

    def extend_score(self, score: Score, job: Job) -> Score:
        system, scorer = self.system, score.scorer
        notes = [*system.notes, *self.task.notes]
        if not isinstance(scorer, LabelScorer):
            return replace(score, system_notes=notes)
        store, ud = scorer.gold.store, {}
        counts = job.map("Counting", lambda shard: scorer.count_labels(shard, job), store.shards)
        statistics = LabelStatistics(list(counts))
        if is_treebank(store) and is_treebank(system.store) and not system.is_corpus_layer:
            pair = create_treebank_pair(system, scorer.gold, self.options.label_map)
            ud = compute_ud_scores(pair, _find_selected_tokens(scorer, job), job)
            notes += _describe_non_ud_relations(pair.list_non_ud_relations())
        if self.has_labels:
            notes += describe_unknown_labels(statistics)
        elif scorer.gold.layer in store.layers and not self.options.ignore_labels:
            notes.append("labels are ignored, because one side has none")
        fields = vars(replace(score, system_notes=notes))
        return LabelScore(**fields, ud=ud, _statistics=statistics)


def get_output_unit(gold: Gold) -> Unit | None:
    """Return the default unit for a system's output, or None if it is that of `gold`."""
    if gold.layer is None:
        return None
    is_segmentation = is_ud_metric(gold.store, gold.layer) and gold.layer in SEGMENTATION_METRICS
    return Unit.SPAN if is_segmentation or gold.layer in gold.store.layers else Unit.TOKEN


def _check_token_options(gold: Gold, unit: Unit, options: LabelOptions) -> None:
    name, default_unit = gold.provenance.gold, get_output_unit(gold)
    is_selective = gold.labels and not is_ud_metric(gold.store, gold.layer)
    if unit is not default_unit and not (is_selective and unit in (Unit.SENTENCE, Unit.DOCUMENT)):
        raise KpqueryError(f"the gold {name} is scored in the unit {default_unit}, got unit={unit}")
    if options.ignore_labels:
        raise KpqueryError(f"ignore_labels requires span gold, got gold={name}")


def _find_selected_tokens(scorer: Scorer, job: Job) -> Bitset:
    """Return the corpus-wide tokens of the subcorpus and the slice."""
    masks = (scorer.create_mask(shard, job).selected_tokens for shard in scorer.gold.store.shards)
    return Bitset.from_mask(np.concatenate([mask.to_mask()[:-1] for mask in masks]))


def _describe_non_ud_relations(relations: list[str]) -> list[str]:
    if not relations:
        return []
    names = ", ".join(relations[:MAX_LISTED_LABELS])
    cause = f"predicted relations such as {names} are in neither UD nor the gold"
    return [f"{cause}; UAS to BLEX understate a parser with another annotation scheme"]


def describe_unknown_labels(statistics: LabelStatistics) -> list[str]:
    """Report another tag set: over a tenth of the predictions have labels that the gold lacks."""
    labels = statistics.labels
    unknown = labels.filter(support=0).sort("fp", descending=True, maintain_order=True)
    predicted_count = (labels["tp"] + labels["fp"]).sum()
    if 10 * unknown["fp"].sum() <= predicted_count:
        return []
    if unknown["label"][0] == MISSING_VALUE:
        return [
            f"{format_count(unknown['fp'][0], 'predicted word')} without a value, scored as wrong"
        ]
    names = ", ".join(unknown["label"].head(MAX_LISTED_LABELS))
    return [f"the gold lacks predicted labels such as {names}; --label-map renames labels"]

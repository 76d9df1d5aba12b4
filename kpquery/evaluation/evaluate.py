"""Scoring one system against the gold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from kpquery.analysis.subcorpus import get_signature_fields, select_documents, set_split
from kpquery.annotations.gold import Gold
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.annotations.provenance import PREDICTED_PREFIX, CorpusProvenance, PredictionsProvenance
from kpquery.annotations.query import Query
from kpquery.annotations.system import System, is_rule_set, is_system_output, predicts_keyphrases
from kpquery.errors import KpqueryError
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.options import Match, Unit, parse_enum
from kpquery.scoring.score import Score
from kpquery.scoring.scorer import Scorer
lazy from kpquery.annotations.label_map import LabelMapSource, load_label_map
lazy from kpquery.annotations.rules.rule_set import RuleSet
lazy from kpquery.annotations.system_output import SystemOutput
lazy from kpquery.evaluation.label_evaluation import LabelEvaluation, get_output_unit
lazy from kpquery.evaluation.label_tasks import LabelOptions
lazy from kpquery.evaluation.rule_evaluation import RuleEvaluation
lazy from kpquery.extraction.results import Extraction

type _LabelMap = LabelMapSource | None  # an alias is evaluated lazily, unlike a dataclass field


class LabelKeywords(TypedDict, total=False):
    """The fields of `EvaluationOptions` that are not fields of a `Question`."""

    slice: str | None
    strict_tags: bool
    ignore_labels: bool
    label_map: _LabelMap
    split: str | None


@dataclass(frozen=True, eq=False)
class EvaluationOptions:
    corpus: CorpusProvenance
    unit: Unit | str | None = None  # None chooses the gold's default
    match: Match | str = Match.EXACT
    where: str | None = None
    slice: str | None = None  # a query; only the cases that overlap its hits are scored
    strict_tags: bool = False
    ignore_labels: bool = False
    label_map: _LabelMap = None
    split: str | None = None  # replaces the split of `where`
    peers: Sequence[System] = ()  # compared systems, which must all be scored on the same text


def evaluate(system: System, gold: Gold, options: EvaluationOptions, job: Job) -> Score:
    """Score `system`, excluding its training documents and those of `options.peers`."""
    provenance = system.provenance
    if gold.is_keyphrases and isinstance(provenance, PredictionsProvenance) and not provenance.k:
        assert isinstance(system, Extraction)
        system = system.top(system.k)  # the default k truncates only lists scored as ranked
    systems = [system, *options.peers]
    where = set_split(options.where, options.split)
    selected = select_documents(gold.store, where, job)
    if isinstance(system, Query):
        system = system.restrict_cuts(selected, job)
    is_training = np.any([s.trained_on for s in systems if s.trained_on is not None], axis=0)
    left_out = int((selected & is_training).sum())
    hidden = Spans.create_empty()
    if gold.is_keyphrases or any(map(predicts_keyphrases, systems)):
        hidden = get_keyword_gold(gold.store).hidden_spans
    unit, match = _choose_unit(systems, gold, options, job), parse_enum(Match, options.match)
    where = (where or "").strip() or None
    slice_query = _compile_slice(system, gold, options, job)
    scorer = Scorer(
        system.predict(), gold, unit, match, selected & ~is_training, hidden, slice_query
    )
    omitted = {"keyword_lines_hidden": len(hidden) or None, "left_out": left_out or None}
    text_fields = {
        **get_signature_fields(gold.store, where),
        "slice": slice_query and slice_query.text,
        **omitted,
    }
    unit_fields: dict[str, object] = {"unit": unit, "match": match if unit is Unit.SPAN else None}
    if labels := _prepare_labels(system, gold, unit, options, job):
        scorer = labels.adapt_scorer(scorer, job)
        unit_fields |= labels.get_signature_fields(gold)
    corpus = (
        replace(options.corpus, pred_attributes=None)
        if is_system_output(system)
        else options.corpus
    )
    groups = (corpus, text_fields, system.provenance, gold.provenance, unit_fields)
    counts, cached = scorer.count_by_shard(job)
    tp, fp, fn, tn, unjudged, absent, unlocated, copied = counts.sum(axis=0).tolist()
    note_fields = (unjudged, absent, unlocated, copied, left_out, where, ())
    score = Score(tp, fp, fn, tn, *note_fields, system, scorer, groups, counts, cached)
    return labels.extend_score(score, job) if labels else score


def _choose_unit(systems: list[System], gold: Gold, options: EvaluationOptions, job: Job) -> Unit:
    if options.unit:
        return parse_enum(Unit, options.unit)
    unit = get_output_unit(gold) if any(map(is_system_output, systems)) else None
    return unit or gold.get_default_unit(job)


def _compile_slice(
    system: System, gold: Gold, options: EvaluationOptions, job: Job
) -> Query | None:
    if not (text := (options.slice or "").strip()):
        return None
    store = gold.store
    # Compared systems must be scored on the same tokens, so their slice reads only the gold.
    if not options.peers and isinstance(system, SystemOutput) and PREDICTED_PREFIX in text:
        store = system.extended_store
    return Query(store, text, job=job, role="slice")


def _prepare_labels(
    system: System, gold: Gold, unit: Unit, options: EvaluationOptions, job: Job
) -> LabelEvaluation | RuleEvaluation | None:
    if is_system_output(system) or is_rule_set(system):
        label_map = load_label_map(options.label_map)
        label_options = LabelOptions(options.strict_tags, options.ignore_labels, label_map)
        if is_rule_set(system):
            assert isinstance(system, RuleSet)
            return RuleEvaluation.from_system(system, gold, unit, label_options)
        assert isinstance(system, SystemOutput)
        return LabelEvaluation.from_system(system, gold, unit, label_options, job)
    has_options = options.strict_tags or options.ignore_labels or options.label_map is not None
    if has_options and not any(is_system_output(s) or is_rule_set(s) for s in options.peers):
        names = "strict_tags, ignore_labels and label_map"
        raise KpqueryError(f"{names} require predictions with tags or spans, or a tagger")
    return None

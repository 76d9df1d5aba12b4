"""Selecting and normalizing the labels that a system's output and the gold are compared on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from kpquery.annotations.gold import Gold
from kpquery.annotations.label_map import LabelMap
from kpquery.annotations.labels import LabelledSpans, Labels
from kpquery.annotations.query import Query
from kpquery.annotations.system_output import SystemOutput
from kpquery.annotations.token_gold import is_ud_metric, load_token_labels
from kpquery.annotations.token_labels import (
    FEATS,
    LEMMA,
    MISSING_VALUE,
    list_features,
    list_label_attributes,
)
from kpquery.annotations.ud_metrics import UD_METRICS, Treebank, TreebankPair
from kpquery.errors import KpqueryError, QueryError, describe_unknown
from kpquery.index.attribute import WORD
from kpquery.index.regions import END, LABEL, MAIN_LAYER, PADDING_COLUMNS, START
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.query.syntax import tree
from kpquery.readers.tags import IS_INVALID, OUTSIDE
from kpquery.util.strings import format_count

_PREDICTION_NAME = re.compile(r"(.+_)?pred(s|icted|ictions?)?(_.+)?", re.IGNORECASE)
MAX_LISTED_LABELS = 8


@dataclass(frozen=True, slots=True)
class LabelOptions:
    strict_tags: bool = False
    ignore_labels: bool = False
    label_map: LabelMap = field(default_factory=LabelMap)


@dataclass(frozen=True, eq=False)
class LabelTask:
    predicted: LabelledSpans  # at the gold's token positions
    gold: LabelledSpans
    source: str | None = None  # the layer or attribute of the system that was read
    notes: tuple[str, ...] = ()

    @property
    def has_labels(self) -> bool:
        return self.gold.has_labels and self.predicted.has_labels

    def drop_labels(self) -> LabelTask:
        predicted, gold = (
            side.with_labels(Labels.from_constant(len(side)))
            for side in (self.predicted, self.gold)
        )
        return replace(self, predicted=predicted.sort_unique(), gold=gold.sort_unique())


def build_label_task(
    system: SystemOutput, gold: Gold, options: LabelOptions, job: Job
) -> LabelTask:
    """Return both sides with their labels mapped, and limited to `gold.labels`."""
    if gold.layer is None or gold.layer in gold.store.layers:
        task = _build_span_task(system, gold, options, job)
    elif is_ud_metric(gold.store, gold.layer):
        pair = create_treebank_pair(system, gold, options.label_map)
        task = LabelTask(pair.list_predicted_items(gold.layer), pair.list_gold_items(gold.layer))
    else:
        task = _build_token_task(system, gold.layer, options.label_map)
    names = gold.labels and [options.label_map.gold.get(label, label) for label in gold.labels]
    predicted = task.predicted.select_labels(names if task.predicted.has_labels else None)
    notes = (*task.notes, *_describe_label_map(system, gold, task.source, options.label_map))
    return replace(task, predicted=predicted, gold=task.gold.select_labels(names), notes=notes)


def _describe_label_map(
    system: SystemOutput, gold: Gold, source: str | None, label_map: LabelMap
) -> list[str]:
    """Report entries that rename nothing, since the score would silently stay the same."""
    if not label_map.digest:
        return []
    sides = ((gold.store, gold.layer), (system.store, source or gold.layer))
    labels = (label for store, name in sides for label in _list_labels(store, name))
    names = ", ".join(map(repr, label_map.list_unmatched_labels(labels)[:MAX_LISTED_LABELS]))
    return [f"the label map does not apply to {names}: no such label is scored"] if names else []


def _list_labels(store: Store, name: str | None) -> pl.Series:
    """Return the labels of a layer, attribute, feature or UD metric, before any renaming."""
    if name and name in store.layers:
        return store.structures[name].table[LABEL].unique().drop_nulls()
    if name and is_ud_metric(store, name):
        name = UD_METRICS[name].label
    return load_token_labels(store, name).lexicon.drop_nulls() if name else pl.Series()


def rename_span_labels(items: LabelledSpans, names: Mapping[str, str]) -> LabelledSpans:
    """Return the distinct `items` with their new `names`, except those renamed to O."""
    items = items.with_labels(items.labels.rename_values(names))
    return items[~items.labels.is_in([OUTSIDE])].sort_unique()


def create_treebank_pair(system: SystemOutput, gold: Gold, label_map: LabelMap) -> TreebankPair:
    """`label_map` applies to the attribute that `gold` scores."""
    attribute = gold.layer or ""
    if is_ud_metric(gold.store, attribute):
        attribute = UD_METRICS[attribute].label or ""
    return TreebankPair(
        Treebank(gold.store, {attribute: label_map.gold}),
        Treebank(system.store, {attribute: label_map.predictions}),
        system.alignment,
    )


def _build_token_task(system: SystemOutput, name: str, label_map: LabelMap) -> LabelTask:
    alignment, source = system.alignment, _choose_attribute(system, name)
    gold_labels = load_token_labels(alignment.gold, name).rename_values(label_map.gold)
    labels = load_token_labels(system.store, source).rename_values(label_map.predictions)
    is_aligned = alignment.gold_positions >= 0
    if name == LEMMA:  # as in the UD scorer, any lemma is correct where the gold has none
        aligned_labels = gold_labels[alignment.gold_positions]
        is_free = is_aligned & aligned_labels.is_in([MISSING_VALUE])
        labels = labels.replace_where(is_free, aligned_labels)
    predicted = replace(LabelledSpans.from_tokens(labels), is_aligned=is_aligned)
    notes = []
    if unaligned_count := int((~is_aligned & (alignment.covering_starts >= 0)).sum()):
        words = format_count(unaligned_count, "predicted word")
        notes.append(f"{words} not aligned with a gold word, scored as FP")
    gold_items = LabelledSpans.from_tokens(gold_labels)
    return LabelTask(predicted.project_onto_gold(alignment), gold_items, source, tuple(notes))


def _choose_attribute(system: SystemOutput, name: str) -> str:
    attributes = list_label_attributes(system.store)
    if system.layer is not None:
        if system.layer not in (names := [*attributes, *list_features(system.store)]):
            raise KpqueryError(
                f"{system.name}: {describe_unknown('attribute', system.layer, names)}"
            )
        return system.layer
    _check_unambiguous(system, name, attributes)
    is_feature = name not in system.alignment.gold.attributes
    if (FEATS if is_feature else name) in attributes:
        return name
    if len(attributes) == 1 and not is_feature:  # a word and a tag, whatever the column's name
        return attributes[0]
    cause = describe_unknown("attribute", name, attributes)
    raise KpqueryError(f"{system.name}: {cause}; --layer selects the one to score")


def _check_unambiguous(system: SystemOutput, default: str, names: Sequence[str]) -> None:
    """Refuse an output that has predictions beside `default`, which is then a copy of the gold."""
    gold = system.alignment.gold  # its own `pred` is not a prediction, as for a predicate
    known = {default, *gold.attributes, *gold.layers}
    others = [name for name in names if name not in known and _PREDICTION_NAME.fullmatch(name)]
    if others and default in names and not _PREDICTION_NAME.fullmatch(default):
        cause = f"{system.name} has both {default} and {others[0]}"
        raise KpqueryError(f"{cause}; select the one to score, as in --layer {others[0]}")


def _build_span_task(
    system: SystemOutput, gold: Gold, options: LabelOptions, job: Job
) -> LabelTask:
    notes = []

    def load_layer(store: Store, layer: str, table: pl.DataFrame) -> pl.DataFrame:
        """Return the distinct scored spans of `table`, with their padding in the source layer."""
        source, keys = store.structures[layer].table, [START, END, LABEL]
        if options.strict_tags and IS_INVALID in source.columns:
            invalid = source.filter(IS_INVALID)
            table = table.join(invalid, keys, "anti")
            if len(invalid):
                side = "predicted" if store is system.store else "gold"
                notes.append(
                    f"{format_count(len(invalid), f'{side} span')} with invalid tags left out"
                )
        padding = source.select(*keys, pl.selectors.by_name(PADDING_COLUMNS, require_all=False))
        return table.select(keys).unique().join(padding.unique(), keys, "left").sort(pl.all())

    if gold.layer is not None and (table := gold.load_labels()) is not None:
        gold_table = load_layer(gold.store, gold.layer, table)
        gold_items = LabelledSpans.from_layer(gold_table)
        gold_items = rename_span_labels(gold_items, options.label_map.gold)
    else:
        gold_items = LabelledSpans.from_spans(spans := gold.find_all_spans(job))
        gold_table = pl.DataFrame({START: spans.starts, END: spans.ends})
    if query := _compile_gold_query(system, gold, job):
        targets = (query.find_targets(s, job).shift_by(s.start) for s in system.store.shards)
        items = LabelledSpans.from_spans(Spans.from_union(targets))
        return LabelTask(items.project_onto_gold(system.alignment), gold_items, None, tuple(notes))
    layer = _choose_layer(system, gold)
    table = load_layer(system.store, layer, system.store.structures[layer].table)
    items = LabelledSpans.from_projected_layer(table, system.alignment, gold_table)
    items = rename_span_labels(items, options.label_map.predictions)
    return LabelTask(items, gold_items, layer, tuple(notes))


def _choose_layer(system: SystemOutput, gold: Gold) -> str:
    layers = system.store.layers
    if system.layer is not None and system.layer not in layers:
        raise KpqueryError(f"{system.name}: {describe_unknown('layer', system.layer, layers)}")
    if not layers:
        cause = f"{system.name} has no spans to score against the gold {gold.provenance.gold}"
        attributes = ", ".join(list_label_attributes(system.store))
        raise KpqueryError(f"{cause}; its attributes are {attributes}" if attributes else cause)
    if system.layer is not None:
        return system.layer
    layer = next((name for name in (gold.layer, MAIN_LAYER) if name and name in layers), layers[-1])
    _check_unambiguous(system, layer, layers)
    return layer


def _compile_gold_query(system: SystemOutput, gold: Gold, job: Job) -> Query | None:
    """Return the gold's query for the system's store, if it reads the system's annotations."""
    text = gold.provenance.gold
    if gold.layer or gold.is_keyphrases or gold.sample is not None or system.layer:
        return None
    try:
        query = Query(system.store, text, job=job, role="gold")
    except QueryError:
        return None
    nodes = list(tree.iter_descendants(query.tree))
    names = {node.attribute.text for node in nodes if isinstance(node, tree.Reference)}
    names |= {node.structure.text for node in nodes if isinstance(node, tree.Region)}
    if query.tree_matcher:
        names = set(query.tree_matcher.attribute_names)
    layers = system.store.layers
    annotations = {*system.store.attributes, *layers, *(f"{name}_{LABEL}" for name in layers)}
    return query if names & annotations - {WORD} else None

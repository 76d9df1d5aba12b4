"""Scores for each value of a group key."""

from typing import TypeGuard

import polars as pl

from kpquery.analysis.frequencies import count_by_key
from kpquery.analysis.group_keys import DOCUMENT_KEY, GOLD_PREFIX, list_key_names
from kpquery.annotations.cases import Cases
from kpquery.annotations.system import is_rule_set, is_system_output
from kpquery.errors import KpqueryError
from kpquery.index.regions import END, LABEL, START
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.options import Cell, Match, Unit
from kpquery.scoring.confusion import build_measure_columns
from kpquery.scoring.score import Score
lazy from kpquery.scoring.label_score import LabelScore

_CELLS = (Cell.TP, Cell.FP, Cell.FN)


def compute_breakdown(score: Score, key: str, job: Job) -> pl.DataFrame:
    """Return the counts and measures for each value of `key`, lowest F1 first."""
    by_label = _is_gold_label(score, key)
    counts = _count_by_label(score, job) if by_label else _count_cells(score, key, job)
    error_count = pl.sum_horizontal(Cell.FP.value, Cell.FN.value)
    return counts.with_columns(**build_measure_columns()).sort(
        pl.coalesce("f1", "recall"), error_count, "value", descending=[False, True, False]
    )


def list_breakdown_keys(score: Score) -> list[str]:
    """Return the group keys for `score`: the label, document fields, then token attributes."""
    names = list_key_names(score.gold.store)
    index = names.index(DOCUMENT_KEY)
    keys = [name for name in (*names[index:], *names[:index]) if name != LABEL]
    return [LABEL, *keys] if _get_layer_name(score) or _has_labels(score) else keys


def get_filter_key(score: Score, key: str) -> str:
    """Return the key that filters lines to one row of the breakdown by `key`."""
    key = f"{_get_layer_name(score)}_{LABEL}" if _is_gold_label(score, key) else key
    gold_may_differ = score.unit is Unit.KEYPHRASE or score.scorer.match is Match.OVERLAP
    return f"{GOLD_PREFIX}:{key}" if gold_may_differ else key


def _is_gold_label(score: Score, key: str) -> bool:
    return key == LABEL and key not in score.gold.store.documents.fields


def _has_labels(score: Score) -> TypeGuard[LabelScore]:
    is_labelled = is_system_output(score.system) or is_rule_set(score.system)
    return is_labelled and isinstance(score, LabelScore) and score.has_labels


def _count_cells(score: Score, key: str, job: Job) -> pl.DataFrame:
    """Group true positives by their gold case, so that recall is per group of gold cases."""
    cells = [count_by_key(score.cases(cell, job).to_gold(), key, cell.value) for cell in _CELLS]
    return pl.concat(cells, how="diagonal").group_by("value").sum()


def _get_layer_name(score: Score) -> str | None:
    gold = score.gold
    name = gold.provenance.gold.partition(":")[0]
    return name if name in gold.store.layers and score.unit is not Unit.KEYPHRASE else None


def _count_by_label(score: Score, job: Job) -> pl.DataFrame:
    """Return the counts per label. FP is null if predictions have no labels."""
    if _has_labels(score):
        return score.labels.select(pl.col(LABEL).alias("value"), *_CELLS)
    gold, store = score.gold, score.gold.store
    if (layer := gold.load_labels()) is None or not _get_layer_name(score):
        raise KpqueryError("by=label requires a span layer as gold and a unit other than keyphrase")
    layer_spans = Spans(layer[START].to_numpy(), layer[END].to_numpy())
    judged = gold.find_all_spans(job)
    judged = judged[score.judged_documents[Cases(store, judged).documents]]
    tp_spans, fn_spans = (score.cases(cell, job).spans for cell in (Cell.TP, Cell.FN))
    labels = layer[LABEL].fill_null("")
    rows = []
    for label in labels.unique():
        job.check_cancelled()
        spans = layer_spans[(labels == label).to_numpy()]
        spans = judged[judged.find_common(Spans.from_unsorted(spans.starts, spans.ends))[0]]
        if score.unit is Unit.SPAN:
            fn = int(spans.find_common(fn_spans)[0].sum())
            tp = len(spans) - fn
        else:
            tp, fn = (int(cases.overlaps_any(spans).sum()) for cases in (tp_spans, fn_spans))
        if tp + fn:
            rows.append((label, tp, None, fn))
    schema = {"value": pl.String, "tp": pl.Int64, "fp": pl.Int64, "fn": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")

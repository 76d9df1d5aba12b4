"""Collocate counts and association measures."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kpquery.analysis.group_keys import get_token_column
from kpquery.annotations.cases import Cases
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.index.attribute import WORD
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.options import ASSOCIATION_MEASURES, DEFAULT_WINDOW
from kpquery.query.engine.columns import TokenColumn
from kpquery.util.arrays import BoolArray, FloatArray, IntArray, concat_ranges


@dataclass(frozen=True, slots=True)
class CollocationWindow:
    """The token counts on each side of a case, and the attribute that collocates are read from."""

    left: int = DEFAULT_WINDOW
    right: int = DEFAULT_WINDOW
    attribute: str = WORD

    def __post_init__(self) -> None:
        if min(self.left, self.right) < 0 or not self.left + self.right:
            actual = f"left={self.left}, right={self.right}"
            raise KpqueryError(f"window sizes must be >= 0 and not both 0, got {actual}")

    def compute_spans(self, cases: Cases) -> tuple[Spans, Spans]:
        """Return the left and right window of each of `cases`, clipped to its document."""
        documents, occurs = cases.store.documents.spans[cases.documents], cases.spans.lengths > 0
        return (
            Spans(np.maximum(cases.starts - self.left * occurs, documents.starts), cases.starts),
            Spans(cases.ends, np.minimum(cases.ends + self.right * occurs, documents.ends)),
        )


def compute_collocations(
    cases: Cases,
    document_mask: BoolArray,
    window: CollocationWindow,
    measure: str,
    min_count: int,
    job: Job,
) -> pl.DataFrame:
    """Rank collocates by `measure`, with the documents in `document_mask` as the reference."""
    if measure not in ASSOCIATION_MEASURES:
        raise KpqueryError(describe_unknown("measure", measure, ASSOCIATION_MEASURES))
    column = get_token_column(cases.store, window.attribute)
    window_counts, case_counts = _count_in_windows(cases, window, column, job)
    frequencies = _count_in_documents(cases, document_mask, column)
    table = column.lexicon.values.to_frame("collocate").with_columns(
        together=window_counts, frequency=frequencies, outside=frequencies - case_counts
    )
    if not column.lexicon.is_sorted:  # a derived lexicon, such as the stems, has duplicates
        table = table.group_by("collocate").sum()
    window_total, total = int(table["together"].sum()), int(table["outside"].sum())
    table = table.filter(pl.col("together") >= max(min_count, 1))
    joint_counts, frequencies, outside_counts = (
        table[name].to_numpy() for name in table.columns[1:]
    )
    table = table.drop("outside").with_columns(
        logdice=14 + np.log2(2 * joint_counts / (len(cases) + frequencies)),
        **_compute_associations(joint_counts, window_total, outside_counts, total),
    )
    return table.sort(measure, "collocate", descending=[True, False])


def match_collocate(cases: Cases, window: CollocationWindow, collocate: str) -> BoolArray:
    """Return the mask of `cases` that have `collocate` in their `window`."""
    column = get_token_column(cases.store, window.attribute)
    positions = (column.lexicon.values == collocate).to_numpy()[column.attribute.ids].nonzero()[0]
    positions = positions[~Spans.from_positions(positions).overlaps_any(_sort_spans(cases.spans))]
    left_mask, right_mask = (
        positions.searchsorted(side.ends) > positions.searchsorted(side.starts)
        for side in window.compute_spans(cases)
    )
    return np.asarray(left_mask | right_mask)


def _compute_associations(
    joint_counts: IntArray, window_total: int, counts: IntArray, total: int
) -> dict[str, FloatArray]:
    """Return MI and signed log-likelihood from each collocate's 2×2 contingency table."""
    row_totals, fractions = (window_total, total - window_total), counts / max(total, 1)
    rows = zip((joint_counts, counts - joint_counts), row_totals, strict=True)
    observed = np.concatenate([(count, size - count) for count, size in rows])
    expected = np.concatenate([(size * fractions, size * (1 - fractions)) for size in row_totals])
    ratios = np.divide(observed, expected, out=np.ones(observed.shape), where=observed > 0)
    likelihood = 2 * (observed * np.log(ratios)).sum(axis=0)
    return {"mi": np.log2(ratios[0]), "loglikelihood": np.copysign(likelihood, ratios[0] - 1)}


def _count_in_windows(
    cases: Cases, window: CollocationWindow, column: TokenColumn, job: Job
) -> IntArray:
    """Return each value's count in the union of the windows (row 0) and in `cases` (row 1)."""
    case_spans = _sort_spans(cases.spans)
    left, right = window.compute_spans(Cases(cases.store, case_spans))
    extended_spans = Spans(left.starts, right.ends)

    def count_shard(shard: Shard) -> list[IntArray]:
        ids = column.attribute.ids[shard.start : shard.end]
        case_bitset = shard.select_spans(case_spans).to_bitset(shard.size)
        window_bitset = shard.select_spans(extended_spans).to_bitset(shard.size) - case_bitset
        values = (ids.take(bitset.to_positions()) for bitset in (window_bitset, case_bitset))
        return [np.bincount(value_ids, minlength=len(column.lexicon)) for value_ids in values]

    counts = np.zeros((2, len(column.lexicon)), np.int64)
    for shard_counts in job.map("Counting", count_shard, cases.store.shards):
        counts += shard_counts
    return counts


def _count_in_documents(cases: Cases, document_mask: BoolArray, column: TokenColumn) -> IntArray:
    if document_mask.all():
        return column.counts
    spans = cases.store.documents.spans[document_mask]
    ids = column.get_ids(concat_ranges(spans.starts, spans.lengths))
    return np.bincount(ids, minlength=len(column.lexicon))


def _sort_spans(spans: Spans) -> Spans:
    spans = spans[spans.lengths > 0]
    return spans if spans.is_disjoint else Spans.from_unsorted(spans.starts, spans.ends)

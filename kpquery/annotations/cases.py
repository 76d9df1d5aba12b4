"""Hits, or the cases in one cell of a confusion matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from kpquery.annotations.tree_source import TreeSource
from kpquery.errors import LimitError
from kpquery.index.packed_spans import concat_spans
from kpquery.index.running_text import get_running_text
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job, map_in_threads
from kpquery.query import limits
from kpquery.util.arrays import IntArray, compute_offsets

DEFAULT_CONTEXT_TOKENS = 8
LABEL_KEYS = GOLD_LABEL, PREDICTED_LABEL = ("gold_label", "pred_label")
_BATCH_SIZE = 50_000  # their text fits in the CPU cache
_NOTEBOOK_ROWS = 20


@dataclass(frozen=True, eq=False)
class Cases:
    """Spans of a corpus, with 0-based token positions and exclusive ends.

    Keyphrases have the `details` columns `document`, `phrase` and `rank`; their span is their
    first occurrence, or empty. Documents, which may be empty, have `document`. A true positive
    that differs from its gold case also has `gold_spans` or the column `gold_phrase`.
    """

    store: Store = field(repr=False)
    spans: Spans
    details: pl.DataFrame | None = None
    gold_spans: Spans | None = None
    tree_source: TreeSource | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, indices: slice | IntArray) -> Self:
        details = None if self.details is None else self.details[indices]
        gold_spans = None if self.gold_spans is None else self.gold_spans[indices]
        return replace(self, spans=self.spans[indices], details=details, gold_spans=gold_spans)

    def to_gold(self) -> Cases:
        """Return these cases with each true positive replaced by the gold case that it matched."""
        details = self.details
        if details is not None and "gold_phrase" in details.columns:
            details = details.with_columns(phrase="gold_phrase")
        return Cases(self.store, self.gold_spans or self.spans, details)

    def _repr_html_(self) -> str:
        with pl.Config(fmt_str_lengths=200, tbl_rows=_NOTEBOOK_ROWS, tbl_hide_dataframe_shape=True):
            table = self[:_NOTEBOOK_ROWS].to_polars()._repr_html_()
        return f"{table}<small>{min(len(self), _NOTEBOOK_ROWS)} of {len(self):,}</small>"

    @property
    def starts(self) -> IntArray:
        return self.spans.starts

    @property
    def ends(self) -> IntArray:
        return self.spans.ends

    @property
    def documents(self) -> IntArray:
        """The index of each case's document."""
        if self.details is not None:
            return self.details["document"].to_numpy()
        return self.store.documents.spans.locate_positions(self.starts)

    @property
    def phrases(self) -> pl.Series | None:
        """The text of each case if they are keyphrases, else None."""
        if self.details is None or "phrase" not in self.details.columns:
            return None
        return self.details["phrase"].fill_null(get_running_text(self.store, self.spans))

    @property
    def labels(self) -> pl.DataFrame | None:
        """The columns `LABEL_KEYS` if labels were scored, else None."""
        if self.details is None or GOLD_LABEL not in self.details.columns:
            return None
        return self.details.select(LABEL_KEYS)

    def to_polars(
        self, context: int = DEFAULT_CONTEXT_TOKENS, max_match_tokens: int | None = None
    ) -> pl.DataFrame:
        """Return a concordance with `context` tokens on each side of each match."""
        if len(self) > _BATCH_SIZE:
            batches = (
                self[start : start + _BATCH_SIZE] for start in range(0, len(self), _BATCH_SIZE)
            )
            return pl.concat(
                map_in_threads(lambda batch: batch.to_polars(context, max_match_tokens), batches)
            )
        documents = self.store.documents.spans[document_indices := self.documents]
        margins = np.where(self.spans.lengths > 0, context, 0)
        ends = self.ends
        if max_match_tokens is not None:
            ends = np.minimum(ends, self.starts + max_match_tokens)
        spans = {
            "left": Spans(np.maximum(self.starts - margins, documents.starts), self.starts),
            "match": Spans(self.starts, ends),
            "right": Spans(ends, np.minimum(ends + margins * (ends == self.ends), documents.ends)),
        }
        ids = self.store.documents.table["id"].gather(document_indices)
        # One call for all three: on a page, most of the time is the fixed cost of polars' steps.
        starts = np.concatenate([part.starts for part in spans.values()])
        ends = np.concatenate([part.ends for part in spans.values()])
        all_texts = get_running_text(self.store, Spans(starts, ends))
        texts = {name: all_texts.slice(i * len(self), len(self)) for i, name in enumerate(spans)}
        table = pl.DataFrame({"document": ids, "start": self.starts, "end": self.ends} | texts)
        if (labels := self.labels) is not None:
            table = table.hstack(labels)
        return table if (phrases := self.phrases) is None else table.with_columns(phrase=phrases)


def concat_cases(store: Store, shard_cases: list[tuple[Shard, Cases]]) -> Cases:
    """Concatenate the cases in `shard_cases`, converting their positions to corpus-wide ones."""
    shifts = [shard.start for shard, _ in shard_cases]
    details = [cases.details for _, cases in shard_cases if cases.details is not None]
    gold = [cases.gold_spans for _, cases in shard_cases if cases.gold_spans is not None]
    spans = concat_spans([cases.spans for _, cases in shard_cases], shifts)
    return Cases(
        store,
        spans,
        pl.concat(details) if details else None,
        concat_spans(gold, shifts) if gold else None,
    )


def check_case_count(count: int) -> None:
    if count > limits.MAX_HITS:
        raise LimitError(
            f"over {limits.MAX_HITS:,} hits cannot be loaded at once; count or score them"
        )


class CaseList:
    """Cases that are counted, but loaded on demand, one shard at a time.

    `load` returns a shard's cases, with positions relative to the shard.
    """

    def __init__(
        self,
        store: Store,
        counts: Sequence[int],
        load: Callable[[Shard], Cases],
        tree_source: TreeSource | None = None,
    ) -> None:
        self.tree_source = tree_source
        self.store, self._load, self._load_cached = store, load, lru_cache(maxsize=2)(load)
        self._edges = compute_offsets(np.array(counts))

    def __len__(self) -> int:
        return int(self._edges[-1])

    def load_page(self, start: int, stop: int) -> Cases:
        shard_cases = [
            (shard, self._load_cached(shard)[max(start - first, 0) : stop - first])
            for shard, first, end in self._list_nonempty_shards()
            if first < stop and start < end
        ]
        return replace(concat_cases(self.store, shard_cases), tree_source=self.tree_source)

    def iter_batches(self, job: Job, size: int = _BATCH_SIZE) -> Iterator[Cases]:
        """Yield all cases in order, in at least one batch."""
        if not len(self):
            yield self.load_page(0, 0)
        for cases in self._iter_shard_cases(job):
            for start in range(0, len(cases), size):
                job.check_cancelled()
                yield cases[start : start + size]

    def iter_frames(
        self, job: Job, context: int = DEFAULT_CONTEXT_TOKENS
    ) -> Iterator[pl.DataFrame]:
        return map_in_threads(lambda batch: batch.to_polars(context), self.iter_batches(job))

    def load_all(self, job: Job | None = None) -> Cases:
        check_case_count(len(self))
        loaded = (job or Job()).map("Collecting", self._load, self.store.shards)
        cases = concat_cases(self.store, list(zip(self.store.shards, loaded, strict=True)))
        return replace(cases, tree_source=self.tree_source)

    def _iter_shard_cases(self, job: Job) -> Iterator[Cases]:
        shards = [shard for shard, _, _ in self._list_nonempty_shards()]
        silent_job = replace(job, on_progress=None)  # a progress bar would interleave with output
        for shard_pair in zip(shards, silent_job.map("Listing", self._load, shards), strict=True):
            yield concat_cases(self.store, [shard_pair])

    def _list_nonempty_shards(self) -> list[tuple[Shard, int, int]]:
        """Return each shard that has cases, with the index range of those cases."""
        ranges = zip(self.store.shards, pairwise(self._edges.tolist()), strict=True)
        return [(shard, first, end) for shard, (first, end) in ranges if end > first]


class LoadedCaseList(CaseList):
    """Cases that are already in memory, in any order."""

    def __init__(self, cases: Cases) -> None:
        self.store, self._cases, self.tree_source = cases.store, cases, cases.tree_source

    def __len__(self) -> int:
        return len(self._cases)

    def load_page(self, start: int, stop: int) -> Cases:
        return self._cases[start:stop]

    def load_all(self, job: Job | None = None) -> Cases:
        return self._cases

    def _iter_shard_cases(self, job: Job) -> Iterator[Cases]:
        yield self._cases

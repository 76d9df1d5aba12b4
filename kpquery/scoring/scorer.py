"""The scorer, which compares predicted annotations with the gold in each shard."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kpquery.annotations.cases import Cases
from kpquery.annotations.gold import Gold
from kpquery.annotations.mask import ScoringMask
from kpquery.annotations.query import Query
from kpquery.annotations.system import Annotations
from kpquery.errors import KpqueryError
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.options import Cell, Match, Unit
from kpquery.scoring.classifier import CaseClassifier, Classification
from kpquery.util.arrays import BoolArray, IntArray


@dataclass(frozen=True, eq=False)
class Scorer:
    predicted: Annotations
    gold: Gold
    unit: Unit
    match: Match
    included: BoolArray  # for each document
    hidden: Spans  # excluded from every cell
    slice_query: Query | None = None

    def __post_init__(self) -> None:
        if self.slice_query and self.unit is Unit.KEYPHRASE:
            raise KpqueryError("a keyphrase has no position, so it cannot be scored in a slice")
        if self.gold.sample is not None and self.needs_whole_documents:
            cause = (
                f"the unit {self.unit} needs whole documents, but only some sentences are judged"
            )
            raise KpqueryError(f"{cause}; count tokens, spans or sentences")

    @property
    def needs_whole_documents(self) -> bool:
        return self.unit in (Unit.DOCUMENT, Unit.KEYPHRASE)

    def count_by_shard(self, job: Job) -> tuple[IntArray, dict[Shard, Classification]]:
        """Return a row for each shard: the four cell sizes, then `Classification`'s other counts.

        The first shard's classification is returned too, since its cases are usually listed next.
        """
        first_shard: dict[Shard, Classification] = {}
        is_local = job.remote_map is None

        def count_cases(shard: Shard) -> list[int]:
            result = self.classify_shard(shard, job)
            if is_local and not shard.start:
                first_shard[shard] = result
            return [*(cell.size for cell in result.cells), *result[1:]]

        names = [cell.upper() for cell in Cell]
        counts = list(job.map_counts("Scoring", count_cases, self.gold.store.shards, names))
        return np.array(counts), first_shard

    def count_by_group(
        self, get_groups: Callable[[Cases], IntArray], group_count: int, job: Job
    ) -> tuple[IntArray, int]:
        """Return rows of TP, FP and FN with a column for each group, and the total TN."""

        def count_cases(shard: Shard) -> tuple[list[IntArray], int]:
            *cells, tn = self.classify_shard(shard, job).cells
            local = (cell.load() for cell in cells)
            cases = (replace(c, spans=c.spans.shift_by(shard.start)) for c in local)
            return [np.bincount(get_groups(c), minlength=group_count) for c in cases], tn.size

        counts, tn = np.zeros((3, group_count), np.int64), 0
        for shard_counts, shard_tn in job.map("Scoring", count_cases, self.gold.store.shards):
            counts, tn = counts + shard_counts, tn + shard_tn
        return counts, tn

    def classify_shard(self, shard: Shard, job: Job) -> Classification:
        classifier = CaseClassifier(self.predicted, self.gold, self.create_mask(shard, job), job)
        return classifier.classify_cases(self.unit, self.match)

    def create_mask(self, shard: Shard, job: Job) -> ScoringMask:
        gold, query = self.gold, self.slice_query
        return ScoringMask(
            shard,
            self.included[shard.document_slice],
            gold.has_record[shard.document_slice],
            shard.select_spans(self.hidden),
            None if gold.sample is None else shard.select_spans(gold.sample),
            shard.select_spans(gold.unannotated),
            query.find_targets(shard, job).to_bitset(shard.size) if query else None,
        )

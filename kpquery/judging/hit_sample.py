"""Precision without gold: a random sample of a query's hits, each judged right or wrong."""

from collections import Counter
from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl

from kpquery.analysis.subcorpus import select_documents
from kpquery.annotations.provenance import CorpusProvenance
from kpquery.annotations.query import Query
from kpquery.index.spans import Spans, create_spans
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.judging.estimate import PrecisionEstimate
from kpquery.judging.sample import MAX_SAMPLE_SIZE, Sample, SampleOptions, build_sample_query
from kpquery.judging.spreadsheets import NO, UNSURE, YES, SheetRow
from kpquery.options import parse_enum
from kpquery.scoring.signature import format_signature
from kpquery.util.arrays import HashArray, IntArray
from kpquery.util.sampling import draw_sort_keys, select_lowest
from kpquery.workspace.judgement_store import JudgementKind, JudgementStore


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNSURE = "unsure"


DEFAULT_MARGIN = 0.05
_SHEET_CONTEXT_TOKENS = 15
_CODES_BY_VERDICT = {Verdict.RIGHT: YES, Verdict.WRONG: NO, Verdict.UNSURE: UNSURE}
_VERDICTS_BY_CODE = {code: verdict for verdict, code in _CODES_BY_VERDICT.items()}


class HitSample(Sample):
    """Sampled independently per query, since a revised query overfits the lines already judged."""

    kind = JudgementKind.HIT

    def __init__(
        self,
        judgement_store: JudgementStore,
        options: SampleOptions,
        query: Query,
        where: str | None,
        provenance: CorpusProvenance,
        job: Job,
    ) -> None:
        self.where, self._provenance = (where or "").strip() or None, provenance
        self._document_mask = select_documents(judgement_store.store, where, job)
        self._job = job.to_local()
        self.query = query.restrict_cuts(self._document_mask, self._job)
        super().__init__(judgement_store, options, build_sample_query(query, where))
        self._job = Job()  # cancelling `job` must not affect later calls

    def get_verdict(self, line_index: int) -> Verdict | None:
        return Verdict(value) if (value := self._get_value(line_index)) else None

    def give(self, line_index: int, verdict: Verdict | str | None) -> None:
        """Store `verdict` for the hit at `line_index`. None withdraws the stored verdict."""
        self._set_value(line_index, None if verdict is None else parse_enum(Verdict, verdict))

    @property
    def estimate(self) -> PrecisionEstimate:
        counts = Counter(map(self._get_value, range(self.visited_count)))
        return PrecisionEstimate(self.hit_count, *(counts[verdict] for verdict in (*Verdict, None)))

    @property
    def excluded_count(self) -> int:
        """The number of stored verdicts that are neither stale nor included in `estimate`."""
        estimate = self.estimate
        return len(self._by_span) - estimate.line_count + estimate.skipped_count

    def count_judged_matches(self) -> dict[Verdict, tuple[int, int]]:
        """Return (matched by the query, total) for all spans judged right, and judged wrong."""
        counts = {}
        for verdict in (Verdict.RIGHT, Verdict.WRONG):
            spans = create_spans(
                sorted(key for key in self._by_span if self._by_span[key].value == verdict)
            )
            match_count = sum(
                int(local_spans.find_common(self._find_hits(shard))[0].sum())
                for shard in self._store.shards
                if len(local_spans := shard.select_spans(spans))
            )
            counts[verdict] = (match_count, len(spans))
        return counts

    @property
    def signature(self) -> str:
        estimate = self.estimate
        fields = {
            "target": self.target,
            "seed": self.seed,
            "sample": estimate.line_count,
            "hits": self.hit_count,
            "unsure": estimate.unsure_count or None,
            "skipped": estimate.skipped_count or None,
            "unfit": len(self.stale_judgements) or None,
        }
        subcorpus = {"where": self.where}
        return format_signature(self._provenance, subcorpus, self.query.provenance, fields)

    def to_dict(self, margin: float = DEFAULT_MARGIN) -> dict[str, Any]:
        estimate = self.estimate
        return {
            "target": self.target,
            "seed": self.seed,
            "hits": self.hit_count,
            "judged": estimate.judged_count,
            "correct": estimate.right_count,
            "unsure": estimate.unsure_count,
            "skipped": estimate.skipped_count,
            "precision": estimate.precision,
            "precision_interval": estimate.interval and list(estimate.interval),
            "margin": margin,
            "lines_needed": estimate.count_required_lines(margin),
            "uncounted": self.excluded_count,
            "known": {
                verdict.value: {"hits": match_count, "of": total}
                for verdict, (match_count, total) in self.count_judged_matches().items()
            },
            "unfit": self._serialize_stale_judgements(),
            "signature": self.signature,
        }

    def _find_hits(self, shard: Shard) -> Spans:
        return self.query.find_spans(shard, self._job, self._document_mask)

    def _draw_spans(self, seed: int) -> Spans:
        fingerprints, convert_spans = self._get_order_basis(self._has_old_order)
        sentence_keys, sentences = fingerprints.sentence_keys, fingerprints.store.sentences.spans
        size = self.size or MAX_SAMPLE_SIZE

        def sample_shard(shard: Shard) -> tuple[int, HashArray, IntArray, IntArray]:
            hits = self._find_hits(shard).shift_by(shard.start)
            spans = convert_spans(hits)
            indices = sentences.locate_positions(spans.starts)
            starts = spans.starts - sentences.starts[indices]
            keys = draw_sort_keys(seed, self._salt, sentence_keys[indices], starts, spans.lengths)
            selected = select_lowest(keys, size)
            return len(hits), keys[selected], hits.starts[selected], hits.ends[selected]

        shard_samples = self._job.map("Drawing", sample_shard, self._store.shards)
        hit_counts, *columns = zip(*shard_samples, strict=True)
        sort_keys, starts, ends = map(np.concatenate, columns)
        self.hit_count: int = sum(hit_counts)
        return Spans(starts, ends)[select_lowest(sort_keys, size)]

    def _build_sheet(self, row_count: int) -> pl.DataFrame:
        codes = [_CODES_BY_VERDICT.get(self._get_value(index)) for index in range(row_count)]
        table = self.lines[:row_count].to_polars(_SHEET_CONTEXT_TOKENS)
        verdicts = pl.Series("verdict", codes, pl.String)
        return table.select("left", "match", "right", verdicts, "document", "start", "end")

    def _parse_value(self, row: SheetRow, token_count: int) -> Verdict | None:
        return _VERDICTS_BY_CODE.get(row.parse_verdict(*_VERDICTS_BY_CODE) or "")

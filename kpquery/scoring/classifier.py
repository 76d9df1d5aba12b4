"""Classifying the cases of one shard as TP, FP, FN or TN, in each scoring unit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from kpquery.annotations.cases import Cases
from kpquery.annotations.gold import Gold
from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.mask import ScoringMask
from kpquery.annotations.span_annotations import build_keyphrase_table, find_documents
from kpquery.annotations.system import Annotations
from kpquery.index.bitset import Bitset
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.options import Match, Unit
from kpquery.scoring.candidate_phrases import CandidatePhrases
from kpquery.scoring.overlap import pair_by_overlap
from kpquery.util.arrays import (
    BoolArray,
    HashArray,
    isin_sorted,
    mark_first_occurrences,
    sort_unique,
)


class CellCases(NamedTuple):
    """The cases of one cell: their count, and a function that loads them."""

    size: int
    load: Callable[[], Cases]


type Cells = tuple[CellCases, CellCases, CellCases, CellCases]  # TP, FP, FN and TN


class Classification(NamedTuple):
    """The four cells, followed by the counts that `Score` documents."""

    cells: Cells
    unjudged: int
    absent: int = 0
    unlocated: int = 0
    copied: int = 0


@dataclass(frozen=True, slots=True)
class CaseClassifier:
    predicted: Annotations
    gold: Gold
    mask: ScoringMask
    job: Job

    def classify_cases(self, unit: Unit, match: Match) -> Classification:
        if unit is Unit.KEYPHRASE:
            return self._classify_keyphrases()
        mask = self.mask
        visible = mask.select_visible(self.predicted.find_spans(mask.shard, self.job))
        hits = mask.select_judged(visible)
        gold = mask.select_judged(self.gold.find_spans(mask.shard, self.job))
        unlocated, unjudged_count = self._find_unlocated_phrases()
        unjudged_count += len(visible) - len(hits)
        if unit is Unit.TOKEN:
            tp, fp, fn, tn = self._classify_tokens(hits, gold)
        elif unit is Unit.SPAN:
            tp, fp, fn, tn = self._classify_spans(hits, gold, match)
        else:
            tp, fp, fn, tn = self._classify_regions(unit, hits, gold, unlocated)
        if unlocated is None or unit is Unit.DOCUMENT:
            return Classification((tp, fp, fn, tn), unjudged_count)
        fp = self._add_unlocated_phrases(fp, unlocated)
        return Classification((tp, fp, fn, tn), unjudged_count, unlocated=len(unlocated))

    def _find_unlocated_phrases(self) -> tuple[pl.DataFrame | None, int]:
        """Return the false positive phrases without a span, and the count of unjudged ones."""
        if not isinstance(self.predicted, KeyphraseAnnotations):
            return None, 0
        phrases = self._list_located(self.predicted).filter(pl.col("start") == pl.col("end"))
        if self.gold.is_keyphrases:  # absent gold has no span either
            gold_pairs = self.gold.annotations.list_keyphrases(self.mask, self.job)["pair"]
            phrases = phrases.filter(~self._gold_pair.is_in(gold_pairs.implode()))
        # A phrase without a position is in no sampled sentence or slice.
        is_whole = self.mask.sample is None and self.mask.slice_tokens is None
        judged = self._select_judged(phrases) if is_whole else phrases.clear()
        return judged, len(phrases) - len(judged)

    def _add_unlocated_phrases(self, cell: CellCases, phrases: pl.DataFrame) -> CellCases:
        def load_cases() -> Cases:
            spans = cell.load().spans
            documents = find_documents(self.mask.shard, spans)
            hits = pl.DataFrame({"document": documents, "start": spans.starts, "end": spans.ends})
            table = pl.concat([hits, phrases], how="diagonal_relaxed")
            return self._to_cases(table.sort("start", "end", maintain_order=True))

        return CellCases(cell.size + len(phrases), load_cases)

    def _classify_tokens(self, hits: Spans, gold_spans: Spans) -> Cells:
        predicted, gold = map(self.mask.restrict_to_slice, self._to_bitsets(hits, gold_spans))
        cells = (predicted & gold, predicted - gold, gold - predicted)
        tp, fp, fn = map(self._create_token_cell, cells)
        return tp, fp, fn, self._create_token_cell(self.mask.scored_tokens - predicted - gold)

    def _classify_spans(self, hits: Spans, gold: Spans, match: Match) -> Cells:
        hit_tokens, gold_tokens = self._to_bitsets(hits, gold)
        hits, gold = map(self.mask.select_in_slice, (hits, gold))
        if match is Match.EXACT:
            is_correct, is_matched = hits.find_common(gold)
            tp = self._create_span_cell(hits, is_correct)
        else:
            hit_indices, gold_indices = pair_by_overlap(hits, gold)
            is_correct, is_matched = np.zeros(len(hits), bool), np.zeros(len(gold), bool)
            is_correct[hit_indices] = is_matched[gold_indices] = True
            pairs = Cases(self.gold.store, hits[hit_indices], gold_spans=gold[gold_indices])
            tp = CellCases(len(pairs), lambda: pairs)
        fp = self._create_span_cell(hits, ~is_correct)
        fn = self._create_span_cell(gold, ~is_matched)
        tn = self._create_token_cell(self.mask.scored_tokens - hit_tokens - gold_tokens)
        return tp, fp, fn, tn

    def _classify_regions(
        self, unit: Unit, hits: Spans, gold_spans: Spans, unlocated: pl.DataFrame | None
    ) -> Cells:
        shard, details = self.mask.shard, None
        regions = shard.sentences if unit is Unit.SENTENCE else shard.documents
        predicted, gold = map(regions.intersects_bitset, self._to_bitsets(hits, gold_spans))
        if unit is Unit.SENTENCE:
            is_judged = regions.intersects_bitset(self.mask.judged_tokens)
        else:
            is_judged, first = self.mask.judged_documents, shard.document_slice.start
            details = pl.DataFrame({"document": np.arange(len(regions)) + first})
            if unlocated is not None:
                predicted[unlocated["document"].to_numpy() - first] = True
        is_judged = is_judged & self.mask.mark_in_slice(regions)
        cells = (predicted & gold, predicted & ~gold, gold & ~predicted, ~predicted & ~gold)
        tp, fp, fn, tn = (self._create_span_cell(regions, c & is_judged, details) for c in cells)
        return tp, fp, fn, tn

    def _classify_keyphrases(self) -> Classification:
        visible = self.predicted.list_keyphrases(self.mask, self.job)
        judged = self._select_judged(visible).with_columns(gold_pair=self._gold_pair)
        predicted = judged.filter(mark_first_occurrences(judged["gold_pair"].to_numpy()))
        gold = self._get_cached("keyphrases", lambda: self._list_located(self.gold.annotations))
        gold = self._select_judged(gold)
        # Gold that occurs only in a keyword line can only be predicted by reading that line.
        visible_gold = gold.filter(is_hidden=False).select(gold_pair="pair", gold_phrase="phrase")
        tp_rows = predicted.join(visible_gold, "gold_pair", maintain_order="left")
        fp_rows = predicted.filter(~pl.col("gold_pair").is_in(tp_rows["gold_pair"].implode()))
        fn_rows = gold.filter(~pl.col("pair").is_in(tp_rows["gold_pair"].implode()))
        tp, fp = map(self._create_predicted_cell, (tp_rows, fp_rows))
        fn = CellCases(len(fn_rows), lambda: self._to_cases(fn_rows))
        tn = self._create_negative_cell(np.concatenate([predicted["gold_pair"], gold["pair"]]))
        return Classification(
            (tp, fp, fn, tn),
            unjudged=len(visible) - len(judged),
            absent=int((gold["start"] == gold["end"]).sum()),
            copied=int(fn_rows["pair"].is_in(fp_rows["gold_pair"].implode()).sum()),
        )

    def _create_negative_cell(self, used_pairs: HashArray) -> CellCases:
        """Return the documents' candidate phrases that are neither predicted nor gold."""

        def compute_pairs() -> HashArray:
            pairs = pl.DataFrame({"pair": CandidatePhrases(self.mask).hash_pairs()})
            return sort_unique(pairs.select(self._gold_pair).to_series().to_numpy())

        def load_cases() -> Cases:
            table = build_keyphrase_table(
                self.mask.shard, *CandidatePhrases(self.mask).list_spans()
            )
            return self._to_cases(
                table.filter(~self._gold_pair.is_in(pl.Series(used_pairs).implode()))
            )

        pairs = self._get_cached("candidates", compute_pairs)
        used_count = int(isin_sorted(sort_unique(used_pairs), pairs).sum())
        return CellCases(len(pairs) - used_count, load_cases)

    @property
    def _gold_pair(self) -> pl.Expr:
        return self.gold.annotations.merge_alternatives(pl.col("pair"))

    def _list_located(self, annotations: Annotations) -> pl.DataFrame:
        table = annotations.list_keyphrases(self.mask, self.job)
        return annotations.locate_keyphrases(table, self.mask, self.job)

    def _get_cached[Value](self, name: str, compute: Callable[[], Value]) -> Value:
        key = (name, self.mask.shard, self.mask.included.tobytes(), len(self.mask.hidden))
        return self.gold.get_or_compute(key, compute)

    def _select_judged(self, keyphrases: pl.DataFrame) -> pl.DataFrame:
        documents = keyphrases["document"].to_numpy() - self.mask.shard.document_slice.start
        return keyphrases.filter(self.mask.judged_documents[documents])

    def _to_bitsets(self, hits: Spans, gold: Spans) -> tuple[Bitset, Bitset]:
        size = self.mask.shard.size
        return hits.to_bitset(size), self._get_cached("tokens", lambda: gold.to_bitset(size))

    def _to_cases(self, keyphrases: pl.DataFrame) -> Cases:
        spans = Spans(keyphrases["start"].to_numpy(), keyphrases["end"].to_numpy())
        details = keyphrases.select("document", "^(gold_)?phrase$", "rank")
        return Cases(self.gold.store, spans, details)

    def _create_token_cell(self, tokens: Bitset) -> CellCases:
        store = self.gold.store
        return CellCases(
            len(tokens), lambda: Cases(store, Spans.from_positions(tokens.to_positions()))
        )

    def _create_span_cell(
        self, spans: Spans, mask: BoolArray, details: pl.DataFrame | None = None
    ) -> CellCases:
        cases = Cases(self.gold.store, spans, details)
        return CellCases(int(np.count_nonzero(mask)), lambda: cases[mask.nonzero()[0]])

    def _create_predicted_cell(self, keyphrases: pl.DataFrame) -> CellCases:
        locate = self.predicted.locate_keyphrases
        return CellCases(
            len(keyphrases), lambda: self._to_cases(locate(keyphrases, self.mask, Job()))
        )

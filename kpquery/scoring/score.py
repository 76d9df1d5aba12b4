"""The result of scoring one system."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kpquery.annotations.cases import CaseList, Cases
from kpquery.annotations.gold import Gold
from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.provenance import PredictionsProvenance
from kpquery.annotations.query import Query
from kpquery.annotations.system import System
from kpquery.annotations.tree_source import TreeSource
from kpquery.index.store import Shard
from kpquery.jobs import Job
from kpquery.options import DEFAULT_SEED, Cell, Unit, parse_enum
from kpquery.scoring.blocks import Blocks
from kpquery.scoring.bootstrap import Intervals, compute_intervals, compute_ratio_interval
from kpquery.scoring.classifier import Classification
from kpquery.scoring.confusion import ConfusionCounts, get_measure_terms
from kpquery.scoring.ranking import Ranking, compute_macro_average
from kpquery.scoring.result_tables import MACRO_F1, render_score_html
from kpquery.scoring.scorer import Scorer
from kpquery.scoring.signature import SignatureGroup, format_signature
from kpquery.scoring.significance import MIN_SIGNIFICANT_BLOCKS
from kpquery.util.arrays import BoolArray, IntArray
from kpquery.util.strings import format_count

_COPIED_NOTE = (
    "found only in keyword lines, scored as FP; if the system read those lines, "
    "its other matches are inflated too"
)


@dataclass(frozen=True, eq=False)
class Score(ConfusionCounts):
    """A confusion table, with its cases, intervals, notes and signature."""

    unjudged: int  # hits or phrases in text that has no annotation record
    absent: int  # gold keyphrases that are not in their document's text
    unlocated: int  # predicted phrases that are not in the text, and are false positives
    copied: int  # predicted gold keyphrases that occur only in a keyword line
    left_out: int  # documents that a model was trained on
    where: str | None
    system_notes: Sequence[str] = field(repr=False)  # about reading and aligning its output
    system: System = field(repr=False)
    scorer: Scorer = field(repr=False)
    signature_groups: Sequence[SignatureGroup] = field(repr=False)
    _shard_counts: IntArray = field(repr=False)
    _classifications: dict[Shard, Classification] = field(repr=False)

    def _repr_html_(self) -> str:
        return render_score_html(self, self.unit, self.ranking, self.notes, self.signature)

    @property
    def gold(self) -> Gold:
        return self.scorer.gold

    @property
    def unit(self) -> Unit:
        return self.scorer.unit

    @property
    def k(self) -> int | None:
        """The cutoff at which each document's ranked phrases were scored."""
        predicted = self.scorer.predicted
        return predicted.k if isinstance(predicted, KeyphraseAnnotations) else None

    @property
    def signature(self) -> str:
        return format_signature(*self.signature_groups)

    @property
    def judged_documents(self) -> BoolArray:
        return self.scorer.included & self.gold.has_record

    @property
    def headline(self) -> tuple[str, float | None]:
        """The name and value of the primary metric: macro F1@k for ranked keyphrases."""
        if ranking := self.ranking:
            return f"macro F1@{ranking.depth}", ranking.macro(ranking.depth)["f1"]
        return "F1", self.f1

    @property
    def notes(self) -> list[str]:
        """Messages about skipped input, assumptions and exclusions in reading and scoring."""
        return [*self.gold.store.notes, *self.scoring_notes]

    @property
    def scoring_notes(self) -> list[str]:
        """The notes specific to this score, excluding the corpus-level notes."""
        provenance = self.system.provenance
        omitted = isinstance(provenance, PredictionsProvenance) and provenance.unlisted_documents
        counts = [
            (self.left_out, "training document", "left out"),
            (omitted, "document", "not in the predictions, scored as finding nothing"),
            (self.unjudged, "phrase" if self.unit is Unit.KEYPHRASE else "hit", "in unjudged text"),
            (self.unlocated, "predicted phrase", "not in the text, scored as FP"),
            (self.absent, "gold phrase", "not in the text"),
            (self.copied, "predicted keyphrase", _COPIED_NOTE),
        ]
        notes = [*self.gold.provenance.notes, *self.system_notes]
        notes += self.system.notes if isinstance(self.system, Query) else []
        if source := self.gold.tree_source:
            notes += [f"gold: {note}" for note in source.matcher.notes]
        if not self.tp + self.fn:
            notes.append("the gold has no cases here")
        return notes + [f"{format_count(n, noun)} {text}" for n, noun, text in counts if n]

    def list_cases(self, cell: Cell | str) -> CaseList:
        """Return the cases of `cell` as a list that loads them on demand."""
        index = list(Cell).index(parse_enum(Cell, cell.lower()))
        scorer, cached = self.scorer, self._classifications

        def load_cases(shard: Shard) -> Cases:
            return (cached.get(shard) or scorer.classify_shard(shard, Job())).cells[index].load()

        counts, source = self._shard_counts[:, index].tolist(), self.get_tree_source(cell)
        return CaseList(self.gold.store, counts, load_cases, source)

    def get_tree_source(self, cell: Cell | str) -> TreeSource | None:
        """Return the tree query, of the system or else of the gold, that has hits in `cell`."""
        cell = parse_enum(Cell, cell.lower())
        if (
            cell in (Cell.TP, Cell.FP)
            and isinstance(self.system, Query)
            and self.system.tree_matcher
        ):
            return self.system.create_source()
        return self.gold.tree_source if cell in (Cell.TP, Cell.FN) else None

    def cases(self, cell: Cell | str, job: Job | None = None) -> Cases:
        """Return the cases of the cell "tp", "fp", "fn" or "tn"."""
        return self.list_cases(cell).load_all(job)

    def count_by_block(self, blocks: Blocks, job: Job) -> IntArray:
        """Return rows of TP, FP and FN with a column for each of `blocks`."""

        def locate_cases(cases: Cases) -> IntArray:
            return blocks.locate_cases(cases).clip(
                0
            )  # a phrase predicted for an empty document has -1

        return self.scorer.count_by_group(locate_cases, blocks.count, job)[0]

    @cached_property
    def by_document(self) -> IntArray:
        """Rows of TP, FP and FN with a column for each document."""
        document_count = len(self.scorer.included)
        return self.scorer.count_by_group(lambda cases: cases.documents, document_count, Job())[0]

    @cached_property
    def blocks(self) -> Blocks:
        """The blocks that intervals resample."""
        if self.gold.sample is not None:
            return Blocks.from_sample(self.gold.store, self.gold.sample, self.judged_documents)
        return Blocks.from_documents(
            self.gold.store, self.judged_documents, self.scorer.needs_whole_documents
        )

    @cached_property
    def test_blocks(self) -> Blocks:
        """The blocks of a significance test: documents, if there are enough to reach p < 0.05."""
        if self.gold.sample is None and self.judged_documents.sum() >= MIN_SIGNIFICANT_BLOCKS:
            return Blocks.from_documents(
                self.gold.store, self.judged_documents, whole_documents=True
            )
        return self.blocks

    def intervals(self, seed: int = DEFAULT_SEED, job: Job | None = None) -> Intervals:
        """Return the 95% interval of each measure, or None where it is undefined."""
        result = compute_intervals(self.count_by_block(self.blocks, job or Job()), seed, job)
        if ranking := self.ranking:
            terms = ranking.get_macro_f1_terms(ranking.depth)
            result[MACRO_F1] = compute_ratio_interval(terms, seed, job)
        return result

    @property
    def macro(self) -> dict[str, float | None]:
        """The mean of each measure over the judged documents in which it is defined."""
        return compute_macro_average(get_measure_terms(*self.by_document[:, self.judged_documents]))

    @cached_property
    def ranking(self) -> Ranking | None:
        """The scores at each cutoff, if ranked phrases were scored as keyphrases."""
        if self.unit is not Unit.KEYPHRASE or not self.k:
            return None
        tp, _, fn = self.by_document
        return Ranking.from_true_positives(
            self.cases(Cell.TP), tp + fn, self.judged_documents, self.k
        )

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {cell.value: self[cell] for cell in Cell}
        result |= {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        result |= {"unit": self.unit.value, "unjudged": self.unjudged, "left_out": self.left_out}
        if self.unit is Unit.SPAN:
            result |= {"match": self.scorer.match.value, "tn_unit": Unit.TOKEN.value}
        if self.unit is Unit.KEYPHRASE:
            result |= {"absent": self.absent, "macro": self.macro}
        if self.ranking:
            result |= self.ranking.to_dict()
        headline = dict(zip(("metric", "value"), self.headline, strict=True))
        return result | {"headline": headline, "notes": self.notes, "signature": self.signature}

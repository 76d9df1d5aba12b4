"""The extractor pane's jobs: extracting phrases, and scoring them at one k."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from kpquery import api
from kpquery.jobs import Job
from kpquery.options import RUNS, Cell
from kpquery.tui.concordance import CaseListing, list_cell_cases
from kpquery.util.arrays import IntArray


@dataclass(frozen=True, slots=True)
class ExtractionRequest:
    extractor: str | None
    model: str | None
    folds: int | None
    runs: tuple[str, ...]
    worker_count: int | None
    max_k: int

    def extract_phrases(self, corpus: api.Corpus, job: Job) -> list[api.Extraction]:
        spec = api.SystemSpec(extractor=self.extractor, model=self.model, folds=self.folds)
        spec = replace(spec, workers=self.worker_count, k=self.max_k)
        return api.resolve_extractions([spec], self.runs, corpus, job)


@dataclass(frozen=True, slots=True)
class ExtractionReport:
    outcomes: api.ExtractionOutcomes
    documents: IntArray  # the indices of those in the split
    listing: CaseListing | None = None
    ranking: api.Ranking | None = None  # at the extracted depth; None if no document is scored
    runs: Sequence[api.Extraction] = ()  # comparable with `outcomes`, but not scored yet

    def list_phrases(self) -> pl.DataFrame:
        extraction = self.outcomes.extraction
        ids = extraction.store.documents.table["id"].gather(self.documents)
        return extraction.to_polars().filter(pl.col("id").is_in(ids.implode()))


def build_report(
    corpus: api.Corpus,
    extraction: api.Extraction,
    all_extractions: Sequence[api.Extraction],
    k: int,
    cell: Cell,
    ranking: api.Ranking | None,
    split: str | None,
    job: Job,
) -> ExtractionReport:
    """Score `extraction` at `k`, and list the cases of `cell`.

    `ranking` does not depend on `k`: pass that of an earlier report, or None to compute it.
    """
    top_phrases = extraction.top(k)
    documents = corpus.select_documents(api.set_split(None, split), job).nonzero()[0]
    if not corpus.has_keyphrases:
        return ExtractionReport(api.ExtractionOutcomes(top_phrases, None), documents)
    score = corpus.evaluate(top_phrases, split=split, job=job)
    outcomes, listing = (
        api.ExtractionOutcomes(top_phrases, score),
        list_cell_cases(score, cell, job),
    )
    if not score.judged_documents.any():
        return ExtractionReport(outcomes, documents, listing)
    ranking = ranking or corpus.evaluate(extraction, split=split, job=job).ranking
    return ExtractionReport(
        outcomes, documents, listing, ranking, _select_comparable(all_extractions, top_phrases)
    )


def _select_comparable(
    extractions: Sequence[api.Extraction], reference: api.Extraction
) -> list[api.Extraction]:
    """Return those that can be scored on the documents and at the k of `reference`, in run order.

    The runs of the extractor of `reference` come first.
    """
    comparable = (
        other
        for other in extractions
        if other.k >= reference.k and (other.trained_on <= reference.trained_on).all()
    )
    return sorted(
        comparable, key=lambda other: (other.name != reference.name, RUNS.index(other.run))
    )

"""The result of a query, and the functions that compute it."""

import time
from dataclasses import dataclass

from kpquery.api import CaseList, Corpus, Query, Question, Score
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.tui.concordance import CaseListing, list_cell_cases
from kpquery.util.strings import format_count


@dataclass(frozen=True, slots=True)
class TreeSummary:
    counts: str  # of a tree query's hits and matches
    notes: list[str]


@dataclass(frozen=True, slots=True)
class QueryResult:
    corpus: Corpus
    question: Question
    score: Score | None  # None if `question.gold` is not set
    listing: CaseListing
    seconds: float
    tree_summary: TreeSummary | None = None


def compute_result(question: Question, corpus: Corpus, cell: Cell, job: Job) -> QueryResult:
    """Score `question` and list the cases of `cell`. Without gold, list the hits."""
    start_time = time.perf_counter()
    if question.gold:
        score = corpus.score(question, job)
        listing = list_cell_cases(score, cell, job)
    else:
        score, listing = None, CaseListing.from_cases(corpus.list_hits(question, job))
    hits = None if score else listing.cases
    if score and isinstance(query := score.system, Query) and query.tree_matcher:
        hits = query.list_hits(job, corpus.select_documents(question.where, job))
    summary = None if hits is None else _summarize_matches(hits, job)
    return QueryResult(corpus, question, score, listing, time.perf_counter() - start_time, summary)


def _summarize_matches(hits: CaseList, job: Job) -> TreeSummary | None:
    if not (source := hits.tree_source):
        return None
    match_count, node = source.count_all_matches(job), source.matcher.node
    counts = format_count(len(hits), "hit") + (f" for {node}" if node else "")
    counts += f", {format_count(match_count, 'match', 'matches')}"
    return TreeSummary(counts, source.matcher.notes)


def compile_question(corpus: Corpus, question: Question, job: Job) -> Query:
    return corpus.compile_query(question.query, question.mode, question.strategy, job)

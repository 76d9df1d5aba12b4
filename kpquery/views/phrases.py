"""Extracted phrases, with their outcomes and explanations."""

from collections.abc import Iterator

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from kpquery.annotations.cases import DEFAULT_CONTEXT_TOKENS
from kpquery.evaluation.phrase_outcomes import DocumentOutcomes, ExtractionOutcomes, PhraseOutcome
from kpquery.extraction.results import Extraction
from kpquery.scoring.result_tables import CELL_COLOURS
from kpquery.util.strings import escape_controls, format_count
from kpquery.views.concordance import ConcordanceLine, build_concordance_lines
from kpquery.views.formatting import render_plain


def format_extraction(extraction: Extraction) -> Iterator[str]:
    for record in extraction.records():
        yield escape_controls(record["id"])
        scored_phrases = zip(record["keyphrases"], record["scores"], strict=True)
        for rank, (phrase, score) in enumerate(scored_phrases, 1):
            yield f"{rank:4}  {score:.3f}  {escape_controls(phrase)}"


def render_phrase_outcome(outcome: PhraseOutcome) -> Text:
    cell = outcome.cell
    prefix = (f"{cell.upper()} ", f"bold {CELL_COLOURS[cell]}") if cell else ""
    reason = render_plain(f"  {outcome.why_missed}", "dim italic") if outcome.why_missed else ""
    return Text.assemble(prefix, render_plain(outcome.phrase), reason)


def render_document_summary(name: str, outcomes: DocumentOutcomes) -> Iterator[Text]:
    yield render_plain(name, "bold")
    for outcome in _list_extracted_and_missed(outcomes):
        yield Text("  ") + render_phrase_outcome(outcome)


def render_document_details(
    all_outcomes: ExtractionOutcomes, outcomes: DocumentOutcomes, width: int
) -> Iterator[Group]:
    for outcome in _list_extracted_and_missed(outcomes):
        occurrences = all_outcomes.find_occurrences(outcomes.document, outcome.phrase)
        lines = build_concordance_lines(occurrences, DEFAULT_CONTEXT_TOKENS)
        details = render_phrase_details(outcome, lines, len(occurrences), width)
        yield Group(Rule(render_phrase_outcome(outcome), align="left", style="dim"), *details)


def _list_extracted_and_missed(outcomes: DocumentOutcomes) -> list[PhraseOutcome]:
    return [*outcomes.extracted, *(outcome for outcome in outcomes.keywords if outcome.why_missed)]


def render_phrase_details(
    outcome: PhraseOutcome, lines: list[ConcordanceLine], count: int, width: int
) -> Iterator[RenderableType]:
    """Yield a phrase's outcome, `lines` of its `count` occurrences, and its features."""
    explanation = outcome.explanation
    assert explanation
    summary = str(outcome.why_missed or explanation)
    if explanation.score is not None:
        summary += f", score {explanation.score:.3f}"
    yield render_plain(f"{summary}; {format_count(count, 'occurrence')}", "bold")
    yield from (Text.assemble(line.render_text(width, "cyan", 0), no_wrap=True) for line in lines)
    if features := explanation.features:
        cells = (Text.assemble(f"{value:8.4g} ", (name, "dim")) for name, value in features.items())
        yield from ("", Columns(cells, padding=(0, 2), column_first=True))

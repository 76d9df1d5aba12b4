"""Suggested query edits."""

from collections.abc import Iterator

from rich.text import Text

from kpquery.suggestions.result_tables import build_suggestion_table
from kpquery.suggestions.rule_search import RuleSuggestion
from kpquery.suggestions.search import Suggestion, Suggestions
from kpquery.tables.formatters import format_percent, format_signed
from kpquery.views.formatting import render_plain
from kpquery.views.tables import TableRenderer

NO_EDIT_MESSAGE = "No edit raises the score."


def render_suggestion_table(suggestions: Suggestions, favour: str) -> TableRenderer:
    frame = suggestions.to_polars()
    return TableRenderer(build_suggestion_table(frame, suggestions.held_out_summary, favour))


def render_measure_changes(step: Suggestion) -> Text:
    before, after = step.before.total, step.after.total
    precision = _format_change(before.precision, after.precision)
    recall = _format_change(before.recall, after.recall)
    return Text(f"precision {precision}, recall {recall}, F1 {_format_change(before.f1, after.f1)}")


def render_suggestions(suggestions: Suggestions) -> Iterator[Text]:
    for number, step in enumerate(suggestions, 1):
        tp, fp = (format_signed(step.to_dict()[key]) for key in ("tp_change", "fp_change"))
        edit = render_plain(step.edit, "bold")
        yield Text.assemble(f"{number:>2}. ", edit, f": FP {fp}, TP {tp}")
        yield Text.assemble("    ", render_measure_changes(step))
        held_out_change = _format_change(step.before.held_out.f1, step.after.held_out.f1)
        yield Text(f"    held out: F1 {held_out_change}", "cyan")
        if not suggestions.is_cumulative or isinstance(step, RuleSuggestion):
            yield render_plain(f"    {step.query}", "dim")
    note = render_suggestion_table(suggestions, "f1").note if suggestions.steps else NO_EDIT_MESSAGE
    yield Text(note, "dim")


def _format_change(before: float | None, after: float | None) -> str:
    return f"{format_percent(before)} → {format_percent(after)}"

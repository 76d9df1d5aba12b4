"""The tools of the side panel. Each computes a table from the query pane's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rich.text import Text

from kpquery import api
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.options import ASSOCIATION_MEASURES, BETA_BY_METRIC, CHANGE_TYPES, DEFAULT_MIN_COUNT
from kpquery.tui.concordance import CaseListing
from kpquery.tui.query_pane.results import QueryResult
from kpquery.views import tables
from kpquery.views.contrast import list_changed_cases, render_change_table
from kpquery.views.formatting import render_plain
from kpquery.views.suggestions import (
    NO_EDIT_MESSAGE,
    render_measure_changes,
    render_suggestion_table,
)
from kpquery.views.tables import TableRenderer

# The effect of selecting a row: a new concordance filter, a case loader, or a new query.
RowAction = api.ConcordanceFilter | Callable[[Job], CaseListing] | str


@dataclass(frozen=True, slots=True)
class ToolInputs:
    result: QueryResult
    listing: CaseListing
    line_filter: api.ConcordanceFilter
    is_pinned: bool
    contrast: api.Contrast | KpqueryError | None  # None until the comparison has finished

    def require_score(self) -> api.Score:
        if self.result.score is None:
            raise KpqueryError("This tool requires gold; set it with Ctrl+G.")
        return self.result.score

    def select_lines(self, line_filter: api.ConcordanceFilter, job: Job) -> tuple[api.Lines, str]:
        """Return the lines that pass `line_filter`, unsampled and unsorted, and their caption."""
        listing, line_filter = self.listing, replace(line_filter, sample=None, sort=None)
        corpus, score, where = self.result.corpus, self.result.score, self.result.question.where
        mask = score.judged_documents if score else corpus.select_documents(where, job)
        name = listing.name or (listing.cell.upper() if listing.cell else "hits")
        caption = ", ".join([name, *line_filter.describe_steps()])
        return line_filter.apply_to(listing.get_lines(job, mask)), caption


@dataclass(frozen=True, slots=True)
class SelectedRow:
    index: int
    label: str
    line_filter: api.ConcordanceFilter  # its sort key may be newer than that of `ToolInputs`


@dataclass(frozen=True, slots=True)
class ToolOutput:
    table: TableRenderer
    get_row_action: Callable[[SelectedRow], RowAction]
    caption: str = ""  # describes the lines that were counted
    empty_message: str = "None"
    render_details: Callable[[int], Text] | None = None


@dataclass(frozen=True, slots=True)
class PanelTool:
    name: str
    list_options: Callable[[ToolInputs], Sequence[str]]
    compute_output: Callable[[ToolInputs, str, Job], ToolOutput]


def _list_frequency_keys(inputs: ToolInputs) -> list[str]:
    word, *others = api.list_key_names(inputs.result.corpus.store)
    source = inputs.listing.cases.tree_source
    return [word, *(source.matcher.list_key_examples() if source else ()), *others]


def _count_values(inputs: ToolInputs, key: str, job: Job) -> ToolOutput:
    lines, caption = inputs.select_lines(_remove_key(inputs.line_filter, key), job)
    table = tables.render_frequency_table(lines.frequencies(key), key)
    return ToolOutput(table, partial(_filter_by_row, key), caption)


def _compute_collocations(inputs: ToolInputs, measure: str, job: Job) -> ToolOutput:
    window = inputs.line_filter.window
    lines, caption = inputs.select_lines(replace(inputs.line_filter, near=None), job)
    frame = lines.collocations(measure, window.left, window.right, window.attribute, job=job)
    table = tables.render_collocation_table(frame, measure, window, DEFAULT_MIN_COUNT)
    return ToolOutput(table, lambda row: replace(row.line_filter, near=row.label), caption)


def _score_groups(inputs: ToolInputs, key: str, job: Job) -> ToolOutput:
    score = inputs.require_score()
    table = tables.render_breakdown_table(inputs.result.corpus.breakdown(score, key, job), key)
    return ToolOutput(table, partial(_filter_by_row, api.get_filter_key(score, key)))


def _compute_suggestions(inputs: ToolInputs, favour: str, job: Job) -> ToolOutput:
    suggestions = inputs.result.corpus.suggest(inputs.require_score(), favour=favour, job=job)
    table, steps = render_suggestion_table(suggestions, favour), suggestions.steps

    def render_details(index: int) -> Text:
        query, note = render_plain(steps[index].query, "bold"), render_plain(table.note, "dim")
        return Text("\n").join([render_measure_changes(steps[index]), query, note])

    return ToolOutput(
        table, lambda row: steps[row.index].query, "", NO_EDIT_MESSAGE, render_details
    )


def _compute_changes(inputs: ToolInputs, _option: str, _job: Job) -> ToolOutput:
    if not isinstance(contrast := inputs.contrast, api.Contrast):
        inputs.require_score()
        raise contrast or KpqueryError("Comparing…" if inputs.is_pinned else "Ctrl+T pins a query.")

    def get_row_action(row: SelectedRow) -> RowAction:
        change_type = CHANGE_TYPES[row.index]
        return lambda _: CaseListing.from_cases(*list_changed_cases(contrast, change_type))

    return ToolOutput(render_change_table(contrast), get_row_action)


def _remove_key(line_filter: api.ConcordanceFilter, key: str) -> api.ConcordanceFilter:
    return replace(line_filter, only=tuple(pair for pair in line_filter.only if pair[0] != key))


def _filter_by_row(key: str, row: SelectedRow) -> api.ConcordanceFilter:
    line_filter = _remove_key(row.line_filter, key)
    return replace(line_filter, only=(*line_filter.only, (key, row.label)))


FREQUENCIES = PanelTool("Frequencies", _list_frequency_keys, _count_values)
COLLOCATIONS = PanelTool("Collocations", lambda _: ASSOCIATION_MEASURES, _compute_collocations)
SCORES = PanelTool(
    "Scores", lambda inputs: api.list_breakdown_keys(inputs.require_score()), _score_groups
)
SUGGESTIONS = PanelTool("Suggestions", lambda _: list(BETA_BY_METRIC), _compute_suggestions)
CHANGES = PanelTool("Changes", lambda _: [""], _compute_changes)
ANALYSIS_TOOLS = (FREQUENCIES, COLLOCATIONS, SCORES)
TOOLS_BY_NAME = {tool.name: tool for tool in (*ANALYSIS_TOOLS, SUGGESTIONS, CHANGES)}

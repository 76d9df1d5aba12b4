"""The comparison of a query with a pinned system."""

from collections.abc import Mapping

from kpquery.annotations.cases import CaseList, LoadedCaseList
from kpquery.evaluation.contrast import Contrast
from kpquery.evaluation.result_tables import CHANGE_LABELS, build_change_table
from kpquery.options import Cell
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.scoring.result_tables import build_scores_table
from kpquery.tables.formatters import format_points
from kpquery.views.tables import TableRenderer


def format_difference_title(contrast: Contrast) -> str:
    points, p_value = format_points(contrast.difference.f1), contrast.difference.p
    title = f"F1 {points} vs. pinned, p = {p_value:.3f}"
    return title if contrast.difference.f1 else "F1 unchanged from the pinned query"


def render_change_table(contrast: Contrast) -> TableRenderer:
    pinned, changes = contrast.pinned, contrast.changes
    return TableRenderer(build_change_table(pinned, changes, contrast.difference, contrast.seed))


def list_changed_cases(contrast: Contrast, change_type: str) -> tuple[CaseList, Cell, str]:
    """Return the cases of `change_type`, the cell that they are displayed as, and their label."""
    label, cell = CHANGE_LABELS[change_type]
    return LoadedCaseList(contrast.cases(change_type)), cell, label


def render_scores_table(scores: Mapping[str, ConfusionCounts]) -> TableRenderer:
    return TableRenderer(build_scores_table(scores))

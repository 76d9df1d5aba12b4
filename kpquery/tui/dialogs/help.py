"""The help dialog. Its key tables are generated from the bindings."""

from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import ClassVar

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType

from kpquery.tui.dialogs.base import TextDialog

_REFERENCE_SECTIONS = {
    "Queries": {
        ".*ly": "regex: each space-separated pattern matches one whole token",
        '[upos="ADJ"]+ "cats?"': "cql, as in CQP, KonText and Sketch Engine",
        "pattern { V -[obj]-> O }": "grew: a tree query; % node=O after it selects the hit",
        "neural network; cat": "phrase: by stems, ignoring case; @terms.txt reads a list",
        r"\d+ ?%": "text: a pattern in each sentence's running text",
        "longest, standard, all": "strategies: the longest matches, CQP's default, KonText's",
    },
    "Gold": {
        "entity:PER,ORG": "a span layer, or some of its labels",
        '[upos="ADV"]': "the hits of any query",
        "keyphrases": "each document's gold keyphrases",
        "judged": "the sentences that you have marked",
    },
    "Confusion table": {
        "TP, FP": "selected and gold; selected but not gold",
        "FN, TN": "gold but not selected; neither",
        "Precision, recall": "TP/(TP+FP) and TP/(TP+FN)",
        "dimmed": "stale: the result of an earlier query",
    },
}
_NAVIGATION_KEYS = {
    "Tab, Shift+Tab": "Move between controls; in CQL or grew, Tab first completes",
    "↑ ↓ PgUp PgDn": "Scroll the lines, also while typing",
    "Ctrl+P": "Find any command by name; change the theme",
}
_KEY_LABELS = {"plus": "+", "minus": "-", "escape": "Esc"}


class HelpDialog(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "dismiss", show=False)]

    def __init__(self, bindings_by_title: Mapping[str, list[BindingType]]) -> None:
        key_sections = {title: _describe_keys(keys) for title, keys in bindings_by_title.items()}
        key_sections["Global keys"] |= _NAVIGATION_KEYS
        sections = _REFERENCE_SECTIONS | key_sections
        super().__init__("Help", Group(*starmap(_render_section, sections.items())))


def _describe_keys(bindings: Iterable[BindingType]) -> dict[str, str]:
    descriptions = {}
    for binding in bindings:
        if isinstance(binding, Binding) and binding.description:
            key = binding.key.split(",")[0]
            label = _KEY_LABELS.get(key, key.title() if len(key) > 1 else key)
            descriptions[label] = binding.tooltip or binding.description
    return descriptions


def _render_section(title: str, descriptions: dict[str, str]) -> Group:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="cyan", width=22)
    for term, description in descriptions.items():
        table.add_row(Text(term), Text(description))
    return Group(Text(title, "bold"), table, "")

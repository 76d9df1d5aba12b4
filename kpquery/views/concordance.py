"""Keyword-in-context lines."""

from io import BytesIO
from typing import NamedTuple

import polars as pl
from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType
from rich.text import Text

from kpquery.analysis.context import CaseContext
from kpquery.analysis.result_tables import build_concordance_table, build_token_table
from kpquery.annotations.cases import LABEL_KEYS, Cases
from kpquery.util.strings import count_controls, escape_controls
from kpquery.views.formatting import render_plain
lazy from kpquery.views.sentence_tree import render_sentence_tree
lazy from kpquery.views.tables import TableRenderer

_MAX_TAG_WIDTH = 13


class ConcordanceLine(NamedTuple):
    label: str
    left: str
    match: str
    right: str
    is_absent: bool = False
    tags: str = ""  # the gold and the predicted label, padded to a common width

    def render_text(self, width: int, colour: str, label_width: int) -> Text:
        """Return the line with its match at a fixed column, bracketed for colourless output."""
        # Document names usually differ at the end, so the start is truncated.
        label = _truncate_left(self.label, label_width) if label_width else ""
        label = set_cell_size(label, label_width + 1 if label_width else 0)
        width = max(width - cell_len(label) - cell_len(self.tags), 8)
        left = _truncate_left(self.left, left_width := width * 2 // 5)
        left = " " * (left_width - cell_len(left)) + left
        right = (f" {self.right}", "dim italic" if self.is_absent else "")
        # Truncated without `left`, whose ellipsis would make Rich measure each character.
        line = Text.assemble((f"[{self.match}]", f"bold {colour}"), right)
        line.truncate(width - left_width - 1, overflow="ellipsis")
        return Text.assemble(
            (label, "dim"), (self.tags, "bold"), f"{left} ", line, no_wrap=True, end=""
        )


def build_concordance_lines(cases: Cases, context_tokens: int) -> list[ConcordanceLine]:
    frame = build_concordance_table(cases, context=context_tokens).frame
    rows = frame.select("document", "left", "match", "right", "is_absent").iter_rows()
    return [
        ConcordanceLine._make([*map(escape_controls, texts), is_absent, tags])
        for (*texts, is_absent), tags in zip(rows, _format_label_pairs(cases), strict=True)
    ]


def _format_label_pairs(cases: Cases) -> list[str]:
    if cases.labels is None:
        return [""] * len(cases)
    pairs = [
        "→".join(_truncate_left(escape_controls(label), _MAX_TAG_WIDTH) for label in labels)
        for labels in cases.labels.iter_rows()
    ]
    width = max(map(cell_len, pairs), default=0) + 1
    return [set_cell_size(pair, width) for pair in pairs]


def encode_tab_separated(frame: pl.DataFrame) -> bytes:
    """Return the lines of `frame` for a pipe, without truncation or padding."""
    labels = [name for name in LABEL_KEYS if name in frame.columns]
    frame = frame.select("document", "left", pl.format("[{}]", "match"), "right", *labels)
    frame.write_csv(buffer := BytesIO(), include_header=False, separator="\t", quote_style="never")
    if count_controls(data := buffer.getvalue()) == len(frame) * frame.width:
        return data
    return "".join(
        "\t".join(map(escape_controls, row)) + "\n" for row in frame.iter_rows()
    ).encode()


def render_context(context: CaseContext, colour: str) -> list[RenderableType]:
    match = render_plain(f"[{context.match}]", f"bold {colour}")
    text = Text.assemble(render_plain(context.left), " ", match, " ", render_plain(context.right))
    fields = Text("  ").join(
        render_plain(f"{name} ", "dim") + render_plain(value)
        for name, value in context.metadata.items()
    )
    if context.tokens.is_empty():
        return [text, fields]
    sections: list[RenderableType] = [
        text,
        TableRenderer(build_token_table(context.tokens, colour)),
    ]
    if tree := context.tree:  # the match of a tree query comes first, as it explains the hit
        sections.insert(0 if tree.caption else len(sections), render_sentence_tree(tree, colour))
    return [*sections, fields]


def _truncate_left(text: str, width: int) -> str:
    if cell_len(text) > width:
        text = text[-2 * width :]
        while cell_len(text) >= width:
            text = text[max(1, (cell_len(text) - width) // 2) :]
        text = f"…{text}"
    return text

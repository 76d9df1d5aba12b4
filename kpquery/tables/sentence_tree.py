"""A sentence's dependency tree, as the terminal and HTML draw it."""

from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

# The geometry of the SVG image, in pixels.
_CHARACTER_WIDTH = 8
_WORD_PADDING = 14
_LEVEL_HEIGHT = 22


class TreeWord(NamedTuple):
    form: str
    tag: str
    head: int | None  # the 0-based index; its own for a root, None if unknown
    label: str
    names: str  # the names that the match binds to the word
    is_hit: bool


class Arc(NamedTuple):
    label: str
    is_matched: bool  # whether both ends are named
    head_x: int
    dependent_x: int
    height: int


class TreeLayout(NamedTuple):
    centres: list[int]  # of the words
    arcs: list[Arc]
    width: int
    height: int  # above the words


@dataclass(frozen=True, slots=True)
class SentenceTree:
    words: list[TreeWord]
    caption: str

    def compute_layout(self) -> TreeLayout:
        """Lay the words out in a row, with each arc above the shorter arcs that it overlaps."""
        centres, width = [], 0
        for word in self.words:
            cell_count = max(map(cell_len, (word.form, word.tag, word.names, word.label)))
            word_width = cell_count * _CHARACTER_WIDTH + _WORD_PADDING
            centres.append(width + word_width // 2)
            width += word_width
        edges = [(word.head, i) for i, word in enumerate(self.words) if word.head is not None]
        gap_levels, arcs = [0] * len(self.words), []  # the top level over each gap between words
        # Roots come last, and rise above all arcs.
        for head, index in sorted(edges, key=lambda edge: abs(edge[0] - edge[1]) or len(centres)):
            start, end = sorted((head, index))
            level = max(gap_levels[start:end] or gap_levels) + 1
            gap_levels[start:end] = [level] * (end - start)
            word = self.words[index]
            is_matched = head != index and bool(word.names and self.words[head].names)
            ends = centres[head], centres[index]
            arcs.append(Arc(word.label, is_matched, *ends, level * _LEVEL_HEIGHT))
        height = max((arc.height for arc in arcs), default=0) + _LEVEL_HEIGHT
        return TreeLayout(centres, arcs, width, height)

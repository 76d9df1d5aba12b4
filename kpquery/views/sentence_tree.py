"""A dependency tree for the terminal: a row for each word, and a vertical lane for each head."""

from collections import defaultdict

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from kpquery.tables.sentence_tree import SentenceTree, TreeWord
from kpquery.util.strings import escape_controls

# By whether the lane continues upwards and downwards, and whether a line comes from the left.
_JUNCTIONS = {
    (False, True, False): "╭", (True, True, False): "├", (True, False, False): "╰",
    (False, True, True): "┬", (True, True, True): "┼", (True, False, True): "┴",
}  # fmt: skip


def render_sentence_tree(tree: SentenceTree, colour: str) -> Text:
    """Return the rows of `tree`. The form is last, so that its script cannot shift the lanes."""
    words = tree.words
    columns = [
        _pad_cells([word.label for word in words]),
        _pad_cells([word.tag for word in words]),
        _pad_cells([word.names for word in words]),
        [escape_controls(f"[{word.form}]" if word.is_hit else word.form) for word in words],
    ]
    rows = [Text(escape_controls(tree.caption), "bold")] if tree.caption else []
    for word, lanes, *cells in zip(words, _draw_lanes(words), *columns, strict=True):
        style = f"bold {colour}" if word.is_hit else "bold" if word.names else ""
        rows.append(Text.assemble((f"{lanes} ", "dim"), ("".join(cells), style)))
    return Text("\n", no_wrap=True, overflow="ellipsis").join(rows)


def _pad_cells(texts: list[str]) -> list[str]:
    texts = list(map(escape_controls, texts))
    width = max(map(cell_len, texts))
    return [set_cell_size(text, width + 2 if width else 0) for text in texts]


def _draw_lanes(words: list[TreeWord]) -> list[str]:
    dependents = defaultdict(list)
    for index, word in enumerate(words):
        if word.head not in (None, index):
            dependents[word.head].append(index)
    extents = {
        head: range(min(head, indices[0]), max(head, indices[-1]) + 1)
        for head, indices in dependents.items()
        if head is not None
    }
    lanes = _assign_lanes(words, extents)
    width = 2 * max(lanes.values(), default=0) + 2
    columns = {head: width - 1 - 2 * lane for head, lane in lanes.items()}
    rows = []
    for index, word in enumerate(words):
        ends = [head for head in (word.head, index) if head is not None and head in columns]
        start = 0 if word.head == index else min((columns[end] for end in ends), default=width)
        cells = [" "] * start + ["─"] * (width - start)
        for head, extent in extents.items():
            if index in extent:
                sides = (index > extent[0], index < extent[-1], columns[head] > start)
                cells[columns[head]] = _JUNCTIONS[sides] if head in ends else "│"
        if word.head is not None:
            cells[columns.get(index, width) - 1] = "▸"
        rows.append("".join(cells))
    return rows


def _assign_lanes(words: list[TreeWord], extents: dict[int, range]) -> dict[int, int]:
    """Give each head the lowest free lane above those of its dependents."""

    def compute_depth(index: int) -> int:
        path = {index}
        while (head := words[index].head) is not None and head not in path:
            path.add(index := head)
        return len(path)

    lanes: dict[int, int] = {}
    used_lanes: list[set[int]] = [set() for _ in words]
    for head in sorted(extents, key=compute_depth, reverse=True):
        extent = extents[head]
        lane = 1 + max((lanes.get(i, 0) for i in extent if words[i].head == head), default=0)
        while any(lane in used_lanes[index] for index in extent):
            lane += 1
        lanes[head] = lane
        for index in extent:
            used_lanes[index].add(lane)
    return lanes

"""Well-formed XML as arrays, so that readers need no Python call per element.

An event is a tag and the text after it. An element is identified by the index of its start event.
Each distinct event is parsed once.
"""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from typing import NamedTuple

import numpy as np
import polars as pl

from kpquery.io import limits
from kpquery.jobs import map_in_threads
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, repeat_run_indices

_IRREGULAR_EVENT = re.compile(r"""((?:[^"'>]|"[^"]*"|'[^']*')*)>(.*)""", re.DOTALL)
_TOKEN_ID_PREFIX = ' xml:id="'
_TOKEN_ID = f'{_TOKEN_ID_PREFIX}[^"<>]*"'
_QUOTED_VALUE = re.compile(r""""([^"]*)"|'([^']*)'""")


class DepthError(Exception):
    """Raised if elements are nested too deeply. `events` are those before the deepest."""

    def __init__(self, events: pl.DataFrame) -> None:
        self.events = events


class ParsedChunk(NamedTuple):
    table: pl.DataFrame  # the distinct events: name, tag, text, and step (the change in depth)
    codes: IntArray  # each event's row in `table`


def parse_chunk(text: str, drops_token_ids: bool = False) -> ParsedChunk:
    """Parse `text`, a chunk from `iter_xml_chunks`. Leading text gets an event with no name."""
    pieces = pl.Series(["/>" + text]).str.split("<").explode()
    if drops_token_ids and _TOKEN_ID_PREFIX in text:  # they would make every event distinct
        is_token = pieces.str.starts_with("w ") | pieces.str.starts_with("pc ")
        indices = is_token.arg_true()
        pieces.scatter(indices, pieces.gather(indices).str.replace(_TOKEN_ID, ""))
    pieces, codes = encode_strings(pieces)
    table = pieces.str.splitn(">", 2).struct.rename_fields(["tag", "text"]).struct.unnest()
    # Rare: a value is in single quotes, or contains ">".
    is_irregular = table["tag"].str.count_matches('"', literal=True) % 2 == 1
    indices = (is_irregular | table["tag"].str.contains(r"=\s*'")).arg_true()
    if len(indices):
        columns = zip(
            table, zip(*map(_split_event, pieces.gather(indices)), strict=True), strict=True
        )
        table = pl.DataFrame([column.scatter(indices, values) for column, values in columns])
    tag = pl.col("tag")
    step = pl.when(tag.str.ends_with("/")).then(0).when(tag.str.starts_with("/")).then(-1)
    name = tag.str.extract(r"^/?[^\s/]*", 0).str.replace(r"^(?:.*:|/)", "")
    table = table.with_columns(
        unescape_strings(table["text"].fill_null("")),
        name=name,
        step=step.otherwise(1).cast(pl.Int8),
    )
    return ParsedChunk(table, codes)


def _split_event(piece: str) -> tuple[str, str]:
    def quote_value(value: re.Match[str]) -> str:
        return '"' + value[0][1:-1].replace('"', "&quot;") + '"'

    match = _IRREGULAR_EVENT.match(piece)
    return (_QUOTED_VALUE.sub(quote_value, match[1]), match[2]) if match else ("/", "")


def unescape_strings(strings: pl.Series) -> pl.Series:
    indices = strings.str.contains("&", literal=True).arg_true()
    values = pl.Series(list(map(unescape, strings.gather(indices))), dtype=pl.String)
    return strings.scatter(indices, values) if len(indices) else strings


def iter_event_batches(chunks: Iterator[str], drops_token_ids: bool) -> Iterator[EventBatch]:
    open_events = None
    for chunk in map_in_threads(
        lambda text: parse_chunk(text, drops_token_ids), _prefetch_chunks(chunks)
    ):
        batch = EventBatch(chunk, open_events)
        open_events = batch.table[batch.codes.take(batch.unclosed)].with_columns(text=pl.lit(""))
        yield batch


def _prefetch_chunks(chunks: Iterator[str]) -> Iterator[str]:
    """Read and check the next chunk in another thread, since lxml releases the GIL."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, chunks, None)
        while (chunk := future.result()) is not None:
            future = executor.submit(next, chunks, None)
            yield chunk


class EventBatch:
    """The events of a chunk, after a start event for each element that was open before it."""

    def __init__(self, chunk: ParsedChunk, open_events: pl.DataFrame | None = None) -> None:
        self.table, self.codes = chunk.table, chunk.codes.astype(np.intp)
        self.reopened_count = 0 if open_events is None else len(open_events)
        if open_events is not None:
            self.codes = np.append(np.arange(len(open_events)) + len(self.table), self.codes)
            self.table = pl.concat([self.table, open_events], rechunk=True)
        self._names, name_codes = encode_strings(self.table["name"])
        self._name_codes = name_codes.astype(np.min_scalar_type(len(self._names))).take(self.codes)
        self._steps = self.table["step"].to_numpy().take(self.codes)
        elements = (self._steps >= 0).nonzero()[0]
        element_names = self._name_codes.take(elements)
        bounds = np.bincount(element_names, minlength=len(self._names)).cumsum()[:-1]
        groups = np.split(elements.take(element_names.argsort(kind="stable")), bounds)
        self._elements_by_name: dict[str, IntArray] = dict(zip(self._names, groups, strict=True))
        depths = np.cumsum(self._steps, dtype=np.int32)
        if depths.max() > limits.MAX_DEPTH + 1:  # one element wraps the file
            raise DepthError(self.table[self.codes[: depths.argmax()]])
        self._depths = (depths - (self._steps > 0)).astype(np.uint8)
        # Among the events of one depth, start and end tags alternate.
        self._by_depth = np.argsort(self._depths, kind="stable")
        tags = self._by_depth[self._steps.take(self._by_depth) != 0]
        tag_steps = self._steps.take(tags)
        closed = (tag_steps[1:] < 0).nonzero()[0]
        self.ends = np.where(self._steps > 0, len(self), np.arange(len(self)))  # by start event
        self.ends[tags.take(closed)] = tags.take(closed + 1)
        self.unclosed = (self.ends == len(self)).nonzero()[0]

    def __len__(self) -> int:
        return len(self.codes)

    def find_elements(self, *names: str) -> IntArray:
        """Return the elements with one of the local `names`, in document order."""
        groups = [self._elements_by_name[name] for name in set(names) & set(self._elements_by_name)]
        return np.sort(np.concatenate([np.zeros(0, np.intp), *groups]), kind="stable")

    def list_names(self) -> list[str]:
        return list(self._elements_by_name)

    def find_parents(self, elements: IntArray) -> IntArray:
        """Return the parent of each of `elements`, none of which may be the root."""
        if not len(elements):
            return elements
        keys = self._depths.take(self._by_depth).astype(np.int64) * len(self) + self._by_depth
        targets = (self._depths.take(elements).astype(np.int64) - 1) * len(self) + elements
        return np.asarray(self._by_depth.take(keys.searchsorted(targets) - 1))

    def find_later_children(self, parents: IntArray) -> IntArray:
        """Return the children of `parents`, except the first child of each."""
        parents = parents[self.ends.take(parents) > parents]
        inside = concat_ranges(parents + 2, (self.ends.take(parents) - parents - 2).clip(0))
        inside = inside[self._steps.take(inside) >= 0]
        owners = self.find_parents(inside)
        return np.asarray(inside[np.isin(owners, parents) & (inside > owners + 1)])

    def flag_named(self, elements: IntArray, *names: str) -> BoolArray:
        is_named = np.array([name in names for name in self._elements_by_name], bool)
        return np.asarray(is_named.take(self._name_codes.take(elements)))

    def flag_inside(self, elements: IntArray) -> BoolArray:
        """Flag the events whose text is inside one of `elements`, including their start events."""
        if not len(elements):
            return np.zeros(len(self), bool)
        changes = np.zeros(len(self) + 1, np.int16)
        changes[elements] = 1
        changes[self.ends.take(elements)] -= 1
        return np.cumsum(changes[:-1], dtype=np.int16) > 0

    def get_names(self, elements: IntArray) -> pl.Series:
        return self._names.gather(self._name_codes.take(elements))

    def get_texts(self, events: IntArray) -> pl.Series:
        return self.table["text"].gather(self.codes.take(events))

    def match_texts(self, pattern: str) -> BoolArray:
        """Flag the events whose text contains a match of `pattern`."""
        return np.asarray(self.table["text"].str.contains(pattern).to_numpy().take(self.codes))

    def list_inner_events(self, elements: IntArray) -> tuple[IntArray, IntArray]:
        """Return the events inside `elements`, and the index in `elements` of the owner of each."""
        lengths = self.ends.take(elements) - elements
        return concat_ranges(elements, lengths), repeat_run_indices(lengths)

    def get_inner_texts(self, elements: IntArray) -> pl.Series:
        """Return the text of each of `elements`, with normalized whitespace."""
        events, owners = self.list_inner_events(elements)
        return join_groups(self.get_texts(events), owners, len(elements))

    def get_attribute(self, elements: IntArray, name: str) -> pl.Series:
        """Return the value, or null, of the attribute `name` of each of `elements`."""
        if not len(elements):
            return pl.Series(name, [], pl.String)
        rows, row_indices = self.compact_codes(elements)
        pattern = rf'^(?:[^"]*"[^"]*")*?[^"]*[\s:]{name}\s*=\s*"([^"]*)"'
        values = self.table["tag"].gather(rows).str.extract(pattern)
        return unescape_strings(values).gather(row_indices).alias(name)

    def match_attribute(self, elements: IntArray, name: str, values: Collection[str]) -> BoolArray:
        return self.get_attribute(elements, name).is_in(values).fill_null(False).to_numpy()

    def compact_codes(self, events: IntArray) -> tuple[IntArray, IntArray]:
        """Return the rows of `table` that `events` use, and each event's index among them."""
        codes, is_used = self.codes.take(events), np.zeros(len(self.table), bool)
        is_used[codes] = True
        return is_used.nonzero()[0], (np.cumsum(is_used) - 1).take(codes)

    def parse_attributes(self, rows: IntArray, max_names: int) -> dict[str, pl.Series] | None:
        """Return a column per attribute of the `rows` of `table`, or None if there are too many."""
        tags = self.table["tag"].gather(rows)
        if not tags.str.contains('"', literal=True).any():
            return {}
        parts = tags.str.split('"')
        counts = parts.list.len().to_numpy().astype(np.int64)
        starts = np.cumsum(counts) - counts
        owners = repeat_run_indices(counts // 2)
        indices = concat_ranges(np.zeros(len(rows), np.int64), counts // 2) * 2 + starts.take(
            owners
        )
        strings = parts.explode()
        prefixes, prefix_codes = encode_strings(strings.gather(indices))
        names, name_codes = encode_strings(prefixes.str.extract(r"([^\s=]*)\s*=?\s*$"))
        if len(names) > max_names:
            return None
        name_codes, columns = name_codes.take(prefix_codes), {}
        values = unescape_strings(strings.gather(indices + 1)).extend_constant(None, 1)
        for code in pl.Series(name_codes).unique(maintain_order=True):
            value_indices = np.full(len(rows), len(indices))
            selected = (name_codes == code).nonzero()[0]
            value_indices[owners.take(selected)] = selected
            columns[names[code]] = values.gather(value_indices)
        return columns


def join_groups(texts: pl.Series, groups: IntArray, group_count: int) -> pl.Series:
    """Concatenate the `texts` of each group, and normalize whitespace."""
    if not group_count:
        return pl.Series(dtype=pl.String)
    joined = (
        pl.DataFrame({"group": groups, "text": texts})
        .group_by("group")
        .agg(pl.col("text").str.join(""))
    )
    result = pl.repeat("", group_count, dtype=pl.String, eager=True)
    return normalize_whitespace(result.scatter(joined["group"], joined["text"]))


def normalize_whitespace(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.replace_all(r"\s{2,}|[^\S ]", " ")

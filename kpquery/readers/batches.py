"""Parsed batches of lines, and their addition to the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from kpquery.index.builder import StoreBuilder, shift_positions
from kpquery.index.regions import ANNOTATED, END, START, UNANNOTATED_LAYER
from kpquery.index.unannotated import find_true_ranges
from kpquery.jobs import map_in_threads
from kpquery.readers import tags
from kpquery.readers.format import CorpusFile
from kpquery.readers.lines import BLANK_LINE, LineBatch, read_batches
from kpquery.readers.metadata import FILE, SOURCE_LINES
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray

_HAS_OUTSIDE = "#has_outside"
_HAS_TAG = "#has_tag"


@dataclass(frozen=True, slots=True)
class Layer:
    """The spans of one layer in a batch, and two masks over the batch's tokens."""

    spans: pl.DataFrame
    is_placeholder: BoolArray  # unannotated, or negative in a file with spans but no outside tag
    is_outside: BoolArray


@dataclass(slots=True)
class ParsedBatch:
    """The contents of a batch, with token positions relative to its start."""

    batch: LineBatch
    token_lines: IntArray  # each token's line index in `batch`
    codes: dict[str, IntArray]
    sentences: pl.DataFrame
    documents: pl.DataFrame
    unspaced: IntArray = field(default_factory=lambda: EMPTY_INTS)  # tokens with no leading space
    regions: dict[str, pl.DataFrame] = field(default_factory=dict)
    layers: dict[str, Layer] = field(default_factory=dict)
    note_counts: Counter[str] = field(default_factory=Counter)  # a note has {} for its count


type BatchParser = Callable[[LineBatch], ParsedBatch]


def decode_tag_layer(
    batch: LineBatch, token_lines: IntArray, values: pl.Series, codes: IntArray, starts: IntArray
) -> Layer:
    """Decode the tags `values[codes]`, in sentences that begin at `starts`."""
    distinct = values.unique()
    codes = values.cast(pl.Enum(distinct)).to_physical().to_numpy().take(codes)
    template = "{!r} is not a tag such as O, B-PER or I-PER"
    is_malformed = tags.mark_malformed(distinct).take(codes)
    batch.reject_lines(
        is_malformed, lambda i: template.format(distinct[int(codes[i])]), token_lines
    )
    normalized = tags.normalize_tags(distinct)
    return Layer(
        tags.decode_checked_spans(normalized, codes, starts),
        normalized.is_in(tags.PLACEHOLDERS).to_numpy().take(codes),
        (normalized == tags.OUTSIDE).to_numpy().take(codes),
    )


class BatchWriter:
    """Adds batches to a store. A file can span batches, so `finish` completes its layers."""

    def __init__(self, builder: StoreBuilder) -> None:
        self._builder = builder
        self._next_spacing = Spacing.SPACE.value
        self._note_counts: Counter[str] = Counter()
        self._file_ranges: list[pl.DataFrame] = []  # by batch index
        self._placeholders: dict[str, dict[int, pl.DataFrame]] = defaultdict(dict)

    def add_batches(self, batches: Iterable[LineBatch], parse: BatchParser) -> None:
        for name, table in self.iter_regions(batches, parse):
            self._builder.add_regions(name, table)

    def iter_regions(
        self, batches: Iterable[LineBatch], parse: BatchParser
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Parse `batches` in threads and add them in order. Yield regions for the caller to add."""
        for parsed in map_in_threads(parse, batches):
            for name, table in parsed.regions.items():
                yield name, shift_positions(table, self._builder.token_count)
            self.add_parsed(parsed)

    def add_parsed(self, parsed: ParsedBatch) -> None:
        """Add everything in `parsed` except its `regions`."""
        builder = self._builder
        shift = partial(shift_positions, shift=builder.token_count)
        flags = {ANNOTATED + name: True for name in parsed.layers}
        builder.add_sentences(shift(parsed.sentences))
        builder.add_documents(shift(parsed.documents).with_columns(**flags))
        if (np.diff(parsed.token_lines) > 0).all():
            line_ranges = parsed.batch.list_line_ranges(parsed.token_lines)
            builder.add_regions(SOURCE_LINES, shift(line_ranges))
        file_ranges = parsed.batch.list_file_ranges(parsed.token_lines)
        for name, layer in parsed.layers.items():
            builder.add_spans(name, shift(layer.spans))
            placeholders = shift(_find_placeholders(layer, file_ranges))
            self._placeholders[name][len(self._file_ranges)] = placeholders
        self._file_ranges.append(shift(file_ranges))
        self._note_counts.update(parsed.note_counts)
        spacing = np.full(len(parsed.token_lines) + 1, Spacing.SPACE, np.uint8)
        spacing[0] = self._next_spacing
        spacing[parsed.unspaced] = Spacing.NONE
        self._next_spacing = int(spacing[-1])
        builder.add_codes(parsed.codes, spacing[:-1])

    def finish(self) -> None:
        self._builder.notes += [note.format(f"{n:,}") for note, n in (+self._note_counts).items()]
        # A file with spans but without an outside tag uses a placeholder for that tag.
        is_unannotated = (pl.col(_HAS_OUTSIDE).any() | ~pl.col(_HAS_TAG).any()).over(FILE)
        for name, by_batch in self._placeholders.items():
            # A batch that lacks the layer consists of placeholders.
            tables = [by_batch.get(i, ranges) for i, ranges in enumerate(self._file_ranges)]
            ranges = pl.concat(tables, how="diagonal_relaxed")
            ranges = ranges.filter(is_unannotated, pl.col(END) > pl.col(START))
            if len(ranges):
                self._builder.add_regions(UNANNOTATED_LAYER + name, ranges.select(START, END))


def add_sentence_files(files: list[CorpusFile], parse: BatchParser, builder: StoreBuilder) -> None:
    """Add `files`, which share one layout and have a blank line after each sentence."""
    writer = BatchWriter(builder)
    writer.add_batches(read_batches((file.source for file in files), BLANK_LINE), parse)
    writer.finish()


def _find_placeholders(layer: Layer, file_ranges: pl.DataFrame) -> pl.DataFrame:
    """Return the ranges of placeholders, with the kinds of tag that their file has in the batch.

    Each file also gets an empty range, so that its flags are known for its other batches.
    """
    starts: list[IntArray] = []
    ends: list[IntArray] = []
    counts, flags = [], []
    for start, end in file_ranges.select(START, END).iter_rows():
        is_placeholder = layer.is_placeholder[start:end]
        ranges = find_true_ranges(is_placeholder).shift_by(start)
        starts += [np.array([start]), ranges.starts]
        ends += [np.array([start]), ranges.ends]
        counts.append(len(ranges) + 1)
        flags.append((bool(layer.is_outside[start:end].any()), not is_placeholder.all()))
    files = pl.DataFrame(flags, [_HAS_OUTSIDE, _HAS_TAG], orient="row").hstack([file_ranges[FILE]])
    bounds = pl.DataFrame({START: np.concatenate(starts), END: np.concatenate(ends)})
    return bounds.hstack(files[np.repeat(np.arange(len(counts)), counts)])

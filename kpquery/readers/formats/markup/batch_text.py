"""The tokens of a batch of XML events, and the positions of its elements among them."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.spans import Spans
from kpquery.index.unannotated import merge_adjacent
from kpquery.readers.formats.markup.running_text import RunningText
from kpquery.readers.formats.markup.token_elements import TokenElements
from kpquery.readers.formats.markup.vocabulary import Vocabulary
from kpquery.readers.xml_events import EventBatch
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray

FILE_ELEMENT = "#file"  # wraps each file; not a valid XML name

# Running text may mark a few words with <w>, and tokenized text may have untokenized notes.
_MAX_UNMARKED_RATIO = 10
_TOKENIZED_BLOCKS = ("p", "u", "head")


@dataclass(slots=True)
class ReaderState:
    """What one batch passes to the next."""

    uses_whitespace: BoolArray  # by file: whether whitespace between token elements is significant
    is_tokenized: bool | None = None  # of the last document; None until it has text
    open_starts: IntArray = field(default_factory=lambda: EMPTY_INTS)  # of the unclosed elements


class BatchText:
    """Each document has either token elements, or running text that is tokenized here."""

    def __init__(
        self,
        batch: EventBatch,
        is_visible: BoolArray,
        vocabulary: Vocabulary,
        offset: int,
        state: ReaderState,
    ) -> None:
        self.batch, self.is_visible, self._vocabulary = batch, is_visible, vocabulary
        self._offset, self._state, self._reopened_starts = offset, state, state.open_starts
        self.files = batch.find_elements(FILE_ELEMENT)
        self._file_indices = batch.get_attribute(self.files, "index").cast(pl.Int64).to_numpy()
        document_names = (FILE_ELEMENT, *vocabulary.documents)
        self.documents = batch.find_elements(*document_names)
        candidates = self.find_visible(*vocabulary.tokens)
        is_tokenized = self._flag_tokenized_events(candidates)
        self.marked = TokenElements(batch, candidates[is_tokenized.take(candidates)], is_visible)
        events = (~is_tokenized).nonzero()[0]
        self._running = None
        if len(events):
            self._running = RunningText.from_events(
                batch, events, is_visible, vocabulary, document_names
            )
        state.open_starts = self.locate_elements(batch.unclosed).starts

    def find_visible(self, *names: str) -> IntArray:
        elements = self.batch.find_elements(*names)
        return elements[self.is_visible.take(elements)]

    def find_closed(self, *names: str) -> IntArray:
        """Return the visible elements with one of `names` that end in this batch."""
        elements = self.find_visible(*names)
        return np.asarray(elements[self.batch.ends.take(elements) < len(self.batch)])

    def get_file_indices(self, events: IntArray) -> IntArray:
        return np.asarray(self._file_indices.take(self.files.searchsorted(events, "right") - 1))

    def locate_elements(self, elements: IntArray) -> Spans:
        """Return the corpus-wide span of the tokens that each of `elements` overlaps."""
        ends = self.batch.ends.take(elements)
        spans = self.marked.locate_tokens(elements, ends).shift_by(self._offset)
        if running := self._running:
            others = running.locate_tokens(running.locate_characters(elements, ends))
            spans = Spans(spans.starts + others.starts, spans.ends + others.ends)
        is_reopened = elements < self.batch.reopened_count
        spans.starts[is_reopened] = self._reopened_starts.take(elements[is_reopened])
        return spans

    def count_widened(self, elements: IntArray) -> int:
        if not (running := self._running):
            return 0
        return running.count_split_tokens(
            running.locate_characters(elements, self.batch.ends.take(elements))
        )

    def find_sentence_boundaries(self) -> IntArray:
        """Return the ends of the marked sentences, and the boundaries in the other text."""
        sentences = self.find_visible(*self._vocabulary.sentences)
        blocks = self.find_closed(*_TOKENIZED_BLOCKS)
        blocks = blocks[~self.batch.flag_inside(sentences).take(blocks)]
        closed = np.append(sentences[self.batch.ends.take(sentences) < len(self.batch)], blocks)
        boundaries = self.locate_elements(closed).ends
        if not self._running:
            return boundaries
        detected = self._get_running_positions().take(self._running.tokens.find_sentence_starts())
        marked_spans = self.locate_elements(sentences).merge_overlaps()
        return np.append(
            boundaries, detected[~Spans.from_positions(detected).is_within(marked_spans)]
        )

    def merge_tokens(self, table: pl.DataFrame) -> tuple[pl.DataFrame, IntArray, IntArray]:
        """Add the running text to `table`, which has a row for each of `marked.forms`.

        Return the new table, and the row and the spacing of every token.
        """
        indices, spacing = self.marked.form_indices, self._compute_marked_spacing()
        if not self._running:
            return table, indices, spacing
        tokens = self._running.tokens
        gaps = self._get_running_positions() - self._offset - np.arange(len(tokens))
        indices = np.insert(indices, gaps, tokens.codes + len(table))
        table = pl.concat([table, tokens.forms.to_frame(WORD)], how="diagonal")
        return table, indices, np.insert(spacing, gaps, tokens.spacing)

    def find_running_spans(self) -> Spans:
        """Return the ranges of the tokens that the tokenizer produced."""
        if not self._running:
            return Spans.create_empty()
        return merge_adjacent(Spans.from_positions(self._get_running_positions()))

    def _get_running_positions(self) -> IntArray:
        """Return the corpus-wide position of each token of the running text."""
        assert self._running
        running, documents = self._running, self.documents
        firsts = running.locate_tokens(running.locate_characters(documents, documents)).starts
        firsts[0] = 0  # a document inside a float is out of order
        counts = np.diff(np.maximum.accumulate(firsts), append=len(running.tokens))
        marked_counts = self.marked.elements.searchsorted(documents).repeat(counts)
        return np.arange(len(running.tokens)) + marked_counts + self._offset

    def _compute_marked_spacing(self) -> IntArray:
        if not len(self.marked):
            return EMPTY_INTS
        files = self.get_file_indices(self.marked.elements)
        self._state.uses_whitespace[files[self.marked.flag_followed_by_space()]] = True
        closed = self.batch.find_elements(
            FILE_ELEMENT, *self._vocabulary.sentences, *_TOKENIZED_BLOCKS
        )
        boundaries = self.marked.locate_tokens(closed, self.batch.ends.take(closed)).ends
        return self.marked.compute_spacing(self._state.uses_whitespace.take(files), boundaries)

    def _flag_tokenized_events(self, tokens: IntArray) -> BoolArray:
        batch, documents = self.batch, self.documents
        lengths = batch.table["text"].str.strip_chars().str.len_chars().to_numpy().take(batch.codes)
        lengths *= self.is_visible
        totals = np.add.reduceat(lengths, documents, dtype=np.int64)
        marked = np.add.reduceat(lengths * batch.flag_inside(tokens), documents, dtype=np.int64)
        has_tokens = np.diff(tokens.searchsorted(documents), append=len(tokens)) > 0
        is_tokenized = has_tokens & (totals - marked <= _MAX_UNMARKED_RATIO * marked)
        is_decided = has_tokens | (totals > 0)
        if batch.reopened_count and self._state.is_tokenized is not None:
            current = documents.searchsorted(batch.reopened_count) - 1
            is_tokenized[current], is_decided[current] = self._state.is_tokenized, True
        self._state.is_tokenized = bool(is_tokenized[-1]) if is_decided[-1] else None
        self.ignored_characters = int((totals - marked)[is_tokenized].sum())
        is_marked = is_tokenized | ~is_decided
        return np.asarray(
            is_marked.repeat(
                np.diff(documents, append=len(batch)) + (documents == documents[0]) * documents[0]
            )
        )

"""Tokens that are marked by elements, such as TEI's `<w>` and `<pc>`."""

import numpy as np
import polars as pl

from kpquery.index.spans import Spans
from kpquery.readers.formats.markup.running_text import join_broken_words
from kpquery.readers.xml_events import EventBatch, join_groups, normalize_whitespace
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, repeat_run_indices

_INDENTATION = r"^\s*\n\s*|\s*\n\s*$"


class TokenElements:
    """The tokens among `candidates`. `forms` and `rows` are indexed by `form_indices`."""

    def __init__(self, batch: EventBatch, candidates: IntArray, is_visible: BoolArray) -> None:
        self._batch, self._is_visible = batch, is_visible.copy()
        self.elements, self.multiwords = self._resolve_nesting(candidates)
        self.ends, self._parts = batch.ends.take(self.elements), self.elements
        self.rows, self.form_indices = batch.compact_codes(self.elements)
        table = batch.table[self.rows].select(pl.when(pl.col("step") > 0).then("text"), "tag")
        self.forms = normalize_whitespace(table["text"].fill_null(""))
        if table["tag"].str.contains("part", literal=True).any():
            self._merge_parts()
        composite = (self.ends > self.elements + 1).nonzero()[0]
        if len(composite):
            self.form_indices[composite] = len(self.rows) + np.arange(len(composite))
            self.rows = np.append(self.rows, batch.codes.take(self.elements.take(composite)))
            forms = self._join_fragments(self.elements.take(composite), self.ends.take(composite))
            self.forms = pl.concat([self.forms, forms])
        if (self.forms == "").any() or len(composite):
            self._drop_empty_forms()

    def __len__(self) -> int:
        return len(self.elements)

    def locate_tokens(self, elements: IntArray, ends: IntArray) -> Spans:
        """Return the tokens that `elements`, whose end events are `ends`, overlap."""
        return Spans(self.ends.searchsorted(elements), self.elements.searchsorted(ends, "right"))

    def get_multiword_texts(self) -> pl.Series:
        """Return the text that each of `multiwords` has outside its tokens."""
        events, owners = self._batch.list_inner_events(self.multiwords)
        is_own = self._is_visible.take(events) & ~self._batch.flag_inside(self.elements).take(
            events
        )
        return join_groups(
            self._batch.get_texts(events[is_own]), owners[is_own], len(self.multiwords)
        )

    def flag_followed_by_space(self) -> BoolArray:
        """Flag the tokens that end in whitespace, or whose end tag does."""
        batch = self._batch
        return np.asarray(
            batch.match_texts(r"^\s").take(self.ends)
            | batch.match_texts(r"\s$").take(self.ends - 1)
        )

    def compute_spacing(self, uses_whitespace: BoolArray, boundaries: IntArray) -> IntArray:
        """Return each token's spacing. A space precedes the tokens at `boundaries`."""
        batch, elements = self._batch, self.elements
        text_counts = np.cumsum(batch.match_texts("(?s).") & self._is_visible, dtype=np.int32)
        is_unspaced = np.zeros(len(self) + 1, bool)
        is_unspaced[1:-1] = text_counts.take(elements[1:] - 1) == text_counts.take(
            self.ends[:-1] - 1
        )
        is_unspaced[1:] &= ~batch.match_texts(r"\s$").take(self.ends - 1)
        is_unspaced[:-1] &= uses_whitespace & ~batch.match_texts(r"^\s").take(elements)
        joins_left = np.zeros(len(self) + 1, bool)
        if batch.table["tag"].str.contains("join", literal=True).any():
            owners = np.append(self._parts, self.multiwords)
            spans = self.locate_tokens(owners, batch.ends.take(owners))
            joins = batch.get_attribute(owners, "join").fill_null("")
            is_unspaced[spans.ends[joins.is_in(["right", "both"]).to_numpy()]] = True
            joins_left[spans.starts[joins.is_in(["left", "both"]).to_numpy()]] = True
        is_unspaced[boundaries] = False
        return np.where(is_unspaced | joins_left, Spacing.NONE, Spacing.SPACE)[:-1]

    def _resolve_nesting(self, elements: IntArray) -> tuple[IntArray, IntArray]:
        """Return the tokens and the multiword tokens. Only a `<w>` inside a token is a token."""
        batch, ends = self._batch, self._batch.ends.take(elements)
        if not (elements[1:] < ends[:-1]).any():
            return elements, elements[:0]
        is_nested = elements < np.append(0, np.maximum.accumulate(ends)[:-1])
        is_word = batch.flag_named(elements, "w")
        marks = elements[is_nested & ~is_word]
        self._is_visible &= ~batch.flag_inside(
            marks[batch.match_attribute(marks, "force", ["weak"])]
        )
        words = elements[is_word]
        has_words = words.searchsorted(ends) > words.searchsorted(elements, "right")
        is_leaf = (is_word | ~is_nested) & ~has_words
        is_in_leaf = batch.flag_inside(elements[is_leaf]).take(elements)
        return elements[is_leaf | ~(is_in_leaf | has_words)], elements[has_words]

    def _merge_parts(self) -> None:
        """Extend each token with part="I" over the parts that continue it."""
        parts = self._batch.get_attribute(self.elements, "part").fill_null("")
        continues = (
            parts.is_in(["M", "F"]) & parts.is_in(["I", "M"]).shift(1, fill_value=False)
        ).to_numpy()
        gap_starts = self.ends[:-1][continues[1:]]
        self._is_visible[concat_ranges(gap_starts, self.elements[continues] - gap_starts)] = False
        self.ends = self.ends[~np.append(continues[1:], False)]
        self.elements, self.form_indices = self.elements[~continues], self.form_indices[~continues]

    def _join_fragments(self, elements: IntArray, ends: IntArray) -> pl.Series:
        events, owners = (
            concat_ranges(elements, ends - elements),
            repeat_run_indices(ends - elements),
        )
        texts = self._batch.get_texts(events).str.replace_all(_INDENTATION, "")
        texts.scatter((~self._is_visible.take(events)).nonzero()[0], "")
        texts, _ = join_broken_words(self._batch, events, texts, joins_at_hyphens=False)
        return join_groups(texts, owners, len(elements)).str.replace_all("[\u00ad¬]", "")

    def _drop_empty_forms(self) -> None:
        """Use `norm` as the form of a token without text, or drop the token. Drop unused forms."""
        empty = (self.forms == "").to_numpy().take(self.form_indices).nonzero()[0]
        norms = self._batch.get_attribute(self.elements.take(empty), "norm").fill_null("")
        self.forms.scatter(self.form_indices.take(empty), norms)
        is_token = (self.forms != "").to_numpy().take(self.form_indices)
        self.elements, self.ends = self.elements[is_token], self.ends[is_token]
        used, self.form_indices = np.unique(self.form_indices[is_token], return_inverse=True)
        self.forms, self.rows = self.forms.gather(used), self.rows.take(used)

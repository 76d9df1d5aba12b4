"""Labelled spans, which also represent one label for each token."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kpquery.annotations.alignment.projection import Alignment
from kpquery.annotations.alignment.subtoken_spans import project_layer_spans
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.index.regions import END, LABEL, MAIN_LAYER, START
from kpquery.index.spans import Spans
from kpquery.index.store import Shard
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, repeat_run_indices
from kpquery.util.grouping import argsort_distinct

UNLABELLED = MAIN_LAYER  # the label that readers give to a span without one


@dataclass(frozen=True, slots=True, eq=False)
class Labels:
    """A dictionary-encoded column of labels. `lexicon` may repeat values, and null is no label."""

    lexicon: pl.Series
    ids: IntArray

    @classmethod
    def from_constant(cls, count: int) -> Labels:
        return cls(pl.Series([UNLABELLED]), np.zeros(count, np.uint8))

    def __getitem__(self, indices: IntArray | BoolArray | slice) -> Labels:
        return Labels(self.lexicon, self.ids[indices])

    def to_series(self) -> pl.Series:
        return self.lexicon.gather(self.ids)

    def map_values(self, function: Callable[[pl.Series], pl.Series]) -> Labels:
        return Labels(function(self.lexicon), self.ids)

    def rename_values(self, names: Mapping[str, str]) -> Labels:
        return self.map_values(lambda lexicon: lexicon.replace(names)) if names else self

    def is_in(self, values: Sequence[str]) -> BoolArray:
        return np.asarray(self.lexicon.is_in(values).fill_null(False).to_numpy().take(self.ids))

    def is_not_null(self) -> BoolArray:
        return np.asarray(self.lexicon.is_not_null().to_numpy().take(self.ids))

    def is_equal(self, other: Labels) -> BoolArray:
        _, codes = encode_strings(pl.concat([self.lexicon, other.lexicon]).fill_null(""))
        return np.asarray(codes.take(self.ids) == codes[len(self.lexicon) :].take(other.ids))

    def replace_where(self, mask: BoolArray, other: Labels) -> Labels:
        ids = np.where(mask, other.ids.astype(np.uint32) + len(self.lexicon), self.ids)
        return Labels(pl.concat([self.lexicon, other.lexicon], rechunk=True), ids)


@dataclass(frozen=True, slots=True, eq=False)
class LabelledSpans:
    """Spans with a label each. A span may occur several times."""

    spans: Spans
    labels: Labels
    is_aligned: BoolArray  # false if the span only covers a prediction with other boundaries
    can_match: BoolArray  # false if a prediction is wrong whatever its label, as with a wrong head

    @classmethod
    def from_spans(cls, spans: Spans, labels: Labels | None = None) -> LabelledSpans:
        is_true = np.ones(len(spans), bool)
        return cls(spans, labels or Labels.from_constant(len(spans)), is_true, is_true)

    @classmethod
    def from_tokens(cls, labels: Labels) -> LabelledSpans:
        """Return a span for each token, of which `labels` has one item each."""
        return cls.from_spans(Spans.from_positions(np.arange(len(labels.ids))), labels)

    @classmethod
    def from_layer(cls, table: pl.DataFrame) -> LabelledSpans:
        labels = Labels(*encode_strings(table[LABEL].fill_null("").replace("", UNLABELLED)))
        return cls.from_spans(Spans(table[START].to_numpy(), table[END].to_numpy()), labels)

    @classmethod
    def from_projected_layer(
        cls, table: pl.DataFrame, alignment: Alignment, gold_table: pl.DataFrame
    ) -> LabelledSpans:
        """Return the spans `table` of `alignment.system` as sorted spans of the gold's tokens."""
        return cls.from_layer(table)._move_to(*project_layer_spans(alignment, table, gold_table))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, indices: IntArray | BoolArray | slice) -> LabelledSpans:
        flags = (self.is_aligned[indices], self.can_match[indices])
        return LabelledSpans(self.spans[indices], self.labels[indices], *flags)

    @property
    def has_labels(self) -> bool:
        return not len(self) or not self.labels.is_in([UNLABELLED]).all()

    def with_labels(self, labels: Labels) -> LabelledSpans:
        return replace(self, labels=labels)

    def select_labels(self, names: Sequence[str] | None) -> LabelledSpans:
        """Return the spans with one of the labels `names`, or with any label if it is None."""
        mask = self.labels.is_not_null() if names is None else self.labels.is_in(names)
        return self if mask.all() else self[mask]

    def select_shard(self, shard: Shard) -> LabelledSpans:
        selected = self[shard.slice_positions(self.spans.starts)]
        return replace(selected, spans=selected.spans.shift_by(-shard.start))

    def sort_unique(self) -> LabelledSpans:
        """Sort the spans, and keep each aligned one with each of its labels once."""
        labels = self.labels.lexicon.rank("dense").to_numpy().take(self.labels.ids)
        unaligned_ids = np.where(self.is_aligned, -1, np.arange(len(self)))
        return self[argsort_distinct(self.spans.starts, self.spans.ends, labels, unaligned_ids)]

    def split_into_tokens(self) -> LabelledSpans:
        tokens = Spans.from_positions(concat_ranges(self.spans.starts, self.spans.lengths))
        labels = self.labels[repeat_run_indices(self.spans.lengths)]
        return LabelledSpans.from_spans(tokens, labels).sort_unique()

    def project_onto_gold(self, alignment: Alignment, *, by_words: bool = True) -> LabelledSpans:
        """Convert spans of `alignment.system` to sorted spans of the gold's tokens."""
        return self._move_to(*alignment.project_spans(self.spans, by_words=by_words))

    def _move_to(self, spans: Spans, is_aligned: BoolArray) -> LabelledSpans:
        projected = LabelledSpans(spans, self.labels, is_aligned & self.is_aligned, self.can_match)
        order = np.lexsort((spans.ends, spans.starts))
        return projected[order[np.count_nonzero(spans.starts < 0) :]]

    def to_annotations(self) -> LabelAnnotations:
        def find_spans(shard: Shard, _job: object) -> Spans:
            spans = shard.select_spans(self.spans)
            return Spans.from_unsorted(spans.starts, spans.ends)

        return LabelAnnotations(find_spans, items=self)


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelAnnotations(SpanAnnotations):
    """Sorted, corpus-wide `items`. A scorer that ignores labels reads their distinct spans."""

    items: LabelledSpans

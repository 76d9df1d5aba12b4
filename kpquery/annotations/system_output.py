"""The `System` implementation for annotated text that is aligned with the gold."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from kpquery.annotations.alignment.projection import Alignment
from kpquery.annotations.labels import LabelledSpans, Labels
from kpquery.annotations.provenance import PREDICTED_PREFIX, OutputProvenance
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.annotations.token_labels import PARENT, list_label_attributes
from kpquery.index.regions import LABEL
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.util.arrays import IntArray
from kpquery.util.strings import format_count

_MAX_LISTED_DOCUMENTS = 5


@dataclass(frozen=True, eq=False)
class SystemOutput:
    """The tags, trees or spans of another tool or annotator."""

    name: str
    provenance: OutputProvenance = field(repr=False)
    alignment: Alignment = field(repr=False)
    layer: str | None = None  # the layer or attribute to score; None selects it by the gold
    trained_on = None

    @property
    def store(self) -> Store:
        return self.alignment.system

    @property
    def is_corpus_layer(self) -> bool:
        """Whether this is a layer of the gold corpus itself, such as another annotator's."""
        return self.store is self.alignment.gold

    @property
    def missing_documents(self) -> list[str]:
        """The ids of the gold's documents that this output lacks."""
        return _get_ids(self.alignment.gold, self.alignment.missing_documents)

    @property
    def extra_documents(self) -> list[str]:
        return _get_ids(self.store, self.alignment.extra_documents)

    @property
    def notes(self) -> list[str]:
        unpaired = {
            "not in the predictions, scored as finding nothing": self.missing_documents,
            "only in the predictions, not scored": self.extra_documents,
        }
        notes = [] if self.is_corpus_layer else [f"{self.name}: {n}" for n in self.store.notes]
        for text, ids in unpaired.items():
            if ids:
                examples = ids[:_MAX_LISTED_DOCUMENTS] + ["…"] * (len(ids) > _MAX_LISTED_DOCUMENTS)
                notes.append(f"{format_count(len(ids), 'document')} {text}: {', '.join(examples)}")
        return notes

    def predict(self) -> SpanAnnotations:
        """Return the spans of the main layer. Scoring selects the layer that the gold requires."""

        def find_spans(shard: Shard, _job: object) -> Spans:
            layers = [self.layer] if self.layer in self.store.layers else self.store.layers[-1:]
            spans = (self.project_layer(layer).spans for layer in layers)
            return Spans.from_union(map(shard.select_spans, spans))

        return SpanAnnotations(find_spans)

    def project_layer(self, layer: str) -> LabelledSpans:
        table = self.store.structures[layer].table
        return LabelledSpans.from_projected_layer(table, self.alignment, table.clear())

    @cached_property
    def extended_store(self) -> Store:
        """The gold's store with `pred_NAME` attributes, which are empty for an unaligned word."""
        columns: dict[str, Labels] = {}
        gold, positions = self.alignment.gold, self.alignment.gold_positions
        aligned = (positions >= 0).nonzero()[0]
        for name in list_label_attributes(self.store):
            attribute = self.store.attributes[name]
            labels = Labels(attribute.lexicon, attribute.ids[aligned])
            columns[name] = _scatter_labels(labels, positions[aligned], gold.token_count)
        if PARENT in self.store.attributes:
            columns[PARENT] = _scatter_labels(*self._project_heads(aligned), gold.token_count)
        for layer in self.store.layers:
            tokens = self.project_layer(layer).split_into_tokens()
            labels = _scatter_labels(tokens.labels, tokens.spans.starts, gold.token_count)
            columns[f"{layer}_{LABEL}"] = labels
        added = {PREDICTED_PREFIX + name: (c.lexicon, c.ids) for name, c in columns.items()}
        return gold.with_attributes(added)

    def _project_heads(self, aligned: IntArray) -> tuple[Labels, IntArray]:
        """Return the offsets in gold words to the heads of the `aligned` words, where both are."""
        parent, positions = self.store.attributes[PARENT], self.alignment.gold_positions
        offsets = parent.get_values(aligned).cast(pl.Int64, strict=False)
        words = aligned[offsets.is_not_null().to_numpy()]
        heads = positions[words + offsets.drop_nulls().to_numpy()]
        word_positions = positions[words[heads >= 0]]
        distances, ids = np.unique(heads[heads >= 0] - word_positions, return_inverse=True)
        texts = [f"{distance:+}" if distance else "0" for distance in distances.tolist()]
        return Labels(pl.Series(texts, dtype=pl.String), ids), word_positions


def _get_ids(store: Store, documents: list[int]) -> list[str]:
    return store.documents.table["id"].gather(documents).to_list() if documents else []


def _scatter_labels(labels: Labels, positions: IntArray, token_count: int) -> Labels:
    """Return a label for each token: `labels` at `positions`, and "" elsewhere."""
    ids = np.full(token_count, len(labels.lexicon), np.uint32)
    ids[positions] = labels.ids
    return Labels(pl.concat([labels.lexicon, pl.Series([""])]), ids)

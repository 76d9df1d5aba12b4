"""Gold annotations, and the text in which they are complete."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, cast

import polars as pl

from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.provenance import GoldProvenance
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.annotations.system import Annotations
from kpquery.annotations.tree_source import TreeSource
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.options import Unit
from kpquery.util.arrays import BoolArray

_MAX_CACHED_TOKENS = 50_000_000  # in a larger corpus, memory must not grow with the gold


@dataclass(eq=False)
class Gold:
    """Gold annotations, with a cache of derived data that is shared between queries."""

    store: Store
    annotations: Annotations
    provenance: GoldProvenance
    has_record: BoolArray  # for each document
    unannotated: Spans = field(default_factory=Spans.create_empty)  # in documents with a record
    sample: Spans | None = None  # the random sentences to which the gold is limited
    layer: str | None = None  # the layer, attribute, feature or UD metric, if it is one
    labels: list[str] | None = None  # the labels of `layer` to which the gold is limited
    tree_source: TreeSource | None = None  # set if the gold is a tree query
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _default_unit: Unit | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """Exclude the cache from the pickled state."""
        return vars(self) | {"_cache": {}}

    @property
    def is_keyphrases(self) -> bool:
        return isinstance(self.annotations, KeyphraseAnnotations)

    def find_spans(self, shard: Shard, job: Job) -> Spans:
        return self.get_or_compute(shard, lambda: self.annotations.find_spans(shard, job))

    def find_all_spans(self, job: Job) -> Spans:
        """Return the spans of all shards, with corpus-wide positions."""
        shards = self.store.shards
        return Spans.from_union(self.find_spans(s, job).shift_by(s.start) for s in shards)

    def load_labels(self) -> pl.DataFrame | None:
        """Return the whole corrected layer if this gold is a span layer, else None."""
        if isinstance(self.annotations, SpanAnnotations) and self.annotations.load_labels:
            return self.annotations.load_labels()
        return None

    def get_default_unit(self, job: Job) -> Unit:
        if self.is_keyphrases:
            return Unit.KEYPHRASE
        if not self._default_unit:
            max_lengths = job.map(
                "Finding the gold",
                lambda shard: self.find_spans(shard, job).lengths.max(initial=1),
                self.store.shards,
            )
            self._default_unit = Unit.TOKEN if all(n == 1 for n in max_lengths) else Unit.SPAN
        return self._default_unit

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        cache = self._cache if self.store.token_count <= _MAX_CACHED_TOKENS else {}
        if key not in cache:
            cache[key] = compute()
        return cast(Value, cache[key])

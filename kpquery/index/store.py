"""Read access to a columnar store and its shards."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import batched, pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from kpquery.errors import KpqueryError
from kpquery.index import regions
from kpquery.index.attribute import WORD, Attribute, MemoryAttribute
from kpquery.index.bitset import Bitset
from kpquery.index.memory_mapping import map_array
from kpquery.index.regions import ANNOTATED, DOCUMENT, FILE_INDEX, SENTENCE, Regions
from kpquery.index.spans import Spans
from kpquery.index.unannotated import merge_adjacent
from kpquery.index.word_forms import WordForms
from kpquery.text.languages import Language
from kpquery.util.arrays import BoolArray, HashArray, IntArray, retain_freed_memory, sort_unique

SHARD_TOKENS = 1 << 21


class Store:
    """An open index. All files are mapped up front, so a concurrent rebuild cannot affect it."""

    def __init__(self, directory: Path) -> None:
        description = json.loads((directory / "description.json").read_text())
        retain_freed_memory()
        self.directory = directory
        self.language = Language(description["language"])
        self.language_source: str = description["language_source"]
        self.formats: list[str] = description["formats"]
        self.notes: list[str] = description["notes"]
        self.layers: list[str] = description["layers"]
        self.attributes = {
            name: Attribute(directory / f"attribute{index}")
            for index, name in enumerate(description["attributes"])
        }
        self.structures = {
            name: Regions(directory / f"structure{index}")
            for index, name in enumerate(description["structures"])
        }
        self.word = self.attributes[WORD]
        self.word_forms = WordForms(directory, self.word.lexicon, self.language)
        self.sentences = self.structures[SENTENCE]
        self.documents = self.structures[DOCUMENT]
        self.spacing: IntArray = map_array(directory / "spacing.bin")
        self.sentence_hashes: HashArray = map_array(directory / "sentence_hashes.npy")
        self.token_count = len(self.spacing)
        self._cache: dict[Hashable, object] = {}
        self._view_arguments: tuple[Store, dict[str, MemoryAttribute]] | None = None

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the derived data cached under `key`, which lives as long as this store."""
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(Value, self._cache[key])

    def with_attributes(self, columns: Mapping[str, tuple[pl.Series, IntArray]]) -> Store:
        """Return a view with more attributes, each given as strings and an index for each token."""
        added = {name: MemoryAttribute(*column) for name, column in columns.items()}
        return _create_view(self, added)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._view_arguments:
            return _create_view, self._view_arguments
        return _open_worker_store, (self.directory.absolute(), tuple(self.word_forms.stop_words))

    def find_annotated_documents(self, structure: str, field_name: str | None = None) -> BoolArray:
        """Flag the documents that are annotated with `structure`, and with its `field_name`.

        Unless the reader recorded a document's status, it is annotated if its file has a region
        of the structure, with a value for the field.
        """
        annotations, documents = self.structures[structure], self.documents.table
        if structure == DOCUMENT:  # `locate_positions` would skip empty documents
            document_indices: IntArray = np.arange(len(documents))
        else:
            document_indices = self.documents.spans.locate_positions(annotations.spans.starts)
        if field_name is not None:
            has_value = annotations.table[field_name].is_not_null().to_numpy()
            document_indices = document_indices[has_value]
        file_indices = documents[FILE_INDEX].to_numpy()
        is_annotated = np.isin(file_indices, file_indices[document_indices], kind="table")
        if (recorded := documents.get_column(ANNOTATED + structure, default=None)) is not None:
            return np.where(recorded.is_null(), is_annotated, recorded.fill_null(False))
        return is_annotated

    def find_unannotated_spans(
        self, attributes: Iterable[str] = (), layers: Iterable[str] = ()
    ) -> Spans:
        """Return the disjoint spans of tokens that lack one of `attributes` or `layers`.

        Documents that `find_annotated_documents` excludes need not be covered.
        """
        names = {regions.UNANNOTATED_ATTRIBUTE + name for name in attributes}
        names |= {regions.UNANNOTATED_LAYER + name for name in layers}
        groups = (self.structures[name].spans for name in names & set(self.structures))
        return merge_adjacent(Spans.from_union(groups))

    @cached_property
    def shards(self) -> list[Shard]:
        """Ranges of whole documents, with about `SHARD_TOKENS` tokens each at most."""
        spans = self.documents.spans
        shard_count = -(-self.token_count // SHARD_TOKENS)
        ideal_starts = np.arange(shard_count) * self.token_count // shard_count
        first_indices = sort_unique(spans.starts.searchsorted(ideal_starts))
        first_indices = first_indices[first_indices < spans.starts.searchsorted(self.token_count)]
        return [
            Shard(self, int(spans.starts[first]), int(spans.ends[stop - 1]), slice(first, stop))
            for first, stop in pairwise([*first_indices.tolist(), len(spans)])
        ]

    def merge_shards(self, count: int) -> list[Shard]:
        """Return at most `count` ranges of consecutive shards, of about equal size."""

        def merge_groups() -> list[Shard]:
            groups = batched(self.shards, -(-len(self.shards) // count), strict=False)
            return [
                Shard(
                    self,
                    first.start,
                    last.end,
                    slice(first.document_slice.start, last.document_slice.stop),
                )
                for first, last in ((group[0], group[-1]) for group in groups)
            ]

        return self.get_or_compute((Shard, count), merge_groups)


@dataclass(frozen=True, eq=False)
class Shard:
    """A range of whole documents. The positions that it returns are relative to `start`."""

    store: Store = field(repr=False)
    start: int
    end: int
    document_slice: slice
    _region_starts: dict[str, Bitset] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.store, self.start, self.end, self.document_slice)

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def word_ids(self) -> IntArray:
        return self.store.word.ids[self.start : self.end]

    @property
    def spacing(self) -> IntArray:
        return self.store.spacing[self.start : self.end]

    @property
    def documents(self) -> Spans:
        """The document spans, including empty ones."""
        return self.store.documents.spans[self.document_slice].shift_by(-self.start)

    @property
    def sentences(self) -> Spans:
        return self.select_spans(self.store.sentences.spans)

    @cached_property
    def tokens(self) -> Bitset:
        return Bitset.create_full(self.size)

    def get_region_starts(self, structure: str) -> Bitset:
        if structure not in self._region_starts:
            spans = self.select_spans(self.store.structures[structure].spans)
            self._region_starts[structure] = Bitset.from_positions(spans.starts, self.size)
        return self._region_starts[structure]

    def select_spans(self, spans: Spans) -> Spans:
        """Return the corpus-wide `spans` that start in this shard, relative to its start."""
        return spans[self.slice_positions(spans.starts)].shift_by(-self.start)

    def slice_positions(self, positions: IntArray) -> slice:
        """Return the slice of the sorted, corpus-wide `positions` that are in this shard."""
        return slice(*positions.searchsorted((self.start, self.end)).tolist())


def _create_view(store: Store, added: dict[str, MemoryAttribute]) -> Store:
    view = object.__new__(Store)  # `copy.copy` would call `__reduce__`
    vars(view).update(vars(store))
    vars(view).pop("shards", None)  # they refer to their store
    view.attributes, view._cache = store.attributes | added, {}
    view._view_arguments = store, added
    return view


@lru_cache(maxsize=4)
def _open_worker_store(directory: Path, stop_words: tuple[str, ...]) -> Store:
    """Unpickle a store on a cluster worker by opening `directory`."""
    try:
        store = Store(directory)
    except OSError as error:
        cause = f"a worker cannot read the index in {directory}"
        raise KpqueryError(f"{cause}; set KPQUERY_CACHE to a shared directory") from error
    store.word_forms.stop_words = stop_words
    return store

"""What the elements of an XML format mean."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kpquery.io.input_file import InputFile
from kpquery.readers.xml_events import EventBatch
from kpquery.readers.xml_stream import iter_xml_text
from kpquery.util.arrays import BoolArray, IntArray

type Names = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Local element names by role. A subclass overrides the methods where names do not suffice."""

    documents: Names
    tokens: Names = ()
    sentences: Names = ()
    blocks: Names = ()  # a sentence of running text does not cross their boundaries
    separators: Names = ()  # a word does not cross their boundaries
    floats: Names = ()  # moved after the enclosing block, so that they interrupt no sentence
    structures: Names = ()
    hidden: Names = ()
    choices: Names = ()  # only the first child is read
    layers: Mapping[str, str] = field(default_factory=dict)  # the span layer of each element
    label_attributes: Names = ("type",)  # in order of priority; the default is the element's name
    unread_annotations: Names = ()  # counted in a note
    keeps_line_breaks: bool = False  # otherwise they are indentation

    def iter_text(self, source: InputFile) -> Iterator[str]:
        return iter_xml_text(source)

    def get_layers(self, batch: EventBatch) -> Mapping[str, str]:
        return self.layers

    def flag_hidden(self, batch: EventBatch, note_counts: Counter[str]) -> BoolArray:
        """Flag the events that are not part of the text."""
        alternatives = batch.find_later_children(batch.find_elements(*self.choices))
        return batch.flag_inside(np.union1d(batch.find_elements(*self.hidden), alternatives))

    def describe_documents(self, batch: EventBatch, documents: IntArray) -> list[pl.Series]:
        """Return the metadata columns of the elements `documents`."""
        return []

    def derive_attributes(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Return the token attributes to add to `columns`."""
        return {}


def collect_values(documents: IntArray, elements: IntArray, values: pl.Series) -> pl.Series:
    """Return the list of the non-empty `values` of the `elements` in each document, or null."""
    if not len(elements):
        return pl.Series(dtype=pl.List(pl.String)).clear(len(documents))
    table = pl.DataFrame(
        {"document": documents.searchsorted(elements, "right") - 1, "value": values}
    )
    lists = table.filter(pl.col("value") != "").group_by("document").agg("value")
    indices = pl.DataFrame({"document": np.arange(len(documents))})
    return indices.join(lists, "document", "left", maintain_order="left")["value"]


def get_first_text(batch: EventBatch, documents: IntArray, elements: IntArray) -> pl.Series:
    """Return the text of the first of `elements` in each document, or null."""
    return collect_values(documents, elements, batch.get_inner_texts(elements)).list.first()


def find_children(batch: EventBatch, parent: str, *names: str) -> IntArray:
    elements = batch.find_elements(*names)
    return elements[batch.flag_named(batch.find_parents(elements), parent)]

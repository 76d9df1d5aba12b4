"""Structures: sentences, documents, span layers and other regions that a file declares."""

from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from kpquery.index.memory_mapping import create_table_reader, map_array
from kpquery.index.spans import Spans

SENTENCE = "s"
DOCUMENT = "doc"
MULTIWORD = "#multiword"  # tokens with one surface form, stored in the `text` field
LABEL = "label"
MAIN_LAYER = "entity"

# Internal columns. Field names from files never start with "#", so they cannot collide.
START = "#start"
END = "#end"
KEYPHRASES = "#keyphrases"  # a document's list of strings; null where it has no record
COMMENTS = "#comments"  # a sentence's `# key = value` lines, except its id
PADDING_COLUMNS = ("#prefix", "#suffix")  # the text added by widening a span to whole tokens
FILE_INDEX = "#file_index"  # identifies the file that a document was read from
# Prefix of a layer's name: whether a document has a record for that layer. Where the value is
# null, the document is annotated if its file has a region of the layer.
ANNOTATED = "#annotated:"

# Prefixes of internal structures, which hold the unannotated tokens of an attribute or a layer.
UNANNOTATED_ATTRIBUTE = "#unannotated_attribute:"
UNANNOTATED_LAYER = "#unannotated_layer:"


class Regions:
    """The sorted regions of one structure, with their fields as strings."""

    def __init__(self, base_path: Path) -> None:
        self.spans = Spans(*map_array(base_path.with_suffix(".npy")))
        self._read_fields = create_table_reader(base_path.with_suffix(".arrow"))

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def table(self) -> pl.DataFrame:
        boundaries = pl.DataFrame({START: self.spans.starts, END: self.spans.ends})
        return boundaries.hstack(self._read_fields().get_columns())

    @property
    def fields(self) -> list[str]:
        return [name for name in self.table.columns if not name.startswith("#")]


def write_regions(base_path: Path, table: pl.DataFrame) -> None:
    np.save(base_path.with_suffix(".npy"), np.stack([table[START], table[END]]))
    table.drop(START, END).rechunk().write_ipc(base_path.with_suffix(".arrow"))

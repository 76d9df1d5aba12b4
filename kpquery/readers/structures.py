"""Conversion of the tags in vertical files to documents, sentences, layers and layout regions."""

from collections import defaultdict

import numpy as np
import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import DOCUMENT, END, LABEL, MAIN_LAYER, START
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers.metadata import FILE, IMPLIED, LINE

IS_OPENING = "#opens"
BLANK = "#blank"  # blank lines, which end sentences in a file that has no tags for them
_SENTENCE_TAGS = ("s", "sentence")
_DOCUMENT_TAGS = (DOCUMENT, "text", "document")  # in order of priority
_LAYOUT_TAGS = (
    *_DOCUMENT_TAGS, "p", "paragraph", "corpus", "file", "body", "div", "head", "title", "chapter",
    "section", "page", "line", "l", "lb", "pb", "u", "sp", "seg", "hi", "item", "list", "note",
    "align", "link", "block", "opus",
)  # fmt: skip
STANDARD_TAGS = {*_LAYOUT_TAGS, *_SENTENCE_TAGS}
_ENTITY_TAGS = (MAIN_LAYER, "ne", "ner", "name", "ent", "enamex", "term")
_LABEL_FIELDS = (LABEL, "type", "class", "category", "cat", "tag", "value")
_MIN_INSIDE_FRACTION = 0.9


class StructureCollector:
    """Collect tags batch by batch. Regions can span batches, so they are built at the end."""

    def __init__(self, builder: StoreBuilder, sources: list[InputFile]) -> None:
        self._builder = builder
        self._sources = {str(source.path): source for source in sources}
        self._tags: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._sentence_files: set[str] = set()

    def add_tags(self, name: str, tags: pl.DataFrame) -> None:
        if name in _SENTENCE_TAGS:
            self._sentence_files.update(tags[FILE].unique())
            self._builder.add_sentences(tags.drop(IS_OPENING, FILE, LINE))
        else:
            self._tags[name].append(tags)

    def build_regions(self) -> None:
        tags = {name: pl.concat(tables, how="diagonal") for name, tables in self._tags.items()}
        blank_lines = tags.pop(BLANK)
        file_ends = blank_lines.group_by(FILE).agg(pl.col(START).max().alias(END))
        unmarked = blank_lines.filter(~pl.col(FILE).is_in(list(self._sentence_files)))
        self._builder.add_sentences(unmarked.select(START))
        if not self._sentence_files and unmarked[START].n_unique() <= len(self._sources):
            self._builder.notes.append("no sentences are marked, so each document is one sentence")
        self._add_documents(tags)
        tags.pop(DOCUMENT, None)
        regions = {name: self._pair_tags(name, table, file_ends) for name, table in tags.items()}
        layers = [name for name, table in regions.items() if self._is_layer(name, table)]
        main = next((name for name in (*_ENTITY_TAGS, *layers[-1:]) if name in layers), None)
        for name, table in regions.items():
            self._add_regions(name, table, name in layers, name == main)

    def _add_documents(self, tags: dict[str, pl.DataFrame]) -> None:
        """Add a document at each opening tag, and an implied one at each closing tag."""
        seen_files: list[str] = []
        for table in (tags[name] for name in _DOCUMENT_TAGS if name in tags):
            table = table.filter(~pl.col(FILE).is_in(seen_files))
            documents = table.with_columns(~pl.col(IS_OPENING)).rename({IS_OPENING: IMPLIED})
            self._builder.add_documents(documents)
            seen_files += table[FILE].unique().to_list()

    def _pair_tags(self, name: str, tags: pl.DataFrame, file_ends: pl.DataFrame) -> pl.DataFrame:
        """Return a region for each opening tag. `#closed` is null if it has no closing tag."""
        step = pl.col(IS_OPENING).cast(pl.Int64) * 2 - 1
        tags = tags.with_columns(step.cum_sum().over(FILE).alias("#depth"))
        self._reject_tags(tags.filter(pl.col("#depth") < 0), f"</{name}> has no opening tag")
        level = pl.col("#depth") + ~pl.col(IS_OPENING)
        closed = pl.col(START).shift(-1).over(FILE, level).alias("#closed")
        regions = tags.with_columns(closed).filter(IS_OPENING)
        regions = regions.join(file_ends, FILE, maintain_order="left")
        depth = pl.col("#depth") - pl.col("#closed").is_null().cum_sum().over(FILE)
        message = f"<{name}> is nested more than {limits.MAX_DEPTH} deep"
        self._reject_tags(regions.filter(depth > limits.MAX_DEPTH), message)
        next_start = pl.col(START).shift(-1).over(FILE)
        return regions.with_columns(pl.coalesce("#closed", next_start, END).alias(END))

    def _is_layer(self, name: str, regions: pl.DataFrame) -> bool:
        """Return whether `regions` mark phrases rather than document layout."""
        if name.lower() in _ENTITY_TAGS or name in _LAYOUT_TAGS:
            return name not in _LAYOUT_TAGS
        bounds = self._builder.get_sentence_starts()
        starts, ends = regions[START].to_numpy(), regions[END].to_numpy()
        is_inside = bounds.searchsorted(starts, "right") >= bounds.searchsorted(ends)
        sentence_ends = np.append(bounds, self._builder.token_count)
        is_aligned = np.isin(starts, bounds) & np.isin(ends, sentence_ends)
        is_split = len(bounds) > 1 or bool(self._sentence_files)
        return bool(is_split and is_inside.mean() >= _MIN_INSIDE_FRACTION and not is_aligned.all())

    def _add_regions(self, name: str, regions: pl.DataFrame, is_layer: bool, is_main: bool) -> None:
        unclosed = regions.filter(pl.col("#closed").is_null())
        if is_layer:
            self._reject_tags(unclosed, f"<{name}> is never closed")
        elif len(unclosed):
            note = f"{len(unclosed)} <{name}> never closed; each ends at the next"
            self._builder.notes.append(note)
        regions = regions.drop(IS_OPENING, FILE, LINE, "#depth", "#closed")
        if not is_layer or (is_main and name != MAIN_LAYER):
            self._builder.add_regions(name, regions)  # queryable by its original name
        if is_layer:
            fields = {field.lower(): field for field in regions.columns}
            label = pl.coalesce(*(fields[f] for f in _LABEL_FIELDS if f in fields), pl.lit(name))
            spans = regions.with_columns(label.alias(LABEL))
            self._builder.add_spans(MAIN_LAYER if is_main else name, spans)

    def _reject_tags(self, tags: pl.DataFrame, cause: str) -> None:
        if len(tags):
            raise self._sources[tags[FILE][0]].create_error(cause, tags[LINE][0])

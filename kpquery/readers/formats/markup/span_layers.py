"""Span layers from XML, with one layer per annotator where a document has several."""

import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import ANNOTATED, MAIN_LAYER, START

LAYER = "#layer"
RESPONSIBLE = "resp"  # TEI's attribute that names the annotator

_ANNOTATOR, _DOCUMENT = "#annotator", "#document"


class SpanCollector:
    def __init__(self) -> None:
        self._tables: list[pl.DataFrame] = []

    def add_table(self, table: pl.DataFrame) -> None:
        """Add spans with the columns `START`, `END`, `LABEL` and `LAYER`."""
        self._tables.append(table)

    def add_layers(self, builder: StoreBuilder, documents: pl.DataFrame) -> pl.DataFrame:
        """Add the spans to `builder`. Return `documents` with the status of annotators' layers."""
        if not self._tables:
            return documents
        spans = pl.concat(self._tables, how="diagonal_relaxed")
        for (layer,), table in spans.group_by(LAYER, maintain_order=True):
            table = table.select(c.name for c in table if c.null_count() < len(c)).drop(LAYER)
            if RESPONSIBLE in table:
                table, documents = _separate_annotators(builder, str(layer), table, documents)
            builder.add_spans(str(layer), table)
        return documents


def _separate_annotators(
    builder: StoreBuilder, layer: str, spans: pl.DataFrame, documents: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add a layer per annotator. Return the spans of each document's first, and `documents`."""
    annotator = pl.col(_ANNOTATOR)
    names = spans[RESPONSIBLE].str.replace_all(r"\S*#", "").str.extract_all(r"\S+")
    indices = documents[START].search_sorted(spans[START], "right") - 1
    table = spans.with_columns(names.alias(_ANNOTATOR), indices.alias(_DOCUMENT)).explode(
        _ANNOTATOR
    )
    table = table.with_columns(annotator.str.replace_all(r"\W", "_")).sort(
        _ANNOTATOR, maintain_order=True
    )
    is_selected = annotator.is_null() | (annotator == annotator.min().over(_DOCUMENT))
    if len(selected := table.filter(is_selected)) == len(table):
        return spans, documents
    prefix = "annotator_" if layer == MAIN_LAYER else f"{layer}_"
    layers = []
    for (name,), annotator_spans in table.drop_nulls(_ANNOTATOR).group_by(
        _ANNOTATOR, maintain_order=True
    ):
        layers.append(f"{prefix}{name}")
        builder.add_spans(layers[-1], annotator_spans.drop(_ANNOTATOR, _DOCUMENT))
        is_annotated = pl.int_range(pl.len()).is_in(annotator_spans[_DOCUMENT].implode())
        documents = documents.with_columns(is_annotated.alias(ANNOTATED + layers[-1]))
    builder.notes.append(
        f"{layer} has the spans without resp and those of each document's first annotator in name"
        f" order; choose one annotator with --gold: {', '.join(layers)}"
    )
    return selected.drop(_ANNOTATOR, _DOCUMENT), documents

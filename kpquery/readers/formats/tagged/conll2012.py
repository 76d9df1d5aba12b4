"""CoNLL-2012 (OntoNotes): entities and coreference as brackets, in a variable number of columns."""

import re
from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import LABEL, MAIN_LAYER, START
from kpquery.readers import conll_comments, lines
from kpquery.readers.batches import Layer, ParsedBatch, add_sentence_files
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged import brackets, conllu
from kpquery.readers.formats.tagged.conllu_layers import MENTION_LAYER
from kpquery.readers.line_splitter import SPACE, LineSplitter
from kpquery.readers.lines import LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.util.arrays import IntArray

_COLUMNS = ("document", "part", "id", WORD, "pos", "parse", "predicate", "frameset", "sense",
            "speaker", MAIN_LAYER)  # fmt: skip
_ATTRIBUTES = (WORD, "pos", "predicate", "frameset", "sense", "speaker")
_WORD_LINE = re.compile(r"\S+\s+\d+\s+\d+(\s+\S+){7}\s+(\([^\s()]+\)?|\*\)*|[-_])(\s|$)")
_BEGIN_DOCUMENT = r"^#\s*begin document\s*"
_PLACEHOLDERS = ("-", "_")


def recognise_content(head: list[str]) -> bool:
    return conllu.has_word_lines(head, _WORD_LINE)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    add_sentence_files(files, partial(_parse_batch, builder), builder)


def _parse_batch(builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    batch.collapse_spaces()
    texts = batch.take_lines()
    is_comment, indices = lines.classify_lines(texts)
    cells, extra_cells = LineSplitter(SPACE, len(_COLUMNS)).split_open_lines(batch, texts, indices)
    table = pl.DataFrame(dict(zip(_COLUMNS, cells, strict=True)))
    comment_args = (texts.filter(is_comment), np.flatnonzero(is_comment), indices)
    documents = conll_comments.parse_documents(batch, *comment_args, _BEGIN_DOCUMENT)
    ids = pl.col("id").str.replace(r"^\((.*)\);\s*part\s+(\d+).*", "${1}-${2}")
    is_first = (table["id"] == "0").to_numpy() | (np.diff(indices, prepend=-2) > 1)
    layers = {
        MAIN_LAYER: _parse_entities(batch, indices, table[MAIN_LAYER]),
        MENTION_LAYER: _parse_mentions(batch, indices, extra_cells.list.last().fill_null("-")),
    }
    has_roles = extra_cells.list.len() > 1
    role_count = extra_cells.filter(has_roles).list.first().str.starts_with("(V").sum()
    note_counts = {
        "parse trees were not read: {}": table["parse"].filter(is_first).str.contains(r"\(").sum(),
        "sentences whose semantic roles were not read: {}": role_count,
    }
    return ParsedBatch(
        batch,
        indices,
        builder.encode_columns(table.select(pl.col(_ATTRIBUTES)).with_columns(_unify_missing())),
        pl.DataFrame({START: np.flatnonzero(is_first)}),
        documents.with_columns(ids),
        layers={name: layer for name, layer in layers.items() if not layer.is_placeholder.all()},
        note_counts=Counter({note: int(count) for note, count in note_counts.items()}),
    )


def _unify_missing() -> pl.Expr:
    """The store's missing value is `_`."""
    values = pl.col(_ATTRIBUTES[1:])
    return pl.when(values != "-").then(values).otherwise(pl.lit("_")).name.keep()


def _parse_entities(batch: LineBatch, token_lines: IntArray, cells: pl.Series) -> Layer:
    is_placeholder, is_outside = cells.is_in(_PLACEHOLDERS), cells == "*"
    is_marked = (~is_placeholder & ~is_outside).to_numpy()
    marked, marked_lines = cells.filter(is_marked), token_lines[is_marked]
    is_malformed = ~marked.str.contains(r"^(?:\([^()]+)*\*?\)*$").to_numpy()
    template = "{!r} is not an entity bracket such as (PERSON*, *) or *"
    batch.reject_lines(is_malformed, lambda i: template.format(marked[i]), marked_lines)
    rows = brackets.list_brackets(marked, marked_lines, token_lines, r"\([^()]+\)?|\)")
    spans = brackets.pair_brackets(batch, rows.with_columns(pl.lit(0).alias(brackets.KEY)))
    return Layer(spans, is_placeholder.to_numpy(), is_outside.to_numpy())


def _parse_mentions(batch: LineBatch, token_lines: IntArray, cells: pl.Series) -> Layer:
    # Without a coreference column, the last cell is a semantic role such as `(V*)`.
    is_marked = cells.str.contains(r"^[(\d][\d()|]*$").to_numpy()
    pattern = r"\(\d+\)?|\d+\)"
    rows = brackets.list_brackets(
        cells.filter(is_marked), token_lines[is_marked], token_lines, pattern
    )
    rows = rows.with_columns(
        pl.col(LABEL).alias(brackets.KEY), pl.lit(MENTION_LAYER).alias(LABEL), chain=LABEL
    )
    return Layer(brackets.pair_brackets(batch, rows), ~is_marked, np.zeros_like(is_marked))

"""HIPE: columns of entity tags under a header, with sentence ends and spacing in MISC."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import MAIN_LAYER, START
from kpquery.io.field_names import fold_name
from kpquery.io.input_file import InputFile
from kpquery.readers import conll_comments, lines
from kpquery.readers.batches import BatchWriter, ParsedBatch, decode_tag_layer
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged.boundaries import drop_inside_spans
from kpquery.readers.line_splitter import LineSplitter
from kpquery.readers.lines import LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import IntArray, sort_unique

_MAIN_COLUMN = "ne_coarse_lit"
_NEW_DOCUMENT = r"^#\s*(?:\w+:)?doc(?:ument_id)?\s*=\s*"
_METADATA = r"^#\s*(?:hipe2022:)?(date|language|newspaper|dataset|document_type)\s*=\s*(.*)"
_BOUNDARY = re.compile(lines.BLANK_LINE.pattern + rb"|\n(?=# hipe2022:document_id)")
_SENTENCE_END = "(?:EndOfSentence|PySBDSegment)"
_MAX_HEADER_LINE = 20


@dataclass(frozen=True, slots=True)
class _Layout:
    splitter: LineSplitter
    columns: tuple[str, ...]
    preamble: tuple[str, ...]  # the header and the lines before it


def recognise_content(head: list[str]) -> bool:
    return _find_layout(head) is not None


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    writer = BatchWriter(builder)
    for layout, group in groupby((file.source for file in files), _get_layout):
        parse = partial(_parse_batch, layout, builder)
        writer.add_batches(lines.read_batches(group, _BOUNDARY), parse)
    writer.finish()


def _find_layout(head: list[str]) -> _Layout | None:
    for (index, line), delimiter in product(enumerate(head[:_MAX_HEADER_LINE]), "\t,;"):
        splitter = LineSplitter(delimiter, quotes_all=line.startswith('"'))
        names = [fold_name(cell) for cell in splitter.split_line(line.rstrip())]
        if {"token", _MAIN_COLUMN} <= set(names) and len(set(names)) == len(names):
            columns = tuple({"token": WORD, _MAIN_COLUMN: MAIN_LAYER}.get(n, n) for n in names)
            preamble = tuple(text for text in head[: index + 1] if not text.startswith("#"))
            return _Layout(replace(splitter, width=len(names)), columns, preamble)
    return None


def _get_layout(source: InputFile) -> _Layout:
    layout = _find_layout(source.read_head())
    if not layout or len(set(layout.columns)) < len(layout.columns):
        raise source.create_error("expected a header with the columns TOKEN and NE-COARSE-LIT", 1)
    return layout


def _parse_batch(layout: _Layout, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    # Each distinct line is parsed once.
    texts, codes = encode_strings(batch.take_lines())
    splitter, columns = layout.splitter, layout.columns
    # A spreadsheet quotes comments, and pads them and blank lines with empty cells.
    padding = f'(?:[ {splitter.delimiter}]|"")*$'
    is_preamble = texts.is_in(list(layout.preamble))
    texts = texts.str.replace(f'^"?(# .*?)"?{padding}', "$1")
    is_blank = texts.str.contains(f"^{padding}").to_numpy()
    is_comment = (is_preamble | texts.str.contains(f"^# |^#{padding}")).to_numpy()
    indices, token_codes = lines.select_lines(is_token := ~is_comment & ~is_blank, codes)
    cells, is_ragged = splitter.split_lines(tokens := texts.filter(is_token))
    describe_error = partial(splitter.describe_mismatch, tokens, token_codes)
    batch.reject_lines(is_ragged.take(token_codes), describe_error, indices)
    table = pl.DataFrame(dict(zip(columns, cells, strict=True)))
    comment_lines = np.flatnonzero(is_comment.take(codes))
    comment_args = (texts.gather(codes.take(comment_lines)), comment_lines, indices)
    documents = conll_comments.parse_documents(batch, *comment_args, _NEW_DOCUMENT, _METADATA)
    starts = batch.find_sentence_starts(np.flatnonzero(is_blank.take(codes)), indices)
    starts = sort_unique(np.append(starts, documents[START]))
    tag_names = [name for name in columns if name == MAIN_LAYER or name.startswith("ne_")]
    layers = {
        name: decode_tag_layer(batch, indices, table[name], token_codes, starts)
        for name in tag_names
        if name == MAIN_LAYER or (table[name] != "_").any()  # `_` fills an inapplicable column
    }

    def find_next_positions(flag: str) -> IntArray:
        misc = table.get_column("misc", default=table[WORD].clear(len(table)).fill_null(""))
        return np.flatnonzero(misc.str.contains(rf"\b{flag}\b").to_numpy().take(token_codes)) + 1

    # Sentences were split automatically, also inside entities.
    ends = drop_inside_spans(find_next_positions(_SENTENCE_END), layers[MAIN_LAYER].spans)
    attributes = builder.encode_columns(table.drop("misc", *tag_names, strict=False))
    return ParsedBatch(
        batch,
        indices,
        {name: values.take(token_codes) for name, values in attributes.items()},
        pl.DataFrame({START: sort_unique(np.append(starts, ends))}),
        documents,
        find_next_positions("NoSpaceAfter"),
        layers=layers,
    )

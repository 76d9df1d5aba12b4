"""Column files: one token and its span tags per line, with a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import END, LABEL, MAIN_LAYER, START
from kpquery.readers import conll_comments, lines, tags
from kpquery.readers.batches import BatchWriter, Layer, ParsedBatch, decode_tag_layer
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged import boundaries, tagsets
from kpquery.readers.formats.tagged.column_layout import ColumnLayout, detect_layout
from kpquery.readers.formats.tagged.column_sample import MARKER, XML_TAG_LINE, ColumnSample
from kpquery.readers.formats.tagged.layer_alignment import align_layers
from kpquery.readers.line_splitter import SPACE
from kpquery.readers.lines import SKIPPED, LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, mark_changes, sort_unique

DETECTION_LINES = 200
_MAX_DETECTED_COLUMNS = 20
_XML_TAG_NOTE = "lines with only an XML tag were ignored: {}"


def recognise_content(head: list[str]) -> bool:
    sample = ColumnSample.from_head(head, DETECTION_LINES)
    tag_columns = [sample.columns[index] for index in sample.find_tag_columns()]
    if len(sample.texts) < 2 or not tag_columns or 3 * sample.regular_fraction < 2:
        return False
    # Prose can contain words like B-cell, so spaces are a delimiter only with a standalone O
    # or parts of speech.
    has_outside = any({tags.OUTSIDE, "o", "0"} & set(column) for column in tag_columns)
    if sample.delimiter == SPACE:
        if sample.find_tag_columns() == [0]:  # lines of verse can start with O
            has_outside &= any(len(c) > 1 and tagsets.is_definite_tag(c) for c in tag_columns[0])
        has_pos = any(map(tagsets.is_pos_column, sample.columns[1:]))
        return (has_outside or has_pos) and len(sample.columns) < _MAX_DETECTED_COLUMNS
    words = sample.columns[sample.find_word_column()]
    has_texts = any(
        2 * sum(c.count(" ") > 1 for c in cells) > len(cells) for cells in sample.columns
    )
    return tagsets.has_single_words(words) and bool(sample.header or not has_texts)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    if files[0].layout is None:
        siblings = files[0].siblings or files
        layouts = align_layers([detect_layout(options.columns, file.source) for file in siblings])
        for file, layout in zip(siblings, layouts, strict=True):
            file.layout = layout
    layout_by_source = {file.source: file.layout for file in files}
    writer = BatchWriter(builder)
    for layout, group in groupby(layout_by_source, layout_by_source.__getitem__):
        builder.notes += _describe_layout(layout, bool(options.columns))
        batches = lines.read_batches(group, boundaries.compile_batch_boundary(layout))
        writer.add_batches(batches, partial(_parse_batch, layout, builder))
    writer.finish()


def _describe_layout(layout: ColumnLayout, is_requested: bool) -> Iterator[str]:
    is_obvious = layout.names == (WORD, MAIN_LAYER) or len(layout.names) == 1
    if not (is_requested or is_obvious or (layout.is_named and len(layout.layers) < 2)):
        note = f"columns were read as {','.join(layout.names)} ({SKIPPED} is ignored)"
        yield f"{note}; --columns names them"
    if any(line.startswith(("```", "~~~")) for line in layout.preamble):
        yield "only the lines inside Markdown code fences were read"
    if layout.names.count(MAIN_LAYER) > 1:
        yield f"the tag columns were read as nesting levels of {MAIN_LAYER}; --columns splits them"
    if layout.sentence_rule and layout.sentence_rule.column == layout.names.index(WORD):
        yield "no sentences are marked, so they end at full stops, ! and ?"


def _parse_batch(layout: ColumnLayout, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    # Each distinct line is parsed once.
    texts, codes = encode_strings(_join_quoted_lines(layout, batch.take_lines()))
    cells, is_ragged = layout.splitter.split_lines(texts)
    is_comment = _mark_comments(layout, texts, cells, is_ragged)
    is_blank = (texts.str.strip_chars(f" \t{layout.splitter.delimiter}") == "").to_numpy()
    is_xml_tag = texts.str.contains(XML_TAG_LINE.pattern).to_numpy() & (len(cells) > 1)
    is_token = ~(is_comment | is_blank | is_xml_tag)
    indices, token_codes = lines.select_lines(is_token, codes)
    describe_error = partial(layout.splitter.describe_mismatch, texts.filter(is_token), token_codes)
    batch.reject_lines(is_ragged[is_token].take(token_codes), describe_error, indices)
    cells = [cell.filter(is_token) for cell in cells]
    comment_lines = np.flatnonzero(is_comment.take(codes))
    comment_args = (texts.gather(codes.take(comment_lines)), comment_lines, indices)
    documents = conll_comments.parse_documents(batch, *comment_args)
    if layout.document_key is not None:
        keys = boundaries.find_key_changes(cells[layout.document_key], token_codes)
        ids = cells[layout.document_key].gather(token_codes.take(keys))
        keyed = batch.locate_lines(indices.take(keys), indices).with_columns(id=ids)
        documents = pl.concat([documents, keyed], how="diagonal")
    is_break = is_blank & (layout.sentence_key is None)
    marked_starts = [
        batch.find_sentence_starts(np.flatnonzero(is_break.take(codes)), indices),
        boundaries.find_marked_starts(layout, cells, token_codes),
        documents[START].to_numpy(),
    ]
    starts = sort_unique(np.concatenate(marked_starts))
    layers: dict[str, Layer] = {}
    for index in layout.layers:
        layer = decode_tag_layer(batch, indices, cells[index], token_codes, starts)
        name = layout.names[index]
        layers[name] = _merge_levels(layers[name], layer) if name in layers else layer
    inferred_starts = boundaries.infer_starts(layout, cells, token_codes, layers.values())
    starts = sort_unique(np.append(starts, inferred_starts))
    columns = dict(zip(layout.names, cells, strict=True))
    if not layout.splitter.is_csv:
        columns[WORD] = _unquote_words(columns[WORD])
    attributes = builder.encode_columns(pl.DataFrame(columns).drop(SKIPPED, *layers, strict=False))
    attributes = {name: values.take(token_codes) for name, values in attributes.items()}
    sentences = conll_comments.parse_sentences(starts, *comment_args)
    note_counts = Counter({_XML_TAG_NOTE: int(np.count_nonzero(is_xml_tag.take(codes)))})
    return ParsedBatch(
        batch, indices, attributes, sentences, documents, layers=layers, note_counts=note_counts
    )


def _merge_levels(outer: Layer, inner: Layer) -> Layer:
    spans = pl.concat([outer.spans, inner.spans]).unique([START, END, LABEL], maintain_order=True)
    return Layer(spans, outer.is_placeholder, outer.is_outside)


def _join_quoted_lines(layout: ColumnLayout, texts: pl.Series) -> pl.Series:
    """Join the lines of a CSV cell with line breaks. Comments replace its later lines."""
    if not layout.splitter.is_csv:
        return texts
    odd_lines = np.flatnonzero(texts.str.count_matches('"', literal=True).to_numpy() % 2)
    _, is_ragged = layout.splitter.split_lines(texts.gather(odd_lines))
    is_continued = np.zeros(len(texts), bool)
    for index in np.flatnonzero(is_ragged[:-1]):  # a bare `"` in a complete row is a token
        if not is_continued[first := odd_lines[index]]:
            is_continued[first + 1 : odd_lines[index + 1] + 1] = True
    if not is_continued.any():
        return texts
    rows = pl.DataFrame({"row": np.cumsum(~is_continued), "text": texts})
    joined = rows.select(pl.col("text").str.join("\n").over("row")).to_series()
    is_first = mark_changes(rows["row"].to_numpy())
    return joined.zip_with(pl.Series(is_first), pl.Series(["# continued = yes"]))


def _mark_comments(
    layout: ColumnLayout, texts: pl.Series, cells: list[pl.Series], is_ragged: BoolArray
) -> BoolArray:
    has_hash = texts.str.starts_with("#").to_numpy()
    is_non_token = is_ragged.copy()
    tag_pattern = "|".join(p.pattern for p in (tags.PREFIXED, *tags.SPELLINGS))
    tag_pattern = re.sub(r"\?P<\w+>", "", tag_pattern)
    for index in layout.layers:
        column = cells[index].filter(has_hash)
        is_outside = column.is_in([tags.OUTSIDE, *tags.PLACEHOLDERS, "o", "0"])
        is_tag = column.str.contains(tag_pattern) | is_outside
        is_non_token[has_hash] |= (
            ~is_tag & texts.filter(has_hash).str.starts_with("# ")
        ).to_numpy()
    is_prose = texts.str.contains(r"^#+(?: |$)|^#\w+=").to_numpy()
    is_marker = texts.str.contains(MARKER.pattern) | texts.is_in(list(layout.preamble))
    return np.asarray(is_marker.to_numpy() | has_hash & (layout.has_ids | is_non_token & is_prose))


def _unquote_words(words: pl.Series) -> pl.Series:
    """Undo CSV quoting. Spreadsheets and pandas write the token `"` as four quotes, never bare."""
    quoted = words.str.contains('^"(?:[^"]|"")+"$')
    if not words.is_in(['""""', '","']).any() or (words.str.contains('"') & ~quoted).any():
        return words
    return words.str.replace('^"(.*)"$', "$1").str.replace_all('""', '"', literal=True)

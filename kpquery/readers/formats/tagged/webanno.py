"""WebAnno TSV 3, which WebAnno and INCEpTION export: a file for each document and annotator."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder, shift_positions
from kpquery.index.regions import ANNOTATED, MAIN_LAYER, START
from kpquery.io.field_names import to_identifier
from kpquery.readers import conll_comments, lines
from kpquery.readers.batches import BatchWriter, ParsedBatch
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged import brackets, conllu
from kpquery.readers.formats.tagged.webanno_cells import (
    ROW,
    SPAN_ID,
    get_first_values,
    list_members,
    unescape_values,
)
from kpquery.readers.formats.tagged.webanno_header import (
    FORMAT_LINE,
    Schema,
    SpanColumns,
    parse_schema,
)
from kpquery.readers.formats.tagged.webanno_versions import Version, group_versions
from kpquery.readers.line_splitter import TAB, LineSplitter
from kpquery.readers.lines import LineBatch
from kpquery.readers.metadata import FILE
from kpquery.readers.options import ReadOptions
from kpquery.text.encoder import encode_strings

_CURATOR = "CURATION_USER"
_UNANNOTATED_COPY = "INITIAL_CAS"
_SUBTOKEN_NOTE = "annotations on part of a token were widened to the token: {}"


def recognise_content(head: list[str]) -> bool:
    return bool(FORMAT_LINE.match(next(filter(str.strip, head), "")))


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    versions = group_versions([file.source for file in files])
    user_by_source = dict(chain.from_iterable(versions.values()))
    members: dict[str, list[pl.DataFrame]] = defaultdict(list)
    writer = BatchWriter(builder)
    single_files = [file.source for file in files if file.source not in user_by_source]
    for schema, group in groupby(single_files, parse_schema):
        batches = lines.read_batches(group, lines.BLANK_LINE)
        for name, table in writer.iter_regions(batches, partial(_parse_batch, schema, builder)):
            members[name].append(table)
    is_shared = len(set(user_by_source.values()) - {_UNANNOTATED_COPY}) > 1
    if is_shared:
        builder.notes.append("each text was read once, with separate layers for each annotator")
    for key, group_files in versions.items():
        for name, table in _read_versions(key.name, group_files, is_shared, builder, writer):
            members[name].append(table)
    writer.finish()
    for name, tables in members.items():  # a span can cross sentences, and so batches
        table = pl.concat(tables, how="diagonal")
        span_ids = pl.col(SPAN_ID).fill_null(pl.format("row {}", pl.int_range(pl.len())))
        spans = brackets.group_members(table.with_columns(span_ids), FILE, SPAN_ID)
        builder.add_spans(name, spans.drop(brackets.IS_DISCONTINUOUS))


def _read_versions(
    document: str,
    files: list[Version],
    is_shared: bool,
    builder: StoreBuilder,
    writer: BatchWriter,
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Add `document` once, and yield each user's spans.

    If the project `is_shared` by several users, only the curator's layers keep their names.
    """
    files = [file for file in files if file.user != _UNANNOTATED_COPY] or files
    files.sort(key=lambda file: file.user != _CURATOR)
    versions: list[list[ParsedBatch]] = []
    for source, user in files:
        schema = parse_schema(source)
        if user != _CURATOR and is_shared:
            suffix = to_identifier(user)
            schema = replace(schema, layers=tuple(_assign_layer(c, suffix) for c in schema.layers))
        if versions and schema.attributes:
            note = "token attributes were read from the curator's or the first annotator's file"
            builder.notes.append(note)
        batches = lines.read_batches([source], lines.BLANK_LINE)
        versions.append([_parse_batch(schema, builder, batch) for batch in batches])
    words = [np.concatenate([parsed.codes[WORD] for parsed in version]) for version in versions]
    flags: dict[str, bool] = {}
    for (source, _), version, version_words in zip(files, versions, words, strict=True):
        if not np.array_equal(version_words, words[0]):
            raise source.create_error(f"its tokens differ from those of {files[0].source.name}")
        position = builder.token_count
        for parsed in version:
            for name, table in parsed.regions.items():
                flags[ANNOTATED + name] = True
                yield name, shift_positions(table, position)
            position += len(parsed.token_lines)
    for parsed in versions[0]:
        documents = parsed.documents.with_columns(id=pl.lit(Path(document).stem), **flags)
        writer.add_parsed(replace(parsed, documents=documents))


def _assign_layer(columns: SpanColumns, annotator: str) -> SpanColumns:
    prefix = "annotator" if columns.layer == MAIN_LAYER else columns.layer
    return replace(columns, layer=f"{prefix}_{annotator}")


def _parse_batch(schema: Schema, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    texts = batch.take_lines()
    is_comment, row_lines = lines.classify_lines(texts)
    comments, comment_lines = texts.filter(is_comment), np.flatnonzero(is_comment)
    header_lines = comment_lines[comments.str.contains(FORMAT_LINE.pattern).to_numpy()]
    is_repeat = ~batch.locate_lines(header_lines, row_lines)[FILE].is_first_distinct().to_numpy()
    cause = "a second #FORMAT header; save each document as its own file"
    batch.reject_lines(is_repeat, lambda _: cause, header_lines)
    cells = LineSplitter(TAB, schema.width).split_token_lines(batch, texts, row_lines)
    ids, id_codes = encode_strings(cells[0].str.splitn("-", 2).struct[1].fill_null(""))
    begins, ends = cells[1].str.splitn("-", 2).struct.unnest().cast(pl.Int64, strict=False)
    is_invalid = ~ids.str.contains(r"^\d+(?:\.\d+)?$").to_numpy().take(id_codes)
    is_invalid |= (begins.is_null() | ends.is_null()).to_numpy()
    template = "expected a token id and offsets such as 1-2 and 4-8, found {!r} and {!r}"
    batch.reject_lines(is_invalid, lambda i: template.format(cells[0][i], cells[1][i]), row_lines)
    is_token = ~ids.str.contains(".", literal=True).to_numpy().take(id_codes)
    token_lines = row_lines[is_token]
    positions = (np.cumsum(is_token) - 1).clip(min=0)  # a subtoken follows its token
    starts = np.flatnonzero((ids == "1").to_numpy().take(id_codes)[is_token])
    starts = np.union1d(starts, [0])
    columns = {name: get_first_values(cells[index]) for name, index in schema.attributes}
    table = pl.DataFrame({WORD: unescape_values(cells[2])} | columns).filter(is_token)
    codes = builder.encode_columns(table)
    if schema.governor is not None:
        heads = cells[schema.governor].filter(is_token).str.extract(r"^\d+-(\d+)")
        is_root = heads == ids.gather(id_codes[is_token])  # a root governs itself
        codes |= conllu.encode_parents(builder, heads.set(is_root.fill_null(False), "0"), starts)
    regions, note_counts = {}, Counter[str]()
    for layer in schema.layers:
        rows = np.flatnonzero((cells[layer.label] != "_").to_numpy())
        members = list_members(layer, cells, rows)
        member_rows = members[ROW].to_numpy()
        files = batch.locate_lines(row_lines[member_rows], token_lines)[FILE]
        start_column = pl.Series(START, positions[member_rows])
        regions[layer.layer] = members.drop(ROW).with_columns(files, start_column)
        note_counts[_SUBTOKEN_NOTE] += int(np.count_nonzero(~is_token[member_rows]))
    builder.notes += [f"{name} were not read" for name in schema.ignored]
    is_adjacent = begins.to_numpy()[is_token][1:] == ends.to_numpy()[is_token][:-1]
    flags = {ANNOTATED + layer.layer: True for layer in schema.layers}
    return ParsedBatch(
        batch,
        token_lines,
        codes,
        conll_comments.parse_sentences(starts, comments, comment_lines, token_lines),
        batch.list_documents(token_lines).with_columns(**flags),
        np.flatnonzero(is_adjacent) + 1,
        regions,
        note_counts=note_counts,
    )

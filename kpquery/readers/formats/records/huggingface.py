"""Token records, as in Hugging Face data sets: a list of tokens, and lists of their tags."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from kpquery.errors import InputError
from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder, shift_positions
from kpquery.index.regions import ANNOTATED, START
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import documents, record_files, tags
from kpquery.readers.documents import Document
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.records.identification import find_token_field
from kpquery.readers.formats.records.token_tags import TagDecoder, TagError, mark_records_with_any
from kpquery.readers.json_spans import (
    TOKEN_INDEX_FIELDS,
    RecordError,
    locate_words,
    parse_token_indices,
)
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import RecordParser, assign_roles
from kpquery.text.encoder import encode_strings
from kpquery.text.tokenizer import Spacing, Tokens, tokenize_at_offsets
from kpquery.util.arrays import IntArray, compute_offsets

_BATCH_TOKENS = 200_000
_FIRST_TOKEN = np.zeros(1, np.int64)
_NO_TOKENS = np.zeros((0, 2), np.int64)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    note_counts: Counter[str] = Counter()
    first_position, layers = builder.token_count, set[str]()
    for file in files:
        records = record_files.iter_records(file.source, options.columns, note_counts)
        reader = _TokenRecordReader(RecordParser(file.source, records, note_counts), builder)
        decoder = TagDecoder(file, options, builder.notes)
        for batch in reader.iter_batches():
            layers |= reader.add_batch(batch, decoder)
    documents.complete_statuses(layers, first_position, builder)
    builder.notes += documents.format_note_counts(note_counts)


@dataclass(frozen=True, slots=True)
class _Batch:
    line_numbers: list[int]
    records: list[JsonRecord]
    token_lists: list[list[Any]]


class _TokenRecordReader:
    """Adds the records of one file, a batch at a time, with no Python loop over tokens."""

    def __init__(self, parser: RecordParser, builder: StoreBuilder) -> None:
        self._parser, self._builder = parser, builder
        self._token_field = next(filter(None, map(find_token_field, parser.sample)), "tokens")

    def iter_batches(self) -> Iterator[_Batch]:
        batch, token_count = _Batch([], [], []), 0
        for line_number, record in self._parser.records:
            if not isinstance(words := record.get(self._token_field), list):
                cause = f"{self._token_field} must be a list of strings, got {str(words)[:80]}"
                raise self._parser.source.create_error(cause, line_number)
            batch.line_numbers.append(line_number)
            batch.records.append(record)
            batch.token_lists.append(words)
            if (token_count := token_count + len(words) + 1) >= _BATCH_TOKENS:
                yield batch
                batch, token_count = _Batch([], [], []), 0
        if batch.records:
            yield batch

    def add_batch(self, batch: _Batch, decoder: TagDecoder) -> set[str]:
        """Add `batch` to the builder, and return the names of its layers."""
        builder, words = self._builder, self._flatten_tokens(batch)
        lengths = np.fromiter(map(len, batch.token_lists), np.int64)
        boundaries = compute_offsets(lengths)
        try:
            columns = decoder.decode_columns(batch.records, lengths, self._token_field)
        except TagError as error:
            raise self._create_error(batch, error.record_index, str(error)) from None
        texts = self._parse_documents(batch, {self._token_field, *TOKEN_INDEX_FIELDS, *columns})
        tokens = _build_tokens(texts, batch.token_lists, words, boundaries)
        table = documents.build_document_table(texts, boundaries[:-1] + builder.token_count)
        codes = {WORD: self._encode_values(WORD, tokens.forms, tokens.codes)}
        span_tables = []
        for column in columns.values():
            if not column.is_layer:
                codes[column.name] = self._encode_values(column.name, column.values, column.codes)
                continue
            span_tables.append(
                tags.decode_checked_spans(column.values, column.codes, boundaries[:-1])
            )
            builder.add_spans(column.name, shift_positions(span_tables[-1], builder.token_count))
            is_unannotated = column.mark_unannotated(lengths) | documents.mark_unannotated_tokens(
                texts, tokens
            )
            documents.add_unannotated_tokens(column.name, is_unannotated, builder)
            is_annotated = mark_records_with_any(~is_unannotated, lengths)
            table = table.with_columns(pl.Series(ANNOTATED + column.name, is_annotated))
        builder.add_documents(table)
        if any(document.sentence_starts is not _FIRST_TOKEN for document in texts):
            starts = documents.find_sentence_starts(texts, tokens, span_tables)
            builder.add_sentences(pl.DataFrame({START: starts + builder.token_count}))
        builder.add_codes(codes, tokens.spacing)
        return {column.name for column in columns.values() if column.is_layer}

    def _flatten_tokens(self, batch: _Batch) -> pl.Series:
        words = list(chain.from_iterable(batch.token_lists))
        if set(map(type, words)) <= {str}:
            return pl.Series(words, dtype=pl.String)
        index = next(i for i, x in enumerate(batch.token_lists) if set(map(type, x)) - {str})
        raise self._create_error(batch, index, f"{self._token_field} must be a list of strings")

    def _parse_documents(self, batch: _Batch, consumed: set[str]) -> list[Document]:
        texts = []
        for index, (record, words) in enumerate(zip(batch.records, batch.token_lists, strict=True)):
            roles = assign_roles(tuple(record))
            text = record[roles.text[-1]] if roles.text else ""
            document = Document(self._parser.source, text if isinstance(text, str) else "")
            document.tokens, document.line = _NO_TOKENS, batch.line_numbers[index]
            # A record is one sentence, unless it is a whole document.
            if words and self._token_field != "document" and not roles.keyphrases:
                document.sentence_starts = _FIRST_TOKEN
            try:
                parse_token_indices(document, record, len(words))
                self._parser.add_metadata(document, record, roles, consumed)
            except RecordError as error:
                raise self._create_error(batch, index, str(error)) from None
            texts.append(document)
        return texts

    def _encode_values(self, attribute: str, values: pl.Series, codes: IntArray) -> IntArray:
        return self._builder.encode_columns(values.to_frame(attribute))[attribute].take(codes)

    def _create_error(self, batch: _Batch, record_index: int, cause: str) -> InputError:
        return self._parser.source.create_error(cause, batch.line_numbers[record_index])


def _build_tokens(
    batch: list[Document], token_lists: list[list[str]], words: pl.Series, boundaries: IntArray
) -> Tokens:
    """Return `words` with the spacing of the texts in `batch`, or with spaces if they have none."""
    pairs = list(zip(batch, token_lists, strict=True))
    if any(document.text and document.text != " ".join(items) for document, items in pairs):
        texts, offsets = zip(*(_locate_tokens(d.text, items) for d, items in pairs), strict=True)
        return tokenize_at_offsets(list(texts), list(offsets))
    spacing = np.full(len(words) + 1, Spacing.SPACE, np.uint8)
    spacing[boundaries] = Spacing.PARAGRAPH
    offsets_array = compute_offsets(words.str.len_chars().to_numpy() + 1)
    forms, codes = encode_strings(words)
    return Tokens(forms, codes, spacing[:-1], boundaries, offsets_array[:-1], offsets_array[1:] - 1)


def _locate_tokens(text: str, words: list[str]) -> tuple[str, IntArray]:
    if not words:
        return "", _NO_TOKENS
    with suppress(RecordError):  # tokens may be normalized, or split a contraction
        return text, locate_words(text, words)
    return " ".join(words), locate_words(" ".join(words), words)

"""Conversion of records (JSON objects or table rows) to documents."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import json_spans, keyphrases
from kpquery.readers.documents import Document, add_documents
from kpquery.readers.format import CorpusFile
from kpquery.readers.json_spans import RecordError

type Records = Iterator[tuple[int, JsonRecord]]  # each with its line number
type RecordReader = Callable[[CorpusFile, Counter[str]], Records]

_SAMPLE_RECORDS = 1000


@dataclass(frozen=True, slots=True)
class FieldRoles:
    """The names of a record's text, keyphrase and metadata fields."""

    text: tuple[str, ...]  # a title, if the body is an abstract, then the body
    keyphrases: tuple[str, ...]
    metadata: tuple[tuple[str, str], ...]  # (name in the file, name in the corpus)


@lru_cache(maxsize=256)
def assign_roles(names: tuple[str, ...]) -> FieldRoles:
    def find_field(*candidates: str) -> str | None:
        return field_names.find_field(candidates, names)

    body = find_field(*field_names.BODY_FIELDS, *field_names.FALLBACK_TEXT_FIELDS)
    is_abstract = body and body == find_field(*field_names.ABSTRACT_FIELDS)
    title = find_field(*field_names.TITLE_FIELDS) if is_abstract else None
    all_phrases = find_field(*field_names.KEYPHRASE_FIELDS)
    parts = filter(None, map(find_field, field_names.PARTIAL_KEYPHRASE_FIELDS))
    phrases = (all_phrases,) if all_phrases else tuple(parts)
    identifier = find_field(*field_names.ID_FIELDS)
    metadata = tuple(
        (name, "id" if name == identifier else field_names.to_identifier(name))
        for name in names
        if name not in (body, *phrases) and not name.startswith("_")
    )
    return FieldRoles(tuple(filter(None, (title, body))), phrases, metadata)


def list_texts(record: JsonRecord) -> list[object]:
    return [record[name] for name in assign_roles(tuple(record)).text]


def add_records(files: list[CorpusFile], read: RecordReader, builder: StoreBuilder) -> None:
    """Add a document to `builder` for each record that `read` yields from `files`."""
    note_counts: Counter[str] = Counter()

    def iter_documents(file: CorpusFile) -> Iterator[Document]:
        parser = RecordParser(file.source, read(file, note_counts), note_counts)
        return parser.map_records(lambda record: [parser.parse_record(record)])

    add_documents(chain.from_iterable(map(iter_documents, files)), builder, note_counts)


class RecordParser:
    """Parses the `records` of one file. `sample` holds the first of them."""

    def __init__(self, source: InputFile, records: Records, note_counts: Counter[str]) -> None:
        self.source, self.note_counts = source, note_counts
        self.line_number = 0  # of the record that `map_records` is at
        head = list(islice(records, _SAMPLE_RECORDS))
        self.sample = [record for _, record in head]
        self.records = chain(head, records)
        cells = (r[name] for r in self.sample for name in assign_roles(tuple(r)).keyphrases)
        self._cell_parser = keyphrases.CellParser(cells, note_counts)
        if head and _is_token_row(self.sample[0]):
            cause = "the table seems to have one token per row; save it as CSV, with a tag column"
            raise source.create_error(
                f"{cause}, or select its text with --columns text=NAME", head[0][0]
            )

    def map_records[T](self, parse: Callable[[JsonRecord], Iterable[T]]) -> Iterator[T]:
        """Yield the items that `parse` returns for each record, adding the location to errors."""
        for line_number, record in self.records:
            self.line_number = line_number
            try:
                yield from parse(record)
            except RecordError as error:
                raise self.source.create_error(str(error), line_number) from None

    def parse_record(self, record: JsonRecord, is_utf16: bool = False) -> Document:
        """Parse `record`. `is_utf16` is the default unit of its span offsets."""
        roles = self.select_roles(record)
        if not roles.text and not isinstance(record.get("tokens"), list):
            names = ", ".join(name for name in record if not name.startswith("_"))
            cause = f"no field is named text or abstract; it has {names[:200]}"
            raise RecordError(f"{cause}; choose one with --columns text=NAME")
        document = Document(self.source, self.join_texts(record, roles.text), line=self.line_number)
        consumed = json_spans.annotate_document(document, record, is_utf16, self.note_counts)
        self.add_metadata(document, record, roles, consumed)
        return document

    def select_roles(self, record: JsonRecord) -> FieldRoles:
        """Return the roles of the fields of `record`, passing over empty text fields."""
        names = tuple(record)
        roles = candidate = assign_roles(names)
        while candidate.text and _is_blank(record[body := candidate.text[-1]]):
            names = tuple(name for name in names if name != body)
            candidate = assign_roles(names)
        if candidate is roles or not candidate.text:
            return roles
        self.note_counts[f"texts read from {candidate.text[-1]}, as {roles.text[-1]} is empty"] += 1
        return candidate

    def join_texts(self, record: JsonRecord, names: tuple[str, ...]) -> str:
        if len(names) > 1:
            self.note_counts[f"texts concatenated from {' and '.join(names)}"] += 1
        return "\n\n".join(filter(None, (_parse_text(name, record[name]) for name in names)))

    def add_metadata(
        self, document: Document, record: JsonRecord, roles: FieldRoles, consumed: Container[str]
    ) -> None:
        """Set the keyphrases and fields of `document`, except from the `consumed` fields."""
        for name in roles.keyphrases:
            if (phrases := self._parse_keyphrases(record[name])) is not None:
                document.keyphrases = (document.keyphrases or []) + phrases
        for name, field in roles.metadata:
            if name not in consumed:
                self._add_field(document.fields, field, record[name])

    def _parse_keyphrases(self, value: object) -> list[str] | None:
        if isinstance(value, list) and not _has_nested_items(value):
            return keyphrases.strip_phrases(filter(None, map(field_names.format_value, value)))
        if isinstance(value, dict | list):
            raise RecordError(f"keyphrases must be a list of strings, got {str(value)[:80]}")
        return self._cell_parser.parse_cell(field_names.format_value(value) or "")

    def _add_field(self, fields: dict[str, str | None], name: str, value: object) -> None:
        if isinstance(value, dict):
            prefix = "" if name in ("meta", "metadata") else f"{name}_"
            for key, item in value.items():
                if not isinstance(item, dict):
                    self._add_field(fields, prefix + field_names.to_identifier(key), item)
        elif not isinstance(value, list):
            fields.setdefault(name, field_names.format_value(value))
        elif _has_nested_items(value):
            self.note_counts[f"items of the field {name} ignored"] += len(value)
        else:
            fields.setdefault(name, "; ".join(filter(None, map(field_names.format_value, value))))


def _is_token_row(record: JsonRecord) -> bool:
    """Return whether `record` has a word, and at most a number in a field such as `sentence`."""
    word = record.get(field_names.find_field(("word", "token"), record) or "")
    if not isinstance(word, str) or field_names.find_field(field_names.BODY_FIELDS, record):
        return False
    return all(
        re.fullmatch(r"(?:\S{0,80}:? ?[0-9]{1,12})?", str(text or ""))
        for text in list_texts(record)
    )


def _is_blank(value: object) -> bool:
    return not value or value != value or (isinstance(value, str) and value.isspace())


def _has_nested_items(items: list[object]) -> bool:
    return not {dict, list}.isdisjoint(map(type, items))


def _parse_text(name: str, value: object) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        raise RecordError(f"{name} must be a string, got {str(value)[:80]}")
    return field_names.format_value(value) or ""

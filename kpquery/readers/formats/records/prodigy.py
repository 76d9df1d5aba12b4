"""Prodigy's `db-out` files: manual annotations, and binary answers about single spans."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Annotated

import msgspec
import numpy as np

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names, json_reader
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import record_files
from kpquery.readers.annotators import Annotation, add_tasks, create_task_key
from kpquery.readers.documents import Document
from kpquery.readers.format import CorpusFile
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import RecordParser, list_texts

_BINARY_VIEWS = ("ner", "spans", "pos")
_TEXT_VIEWS = ("classification", "choice", "text", "text_input")  # spans are only highlights

type _Offset = Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]


class _Token(msgspec.Struct, gc=False):
    start: _Offset
    end: _Offset


_FIELD_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])
_TOKEN_DECODER = msgspec.json.Decoder(list[_Token])


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    by_role = record_files.parse_roles(options.columns)

    def read_annotations(file: CorpusFile, note_counts: Counter[str]) -> Iterator[Annotation]:
        records = json_reader.iter_records(file.source, _decode_line)
        records = record_files.rename_fields(file.source, records, by_role)
        parser = RecordParser(file.source, records, note_counts)
        questions = filter(None, map(_get_question, parser.sample))
        labels = {str(question.get("label")) for question in questions}
        return parser.map_records(lambda record: [_parse_annotation(parser, record, labels)])

    add_tasks(files, read_annotations, builder)


def _decode_line(line: str) -> JsonRecord:
    """Decode `tokens`, which is most of `line`, to an array of offsets without building dicts."""
    fields = _FIELD_DECODER.decode(line)
    record = {name: msgspec.json.decode(raw) for name, raw in fields.items() if name != "tokens"}
    if "tokens" in fields:
        tokens = _TOKEN_DECODER.decode(fields["tokens"])
        if tokens and tokens[-1].end == len(str(record.get("text"))):
            bounds = chain.from_iterable(map(attrgetter("start", "end"), tokens))
            record["tokens"] = np.fromiter(bounds, np.int64).reshape(-1, 2)
        else:  # the offsets may use another convention, which the tokens' texts show
            record["tokens"] = msgspec.json.decode(fields["tokens"])
    return record


def _parse_annotation(parser: RecordParser, record: JsonRecord, labels: set[str]) -> Annotation:
    """Parse `record`. `labels` holds the labels that the file's binary questions ask about."""
    if record.get("_view_id") in _TEXT_VIEWS and record.get("spans"):
        parser.note_counts["texts whose spans were ignored, as highlights in a text task"] += 1
        record = record | {"spans": None}
    question = _get_question(record)
    # With several labels, a rejected span may be a right span of another label.
    if question and (record.get("answer") == "accept" or labels == {str(question.get("label"))}):
        document = _parse_binary_answer(parser, record, question)
    else:
        document = parser.parse_record(record)
    annotator = field_names.format_value(record.get("_annotator_id") or record.get("_session_id"))
    task_key = create_task_key(record.get("_input_hash"), list_texts(record))
    return Annotation(document, task_key, annotator)


def _get_question(record: JsonRecord) -> JsonRecord | None:
    """Return the one span that `record` accepts or rejects, if it is a binary answer."""
    match record:
        case {"_view_id": view, "answer": "accept" | "reject", "spans": [dict() as span]}:
            return span if view in _BINARY_VIEWS and not record.get("no_missing") else None
    return None


def _parse_binary_answer(parser: RecordParser, record: JsonRecord, span: JsonRecord) -> Document:
    document = parser.parse_record(record | {"answer": None, "spans": [span | {"answer": None}]})
    document.scope = list(document.spans or ())
    if record["answer"] == "reject":
        document.spans = []
    parser.note_counts["binary answers, which leave the rest of their text unjudged"] += 1
    return document

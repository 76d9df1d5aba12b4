"""doccano's JSON Lines exports: one file for all annotators, or one for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import record_files
from kpquery.readers.annotators import Annotation, add_tasks, create_task_key
from kpquery.readers.format import CorpusFile
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import RecordParser, list_texts

_UNANNOTATED_FILE = "unknown.jsonl"  # has the texts that no user annotated
_EMPTY_NOTE = "texts without spans read as negatives (doccano also exports unseen texts this way)"


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    def read_annotations(file: CorpusFile, note_counts: Counter[str]) -> Iterator[Annotation]:
        records = record_files.iter_records(file.source, options.columns, note_counts)
        parser = RecordParser(file.source, records, note_counts)
        return parser.map_records(lambda record: _parse_annotations(parser, record))

    add_tasks(files, read_annotations, builder)


def _parse_annotations(parser: RecordParser, record: JsonRecord) -> Iterator[Annotation]:
    if "data" in record and not field_names.find_field(field_names.TEXT_FIELDS, record):
        record = {"text" if name == "data" else name: value for name, value in record.items()}
    task_key = create_task_key(record.get("id"), list_texts(record))
    for user, version in _split_by_user(record).items():
        document = parser.parse_record(version, is_utf16=True)  # the browser computes the offsets
        if document.spans == [] and parser.source.path.name == _UNANNOTATED_FILE:
            document.spans = None
        parser.note_counts[_EMPTY_NOTE] += document.spans == []
        yield Annotation(document, task_key, user)


def _split_by_user(record: JsonRecord) -> dict[str | None, JsonRecord]:
    """Return a copy of `record` for each user, with only that user's spans."""
    for name in ("annotations", "entities"):
        items = record.get(name)
        if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
            items_by_user = defaultdict(list)
            for item in items:
                items_by_user[field_names.format_value(item.get("user"))].append(item)
            return {user: record | {name: spans} for user, spans in items_by_user.items()}
    return {None: record}

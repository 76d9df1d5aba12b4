"""Label Studio's exports: JSON, and the flat JSON-MIN, CSV and TSV with a row per annotation."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import record_files
from kpquery.readers.annotators import Annotation, add_tasks, create_task_key
from kpquery.readers.documents import Document, TextSpan
from kpquery.readers.format import CorpusFile
from kpquery.readers.json_spans import RecordError, align_record_spans, parse_spans
from kpquery.readers.offsets import resolve_offset_unit, shift_span
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import RecordParser, assign_roles

# Each record is converted to the task's data, and these fields for one of its annotations.
_REGIONS, _PRIORITY = "_regions", "_priority"
_ID_FIELDS = ("id", "annotator", "annotation_id")
_BOOKKEEPING_FIELDS = (*_ID_FIELDS, "created_at", "updated_at", "lead_time")
_LINK = re.compile(r"(?:[a-z0-9-]+://|/data/|/storage-data/)\S+")


@dataclass(slots=True)
class _Regions:
    """The results of one annotation."""

    spans: list[tuple[str | None, TextSpan]] = field(default_factory=list)  # each with `to_name`
    has_unread_spans: bool = False  # in HTML, paragraphs, audio or images
    has_choices: bool = False


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    by_role = record_files.parse_roles(options.columns)

    def read_annotations(file: CorpusFile, note_counts: Counter[str]) -> Iterator[Annotation]:
        source = file.source
        tasks = RecordParser(
            source, record_files.read_records(source, by_role, note_counts), note_counts
        )
        records = tasks.map_records(
            lambda task: [(tasks.line_number, x) for x in _flatten_task(task, note_counts)]
        )
        parser = RecordParser(
            source, record_files.rename_fields(source, records, by_role), note_counts
        )
        # Only annotations show which fields the labelling interface had, so a sample decides.
        names = {name for record in parser.sample for name in _group_spans(record)}
        selected = {"text"} if "text" in by_role else None
        return parser.map_records(
            lambda record: [_parse_annotation(parser, record, names, selected)]
        )

    add_tasks(files, read_annotations, builder)


def _flatten_task(task: JsonRecord, note_counts: Counter[str]) -> list[JsonRecord]:
    """Return a record for each completed annotation of `task`, or one without `_REGIONS`."""
    try:
        if not isinstance(task.get("data"), dict):
            return [_convert_flat_record(task, note_counts)]
        note_counts["Label Studio predictions ignored"] += len(task.get("predictions") or ())
        data = {"id": task.get("id"), **task["data"]}
        annotations = task.get("annotations") or task.get("completions") or []
        completed = [a for a in annotations if not (a.get("was_cancelled") or a.get("skipped"))]
        note_counts["cancelled annotations ignored"] += len(annotations) - len(completed)
        records = [_convert_annotation(item, note_counts) | data for item in completed] or [data]
        return [
            record | {"_task_id": task.get("id", "" if completed[1:] else None)}
            for record in records
        ]
    except AttributeError, KeyError, TypeError:
        raise RecordError("annotations does not follow Label Studio's export schema") from None


def _convert_annotation(annotation: JsonRecord, note_counts: Counter[str]) -> JsonRecord:
    author = annotation.get("completed_by")
    author = author.get("email") or author.get("id") if isinstance(author, dict) else author
    priority = (bool(annotation.get("ground_truth")), _parse_id(annotation.get("id")))
    record = {"_annotator": author, _REGIONS: (regions := _Regions()), _PRIORITY: priority}
    for result in annotation["result"]:
        value = result.get("value") or {}
        if "choices" in value and "start" not in value:
            record[str(result.get("from_name", "choices"))] = value["choices"]
            regions.has_choices = True
        else:
            _add_region(regions, value, result.get("to_name"), note_counts)
    return record


def _convert_flat_record(row: JsonRecord, note_counts: Counter[str]) -> JsonRecord:
    regions, record = _Regions(), {}
    for name, value in row.items():
        if isinstance(value, list) and any(
            isinstance(item, dict) and "start" in item for item in value
        ):
            for item in value:
                _add_region(regions, item, None, note_counts)
        else:
            record[name] = value
    record |= {name: _format_id(row[name]) for name in _ID_FIELDS if name in row}
    record |= {"_task_id": record.get("id"), "_annotator": record.get("annotator")}
    # An annotation without results has no label field; a task without annotations has no id.
    if regions.spans or record.get("annotation_id"):
        record |= {_REGIONS: regions, _PRIORITY: (False, _parse_id(record.get("annotation_id")))}
    return record


def _add_region(
    regions: _Regions, value: JsonRecord, to_name: str | None, note_counts: Counter[str]
) -> None:
    has_offsets = "start" in value and not {"startOffset", "channel"} & value.keys()
    if has_offsets and "labels" in value:
        regions.spans += [(to_name, span) for span in parse_spans(value)]
    else:
        regions.has_unread_spans |= "start" in value and not has_offsets
        note_counts["Label Studio results ignored, as they are not labelled text spans"] += 1


def _format_id(value: object) -> str | None:
    """Return `value` as text. pandas rewrites a column of integers that has blanks as floats."""
    return (field_names.format_value(value) or "").strip().removesuffix(".0") or None


def _parse_id(value: object) -> int:
    return int(text) if (text := str(value)[:18]).isdecimal() else 0


def _list_text_fields(record: JsonRecord) -> list[str]:
    """Return the fields that spans can refer to, the most likely first."""
    preferred = reversed(assign_roles(tuple(record)).text)
    others = (n for n in record if n not in _BOOKKEEPING_FIELDS and not n.startswith("_"))
    return [n for n in dict.fromkeys([*preferred, *others]) if isinstance(record[n], str)]


def _group_spans(record: JsonRecord) -> dict[str, list[TextSpan]]:
    """Return the spans of each field. `to_name` names a tag, which is often named as its field."""
    groups: dict[str, list[TextSpan]] = {}
    if not (regions := record.get(_REGIONS)) or not (names := _list_text_fields(record)):
        return groups
    for to_name, span in regions.spans:

        def score_field(
            name: str, to_name: object = to_name, span: TextSpan = span
        ) -> tuple[bool, ...]:
            text, quote = record[name], (span.quote or "").partition("\\n")[0].strip()
            is_exact = bool(quote) and text.startswith(quote, span.start)
            return quote in text, name == to_name, is_exact, span.end <= len(text)

        groups.setdefault(max(names, key=score_field) if names[1:] else names[0], []).append(span)
    return groups


def _reject_null_text(record: JsonRecord) -> None:
    """Raise if a span refers to a null field, so that it is neither lost nor misassigned."""
    for to_name, span in record[_REGIONS].spans if _REGIONS in record else ():
        names = [to_name] if to_name in record else assign_roles(tuple(record)).text
        if name := next((name for name in names if name and record[name] is None), None):
            texts = (record[other] for other in _list_text_fields(record))
            if name == to_name or not any((span.quote or "") in text for text in texts):
                raise RecordError(f"{name} is null but has spans; restore it or remove the task")


def _parse_annotation(
    parser: RecordParser, record: JsonRecord, sampled_names: set[str], selected: set[str] | None
) -> Annotation:
    _reject_null_text(record)
    groups = _group_spans(record)
    annotated_names = selected or {*sampled_names, *groups}
    names = [name for name in record if name in annotated_names and isinstance(record[name], str)]
    roles = assign_roles(tuple(record))
    if (
        not names
        and not (names := list(roles.text))
        and len(names := _list_text_fields(record)) != 1
    ):
        cause = f"no field is named text or abstract; it has {', '.join(names)[:200]}"
        raise RecordError(f"{cause}; choose one with --columns text=NAME")
    document, spans = Document(parser.source, "", line=parser.line_number), []
    for name in names:
        text, field_spans = parser.join_texts(record, (name,)), groups.pop(name, [])
        if field_spans and _LINK.fullmatch(text) and field_spans[-1].end > len(text):
            raise RecordError(f"{name} is a link, so the export lacks the text; put the text there")
        field_spans = resolve_offset_unit(text, field_spans, False, parser.note_counts)
        text, field_spans = align_record_spans(text, field_spans, parser.note_counts)
        document.text += "\n\n" if document.text else ""
        spans += [shift_span(span, len(document.text)) for span in field_spans]
        document.text += text
    parser.note_counts["spans ignored, as they are in another field"] += sum(
        map(len, groups.values())
    )
    if regions := record.get(_REGIONS):
        is_classification = regions.has_choices and not sampled_names and not spans
        document.spans = None if regions.has_unread_spans or is_classification else spans
    parser.add_metadata(document, record, roles, set(names) - set(field_names.TITLE_FIELDS))
    task_key = create_task_key(record.get("_task_id"), [record[name] for name in names])
    annotator = field_names.format_value(record.get("_annotator"))
    return Annotation(document, task_key, annotator, record.get(_PRIORITY, (False, 0)))

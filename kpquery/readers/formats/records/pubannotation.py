"""PubAnnotation JSON: denotations are spans, and each track is an annotator."""

from collections import Counter
from collections.abc import Iterator

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names, json_reader
from kpquery.io.json_reader import JsonRecord
from kpquery.readers.annotators import Annotation, add_tasks, create_task_key
from kpquery.readers.documents import TextSpan
from kpquery.readers.format import CorpusFile
from kpquery.readers.json_spans import RecordError, parse_spans
from kpquery.readers.offsets import DISCONTINUOUS_NOTE, merge_fragments
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import RecordParser, list_texts

_CHAIN_PREDICATE = "_lexicallyChainedTo"
_FRAGMENT_LABEL = "_FRAGMENT"
_OTHER_ANNOTATIONS = ("relations", "attributes", "modifications", "blocks")
_NON_METADATA = ("denotations", "tracks", "namespaces", "config", *_OTHER_ANNOTATIONS)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    def read_annotations(file: CorpusFile, note_counts: Counter[str]) -> Iterator[Annotation]:
        parser = RecordParser(file.source, json_reader.iter_records(file.source), note_counts)
        return parser.map_records(lambda record: _parse_annotations(parser, record))

    add_tasks(files, read_annotations, builder)


def _parse_annotations(parser: RecordParser, record: JsonRecord) -> Iterator[Annotation]:
    fields = {name: value for name, value in record.items() if name not in _NON_METADATA}
    id_parts = (field_names.format_value(record.get(name)) for name in ("sourceid", "divid"))
    if identifier := "-".join(filter(None, id_parts)):
        fields.setdefault("id", identifier)
    is_repeatable = identifier or record.get("tracks")
    task_key = create_task_key(identifier if is_repeatable else None, list_texts(record))
    try:
        tracks = [*(record.get("tracks") or ()), record]
        versions = [(track, _parse_track(track, parser.note_counts)) for track in tracks]
    except AttributeError, KeyError, TypeError:
        raise RecordError("the record does not follow PubAnnotation's schema") from None
    for track, spans in versions:
        items = None if spans is None else [list(span[:3]) for span in spans]
        project = str(track.get("project") or "").rpartition("/")[2]
        yield Annotation(parser.parse_record(fields | {"spans": items}), task_key, project or None)


def _parse_track(track: JsonRecord, note_counts: Counter[str]) -> list[TextSpan] | None:
    links = [r for r in track.get("relations") or () if r.get("pred") == _CHAIN_PREDICATE]
    other_count = sum(len(track.get(name) or ()) for name in _OTHER_ANNOTATIONS) - len(links)
    note_counts["PubAnnotation relations, attributes and blocks ignored"] += other_count
    if (denotations := track.get("denotations")) is None:
        return None
    fragments = {item.get("id"): item for item in denotations if item["obj"] == _FRAGMENT_LABEL}
    previous_ids = {link["subj"]: link["obj"] for link in links}
    spans = []
    for item in (item for item in denotations if item["obj"] != _FRAGMENT_LABEL):
        # A discontinuous span is a list of ranges, or a chain that its last fragment labels.
        ranges = list(item["span"]) if isinstance(item["span"], list) else [item["span"]]
        link = item
        while link := fragments.pop(previous_ids.get(link.get("id"), ""), None):
            ranges.append(link["span"])
        parts = [span for x in ranges for span in parse_spans([x["begin"], x["end"], ""])]
        if not parts:
            raise RecordError(f"the denotation {item.get('id')} has no span")
        note_counts[DISCONTINUOUS_NOTE] += len(parts) > 1
        spans.append(merge_fragments(parts, item["obj"]))
    note_counts["PubAnnotation fragments ignored, as no denotation links to them"] += len(fragments)
    return spans

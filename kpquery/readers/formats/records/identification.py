"""Identification of the tool that wrote a JSON file or a table, from its first records."""

from collections import Counter
from contextlib import suppress
from itertools import islice

from kpquery.errors import InputError
from kpquery.io import field_names
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import record_files
from kpquery.readers.json_spans import is_span_list

_SAMPLE_RECORDS = 100


def identify_format(source: InputFile) -> str | None:
    """Return the name of the format of `source`, or None if it has plain records."""
    sample: list[JsonRecord] = []
    with suppress(InputError):  # the reader reports it
        records = record_files.read_records(source, {}, Counter())
        sample.extend(record for _, record in islice(records, _SAMPLE_RECORDS))
    if not sample:
        return "stanza-json" if _is_stanza_file(source) else None
    name = next(filter(None, map(_identify_tool, sample)), None)
    return name or ("huggingface" if _are_token_records(sample) else None)


def find_token_field(record: JsonRecord) -> str | None:
    """Return the name of the field of `record` that lists its tokens as strings."""
    for name in field_names.TOKEN_FIELDS:
        match record.get(name):
            case [str(), *_] as items if name == "tokens" or _are_words(items):
                return name
    return None


def _identify_tool(record: JsonRecord) -> str | None:
    match record:
        case {"sentence_starts": _}:  # kpquery's export, whose metadata may come from any tool
            return None
        case {"data": dict()} if not field_names.find_field(field_names.TEXT_FIELDS, record):
            return "label-studio"
        case {"data": dict(), "annotations": [{"result": _}, *_]} | {
            "annotation_id": _,
            "annotator": _,
        }:
            return "label-studio"
        case {"_input_hash": _} | {"_task_hash": _} | {"_view_id": _}:
            return "prodigy"
        case {"denotations": _} | {"tracks": list(), "text": _} | {"sourcedb": _, "text": _}:
            return "pubannotation"
        case (
            {"id": _, "label": [[_, _, _], *_]}
            | {"id": _, "labels": [[_, _, _], *_], "annotation_approver": _}
            | {"entities": [{"start_offset": _}, *_]}
            | {"annotations": [{"start_offset": _}, *_]}
            | {"Comments": list()}
        ):
            return "doccano"
        case {"data": str()} if not field_names.find_field(field_names.BODY_FIELDS, record):
            return "doccano" if "label" in record or len(record) <= 2 else None
        case {"subject_uris": _} | {"subjects": [{"uri": _}, *_]}:
            return "annif"
        case {"TI": _, "UT": _} | {"TI": _, "PT": _}:
            return "web-of-science"
    return _identify_unsupported_tool(record)


def _identify_unsupported_tool(record: JsonRecord) -> str | None:
    match record:
        case (  # the reader unwraps an object whose only field is the list of sentences
            {"sentences": [{"tokens": [{"characterOffsetBegin": _}, *_]}, *_]}
            | {"tokens": [{"characterOffsetBegin": _}, *_]}
        ):
            return "corenlp-json"
        case {"%FEATURE_STRUCTURES": _} | {"%TYPE": _} | {"_referenced_fss": _} | {"_views": _}:
            return "uima-json"
        case {"paragraphs": [{"sentences": [{"tokens": _}, *_]}, *_]}:
            return "spacy-json"
        case {"documents": [{"passages": _}, *_]} | {"passages": [{"offset": _}, *_]}:
            return "bioc-json"
        case {"sentences": [list(), *_], "ner": list()}:
            return "dygie-json"
        case {"data": [{"paragraphs": _}, *_]} | {"paragraphs": [{"qas": _}, *_]}:
            return "squad-json"
        case {"annotation_sets": dict()}:
            return "gate-json"
        case {"annotation": [{"points": _}, *_]}:
            return "dataturks-json"
    return None


def _is_stanza_file(source: InputFile) -> bool:
    """Stanza writes a list of sentences, each a list of words, which are not records."""
    return "".join("".join(source.read_head()[:5]).split()).startswith('[[{"id":')


def _are_words(items: list[object]) -> bool:
    """Distinguish tokens, of which a few may contain a space, from sentences or paragraphs."""
    return 2 * sum(" " in str(item) for item in items[:20]) < len(items[:20])


def _are_token_records(sample: list[JsonRecord]) -> bool:
    """Return whether `sample` has tokens, and no annotations other than token tags."""
    name = next(filter(None, map(find_token_field, sample)), None)
    if not name or not all(isinstance(record.get(name), list) for record in sample):
        return False
    span_lists = [r[n] for r in sample for n in field_names.SPAN_FIELDS if is_span_list(r.get(n))]
    tag_lists = (record.get(name) for record in sample for name in field_names.TAG_FIELDS)
    if any(isinstance(tags, list) and not is_span_list(tags) for tags in tag_lists):
        return not (any(span_lists) and "text" in sample[0])
    return not span_lists and not any("spans" in record for record in sample)

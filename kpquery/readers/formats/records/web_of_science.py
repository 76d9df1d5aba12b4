"""Web of Science exports, plain and tab-delimited. `DE` lists the authors' keyphrases."""

import re
from collections import Counter

from kpquery.index.builder import StoreBuilder
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import JsonRecord
from kpquery.io.table_reader import stream_table, strip_cell
from kpquery.readers import record_files
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.records.tagged_records import iter_tagged_records, join_values
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import Records, add_records

_TAG_LINE = re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?")
_PLAIN_START = re.compile(r"\s*(?:FN .*\s+VR [0-9]|(?:FN .*\s+)?PT [A-Z] *\s+[A-Z][A-Z0-9] )")
_FIELDS_BY_TAG = {
    "UT": "id", "TI": "title", "AB": "abstract", "DE": "keywords", "ID": "keywords_plus",
    "AU": "authors", "PY": "year", "SO": "source", "DT": "type", "DI": "doi",
    "WC": "categories", "SC": "research_areas",
    "LA": "publication_language",  # not `language`: titles and abstracts are in English
}  # fmt: skip


def recognise_content(head: list[str]) -> bool:
    tags = re.split(r'[\s,;"]+', next(line for line in head if line.strip()))
    is_header = "TI" in tags and ("PT" in tags or "UT" in tags)
    return _is_plain_text(head) or (
        is_header and 2 * sum(len(tag) == 2 for tag in tags) > len(tags)
    )


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    by_role = record_files.parse_roles(options.columns)

    def read_records(file: CorpusFile, note_counts: Counter[str]) -> Records:
        source = file.source
        is_plain = _is_plain_text(source.read_head())
        entries = _iter_plain_entries(source) if is_plain else _iter_rows(source, note_counts)
        records = ((line, _convert_entry(entry, note_counts)) for line, entry in entries)
        return record_files.rename_fields(source, records, by_role)

    add_records(files, read_records, builder)


def _is_plain_text(head: list[str]) -> bool:
    return bool(_PLAIN_START.match("\n".join(head[:10]).replace("\xa0", " ")))


def _iter_plain_entries(source: InputFile) -> Records:
    for line, entry in iter_tagged_records(source, _TAG_LINE, "PT", ("TI", "AB", "DE")):
        tags = (tag for tag in _FIELDS_BY_TAG if tag in entry)
        yield line, {tag: join_values(entry[tag], "; " if tag == "AU" else " ") for tag in tags}


def _iter_rows(source: InputFile, note_counts: Counter[str]) -> Records:
    header, rows = stream_table(source, ("TI", "PT", *_FIELDS_BY_TAG), note_counts)
    return ((line, dict(zip(header, map(strip_cell, row), strict=False))) for line, row in rows)


def _convert_entry(entry: JsonRecord, note_counts: Counter[str]) -> JsonRecord:
    record = {name: entry[tag] for tag, name in _FIELDS_BY_TAG.items() if entry.get(tag)}
    note = "Keywords Plus lists kept as a field (--columns keyphrases=keywords_plus selects them)"
    note_counts[note] += "keywords_plus" in record
    return {"abstract": None} | record

"""RIS: the title and abstract are the text, and `KW` lists the keyphrases."""

import re
from collections import Counter

from kpquery.index.builder import StoreBuilder
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import record_files
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.records.tagged_records import Values, iter_tagged_records, join_values
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import Records, add_records

# A word processor may replace the spaces and the hyphen after a tag.
_TAG_LINE = re.compile(r"([A-Z][A-Z0-9])(?:\s\s[-–—]|\s[-–—](?!\S))(.*)")
_MAX_HEADER_LINES = 8  # some publishers write their name and the content type first
_TAGS_BY_FIELD = {  # each in descending order of precedence
    "id": ("ID",), "title": ("TI", "T1"), "abstract": ("AB", "N2"), "keywords": ("KW",),
    "type": ("TY",), "authors": ("AU", "A1"), "year": ("PY", "Y1", "DA"),
    "source": ("JF", "JO", "T2", "JA"), "doi": ("DO",), "publisher": ("PB",),
    "publication_language": ("LA",),  # not `language`: an abstract is often a translation
}  # fmt: skip


def recognise_content(head: list[str]) -> bool:
    matches = [_TAG_LINE.fullmatch(line) for line in head if line.strip()]
    start = next((i for i, match in enumerate(matches) if match and match[1] == "TY"), len(matches))
    if start > _MAX_HEADER_LINES or not any(matches[start + 1 : start + 3]):
        return False
    # A manual that quotes a record continues with prose; an export, with a header or a record.
    end = next((i for i, match in enumerate(matches) if match and match[1] == "ER"), len(matches))
    following = matches[end + 1 :]
    return not start or not following or any(following[: _MAX_HEADER_LINES + 1])


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    by_role = record_files.parse_roles(options.columns)

    def read_records(file: CorpusFile, _: Counter[str]) -> Records:
        entries = iter_tagged_records(file.source, _TAG_LINE, "TY", ("TI", "T1", "AB", "KW"))
        records = ((line, _convert_entry(entry)) for line, entry in entries)
        return record_files.rename_fields(file.source, records, by_role)

    add_records(files, read_records, builder)


def _convert_entry(entry: dict[str, Values]) -> JsonRecord:
    record: JsonRecord = {}
    for name, tags in _TAGS_BY_FIELD.items():
        # EndNote writes one KW tag, then a keyword on each line.
        separators = {"keywords": ("\n", "\n"), "abstract": (" ", "\n\n")}.get(name, ())
        values = (join_values(entry.get(tag, []), *separators) for tag in tags)
        if (value := next(filter(None, values), None)) or name == "abstract":
            record[name] = value
    if year := re.search("[0-9]{4}", record.get("year", "")):
        record["year"] = year[0]
    return record

"""Annif's short-text corpora: a text and its subject URIs in each TSV line, CSV row or record."""

import re
from collections import Counter
from functools import cache

from kpquery.index.builder import StoreBuilder
from kpquery.io import json_reader
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import JsonRecord
from kpquery.io.line_reader import iter_nonblank_lines
from kpquery.io.table_reader import parse_table
from kpquery.readers import record_files
from kpquery.readers.companions import SUBJECT_LINE, VOCABULARY_FILES
from kpquery.readers.format import CorpusFile
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import Records, add_records

_URI = re.compile(r"<?([a-z]+:[^\s<>]+)>?")
_LINE = re.compile(r"[^\t]*\t(?:\s*<[a-z]+:[^\s<>]+>)*\s*")
_UNLABELLED_NOTE = (
    "texts without keyphrases because a subject URI has no label "
    f"(save the vocabulary beside the corpus as {VOCABULARY_FILES[0]})"
)


def recognise_content(head: list[str]) -> bool:
    lines = [line for line in head if "\t" in line]
    has_texts = any(" " in line.partition("\t")[0].strip() for line in lines)  # not linked tokens
    is_mostly_pairs = 2 * len(lines) > sum(bool(line.strip()) for line in head)
    return has_texts and is_mostly_pairs and all(map(_LINE.fullmatch, lines))


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    read_vocabulary = cache(lambda source: _read_vocabulary(source, options.language))

    def read_records(file: CorpusFile, note_counts: Counter[str]) -> Records:
        vocabularies = (s for s in file.companions if s.path.name in VOCABULARY_FILES)
        labels: dict[str, str] = next(map(read_vocabulary, vocabularies), {})
        for line, record in _iter_records(file.source, note_counts):
            if (subjects := _pop_subjects(record)) is not None:
                phrases = [label or labels.get(uri) for uri, label in subjects]
                record["subject_uris"] = [uri for uri, _ in subjects]
                # A partial list would count a right keyphrase as a false positive.
                record["keyphrases"] = phrases if all(phrases) else None
                note_counts[_UNLABELLED_NOTE] += not all(phrases)
            yield line, record

    add_records(files, read_records, builder)


def _iter_records(source: InputFile, note_counts: Counter[str]) -> Records:
    head = source.read_head()
    if json_reader.is_json_head(head) or source.suffix not in (".tsv", ".txt", ".tab", ""):
        is_table = not recognise_content(head)
    else:
        is_table = "subject_uris" in head[0]
    return record_files.read_records(source, {}, note_counts) if is_table else _iter_lines(source)


def _iter_lines(source: InputFile) -> Records:
    for line_number, line in iter_nonblank_lines(source):
        text, tab, uris = line.partition("\t")
        if not all(map(_URI.fullmatch, uris.split())):
            cause = f"expected subject URIs after the tab, got {uris[:80]!r}"
            raise source.create_error(cause, line_number)
        yield line_number, {"text": text, "subject_uris": uris} if tab else {"text": text}


def _pop_subjects(record: JsonRecord) -> list[tuple[str, str | None]] | None:
    """Remove the subjects from `record`, and return the URI and label of each."""
    if "subject_uris" in record:
        return [(uri, None) for uri in _URI.findall(str(record.pop("subject_uris") or ""))]
    if not isinstance(subjects := record.pop("subjects", None), list):
        return None
    items = (item if isinstance(item, dict) else {"uri": item} for item in subjects)
    return [(str(item.get("uri", "")), item.get("label")) for item in items]


def _read_vocabulary(source: InputFile, language: str | None) -> dict[str, str]:
    """Return the label of each URI. A CSV vocabulary has a `label_xx` column for each language."""
    if source.suffix == ".tsv":
        matches = (SUBJECT_LINE.fullmatch(line.strip()) for _, line in iter_nonblank_lines(source))
        return {match["uri"]: match["label"] for match in matches if match}
    table = parse_table(source, ["uri"])
    names = [name for name in table.columns if name.startswith("label_")]
    if len(names) != 1:
        if f"label_{language}" not in names:
            raise source.create_error(f"--language must select one of {', '.join(names)}", 1)
        names = [f"label_{language}"]
    return dict(table.select("uri", *names).drop_nulls().iter_rows())

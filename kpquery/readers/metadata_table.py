"""`--metadata`: a table of keyphrases and fields, joined to documents by file name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from kpquery.errors import InputError
from kpquery.index.regions import KEYPHRASES
from kpquery.io import field_names
from kpquery.io.table_reader import ROW_NUMBER_COLUMN, read_table
from kpquery.readers import keyphrases
from kpquery.readers.documents import format_note_counts
from kpquery.readers.metadata import FILE
from kpquery.readers.registry import FORMATS
from kpquery.util.strings import normalize_nfc

NameIndex = dict[str, dict[int, str]]
_KEY_COLUMNS = (*field_names.FILE_NAME_FIELDS, *field_names.ID_FIELDS, "document")
_TEXT_SUFFIXES = [s for f in FORMATS if f.is_single_document for s in f.all_suffixes if s]
_SUFFIXES = (*_TEXT_SUFFIXES, ".doc", ".xml", ".conll", ".conllu", ".vrt", ".vert")
_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, _SUFFIXES))})(?:\.gz|\.bz2|\.xz)?$")
_MAX_LISTED_ROWS = 10


def join_metadata_table(
    documents: pl.DataFrame, file: Path, encodings: Sequence[str], notes: list[str]
) -> pl.DataFrame:
    """Return `documents` joined with the table in `file`, whose non-null values take priority."""
    table = read_table(file, (*_KEY_COLUMNS, *field_names.KEYPHRASE_FIELDS), encodings)
    keys = [name for name in _KEY_COLUMNS if name in table.columns]
    if not keys:
        raise InputError(file, f"no column is named {' or '.join(_KEY_COLUMNS[:4])} or id")
    names = _index_names(documents)
    key = max(keys, key=lambda key: sum(bool(_find_documents(names, cell)) for cell in table[key]))
    row_indices = _match_rows(documents, names, table.select(ROW_NUMBER_COLUMN, key), file, notes)
    fields = table.drop(ROW_NUMBER_COLUMN, key)
    if name := field_names.find_field(field_names.KEYPHRASE_FIELDS, fields.columns):
        note_counts: Counter[str] = Counter()
        parser = keyphrases.CellParser(fields[name], note_counts)
        phrase_lists = [parser.parse_cell(cell or "") for cell in fields[name]]
        notes += format_note_counts(note_counts)
        fields = fields.drop(name).with_columns(keyphrases.create_column(phrase_lists))
    for column in fields:
        name = column.name if column.name == KEYPHRASES else field_names.to_identifier(column.name)
        name = "catalogue_id" if name == "id" else name  # predictions are joined on `id`
        values = pl.coalesce(column.gather(row_indices), documents.get_column(name, default=None))
        documents = documents.with_columns(values.alias(name))
    return documents


def _match_rows(
    documents: pl.DataFrame, names: NameIndex, keys: pl.DataFrame, file: Path, notes: list[str]
) -> pl.Series:
    """Return the index in `keys` of each document's row, or null if it has none."""
    row_indices: list[int | None] = [None] * len(documents)
    unmatched = []
    for row_index, (line, key) in enumerate(keys.iter_rows()):
        matches = _find_documents(names, key)
        if not matches:
            unmatched.append(f"{line} ({key or 'no name'})")
        if len(files := set(matches.values())) > 1:
            cause = f"{key} may be {' or '.join(sorted(files)[:3])}; include its directory"
            raise InputError(file, cause, line)
        for document_index in matches:
            if (previous := row_indices[document_index]) is not None:
                cause = f"{key} already has a row, on line {keys[ROW_NUMBER_COLUMN][previous]}"
                raise InputError(file, cause, line)
            row_indices[document_index] = row_index
    if len(unmatched) == len(keys):
        raise InputError(file, f"no row names a file of the corpus, such as {documents[FILE][0]}")
    if unmatched:
        lines = ", ".join(unmatched[:_MAX_LISTED_ROWS])
        if len(unmatched) > _MAX_LISTED_ROWS:
            lines += ", …"
        notes.append(f"rows of {file.name} that match no document: {len(unmatched)}; lines {lines}")
    if missing_count := row_indices.count(None):
        notes.append(f"documents with no row in {file.name}: {missing_count}")
    return pl.Series(row_indices, dtype=pl.UInt32)


def _index_names(documents: pl.DataFrame) -> NameIndex:
    """Map each name that a row may use to the indices and files of the documents it denotes."""
    names: NameIndex = defaultdict(dict)
    for index, (file, identifier) in enumerate(documents.select(FILE, "id").iter_rows()):
        for name in [*_list_subpaths(file), *_list_subpaths(identifier or "")[:1]]:
            names[name][index] = file
    return names


def _find_documents(names: NameIndex, key: str | None) -> dict[int, str]:
    return next((names[subpath] for subpath in _list_subpaths(key or "") if subpath in names), {})


def _list_subpaths(path: str) -> list[str]:
    """Return `path` without its file suffix, then with each leading directory removed in turn."""
    parts = re.split(r"[/\\]+", _SUFFIX.sub("", normalize_nfc(path).casefold()))
    return ["/".join(parts[start:]) for start in range(len(parts))] if path else []

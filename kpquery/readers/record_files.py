"""Reading the records of a JSON file or a table, and renaming their fields for `--columns`."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from kpquery.errors import KpqueryError
from kpquery.io import field_names, json_reader, table_reader
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import JsonRecord
from kpquery.io.list_cells import parse_list_cell
from kpquery.io.table_reader import MissingHeaderError
from kpquery.readers.json_spans import TOKEN_INDEX_FIELDS, is_span_list
from kpquery.readers.records import Records

_ROLES = ("text", "keyphrases", "spans", "tokens", "tags", "id", "title", "abstract", "language")
_FIELDS_BY_ROLE = {"keywords": "keyphrases", "tags": "ner_tags"}
_HEADERS = (
    *field_names.BODY_FIELDS, *field_names.FALLBACK_TEXT_FIELDS, *field_names.KEYPHRASE_FIELDS,
    *field_names.TITLE_FIELDS, *field_names.ID_FIELDS,
    "tokens", "words", "word", "token", "annotation_id", "annotator", "subject_uris",
    "PT", "TI", "UT",
)  # fmt: skip


def iter_records(source: InputFile, columns: Sequence[str], note_counts: Counter[str]) -> Records:
    """Yield the records of the JSON file or table `source`, with the roles in `columns` applied."""
    by_role = parse_roles(columns)
    return rename_fields(source, read_records(source, by_role, note_counts), by_role)


def read_records(source: InputFile, by_role: dict[str, str], note_counts: Counter[str]) -> Records:
    if source.suffix == ".parquet":  # preserves list-typed columns
        return enumerate(table_reader.read_parquet(source).iter_rows(named=True), 1)
    if json_reader.is_json_file(source):
        return json_reader.iter_records(source)
    return _iter_table_records(source, by_role, note_counts)


def parse_roles(columns: Sequence[str]) -> dict[str, str]:
    """Parse `--columns text=Body,keyphrases=Tags` into a map from standard to actual name."""
    pairs = [[part.strip() for part in column.partition("=")] for column in columns]
    if not all(name and role in (*_ROLES, *_FIELDS_BY_ROLE) for role, _, name in pairs):
        roles = ", ".join(_ROLES)
        raise KpqueryError(f"for tables and JSON, --columns takes ROLE=NAME; roles are {roles}")
    return {_FIELDS_BY_ROLE.get(role, role): name for role, _, name in pairs}


def selects_tokens(columns: Sequence[str]) -> bool:
    """Return whether `columns` names the fields of token records."""
    return not {"tokens", "ner_tags"}.isdisjoint(parse_roles(columns))


def rename_fields(source: InputFile, records: Records, by_role: dict[str, str]) -> Records:
    missing_fields = set(by_role.values())
    for line, record in records:
        if by_role:
            names = {role: field_names.find_field([name], record) for role, name in by_role.items()}
            missing_fields -= {by_role[role] for role, name in names.items() if name}
            rest = {n: value for n, value in record.items() if n not in (*names.values(), *names)}
            record = {role: record.get(name or "") for role, name in names.items()} | rest
        yield line, record
    if missing_fields:
        cause = f"--columns names {min(missing_fields)!r}, which is not a field of this file"
        raise source.create_error(cause)


def _iter_table_records(
    source: InputFile, by_role: dict[str, str], note_counts: Counter[str]
) -> Records:
    try:
        names = (*by_role.values(), *_HEADERS)
        header, rows = table_reader.stream_table(source, names, note_counts)
    except MissingHeaderError as error:
        hint = "; select the text column with --columns text=NAME" if error.line else ""
        raise MissingHeaderError(error.file, error.cause + hint, error.line) from None
    untitled = [n for i, n in enumerate(header) if n == table_reader.name_untitled_column(i)]
    has_tokens = "tokens" in by_role or field_names.find_field(field_names.TOKEN_FIELDS, header)
    span_names = (*field_names.SPAN_FIELDS, *TOKEN_INDEX_FIELDS, by_role.get("spans"))
    may_hold_list = has_tokens or "annotation_id" in header
    text_names = (*field_names.BODY_FIELDS, *field_names.TITLE_FIELDS, by_role.get("text"))
    list_names = [n for n in header if n not in text_names and (may_hold_list or n in span_names)]
    for line, row in rows:
        record: JsonRecord = dict(zip_longest(header, row[: len(header)]))
        has_spans = False
        for name in list_names:
            if (items := parse_list_cell(record[name] or "")) is not None:
                record[name], has_spans = items, has_spans or is_span_list(items)
        for name, cell in record.items():
            if isinstance(cell, str):  # whitespace counts in span offsets
                record[name] = (cell if has_spans else cell.strip()) or None
        for name in untitled:
            if record[name] is None:
                del record[name]
        yield line, record

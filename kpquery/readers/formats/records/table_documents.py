"""Tables with one document per row."""

from collections import Counter
from contextlib import suppress

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names
from kpquery.io.input_file import InputFile
from kpquery.io.table_reader import MissingHeaderError
from kpquery.readers.format import CorpusFile
from kpquery.readers.options import ReadOptions
from kpquery.readers.record_files import iter_records, selects_tokens
from kpquery.readers.records import Records, add_records
lazy from kpquery.readers.formats.records import huggingface


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    def read_records(file: CorpusFile, note_counts: Counter[str]) -> Records:
        return iter_records(file.source, options.columns, note_counts)

    if selects_tokens(options.columns):
        huggingface.read_files(files, options, builder)
    else:
        add_records(files, read_records, builder)


def contains_documents(source: InputFile) -> bool:
    """Return whether the table or JSON file `source` has texts, not only file metadata."""
    with suppress(MissingHeaderError, StopIteration):
        _, record = next(iter_records(source, (), Counter()))
        has_abstract = field_names.find_field(field_names.ABSTRACT_FIELDS, record)
        has_text = field_names.find_field((*field_names.TEXT_FIELDS, "tokens"), record)
        has_file_name = field_names.find_field(field_names.FILE_NAME_FIELDS, record)
        return bool(has_text or (has_abstract and not has_file_name))
    return False

"""JSON: one record per line, or one list of records."""

from collections import Counter

from kpquery.index.builder import StoreBuilder
from kpquery.io import json_reader
from kpquery.readers import record_files
from kpquery.readers.format import CorpusFile
from kpquery.readers.options import ReadOptions
from kpquery.readers.records import Records, add_records
lazy from kpquery.readers.formats.records import huggingface

recognise_content = json_reader.is_json_head


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    by_role = record_files.parse_roles(options.columns)

    def read_records(file: CorpusFile, _: Counter[str]) -> Records:
        records = json_reader.iter_records(file.source)
        return record_files.rename_fields(file.source, records, by_role)

    if record_files.selects_tokens(options.columns):
        huggingface.read_files(files, options, builder)
    else:
        add_records(files, read_records, builder)

"""Reading a corpus: list its files, dispatch them to their readers, and add document metadata."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import polars as pl

from kpquery.errors import InputError
from kpquery.index.builder import StoreBuilder
from kpquery.io.directory_listing import iter_input_files, list_files
from kpquery.io.input_file import InputFile
from kpquery.jobs import Job
from kpquery.readers import metadata, registry
from kpquery.readers.companions import attach_companions, list_companion_files, split_companions
from kpquery.readers.detection import SIDECAR_SUFFIXES, UNKNOWN_FORMAT, classify_files
from kpquery.readers.format import CorpusFile, import_format_module
from kpquery.readers.options import ReadOptions
lazy from kpquery.readers.metadata_table import join_metadata_table

_MAX_LISTED_FILES = 5
type _Reader = Callable[[list[CorpusFile], ReadOptions, StoreBuilder], None]


def list_named_files(path: Path, options: ReadOptions) -> list[tuple[str, Path]]:
    """Return the source files, each with a name that does not depend on the spelling of `path`."""
    metadata_files = list_files(Path(options.metadata)) if options.metadata else {}
    return [*_list_files(path).items(), *metadata_files.items()]


def read_corpus(path: Path, options: ReadOptions, builder: StoreBuilder) -> None:
    if path.is_file() and path.suffix.lower() not in SIDECAR_SUFFIXES and not path.stat().st_size:
        raise InputError(path, "the file is empty")
    paths = _list_files(path)
    if table := options.metadata and Path(options.metadata):
        paths = {n: p for n, p in paths.items() if p.name != table.name or not p.samefile(table)}
    with ExitStack() as archives:
        sources = list(iter_input_files(paths, path, options.encodings, archives))
        is_single = path.is_file() and path.suffix.lower() != ".zip"
        forced = registry.get_format(options.input_format) if options.input_format else None
        sources, companions = split_companions(sources, path)
        inventory = classify_files(sources, forced, is_single)
        attach_companions(inventory.files, companions)
        builder.notes += _describe_skipped(inventory.skipped)
        if not inventory.files:
            cause = _describe_refusal(inventory.skipped) if is_single else None
            raise InputError(path, cause or "; ".join(["no documents were found", *builder.notes]))
        # One file per directory: language.txt sorts after lan.txt and overrides it.
        for source in {s.path.parent: s for s in inventory.language_files}.values():
            builder.languages.update(source.read_text().split()[:1])
        _track_progress([file.source for file in inventory.files], builder.job)
        siblings_by_reader: dict[_Reader, list[CorpusFile]] = defaultdict(list)
        for file in inventory.files:
            file.siblings = siblings_by_reader[_get_reader(file)]
            file.siblings.append(file)
        for read_files, group in groupby(inventory.files, _get_reader):
            files = list(group)
            builder.formats += ["brat" if file.span_file else file.format.name for file in files]
            if options.columns and not files[0].format.takes_columns:
                builder.notes.append(f"--columns has no effect on {files[0].format.name} files")
            read_files(files, options, builder)
    if not builder.token_count:
        raise InputError(path, "; ".join(["no text was found", *builder.notes]))
    file_order = [str(file.source.path) for file in inventory.files]

    def finalize_documents(documents: pl.DataFrame) -> pl.DataFrame:
        documents = metadata.sort_documents(documents, file_order, builder.token_count)
        if table:
            documents = join_metadata_table(documents, table, options.encodings, builder.notes)
        return metadata.add_derived_fields(documents, builder)

    builder.update_documents(finalize_documents)


def _get_reader(file: CorpusFile) -> _Reader:
    reader: _Reader = import_format_module(file.format.reader).read_files
    return reader


def _list_files(path: Path) -> dict[str, Path]:
    """Return the files under `path`, plus the sidecar files of a text or the text of a sidecar."""
    files, format = list_files(path), registry.find_by_suffix(path.suffix.lower())
    is_sidecar = path.suffix.lower() in SIDECAR_SUFFIXES
    if path.is_file() and (is_sidecar or (format and format.is_single_document)):
        suffixes = (".txt", ".abstr") if is_sidecar else SIDECAR_SUFFIXES
        files |= {file.name: file for file in map(path.with_suffix, suffixes) if file.is_file()}
    return files | list_companion_files(path)


def _track_progress(sources: list[InputFile], job: Job) -> None:
    total_bytes, read_bytes, last_percent = sum(source.size for source in sources) or 1, 0, -1

    def advance_progress(byte_count: int) -> None:
        nonlocal read_bytes, last_percent
        read_bytes += byte_count
        job.check_cancelled()
        if (percent := min(100 * read_bytes // total_bytes, 100)) > last_percent:
            last_percent = percent
            job.report_progress("Reading", percent / 100)

    for source in sources:
        source.on_read = advance_progress


def _describe_refusal(reasons: Container[str]) -> str | None:
    """Return why a single file was not read, if its format is unknown or unsupported."""
    if UNKNOWN_FORMAT in reasons:
        names = ", ".join(registry.list_format_names())
        return f"its format is not known; give --input-format ({names})"
    refusals = (format.rejection_reason for format in registry.FORMATS)
    return next((reason for reason in refusals if reason and reason in reasons), None)


def _describe_skipped(sources_by_reason: dict[str, list[InputFile]]) -> Iterator[str]:
    for reason, sources in sources_by_reason.items():
        names = ", ".join(str(source.path) for source in sources[:_MAX_LISTED_FILES])
        if len(sources) > _MAX_LISTED_FILES:
            names += f" and {len(sources) - _MAX_LISTED_FILES} more"
        yield f"skipped {names}: {reason}"

"""The description of a corpus format, and of a file in one."""

import sys
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from kpquery.io.input_file import InputFile

PROJECT_DIRECTORIES = ("annotation", "curation")  # of a WebAnno or INCEpTION export
_TEXT_READER = ".plain.text_documents"


@dataclass(frozen=True, slots=True)
class Format:
    """How to detect and read one format. Module names are relative to `readers.formats`."""

    name: str
    reader: str = _TEXT_READER  # module with `read_files(files, options, builder)`
    aliases: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()  # select the format regardless of content
    fallback_suffixes: tuple[str, ...] = ()  # select it if no format recognises the content
    shared_suffixes: tuple[str, ...] = ()  # of another format; recognised content overrides it
    signature: str | None = None  # regex prefilter for the reader's `recognise_content(head)`
    signature_length: int = sys.maxsize  # how many characters of the head it searches
    text_extractor: str | None = None  # module with `extract_text(source, note_counts)`
    identifier: str | None = None  # module whose `identify_format(source)` names an inner format
    takes_columns: bool = False
    may_be_metadata: bool = False  # in a mixed directory, a file without text fields is skipped
    rejection_reason: str | None = None  # set if the format is detected but unsupported

    @property
    def all_suffixes(self) -> tuple[str, ...]:
        return *self.suffixes, *self.fallback_suffixes

    @property
    def is_single_document(self) -> bool:
        return self.reader == _TEXT_READER


@dataclass(slots=True)
class CorpusFile:
    """A file of documents, with its format and its sidecar annotation files."""

    source: InputFile
    format: Format
    keyphrase_file: InputFile | None = None
    span_file: InputFile | None = None
    companions: list[InputFile] = field(default_factory=list)  # nearest first
    # All files with the same reader function, which is called once for each consecutive run.
    siblings: list[CorpusFile] = field(default_factory=list, repr=False, compare=False)
    layout: Any = None  # what that function inferred from all siblings


def import_format_module(name: str) -> ModuleType:
    return import_module(name, "kpquery.readers.formats")

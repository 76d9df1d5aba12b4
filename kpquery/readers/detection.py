"""Classification of a corpus's files into document files, sidecar files and skipped files."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from kpquery.io.input_file import InputFile
from kpquery.readers.format import PROJECT_DIRECTORIES, CorpusFile, Format, import_format_module
from kpquery.readers.registry import FORMATS, find_by_content, find_by_suffix, get_format
from kpquery.util.strings import normalize_nfc
lazy from kpquery.readers.formats.records.table_documents import contains_documents

_KEYPHRASE_SUFFIXES = (".key", ".keys", ".uncontr", ".contr")  # in order of priority
SIDECAR_SUFFIXES = (*_KEYPHRASE_SUFFIXES, ".ann")
_ROLE_DIRECTORIES = {"docsutf8", "keys", "documents", "docs", "texts", "txt", "ann", "annotations"}
_LANGUAGE_FILES = ("language.txt", "lan.txt")
_README_OR_LICENCE = re.compile(
    r"(?i:read_?me|licen[cs]es?|copying|changelog|contributing|citation|l[eé]+[ae]?me)(\.\w+)*$"
    r"|(?i:read_?me)[-_ ]|(?!.*[a-z].*\.)(.*[-_])?LICEN[CS]ES?([-_][^.]*)?(\.\w+)?$"
)
UNKNOWN_FORMAT = "empty, or in no known format"
type _SourcesByReason = dict[str, list[InputFile]]
type _SourcesByKey = dict[PurePosixPath, list[InputFile]]


@dataclass(slots=True)
class FileInventory:
    files: list[CorpusFile] = field(default_factory=list)
    language_files: list[InputFile] = field(default_factory=list)
    skipped: _SourcesByReason = field(default_factory=lambda: defaultdict(list))


def classify_files(
    sources: list[InputFile], forced_format: Format | None, is_single: bool
) -> FileInventory:
    """Classify `sources`. If `is_single`, the user named the file, so no name excludes it."""
    inventory = FileInventory()
    sidecars: _SourcesByKey = defaultdict(list)
    for source in sources:
        if source.suffix in SIDECAR_SUFFIXES:
            sidecars[_get_sidecar_key(source)].append(source)
    for source in (source for source in sources if source.suffix not in SIDECAR_SUFFIXES):
        has_sidecar = _get_sidecar_key(source) in sidecars
        if not (is_single or has_sidecar) and source.path.name.lower() in _LANGUAGE_FILES:
            inventory.language_files.append(source)
        elif not (is_single or has_sidecar) and _README_OR_LICENCE.match(source.path.name):
            inventory.skipped["not a document"].append(source)
        elif not (format := forced_format or _detect_format(source, has_sidecar)):
            inventory.skipped[UNKNOWN_FORMAT].append(source)
        elif reason := (format := _identify_inner_format(source, format)).rejection_reason:
            inventory.skipped[reason].append(source)
        else:
            inventory.files.append(CorpusFile(source, format))
    if len({file.format.name for file in inventory.files}) > 1:
        _drop_project_files(inventory)
        _drop_metadata_tables(inventory)
    _drop_duplicates(inventory)
    _attach_sidecars(inventory, sidecars)
    return inventory


def _get_sidecar_key(source: InputFile) -> PurePosixPath:
    """Return the key on which a text and its sidecar files are joined."""
    parents = [name for name in source.path.parent.parts if name.lower() not in _ROLE_DIRECTORIES]
    return PurePosixPath(*parents, normalize_nfc(source.path.stem).removesuffix(".txt") or ".")


def _detect_format(source: InputFile, has_sidecar: bool) -> Format | None:
    format = find_by_suffix(source.suffix)
    if format and (source.suffix in format.suffixes or (has_sidecar and format.is_single_document)):
        candidates = [other for other in FORMATS if source.suffix in other.shared_suffixes]
        return (find_by_content(source.read_head(), candidates) if candidates else None) or format
    head = source.read_head()
    if "\0" in head[0][:2] and format:
        raise source.create_binary_error()
    if not (source.suffix and format) and any("\0" in line for line in head):
        return None
    return find_by_content(head) or format


def _identify_inner_format(source: InputFile, format: Format) -> Format:
    """Return the format that a container, such as JSON, holds in `source`."""
    name = format.identifier and import_format_module(format.identifier).identify_format(source)
    return get_format(name) if name else format


def _drop_duplicates(inventory: FileInventory) -> None:
    """Skip decompressed copies, and documents that also exist in a higher-priority format."""
    best_formats: dict[PurePosixPath, Format] = {}
    for file in sorted(inventory.files, key=lambda file: FORMATS.index(file.format)):
        best_formats.setdefault(file.source.path.with_suffix(""), file.format)
    retained: dict[PurePosixPath, CorpusFile] = {}  # `InputFile.path` has no compression suffix
    for file in inventory.files:
        is_best = file.format is best_formats[file.source.path.with_suffix("")]
        if file.source.path in retained or (file.format.is_single_document and not is_best):
            inventory.skipped["a file of the same name was read instead"].append(file.source)
        else:
            retained[file.source.path] = file
    inventory.files = list(retained.values())


def _drop_project_files(inventory: FileInventory) -> None:
    """Skip the source texts and settings that an INCEpTION export has beside its annotations."""
    paths = (file.source.path for file in inventory.files if file.format.name == "webanno")
    roots = {p.parents[2] for p in paths if p.parent.parent.name in PROJECT_DIRECTORIES}
    files, inventory.files = inventory.files, []
    for file in files:
        if file.format.name == "webanno" or roots.isdisjoint(file.source.path.parents):
            inventory.files.append(file)
        else:
            inventory.skipped["only the project's annotations are read"].append(file.source)


def _drop_metadata_tables(inventory: FileInventory) -> None:
    files, inventory.files = inventory.files, []
    for file in files:
        if file.format.may_be_metadata and not contains_documents(file.source):
            inventory.skipped["no text column; join it with --metadata"].append(file.source)
        else:
            inventory.files.append(file)


def _attach_sidecars(inventory: FileInventory, sidecars: _SourcesByKey) -> None:
    attached = set()
    for file in (file for file in inventory.files if file.format.is_single_document):
        by_suffix = {s.suffix: s for s in sidecars.get(_get_sidecar_key(file.source), ())}
        file.keyphrase_file = next(filter(None, map(by_suffix.get, _KEYPHRASE_SUFFIXES)), None)
        file.span_file = None if file.format.text_extractor else by_suffix.get(".ann")
        attached |= {file.keyphrase_file, file.span_file}
    for source in (s for sources in sidecars.values() for s in sources if s not in attached):
        inventory.skipped["it annotates no text, or another file has priority"].append(source)

"""Grouping of WebAnno files by document, where each annotator's version is a separate file."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from kpquery.io.input_file import InputFile
from kpquery.readers.format import PROJECT_DIRECTORIES

_COMPARED_SENTENCES = 3


class DocumentKey(NamedTuple):
    name: str
    text: Hashable = None  # distinguishes documents with the same name


class Version(NamedTuple):
    source: InputFile
    user: str


def group_versions(sources: list[InputFile]) -> dict[DocumentKey, list[Version]]:
    """Return each document's files in `annotation/DOCUMENT/USER.tsv` or `USER/DOCUMENT.tsv`."""
    versions = defaultdict(list)
    other_paths = {}
    for source in sources:
        path = Path(source.name).absolute()
        if path.parent.parent.name in PROJECT_DIRECTORIES and path.parent.suffix:
            versions[DocumentKey(path.parent.name)].append(Version(source, source.path.stem))
        else:
            other_paths[source] = path
    user_directories = _find_user_directories(other_paths)
    for source, path in other_paths.items():
        if path.parent in user_directories:
            versions[_create_key(source, path)].append(Version(source, path.parent.name))
    return versions


def _find_user_directories(paths: dict[InputFile, Path]) -> set[Path]:
    """Return the directories that have a file with the name and text of one in a sibling."""
    name_counts = Counter(path.name for path in paths.values())
    directories = defaultdict(set)
    for source, path in paths.items():
        if name_counts[path.name] > 1:
            directories[_create_key(source, path)].add(path.parent)
    return {directory for group in directories.values() if len(group) > 1 for directory in group}


def _create_key(source: InputFile, path: Path) -> DocumentKey:
    sentences = [line for line in source.read_head() if line.startswith("#Text=")]
    return DocumentKey(path.name, (path.parent.parent, *sentences[:_COMPARED_SENTENCES]))

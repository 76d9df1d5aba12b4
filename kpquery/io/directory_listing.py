"""Listing of corpus files in directories and zip archives, without extraction to disk."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO
lazy from zipfile import ZipFile

from kpquery.errors import InputError
from kpquery.io import limits
from kpquery.io.input_file import InputFile, wrap_read_errors

_HIDDEN_NAME = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|Thumbs\.db$|desktop\.ini$|.*~$")


def list_files(path: Path) -> dict[str, Path]:
    """Return the files under `path`, keyed and sorted by their relative paths."""
    try:
        if path.is_dir():
            return dict(_walk_directory(path, "", set()))
        path.stat()
    except OSError as error:
        raise InputError(error.filename or path, str(error.strerror).lower()) from error
    if not path.is_file():
        raise InputError(path, "the path is a pipe or a device; save the text to a file first")
    return {path.name: path}


def iter_input_files(
    files: dict[str, Path], root: Path, encodings: Sequence[str], exit_stack: ExitStack
) -> Iterator[InputFile]:
    """Yield `files`, replacing each zip archive by its members. `exit_stack` closes archives."""
    for relative_path, file in files.items():
        source = InputFile.from_path(file, encodings, relative_path)
        if source.suffix == ".zip":
            directory = PurePosixPath() if file == root else source.path.with_suffix("")
            yield from _iter_members(source, directory, encodings, exit_stack)
        else:
            yield source


def _walk_directory(directory: Path, prefix: str, visited: set[Path]) -> Iterator[tuple[str, Path]]:
    if (resolved := directory.resolve()) in visited:  # symlink to a visited directory
        return
    if prefix.count("/") > limits.MAX_DEPTH:
        raise InputError(directory, f"directories are nested more than {limits.MAX_DEPTH} deep")
    visited.add(resolved)
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if _HIDDEN_NAME.match(entry.name):
            continue
        if entry.is_dir():
            yield from _walk_directory(directory / entry.name, f"{prefix}{entry.name}/", visited)
        elif entry.is_file() or not entry.stat():  # `stat` raises for a broken symlink
            yield prefix + entry.name, directory / entry.name


def _iter_members(
    source: InputFile, directory: PurePosixPath, encodings: Sequence[str], exit_stack: ExitStack
) -> Iterator[InputFile]:
    with wrap_read_errors(source.name):
        stream = BytesIO(source.read_bytes()) if source.compression else source.open_stream()
    archive = exit_stack.enter_context(open_zip(source, exit_stack.enter_context(stream)))
    members = {_sanitize_member_path(entry.filename): entry for entry in archive.infolist()}
    for path, entry in sorted(members.items(), key=lambda item: item[0].parts):
        if path.parts and not entry.is_dir() and not any(map(_HIDDEN_NAME.match, path.parts)):
            if entry.flag_bits & 1:
                raise source.create_error("the archive is encrypted; extract it first")
            name, open_stream = f"{source.name}/{path}", partial(archive.open, entry)
            parent = directory.parent if path.parts[0] == directory.name else directory
            member = InputFile(name, parent / path, entry.file_size, open_stream)
            yield member.resolve_codecs(encodings)


def open_zip(source: InputFile, stream: IO[bytes]) -> ZipFile:
    """Open `stream`, the contents of `source`, and check its compression ratio."""
    with wrap_read_errors(source.name):
        archive = ZipFile(stream)
    source.check_decompressed_size(sum(entry.file_size for entry in archive.infolist()))
    return archive


def get_zip_member(source: InputFile, archive: ZipFile, name: str) -> InputFile:
    """Return the member `name` of a zip-based format such as .docx. Errors refer to `source`."""
    size = archive.getinfo(name).file_size
    return InputFile(source.name, source.path, size, partial(archive.open, name))


def _sanitize_member_path(name: str) -> PurePosixPath:
    return PurePosixPath(*(part for part in re.split(r"[/\\]", name) if part != ".."))

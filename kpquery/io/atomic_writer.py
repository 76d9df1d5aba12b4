"""The atomic writer that every user-named output goes through, with all overwrite guards."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from filecmp import cmp
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from kpquery.errors import AlreadyExistsError, InputError


@contextmanager
def open_atomic_writer(
    path: str | Path, protected_paths: Sequence[Path], *, overwrite: bool = False
) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` when the block ends without an error.

    `path` may not be, or be inside, any of `protected_paths` or anything that they link to.
    A non-empty file with different contents is replaced only if `overwrite` is true.
    """
    try:
        target = check_output_path(path, protected_paths)
        with TemporaryDirectory(dir=target.parent, prefix=".kpquery-") as directory:
            with (temporary := Path(directory, "output")).open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                is_lossless = not target.stat().st_size or cmp(temporary, target, shallow=False)
                if not (is_lossless or overwrite):
                    raise AlreadyExistsError(f"output file {path} exists with different contents")
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
    except OSError as error:
        raise InputError(path, f"cannot write the file: {error.strerror or error}") from error


def write_new_file(
    path: str | Path, chunks: Iterable[bytes], protected_paths: Sequence[Path]
) -> None:
    """Write `chunks` to `path`, which must not exist with different contents."""
    with open_atomic_writer(path, protected_paths) as file:
        file.writelines(chunks)


def check_output_path(path: str | Path, protected_paths: Sequence[Path]) -> Path:
    """Return the resolved `path`, or raise `InputError` if writing there would alter a corpus."""
    target = Path(path).expanduser().resolve()
    # Inode numbers also identify hard links and other spellings on case-insensitive file systems.
    ancestors = {_get_file_id(ancestor) for ancestor in (target, *target.parents)}
    if any(_get_file_id(root) in ancestors for root in _iter_link_targets(protected_paths)):
        raise InputError(path, "the output would be part of the corpus; choose another path")
    if target.exists() and not target.is_file():
        raise InputError(path, "cannot write the file: the path is not a regular file")
    return target


def _get_file_id(path: Path) -> tuple[int, int] | Path:
    """Return the device and inode of `path`, or `path` itself if it does not exist."""
    return ((status := path.stat()).st_dev, status.st_ino) if path.exists() else path


def _iter_link_targets(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the resolved `paths`, and recursively the targets of the symlinks below them."""
    pending, visited = list(paths), set()
    while pending:
        if (root := pending.pop().resolve()) not in visited:
            visited.add(root)
            yield root
            links = (entry for entry in root.rglob("*") if entry.info.is_symlink())
            pending += (link for link in links if not link.name.startswith("."))

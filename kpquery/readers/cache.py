"""The on-disk index cache and its invalidation."""

import json
import os
import shutil
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import Stemmer
from filelock import FileLock, Timeout

from kpquery.errors import KpqueryError
from kpquery.index.builder import StoreBuilder
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.readers.corpus_reader import list_named_files, read_corpus
from kpquery.readers.eviction import evict_orphaned_indexes, record_sources
from kpquery.readers.options import ReadOptions
from kpquery.text.languages import Language
from kpquery.util.hashing import compute_digest
from kpquery.util.paths import get_cache_directory

_MANIFEST_FILE = "manifest.json"
_INDEXING_PACKAGES = ("readers", "index", "io", "text", "util")


def open_store(path: Path, options: ReadOptions, job: Job | None = None) -> Store:
    """Open the index of the file or directory `path`, building it if it is missing or stale."""
    job = (job or Job()).to_local()
    language_code = Language.from_option(options.language).code if options.language else None
    options = replace(options, language=language_code)
    signatures = [(name, _stat_file(file)) for name, file in list_named_files(path, options)]
    version = compute_digest(signatures, _hash_indexing_code(), Stemmer.version(), length=24)
    sources = [_resolve_source(path)]
    if options.metadata:
        sources.append(_resolve_source(Path(options.metadata)))
    cache_key = compute_digest(sources, replace(options, metadata=None), length=24)
    directory = get_cache_directory() / cache_key
    try:
        directory.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        evict_orphaned_indexes(directory.parent)
        if store := _open_without_lock(directory / version):
            return store
        with _acquire_lock(directory.with_suffix(".lock"), job):
            if not _matches_manifest(directory / version):
                shutil.rmtree(directory, ignore_errors=True)  # stale, corrupt or incomplete
                directory.mkdir(exist_ok=True, mode=0o700)
                record_sources(directory, sources)
                _build_index(directory / version, path, options, job)
            return Store(directory / version)
    except OSError as error:
        cause = f"cannot write the index of {path} to {directory.parent}: {error.strerror or error}"
        raise KpqueryError(f"{cause}; set KPQUERY_CACHE to another directory") from error


def list_indexing_code() -> list[Path]:
    """Return the package files that determine an index's contents, and so invalidate it."""
    patterns = (*(f"{name}/**/*.py" for name in _INDEXING_PACKAGES), "text/stop_words/*")
    return sorted(file for pattern in patterns for file in Path(__file__).parents[1].glob(pattern))


@cache
def _hash_indexing_code() -> str:
    return sha256(b"".join(map(Path.read_bytes, list_indexing_code()))).hexdigest()


def _resolve_source(path: Path) -> str:
    """Resolve `path`, except a symlink to a file: its name determines format, id and sidecars."""
    return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)


def _open_without_lock(directory: Path) -> Store | None:
    """Open a complete index without importing filelock, which is 4% of a short command.

    `Store` maps every file up front, so the second check detects a concurrent deletion.
    """
    with suppress(OSError):
        if _matches_manifest(directory):
            store = Store(directory)
            return store if _matches_manifest(directory) else None
    return None


def _acquire_lock(lock_file: Path, job: Job) -> AbstractContextManager[object]:
    """Poll `lock_file`, so that `job` can be cancelled while another process builds the index."""
    while True:
        with suppress(Timeout):
            return FileLock(lock_file).acquire(timeout=0.2)
        job.report_progress("Waiting for another kpquery process", 0)


def _build_index(directory: Path, path: Path, options: ReadOptions, job: Job) -> None:
    with TemporaryDirectory(dir=directory.parent, ignore_cleanup_errors=True) as temporary:
        (staging_directory := Path(temporary, directory.name)).mkdir()
        builder = StoreBuilder(staging_directory, str(path), job)
        read_corpus(path, options, builder)
        builder.write_store(Language(options.language) if options.language else None)
        for file in staging_directory.rglob("*.*"):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        (staging_directory / _MANIFEST_FILE).write_text(_compute_manifest(staging_directory))
        staging_directory.rename(directory)


def _matches_manifest(directory: Path) -> bool:
    with suppress(OSError, ValueError):
        return (directory / _MANIFEST_FILE).read_text() == _compute_manifest(directory)
    return False


def _compute_manifest(directory: Path) -> str:
    files = sorted(file for file in directory.rglob("*.*") if file.name != _MANIFEST_FILE)
    return json.dumps([(file.name, _stat_file(file)) for file in files])


def _stat_file(file: Path) -> tuple[int, int, int]:
    """Return size, mtime and ctime. The ctime detects an edit after which mtime was restored."""
    return (status := file.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns

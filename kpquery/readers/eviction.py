"""Eviction of cached indexes whose source no longer exists."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_SOURCES_FILE = "sources.json"
_INDEX_NAME = re.compile(r"[0-9a-f]{24}")
# KPQUERY_CACHE may name a directory that also holds the user's files.
_INDEX_ENTRY_NAME = re.compile(r"[0-9a-f]{24}|tmp\w{8}|sources\.json")


def record_sources(index_directory: Path, sources: list[str]) -> None:
    """Record the absolute paths that the index is built from. The caller holds its lock."""
    (index_directory / _SOURCES_FILE).write_text(json.dumps(sources))


def evict_orphaned_indexes(cache_directory: Path) -> None:
    """Delete each index that has a deleted source or no source record.

    An index that is locked or cannot be deleted is left for a later call.
    """
    for directory in cache_directory.iterdir():
        if not _INDEX_NAME.fullmatch(directory.name):
            continue
        with suppress(OSError):  # includes filelock.Timeout
            if _is_orphaned(directory):
                with FileLock(directory.with_suffix(".lock"), blocking=False):
                    if _is_orphaned(directory):  # another process may have rebuilt it
                        shutil.rmtree(directory)


def _is_orphaned(index_directory: Path) -> bool:
    try:
        for source in json.loads((index_directory / _SOURCES_FILE).read_bytes()):
            Path(source).stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return all(_INDEX_ENTRY_NAME.fullmatch(entry.name) for entry in index_directory.iterdir())
    return False

"""Per-user cache and data directories."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def get_cache_directory() -> Path:
    """Return the directory of the stores, which can be rebuilt from their source files."""
    return Path(os.environ.get("KPQUERY_CACHE") or user_cache_path("kpquery")).expanduser()


def get_data_directory() -> Path:
    """Return the directory of the workspace and the downloaded corpora."""
    return Path(os.environ.get("KPQUERY_HOME") or user_data_path("kpquery")).expanduser()

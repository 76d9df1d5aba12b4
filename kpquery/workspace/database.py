"""Workspace transactions and schema migration.

`schema/N-*.sql` migrate from version N - 1 to N. Released migration files must not change.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from kpquery.errors import InputError
from kpquery.util.paths import get_data_directory

SCHEMA_VERSION = 3
Connection = sqlite3.Connection

_SCHEMA_DIRECTORY = Path(__file__).with_name("schema")
_LOCK_TIMEOUT_SECONDS = 30


def get_database_path() -> Path:
    return get_data_directory() / "workspace.sqlite"


@contextmanager
def open_transaction() -> Iterator[Connection]:
    """Yield a connection with the write lock. Commit on exit, or roll back on an exception."""
    path = get_database_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        with closing(connection):
            connection.execute("PRAGMA foreign_keys = ON")
            # FULL does not sync the directory after deleting the rollback journal, so a power
            # loss could roll back a committed transaction.
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            _migrate_schema(connection, path)
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        cause = f"cannot use the workspace: {error}; KPQUERY_HOME sets its directory"
        raise InputError(path, cause) from error


def read_revision() -> int | None:
    """Return the id of the newest judgement, or None if there is none or the file is unreadable.

    Judgements are append-only, so every change increases it. This takes only a shared lock.
    """
    # Unlike mode=ro, mode=rw recovers a hot journal.
    uri = f"file:{quote(os.fsencode(get_database_path().absolute()))}?mode=rw"
    try:
        with closing(sqlite3.connect(uri, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)) as connection:
            revision: int | None = connection.execute("SELECT max(id) FROM judgement").fetchone()[0]
            return revision
    except sqlite3.Error:  # `open_transaction` reports the cause when judgements are read
        return None


def _migrate_schema(connection: Connection, path: Path) -> None:
    [stored_version] = connection.execute("PRAGMA user_version").fetchone()
    if stored_version > SCHEMA_VERSION:
        raise InputError(path, f"workspace format {stored_version} needs a newer kpquery")
    for version in range(stored_version + 1, SCHEMA_VERSION + 1):
        for migration in sorted(_SCHEMA_DIRECTORY.glob(f"{version}-*.sql")):
            # One statement at a time, since executescript would end the transaction.
            for statement in migration.read_text(encoding="utf-8").split(";\n"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {version}")

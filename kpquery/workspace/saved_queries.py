"""Named queries."""

from kpquery.errors import AlreadyExistsError, KpqueryError, describe_unknown
from kpquery.util.strings import normalize_nfc
from kpquery.workspace.database import open_transaction
from kpquery.workspace.question import (
    COLUMNS,
    PLACEHOLDERS,
    Question,
    deserialize_question,
    escape_surrogates,
    serialize_question,
)


class SavedQueries:
    """Named queries. They are independent of any corpus, so they can be run on all."""

    def all(self) -> dict[str, Question]:
        with open_transaction() as connection:
            rows = connection.execute(f"SELECT name, {COLUMNS} FROM saved_queries ORDER BY name")
            return {name: deserialize_question(row) for name, *row in rows}

    def __getitem__(self, name: str) -> Question:
        if _normalize_name(name) not in (questions := self.all()):
            raise KpqueryError(describe_unknown("saved query", name, questions))
        return questions[_normalize_name(name)]

    def save(self, name: str, question: Question, *, overwrite: bool = False) -> None:
        if not (name := _normalize_name(name)) or not question.query.strip():
            raise KpqueryError(f"name and query must not be empty, got {name=}, {question.query=}")
        with open_transaction() as connection:
            select = f"SELECT {COLUMNS} FROM saved_queries WHERE name = ?"
            row = connection.execute(select, [name]).fetchone()
            if row and row != serialize_question(question) and not overwrite:
                raise AlreadyExistsError(f"query {name!r} already exists: {row[0]}")
            insert = f"REPLACE INTO saved_queries (name, {COLUMNS}) VALUES (?, {PLACEHOLDERS})"
            connection.execute(insert, (name, *serialize_question(question)))

    def delete(self, name: str) -> None:
        self[name]  # raises KpqueryError if `name` is unknown
        with open_transaction() as connection:
            connection.execute("DELETE FROM saved_queries WHERE name = ?", [_normalize_name(name)])


def _normalize_name(name: str) -> str:
    return escape_surrogates(normalize_nfc(name).strip())

"""Storage of blind rating studies and their ratings."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection

from kpquery.util.hashing import compute_digest

RatingKey = tuple[str, int, str]  # (judge, document index, phrase)
Ratings = dict[RatingKey, bool]

_NEXT_USE_COUNTER = "(SELECT coalesce(max(used), 0) + 1 FROM study)"


@dataclass(frozen=True, slots=True)
class StudyDocument:
    """One document of a study, as shown to the judges."""

    fingerprint: str
    name: str
    title: str
    excerpt: str
    keywords: list[str]
    phrase_lists: list[list[str]]  # one list per system

    @property
    def phrases(self) -> list[str]:
        return sorted({phrase for phrases in self.phrase_lists for phrase in phrases})


@dataclass(frozen=True)
class StudyDesign:
    target: str
    seed: int
    signatures: dict[str, str]  # the signature of each system, by label
    handouts: list[StudyDocument]

    @cached_property
    def digest(self) -> str:
        """A machine-independent hash of the target, seed, labels, documents and phrase lists."""
        contents = [[document.fingerprint, document.phrase_lists] for document in self.handouts]
        serialized = json.dumps([self.target, self.seed, list(self.signatures), contents])
        return compute_digest(serialized, length=12)


def list_digests(connection: Connection, version_ids: list[int], target: str) -> list[str]:
    """Return the digests of the studies of `version_ids` and `target`, last used first."""
    rows = connection.execute(
        "SELECT digest, edition FROM study WHERE target = ? ORDER BY used DESC", (target,)
    )
    return [digest for digest, version_id in rows if version_id in version_ids]


def load_design(connection: Connection, digest: str) -> StudyDesign:
    select = "SELECT id, target, seed, runs FROM study WHERE digest = ?"
    [[study_id, target, seed, signatures]] = connection.execute(select, (digest,))
    rows = connection.execute(
        "SELECT fingerprint, name, title, opening, keywords, lists FROM study_document"
        " WHERE study = ? ORDER BY number",
        (study_id,),
    )
    documents = [StudyDocument(*row[:4] + tuple(map(json.loads, row[4:]))) for row in rows]
    return StudyDesign(target, seed, json.loads(signatures), documents)


def save_design(connection: Connection, design: StudyDesign, version_id: int) -> int:
    """Insert `design` if it is new, mark it as the last used, and return its row id."""
    update = f"UPDATE study SET used = {_NEXT_USE_COUNTER}, edition = ? WHERE digest = ?"
    if not connection.execute(update, (version_id, design.digest)).rowcount:
        _insert_design(connection, design, version_id)
    [[study_id]] = connection.execute("SELECT id FROM study WHERE digest = ?", (design.digest,))
    return int(study_id)


def _insert_design(connection: Connection, design: StudyDesign, version_id: int) -> None:
    study_id = connection.execute(
        "INSERT INTO study (edition, target, digest, seed, runs, used)"
        f" VALUES (?, ?, ?, ?, ?, {_NEXT_USE_COUNTER})",
        (version_id, design.target, design.digest, design.seed, json.dumps(design.signatures)),
    ).lastrowid
    insert = "INSERT INTO study_document VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    for index, document in enumerate(design.handouts):
        texts = (document.fingerprint, document.name, document.title, document.excerpt)
        json_values = map(json.dumps, (document.keywords, document.phrase_lists))
        connection.execute(insert, (study_id, index, *texts, *json_values))


def load_ratings(connection: Connection, design: StudyDesign) -> Ratings:
    rows = connection.execute(
        "SELECT judge, document, phrase, relevant FROM rating JOIN study ON study = study.id"
        " WHERE digest = ? ORDER BY rating.id",
        (design.digest,),
    )
    latest = {(judge, index, phrase): is_relevant for judge, index, phrase, is_relevant in rows}
    return {key: bool(value) for key, value in latest.items() if value is not None}


def add_ratings(
    connection: Connection, study_id: int, new_ratings: Iterable[tuple[RatingKey, bool | None]]
) -> None:
    connection.executemany(
        "INSERT INTO rating (study, judge, document, phrase, relevant) VALUES (?, ?, ?, ?, ?)",
        ((study_id, *key, is_relevant) for key, is_relevant in new_ratings),
    )

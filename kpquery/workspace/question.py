"""A query with its options, and their stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.options import Match, Mode, Strategy, Unit

# The column of `history` and `saved_queries` for each `Question` field. Both names are stored.
COLUMN_BY_FIELD = {
    "query": "query", "gold": "gold", "unit": "unit", "match": "matching", "mode": "mode",
    "strategy": "strategy", "where": "subcorpus",
}  # fmt: skip
COLUMNS = ", ".join(COLUMN_BY_FIELD.values())
PLACEHOLDERS = ", ".join("?" for _ in COLUMN_BY_FIELD)
_ENUM_BY_FIELD = {"unit": Unit, "match": Match, "mode": Mode, "strategy": Strategy}


@dataclass(frozen=True, slots=True)
class Question:
    """A query and all the options that determine its score on a corpus."""

    query: str = ""
    gold: str | None = None
    unit: str | None = None
    match: str = Match.EXACT
    mode: str | None = None
    strategy: str = Strategy.LONGEST
    where: str | None = None

    @property
    def evaluation_options(self) -> dict[str, Any]:
        """The options that must be equal for two scores to be comparable."""
        return {"gold": self.gold, "unit": self.unit, "match": self.match, "where": self.where}


def escape_surrogates(text: str) -> str:
    """Escape the surrogates in `text`, which represent undecodable bytes of a file name."""
    return text.encode(errors="backslashreplace").decode()


def serialize_question(question: Question) -> tuple[str, ...]:
    for name, enum_type in _ENUM_BY_FIELD.items():
        if (value := getattr(question, name)) not in (*enum_type, getattr(Question(), name)):
            raise KpqueryError(describe_unknown(name, value, enum_type))
    return tuple(escape_surrogates(getattr(question, name) or "") for name in COLUMN_BY_FIELD)


def deserialize_question(values: Sequence[str]) -> Question:
    pairs = zip(COLUMN_BY_FIELD, values, strict=True)
    return Question(**{name: value for name, value in pairs if value})

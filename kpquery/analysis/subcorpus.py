"""Document filters on metadata, such as `area=Physics & year!="19.."`."""

import numpy as np
import regex

from kpquery.errors import KpqueryError, QueryError, describe_unknown
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import SPLIT_FIELD
from kpquery.query.engine.lexicon import ValueLexicon
from kpquery.query.syntax.modes import escape_pattern
from kpquery.query.syntax.tree import Pattern
from kpquery.util.arrays import BoolArray
from kpquery.util.strings import normalize_nfc
lazy from kpquery.analysis.split import Split

_MAX_SCANNED_DOCUMENTS = 10_000
_MAX_EXAMPLES = 200  # per field
_CONDITION = regex.compile(
    r"""\s*(?P<field>[^=!&"]+?)\s*(?P<negated>!)?==?\s*
    (?: "(?P<pattern>(?:\\.|[^"\\])*)" | (?P<value>[^&"]*?) ) \s*(?:&(?!\s*$)|$)""",
    regex.VERBOSE,
)


def select_documents(store: Store, where: str | None, job: Job) -> BoolArray:
    """Return the mask of documents that satisfy `where`. Only quoted values are patterns."""
    text, offset = normalize_nfc(where or "").rstrip(), 0
    mask = np.ones(len(store.documents), bool)
    try:
        while offset < len(text):
            if not (condition := _CONDITION.match(text, offset)):
                raise QueryError('expected FIELD=VALUE or FIELD="PATTERN", joined by &', offset)
            mask &= _evaluate_condition(store, condition, job) ^ bool(condition["negated"])
            offset = condition.end()
        if not mask.any():
            raise QueryError("no document is in this subcorpus")
    except QueryError as error:
        raise QueryError(error.cause, error.offset, text, "where") from None
    return mask


def get_split(where: str | None) -> str | None:
    """Return the value of the condition `split=VALUE` in `where`."""
    return next((condition["value"] for condition in _find_split_conditions(where or "")), None)


def set_split(where: str | None, split: str | None) -> str | None:
    """Replace the split of `where` with `split`. "" removes it, and None keeps it."""
    if split is None:
        return where
    text = where or ""
    for condition in reversed(_find_split_conditions(text)):
        text = text[: condition.start()] + text[condition.end() :]
    conditions = (text.strip().removesuffix("&").rstrip(), split and f"{SPLIT_FIELD}={split}")
    return " & ".join(filter(None, conditions)) or None


def get_signature_fields(store: Store, where: str | None) -> dict[str, str | None]:
    """Return the fields `where` and `split`. The split includes its default size and seed."""
    conditions = _find_split_conditions(where or "")
    if len(conditions) != 1 or not _names_split(store, conditions[0]):
        return {"where": where}
    split = Split.from_text(store, conditions[0]["value"])
    return {"where": set_split(where, ""), "split": str(split)}


def _find_split_conditions(where: str) -> list[regex.Match[str]]:
    conditions = _CONDITION.finditer(where)
    return [c for c in conditions if c["field"] == SPLIT_FIELD and c["value"] and not c["negated"]]


def _names_split(store: Store, condition: regex.Match[str]) -> bool:
    """Return whether `condition` is on `split`, but not on a value of such a metadata field."""
    if condition["field"] != SPLIT_FIELD or condition["value"] is None:
        return False
    values = store.documents.table.get_column(SPLIT_FIELD, default=None)
    return values is None or condition["value"] not in values


def list_filter_examples(store: Store) -> list[str]:
    table = store.documents.table.head(_MAX_SCANNED_DOCUMENTS)
    return [
        f'{field}="{escape_pattern(value)}"' if regex.search('[&"]', value) else f"{field}={value}"
        for field in store.documents.fields
        for value in table[field].drop_nulls().unique(maintain_order=True).head(_MAX_EXAMPLES)
    ]


def _evaluate_condition(store: Store, condition: regex.Match[str], job: Job) -> BoolArray:
    field, pattern, value = condition.group("field", "pattern", "value")
    if _names_split(store, condition):
        try:
            return Split.from_text(store, value).select_documents(store)
        except KpqueryError as error:
            raise QueryError(str(error), condition.start("value")) from None
    if field not in store.documents.fields:
        cause = describe_unknown("metadata field", field, store.documents.fields)
        raise QueryError(cause, condition.start("field"))
    values = store.documents.table[field].fill_null("")
    if pattern is not None:
        return ValueLexicon(values).match_pattern(
            Pattern(pattern, offset=condition.start("pattern")), job
        )
    if value not in values:
        cause = describe_unknown(field, value, values.unique().sort())
        raise QueryError(cause, condition.start("value"))
    return (values == value).to_numpy()

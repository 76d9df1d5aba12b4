"""Alphabetical sorting of cases by their tokens or their context."""

import numpy as np
import polars as pl

from kpquery.analysis.group_keys import get_token_column, locate_neighbours
from kpquery.annotations.cases import Cases
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.index.attribute import WORD
from kpquery.options import SORT_KEYS
from kpquery.text.normalization import strip_diacritics
from kpquery.util.arrays import BoolArray, IntArray, argsort_rows

_CONTEXT_TOKENS = 3
_MAX_HIT_TOKENS = 12


def argsort_cases(cases: Cases, sort_key: str) -> IntArray:
    """Return the indices that stably sort `cases` by `sort_key`, such as `hit` or `left:lemma`."""
    side, _, attribute = sort_key.partition(":")
    if side not in SORT_KEYS:
        raise KpqueryError(describe_unknown("sort", side, SORT_KEYS))
    column, reverse = get_token_column(cases.store, attribute or WORD), side == "ending"
    if side in ("hit", "ending") and not attribute and (phrases := cases.phrases) is not None:
        return _rank_texts(phrases, reverse).argsort(kind="stable")
    positions, mask = _locate_key_tokens(cases, side)
    ids, is_used = column.get_ids(positions * mask), np.zeros(len(column.lexicon), bool)
    is_used[ids] = True
    ranks = np.zeros(len(is_used), np.uint32)
    ranks[is_used] = _rank_texts(column.lexicon.values.filter(is_used), reverse)
    return argsort_rows(list(ranks.take(ids) * mask))


def _locate_key_tokens(cases: Cases, side: str) -> tuple[IntArray, BoolArray]:
    """Return positions and their validity mask, one row per key token, most significant first."""
    if side in ("left", "right"):
        return locate_neighbours(cases, side, np.arange(1, _CONTEXT_TOKENS + 1)[:, None])
    lengths = cases.spans.lengths
    depths = np.arange(min(int(lengths.max(initial=1)), _MAX_HIT_TOKENS))[:, None]
    return (cases.starts + depths if side == "hit" else cases.ends - 1 - depths), depths < lengths


def _rank_texts(texts: pl.Series, reverse: bool) -> IntArray:
    """Return case-insensitive alphabetical ranks from 1. Diacritics only break ties."""
    lowercase = (texts.str.reverse() if reverse else texts).str.to_lowercase()
    return (strip_diacritics(lowercase) + "\0" + lowercase).rank("dense").to_numpy()

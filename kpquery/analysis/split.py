"""Held-out splits: the corpus's own train, dev and test parts, or a seeded split of documents."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from zlib import crc32

import numpy as np
import polars as pl
import regex

from kpquery.errors import KpqueryError
from kpquery.index.store import Store
from kpquery.options import DEFAULT_SEED, SPLIT_FIELD
from kpquery.readers.metadata import FILE
from kpquery.util.arrays import BoolArray
from kpquery.util.sampling import draw_sort_keys, select_lowest

TRAIN, DEV, TEST = PARTS = ("train", "dev", "test")
DEFAULT_TEST_PERCENT = 20

_PART_BY_NAME = {
    **dict.fromkeys((TRAIN, "training"), TRAIN),
    **dict.fromkeys((DEV, "devel", "development", "val", "valid", "validation", "testa"), DEV),
    **dict.fromkeys((TEST, "testing", "testb"), TEST),  # testa and testb are CoNLL-2003's names
}
_SPLIT = regex.compile(r"([a-z]+)(?::([0-9]{1,2})%(?::([0-9]{1,18}))?)?")


@dataclass(frozen=True, slots=True)
class Split:
    """One part of a split, written `PART`, `PART:PERCENT%` or `PART:PERCENT%:SEED`."""

    part: str
    test_percent: int | None = None  # None selects the corpus's own parts
    seed: int = DEFAULT_SEED

    @classmethod
    def from_text(cls, store: Store, text: str) -> Split:
        """Parse `text`. In a corpus without parts, a bare name selects the default seeded split."""
        if not (match := _SPLIT.fullmatch(text.lower())) or match[1] not in _PART_BY_NAME:
            forms = "train, dev or test, or a seeded split such as dev:20% or test:20%:SEED"
            raise KpqueryError(f"split must be {forms}, got {text!r}")
        part = _PART_BY_NAME[match[1]]
        if match[2] is None:
            return cls(part, None if list_own_parts(store) else DEFAULT_TEST_PERCENT)
        return cls(part, int(match[2]), int(match[3] or DEFAULT_SEED))

    def __str__(self) -> str:
        if self.test_percent is None:
            return self.part
        return f"{self.part}:{self.test_percent}%:{self.seed}"

    def select_documents(self, store: Store) -> BoolArray:
        if self.test_percent is None:
            if self.part not in (parts := list_own_parts(store)):
                cause = f"the corpus has no {self.part} part, only {' and '.join(parts)}"
                raise KpqueryError(f"{cause}; dev:20% and test:20% split its documents by a seed")
            return (_get_own_parts(store) == self.part).fill_null(False).to_numpy()
        if self.part == TRAIN:
            raise KpqueryError("a seeded split has the parts dev and test, got train")
        is_test = _draw_test_documents(store, self.test_percent, self.seed)
        return is_test if self.part == TEST else ~is_test


def list_own_parts(store: Store) -> list[str]:
    """Return the parts that the corpus's paths, or its metadata field `split`, define."""
    parts = _get_own_parts(store)
    # In a collection of texts, a few names may contain a word such as "test" by chance.
    return [part for part in PARTS if part in parts] if 2 * parts.count() > len(parts) else []


def _get_own_parts(store: Store) -> pl.Series:
    """Return the part of each document, or null."""

    def compute_parts() -> pl.Series:
        table = store.documents.table
        names = table[SPLIT_FIELD if SPLIT_FIELD in table.columns else FILE].fill_null("")
        parts = {name: _parse_part(name) for name in names.unique()}
        return names.replace_strict(parts, return_dtype=pl.String)

    return store.get_or_compute(Split, compute_parts)


def _parse_part(path: str) -> str | None:
    """Return the part that a directory of `path` is named after, else the last word naming one."""
    directories = PurePosixPath(path.lower()).parent.parts
    words = regex.findall(r"\p{L}+", path.lower())
    return next(filter(None, map(_PART_BY_NAME.get, (*directories, *reversed(words)))), None)


def _draw_test_documents(store: Store, percent: int, seed: int) -> BoolArray:
    """Rank the documents by a hash of their ids, so that the order of the files has no effect."""
    count = len(store.documents)
    if count < 2 or not percent:
        cause = "a seeded split needs >= 2 documents and a test part of >= 1%"
        raise KpqueryError(f"{cause}, got documents={count}, percent={percent}")

    def draw_mask() -> BoolArray:
        ids = store.documents.table["id"].fill_null("").cast(pl.Binary)
        sort_keys = draw_sort_keys(seed, "split", np.fromiter(map(crc32, ids), np.int64, count))
        mask = np.zeros(count, bool)
        mask[select_lowest(sort_keys, min(max(count * percent // 100, 1), count - 1))] = True
        return mask

    return store.get_or_compute((Split, percent, seed), draw_mask)

"""Parsing of keyphrase lists from sidecar files and table cells."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from kpquery.index.regions import KEYPHRASES
from kpquery.io.input_file import InputFile
from kpquery.io.list_cells import parse_list_cell
from kpquery.readers.companions import SUBJECT_LINE

_SEPARATORS = re.compile(r"[;；|\n]|\s[·•]\s")
_COMMAS = re.compile(r"[,，、](?![^()]{0,100}\))(?![0-9])")
_MIN_COMMA_PHRASES = 3  # two may be one inverted name, such as "Korea, South"


def read_keyphrases(source: InputFile) -> list[str]:
    text = source.read_text()
    if source.suffix in (".uncontr", ".contr"):  # Inspec wraps its lines inside phrases
        return strip_phrases(re.sub(r"\s+", " ", text).split(";"))
    lines = strip_phrases(text.split("\n"))
    subjects = [match for line in lines if (match := SUBJECT_LINE.fullmatch(line))]
    if len(subjects) == len(lines):  # Annif's URIs with labels
        return strip_phrases(match["label"] or match["uri"] for match in subjects)
    if len(lines) == 1:
        cell = lines[0].replace("\t", ";")
        return CellParser([cell], Counter()).parse_cell(cell) or []
    return lines


class CellParser:
    """Splits the cells of a keyphrase column, using the separators in a `sample` of its cells."""

    def __init__(self, sample: Iterable[object], note_counts: Counter[str]) -> None:
        cells = [c for c in sample if isinstance(c, str) and _SEPARATORS.search(c.strip())]
        self._is_comma_separated = not cells
        self._has_commas_in_phrases = any(map(_COMMAS.search, cells))
        self._note_counts = note_counts

    def parse_cell(self, cell: str) -> list[str] | None:
        """Return the keyphrases in `cell`: None (unannotated) if it is blank, [] for `[]`."""
        if not (cell := cell.strip()):
            return None
        if (items := parse_list_cell(cell)) is not None:
            return strip_phrases(str(item) for item in items if item is not None)
        if _SEPARATORS.search(cell):
            return strip_phrases(_SEPARATORS.split(cell))
        phrases = strip_phrases(_COMMAS.split(cell))
        if self._is_comma_separated or len(phrases) < 2:
            return phrases
        is_list = len(phrases) >= _MIN_COMMA_PHRASES and not self._has_commas_in_phrases
        action = "split at commas" if is_list else "with commas kept as one keyphrase"
        self._note_counts[f"keyphrase lists {action}; the others use another separator"] += 1
        return phrases if is_list else [cell]


def create_column(phrase_lists: list[list[str] | None]) -> pl.Series:
    return pl.Series(KEYPHRASES, phrase_lists, pl.List(pl.String))


def strip_phrases(phrases: Iterable[str]) -> list[str]:
    return [phrase for text in phrases if (phrase := text.replace("\ufeff", "").strip())]

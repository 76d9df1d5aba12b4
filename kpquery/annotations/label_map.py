"""Mapping files, which rename or merge labels."""

import csv
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import yaml

from kpquery.errors import InputError
from kpquery.io.input_file import read_text
from kpquery.util.hashing import compute_digest
from kpquery.util.strings import normalize_nfc

type LabelMapSource = str | Path | Mapping[str, Any]

_SIDES = ("gold", "predictions")
_ARROWS = ("->", "=>", "→", "=")


@dataclass(frozen=True, slots=True)
class LabelMap:
    """The new name of each renamed label, on each side."""

    gold: dict[str, str] = field(default_factory=dict)
    predictions: dict[str, str] = field(default_factory=dict)

    @property
    def digest(self) -> str | None:
        pairs = [sorted(side.items()) for side in (self.gold, self.predictions)]
        return compute_digest(pairs, length=8) if any(pairs) else None

    def list_unmatched_labels(self, labels: Iterable[str]) -> list[str]:
        """Return the old labels if none is in `labels`, and else those that are misspelled.

        A map may cover a whole tag set, so a label that merely does not occur is not reported.
        """
        known, old = set(labels), sorted({*self.gold, *self.predictions})
        if known.isdisjoint(old):
            return old
        keys = set(map(_fold_label, known)) - {""}
        return [label for label in old if label not in known and _fold_label(label) in keys]


def load_label_map(source: LabelMapSource | None) -> LabelMap:
    """Read a file or a mapping. Its `gold` and `predictions` tables apply to one side only."""
    if source is None:
        return LabelMap()
    name = "label_map" if isinstance(source, Mapping) else source
    entries = dict(source) if isinstance(source, Mapping) else _read_file(Path(source).expanduser())
    tables: list[dict[str, Any]] = [
        entries.pop(side) if isinstance(entries.get(side), dict) else {} for side in _SIDES
    ]
    sides = [entries | table for table in tables]
    for old, new in (pair for side in sides for pair in side.items()):
        if not (isinstance(old, str) and isinstance(new, str) and new):
            raise InputError(name, f"{old!r} must map to a label, or to O to remove its spans")
    if not any(sides):
        raise InputError(name, "no label is mapped")
    return LabelMap(*map(_normalize_entries, sides))


def _normalize_entries(entries: dict[str, str]) -> dict[str, str]:
    """Return `entries` in NFC. An entry for the tag `B-X` also renames the span label `X`."""
    pairs = [(normalize_nfc(old), normalize_nfc(new)) for old, new in entries.items()]
    spans = {old[2:]: new.removeprefix("B-") for old, new in pairs if old.startswith("B-")}
    return spans | dict(pairs)


def _fold_label(label: str) -> str:
    return re.sub(r"""[,:;"']""", "", label.casefold())


def _read_file(path: Path) -> dict[str, Any]:
    text, suffix = read_text(path), path.suffix.lower()
    try:
        match suffix:
            case ".toml":
                entries = tomllib.loads(text)
            case ".json":
                entries = json.loads(text)
            case ".yaml" | ".yml":  # `BaseLoader` reads labels such as NO and 1 as strings
                entries = yaml.load(text, yaml.BaseLoader)
            case _:
                return _parse_lines(text, path)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(path, f"not {suffix[1:].upper()}: {error}") from None
    if not isinstance(entries, dict):
        raise InputError(path, 'expected an object such as {"PERSON": "PER"}')
    return entries


def _parse_lines(text: str, path: Path) -> dict[str, Any]:
    entries: dict[str, str] = {}
    for number, cells in _iter_rows(text, is_csv=path.suffix.lower() == ".csv"):
        if len(cells) == 3 and cells[1] in _ARROWS:
            del cells[1]
        if len(cells) != 2:
            raise InputError(path, f"expected an old and a new label, got {cells}", number)
        if entries.setdefault(cells[0], cells[1]) != cells[1]:
            raise InputError(path, f"{cells[0]!r} is mapped twice", number)
    return entries


def _iter_rows(text: str, is_csv: bool) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if is_csv:
            cells = next(csv.reader([line], delimiter="," if "," in line else ";"), [])
        else:
            cells = line.split("\t" if "\t" in line.strip() else None)
        cells = [cell.strip() for cell in cells if cell.strip()]
        is_tag = len(cells) == 2 and cells[0] == "#" and (is_csv or "\t" in line)  # a Penn tag
        if cells and (is_tag or not cells[0].startswith("#")):
            yield number, cells

"""Naming the tag columns of several files, so that a layer has the same meaning in all of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.regions import END, LABEL, MAIN_LAYER, START
from kpquery.readers import tags
from kpquery.readers.formats.tagged.column_layout import CHUNK_LAYER, ColumnLayout
from kpquery.util.arrays import EMPTY_INTS

_CHUNK_LABELS = frozenset({"NP", "VP", "PP", "ADJP", "ADVP", "SBAR"})  # most frequent in CoNLL-2000
_ENTITY_LABEL = re.compile("PER|LOC|ORG|GPE|OTH|MISC", re.IGNORECASE)
_MAX_SAMPLED_FILES = 100


def align_layers(layouts: list[ColumnLayout]) -> list[ColumnLayout]:
    """Rename the last tag column of a file where its labels are those of another layer.

    Each file's last tag column is `entity` by default, which is wrong if it lacks entity tags.
    """
    layouts = _merge_nested_columns(layouts)
    all_labels = list(map(_get_labels_by_layer, layouts))
    reference = max(all_labels, key=lambda layers: (len(layers), not _has_main_chunks(layers)))
    if MAIN_LAYER in reference and not _has_main_chunks(reference):
        reference = reference | {CHUNK_LAYER: reference.get(CHUNK_LAYER, set()) | _CHUNK_LABELS}

    def align_layout(layout: ColumnLayout, labels_by_layer: dict[str, set[str]]) -> ColumnLayout:
        if not (labels := labels_by_layer.get(MAIN_LAYER)):
            return layout
        candidates = [MAIN_LAYER, *(name for name in reference if name not in layout.names)]
        layer = max(candidates, key=lambda name: len(labels & reference.get(name, set())))
        if 2 * len(labels & reference.get(layer, set())) <= len(labels):
            return layout
        names = tuple(layer if name == MAIN_LAYER else name for name in layout.names)
        if names == (WORD, "column2", CHUNK_LAYER):
            names = (WORD, "pos", CHUNK_LAYER)
        return replace(layout, names=names)

    return list(map(align_layout, layouts, all_labels, strict=True))


def _get_labels_by_layer(layout: ColumnLayout) -> dict[str, set[str]]:
    labels: dict[str, set[str]] = {}
    for index in (index for index in layout.layers if index < len(layout.sample.columns)):
        prefixed = filter(tags.PREFIXED.match, set(layout.sample.columns[index]))
        labels.setdefault(layout.names[index], set()).update(tag[2:] for tag in prefixed)
    return labels


def _has_main_chunks(labels_by_layer: dict[str, set[str]]) -> bool:
    return _are_chunk_labels(labels_by_layer.get(MAIN_LAYER, set()))


def _are_chunk_labels(labels: set[str]) -> bool:
    return 2 * len(labels & _CHUNK_LABELS) > len(labels)


def _merge_nested_columns(layouts: list[ColumnLayout]) -> list[ColumnLayout]:
    """Assign unnamed tag columns to one layer if they are its nesting levels, as in GermEval."""
    groups = defaultdict(list)
    for layout in layouts:
        if len(layout.layers) > 1 and not layout.is_named:
            groups[layout.layers].append(layout)
    nested = {key for key, group in groups.items() if _are_levels(group[:_MAX_SAMPLED_FILES])}
    return [
        _merge_layers(layout) if layout.layers in nested and not layout.is_named else layout
        for layout in layouts
    ]


def _merge_layers(layout: ColumnLayout) -> ColumnLayout:
    return layout.rename_layers(dict.fromkeys(layout.layers, MAIN_LAYER))


def _are_levels(layouts: Sequence[ColumnLayout]) -> bool:
    """Return whether the later tag columns only add spans inside or around those of the first.

    Two annotators, or gold and predictions, agree on many spans; chunks have other labels.
    """
    first, *others = (_decode_sample(layouts, index) for index in layouts[0].layers)
    later = pl.concat(others)
    labels, later_labels = set(first[LABEL]), set(later[LABEL])
    if not labels or _are_chunk_labels(labels):
        return False
    are_entities = all(map(_ENTITY_LABEL.match, labels | later_labels))
    if later.is_empty():  # unlike entities, chunks cover most tokens
        token_count = sum(len(layout.sample.columns[0]) for layout in layouts)
        return are_entities or 2 * int((first[END] - first[START]).sum()) < token_count
    overlaps = first[END].to_numpy().searchsorted(later[START], "right")
    is_overlapping = overlaps < first[START].to_numpy().searchsorted(later[END])
    shared_count = len(later.join(first, [START, END, LABEL], "semi"))
    is_nested = 10 * is_overlapping.sum() >= 9 * len(later) and 10 * shared_count <= len(later)
    return bool(is_nested and (are_entities or 2 * len(labels & later_labels) >= len(later_labels)))


def _decode_sample(layouts: Sequence[ColumnLayout], index: int) -> pl.DataFrame:
    cells = [cell for layout in layouts for cell in layout.sample.columns[index]]
    return tags.decode_spans(pl.Series(cells), np.arange(len(cells)), EMPTY_INTS)

"""Preselection of new rules and exclusions by their estimated token-level F-score gain."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from kpquery.analysis.group_keys import get_token_column
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.index.attribute import WORD
from kpquery.query.syntax.modes import escape_pattern
from kpquery.suggestions.edits import AttributeTest
from kpquery.suggestions.screening import EditScreener, EditTemplate, QueryEdit
from kpquery.util.arrays import BoolArray

_MAX_ANCHORS = 2  # for each attribute
_MIN_ANCHOR_FRACTION = 0.1  # of the errors
_POSITION_NAMES = {0: "", -1: "after", 1: "before", -2: "two tokens after"}


class RuleScreener(EditScreener):
    """Proposes rules for one token, with a test of itself or of a neighbour.

    An anchor, which is a value that many of the errors have, may restrict that token.
    """

    def propose_rules(
        self, predicted: SpanAnnotations, is_addition: bool, max_count: int
    ) -> list[QueryEdit]:
        hits = self._compute_mask(predicted.find_spans)
        counts, affected = self._count_cells(hits), hits ^ is_addition
        errors = affected & (self._gold_mask == is_addition)
        anchors: list[tuple[AttributeTest | None, BoolArray]] = [(None, affected)]
        anchors += [(test, affected & mask) for test, mask in self._iter_anchors(errors)]
        templates = [
            EditTemplate(
                is_addition,
                mask,
                partial(_format_query, anchor, distance),
                _format_description(anchor, distance),
                distance=distance,
            )
            for (anchor, mask), distance in product(anchors, _POSITION_NAMES)
        ]
        pairs = product(templates, self.attributes)
        candidates = [item for pair in pairs for item in self._iter_candidates(*pair, counts)]
        return self._select_distinct(candidates, max_count)

    def _iter_anchors(self, errors: BoolArray) -> Iterator[tuple[AttributeTest, BoolArray]]:
        for name in self.attributes:
            column = get_token_column(self.store, name)
            ids = column.attribute.ids.take(self.positions)
            counts = np.bincount(ids[errors])
            for value_id in np.argsort(-counts, kind="stable")[:_MAX_ANCHORS].tolist():
                value = column.lexicon.values[value_id]
                if value and counts[value_id] >= max(_MIN_ANCHOR_FRACTION * errors.sum(), 2):
                    yield AttributeTest(name, escape_pattern(value)), ids == value_id


def _format_query(anchor: AttributeTest | None, distance: int, test: AttributeTest) -> str:
    query = test.to_target_query(distance, anchor.to_cql() if anchor else "")
    return query if distance else query.removeprefix("@")


def _format_description(anchor: AttributeTest | None, distance: int) -> str:
    """Return a format string with one field for the trait."""
    words = [_POSITION_NAMES[distance], "{}"] if distance else ["{}"]
    if anchor:
        value = anchor.pattern.replace("{", "{{").replace("}", "}}")
        value = value if anchor.attribute == WORD else f"{anchor.attribute} {value}"
        words = [value, *words] if distance else [value, "with", *words]
    return " ".join(words)

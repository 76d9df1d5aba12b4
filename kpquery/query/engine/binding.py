"""Bind a syntax tree to a store: resolve its names and evaluate its patterns on the lexicons."""

import operator
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from math import inf
from typing import Any

import numpy as np
import polars as pl

from kpquery.errors import QueryError
from kpquery.index.regions import DOCUMENT
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.query.engine import columns, filters
from kpquery.query.engine.columns import Column, FieldColumn, TokenColumn, get_regions
from kpquery.query.engine.filters import TokenFilter
from kpquery.query.engine.lexicon import ScanLimitError, ValueLexicon
from kpquery.query.engine.patterns import compile_pattern
from kpquery.query.engine.region_filters import SameRegionFilter, WindowFilter
from kpquery.query.engine.region_set import RegionSet, get_region_set
from kpquery.query.engine.value_filters import (
    DeferredValueFilter,
    EqualityFilter,
    EqualityOperand,
    TokenValueFilter,
)
from kpquery.query.syntax import tree
from kpquery.query.syntax.tree import CURRENT, MATCH, And, Condition, Name, Not, Or
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray
lazy from kpquery.query.engine.phrases import PhraseMatcher
lazy from kpquery.query.engine.text_matcher import TextMatcher

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class CompiledCondition:
    """A condition, split into conjuncts that read one token and those that read other labels."""

    token_filter: TokenFilter
    label_filter: TokenFilter | None


class Binding:
    """The compiled form of each leaf of `query` for `store`, keyed by the node's `id`.

    A pattern that would scan over `max_scanned` values is deferred: it tests only the values that
    candidates have, and its cardinality is unknown.
    """

    def __init__(self, store: Store, query: tree.Node, job: Job, max_scanned: float = inf) -> None:
        self.store, self._job, self._max_scanned = store, job, max_scanned
        self.has_deferred_patterns = False
        self.conditions: dict[int, CompiledCondition] = {}  # of Token and Constrained nodes
        self.regions: dict[int, RegionSet] = {}
        self.cut_hits: dict[int, Spans] = {}  # which the matcher fills in
        self.documents = get_region_set(store, Name(DOCUMENT))
        self.nodes = list(tree.iter_descendants(query))
        self.matchers: dict[int, PhraseMatcher | TextMatcher] = {}
        self._condition_cache: dict[tuple[Condition, str], CompiledCondition] = {}
        for node in self.nodes:
            match node:
                case tree.Token(condition):
                    self.conditions[id(node)] = self._compile_condition(condition, CURRENT)
                case tree.Constrained(_, condition):
                    self.conditions[id(node)] = self._compile_condition(condition, MATCH)
                case tree.Region():
                    self.regions[id(node)] = self._select_regions(node)
                case tree.PhraseSearch(phrases):
                    self.matchers[id(node)] = PhraseMatcher(store, list(phrases))
                case tree.TextSearch(pattern):
                    self.matchers[id(node)] = TextMatcher(store, pattern)
        self._job = Job()  # cancelling the compilation's `job` must not affect later searches

    def _compile_condition(self, condition: Condition, label: str) -> CompiledCondition:
        if (condition, label) not in self._condition_cache:
            conjuncts = tree.list_conjuncts(condition)
            local = tuple(item for item in conjuncts if tree.get_used_labels(item) <= {label})
            relational = tuple(item for item in conjuncts if item not in local)
            self._condition_cache[condition, label] = CompiledCondition(
                self._build_filter(And(local), {label: CURRENT}),
                self._build_filter(And(relational), {}) if relational else None,
            )
        return self._condition_cache[condition, label]

    def _build_filter(self, condition: Condition, aliases: dict[str, str]) -> TokenFilter:
        """Return the filter for `condition`, with its labels renamed by `aliases`."""
        if reference := self._find_single_reference(condition):
            column = columns.get_column(self.store, reference.attribute)
            label = aliases.get(reference.label, reference.label)
            token_filter = self._build_value_filter(condition, column)
            return token_filter if label == CURRENT else filters.LabelledFilter(label, token_filter)
        match condition:
            case Not(item):
                return filters.NotFilter(self._build_filter(item, aliases))
            case And() | Or():
                groups = self._group_operands(condition)
                operands = [self._build_filter(group, aliases) for group in groups]
                if isinstance(condition, And):
                    return filters.intersect_filters(operands)
                return filters.unite_filters(operands)
            case tree.AttributeEquality():
                return self._build_equality(condition, aliases)
            case tree.LabelIsBound(name):
                return filters.LabelledFilter(aliases.get(name.text, name.text), filters.ANY_TOKEN)
            case tree.AtBoundary(name, is_first) if MATCH not in aliases:
                regions = get_region_set(self.store, name)
                return regions.starts if is_first else regions.last_tokens
            case tree.Proximity(other, Name() as name):
                regions, neighbor = get_region_set(self.store, name), self._build_filter(other, {})
                return SameRegionFilter(neighbor, regions.outermost, regions.mean_length)
            case tree.Proximity(other, tuple() as distances):
                return WindowFilter(
                    self._build_filter(other, {}), distances, self.documents.segments
                )
        raise QueryError("lbound and rbound test a token, so they are valid only inside [ ]")

    def _build_value_filter(self, condition: Condition, column: Column) -> TokenFilter:
        if isinstance(column, FieldColumn):
            value_mask = self._match_values(condition, lambda _: column)
            return self._create_region_set(column.spans[value_mask[:-1]]).segments
        predicates = [
            n.predicate for n in tree.iter_descendants(condition) if isinstance(n, tree.ValueTest)
        ]
        patterns = [predicate for predicate in predicates if isinstance(predicate, tree.Pattern)]
        max_scanned = self._max_scanned if patterns == predicates else inf
        with suppress(ScanLimitError):
            return TokenValueFilter(
                column.attribute, self._match_values(condition, lambda _: column, max_scanned)
            )
        for pattern in patterns:  # report a syntax error even if no candidate reaches the pattern
            compile_pattern(pattern)

        def test_ids(ids: IntArray) -> BoolArray:
            subset = replace(column, lexicon=ValueLexicon(column.lexicon.values.gather(ids)))
            return self._match_values(condition, lambda _: subset)

        self.has_deferred_patterns = True
        return DeferredValueFilter(column.attribute, test_ids)

    def _find_single_reference(self, condition: Condition) -> tree.Reference | None:
        """Return the only reference in `condition`, if its lexicon suffices to evaluate it."""
        if isinstance(condition, tree.ValueTest):
            return condition.reference
        if not isinstance(condition, Not | And | Or):
            return None
        items = (condition.item,) if isinstance(condition, Not) else condition.items
        references = {self._find_single_reference(item) for item in items}
        reference = references.pop() if len(references) == 1 else None
        if reference and reference.label == CURRENT:  # any other label may be unbound
            column = columns.get_column(self.store, reference.attribute)
            return reference if isinstance(column, TokenColumn) else None
        return None

    def _group_operands(self, condition: And | Or) -> list[Condition]:
        """Merge the operands of `condition` that test one attribute, so that it is scanned once."""
        combine = type(condition)
        groups: dict[object, list[Condition]] = defaultdict(list)
        for index, item in enumerate(condition.items):
            groups[self._find_single_reference(combine((item,))) or index].append(item)
        return [combine(tuple(group)) if group[1:] else group[0] for group in groups.values()]

    def _match_values(
        self, condition: Condition, resolve: Callable[[Name], Column], max_scanned: float = inf
    ) -> BoolArray:
        """Return the mask of lexicon values that satisfy `condition`, which has only ValueTests."""
        self._job.check_cancelled()
        match condition:
            case tree.ValueTest(reference, predicate, negated):
                mask = self._apply_predicate(resolve(reference.attribute), predicate, max_scanned)
                return ~mask if negated else mask
            case Not(item):
                return ~self._match_values(item, resolve, max_scanned)
            case And(items) | Or(items):
                combine = operator.and_ if isinstance(condition, And) else operator.or_
                return reduce(combine, (self._match_values(i, resolve, max_scanned) for i in items))
        raise QueryError('expected tests of fields in the tag, such as id="…"')

    def _apply_predicate(
        self, column: Column, predicate: tree.Predicate, max_scanned: float
    ) -> BoolArray:
        if isinstance(predicate, tree.Pattern):
            return column.lexicon.match_pattern(predicate, self._job, max_scanned)
        if isinstance(predicate, tree.WordList):
            return column.lexicon.match_word_list(predicate)
        if predicate.function == "int":
            numbers = column.lexicon.values.str.strip_chars().cast(pl.Int64, strict=False)
        elif column.lexicon.is_sorted:
            return np.asarray(_OPERATORS[predicate.operator](column.counts, predicate.number))
        else:
            _, codes = encode_strings(column.lexicon.values)
            numbers = pl.Series(np.bincount(codes, column.counts).take(codes))
        value_mask: pl.Series = _OPERATORS[predicate.operator](numbers, predicate.number)
        return value_mask.fill_null(False).to_numpy()

    def _build_equality(self, test: tree.AttributeEquality, aliases: dict[str, str]) -> TokenFilter:
        def build_operand(reference: tree.Reference) -> EqualityOperand:
            column = columns.get_column(self.store, reference.attribute)
            return EqualityOperand(column, aliases.get(reference.label, reference.label))

        left = build_operand(test.left)
        try:
            right = build_operand(test.right)
        except QueryError as error:
            if test.right.label != CURRENT:
                raise
            name, value = test.left.attribute, test.right.attribute
            example = f'[{name.text}{"!=" if test.negated else "="}"{value.text}"]'
            cause = f"a value needs quotes, as in {example}; {error.cause}"
            raise QueryError(cause, value.offset) from None
        if left.column is not right.column or not left.column.lexicon.is_sorted:
            key = EqualityOperand, left.column, right.column
            codes = self.store.get_or_compute(
                key, lambda: _share_encoding(left.column, right.column)
            )
            left, right = replace(left, codes=codes[0]), replace(right, codes=codes[1])
        return EqualityFilter((left, right), test.negated)

    def _create_region_set(self, spans: Spans) -> RegionSet:
        return RegionSet(spans, self.store.token_count)

    def _select_regions(self, region: tree.Region) -> RegionSet:
        name, field = region.structure, None
        if name.text not in columns.list_structure_names(self.store):
            structure, field = columns.map_field_names(self.store).get(name.text, (name.text, None))
            name = Name(structure, name.offset)
        all_regions = get_region_set(self.store, name)

        def resolve_field(attribute: Name) -> FieldColumn:
            return columns.get_field_column(self.store, name, Name(field) if field else attribute)

        if region.condition == tree.ALWAYS_TRUE:
            return all_regions
        mask = self._match_values(region.condition, resolve_field)[:-1]
        return self._create_region_set(get_regions(self.store, name).spans[mask])


def _share_encoding(left: Column, right: Column) -> tuple[IntArray | None, IntArray | None]:
    """Return for each column a map from its ids to codes that are equal for equal values."""
    _, codes = encode_strings(pl.concat([left.lexicon.values, right.lexicon.values]))
    left_codes, right_codes = np.split(codes, [len(left.lexicon)])
    if not right.lexicon.is_sorted:
        return left_codes, right_codes
    right_id_by_code = np.full(len(codes), len(right_codes), np.uint32)
    right_id_by_code[right_codes] = np.arange(len(right_codes))
    return right_id_by_code.take(left_codes), None

"""Preselection of query edits by their estimated token-level F-score gain."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from kpquery.analysis.group_keys import get_token_column
from kpquery.annotations.gold import Gold
from kpquery.annotations.query import Query
from kpquery.errors import KpqueryError
from kpquery.index.attribute import WORD
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.suggestions.edits import AttributeTest, EditableQuery, TokenSlot
from kpquery.suggestions.traits import TraitGroup, build_trait_groups
from kpquery.util.arrays import BoolArray, FloatArray, IntArray, isin_sorted

_MIN_CORRECTED_TOKENS = 2  # an edit that corrects only one token overfits
_MAX_OVERLAP = 0.7  # fraction of an edit's corrected tokens that a better edit may also correct
_MAX_TRAITS_PER_GROUP = 12
_MAX_TRAITS_PER_EDIT = 3
_MIN_GAIN_RATIO = 1 / 3  # of each trait in an edit to the edit's best trait
_MAX_SELECTIVITY = 0.5  # a condition is selective if it matches a smaller fraction of the tokens


def compute_f_score(tp: Any, fp: Any, fn: Any, beta: float) -> Any:
    """Return F-beta for scalar or array counts. `beta` is the weight of recall over precision."""
    weight = beta**2
    return (1 + weight) * tp / np.maximum((1 + weight) * tp + weight * fn + fp, 1e-9)


@dataclass(frozen=True, slots=True)
class QueryEdit:
    description: str
    query: str


@dataclass(frozen=True, slots=True)
class EditTemplate:
    """A query edit whose trait is not yet chosen."""

    is_addition: bool
    mask: BoolArray  # the tokens that the edit can affect
    apply_test: Callable[[AttributeTest], str]
    description: str  # format string with one field for the trait
    slot_label: str = ""  # identifies the edited slot of a multi-token query
    distance: int = 0  # from the affected token to the tested token


@dataclass(frozen=True, slots=True)
class _CandidateEdit:
    gain: float
    create_edit: Callable[[], QueryEdit]
    find_corrected: Callable[[], IntArray]
    kind: tuple[bool, str]  # edits of different kinds change different hits, so never overlap


@dataclass(eq=False)
class EditScreener:
    """Ranks edits on the tokens at `positions`, which must exclude the held-out text."""

    store: Store
    positions: IntArray
    gold: Gold
    attributes: list[str]
    beta: float
    compile_query: Callable[[str], Query]
    job: Job
    _gold_mask: BoolArray = field(init=False)

    def __post_init__(self) -> None:
        self._gold_mask = self._compute_mask(self.gold.find_spans)

    def propose_edits(self, query: EditableQuery, max_count: int) -> list[QueryEdit]:
        """Return up to `max_count` edits of `query` by descending gain, without near-duplicates."""
        hits = self._match_query(query.pattern + query.clauses)
        counts = self._count_cells(hits)
        pairs = product(self._iter_templates(query, hits), self.attributes)
        candidates = [item for pair in pairs for item in self._iter_candidates(*pair, counts)]
        candidates += self._exclude_sentence_starts(query, hits, counts)
        return self._select_distinct(candidates, max_count)

    def _count_cells(self, hits: BoolArray) -> list[int]:
        gold = self._gold_mask
        return [int(mask.sum()) for mask in (hits & gold, hits & ~gold, gold & ~hits)]

    def _select_distinct(self, candidates: list[_CandidateEdit], max_count: int) -> list[QueryEdit]:
        selected: list[tuple[_CandidateEdit, IntArray]] = []
        for candidate in sorted(candidates, key=lambda candidate: -candidate.gain):
            if len(selected) == max_count:
                break
            corrected = candidate.find_corrected()
            same_kind = (positions for other, positions in selected if other.kind == candidate.kind)
            if all(isin_sorted(corrected, other).mean() <= _MAX_OVERLAP for other in same_kind):
                selected.append((candidate, corrected))
        return [candidate.create_edit() for candidate, _ in selected]

    def _iter_templates(self, query: EditableQuery, hits: BoolArray) -> Iterator[EditTemplate]:
        slots, is_single = query.slots, len(query.slots) == 1
        masks = [hits if is_single else self._match_query(f"[{slot.condition}]") for slot in slots]
        # Relaxing one slot also adds the tokens of the other slots; exclude the selective ones.
        selective_mask = np.any([mask for mask in masks if mask.mean() < _MAX_SELECTIVITY], axis=0)
        for number, (slot, mask) in enumerate(zip(slots, masks, strict=True), 1):
            label = "" if is_single else f" in token {number}"
            yield EditTemplate(False, hits & mask, slot.add_exclusion, "exclude {}", label)
            if slot.condition and not mask.all():
                targets = ~hits
                if not is_single:
                    targets &= self._relax_slot(slot, number, len(slots)) & ~(mask | selective_mask)
                yield from self._iter_additions(slot, targets, label)
        if not is_single:
            yield EditTemplate(True, ~hits, query.include_token, "add {}")
        for distance, side in ((-1, "after"), (1, "before")):
            if all(slot.condition for slot in slots):  # the clause is slow on a query with `[]`
                exclude = partial(query.exclude_neighbour, distance=distance)
                yield EditTemplate(
                    False, hits, exclude, f"exclude what is {side} {{}}", "", distance
                )
            include = partial(query.include_token, distance=distance)
            yield EditTemplate(True, ~hits, include, f"add what is {side} {{}}", "", distance)

    def _relax_slot(self, slot: TokenSlot, slot_number: int, slot_count: int) -> BoolArray:
        """Return the mask of the query's hits without the condition of `slot`.

        For the first or last slot, a gold token must be at the same boundary of its gold span.
        """
        mask = self._match_query(slot.replace_condition(""))
        if slot_number not in (1, slot_count):
            return mask

        def find_boundaries(shard: Shard, job: Job) -> Spans:
            spans = self.gold.find_spans(shard, job)
            return Spans.from_positions(spans.starts if slot_number == 1 else spans.ends - 1)

        return mask & (self._compute_mask(find_boundaries) | ~self._gold_mask)

    def _iter_additions(
        self, slot: TokenSlot, mask: BoolArray, label: str
    ) -> Iterator[EditTemplate]:
        allowed = self._match_query(f"[{' & '.join(slot.exclusions)}]") if slot.exclusions else mask
        yield EditTemplate(True, mask & allowed, slot.add_alternative, "add {}", label)
        if slot.exclusions:
            yield EditTemplate(True, mask, slot.add_override, "add {}, even if excluded", label)

    def _iter_candidates(
        self, template: EditTemplate, attribute: str, counts: list[int]
    ) -> Iterator[_CandidateEdit]:
        column = get_token_column(self.store, attribute)
        is_error = self._gold_mask == template.is_addition
        errors, correct = (self.positions[template.mask & mask] for mask in (is_error, ~is_error))
        error_ids = column.attribute.ids.take(errors + template.distance, mode="clip")
        correct_counts = np.bincount(
            column.attribute.ids.take(correct + template.distance, mode="clip")
        )
        correct_ids = correct_counts.nonzero()[0]
        compute_gain = partial(self._compute_gain, template.is_addition, counts)

        def create_edit(group: TraitGroup, trait_ids: list[int]) -> QueryEdit:
            prefix = "" if attribute == WORD else f"{attribute} "
            traits = prefix + group.describe_traits(trait_ids) + template.slot_label
            query = template.apply_test(group.create_test(attribute, trait_ids))
            return QueryEdit(template.description.format(traits), query)

        def find_corrected(group: TraitGroup, trait_ids: list[int]) -> IntArray:
            return errors.compress(np.isin(group.trait_ids.take(error_ids), trait_ids))

        build_groups = partial(build_trait_groups, column.lexicon, self.job)
        for group in self.store.get_or_compute((TraitGroup, attribute), build_groups):
            self.job.check_cancelled()
            if template.distance and group.kind in ("suffix", "prefix"):
                continue
            trait_count, weights = len(group.texts), correct_counts.take(correct_ids)
            corrections = np.bincount(group.trait_ids.take(error_ids), minlength=trait_count)
            regressions = np.bincount(group.trait_ids.take(correct_ids), weights, trait_count)
            eligible = ((corrections >= _MIN_CORRECTED_TOKENS) & group.is_trait).nonzero()[0]
            for indices in _batch_by_gain(
                compute_gain(corrections[eligible], regressions[eligible])
            ):
                ids = eligible[indices].tolist()
                gain = float(compute_gain(corrections[ids].sum(), regressions[ids].sum()))
                callbacks = partial(create_edit, group, ids), partial(find_corrected, group, ids)
                yield _CandidateEdit(gain, *callbacks, (template.is_addition, template.slot_label))

    def _exclude_sentence_starts(
        self, query: EditableQuery, hits: BoolArray, counts: list[int]
    ) -> Iterator[_CandidateEdit]:
        mask = hits & isin_sorted(self.positions, self.store.sentences.spans.starts)
        errors = self.positions[mask & ~self._gold_mask]
        gain = float(self._compute_gain(False, counts, len(errors), int(mask.sum()) - len(errors)))
        if gain > 0 and len(errors) >= _MIN_CORRECTED_TOKENS and query.slots:
            edited_query = query.slots[0].add_exclusion("!lbound(s)")
            edit = QueryEdit("exclude a sentence's first word", edited_query)
            yield _CandidateEdit(gain, lambda: edit, lambda: errors, (False, ""))

    def _compute_gain(
        self, is_addition: bool, counts: list[int], corrections: Any, regressions: Any
    ) -> Any:
        tp, fp, fn = counts
        tp_delta = corrections if is_addition else -regressions
        fp_delta = regressions if is_addition else -corrections
        new_score = compute_f_score(tp + tp_delta, fp + fp_delta, fn - tp_delta, self.beta)
        return new_score - compute_f_score(tp, fp, fn, self.beta)

    def _match_query(self, query: str) -> BoolArray:
        with suppress(KpqueryError):  # a condition that refers to a label fails in isolation
            return self._compute_mask(self.compile_query(query).find_targets)
        return np.zeros(len(self.positions), bool)

    def _compute_mask(self, find_spans: Callable[[Shard, Job], Spans]) -> BoolArray:
        def mask_shard(shard: Shard) -> BoolArray:
            positions = self.positions[shard.slice_positions(self.positions)] - shard.start
            return find_spans(shard, self.job).to_bitset(shard.size).test_positions(positions)

        return np.concatenate(list(self.job.map("Searching", mask_shard, self.store.shards)))


def _batch_by_gain(gains: FloatArray) -> list[list[int]]:
    """Return the indices of the highest positive `gains`, in batches of similar gain."""
    indices = (gains > 0).nonzero()[0]
    batches: list[list[int]] = []
    for index in indices[np.argsort(-gains[indices], kind="stable")][:_MAX_TRAITS_PER_GROUP]:
        batch = batches[-1] if batches else []
        has_room = 0 < len(batch) < _MAX_TRAITS_PER_EDIT
        if has_room and gains[index] >= gains[batch[0]] * _MIN_GAIN_RATIO:
            batch.append(index)
        else:
            batches.append([index])
    return batches

"""The `System` implementation for rule sets. Each rule is searched once."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from kpquery.annotations.cases import Cases, check_case_count
from kpquery.annotations.labels import UNLABELLED, LabelledSpans, Labels
from kpquery.annotations.provenance import RulesProvenance
from kpquery.annotations.query import Query
from kpquery.annotations.rules.rule import Rule
from kpquery.annotations.rules.rule_file import RuleFile
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import Mode
from kpquery.query.syntax.modes import apply_node_option
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray, mark_changes
from kpquery.util.hashing import compute_digest

_PHRASE_FILE = re.compile(r"(?:^|(?<=[;\n]))(\s*@\s*)([^;\n]*[^;\s])")
_WORD_LIST = re.compile(r"""(\bin\s*@\s*["'])([^"']+)""")

type _SearchKey = tuple[str, str | None, str]


@dataclass(frozen=True, slots=True, eq=False)
class RuleSearch:
    query: Query
    hits: Spans  # corpus-wide; the targets, if the query marks any


@dataclass(frozen=True, eq=False)
class RuleSet:
    """The hits of all rules, from which those of the set, with or without a rule, are masks."""

    name: str
    store: Store = field(repr=False)
    file: RuleFile
    searches: dict[int, RuleSearch] = field(repr=False)  # by the index of each enabled rule
    trained_on = None

    @classmethod
    def from_file(
        cls, store: Store, file: RuleFile, job: Job, previous: RuleSet | None = None
    ) -> RuleSet:
        """Search the enabled rules of `file`, except those whose hits `previous` has."""
        known = previous._searches_by_key if previous and previous.store is store else {}
        known, searches, hit_count = dict(known), {}, 0
        for index, rule in enumerate(file.rules):
            if not rule.enabled:
                continue
            with file.wrap_errors(rule):
                if (key := _get_search_key(rule, file.path)) not in known:
                    query = Query(store, *key, job)
                    known[key] = RuleSearch(query, _collect_targets(store, query, job))
                searches[index] = known[key]
                check_case_count(hit_count := hit_count + len(known[key].hits))
        return cls(file.name, store, file, searches)

    def with_rule(self, rule: Rule, job: Job) -> RuleSet:
        return RuleSet.from_file(self.store, self.file.add_rule(rule), job, self)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.file.rules

    @cached_property
    def provenance(self) -> RulesProvenance:
        """The digest covers what determines the hits: no name, comment or disabled rule."""
        settings: list[object] = []
        for index, search in self.searches.items():
            rule, query = self.rules[index], search.query.provenance
            settings += [rule.query, query.mode, query.strategy, query.list]
            settings += [rule.node, rule.label, rule.exclude]
        return RulesProvenance(self.file.name, compute_digest(*settings, length=8))

    @property
    def matching_rules(self) -> list[Rule]:
        """The enabled rules that are not exclusions."""
        return [self.rules[index] for index in self.searches if not self.rules[index].exclude]

    @property
    def has_labels(self) -> bool:
        return any(rule.label for rule in self.matching_rules)

    def predict(self, mask: BoolArray | None = None) -> SpanAnnotations:
        """Return the distinct spans of the set or, with `mask`, of those hits."""
        spans = self._select_distinct(self.mark_kept() if mask is None else mask)
        return SpanAnnotations(lambda shard, _job: shard.select_spans(spans))

    def list_hits(self, document_mask: BoolArray) -> Cases:
        hits = Cases(self.store, self._select_distinct(self.mark_kept()))
        return hits[document_mask[hits.documents].nonzero()[0]]

    def list_labelled(self, mask: BoolArray) -> LabelledSpans:
        """Return the hits in `mask` with their rules' labels. A span may occur several times."""
        spans, rule_indices = self._hits
        lexicon = pl.Series([rule.label or UNLABELLED for rule in self.rules], dtype=pl.String)
        return LabelledSpans.from_spans(spans[mask], Labels(lexicon, rule_indices[mask]))

    def mark_kept(self, without: int | None = None) -> BoolArray:
        """Return the mask of the hits that the set keeps, omitting the rule at index `without`."""
        counts, first_indices = self._exclusions
        if without is None:
            return np.asarray(counts == 0)
        is_restored = (counts == 1) & (first_indices == without)
        return np.asarray(((counts == 0) | is_restored) & (self._hits[1] != without))

    def mark_own(self, index: int) -> BoolArray:
        """Return the mask of a rule's kept hits, or of the hits that an exclusion removes."""
        if self.rules[index].exclude:
            return np.asarray(self._exclusions[1] == index)
        return np.asarray(self.mark_kept() & (self._hits[1] == index))

    def _select_distinct(self, mask: BoolArray) -> Spans:
        spans = self._hits[0][mask]
        return spans[mark_changes(spans.starts, spans.ends)]

    @cached_property
    def _hits(self) -> tuple[Spans, IntArray]:
        """The sorted hits of `matching_rules`, and the index of each one's rule."""
        groups = {i: s.hits for i, s in self.searches.items() if not self.rules[i].exclude}
        starts = np.concatenate([EMPTY_INTS, *(hits.starts for hits in groups.values())])
        ends = np.concatenate([EMPTY_INTS, *(hits.ends for hits in groups.values())])
        indices = np.array(list(groups), np.int32).repeat([len(h) for h in groups.values()])
        order = np.lexsort((ends, starts))
        return Spans(starts[order], ends[order]), indices[order]

    @cached_property
    def _exclusions(self) -> tuple[IntArray, IntArray]:
        """For each hit, the number of exclusions that remove it, and the first one's index."""
        spans, rule_indices = self._hits
        counts, first_indices = np.zeros(len(spans), np.int32), np.full(len(spans), -1, np.int32)
        for index, search in reversed(self.searches.items()):
            if (exclusion := self.rules[index]).exclude:
                is_subject = [
                    other < index and exclusion.label in (None, rule.label)
                    for other, rule in enumerate(self.rules)
                ]
                is_removed = np.take(is_subject, rule_indices) & spans.overlaps_any(search.hits)
                counts += is_removed
                first_indices[is_removed] = index
        return counts, first_indices

    @property
    def _searches_by_key(self) -> dict[_SearchKey, RuleSearch]:
        path = self.file.path
        return {_get_search_key(self.rules[i], path): s for i, s in self.searches.items()}


def _collect_targets(store: Store, query: Query, job: Job) -> Spans:
    groups, count = [], 0
    for spans in job.map(
        "Searching",
        lambda shard: query.find_targets(shard, job).shift_by(shard.start),
        store.shards,
    ):
        check_case_count(count := count + len(spans))
        groups.append(spans)
    return Spans.from_union(groups)


def _get_search_key(rule: Rule, path: Path | None) -> _SearchKey:
    """Return the arguments of `Query`. The path of a list may be relative to the file `path`."""

    def resolve_list(match: re.Match[str]) -> str:
        if path and (list_path := path.parent / match[2]).is_file():
            return match[1] + list_path.as_posix()
        return match[0]

    pattern = _PHRASE_FILE if rule.mode == Mode.PHRASE else _WORD_LIST
    query = apply_node_option(pattern.sub(resolve_list, rule.query), rule.mode, rule.node)
    return query, rule.mode, rule.strategy

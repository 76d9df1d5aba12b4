"""The metrics of the Universal Dependencies scorer, each as gold and predicted labelled spans."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kpquery.annotations.alignment.projection import Alignment
from kpquery.annotations.labels import LabelledSpans, Labels
from kpquery.annotations.token_labels import FEATS, LEMMA, MISSING_VALUE, PARENT, load_attribute
from kpquery.index.attribute import WORD
from kpquery.index.regions import MULTIWORD
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges

_DEPREL, _UPOS, _CHILDREN = "deprel", "upos", "children"
_ROOT, _NO_HEAD = -1, -2
_FUNCTIONAL_RELATIONS = ("aux", "case", "cc", "clf", "cop", "det", "mark")
_CONTENT_RELATIONS = (
    "acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
    "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod",
    "nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative",
    "xcomp",
)  # fmt: skip
_UNIVERSAL_FEATURES = (
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class UdMetric:
    criteria: tuple[str, ...] = ()  # what must agree in a pair of aligned words
    label: str | None = None  # the attribute by which its cases are grouped
    is_content_only: bool = False


SEGMENTATION_METRICS = ("Tokens", "Sentences")
UD_METRICS = {
    **dict.fromkeys((*SEGMENTATION_METRICS, "Words"), UdMetric()),
    "UPOS": UdMetric((_UPOS,), _UPOS),
    "XPOS": UdMetric(("xpos",), "xpos"),
    "UFeats": UdMetric((FEATS,), FEATS),
    "AllTags": UdMetric((_UPOS, "xpos", FEATS), _UPOS),
    "Lemmas": UdMetric((LEMMA,), LEMMA),
    "UAS": UdMetric((PARENT,), _DEPREL),
    "LAS": UdMetric((PARENT, _DEPREL), _DEPREL),
    "CLAS": UdMetric((PARENT, _DEPREL), _DEPREL, True),
    "MLAS": UdMetric((PARENT, _DEPREL, _UPOS, FEATS, _CHILDREN), _DEPREL, True),
    "BLEX": UdMetric((PARENT, _DEPREL, LEMMA), _DEPREL, True),
}


def is_treebank(store: Store) -> bool:
    return PARENT in store.attributes and _DEPREL in store.attributes


def get_required_attribute(store: Store, name: str) -> str:
    """Return the attribute without which a word of the gold `store` is unjudged for a metric.

    A word without UPOS counts as untagged only if other words have one.
    """
    criteria = UD_METRICS[name].criteria
    if PARENT in criteria:
        return PARENT
    has_upos = (load_attribute(store, _UPOS).lexicon != MISSING_VALUE).any()
    return _UPOS if criteria and has_upos else WORD


@dataclass(frozen=True, eq=False)
class Treebank:
    """One side's annotations, as the UD scorer normalizes them."""

    store: Store
    renamed_labels: Mapping[str, Mapping[str, str]]  # by attribute

    def load_labels(self, attribute: str) -> Labels:
        labels = load_attribute(self.store, attribute)
        labels = labels.rename_values(self.renamed_labels.get(attribute, {}))
        if attribute == _DEPREL:
            return labels.map_values(lambda relations: relations.str.replace(":.*", ""))
        return labels.map_values(_keep_universal_features) if attribute == FEATS else labels

    @cached_property
    def heads(self) -> IntArray:
        """The position of each word's head, `_ROOT` or `_NO_HEAD`."""
        parent = load_attribute(self.store, PARENT)
        offsets = parent.lexicon.cast(pl.Int64, strict=False)
        is_missing = offsets.is_null().to_numpy().take(parent.ids)
        distances = offsets.fill_null(0).to_numpy().take(parent.ids)
        heads = np.where(distances == 0, _ROOT, np.arange(len(distances)) + distances)
        return np.asarray(np.where(is_missing, _NO_HEAD, heads))

    @cached_property
    def is_functional_child(self) -> BoolArray:
        return self.load_labels(_DEPREL).is_in(_FUNCTIONAL_RELATIONS) & (self.heads >= 0)

    def count_children(self, mask: BoolArray) -> IntArray:
        """Return how many functional dependents in `mask` each word has."""
        heads = self.heads[self.is_functional_child & mask]
        return np.bincount(heads, minlength=len(self.heads))

    def list_items(self, name: str) -> LabelledSpans:
        """Return the tokens or sentences, or else every word, labelled for the metric `name`."""
        if name == "Sentences":
            return LabelledSpans.from_spans(self.store.sentences.spans)
        if name == "Tokens":
            is_boundary = np.ones(self.store.token_count + 1, bool)
            if regions := self.store.structures.get(MULTIWORD):
                spans = regions.spans
                is_boundary[concat_ranges(spans.starts + 1, spans.lengths - 1)] = False
            boundaries = is_boundary.nonzero()[0]
            return LabelledSpans.from_spans(Spans(boundaries[:-1], boundaries[1:]))
        if attribute := UD_METRICS[name].label:
            return LabelledSpans.from_tokens(self.load_labels(attribute))
        return LabelledSpans.from_tokens(Labels.from_constant(self.store.token_count))

    def find_counted_words(self, name: str) -> BoolArray:
        if UD_METRICS[name].is_content_only:
            return self.load_labels(_DEPREL).is_in(_CONTENT_RELATIONS)
        return np.ones(self.store.token_count, bool)


class TreebankPair:
    """The gold and a system's output. Masks have an item for each of the system's words."""

    def __init__(self, gold: Treebank, system: Treebank, alignment: Alignment) -> None:
        self.gold, self.system, self.alignment = gold, system, alignment
        self.is_aligned = alignment.gold_positions >= 0
        self._agreements: dict[str, BoolArray] = {}

    def list_gold_items(self, name: str) -> LabelledSpans:
        items = self.gold.list_items(name)
        return items if name in SEGMENTATION_METRICS else items[self.gold.find_counted_words(name)]

    def list_predicted_items(self, name: str) -> LabelledSpans:
        items = self.system.list_items(name)
        if name in SEGMENTATION_METRICS:
            return items.project_onto_gold(self.alignment, by_words=False)
        # A correct word counts under its gold label, which UAS and the lemma `_` do not compare.
        is_correct = self.find_correct_words(name)
        gold_labels = self.gold.list_items(name).labels[self.alignment.gold_positions]
        labels = items.labels.replace_where(is_correct, gold_labels)
        items = replace(items, labels=labels, is_aligned=self.is_aligned, can_match=is_correct)
        return items[self.system.find_counted_words(name)].project_onto_gold(self.alignment)

    def list_non_ud_relations(self) -> list[str]:
        """Return the system's relations that neither UD nor the gold has, before any renaming."""
        gold, system = (
            set(Treebank(side.store, {}).load_labels(_DEPREL).lexicon)
            for side in (self.gold, self.system)
        )
        return sorted(system - gold - {*_CONTENT_RELATIONS, *_FUNCTIONAL_RELATIONS, "punct", "_"})

    def find_correct_words(self, name: str) -> BoolArray:
        agreements = map(self._find_agreement, UD_METRICS[name].criteria)
        return np.asarray(np.logical_and.reduce([self.is_aligned, *agreements]))

    def _find_agreement(self, criterion: str) -> BoolArray:
        if criterion not in self._agreements:
            self._agreements[criterion] = self._compare_words(criterion) & self.is_aligned
        return self._agreements[criterion]

    def _compare_words(self, criterion: str) -> BoolArray:
        gold, system, positions = self.gold, self.system, self.alignment.gold_positions
        if criterion == PARENT:
            gold_heads, is_attached = gold.heads[positions], system.heads >= 0
            is_same = (
                is_attached
                & (gold_heads >= 0)
                & (positions[system.heads * is_attached] == gold_heads)
            )
            return np.asarray(is_same | (gold_heads == _ROOT) & (system.heads == _ROOT))
        if criterion == _CHILDREN:
            # Alignment preserves order, so the lists are equal if they have the same members.
            criteria = map(self._find_agreement, (PARENT, _DEPREL, _UPOS, FEATS))
            correct_counts = system.count_children(np.logical_and.reduce([*criteria]))
            gold_counts, counts = (s.count_children(s.is_functional_child) for s in (gold, system))
            return np.asarray((correct_counts == counts) & (counts == gold_counts[positions]))
        gold_labels = gold.load_labels(criterion)[positions]
        is_equal = gold_labels.is_equal(system.load_labels(criterion))
        return is_equal | gold_labels.is_in([MISSING_VALUE]) if criterion == LEMMA else is_equal


def _keep_universal_features(feats: pl.Series) -> pl.Series:
    is_universal = pl.element().str.replace("=.*", "").is_in(_UNIVERSAL_FEATURES)
    return feats.str.split("|").list.filter(is_universal).list.join("|").replace("", MISSING_VALUE)

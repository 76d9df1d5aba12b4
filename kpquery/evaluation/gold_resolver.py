"""Resolving the value of `--gold`, with a cache of the most recent results."""

from collections.abc import Sequence
from dataclasses import replace

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import (
    JUDGED,
    KEYPHRASE_GOLD,
    GoldSpec,
    create_gold_error,
    get_default_gold,
    list_gold_names,
    parse_gold_spec,
)
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.annotations.system import System, is_rule_set, is_system_output, predicts_keyphrases
from kpquery.errors import InputError, KpqueryError, QueryError, describe_unknown
from kpquery.index.regions import MAIN_LAYER
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.judging.user_gold import GoldBuilder, GoldOptions
from kpquery.util.strings import normalize_nfc
from kpquery.workspace.database import read_revision
from kpquery.workspace.judgement_store import JudgementStore
lazy from kpquery.annotations.rules.rule_set import RuleSet
lazy from kpquery.annotations.system_output import SystemOutput
lazy from kpquery.annotations.token_gold import build_token_gold, list_token_golds
lazy from kpquery.annotations.token_labels import list_label_attributes
lazy from kpquery.judging.sentence_sample import SentenceSample

GOLD_CACHE_SIZE = 4


class GoldResolver(GoldBuilder):
    def __init__(self, store: Store, judgement_store: JudgementStore, options: GoldOptions) -> None:
        super().__init__(store, judgement_store, options)
        self._cache: dict[tuple[str, GoldOptions, int | None], Gold] = {}

    def qualify_name(self, text: str | None, systems: Sequence[System]) -> str:
        """Return `text`, or `judged:ID` if it is `judged` and `systems` have per-query marks."""
        text = normalize_nfc(text or "").strip()
        if text != JUDGED or JUDGED in self.store.layers or self.options.target is not None:
            return text
        return self.marks.find_gold_name(systems)

    def load_sentence_sample(self, gold_name: str) -> SentenceSample:
        return self.marks.load_sample(gold_name, self.options.target)

    def resolve_gold(self, text: str | None, systems: Sequence[System], job: Job) -> Gold:
        """Return the corrected gold `text`, as it applies to `systems`."""
        if not text and any(map(predicts_keyphrases, systems)):
            text = KEYPHRASE_GOLD if any(get_keyword_gold(self.store).phrase_lists) else None
        text = self.qualify_name(text, systems)
        if outputs := [s for s in systems if is_system_output(s) or _is_labelled_rule_set(s)]:
            if is_system_output(outputs[0]):
                text = text or self._get_default_gold(outputs[0])
            if gold := build_token_gold(self.store, text, job):
                if len(outputs) < len(systems):
                    hint = f"""give a query such as '[{gold.layer}="…"]'"""
                    raise KpqueryError(f"only tagged text can be scored against {text}; {hint}")
                return gold
        key = (text, self.options, read_revision())
        if gold := self._cache.get(key):
            return gold
        spec = self._parse_spec(text, has_outputs=bool(outputs))
        try:
            overlay = self.load_overlay(spec)
        except InputError as error:
            hint = "to omit them, give --no-corrections (in a suite, corrections = false)"
            raise KpqueryError(f"the corrections cannot be read; {hint}: {error}") from error
        gold = self.build_gold(spec, overlay, job)
        if spec.kind == "layer":
            gold = replace(gold, layer=spec.name, labels=spec.labels)
        self._cache = dict([*self._cache.items(), (key, gold)][-GOLD_CACHE_SIZE:])
        return gold

    def _parse_spec(self, text: str, has_outputs: bool) -> GoldSpec:
        try:
            return parse_gold_spec(self.store, text)
        except QueryError as error:
            if has_outputs and error.cause.startswith("unknown gold"):
                names = [*list_gold_names(self.store), *list_token_golds(self.store)]
                raise create_gold_error(describe_unknown("gold", text, names), text) from None
            raise

    def _get_default_gold(self, system: System) -> str:
        """Return the default layer if both sides have spans, else `upos` or the only attribute."""
        assert isinstance(system, SystemOutput)
        layers = system.store.layers
        if layers and self.store.layers and system.layer in (None, *layers):
            if not system.is_corpus_layer:
                return get_default_gold(self.store) or MAIN_LAYER
            others = [name for name in layers if name != system.layer]
            return others[0] if len(others) == 1 else ""
        names = list_label_attributes(system.alignment.gold)
        if system.is_corpus_layer:
            names = [name for name in names if name != system.layer]
        if system.layer in list_token_golds(self.store) and not system.is_corpus_layer:
            return system.layer
        if "upos" in names or len(names) == 1:
            return "upos" if "upos" in names else names[0]
        if names:
            raise KpqueryError(f"no gold was given; set --gold to {' or '.join(names)}")
        return ""


def _is_labelled_rule_set(system: System) -> bool:
    return is_rule_set(system) and isinstance(system, RuleSet) and system.has_labels

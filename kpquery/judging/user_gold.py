"""Building gold that includes the user's corrections."""

from collections.abc import Hashable
from dataclasses import dataclass

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import GoldSpec, is_gold_query
from kpquery.annotations.source_gold import build_source_gold
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.judging.overlay import Overlay
from kpquery.judging.sentence_marks import SentenceMarkResolver
from kpquery.workspace.judgement_store import Judgement, JudgementKind, JudgementStore
from kpquery.workspace.query_keys import compute_query_key


@dataclass(frozen=True, slots=True)
class GoldOptions:
    stemmed: bool  # whether the gold keyphrases are already stemmed
    target: str | None  # the target whose sentence marks `judged` selects
    corrections: bool


class GoldBuilder:
    def __init__(self, store: Store, judgement_store: JudgementStore, options: GoldOptions) -> None:
        self.store, self.judgement_store, self.options = store, judgement_store, options
        self.marks = SentenceMarkResolver(judgement_store)

    def load_overlay(self, spec: GoldSpec) -> Overlay:
        if not self.options.corrections:
            return Overlay([], "off")
        return Overlay(self.load_corrections(spec.name))

    def load_corrections(self, name: str) -> list[Judgement]:
        """Return the corrections stored under any spelling of the gold `name`."""
        topics = [name]
        if is_gold_query(self.store, name):
            key = self.compute_gold_key(name)
            stored_topics = self.judgement_store.list_topics(JudgementKind.CORRECTION)
            topics = [topic for topic in stored_topics if self.compute_gold_key(topic) == key]
        return self.judgement_store.load_judgements(JudgementKind.CORRECTION, *topics)

    def compute_gold_key(self, name: str) -> Hashable:
        """Return a value that is equal for all spellings of the gold `name`."""
        return compute_query_key(self.store, name) if is_gold_query(self.store, name) else name

    def build_gold(self, spec: GoldSpec, overlay: Overlay, job: Job) -> Gold:
        if spec.kind == "judged":
            return self.marks.build_gold(spec.name, self.options.target)
        source_gold = build_source_gold(self.store, spec, self.options.stemmed, job)
        return overlay.correct_gold(source_gold, spec.labels)

"""What the system pane scores. Its methods run off the UI thread."""

from dataclasses import dataclass, field
from typing import Any

from kpquery.api import Corpus, LabelScore, SystemOutput, SystemSpec
from kpquery.errors import KpqueryError
from kpquery.jobs import Job

_TAGGER_PREFIXES = ("spacy:", "udpipe:")


@dataclass(frozen=True, slots=True)
class SystemRequest:
    source: str = ""  # a value of --predictions or of --tagger
    layer: str | None = None
    retokenize: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # keyword arguments of `evaluate`

    def load_output(self, corpus: Corpus, job: Job) -> tuple[SystemOutput, Corpus]:
        """Return the output, and `corpus` with its `pred_*` attributes."""
        if self.source.startswith(_TAGGER_PREFIXES):
            spec = SystemSpec(tagger=self.source, layer=self.layer, retokenize=self.retokenize)
        else:
            spec = SystemSpec(predictions=self.source, layer=self.layer)
        system = corpus.resolve_system(spec, job)
        if not isinstance(system, SystemOutput):
            raise KpqueryError(f"{self.source} has keyphrases; score them with kpquery eval")
        return system, corpus.with_predictions(system)

    def score_output(self, corpus: Corpus, system: SystemOutput, job: Job) -> LabelScore:
        score = corpus.evaluate(system, **self.options, job=job)
        if not isinstance(score, LabelScore):
            raise KpqueryError(f"this pane scores tokens and spans, got unit={score.unit}")
        score.list_tables()  # fills the caches that are read on the UI thread
        return score

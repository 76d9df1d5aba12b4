"""The interface of a scorable system, which produces annotations."""

from typing import Protocol

from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.provenance import OutputProvenance, RulesProvenance, SystemProvenance
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.util.arrays import BoolArray

type Annotations = SpanAnnotations | KeyphraseAnnotations


class System(Protocol):
    """A query, an extractor's output or another tool's output, bound to one corpus."""

    @property
    def provenance(self) -> SystemProvenance: ...

    @property
    def trained_on(self) -> BoolArray | None:
        """The mask of training documents, which are excluded from every score."""

    def predict(self) -> Annotations: ...


def predicts_keyphrases(system: System) -> bool:
    return isinstance(system.predict(), KeyphraseAnnotations)


def is_rule_set(system: System) -> bool:
    """Return whether `system` is a `RuleSet`, without importing that class."""
    return isinstance(system.provenance, RulesProvenance)


def is_system_output(system: System) -> bool:
    """Return whether `system` is a `SystemOutput`, without importing the alignment code."""
    return isinstance(system.provenance, OutputProvenance)

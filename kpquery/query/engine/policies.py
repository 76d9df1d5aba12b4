"""Which matches a search returns, and which partial matches it retains."""

from enum import Enum, auto

from kpquery.index.spans import Spans
from kpquery.util.arrays import mark_changes


class SpanPolicy(Enum):
    """The matching spans that a search must return."""

    OUTERMOST = auto()
    SHORTEST = auto()  # per start position
    ALL = auto()

    def select_spans(self, spans: Spans) -> Spans:
        if self is SpanPolicy.OUTERMOST:
            return spans.drop_nested()
        return spans[mark_changes(spans.starts)] if self is SpanPolicy.SHORTEST else spans


class OriginPolicy(Enum):
    """The origins to retain among partial matches at one position, which continue identically."""

    EARLIEST = auto()
    LATEST = auto()
    ALL = auto()

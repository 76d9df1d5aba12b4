"""Score corpus queries and keyphrase extractors against gold annotations."""

from kpquery.errors import KpqueryError
from kpquery.util.version import __version__ as __version__

# Lazy, so that `kpquery --help` does not import numpy and polars.
lazy from kpquery.api import Corpus, Lines, Question, Rule, RuleFile, SavedQueries, check, open
lazy from kpquery.api.spacy_corpus import from_spacy

__all__ = [
    "Corpus",
    "KpqueryError",
    "Lines",
    "Question",
    "Rule",
    "RuleFile",
    "SavedQueries",
    "check",
    "from_spacy",
    "open",
]

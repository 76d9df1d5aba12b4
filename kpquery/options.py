"""Option values and defaults. `--help` imports this module, so it avoids numpy and polars."""

from enum import StrEnum

from kpquery.errors import KpqueryError, describe_unknown

EXTRACTORS = ("kea", "ranker")
RUNS = ("sequential", "parallel", "blocks")
DEFAULT_EXTRACTOR = "ranker"
DEFAULT_RUN = "parallel"
DEFAULT_K = 10
DEFAULT_SEED = 1
DEFAULT_TARGET = "default"
SPLIT_FIELD = "split"  # in a subcorpus filter, selects a part of a held-out split

SORT_KEYS = ("hit", "left", "right", "ending")
ASSOCIATION_MEASURES = ("logdice", "mi", "loglikelihood")
DEFAULT_WINDOW = 5
DEFAULT_MIN_COUNT = 3
BETA_BY_METRIC = {"f1": 1.0, "precision": 0.5, "recall": 2.0}  # the beta of the F-score to maximize
LABEL_TABLES = ("labels", "confusions", "matrix", "span-errors", "ud")
CHANGE_TYPES = ("tp-gained", "tp-lost", "fp-added", "fp-removed")


class Mode(StrEnum):
    REGEX = "regex"
    TEXT = "text"
    PHRASE = "phrase"
    CQL = "cql"
    GREW = "grew"


class Strategy(StrEnum):
    LONGEST = "longest"
    STANDARD = "standard"
    ALL = "all"


class Unit(StrEnum):
    TOKEN = "token"
    SPAN = "span"
    SENTENCE = "sentence"
    DOCUMENT = "document"
    KEYPHRASE = "keyphrase"


class Match(StrEnum):
    EXACT = "exact"
    OVERLAP = "overlap"


class Cell(StrEnum):
    TP = "tp"
    FP = "fp"
    FN = "fn"
    TN = "tn"


def parse_enum[Option: StrEnum](enum_type: type[Option], name: str) -> Option:
    try:
        return enum_type(name)
    except ValueError:
        raise KpqueryError(describe_unknown(enum_type.__name__.lower(), name, enum_type)) from None

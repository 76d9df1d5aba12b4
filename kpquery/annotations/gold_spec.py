"""Parsing the value of `--gold`: keyphrases, judged sentences, a layer, or a query."""

import os
from dataclasses import dataclass
from typing import Literal

import regex

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.errors import KpqueryError, QueryError, describe_unknown
from kpquery.index.regions import LABEL, MAIN_LAYER
from kpquery.index.store import Store
from kpquery.options import Mode
from kpquery.query.syntax.modes import detect_mode
from kpquery.util.strings import normalize_nfc

KEYPHRASE_GOLD = "keyphrases"
JUDGED = "judged"

_NAME_AND_LABELS = regex.compile(r"([\w-]+)\s*(?::(.*))?", regex.DOTALL)
_FILE_PATH = regex.compile(
    r"""(?: / \w [\w.-]* | ~ | \.\.? ) / \w [\w./-]*
    | (?: [a-z]: )? [\w~./\\ -]* \w \.
      (?: conllup? | conll | bio | iob2? | vrt | vert | jsonl? | ndjson | [ct]sv | txt | xml | tei
        | xlsx? | ods | parquet | ann | key | zip | gz | bz2 | xz | zst )""",
    regex.VERBOSE | regex.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class GoldSpec:
    kind: Literal["keyphrases", "judged", "layer", "query"]
    name: str  # the layer's name or the query's text; corrections are stored under it
    labels: list[str] | None = None


def parse_gold_spec(store: Store, text: str | None) -> GoldSpec:
    """Parse `text`. A bare word is a name, so a mistyped layer is not parsed as a regex."""
    if not (text := normalize_nfc(text or get_default_gold(store) or "").strip()):
        choices = [*list_gold_names(store), """a query such as '[upos="ADV"]'"""]
        raise KpqueryError(f"no gold was given; set --gold to {' or '.join(choices)}")
    name, colon, labels = text.partition(":")
    name = name.strip()
    # `entity` also names the last layer, unless that would choose among annotators.
    has_alias = bool(store.layers) and not store.layers[-1].startswith("annotator_")
    is_layer = name in store.layers or (name == MAIN_LAYER and has_alias)
    if text == KEYPHRASE_GOLD:
        return GoldSpec("keyphrases", text)
    if name == JUDGED and not is_layer:
        return GoldSpec("judged", text)
    if not is_layer and _is_file_path(text):
        cause = "the gold is a file path, but gold is read from the corpus"
        hint = "open the annotated file as the corpus, and name a layer or a query in it"
        raise create_gold_error(f'{cause}: {hint}; to match a word, write [word="…"]', text)
    if is_gold_query(store, text):
        return GoldSpec("query", text)
    if not is_layer:
        choices = [*list_gold_names(store), JUDGED, f'a query, such as [word="{name}"]']
        raise create_gold_error(describe_unknown("gold", name, choices), text)
    layer = name if name in store.layers else store.layers[-1]
    return GoldSpec("layer", layer, _parse_labels(store, layer, labels, text) if colon else None)


def is_gold_query(store: Store, text: str) -> bool:
    is_name = text.partition(":")[0].strip() in store.layers or _NAME_AND_LABELS.fullmatch(text)
    return detect_mode(text) is Mode.CQL or not is_name


def list_gold_names(store: Store) -> list[str]:
    has_keyphrases = any(get_keyword_gold(store).phrase_lists)
    return [*store.layers, KEYPHRASE_GOLD] if has_keyphrases else store.layers


def get_default_gold(store: Store) -> str | None:
    """Return the only layer or, if there is no layer, `keyphrases`."""
    candidates = store.layers or list_gold_names(store)
    return candidates[0] if len(candidates) == 1 else None


def count_labels(store: Store, layer: str) -> dict[str, int]:
    counts = store.structures[layer].table[LABEL].fill_null("").value_counts()
    return dict(counts.sort("count", LABEL, descending=[True, False]).iter_rows())


def create_gold_error(cause: str, text: str, offset: int = 0) -> QueryError:
    return QueryError(cause, offset, text, "gold")


def _is_file_path(text: str) -> bool:
    # Unlike pathlib, os.path does not raise for a query such as `~x`.
    path = os.path.expanduser(text)  # noqa: PTH111
    exists = os.path.exists if "/" in text else os.path.isfile  # `.` and `..` are regexes
    return exists(path) or bool(_FILE_PATH.fullmatch(text))


def _parse_labels(store: Store, layer: str, label_list: str, text: str) -> list[str]:
    counts = count_labels(store, layer)
    labels = [label_list] if label_list in counts else list(map(str.strip, label_list.split(",")))
    for label in labels:
        if label not in counts:
            cause = describe_unknown("label", label, counts)
            raise create_gold_error(cause, text, text.rfind(label))
    return labels

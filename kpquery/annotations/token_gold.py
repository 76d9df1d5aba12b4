"""Gold with one label for each token: an attribute, a feature or a metric of the UD scorer."""

from dataclasses import replace

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import GoldSpec, create_gold_error
from kpquery.annotations.labels import LabelledSpans, Labels
from kpquery.annotations.provenance import GoldProvenance
from kpquery.annotations.source_gold import build_source_gold
from kpquery.annotations.token_labels import (
    FEATS,
    list_features,
    list_label_attributes,
    load_attribute,
    load_feature,
)
from kpquery.annotations.ud_metrics import UD_METRICS, Treebank, get_required_attribute, is_treebank
from kpquery.errors import describe_unknown
from kpquery.index.store import Store
from kpquery.jobs import Job


def list_token_golds(store: Store) -> list[str]:
    metrics = UD_METRICS if is_treebank(store) else ()
    return list(dict.fromkeys([*list_label_attributes(store), *metrics, *list_features(store)]))


def is_ud_metric(store: Store, name: str | None) -> bool:
    return name in UD_METRICS and name not in (*store.attributes, *store.layers)


def load_token_labels(store: Store, name: str) -> Labels:
    return load_attribute(store, name) if name in store.attributes else load_feature(store, name)


def build_token_gold(store: Store, text: str, job: Job) -> Gold | None:
    """Return the gold `NAME` or `NAME:LABEL,LABEL`, or None if NAME is not a token gold."""
    names = list_token_golds(store)
    name, colon, label_list = (text, "", "") if text in names else text.partition(":")
    spellings = {known.lower(): known for known in reversed(names)} | dict(
        zip(names, names, strict=True)
    )
    if name.strip() in store.layers or (name := spellings.get(name.strip(), "")) == "":
        return None
    if is_ud_metric(store, name):
        items = Treebank(store, {}).list_items(name)
        required = get_required_attribute(store, name)
    else:
        items = LabelledSpans.from_tokens(load_token_labels(store, name))
        required = name if name in store.attributes else FEATS
    labels = _parse_labels(items.labels, label_list, text) if colon else None
    # A query that reads the attribute finds the text that is not annotated with it.
    gold = build_source_gold(store, GoldSpec("query", f'[{required}=".*"]'), False, job)
    provenance = GoldProvenance(f"{name}:{','.join(labels)}" if labels else name)
    annotations = items.select_labels(labels).to_annotations()
    return replace(gold, annotations=annotations, provenance=provenance, layer=name, labels=labels)


def _parse_labels(labels: Labels, label_list: str, text: str) -> list[str]:
    known = labels.lexicon.drop_nulls().unique().sort().to_list()
    names = [label_list] if label_list in known else list(map(str.strip, label_list.split(",")))
    for name in names:
        if name not in known:
            raise create_gold_error(describe_unknown("label", name, known), text, text.rfind(name))
    return names

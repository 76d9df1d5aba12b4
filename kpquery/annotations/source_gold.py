"""Gold as the corpus files define it, before corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import KEYPHRASE_GOLD, GoldSpec, create_gold_error
from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.annotations.provenance import GoldProvenance
from kpquery.annotations.query import Query
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.index.regions import DOCUMENT, END, LABEL, START
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.index.unannotated import merge_adjacent
from kpquery.jobs import Job
from kpquery.query.engine import columns
from kpquery.query.syntax import tree
from kpquery.util.arrays import sort_unique
lazy from kpquery.query.grew.forest import find_unparsed_sentences

# A structure, and one of its fields or None.
type _StructureReference = tuple[str, str | None]


def build_source_gold(store: Store, spec: GoldSpec, is_stemmed: bool, job: Job) -> Gold:
    if spec.kind == "keyphrases":
        return _build_keyphrase_gold(store, is_stemmed)
    if spec.kind == "layer":
        return _build_layer_gold(store, spec.name, spec.labels)
    return _build_query_gold(store, Query(store, spec.name, job=job, role="gold"))


def _build_keyphrase_gold(store: Store, is_stemmed: bool) -> Gold:
    phrase_lists = get_keyword_gold(store).phrase_lists
    has_record = np.array([phrases is not None for phrases in phrase_lists])
    if not has_record.any():
        raise create_gold_error("no document of this corpus has keyphrases", KEYPHRASE_GOLD)
    annotations = KeyphraseAnnotations(store, phrase_lists, is_gold=True, is_stemmed=is_stemmed)
    provenance = GoldProvenance(KEYPHRASE_GOLD, "yes" if is_stemmed else None)
    return Gold(store, annotations, provenance, has_record)


def _build_layer_gold(store: Store, layer: str, labels: list[str] | None) -> Gold:
    def load_labels() -> pl.DataFrame:
        return store.structures[layer].table.select(START, END, LABEL).sort(pl.all())

    name, spans = layer, store.structures[layer].spans
    if labels is not None:
        name = f"{layer}:{','.join(labels)}"
        spans = spans[store.structures[layer].table[LABEL].fill_null("").is_in(labels).to_numpy()]
    spans = Spans.from_unsorted(spans.starts, spans.ends)  # one span with two labels is one case
    annotations = SpanAnnotations(lambda shard, _: shard.select_spans(spans), load_labels)
    return _build_span_gold(store, annotations, name, set(), {(layer, None)})


def _build_query_gold(store: Store, query: Query) -> Gold:
    """Use the hits of `query` as gold; text without an annotation that it reads is unjudged."""
    if matcher := query.tree_matcher:
        attributes, unparsed = set(matcher.attribute_names), [find_unparsed_sentences(store)]
        gold = _build_span_gold(store, query.predict(), query.text, attributes, set(), unparsed)
        return replace(gold, tree_source=query.create_source())
    attribute_names: set[str] = set()
    references: set[_StructureReference] = set()
    region_field_ids: set[int] = set()  # by identity: a field may share an attribute's name
    for node in tree.iter_descendants(query.tree):
        match node:
            case tree.Region(structure, condition):
                references.add((structure.text, None))
                for child in tree.iter_descendants(condition):
                    if isinstance(child, tree.Reference):
                        references.add((structure.text, child.attribute.text))
                        region_field_ids.add(id(child))
            case tree.AtBoundary(structure) | tree.Proximity(window=tree.Name() as structure):
                references.add((structure.text, None))
            case tree.Reference(attribute) if id(node) not in region_field_ids:
                attribute_names.add(attribute.text)
    fields = columns.map_field_names(store)
    references |= {
        fields[name] for name in attribute_names - set(store.attributes) if name in fields
    }
    attributes = columns.resolve_stored_attributes(store, attribute_names)
    return _build_span_gold(store, query.predict(), query.text, attributes, references)


def _build_span_gold(
    store: Store,
    annotations: SpanAnnotations,
    gold_name: str,
    attributes: set[str],
    references: set[_StructureReference],
    excluded: Sequence[Spans] = (),
) -> Gold:
    documents = store.documents.spans
    has_record = np.ones(len(documents), bool)
    structures = set()
    for name, field in references:
        structure = name if name in store.structures else store.layers[-1]  # the alias `entity`
        structures.add(structure)
        # Directory fields come from the path, so a null there is not a missing annotation.
        if structure == DOCUMENT and field and field.startswith(("folder", "subfolder")):
            continue
        has_record &= store.find_annotated_documents(structure, field)
    unannotated = store.find_unannotated_spans(attributes, structures)
    if excluded:
        unannotated = merge_adjacent(Spans.from_union([unannotated, *excluded]))
    if len(unannotated):
        has_record &= ~documents.is_within(unannotated)
        # Split at document boundaries, so that no span crosses a shard.
        boundaries = sort_unique(
            np.concatenate([unannotated.starts, unannotated.ends, documents.starts])
        )
        segments = Spans(boundaries[:-1], boundaries[1:])
        unannotated = segments[
            segments.is_within(unannotated) & segments.is_within(documents[has_record])
        ]
    return Gold(store, annotations, GoldProvenance(gold_name), has_record, unannotated)

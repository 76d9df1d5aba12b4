"""The header of a WebAnno TSV 3 file, which declares the layers and their columns."""

import re
from dataclasses import dataclass

from kpquery.index.regions import DOCUMENT, MAIN_LAYER, SENTENCE
from kpquery.io import limits
from kpquery.io.field_names import to_identifier
from kpquery.io.input_file import InputFile

FORMAT_LINE = re.compile(r"^#FORMAT=WebAnno TSV 3")
_DECLARATION = re.compile(r"#T_(SP|CH|RL)=([^\t]+)")
_FIRST_LAYER_COLUMN = 3  # after the id, the offsets and the token
_LABEL_FEATURES = ("value", "label", "referenceType", "type", "category", "entity", "tag")
# DKPro Core's built-in layers that have one value for each token.
_ATTRIBUTES = {
    ("POS", "PosValue"): "pos",
    ("POS", "coarseValue"): "upos",
    ("Lemma", "value"): "lemma",
    ("MorphologicalFeatures", "value"): "feats",
    ("Dependency", "DependencyType"): "deprel",
}


@dataclass(frozen=True, slots=True)
class SpanColumns:
    layer: str
    default_label: str  # of a span without a value
    label: int  # a column index
    fields: tuple[tuple[str, int], ...]
    link: int | None  # in a chain layer, the column that tells the chain's spans apart


@dataclass(frozen=True, slots=True)
class Schema:
    width: int
    attributes: tuple[tuple[str, int], ...]
    layers: tuple[SpanColumns, ...]
    governor: int | None  # the column with the id of each token's head
    ignored: tuple[str, ...]  # relation layers and slot features


def parse_schema(source: InputFile) -> Schema:
    head = [line for line in source.read_head() if line.strip()]
    if not (head and FORMAT_LINE.match(head[0])):
        raise source.create_error("expected the header #FORMAT=WebAnno TSV 3", 1)
    width, governor = _FIRST_LAYER_COLUMN, None
    attributes: dict[str, int] = {}
    layers: dict[str, SpanColumns] = {}
    ignored = []
    for kind, declaration in (match.groups() for match in map(_DECLARATION.match, head) if match):
        type_name, *features = declaration.strip().removesuffix("|").split("|")
        name = type_name.rpartition(".")[2]
        # A layer without features has one column, and a slot feature has two.
        columns = dict(enumerate(features or ["value"], width))
        slots = [index for index, feature in columns.items() if feature.startswith("ROLE_")]
        ignored += [f"the slot features of {name}"] if slots else []
        indices = {f: i for i, f in columns.items() if i not in slots and i - 1 not in slots}
        width += len(columns)
        built_in = {_ATTRIBUTES[name, f]: i for f, i in indices.items() if (name, f) in _ATTRIBUTES}
        if built_in and not type_name.startswith("webanno.custom."):
            attributes |= built_in
            governor = width - 1 if kind == "RL" else governor
        elif kind == "RL":
            ignored.append(f"the relations of {name}")
        else:
            layer = _get_layer_name(name)
            layer = f"{layer}{len(layers) + 1}" if layer in (*layers, SENTENCE, DOCUMENT) else layer
            link = indices.pop("referenceRelation", None) if kind == "CH" else None
            feature = next((f for f in (*_LABEL_FEATURES, *indices) if f in indices), None)
            label = indices.pop(feature) if feature else min(columns)
            fields = {to_identifier(f): i for f, i in indices.items() if f.lower() != "label"}
            layers[layer] = SpanColumns(layer, layer, label, tuple(fields.items()), link)
    if width > limits.MAX_NAMES:
        raise source.create_error(f"the header declares over {limits.MAX_NAMES} columns")
    return Schema(width, (*attributes.items(),), (*layers.values(),), governor, (*ignored,))


def _get_layer_name(type_name: str) -> str:
    if type_name == "NamedEntity":
        return MAIN_LAYER
    return to_identifier(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type_name))

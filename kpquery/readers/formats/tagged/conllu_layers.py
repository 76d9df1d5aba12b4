"""Span layers in CoNLL-U: tags and mentions in MISC, and the extra columns of CoNLL-U Plus."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kpquery.index.regions import LABEL, MAIN_LAYER, START
from kpquery.io.field_names import to_identifier
from kpquery.readers.batches import Layer, decode_tag_layer
from kpquery.readers.formats.tagged import brackets, tagsets
from kpquery.readers.lines import LineBatch
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray

MENTION_LAYER = "mention"
_ENTITY_KEYS = ("ner", "ne", "entity", "ent", "name", "namedentity", "tag", "bio", "label", "")
_TAG = r"(?:O|[BIESLU][-_][^|]+|[^|=]+[-_][BI])"
_MISC_CANDIDATE = rf"(?:^|[|=]){_TAG}(?:\||$)|(?i:(?:^|\|)(?:{'|'.join(_ENTITY_KEYS[:6])})=)"
_MEMBERS = r"^\d+(?::[^;]+)?(?:;\d+(?::[^;]+)?)*$"  # PARSEME: 1:VID;2
_NAMETAG_MEMBERS = r"^[^\s()|]+_\d+$"  # NameTag: PER_1-ORG_2
_MAX_MISC_KEYS = 20


@dataclass(slots=True)
class LayerParser:
    """Collects the layers of one batch."""

    batch: LineBatch
    token_lines: IntArray
    sentence_starts: IntArray
    layers: dict[str, Layer] = field(default_factory=dict)
    note_counts: Counter[str] = field(default_factory=Counter)

    def parse_column(self, name: str, cells: pl.Series) -> None:
        """Add a layer for the extra column `name`, if it has tags or PARSEME's span numbers."""
        values, codes = encode_strings(cells)
        filled = values.filter(~values.is_in(["*", "_"]))
        is_numbered = filled.str.contains(r"^\d+:").any() and filled.str.contains(_MEMBERS).all()
        if is_numbered or name == "parseme_mwe":
            self._add_parseme_layer(name.removeprefix("parseme_"), values, codes)
        elif tagsets.is_tag_column(values.to_list()):
            self._add_tag_layer(name, values.replace("*", "O"), codes)

    def parse_misc(self, misc: pl.Series) -> None:
        """Add a layer for each key in the words' `misc` whose values are span tags."""
        candidates = misc.filter(misc.str.contains(_MISC_CANDIDATE)).unique()
        if candidates.is_empty():
            return
        pairs = candidates.str.split("|").explode().unique()
        is_candidate = pairs.str.contains(_MISC_CANDIDATE)
        keys = pairs.filter(is_candidate).str.extract(r"^([^=]*)=").fill_null("").unique().sort()
        distinct, codes = encode_strings(misc)
        for key in keys[:_MAX_MISC_KEYS]:
            value = f"{pl.escape_regex(key)}=([^|]+)" if key else f"({_TAG})"
            values = distinct.str.extract(rf"(?:^|\|){value}(?:\||$)")
            self._parse_misc_values(key, values, codes)

    def parse_mentions(self, misc: pl.Series, line_indices: IntArray, type_index: int) -> None:
        """Add CorefUD's `Entity=(e1-person` brackets. Empty nodes in `misc` can have them too."""
        indices = misc.str.contains("Entity=", literal=True).arg_true().to_numpy()
        cells = misc.gather(indices).str.extract(r"(?:^|\|)Entity=([^|]*[()][^|]*)")
        if not cells.count():
            return
        pattern = r"\([^()]+\)?|[^()]+\)"
        rows = brackets.list_brackets(cells, line_indices[indices], self.token_lines, pattern)
        fields = pl.col(LABEL).str.split("-")
        label = fields.list.get(type_index, null_on_oob=True).replace("", None)
        # An old GUM release has the type before the id, and repeats both in a closing bracket.
        key = fields.list.get(int(type_index == 0), null_on_oob=True).fill_null("")
        rows = rows.with_columns(key.alias(brackets.KEY), label.fill_null(MENTION_LAYER))
        spans = brackets.pair_brackets(self.batch, rows.with_columns(chain=brackets.KEY))
        note = "each part of a discontinuous mention is a span: {}"
        self.note_counts[note] += int(spans["chain"].str.ends_with("]").sum())
        is_placeholder = np.ones(len(self.token_lines), bool)
        is_placeholder[spans[START].to_numpy().clip(max=len(is_placeholder) - 1)] = False
        self.layers[MENTION_LAYER] = Layer(spans, is_placeholder, np.zeros_like(is_placeholder))

    def _parse_misc_values(self, key: str, values: pl.Series, codes: IntArray) -> None:
        present = values.drop_nulls().unique()
        is_entity_key = key.lower() in _ENTITY_KEYS
        if present.is_empty() or (key == "Entity" and present.str.contains(r"[()]").any()):
            return
        # A gloss or a transliteration can be O or I-see, but most of its values are not tags.
        has_label = is_entity_key or present.str.contains("^[BSU][-_]|[-_]B$").any()
        if has_label and tagsets.is_tag_column(present.to_list()):
            self._add_tag_layer(key, values.fill_null("_"), codes)
        elif is_entity_key and present.str.contains(_NAMETAG_MEMBERS).all():
            members = values.str.replace_all(r"(.+?)_(\d+)(?:-|$)", "${2}:${1};")
            self._add_members(self._get_layer_name(key), members, codes, values.is_null())
        elif is_entity_key:
            note = f"values of {key or 'tags'} in MISC were not read as spans, as they are not tags"
            self.note_counts[f"{note} such as B-PER: {{}}"] += int(
                values.is_not_null().to_numpy().take(codes).sum()
            )

    def _get_layer_name(self, key: str) -> str:
        is_entity = re.split("[_:]", key.lower())[-1] in _ENTITY_KEYS or key.startswith("column")
        return MAIN_LAYER if is_entity and MAIN_LAYER not in self.layers else to_identifier(key)

    def _add_tag_layer(self, key: str, values: pl.Series, codes: IntArray) -> None:
        layer = decode_tag_layer(self.batch, self.token_lines, values, codes, self.sentence_starts)
        self.layers[self._get_layer_name(key)] = layer

    def _add_parseme_layer(self, name: str, values: pl.Series, codes: IntArray) -> None:
        is_empty = values.is_in(["*", "_"])
        is_malformed: BoolArray = (~is_empty & ~values.str.contains(_MEMBERS)).to_numpy()
        template = "{!r} is not a span code such as *, 1:VID or 1"
        self.batch.reject_lines(
            is_malformed.take(codes),
            lambda index: template.format(values[int(codes[index])]),
            self.token_lines,
        )
        self._add_members(name, values, codes, values == "_")

    def _add_members(
        self, name: str, values: pl.Series, codes: IntArray, is_placeholder: pl.Series
    ) -> None:
        """Add the spans that `values[codes]` number within each sentence, as in `1:VID;2`."""
        is_outside = values.eq_missing("*")
        positions = np.flatnonzero((~is_placeholder & ~is_outside).to_numpy().take(codes))
        member = pl.col("member")
        members = pl.DataFrame(
            {
                START: positions,
                "sentence": self.sentence_starts.searchsorted(positions, "right"),
                "member": values.str.extract_all("[^;]+").gather(codes.take(positions)),
            }
        ).explode("member")
        members = members.with_columns(
            member.str.extract(r"^\d+", 0), member.str.extract(":(.*)").alias(LABEL)
        )
        spans = brackets.group_members(members, "sentence", "member")
        self.note_counts[brackets.DISCONTINUOUS_NOTE] += int(spans[brackets.IS_DISCONTINUOUS].sum())
        spans = spans.drop(brackets.IS_DISCONTINUOUS).with_columns(pl.col(LABEL).fill_null(name))
        masks = (mask.to_numpy().take(codes) for mask in (is_placeholder, is_outside))
        self.layers[name] = Layer(spans, *masks)

"""The tag lists of token records, which become span layers or token attributes."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.regions import DOCUMENT, MAIN_LAYER, SENTENCE
from kpquery.io import field_names
from kpquery.io.json_reader import JsonRecord
from kpquery.readers import tags
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.records.label_names import LabelNames, find_label_names
from kpquery.readers.json_spans import TOKEN_INDEX_FIELDS
from kpquery.readers.options import ReadOptions
from kpquery.readers.record_files import parse_roles
from kpquery.readers.records import assign_roles
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets

_MISSING = "_"
_INTEGER = r"^-?[0-9]{1,18}$"
_SPAN_TAG = r"^(?:[BI](?:[-_].+)?|[SU]-.+)$"


class TagError(Exception):
    def __init__(self, cause: str, record_index: int) -> None:
        super().__init__(cause)
        self.record_index = record_index


@dataclass(frozen=True, slots=True)
class TagColumn:
    """The tags of a batch's tokens, as `values[codes]`."""

    name: str  # of the layer or attribute
    is_layer: bool
    values: pl.Series
    codes: IntArray
    is_missing: BoolArray  # null, empty or a negative number

    def mark_unannotated(self, lengths: IntArray) -> BoolArray:
        """Return a mask of the unannotated tokens, in records of `lengths` tokens."""
        is_placeholder: BoolArray = self.values.is_in(tags.PLACEHOLDERS).to_numpy().take(self.codes)
        if tags.OUTSIDE in self.values:
            return is_placeholder
        # Without O, a placeholder beside tags is a negative.
        return self.is_missing | ~mark_records_with_any(~is_placeholder, lengths).repeat(lengths)


class TagDecoder:
    """Decodes the tag lists of one file. The first batch with a field decides what it becomes."""

    def __init__(self, file: CorpusFile, options: ReadOptions, notes: list[str]) -> None:
        self._file, self._notes = file, notes
        self._option_names = dict(enumerate(options.label_names))
        self._original_fields = parse_roles(options.columns)
        self._main_field: str | None = None
        self._label_names: dict[str, LabelNames | None] = {}
        self._is_layer: dict[str, bool] = {}

    def decode_columns(
        self, records: list[JsonRecord], lengths: IntArray, token_field: str
    ) -> dict[str, TagColumn]:
        """Return a column for each field with a value per token, in records of `lengths` tokens."""
        names = tuple(dict.fromkeys(chain.from_iterable(records)))
        excluded = (token_field, *TOKEN_INDEX_FIELDS, *assign_roles(names).keyphrases)
        fields = [n for n in dict.fromkeys([*self._is_layer, *names]) if n not in excluded]
        lists = {field: [record.get(field) for record in records] for field in fields}
        fields = [field for field in fields if self._is_tag_field(field, lists[field], lengths)]
        self._main_field = self._main_field or _select_main_field(fields)
        return {field: self._decode_column(field, lists[field], lengths) for field in fields}

    def _is_tag_field(self, field: str, values: list[object], lengths: IntArray) -> bool:
        first: object = next(
            (value[0] for value in values if isinstance(value, list) and value), []
        )
        if field not in self._is_layer and isinstance(first, list | dict):
            return False
        counts = np.array([len(x) if isinstance(x, list) else -bool(x) for x in values])
        mismatches = np.flatnonzero((counts != lengths) & (counts != 0))
        is_expected = field in self._is_layer or field.endswith("_tags")
        if field in field_names.TAG_FIELDS:  # these names also hold document classes
            is_expected |= 2 * len(mismatches) < int(np.count_nonzero(counts))
            is_expected |= first == tags.OUTSIDE or str(first).startswith("B-")
        if len(mismatches) and is_expected:
            index = int(mismatches[0])
            cause = f"expected one tag per token ({lengths[index]}), got {max(counts[index], 0)}"
            raise TagError(f"{cause} in {field}", index)
        return not len(mismatches)

    def _decode_column(self, field: str, lists: list[object], lengths: IntArray) -> TagColumn:
        padded = [x or [None] * count for x, count in zip(lists, lengths.tolist(), strict=True)]
        values, codes = encode_strings(_flatten_tags(field, padded))  # type: ignore[arg-type]
        is_absent = values == ""
        is_number = values.str.contains(_INTEGER)
        is_numeric = bool(is_number.any() and (is_number | is_absent).all())
        names = self._get_label_names(field) if is_numeric else None
        if names:
            is_absent |= values.str.starts_with("-")  # -1 and -100 mean unlabelled
            numbers = values.cast(pl.Int64, strict=False)
            values = numbers.replace_strict(names, default=None, return_dtype=pl.String)
            if (is_unknown := (values.is_null() & ~is_absent).to_numpy().take(codes)).any():
                position = int(is_unknown.argmax())
                cause = f"{field} has the tag {numbers[int(codes[position])]}, but the label names"
                index = int(lengths.cumsum().searchsorted(position, "right"))
                raise TagError(f"{cause} are numbered {min(names)} to {max(names)}", index)
        elif field == self._main_field and self._option_names and not is_absent.all():
            self._notes.append(f"--label-names has no effect, as {field} does not hold integers")
        values = values.zip_with(~is_absent, pl.Series([_MISSING]))
        if field not in self._is_layer:
            tag_set = tags.normalize_tags(pl.Series(list(names.values())) if names else values)
            self._is_layer[field] = (bool(names) or not is_numeric) and _are_spans(field, tag_set)
        is_missing = is_absent.to_numpy().take(codes)
        return TagColumn(self._name_column(field), self._is_layer[field], values, codes, is_missing)

    def _get_label_names(self, field: str) -> LabelNames | None:
        is_main = field == self._main_field
        if is_main and self._option_names:
            return self._option_names
        if field not in self._label_names:
            result = find_label_names(self._file, self._original_fields.get(field, field), is_main)
            self._label_names[field] = result[0] if result else None
            if result:
                self._notes.append(f"the label names of {field} were read from {result[1]}")
            elif is_main or field.endswith("_tags"):
                option = "--label-names" if is_main else f"--columns tags={field} --label-names"
                self._notes.append(
                    f"{field} holds integers, so it is an attribute, not spans; "
                    f"name them with {option}, as in O,B-PER,I-PER"
                )
        return self._label_names[field]

    def _name_column(self, field: str) -> str:
        if self._is_layer[field] and field == self._main_field:
            return MAIN_LAYER
        name = field_names.to_identifier(field)
        name = name.removesuffix("_tags") if self._is_layer[field] else name
        return f"{name}_tags" if name in (WORD, SENTENCE, DOCUMENT, MAIN_LAYER) else name


def mark_records_with_any(token_mask: BoolArray, lengths: IntArray) -> BoolArray:
    """Return which records, of `lengths` tokens each, have a token in `token_mask`."""
    return np.diff(np.flatnonzero(token_mask).searchsorted(compute_offsets(lengths))) > 0


def _select_main_field(fields: list[str]) -> str | None:
    main_field = field_names.find_field(field_names.TAG_FIELDS, fields)
    return main_field or (fields[0] if len(fields) == 1 else None)


def _flatten_tags(field: str, lists: list[list[object]]) -> pl.Series:
    """Return the items of `lists` as strings, with "" for null."""
    items = list(chain.from_iterable(lists))
    types = set(map(type, items)) - {type(None)}
    if not types.isdisjoint((list, dict)):
        index = next(i for i, x in enumerate(lists) if {list, dict} & set(map(type, x)))
        raise TagError(f"{field} must be a list of strings or integers", index)
    if types == {int}:
        return pl.Series(items, dtype=pl.Int64, strict=False).cast(pl.String).fill_null("")
    strings = items if types == {str} else list(map(field_names.format_value, items))
    return pl.Series(strings, dtype=pl.String).fill_null("")


def _are_spans(field: str, tag_set: pl.Series) -> bool:
    """Distinguish span tags from other values, such as parts of speech and lemmas."""
    is_outside = tag_set.is_in([tags.OUTSIDE, *tags.PLACEHOLDERS])
    if "ner" in field_names.fold_name(field).split("_"):
        return True
    if field in field_names.TAG_FIELDS:
        return bool(
            is_outside.all() or tags.OUTSIDE in tag_set or tag_set.str.contains("^[BISU]-").any()
        )
    is_tagged = tag_set.str.contains(_SPAN_TAG).any() or field.endswith("_tags")
    return bool(is_tagged and (is_outside | tag_set.str.contains(tags.PREFIXED.pattern)).all())

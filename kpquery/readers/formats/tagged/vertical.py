"""Vertical files from CWB, Sketch Engine and Korp: one token or XML-like tag per line."""

import re
from dataclasses import dataclass, replace
from functools import partial
from html import unescape
from itertools import groupby, islice

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import START
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers import lines
from kpquery.readers.batches import BatchWriter, ParsedBatch
from kpquery.readers.format import CorpusFile
from kpquery.readers.line_splitter import TAB, LineSplitter
from kpquery.readers.lines import SKIPPED, LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.readers.structures import BLANK, IS_OPENING, STANDARD_TAGS, StructureCollector
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray

_NAME = r"[^\W\d][\w.:-]*"
_TAG = re.compile(
    rf"""^\s*<(/?)({_NAME})((?: [^\t]*?|\s+{_NAME}=["'](?:[^>]|>[^\t])*?)?)\s*(/?)>\s*$"""
)
_COMMENT = re.compile(r"^\s*(?:<!--.*-->|<\?.*\?>|<!DOCTYPE.*>)\s*$")
_FIELD = rf"""({_NAME})\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))"""
_DECLARATION = re.compile(r"\s*<!--\s*#vrt positional-attributes:(.*?)-->")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_GLUE = "g"
_SAMPLE_LINES = 100
_MAX_BATCH_GROWTH = 3  # a larger batch has a lower fraction of distinct lines to parse
_KNOWN_TAGS = [*STANDARD_TAGS, _GLUE]  # case-insensitive


@dataclass(frozen=True, slots=True)
class _VerticalLayout:
    splitter: LineSplitter
    names: tuple[str, ...]
    tag_tokens: frozenset[str]  # tokens such as <unk>, in a single-column file


def recognise_content(head: list[str]) -> bool:
    if not any(line.lstrip().startswith("<") for line in head[:_SAMPLE_LINES]):
        return False
    tokens = _get_token_lines(head)
    names = {tag[2] for line in head[:_SAMPLE_LINES] if (tag := _match_tag(line))}
    unmarked = (line.strip() for line in tokens if "</" not in line)
    token_count = sum("\t" in line or " " not in line for line in unmarked)
    has_structure = bool(names & STANDARD_TAGS) and 10 * token_count >= 9 * len(tokens) > 0
    return has_structure or any(map(_DECLARATION.match, head[:_SAMPLE_LINES]))


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    sources = [file.source for file in files]
    structures = StructureCollector(builder, sources)
    for layout, group in groupby(sources, partial(_detect_layout, options.columns, builder.notes)):
        batches = lines.read_batches(group, lines.LINE_END, _MAX_BATCH_GROWTH)
        parse = partial(_parse_batch, layout, builder)
        for name, tags in BatchWriter(builder).iter_regions(batches, parse):
            structures.add_tags(name, tags)
    structures.build_regions()


def _match_tag(line: str) -> re.Match[str] | None:
    return _TAG.match(line[:2000] + line[2000:].rstrip()[-1:]) if "<" in line[:80] else None


def _get_token_lines(head: list[str]) -> list[str]:
    texts = (t for t in head if "<" not in t or not (_match_tag(t) or _COMMENT.match(t)))
    return list(islice(filter(str.strip, texts), _SAMPLE_LINES))


def _detect_layout(names: tuple[str, ...], notes: list[str], source: InputFile) -> _VerticalLayout:
    head = source.read_head()
    declared = next(filter(None, map(_DECLARATION.match, head[:_SAMPLE_LINES])), None)
    if declared and not names:
        names = tuple(name.rstrip("/") for name in declared[1].split())
    tokens = _get_token_lines(head)
    splitter = LineSplitter.from_lines(tokens, source)
    has_all_columns = all(line.count("\t") >= len(names) - 1 for line in tokens)
    if len(names) > splitter.width and splitter.delimiter == TAB and has_all_columns:
        splitter = replace(splitter, width=len(names))  # the last columns are empty in the sample
    defaults = [WORD, *(f"column{index}" for index in range(2, splitter.width + 1))]
    resolved_names = lines.resolve_names(names or defaults, source, splitter.width)
    if splitter.width > max(len(names), 1):
        notes.append(f"columns were read as {','.join(resolved_names)}; --columns names them")
    tag_tokens = _find_tag_tokens(source) if splitter.width == 1 else frozenset()
    return _VerticalLayout(splitter, resolved_names, tag_tokens)


def _find_tag_tokens(source: InputFile) -> frozenset[str]:
    """Return the attribute-less tags that `source` never closes, which are read as tokens."""
    tag_names: set[str] = set()
    overlap = ""
    for text in replace(source, on_read=None).iter_text():
        tag_names.update(re.findall(rf"<(/?{_NAME})>", overlap + text))
        overlap = text[-100:]
    names = {name for name in tag_names if name[0] != "/" and f"/{name}" not in tag_names}
    return frozenset(f"<{name}>" for name in names if name.lower() not in _KNOWN_TAGS)


def _parse_batch(layout: _VerticalLayout, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    # Each distinct line is parsed once.
    texts, codes = encode_strings(batch.take_lines())
    stripped = texts.str.strip_chars(" \t")
    is_blank = (stripped == "").to_numpy()
    is_tag, is_comment = (_mark_markup(stripped, pattern) for pattern in (_TAG, _COMMENT))
    if layout.tag_tokens:
        is_tag &= ~stripped.is_in(list(layout.tag_tokens)).to_numpy()
    is_token = ~(is_tag | is_comment | is_blank)
    indices, token_codes = lines.select_lines(is_token, codes)
    cells, is_ragged = layout.splitter.split_lines(tokens := texts.filter(is_token))
    if is_ragged.any():
        describe_error = partial(layout.splitter.describe_mismatch, tokens, token_codes)
        batch.reject_lines(is_ragged.take(token_codes), describe_error, indices)
    if tokens.str.contains(_ENTITY.pattern).any():
        cells = list(map(_unescape_values, cells))
    table = pl.DataFrame(dict(zip(layout.names, cells, strict=True))).drop(SKIPPED, strict=False)
    tag_lines, tag_codes = lines.select_lines(is_tag, codes)
    tags = _parse_tags(batch, stripped.filter(is_tag), tag_codes, tag_lines, indices)
    glue = tags.pop(_GLUE, pl.DataFrame(schema={START: pl.Int64}))
    blank_lines = np.flatnonzero(is_blank.take(codes))
    tags[BLANK] = batch.locate_lines(blank_lines, indices)
    codes_by_name = builder.encode_columns(table)
    attributes = {name: values.take(token_codes) for name, values in codes_by_name.items()}
    unspaced = glue[START].to_numpy()
    sentences, documents = glue.select(START).clear(), batch.list_documents(indices)
    return ParsedBatch(batch, indices, attributes, sentences, documents, unspaced, tags)


def _mark_markup(texts: pl.Series, pattern: re.Pattern[str]) -> BoolArray:
    indices = texts.str.starts_with("<").arg_true()
    mask = np.zeros(len(texts), bool)
    mask[indices.to_numpy()] = texts.gather(indices).str.contains(pattern.pattern).to_numpy()
    return mask


def _parse_tags(
    batch: LineBatch, texts: pl.Series, codes: IntArray, indices: IntArray, token_lines: IntArray
) -> dict[str, pl.DataFrame]:
    """Return a table of each structure's opening and closing tags, in order, with their fields."""
    closing, names, fields, empty = texts.str.extract_groups(_TAG.pattern).struct.unnest()
    names = names.zip_with(~names.str.to_lowercase().is_in(_KNOWN_TAGS), names.str.to_lowercase())
    kinds, kind_codes = encode_strings(names.set((empty == "/") & (names != _GLUE), ""))
    if len(kinds) > limits.MAX_NAMES:
        raise batch.create_error(int(indices[0]), f"over {limits.MAX_NAMES} tag names are used")
    tables = {}
    for name in names.gather(codes).unique(maintain_order=True):
        has_name = (kinds == name).to_numpy().take(kind_codes)
        is_selected = has_name.take(codes)
        if is_selected.any():
            tag_lines = indices[is_selected]
            columns = _parse_fields(fields.filter(has_name), batch, int(tag_lines[0]))
            columns[IS_OPENING] = closing.filter(has_name) == ""
            table = pl.DataFrame(columns)[(np.cumsum(has_name) - 1).take(codes[is_selected])]
            tables[name] = table.hstack(batch.locate_lines(tag_lines, token_lines))
    return tables


def _parse_fields(texts: pl.Series, batch: LineBatch, line_index: int) -> dict[str, pl.Series]:
    """Parse the `name="value"` pairs in `texts` to columns. CWB's `<ne PER>` sets `value`."""
    texts = texts.str.strip_chars()
    if (texts == "").all():
        return {}
    texts = texts.str.replace(r'^([^="]+)$', 'value="$1"')
    pairs = pl.DataFrame({"pair": texts.str.extract_all(_FIELD)}).with_row_index().explode("pair")
    names, *values = pairs["pair"].str.extract_groups(_FIELD).struct.unnest()
    pairs = pairs.select("index", name=names, value=pl.coalesce(values)).drop_nulls()
    if pairs["name"].n_unique() > limits.MAX_NAMES:
        raise batch.create_error(line_index, f"a structure has over {limits.MAX_NAMES} fields")
    nulls = pl.repeat(None, len(texts), dtype=pl.String, eager=True)
    return {
        str(name): nulls.clone().scatter(group["index"], _unescape_values(group["value"]))
        for (name,), group in pairs.group_by("name", maintain_order=True)
    }


def _unescape_values(values: pl.Series) -> pl.Series:
    escaped = values.filter(values.str.contains("&", literal=True)).unique()
    if escaped.is_empty():
        return values
    unescaped = [_ENTITY.sub(lambda entity: unescape(entity[0]), value) for value in escaped]
    return values.replace(escaped, unescaped)

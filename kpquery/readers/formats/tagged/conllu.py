"""CoNLL-U (Universal Dependencies) and CoNLL-U Plus, which declares its columns."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.heads import PARENT
from kpquery.index.regions import END, MULTIWORD, START
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers import conll_comments, lines
from kpquery.readers.batches import BatchWriter, ParsedBatch
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged.conllu_layers import LayerParser
from kpquery.readers.line_splitter import TAB, LineSplitter
from kpquery.readers.lines import LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.util.arrays import EMPTY_INTS, BoolArray, IntArray

_COLUMNS = ("id", WORD, "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_IGNORED_COLUMNS = ("id", "head", "deps")
_WORD_LINE = re.compile(r"\d+(-\d+)?(\t[^\t]*){5}\t(\d+|_)(\t[^\t]*){3}(\t[^\t]+){0,3}\s*$")
_MENTION_FIELDS = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)")


@dataclass(frozen=True, slots=True)
class _Layout:
    columns: tuple[str, ...]
    mention_type_index: int  # among the fields of an `Entity=(` bracket


def recognise_content(head: list[str]) -> bool:
    return bool(conll_comments.get_declared_columns(head)) or has_word_lines(head, _WORD_LINE)


def has_word_lines(head: list[str], pattern: re.Pattern[str]) -> bool:
    """Return whether most of the first lines that are not comments match `pattern`."""
    texts = _list_token_lines(head)
    return 2 * sum(bool(pattern.match(line)) for line in texts) > len(texts)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    writer = BatchWriter(builder)
    for layout, group in groupby((file.source for file in files), _detect_layout):
        batches = lines.read_batches(group, lines.BLANK_LINE)
        writer.add_batches(batches, partial(_parse_batch, layout, builder))
    writer.finish()


def encode_parents(
    builder: StoreBuilder, heads: pl.Series, starts: IntArray, name: str = PARENT
) -> dict[str, IntArray]:
    """Encode each word's offset to its head: 0 for a root, `_` if no word has that head id."""
    starts = starts[starts < len(heads)]
    lengths = np.diff(starts, append=len(heads))
    ids = np.arange(1, len(heads) + 1) - starts.repeat(lengths)
    head_ids = heads.cast(pl.Int32, strict=False).fill_null(-1).to_numpy()
    is_missing = (head_ids < 0) | (head_ids > lengths.repeat(lengths)) | (head_ids == ids)
    offsets = np.where(is_missing | (head_ids == 0), 0, head_ids - ids)
    # Only the distinct offsets are formatted. The slot below the lowest is for missing heads.
    missing_offset = offsets.min(initial=0) - 1
    slots = np.where(is_missing, 0, offsets - missing_offset)
    used_slots = np.flatnonzero(slot_counts := np.bincount(slots))
    texts = [f"{slot + missing_offset:+}" if slot else "_" for slot in used_slots]
    values = pl.Series(name, texts, pl.String).replace("+0", "0")
    codes = np.zeros(len(slot_counts), np.uint32)
    codes[used_slots] = builder.encode_columns(values.to_frame())[name]
    return {name: codes.take(slots)}


def _list_token_lines(head: list[str]) -> list[str]:
    return [line for line in head[:200] if line.strip() and not line.startswith("#")][:50]


def _detect_layout(source: InputFile) -> _Layout:
    head = source.read_head()
    declared = next(filter(None, map(_MENTION_FIELDS.match, head[:200])), None)
    fields = declared[1].split("-") if declared else []
    type_index = next((i for i, name in enumerate(fields) if name in ("etype", "entity")), 1)
    if not (names := conll_comments.get_declared_columns(head)):
        # Tools append columns without declaring them.
        widths = [line.rstrip().count(TAB) + 1 for line in _list_token_lines(head)]
        width = min(*widths, limits.MAX_NAMES) if widths else 0
        extra_names = (f"column{number}" for number in range(len(_COLUMNS) + 1, width + 1))
        return _Layout((*_COLUMNS, *extra_names), type_index)
    if "form" not in names or {WORD, PARENT} & set(names) or len(set(names)) < len(names):
        raise source.create_error("global.columns must name FORM, and no column twice", 1)
    return _Layout(tuple(WORD if name == "form" else name for name in names), type_index)


def _parse_batch(layout: _Layout, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    texts = batch.take_lines()
    # In a first column other than the id, `#` can be a token.
    comment_pattern = "^#" if layout.columns[0] == "id" else r"^#(?: |[^\t]*$)"
    is_comment, indices = lines.classify_lines(texts, comment_pattern)
    cells = LineSplitter(TAB, len(layout.columns)).split_token_lines(batch, texts, indices)
    table = pl.DataFrame(dict(zip(layout.columns, cells, strict=True)))
    if "id" not in table:
        sentence_ids = pl.Series(indices - np.arange(len(indices)))
        table = table.with_columns(id=pl.int_range(1, pl.len() + 1).over(sentence_ids).cast(str))
    ids = table["id"].cast(pl.UInt32, strict=False)
    is_word = ids.is_not_null().to_numpy()
    words, word_lines = table.filter(is_word), indices[is_word]
    starts = find_sentence_starts(batch, ids.drop_nulls().to_numpy(), word_lines)
    multiwords = _parse_multiwords(batch, table, indices, is_word)
    parser = LayerParser(batch, word_lines, starts)
    for name in (name for name in layout.columns if name not in _COLUMNS):
        parser.parse_column(name, words[name])
    if "misc" in table:
        parser.parse_misc(words["misc"])
        parser.parse_mentions(table["misc"], indices, layout.mention_type_index)
    codes = builder.encode_columns(words.drop(_IGNORED_COLUMNS, strict=False))
    if "head" in table:
        codes |= encode_parents(builder, words["head"], starts)
    comment_args = (texts.filter(is_comment), np.flatnonzero(is_comment), word_lines)
    return ParsedBatch(
        batch,
        word_lines,
        codes,
        conll_comments.parse_sentences(starts, *comment_args),
        conll_comments.parse_documents(batch, *comment_args),
        _find_unspaced(words, multiwords),
        {MULTIWORD: multiwords.select(START, END, text=WORD)} if len(multiwords) else {},
        parser.layers,
        parser.note_counts,
    )


def find_sentence_starts(batch: LineBatch, ids: IntArray, indices: IntArray) -> IntArray:
    """Start a sentence at each word id 1, so that missing or extra blank lines are tolerated."""
    expected = np.append(ids[:1], ids[:-1] + 1)
    is_invalid = (ids != 1) & (ids != expected) | (ids == 0)
    template = "expected word id {}, found {}"
    batch.reject_lines(is_invalid, lambda i: template.format(expected[i] or 1, ids[i]), indices)
    return np.flatnonzero((ids == 1) | (np.arange(len(ids)) == 0))


def _parse_multiwords(
    batch: LineBatch, rows: pl.DataFrame, indices: IntArray, is_word: BoolArray
) -> pl.DataFrame:
    """Return the multiword tokens (ids like `1-2`). Empty nodes (ids like `2.1`) are ignored."""
    word_ids, word_lines = rows["id"].filter(is_word), indices[is_word]
    non_words, indices = rows.filter(~is_word), indices[~is_word]
    ids = non_words["id"]
    is_malformed = ~ids.str.contains(r"^[0-9]{1,9}[-.][1-9][0-9]{0,8}$").to_numpy()
    batch.reject_lines(is_malformed, lambda i: f"{ids[i]!r} is not a word id", indices)
    is_range = ids.str.contains("-", literal=True).to_numpy()
    table, indices = non_words.filter(is_range), indices[is_range]
    first, last = table["id"].str.splitn("-", 2).struct.unnest().cast(pl.Int64)
    starts = word_lines.searchsorted(indices)
    ends = starts + (last - first).to_numpy() + 1
    last_ids = word_ids.gather(pl.Series(ends - 1).clip(0), null_on_oob=True).cast(pl.Int64)
    is_invalid = (last_ids.ne_missing(last) | (last < first)).to_numpy()
    batch.reject_lines(is_invalid, lambda i: f"range {table['id'][i]} lacks its words", indices)
    return table.with_columns(pl.Series(START, starts), pl.Series(END, ends))


def _find_unspaced(words: pl.DataFrame, multiwords: pl.DataFrame) -> IntArray:
    if "misc" not in words.columns:
        return EMPTY_INTS
    no_space = pl.col("misc").str.contains(r"(?:^|\|)SpaceAfter=No(?:\||$)")
    after_words = np.flatnonzero(words.select(no_space).to_series().to_numpy()) + 1
    return np.append(after_words, multiwords.filter(no_space)[END].to_numpy())

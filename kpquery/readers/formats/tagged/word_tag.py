"""Running text with attached tags: Brown's word/TAG, CLAWS's word_TAG and spaCy's word|POS|IOB."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice, pairwise

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import MAIN_LAYER, START
from kpquery.io.input_file import InputFile
from kpquery.readers import lines
from kpquery.readers.batches import BatchWriter, ParsedBatch, decode_tag_layer
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged import tagsets
from kpquery.readers.formats.tagged.boundaries import find_starts_after
from kpquery.readers.lines import SKIPPED, LineBatch
from kpquery.readers.options import ReadOptions
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import IntArray, repeat_run_indices, sort_unique

_SEPARATORS = "|/_#\\"  # in order of priority: a tag can contain an underscore
_SENTENCE_MARKER = (
    r"^(?:</?(?i:s|sentence)>|\^|={10,}|-{5}_-{5})$"  # CLAWS; Penn Treebank's .pos files
)
_MARKUP = re.compile(rf"{_SENTENCE_MARKER}|^(?:[\[\]]|</?\w+>)$")
_START_TAG = re.compile(r"""<(\w+)(?: +[\w:.-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+))+ */?>""")
_TAG = re.compile(r"(?!\d+$)\S{1,40}")
_SAMPLE_TOKENS = 1000
_MIN_TAGGED_FRACTION = 0.9
_MIN_CLOSED_SET_TOKENS = 50
_MAX_TAG_COUNT = 3  # for each word
_WRAPPED_BOUNDARY = re.compile(rb"\n(?<!\]\n)(?<!\] \n)[ \t]*\n|[ \n][.!?][/_|#\\]\S+ *\n(?=\s*\w)")


@dataclass(frozen=True, slots=True)
class _Notation:
    separator: str
    names: tuple[str, ...]
    is_wrapped: bool  # a line is not a sentence


def recognise_content(head: list[str]) -> bool:
    rows = _split_head(head)
    tokens = [token for row in rows for token in row]
    separator, columns = _split_tokens(tokens)
    if len(tokens) < 2 or len(columns[0]) < _MIN_TAGGED_FRACTION * len(tokens):
        return False
    words, *tag_columns = columns
    if len(rows) == len(tokens) and separator == "|":
        return False  # a table with one token per row
    if tagsets.is_tag_column(columns[-1], is_last=True) or tagsets.is_running_text(words):
        return True
    # A list of paths or identifiers has one item per line, and no closed set of suffixes.
    is_text = len(tokens) >= max(_MIN_CLOSED_SET_TOKENS, 4 * len(rows))
    tagset = set(columns[-1])
    has_tagset = 3 < len(tagset) <= len(tokens) // 4 and all(map(str.isalpha, words[:1]))
    is_tagged = is_text and has_tagset and not any(separator in word for word in words)
    return is_tagged or (len(tokens) > len(rows) and any(map(tagsets.is_pos_column, tag_columns)))


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    writer = BatchWriter(builder)
    sources = (file.source for file in files)
    for notation, group in groupby(sources, partial(_detect_notation, options.columns)):
        if len(notation.names) > 2 and not options.columns:
            builder.notes.append(f"tokens were read as {notation.separator.join(notation.names)}")
        if notation.is_wrapped:
            builder.notes.append("lines are not sentences, so these end at full stops, ! and ?")
        boundary = _WRAPPED_BOUNDARY if notation.is_wrapped else lines.LINE_END
        parse = partial(_parse_batch, notation, builder)
        writer.add_batches(lines.read_batches(group, boundary), parse)
    writer.finish()


def _split_head(head: list[str]) -> list[list[str]]:
    """Return the tokens of the first lines that have any, without markup."""
    rows, token_count = [], 0
    for line in head:
        items = _START_TAG.sub(" ", line).split()
        tokens = (item for item in items if not _MARKUP.match(item))
        if row := list(islice(tokens, _SAMPLE_TOKENS - token_count)):
            rows.append(row)
        if (token_count := token_count + len(row)) == _SAMPLE_TOKENS:
            break
    return rows


def _split_tokens(tokens: list[str]) -> tuple[str, list[tuple[str, ...]]]:
    """Return the separator, and the words and tags of those `tokens` that have the usual form."""
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in token[1:-1] for token in tokens))
    counts = Counter(min(token[1:].count(separator), _MAX_TAG_COUNT) for token in tokens)
    tag_count = max(counts.most_common(1)[0][0], 1) if tokens else 1
    rows = [token.rsplit(separator, tag_count) for token in tokens if "://" not in token[:9]]
    tagged = [row for row in rows if len(row) > tag_count and _TAG.fullmatch(row[-1])]
    return separator, list(zip(*tagged, strict=True)) or [(), ()]


def _detect_notation(requested: tuple[str, ...], source: InputFile) -> _Notation:
    head = source.read_head()
    rows = _split_head(head)
    separator, columns = _split_tokens([token for row in rows for token in row])
    names = [WORD, *(f"column{number}" for number in range(2, len(columns) + 1))]
    if columns[-1] and tagsets.is_tag_column(columns[-1], is_last=True):
        names[-1] = MAIN_LAYER
    if unnamed := [index for index, name in enumerate(names) if name.startswith("column")]:
        names[max(unnamed, key=lambda index: tagsets.is_pos_column(columns[index]))] = "pos"
    resolved = lines.resolve_names(requested or names, source, len(names))
    is_wrapped = MAIN_LAYER not in resolved and _is_wrapped(head, rows, separator)
    return _Notation(separator, resolved, is_wrapped)


def _is_wrapped(head: list[str], rows: list[list[str]], separator: str) -> bool:
    """Return whether `head` has chunks or one token per line, or most sentences end mid-line."""

    def is_terminator(token: str) -> bool:
        return token.partition(separator)[0] in tagsets.SENTENCE_TERMINATORS

    pairs = (pair for row in rows for pair in pairwise(row))
    inner_count = sum(is_terminator(token) and after[0].isalpha() for token, after in pairs)
    has_chunks = any(line.startswith("[ ") and line.rstrip().endswith(" ]") for line in head)
    is_vertical = len(rows) > 1 and all(len(row) == 1 for row in rows)
    final_count = sum(is_terminator(row[-1]) for row in rows)
    return has_chunks or is_vertical or inner_count >= max(final_count, 1)


def _parse_batch(notation: _Notation, builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    batch.collapse_spaces()
    texts = batch.take_lines().str.replace_all(_START_TAG.pattern, " <$1> ")
    item_lists = texts.str.split(" ")
    item_lines = repeat_run_indices(item_lists.list.len().to_numpy())
    # Each distinct item is parsed once.
    items, codes = encode_strings(item_lists.explode())
    is_markup = items.str.contains(_MARKUP.pattern).to_numpy()
    is_token = ~is_markup & (items != "").to_numpy()
    item_indices, token_codes = lines.select_lines(is_token, codes)
    indices, tokens = item_lines.take(item_indices), items.filter(is_token)
    separator = re.escape(notation.separator)
    tag_pattern = f"{separator}([^{separator}]+)" * (len(notation.names) - 1)
    cells = tokens.str.extract_groups(f"^(.+){tag_pattern}$").struct.unnest().get_columns()
    template = f"{{!r}} does not have the form {notation.separator.join(notation.names)}"
    is_untagged = cells[0].is_null().to_numpy().take(token_codes)
    batch.reject_lines(is_untagged, lambda i: template.format(tokens[int(token_codes[i])]), indices)
    columns = dict(zip(notation.names, cells, strict=True))
    words = columns[WORD].str.replace_all("\\/", "/", literal=True)
    is_marker = items.str.contains(_SENTENCE_MARKER).to_numpy().take(codes)
    starts: list[IntArray] = [item_indices.searchsorted(np.flatnonzero(is_marker))]
    if notation.is_wrapped:
        is_terminator = words.is_in(tagsets.SENTENCE_TERMINATORS).to_numpy().take(token_codes)
        starts.append(find_starts_after(is_terminator, words, token_codes))
        # The Penn Treebank's .pos files also have a blank line between adjacent chunks.
        texts = texts.str.strip_chars()
        is_break = (texts == "") & ~texts.str.ends_with(" ]").shift(fill_value=False)
        starts.append(batch.find_sentence_starts(np.flatnonzero(is_break.to_numpy()), indices))
    else:
        starts.append(np.flatnonzero(np.diff(indices, prepend=-1)))
    sentence_starts = sort_unique(np.concatenate(starts))
    layers = {}
    if (tags := columns.pop(MAIN_LAYER, None)) is not None:
        layers[MAIN_LAYER] = decode_tag_layer(batch, indices, tags, token_codes, sentence_starts)
    table = pl.DataFrame(columns | {WORD: words}).drop(SKIPPED, strict=False)
    attributes = {
        name: ids.take(token_codes) for name, ids in builder.encode_columns(table).items()
    }
    dropped_count = np.count_nonzero(is_markup.take(codes) & ~is_marker)
    return ParsedBatch(
        batch,
        indices,
        attributes,
        pl.DataFrame({START: sentence_starts}),
        batch.list_documents(indices),
        layers=layers,
        note_counts=Counter({"chunk brackets and XML tags were ignored: {}": int(dropped_count)}),
    )

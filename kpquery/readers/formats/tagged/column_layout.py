"""The role of each column in a column file, inferred from its header and its first lines."""

import re
from dataclasses import dataclass, field, replace

from kpquery.index.attribute import WORD
from kpquery.index.regions import MAIN_LAYER
from kpquery.io.input_file import InputFile
from kpquery.readers import conll_comments, lines
from kpquery.readers.formats.tagged import tagsets
from kpquery.readers.formats.tagged.column_sample import ColumnSample, is_id_column, is_key_column
from kpquery.readers.line_splitter import LineSplitter
from kpquery.readers.lines import SKIPPED

CHUNK_LAYER = "chunk"
_INDEX_HEADER = re.compile(r"(?i)|#|n|id|idx|index|unnamed: \d+|(tok(en)?|word)[_ ]?(id|idx|index)")
_KEY_SUFFIX = r"[\W_]*(#|id|idx|index|no|nr|num|number)?"
_SENTENCE_HEADER = re.compile(rf"(?i)(sent(ence)?|s){_KEY_SUFFIX}")
_DOCUMENT_HEADER = re.compile(rf"(?i)(doc(ument)?|article|file(_?name)?|text(?=.)){_KEY_SUFFIX}")
_TERMINATOR_TAGS = ("SENT", "$.", "FS")  # in TreeTagger's tagsets


@dataclass(frozen=True, slots=True)
class SentenceRule:
    """In a file without blank lines, a sentence ends or starts where a column has given values."""

    column: int
    values: tuple[str, ...]
    is_end: bool


@dataclass(frozen=True, slots=True)
class ColumnLayout:
    splitter: LineSplitter
    names: tuple[str, ...]  # nested tag columns share the name of their layer
    layers: tuple[int, ...]  # indices of the tag columns
    has_ids: bool  # tokens are numbered, so a line that starts with # is a comment
    preamble: tuple[str, ...]
    is_named: bool  # by a header or an option
    sentence_key: int | None  # index of a column whose value changes at each sentence
    document_key: int | None
    sentence_rule: SentenceRule | None
    sample: ColumnSample = field(compare=False)

    def rename_layers(self, new_names: dict[int, str]) -> ColumnLayout:
        return replace(self, names=tuple(new_names.get(i, n) for i, n in enumerate(self.names)))


def detect_layout(requested: tuple[str, ...], source: InputFile) -> ColumnLayout:
    head = source.read_head()
    sample = ColumnSample.from_head(head)
    splitter = LineSplitter.from_lines(sample.texts or sample.preamble, source, sample.delimiter)
    word_index, layers = sample.find_word_column(), sample.find_tag_columns()
    if sample.has_title_row and not layers:
        cause = "the first row has no tag; remove it if it is a title, or add a header row below it"
        raise source.create_error(cause, head.index(sample.texts[0]) + 1)
    header = sample.header or tuple(conll_comments.get_declared_columns(head))
    keys = find_keys(sample, word_index)
    given_names = requested or _normalize_header(header[: splitter.width], sample, keys)
    default_names = _get_default_names(sample, splitter.width, word_index, layers)
    names = list(lines.resolve_names(given_names or default_names, source, splitter.width))
    layers = [i for i in layers if i < len(names) and names[i] not in (SKIPPED, WORD)]
    if MAIN_LAYER in names:
        layers = sorted({*layers, names.index(MAIN_LAYER)})
    elif layers:
        names[layers[-1]] = MAIN_LAYER
    word_index = names.index(WORD)
    has_ids = word_index > 0 and bool(sample.columns) and is_id_column(sample.columns[0])
    is_split = sample.has_blank_lines or keys[0] is not None
    rule = None if is_split else _find_sentence_rule(sample, word_index, bool(layers))
    roles = (tuple(names), tuple(layers), has_ids, sample.preamble, bool(given_names))
    return ColumnLayout(splitter, *roles, *keys, rule, sample)


def find_keys(sample: ColumnSample, word_index: int) -> tuple[int | None, int | None]:
    """Return the indices of the columns that identify sentences and documents."""

    def find_header(pattern: re.Pattern[str]) -> int | None:
        cells = sample.header[: len(sample.columns)]
        indices = (i for i, cell in enumerate(cells) if pattern.fullmatch(cell))
        return next(
            (index for index in indices if index != word_index and any(sample.columns[index])), None
        )

    sentence_key, document_key = find_header(_SENTENCE_HEADER), find_header(_DOCUMENT_HEADER)
    if sentence_key is None and not sample.has_blank_lines:
        leading = [i for i in range(min(word_index, len(sample.columns))) if i != document_key]
        keys = [index for index in leading if is_key_column(sample.columns[index])]
        sentence_key = keys[-1] if keys else None
    return sentence_key, document_key


def _find_sentence_rule(
    sample: ColumnSample, word_index: int, has_layers: bool
) -> SentenceRule | None:
    for index, column in enumerate(sample.columns):
        if index < word_index and is_id_column(column) and column[0] in column[1:]:
            return SentenceRule(index, (column[0],), is_end=False)
        terminators = tuple(tag for tag in _TERMINATOR_TAGS if tag in column)
        if index != word_index and terminators and not has_layers:
            return SentenceRule(index, terminators[:1], is_end=True)
    # A headerless file of span tags is one sequence, as in conlleval.
    if sample.header or not has_layers:
        return SentenceRule(word_index, tagsets.SENTENCE_TERMINATORS, is_end=True)
    return None


def _normalize_header(
    header: tuple[str, ...], sample: ColumnSample, keys: tuple[int | None, ...]
) -> tuple[str, ...]:
    names = [
        SKIPPED if index in keys or _INDEX_HEADER.fullmatch(cell) else re.sub(r"\W+", "_", cell)
        for index, cell in enumerate(header)
    ]
    if sample.header and (word_index := sample.find_word_column()) < len(names):
        names[word_index] = WORD
    return tuple(map(str.lower, names))


def _get_default_names(
    sample: ColumnSample, width: int, word_index: int, layers: list[int]
) -> list[str]:
    """Name the columns up to the last tag column. Later ones could leak the gold labels."""
    named_count = min(max(word_index, *layers) + 1, width) if layers else width
    names = [f"{'layer' if n in layers else 'column'}{n + 1}" for n in range(named_count)]
    for index, column in enumerate(sample.columns[: min(word_index, width)]):
        if is_id_column(column) or is_key_column(column):
            names[index] = SKIPPED
    names[min(word_index, named_count - 1)] = WORD
    if names == [WORD, "column2", "layer3", "layer4"]:  # as in CoNLL-2003
        return [WORD, "pos", CHUNK_LAYER, MAIN_LAYER]
    if not layers:
        _name_tagger_columns(names, sample, word_index)
    return names


def _name_tagger_columns(names: list[str], sample: ColumnSample, word_index: int) -> None:
    """Name the first column of known tags `pos`, and the first that resembles the words `lemma`."""
    others = [i for i in range(min(len(names), len(sample.columns))) if names[i].startswith("col")]
    for index in others:
        pairs = list(zip(sample.columns[index], sample.columns[word_index], strict=True))
        match_count = sum(cell[:2].lower() == word[:2].lower() for cell, word in pairs)
        if 2 * match_count > len(pairs) and "lemma" not in names:
            names[index] = "lemma"
        elif tagsets.is_pos_column(sample.columns[index]) and "pos" not in names:
            names[index] = "pos"
    unnamed = [index for index in others if names[index].startswith("col")]
    if len(unnamed) == 1 and "pos" not in names:
        names[unnamed[0]] = "pos"

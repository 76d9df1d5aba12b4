"""A CSV or TSV table with one token per row, and a column that numbers the sentences."""

from kpquery.readers.formats.tagged import columns, pos_columns, tagsets
from kpquery.readers.formats.tagged.column_layout import find_keys
from kpquery.readers.formats.tagged.column_sample import ColumnSample
from kpquery.readers.formats.tagged.columns import read_files
from kpquery.readers.line_splitter import CSV_DELIMITERS

__all__ = ["read_files", "recognise_content"]


def recognise_content(head: list[str]) -> bool:
    sample = ColumnSample.from_head(head, columns.DETECTION_LINES)
    if (word_index := sample.find_word_column()) >= len(sample.columns):
        return False
    words = sample.columns[word_index]
    has_key = bool(sample.header) and find_keys(sample, word_index) != (None, None)
    if not (has_key or sample.delimiter in CSV_DELIMITERS) or not tagsets.has_single_words(words):
        return False
    # A lexicon also has words and parts of speech, but no sentences.
    is_text = has_key or tagsets.is_running_text(words)
    has_spans = (sample.header and sample.find_tag_columns()) or columns.recognise_content(head)
    return bool(has_spans) or (is_text and pos_columns.recognise_content(head))

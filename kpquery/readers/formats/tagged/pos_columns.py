"""A tagger's columns without span tags, such as TreeTagger's word, tag and lemma."""

from itertools import chain

from kpquery.readers.formats.tagged import tagsets
from kpquery.readers.formats.tagged.column_sample import ColumnSample
from kpquery.readers.formats.tagged.columns import DETECTION_LINES, read_files
from kpquery.readers.line_splitter import SPACE

__all__ = ["read_files", "recognise_content"]


def recognise_content(head: list[str]) -> bool:
    sample = ColumnSample.from_head(head, DETECTION_LINES)
    if not sample.is_regular or (word_index := sample.find_word_column()) >= len(sample.columns):
        return False
    words = sample.columns[word_index]
    others = [column for index, column in enumerate(sample.columns) if index != word_index]
    is_table = not (tagsets.has_repeats(words) and all(map(tagsets.has_single_words, others)))
    if (sample.header and is_table) or not any(c.isalpha() for c in "".join(chain(*others))):
        return False  # a table of texts, a lexicon or a frequency list
    has_known_tags = any(map(tagsets.is_pos_column, others)) and tagsets.has_single_words(words)
    if sample.delimiter == SPACE:  # the short lines of a poem can start with a comma
        has_tagset = any(2 * len(set(column)) <= len(column) for column in others)
        return has_known_tags or (tagsets.is_running_text(words) and has_tagset)
    return has_known_tags or tagsets.is_running_text(words)

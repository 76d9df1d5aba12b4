"""Reading XML files into a store, as a `Vocabulary` describes them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import END, LABEL, MULTIWORD, START
from kpquery.index.source_texts import SOURCE_TEXT, SOURCE_TEXTS
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers import xml_stream
from kpquery.readers.formats.markup.batch_text import FILE_ELEMENT, BatchText, ReaderState
from kpquery.readers.formats.markup.span_layers import LAYER, SpanCollector
from kpquery.readers.formats.markup.vocabulary import Vocabulary
from kpquery.readers.metadata import FILE, IMPLIED
from kpquery.readers.xml_events import DepthError, EventBatch, iter_event_batches
from kpquery.util.arrays import IntArray

_POINTERS = {"id", "n", "join", "corresp", "facs", "sameAs", "prev", "next", "synch"}
_POINTER_PREFIX = r"^.*[:#]"  # as in ne:pf or #pf


class XmlCorpusReader:
    needs_token_ids = False

    def __init__(
        self, vocabulary: Vocabulary, sources: Sequence[InputFile], builder: StoreBuilder
    ) -> None:
        self.vocabulary, self.sources, self.builder = vocabulary, sources, builder
        self.note_counts: Counter[str] = Counter()
        self.spans = SpanCollector()
        self._documents: list[pl.DataFrame] = []
        self._state = ReaderState(np.zeros(len(sources), bool))

    def read_sources(self) -> None:
        for batch in self._iter_batches():
            is_visible = ~self.vocabulary.flag_hidden(batch, self.note_counts)
            offset = self.builder.token_count
            self.add_batch(BatchText(batch, is_visible, self.vocabulary, offset, self._state))
        documents = pl.concat(self._documents, how="diagonal_relaxed")
        self.builder.add_documents(self.spans.add_layers(self.builder, documents))
        self.builder.notes += [
            f"{note}: {count}" for note, count in self.note_counts.items() if count
        ]

    def add_batch(self, text: BatchText) -> None:
        self._add_documents(text)
        self._add_structures(text)
        self._add_spans(text)
        self._add_tokens(text)
        self.note_counts["characters ignored outside <w> and <pc>"] += text.ignored_characters
        for name in self.vocabulary.unread_annotations:
            elements = text.batch.find_elements(name)
            count = (elements >= text.batch.reopened_count) & text.is_visible.take(elements - 1)
            self.note_counts[f"<{name}> annotations that are not read as gold"] += int(count.sum())

    def _iter_batches(self) -> Iterator[EventBatch]:
        try:
            yield from iter_event_batches(self._iter_chunks(), not self.needs_token_ids)
        except DepthError as error:
            tag = error.events.filter(name=FILE_ELEMENT, step=1)["tag"][-1]
            source = self.sources[int(tag.split('"')[1])]
            raise xml_stream.create_depth_error(source, self.vocabulary.iter_text(source)) from None

    def _iter_chunks(self) -> Iterator[str]:
        """Yield the files as one document. Small files share a chunk, which has a fixed cost."""
        parts: list[str] = []
        length = 0
        for index, source in enumerate(self.sources):
            if length >= xml_stream.BATCH_CHARACTERS:
                yield "".join(parts)
                parts, length = [], 0
            chunks = xml_stream.iter_xml_chunks(source, self.vocabulary.iter_text(source))
            parts += [f'<{FILE_ELEMENT} index="{index}">', next(chunks)]
            for chunk in chunks:
                yield "".join(parts)
                parts, length = [chunk], 0
            length += len(parts[-1])
            parts.append(f"</{FILE_ELEMENT}>")
        yield "".join(parts)

    def _add_documents(self, text: BatchText) -> None:
        batch, documents = text.batch, text.documents
        paths = [str(self.sources[index].path) for index in text.get_file_indices(documents)]
        table = pl.DataFrame(
            [
                pl.Series(START, text.locate_elements(documents).starts),
                pl.Series(FILE, paths, pl.String),
                pl.Series(IMPLIED, batch.flag_named(documents, FILE_ELEMENT)),
                *self.vocabulary.describe_documents(batch, documents),
            ]
        ).filter(documents >= batch.reopened_count)
        self._documents.append(
            table.select(c.name for c in table if c.null_count() < len(c) or c.name[0] == "#")
        )

    def _add_structures(self, text: BatchText) -> None:
        for name in self.vocabulary.structures:
            if len(table := self._build_regions(text, text.find_closed(name))):
                self.builder.add_regions(name, table)
        sentences = text.find_visible(*self.vocabulary.sentences)
        sentences = sentences[sentences >= text.batch.reopened_count]
        starts = pl.Series(START, text.locate_elements(sentences).starts)
        self.builder.add_sentences(pl.DataFrame({START: np.sort(text.find_sentence_boundaries())}))
        table = pl.DataFrame([starts, *self._get_fields(text, sentences)])
        self.builder.add_sentences(table.filter(text.locate_elements(sentences).lengths > 0))
        if len(multiwords := text.marked.multiwords):
            spans, texts = text.locate_elements(multiwords), text.marked.get_multiword_texts()
            table = pl.DataFrame({START: spans.starts, END: spans.ends, "text": texts})
            if len(table := table.filter(texts != "")):
                self.builder.add_regions(MULTIWORD, table)

    def _add_spans(self, text: BatchText) -> None:
        layers = self.vocabulary.get_layers(text.batch)
        if not len(elements := text.find_closed(*layers)):
            return
        names = text.batch.get_names(elements)
        labels = get_labels(text.batch, elements, self.vocabulary.label_attributes).fill_null(names)
        extra = [labels.alias(LABEL), names.replace_strict(layers).alias(LAYER)]
        self.spans.add_table(table := self._build_regions(text, elements, extra))
        self.note_counts["spans dropped because they cover no token"] += len(elements) - len(table)
        self.note_counts["spans widened because they split a token"] += text.count_widened(elements)

    def _build_regions(
        self, text: BatchText, elements: IntArray, extra: Sequence[pl.Series] = ()
    ) -> pl.DataFrame:
        if not len(elements):
            return pl.DataFrame()
        spans = text.locate_elements(elements)
        table = pl.DataFrame({START: spans.starts, END: spans.ends})
        table = table.with_columns(self._get_fields(text, elements)).with_columns(extra)
        return table.filter(spans.lengths > 0)

    def _get_fields(self, text: BatchText, elements: IntArray) -> list[pl.Series]:
        rows, indices = text.batch.compact_codes(elements)
        columns = self._parse_attributes(text, rows)
        return [column.gather(indices).alias(name) for name, column in columns.items()]

    def _parse_attributes(self, text: BatchText, rows: IntArray) -> dict[str, pl.Series]:
        if (columns := text.batch.parse_attributes(rows, limits.MAX_NAMES)) is None:
            source = self.sources[text.get_file_indices(text.documents)[-1]]
            raise source.create_error(f"the file has over {limits.MAX_NAMES} attribute names")
        return {
            "id" if name == "xml:id" else name.replace(":", "_"): column
            for name, column in columns.items()
        }

    def _add_tokens(self, text: BatchText) -> None:
        marked, builder = text.marked, self.builder
        columns = self._parse_attributes(text, marked.rows)
        columns = {name: columns[name] for name in columns if name not in _POINTERS}
        columns |= self.vocabulary.derive_attributes(columns) | {WORD: marked.forms}
        table, indices, spacing = text.merge_tokens(pl.DataFrame(columns))
        if len(spans := text.find_running_spans()):
            regions = {START: spans.starts, END: spans.ends, SOURCE_TEXT: None}
            builder.add_regions(SOURCE_TEXTS, pl.DataFrame(regions).cast({SOURCE_TEXT: pl.String}))
        if len(indices):
            codes = builder.encode_columns(table)
            builder.add_codes({name: codes[name].take(indices) for name in codes}, spacing)


def get_labels(batch: EventBatch, elements: IntArray, attributes: Sequence[str]) -> pl.Series:
    """Return the first non-empty value among `attributes` of each of `elements`, or null."""
    labels = pl.repeat(None, len(elements), dtype=pl.String, eager=True)
    for name in attributes:
        values = batch.get_attribute(elements, name)
        if name == "ana":
            values = values.str.replace(_POINTER_PREFIX, "")
        labels = labels.fill_null(values.replace("", None))
    return labels

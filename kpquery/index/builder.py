"""Construction of a store from the batches of tokens and regions that readers produce."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kpquery.errors import InputError
from kpquery.index import regions
from kpquery.index.attribute import WORD, Attribute, append_codes, write_attribute
from kpquery.index.memory_mapping import map_array
from kpquery.index.regions import DOCUMENT, END, FILE_INDEX, KEYPHRASES, SENTENCE, START
from kpquery.index.sentence_hashes import write_sentence_hashes
from kpquery.index.source_texts import SOURCE_TEXTS, build_source_table
from kpquery.index.spans import Spans
from kpquery.index.unannotated import find_unannotated_spans
from kpquery.index.word_forms import write_phrase_hashes
from kpquery.jobs import CORE_COUNT, Job
from kpquery.text.encoder import Encoder
from kpquery.text.language_detection import detect_language, select_sample_windows
from kpquery.text.languages import Language
from kpquery.text.tokenizer import Tokens
from kpquery.util.arrays import IntArray, retain_freed_memory, sort_unique

_MAX_CONCURRENT_VALUES = 400_000_000  # tokens times attributes, at 4 bytes of memory each
_EMPTY_DOCUMENTS = pl.DataFrame(schema={KEYPHRASES: pl.List(pl.String)})


class StoreBuilder:
    """Writes a store. Positions are corpus-wide; `token_count` is the next token's position."""

    def __init__(self, directory: Path, source: str, job: Job) -> None:
        retain_freed_memory()
        self.token_count = 0
        self.formats: list[str] = []
        self.notes: list[str] = []  # skipped input and assumptions, shown by `info`
        self.languages: set[str] = set()  # declared in the files' metadata
        self.job = job
        self._directory = directory
        self._source = source
        self._encoders: dict[str, Encoder] = {}
        self._attribute_names: list[str] = []
        self._tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._layers: list[str] = []

    def encode_columns(self, table: pl.DataFrame) -> dict[str, IntArray]:
        """Encode the columns of `table` for `add_codes`. This is the only thread-safe method."""
        columns = {column.name: column.fill_null("") for column in table}
        return {name: self._get_encoder(name).encode_strings(columns[name]) for name in columns}

    def add_codes(self, codes: Mapping[str, IntArray], spacing: IntArray) -> None:
        """Add a token per item of `spacing`. `codes` is keyed by attribute; `word` is required."""
        self.job.check_cancelled()
        for name in codes:
            if name not in self._attribute_names:
                self._attribute_names.append(name)
                self._append_empty_values(name, self.token_count)
        for name in self._attribute_names:
            if name in codes:
                append_codes(self._get_codes_path(name), codes[name])
            else:
                self._append_empty_values(name, len(spacing))
        with (self._directory / "spacing.bin").open("ab") as file:
            file.write(np.ascontiguousarray(spacing, np.uint8).data)
        self.token_count += len(spacing)

    def add_text(self, tokens: Tokens, sentence_starts: IntArray) -> None:
        """Add tokenized running text, with `sentence_starts` as indices into `tokens`."""
        self.add_sentences(pl.DataFrame({START: sentence_starts + self.token_count}))
        self.add_regions(SOURCE_TEXTS, build_source_table(tokens, self.token_count))
        codes = self._get_encoder(WORD).encode_strings(tokens.forms).take(tokens.codes)
        self.add_codes({WORD: codes}, tokens.spacing)

    def add_sentences(self, table: pl.DataFrame) -> None:
        """Start a sentence at each `START` of `table`, dropping empty ones. Columns are fields."""
        self.add_regions(SENTENCE, _keep_last_per_start(table))

    def get_sentence_starts(self) -> IntArray:
        """Return the sorted start positions of the sentences added so far."""
        return sort_unique(np.concatenate([table[START] for table in self._tables[SENTENCE]]))

    def add_documents(self, table: pl.DataFrame) -> None:
        """Start a document at each `START`, the first at 0. Empty ones are kept.

        `id` is required; `KEYPHRASES` and `ANNOTATED` columns are optional; the rest is metadata.
        """
        self.add_regions(DOCUMENT, table)

    def update_documents(self, transform: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Apply `transform` to the table of all documents added so far."""
        documents = _concat_tables([_EMPTY_DOCUMENTS, *self._tables[DOCUMENT]])
        self._tables[DOCUMENT] = [transform(documents)]

    def add_spans(self, layer: str, table: pl.DataFrame) -> None:
        """Add spans with a `LABEL` to `layer`. An empty `table` only declares the layer."""
        if layer not in self._layers:
            self._layers.append(layer)
        self.add_regions(layer, table)

    def add_regions(self, structure: str, table: pl.DataFrame) -> None:
        """Add regions from `START` to `END`, in any order. They may overlap."""
        self._tables[structure].append(table)

    def write_store(self, language: Language | None) -> None:
        """Write the store. If `language` is None, it is read from metadata or detected."""
        if not self.token_count:
            raise InputError(self._source, "no text was found")
        names = sorted(self._attribute_names, key=lambda name: name != WORD)
        directories = {name: self._directory / f"attribute{i}" for i, name in enumerate(names)}
        description: dict[str, Any] = {"attributes": names, "layers": self._layers}

        def index_attribute(name: str) -> None:
            strings, codes_path = self._encoders[name].get_strings(), self._get_codes_path(name)
            write_attribute(directories[name], strings, codes_path, self.token_count)
            if name == WORD:  # stemming runs in parallel with the other attributes
                word = Attribute(directories[name])
                resolved_language, source = self._resolve_language(language, word)
                description.update(language=resolved_language.code, language_source=source)
                write_phrase_hashes(self._directory, word, resolved_language)

        workers = min(CORE_COUNT, _MAX_CONCURRENT_VALUES // self.token_count)
        list(self.job.map("Indexing", index_attribute, names, workers))
        structures = self._build_structures()
        sentences = Spans(*(structures[SENTENCE][column].to_numpy() for column in (START, END)))
        write_sentence_hashes(self._directory, Attribute(directories[WORD]), sentences)
        attributes = {name: Attribute(directories[name]) for name in names if name != WORD}
        structures |= _build_unannotated_structures(attributes, sentences, structures[DOCUMENT])
        for index, table in enumerate(structures.values()):
            regions.write_regions(self._directory / f"structure{index}", table)
        description["structures"] = list(structures)
        description["formats"] = list(dict.fromkeys(self.formats))
        description["notes"] = list(dict.fromkeys(self.notes))
        (self._directory / "description.json").write_text(json.dumps(description))

    def _get_encoder(self, attribute: str) -> Encoder:
        return self._encoders.get(attribute) or self._encoders.setdefault(attribute, Encoder())

    def _get_codes_path(self, attribute: str) -> Path:
        return self._directory / f"codes{self._attribute_names.index(attribute)}"

    def _append_empty_values(self, attribute: str, count: int) -> None:
        """Append `count` empty values to `attribute`, for a file that lacks this column."""
        values = pl.Series([""] if count else [], dtype=pl.String)
        codes = self._encoders[attribute].encode_strings(values).repeat(count)
        append_codes(self._get_codes_path(attribute), codes)

    def _resolve_language(self, option: Language | None, word: Attribute) -> tuple[Language, str]:
        if option:
            return option, "option"
        codes = sorted({Language.from_metadata(name).code for name in self.languages} - {""})
        if len(codes) > 1:
            cause = f"several languages are declared ({', '.join(codes)}); pass --language"
            raise InputError(self._source, cause)
        if codes:
            return Language(codes[0]), "metadata"
        spacing = map_array(self._directory / "spacing.bin")
        windows = []
        for window in select_sample_windows(self.token_count):
            separators = pl.Series(["", " "]).gather(spacing[window].clip(max=1))
            windows.append("".join(separators + word.lexicon.gather(word.ids[window])).lstrip())
        return detect_language(windows), "text"

    def _build_structures(self) -> dict[str, pl.DataFrame]:
        tables = {name: _concat_tables(tables) for name, tables in self._tables.items()}
        documents = tables.pop(DOCUMENT).sort(START, maintain_order=True)
        keyphrases = pl.col(KEYPHRASES).list.eval(pl.element().str.normalize("NFC"))
        documents = _concat_tables([documents, _EMPTY_DOCUMENTS]).with_columns(keyphrases)
        starts = documents.select(START)
        starts = _concat_tables([starts, tables.pop(SENTENCE, starts)])
        starts = starts.filter(pl.col(START) < self.token_count).sort(START, maintain_order=True)
        next_start = pl.col(START).shift(-1, fill_value=self.token_count).alias(END)
        return {
            SENTENCE: _keep_last_per_start(starts).with_columns(next_start),
            DOCUMENT: documents.with_columns(next_start),
        } | {name: _split_at_documents(documents, table) for name, table in tables.items()}


def _build_unannotated_structures(
    attributes: dict[str, Attribute], sentences: Spans, documents: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    file_starts = documents.filter(pl.col(FILE_INDEX).is_first_distinct())[START]
    unannotated = find_unannotated_spans(attributes, sentences, file_starts.to_numpy())
    return {
        regions.UNANNOTATED_ATTRIBUTE + name: pl.DataFrame({START: spans.starts, END: spans.ends})
        for name, spans in unannotated.items()
    }


def shift_positions(table: pl.DataFrame, shift: int) -> pl.DataFrame:
    return table.with_columns(table[name] + shift for name in (START, END) if name in table)


def _keep_last_per_start(sorted_table: pl.DataFrame) -> pl.DataFrame:
    return sorted_table.filter(sorted_table[START].ne_missing(sorted_table[START].shift(-1)))


def _concat_tables(tables: list[pl.DataFrame]) -> pl.DataFrame:
    table = pl.concat(tables, how="diagonal_relaxed")
    positions = pl.col([name for name in (START, END) if name in table.columns])
    fields = (pl.col(name) for name in table.columns if not name.startswith("#"))
    texts = (field.cast(pl.String).str.normalize("NFC") for field in fields)
    return table.with_columns(positions.cast(pl.Int64), *texts)


def _split_at_documents(documents: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Return the non-empty regions of `table`, split at the boundaries of `documents`, sorted."""
    boundaries = documents[START].unique().sort()
    first = pl.lit(boundaries).search_sorted(pl.col(START), "right").cast(pl.Int64) - 1
    stop = pl.lit(boundaries).search_sorted(pl.col(END)).cast(pl.Int64)
    table = table.filter(pl.col(END) > pl.col(START))
    table = table.with_columns(pl.int_ranges(first, stop).alias("#document")).explode("#document")
    table = table.with_columns(
        pl.max_horizontal(START, boundaries.gather(table["#document"])).alias(START),
        pl.min_horizontal(END, boundaries.shift(-1).gather(table["#document"])).alias(END),
    )
    return table.drop("#document").sort(START, END, maintain_order=True)

"""Document metadata derived from file paths: ids, directory fields and languages."""

import re
from itertools import takewhile, zip_longest
from pathlib import PurePosixPath

import polars as pl

from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import FILE_INDEX, START

# Internal columns of the document table.
FILE = "#file"  # the path within the corpus
LINE = "#line"
IMPLIED = "#implied"  # the file does not mark the document, so it is dropped if empty

SOURCE_LINES = "#lines"  # a structure: tokens on consecutive lines, with the first one's LINE

_LANGUAGE_FIELDS = ("language", "lang", "xml:lang")
_TREEBANK_FILE = re.compile(r"([a-z]{2,3})_[a-z0-9]+-ud-")


def sort_documents(documents: pl.DataFrame, files: list[str], token_count: int) -> pl.DataFrame:
    """Sort `documents` into file order, and drop the implied ones without tokens."""
    defaults = pl.DataFrame(schema={"id": pl.String, LINE: pl.Int64, IMPLIED: pl.Boolean})
    documents = pl.concat([defaults, documents], how="diagonal_relaxed")
    implied = pl.col(IMPLIED).fill_null(False)
    order = (START, pl.col(FILE).cast(pl.Enum(files)), LINE, ~implied)
    has_tokens = pl.col(START) < pl.col(START).shift(-1, fill_value=token_count)
    return documents.sort(order, maintain_order=True).filter(~implied | has_tokens)


def add_derived_fields(documents: pl.DataFrame, builder: StoreBuilder) -> pl.DataFrame:
    files = [PurePosixPath(file) for file in documents[FILE].unique(maintain_order=True)]
    file_fields = _build_file_fields(files, len(documents) > len(files))
    file_fields = file_fields.drop(set(documents.columns) - {FILE}, strict=False)
    documents = documents.join(file_fields, FILE, maintain_order="left")
    builder.languages |= _find_languages(documents)
    if not builder.languages:
        builder.languages = {m[1] for file in files if (m := _TREEBANK_FILE.match(file.name))}
    documents = documents.with_columns(pl.col(FILE).rank("dense").alias(FILE_INDEX))
    return _assign_ids(documents, builder.notes).drop(IMPLIED, "#name")


def _build_file_fields(files: list[PurePosixPath], is_multi_document: bool) -> pl.DataFrame:
    parents = [file.parent.parts for file in files]
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*parents, strict=False))))
    directories = [[p for p in parts[depth:] if p != "docsutf8"] for parts in parents]
    stems = pl.Series([file.stem for file in files])
    paths = pl.Series(["/".join([*d, stem]) for d, stem in zip(directories, stems, strict=True)])
    columns = {FILE: pl.Series(map(str, files)), "#name": stems.zip_with(stems.is_unique(), paths)}
    for level, names in enumerate(zip_longest(*directories)):
        field = ("folder", "subfolder")[level] if level < 2 else f"subfolder{level}"
        columns[field] = pl.Series(names, dtype=pl.String)
    if is_multi_document and len(files) > 1:
        columns["file"] = pl.Series([file.name for file in files])
    return pl.DataFrame(columns)


def _find_languages(documents: pl.DataFrame) -> set[str]:
    fields = [name for name in documents.columns if name.lower() in _LANGUAGE_FIELDS]
    return {value for name in fields for value in documents[name].drop_nulls().unique()}


def _assign_ids(documents: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Give each document a unique id, on which predictions are joined."""
    ordinal = pl.int_range(1, pl.len() + 1)
    numbered = pl.format("{}-{}", "#name", ordinal.over(FILE))
    generated = pl.when(pl.len().over(FILE) == 1).then("#name").otherwise(numbered)
    explicit = pl.col("id").str.strip_chars().replace("", None)
    documents = documents.with_columns(id=pl.coalesce(explicit, generated).str.normalize("NFC"))
    is_repeat = ~documents["id"].is_first_distinct()
    if is_repeat.any():
        example = documents["id"].filter(is_repeat)[0]
        notes.append(f"{is_repeat.sum()} repeated document ids were numbered, as in {example}~2")
    while documents["id"].is_duplicated().any():
        suffixed = pl.format("{}~{}", "id", ordinal.over("id"))
        is_first = pl.col("id").is_first_distinct()
        documents = documents.with_columns(id=pl.when(is_first).then("id").otherwise(suffixed))
    return documents

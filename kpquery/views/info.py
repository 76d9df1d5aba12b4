"""The corpus summary and the catalogue of downloadable corpora."""

from collections.abc import Container, Sequence
from typing import Any

import polars as pl

from kpquery.readers.downloads import CatalogueEntry
from kpquery.tables.model import Column, ResultTable
from kpquery.text.languages import STEMMERS
from kpquery.util.strings import escape_controls, format_count
from kpquery.views.tables import TableRenderer

_LANGUAGE_SOURCES = {
    "option": "set by --language",
    "metadata": "from the files' metadata",
    "text": "detected from the text",
}
_MAX_LISTED_LABELS = 20


def render_corpus_info(info: dict[str, Any]) -> TableRenderer:
    language = f"{info['language']}, {_LANGUAGE_SOURCES[info['language_source']]}"
    if info["language"] == "und":
        language = "undetermined, so words are not stemmed; give --language"
    elif info["language"] not in STEMMERS:
        language += "; it has no stemmer, so words are not stemmed"
    line_count = info["keyword_lines"]
    rows = [
        ("corpus", info["name"]),
        ("format", info["format"]),
        *((name, f"{info[name]:,}") for name in ("tokens", "sentences", "documents")),
        ("language", language),
        *((name, ", ".join(info[name])) for name in ("attributes", "structures", "metadata")),
        *((f"layer {name}", _format_labels(labels)) for name, labels in info["layers"].items()),
        ("keyphrases", f"{info['keyphrases']:,}" if info["keyphrases"] else ""),
        ("hidden", format_count(line_count, "keyword line") if line_count else ""),
        *(("note", note) for note in info["notes"]),
    ]
    columns = [Column("property", "", style="dim"), Column("value", "")]
    return _render_rows([(name, value) for name, value in rows if value], columns)


def render_catalogue(entries: list[CatalogueEntry], downloaded: Container[str]) -> TableRenderer:
    rows = []
    for entry in entries:
        name = f"{entry.name} (downloaded)" if entry.name in downloaded else entry.name
        rows.append((name, entry.description, entry.credit, entry.licence))
    headings = ("name", "description", "credit", "licence")
    return _render_rows(rows, [Column(heading, heading) for heading in headings])


def _render_rows(rows: Sequence[tuple[str, ...]], columns: list[Column]) -> TableRenderer:
    # Command-line arguments can contain lone surrogates, which polars rejects.
    rows = [tuple(map(escape_controls, row)) for row in rows]
    frame = pl.DataFrame(rows, [column.name for column in columns], orient="row")
    return TableRenderer(ResultTable("", frame, columns))


def _format_labels(counts: dict[str, int]) -> str:
    labels = [f"{label} {count:,}" for label, count in counts.items()]
    if len(labels) > _MAX_LISTED_LABELS:
        labels[_MAX_LISTED_LABELS:] = ["…"]
    return f"{format_count(sum(counts.values()), 'span')}: {', '.join(labels)}"

"""Export of the corpus with its corrected gold, as BIO or JSONL."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import parse_gold_spec
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.errors import InputError, KpqueryError
from kpquery.index.regions import END, LABEL, MAIN_LAYER, START
from kpquery.index.running_text import TokenLayout, get_running_text
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.io.atomic_writer import write_new_file
from kpquery.io.table_writer import escape_json_controls
from kpquery.jobs import Job
from kpquery.judging.user_gold import GoldBuilder
from kpquery.util.arrays import IntArray, concat_ranges, mark_changes, repeat_run_indices

_BIO_SUFFIXES = (".bio", ".iob", ".iob2", ".conll")
_BIO_HEADER = f"word\t{MAIN_LAYER}\n"


def export_gold(builder: GoldBuilder, gold_name: str | None, file: str | Path, job: Job) -> None:
    """Write `gold_name` to `file`. Unannotated text is marked as such, not as negative."""
    store, suffix = builder.store, Path(file).suffix.lower()
    spec, is_bio = parse_gold_spec(store, gold_name), suffix in _BIO_SUFFIXES
    if not is_bio and suffix != ".jsonl":
        raise InputError(file, f"the file name must end in .jsonl, {', '.join(_BIO_SUFFIXES)}")
    overlay = builder.load_overlay(spec)
    gold = builder.build_gold(spec, overlay, job)
    if spec.kind == "keyphrases":
        if is_bio:
            raise KpqueryError("BIO cannot represent keyphrases; write a .jsonl file")
        lists = overlay.correct_keyphrases(store, get_keyword_gold(store).phrase_lists)
        chunks = job.map("Writing", lambda shard: _format_keyphrases(shard, lists), store.shards, 1)
    else:
        cases = _collect_cases(gold, spec.labels, job)
        format_shard = _ShardExport.format_bio if is_bio else _ShardExport.format_jsonl
        exports = [_ShardExport(gold, shard, cases) for shard in store.shards]
        chunks = job.map("Writing", format_shard, exports, 1)
        if is_bio and gold.sample is None and (len(gold.unannotated) or not gold.has_record.all()):
            chunks = chain([_BIO_HEADER], chunks)  # a column that starts with `_` is not detected
    write_new_file(file, map(str.encode, chunks), builder.judgement_store.protected_paths)


def _collect_cases(gold: Gold, labels: list[str] | None, job: Job) -> pl.DataFrame:
    """Return the distinct (start, end, label) rows of `gold`, limited to `labels` if given."""
    if (cases := gold.load_labels()) is not None:
        cases = cases.fill_null(MAIN_LAYER).unique(maintain_order=True)
        return cases.filter(pl.col(LABEL).is_in(labels)) if labels else cases
    spans = Spans.from_union(
        gold.find_spans(shard, job).shift_by(shard.start) for shard in gold.store.shards
    )
    cases = pl.DataFrame({START: spans.starts, END: spans.ends}).unique(maintain_order=True)
    return cases.with_columns(pl.lit(MAIN_LAYER).alias(LABEL))


class _ShardExport:
    """Formats the documents or sampled sentences of one shard. Positions are corpus-wide."""

    def __init__(self, gold: Gold, shard: Shard, cases: pl.DataFrame) -> None:
        self._gold, self._shard, self._store = gold, shard, shard.store
        self._cases = cases[shard.slice_positions(cases[START].to_numpy())]
        self._unannotated = shard.select_spans(gold.unannotated).shift_by(shard.start)
        documents = shard.store.documents.spans
        if gold.sample is None:
            self._document_indices = np.r_[shard.document_slice]
            self._texts = documents[shard.document_slice]
        else:
            self._texts = gold.sample[shard.slice_positions(gold.sample.starts)]
            self._document_indices = documents.locate_positions(self._texts.starts)

    def format_bio(self) -> str:
        store, texts, indices = self._store, self._texts, self._document_indices
        positions = concat_ranges(texts.starts, texts.lengths)
        is_last = np.roll(mark_changes(store.sentences.spans.locate_positions(positions)), -1)
        line_ends = pl.Series(["\n", "\n\n"]).gather(is_last.astype(np.int64))
        is_unannotated = ~self._gold.has_record[indices][repeat_run_indices(texts.lengths)]
        is_unannotated |= Spans.from_positions(positions).is_within(self._unannotated)
        tags = self._build_tags().gather(positions - self._shard.start)
        tags.scatter(np.flatnonzero(is_unannotated), "_")
        token_lines = _replace_controls(store.word.get_values(positions)) + "\t" + tags + line_ends
        is_first = mark_changes(indices)
        document_ids = _replace_controls(store.documents.table["id"].gather(indices[is_first]))
        lines = pl.concat(["# newdoc id = " + document_ids + "\n", token_lines])
        # The sort is stable, so a document's comment precedes its first token.
        order = np.argsort(np.append(texts.starts[is_first], positions), kind="stable")
        return str(lines.gather(order).str.join("").item())

    def format_jsonl(self) -> str:
        positions = np.arange(self._shard.start, self._shard.end)
        unannotated = positions[Spans.from_positions(positions).is_within(self._unannotated)]
        case_rows, case_starts, lines = self._cases.rows(), self._cases[START].to_numpy(), []
        records = _iter_records(self._store, self._texts, self._document_indices)
        for span, (document_index, record, offsets) in zip(self._texts, records, strict=True):
            origin, starts, ends = span[0], offsets.starts.tolist(), offsets.ends.tolist()
            spans = [
                {"start": starts[start - origin], "end": ends[end - 1 - origin], "label": label}
                for start, end, label in case_rows[slice(*case_starts.searchsorted(span))]
            ]
            if self._gold.sample is not None:
                record["id"] += f":{origin}"
            record["spans"] = spans if self._gold.has_record[document_index] else None
            if token_indices := _select_relative_positions(unannotated, *span):
                record["unannotated_tokens"] = token_indices
            lines.append(_format_json_line(record))
        return "".join(lines)

    def _build_tags(self) -> pl.Series:
        spans = Spans(self._cases[START].to_numpy(), self._cases[END].to_numpy())
        is_invalid = ~spans.is_within(self._store.sentences.spans)
        is_invalid[:-1] |= spans.ends[:-1] > spans.starts[1:]
        if is_invalid.any():
            text = get_running_text(self._store, spans[is_invalid][:1])[0]
            cause = f"{text!r} overlaps another span or crosses a sentence boundary"
            raise KpqueryError(f"{cause}, which BIO cannot represent; write a .jsonl file")
        spans, labels = spans.shift_by(-self._shard.start), _replace_controls(self._cases[LABEL])
        tags = pl.repeat("O", self._shard.size, eager=True)
        inside_tags = "I-" + labels.gather(repeat_run_indices(spans.lengths))
        tags.scatter(concat_ranges(spans.starts, spans.lengths), inside_tags)
        return tags.scatter(spans.starts, "B-" + labels)


def _format_keyphrases(shard: Shard, phrase_lists: Sequence[list[str] | None]) -> str:
    documents = shard.store.documents.spans[shard.document_slice]
    # Without the null, a Prodigy `answer` in the metadata would imply an empty span list.
    return "".join(
        _format_json_line(record | {"keyphrases": phrase_lists[index], "spans": None})
        for index, record, _ in _iter_records(shard.store, documents, np.r_[shard.document_slice])
    )


def _iter_records(
    store: Store, spans: Spans, document_indices: IntArray
) -> Iterator[tuple[int, dict[str, Any], Spans]]:
    """Yield the document index, JSON record and token character offsets of each of `spans`."""
    texts = TokenLayout(store, spans, line_breaks=True, multiwords=False).iter_texts()
    for span, index, (text, words, offsets) in zip(spans, document_indices, texts, strict=True):
        row = store.documents.table.row(int(index), named=True)
        record = {key: row[key] for key in ("id", *store.documents.fields) if row[key] is not None}
        record |= {"language": store.language.code, "text": text, "tokens": words.to_list()}
        record["sentence_starts"] = _select_relative_positions(store.sentences.spans.starts, *span)
        yield index, record, offsets


def _select_relative_positions(positions: IntArray, start: int, end: int) -> list[int]:
    """Return the sorted `positions` in [`start`, `end`), relative to `start`."""
    return list(map(int, positions[slice(*positions.searchsorted((start, end)))] - start))


def _format_json_line(record: dict[str, Any]) -> str:
    return escape_json_controls(json.dumps(record, ensure_ascii=False)) + "\n"


def _replace_controls(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"[\p{Cc}\u2028\u2029]", " ")

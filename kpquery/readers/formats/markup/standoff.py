"""TEI's stand-off `<span>` elements, which point at tokens, anchors or other elements by id."""

import re
from dataclasses import replace

import polars as pl

from kpquery.index.regions import DOCUMENT, END, LABEL, MAIN_LAYER, SENTENCE, START
from kpquery.io.input_file import InputFile
from kpquery.readers.formats.markup.batch_text import BatchText
from kpquery.readers.formats.markup.span_layers import LAYER, RESPONSIBLE
from kpquery.readers.formats.markup.xml_corpus import XmlCorpusReader, get_labels
from kpquery.readers.xml_stream import iter_xml_text

_ENTITY_GROUP = r"(?i)^(?:ner?s?|names?|(?:named.?)?entit(?:y|ies))$"
_SPAN_TAG = re.compile(r"span(?<=[<:]span)[\s/>]")


class StandoffReader(XmlCorpusReader):
    """Holds the spans and the ids of a file until it ends, since either may come first."""

    needs_token_ids = True
    _pending_spans = pl.DataFrame()
    _pending_targets = pl.DataFrame()

    def add_batch(self, text: BatchText) -> None:
        super().add_batch(text)
        spans = pl.concat([self._pending_spans, _list_spans(text)], how="diagonal_relaxed")
        targets = pl.concat([self._pending_targets, _list_targets(text)], how="diagonal_relaxed")
        is_open = pl.col("file").is_in(text.get_file_indices(text.batch.unclosed[:1]).tolist())
        self._pending_spans, self._pending_targets = spans.filter(is_open), targets.filter(is_open)
        self._resolve_spans(spans.filter(~is_open), targets.filter(~is_open))

    def _resolve_spans(self, spans: pl.DataFrame, targets: pl.DataFrame) -> None:
        if not len(spans):
            return
        pointers = spans.select("file", "id").with_row_index().explode("id")
        located = pointers.join(targets.unique(["file", "id"], keep="last"), ["file", "id"], "left")
        bounds = (
            located.group_by("index")
            .agg(
                pl.col(START).min(),
                pl.col(END).max(),
                is_resolved=pl.col(START).is_not_null().all(),
                token_count=(pl.col(END) - pl.col(START)).sum(),
            )
            .sort("index")
        )
        table = spans.hstack(bounds).filter(pl.col("is_resolved"), pl.col(END) > pl.col(START))
        has_gap = pl.col("is_list") & (pl.col("token_count") < pl.col(END) - pl.col(START))
        counts = self.note_counts
        counts["stand-off spans dropped because they point at no token of their file"] += len(
            spans
        ) - len(table)
        counts["discontinuous spans extended from their first token to their last"] += len(
            table.filter(has_gap)
        )
        if len(table):
            self.spans.add_table(table.select(START, END, LABEL, LAYER, RESPONSIBLE))


def has_span_elements(source: InputFile) -> bool:
    """Scan `source`, which is much faster than holding ids that nothing refers to."""
    tail = ""
    for text in iter_xml_text(replace(source, on_read=None)):
        if "span" in (window := tail + text) and _SPAN_TAG.search(window):
            return True
        tail = (tail + text[-5:])[-5:]
    return False


def _list_spans(text: BatchText) -> pl.DataFrame:
    batch = text.batch
    elements = batch.find_elements("span")
    parents = batch.find_parents(elements)
    is_grouped = pl.Series(batch.flag_named(parents, "spanGrp"))
    table = pl.DataFrame(
        [batch.get_attribute(elements, name) for name in ("from", "to", "target", RESPONSIBLE)]
    ).with_columns(
        file=text.get_file_indices(elements),
        label=get_labels(batch, elements, ("type", "ana")),
        content=batch.get_inner_texts(elements).replace("", None),
        group=pl.when(is_grouped).then(batch.get_attribute(parents, "type")),
        group_label=pl.when(is_grouped).then(get_labels(batch, parents, ("ana",))),
        group_resp=pl.when(is_grouped).then(batch.get_attribute(parents, RESPONSIBLE)),
    )
    pointers = pl.concat_str("from", "to", "target", separator=" ", ignore_nulls=True)
    pointers = pointers.str.replace_all(r"#range\(([^(),]*),([^(),]*)\)", "$1 $2")
    group = pl.col("group").str.replace_all(r"\W", "_")
    is_entity = group.is_null() | pl.col("group").str.contains(_ENTITY_GROUP)
    own_layer = (
        pl.when(group.is_in([SENTENCE, DOCUMENT, ""])).then("span_" + group).otherwise(group)
    )
    return table.select(
        "file",
        pl.coalesce(RESPONSIBLE, "group_resp"),
        pl.coalesce("label", "content", "group_label", "group", pl.lit("span")).alias(LABEL),
        pl.when(is_entity).then(pl.lit(MAIN_LAYER)).otherwise(own_layer).alias(LAYER),
        id=pointers.str.replace_all(r"(^|\s)#", " ").str.extract_all(r"\S+|^\s*$"),
        is_list=pl.col("target").str.contains(r"^[^(]*$").fill_null(False),
    )


def _list_targets(text: BatchText) -> pl.DataFrame:
    """Return the span of each element of the text that has an id."""
    batch = text.batch
    elements = text.find_closed(*batch.list_names())
    ids = batch.get_attribute(elements, "id")
    elements = elements[ids.is_not_null().to_numpy()]
    spans, files = text.locate_elements(elements), text.get_file_indices(elements)
    return pl.DataFrame(
        {"file": files, "id": ids.drop_nulls(), START: spans.starts, END: spans.ends}
    )

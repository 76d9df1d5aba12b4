"""The surrounding text, token attributes and document metadata of one case."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kpquery.analysis.group_keys import get_key_values
from kpquery.annotations.cases import Cases
from kpquery.index.heads import has_trees
from kpquery.index.regions import LABEL
from kpquery.index.spans import Spans
from kpquery.tables.sentence_tree import SentenceTree
lazy from kpquery.analysis.sentence_trees import build_sentence_tree

_TEXT_CONTEXT_TOKENS = 60  # per side
_TABLE_CONTEXT_TOKENS = 4
_MAX_MATCH_TOKENS = 2000


@dataclass(frozen=True, eq=False)
class CaseContext:
    left: str
    match: str
    right: str
    metadata: dict[str, str]  # the document's non-empty fields
    tokens: pl.DataFrame  # columns: `position`, `in hit`, each attribute, and each layer's label
    tree: SentenceTree | None = None

    @classmethod
    def from_case(cls, cases: Cases, index: int) -> CaseContext:
        case, store = cases[index : index + 1], cases.store
        [(start, end)] = case.spans
        [(document_start, document_end)] = store.documents.spans[case.documents]
        margin = _TABLE_CONTEXT_TOKENS if end > start else 0
        stop = min(document_end, end + margin, start + _MAX_MATCH_TOKENS)
        positions = np.arange(max(document_start, start - margin), stop)
        tokens = Cases(store, Spans.from_positions(positions))
        table = pl.DataFrame(
            {"position": positions, "in hit": (positions >= start) & (positions < end)}
            | {name: get_key_values(tokens, name) for name in store.attributes}
            | {layer: get_key_values(tokens, f"{layer}_{LABEL}") for layer in store.layers}
        )
        line = case.to_polars(_TEXT_CONTEXT_TOKENS, _MAX_MATCH_TOKENS).row(0, named=True)
        match = line["match"] or line.get("phrase", "")
        if end - start > _MAX_MATCH_TOKENS:
            match += " …"
        record = store.documents.table.row(int(case.documents[0]), named=True)
        metadata = {name: record[name] for name in store.documents.fields if record[name]}
        tree = build_sentence_tree(case) if has_trees(store) else None
        return cls(line["left"], match, line["right"], metadata, table, tree)

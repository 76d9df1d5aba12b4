"""Adding, listing and withdrawing corrections to gold."""

from dataclasses import dataclass
from typing import Any

from kpquery.annotations.cases import Cases
from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import KEYPHRASE_GOLD, GoldSpec, count_labels, parse_gold_spec
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.index.regions import LABEL
from kpquery.index.spans import Span, create_spans
from kpquery.jobs import Job
from kpquery.judging.overlay import IS_GOLD, Overlay, exclude_phrase, locate_document
from kpquery.judging.user_gold import GoldBuilder
from kpquery.options import Cell, Unit
from kpquery.util.strings import escape_controls, normalize_nfc
from kpquery.workspace.judgement_store import Judgement, JudgementKind
from kpquery.workspace.locations import SpanLocation


class MissingLabelError(KpqueryError):
    def __init__(self, labels: list[str]) -> None:
        super().__init__(labels)
        self.labels = labels

    def __str__(self) -> str:
        return f"label is required for a new span; choose from {', '.join(self.labels)}"


@dataclass(frozen=True, slots=True)
class CorrectionRecord:
    gold_name: str
    judgement: Judgement

    def to_dict(self) -> dict[str, Any]:
        location, value = self.judgement.location, self.judgement.value
        phrase = self.judgement.phrase
        start, end = location.span if location.span and not phrase else (None, None)
        return {
            "number": self.judgement.id,
            "gold": self.gold_name,
            "change": "added" if value[IS_GOLD] else "removed",
            "text": phrase or location.text,
            "label": value[LABEL] or None,
            "document": location.document_id,
            "start": start,
            "end": end,
            "fits": location.span is not None,
            "made": self.judgement.created_at,
        }


class CorrectionEditor:
    """Edits corrections. Setting a case to its value in the corpus withdraws its correction."""

    def __init__(self, builder: GoldBuilder) -> None:
        self._builder, self._store = builder, builder.store
        self._judgement_store = builder.judgement_store

    def list_records(self, gold: str | None = None) -> list[CorrectionRecord]:
        """Return the corrections of `gold`, or of every gold if it is None."""
        if gold:
            names = [parse_gold_spec(self._store, gold).name]
        else:
            names = self._judgement_store.list_topics(JudgementKind.CORRECTION)
        names_by_key = {self._builder.compute_gold_key(name): name for name in names}
        return [
            CorrectionRecord(name, judgement)
            for name in names_by_key.values()
            for judgement in self._builder.load_corrections(name)
        ]

    def withdraw_records(self, *correction_ids: int) -> None:
        records = {record.judgement.id: record for record in self.list_records()}
        if unknown_ids := [str(key) for key in correction_ids if key not in records]:
            raise KpqueryError(describe_unknown("correction", unknown_ids[0], map(str, records)))
        with self._judgement_store.begin_transaction() as transaction:
            for record in map(records.__getitem__, correction_ids):
                withdrawal = Judgement(record.judgement.location, None, record.judgement.phrase)
                transaction.add_judgements(JudgementKind.CORRECTION, record.gold_name, [withdrawal])

    def toggle_case(
        self, gold: str | None, unit: Unit, cell: Cell, case: Cases, label: str | None = None
    ) -> str:
        """Invert the gold status of the single `case` from `cell`, and return its text."""
        is_gold, [row] = cell in (Cell.FP, Cell.TN), case.to_polars(0).rows(named=True)
        is_keyphrase = parse_gold_spec(self._store, gold).kind == "keyphrases"
        units = [Unit.KEYPHRASE] if is_keyphrase else [Unit.TOKEN, Unit.SPAN]
        if unit not in units:
            raise KpqueryError(f"unit must be {' or '.join(units)} for a correction, got {unit}")
        if is_keyphrase:
            self.set_keyphrase(int(case.documents[0]), row["phrase"], is_gold)
        else:
            self.set_span(gold, (row["start"], row["end"]), is_gold, label)
        return str(row.get("phrase") or row["match"])

    def set_span(
        self, gold: str | None, span: Span, is_gold: bool, label: str | None = None
    ) -> None:
        """Add the half-open token range `span` to `gold`, or remove it if not `is_gold`."""
        spec, span = parse_gold_spec(self._store, gold), (int(span[0]), int(span[1]))
        if spec.kind == "keyphrases":
            raise KpqueryError(f"gold {spec.name} has no spans; use set_keyphrase")
        if span[0] >= span[1] or not create_spans([span]).is_within(self._store.documents.spans)[0]:
            raise KpqueryError(f"span must be non-empty and within one document, got {span}")
        current_gold = self._build_editable_gold(spec, locate_document(self._store, span))
        if create_spans([span]).overlaps_any(current_gold.unannotated)[0]:
            raise KpqueryError(f"the sentence of span {span} has no annotation to correct")
        if not is_gold and not self._contains_span(current_gold, span):
            raise KpqueryError(f"no gold span equals {span}; select one from the false negatives")
        if spec.kind == "judged":
            sample = self._builder.marks.load_sample(spec.name, self._builder.options.target)
            sample.set_case(span, is_gold)
            return
        source_gold = None if label else self._builder.build_gold(spec, Overlay([]), Job())
        value = None
        if source_gold is None or self._contains_span(source_gold, span) != is_gold:
            value = {IS_GOLD: is_gold, LABEL: self._resolve_label(spec, label) if is_gold else ""}
        self._save_judgements(spec, [Judgement(SpanLocation(span), value)])

    def set_keyphrase(self, document_index: int, phrase: str, is_gold: bool) -> None:
        """Add `phrase` to the keyphrases at `document_index`, or remove it if not `is_gold`."""
        store, spec = self._store, parse_gold_spec(self._store, KEYPHRASE_GOLD)
        documents, phrase = store.documents.spans, escape_controls(normalize_nfc(phrase))
        if self._builder.options.stemmed:
            raise KpqueryError("keyphrases cannot be corrected with --stemmed-gold")
        if not 0 <= document_index < len(documents) or not documents.lengths[document_index]:
            raise KpqueryError(f"document {document_index} does not exist or has no tokens")
        self._build_editable_gold(spec, document_index)
        source_phrases = get_keyword_gold(store).phrase_lists[document_index] or []
        changes = [
            Judgement(previous.location, None, previous.phrase)
            for previous in self._builder.load_corrections(spec.name)
            if previous.location.span
            and locate_document(store, previous.location.span) == document_index
            and not exclude_phrase(store, [previous.phrase], phrase)
        ]
        if (exclude_phrase(store, source_phrases, phrase) != source_phrases) != is_gold:
            # A keyphrase correction is anchored to the first sentence of its document.
            sentences = store.sentences.spans
            [span] = sentences[sentences.locate_positions(documents.starts[[document_index]])]
            changes.append(Judgement(SpanLocation(span), {IS_GOLD: is_gold, LABEL: ""}, phrase))
        if changes:
            self._save_judgements(spec, changes)
        elif not is_gold:
            raise KpqueryError(f"{phrase!r} is not a keyphrase of document {document_index}")

    def _build_editable_gold(self, spec: GoldSpec, document_index: int) -> Gold:
        """Return the corrected gold; raise if `document_index` cannot be corrected."""
        if not self._builder.options.corrections:
            raise KpqueryError("corrections are disabled")
        gold = self._builder.build_gold(spec, self._builder.load_overlay(spec), Job())
        if not gold.has_record[document_index]:
            raise KpqueryError(f"document {document_index} has no annotation to correct")
        return gold

    def _contains_span(self, gold: Gold, span: Span) -> bool:
        shard = next(shard for shard in self._store.shards if span[0] < shard.end)
        local_spans = shard.select_spans(create_spans([span]))
        return bool(local_spans.find_common(gold.find_spans(shard, Job()))[0][0])

    def _resolve_label(self, spec: GoldSpec, label: str | None) -> str:
        if spec.kind != "layer":
            return ""
        labels = spec.labels or list(count_labels(self._store, spec.name)) or [spec.name]
        if label is None and len(labels) > 1:
            raise MissingLabelError(labels)
        if label is not None and label not in labels:
            raise KpqueryError(describe_unknown("label", label, labels))
        return label or labels[0]

    def _save_judgements(self, spec: GoldSpec, judgements: list[Judgement]) -> None:
        with self._judgement_store.begin_transaction() as transaction:
            transaction.add_judgements(JudgementKind.CORRECTION, spec.name, judgements)

"""Each document's extracted phrases beside its gold keyphrases, with the cause of each miss."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from kpquery.annotations.cases import Cases
from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.keyword_gold import get_keyword_gold, split_variants
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.extraction.explanations import Explanation, Reason
from kpquery.extraction.results import Extraction
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.query.engine.phrases import PhraseMatcher
from kpquery.scoring.score import Score
from kpquery.util.strings import normalize_nfc


@dataclass(frozen=True, slots=True)
class PhraseOutcome:
    phrase: str
    cell: Cell | None  # None if the document is not scored
    explanation: Explanation | None = None
    why_missed: str | None = None

    def to_dict(self) -> dict[str, Any]:
        result = {"phrase": self.phrase, "cell": self.cell, "why_missed": self.why_missed}
        if not (details := self.explanation):
            return result
        return result | {"rank": details.rank, "score": details.score, "features": details.features}


@dataclass(frozen=True, slots=True)
class DocumentOutcomes:
    document: int
    extracted: list[PhraseOutcome]
    keywords: list[PhraseOutcome]

    def to_dict(self) -> dict[str, Any]:
        lists = {"extracted": self.extracted, "keywords": self.keywords}
        return {
            name: list(map(PhraseOutcome.to_dict, outcomes)) for name, outcomes in lists.items()
        }


def find_document_index(store: Store, document_id: str) -> int:
    ids = store.documents.table["id"]
    if (index := ids.index_of(normalize_nfc(document_id))) is None:
        raise KpqueryError(describe_unknown("document", document_id, ids))
    return index


class ExtractionOutcomes:
    """Derives each phrase's cell from the scorer's cases, for consistency with the score."""

    def __init__(self, extraction: Extraction, score: Score | None) -> None:
        self.extraction, self.score = extraction, score
        self.counts = score.by_document if score else None
        self._correct, self._missed = (_collect_phrases(score, cell) for cell in (Cell.TP, Cell.FN))

    def is_scored(self, document: int) -> bool:
        return bool(self.score and self.score.judged_documents[document])

    def get_document(self, document: int) -> DocumentOutcomes:
        phrases = self.extraction.phrases[document][: self.extraction.k]
        gold = self.score.gold.annotations if self.score else None
        keywords = (
            gold.get_distinct_phrases(document) if isinstance(gold, KeyphraseAnnotations) else []
        )
        extracted = [(p, Cell.TP if (document, p) in self._correct else Cell.FP) for p in phrases]
        expected = [(p, Cell.FN if (document, p) in self._missed else Cell.TP) for p in keywords]
        is_scored = self.is_scored(document)
        outcomes = (
            [PhraseOutcome(phrase, cell if is_scored else None) for phrase, cell in side]
            for side in (extracted, expected)
        )
        return DocumentOutcomes(document, *outcomes)

    def explain_documents(
        self, documents: Iterable[int], job: Job | None = None
    ) -> list[DocumentOutcomes]:
        """Return the outcomes of `documents`, with each phrase's features and cause of a miss."""
        results = [self.get_document(document) for document in documents]
        phrases = {r.document: [o.phrase for o in r.extracted + r.keywords] for r in results}
        explanations = self.extraction.explain(phrases, job or Job())
        for result in results:
            by_phrase = {item.phrase: item for item in explanations[result.document]}
            for outcomes in (result.extracted, result.keywords):
                outcomes[:] = [self._add_explanation(o, by_phrase[o.phrase]) for o in outcomes]
        return results

    def find_occurrences(self, document: int, phrase: str) -> Cases:
        store = self.extraction.store
        shard = next(shard for shard in store.shards if document < shard.document_slice.stop)
        spans = PhraseMatcher(store, split_variants(phrase))(shard, Job()).shift_by(shard.start)
        is_inside = spans.is_within(store.documents.spans[document : document + 1])
        return Cases(
            store, spans[is_inside & ~spans.overlaps_any(get_keyword_gold(store).hidden_spans)]
        )

    def _add_explanation(self, outcome: PhraseOutcome, explanation: Explanation) -> PhraseOutcome:
        cause, rank = str(explanation), explanation.rank
        if explanation.reason is Reason.RANKED and rank:
            cause = f"lost in the blocks run; ranks {rank} in the whole document"
            if rank > self.extraction.k:
                cause = f"ranked too low: {rank:,}"
        why_missed = cause if outcome.cell is Cell.FN else None
        return replace(outcome, explanation=explanation, why_missed=why_missed)


def _collect_phrases(score: Score | None, cell: Cell) -> set[tuple[int, str]]:
    details = score.cases(cell).details if score else None
    return set() if details is None else set(details.select("document", "phrase").iter_rows())

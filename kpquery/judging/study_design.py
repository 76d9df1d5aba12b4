"""Creating and loading study designs: the documents, their order and the excerpts shown."""

from collections.abc import Sequence

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.extraction.results import Extraction, deduplicate_names
from kpquery.index.running_text import get_running_text
from kpquery.index.spans import create_spans
from kpquery.index.store import Store
from kpquery.io.field_names import ABSTRACT_FIELDS, TITLE_FIELDS, find_field
from kpquery.options import DEFAULT_TARGET
from kpquery.scoring.signature import format_signature
from kpquery.util.arrays import HashArray
from kpquery.util.sampling import draw_sort_keys, select_lowest
from kpquery.util.strings import escape_controls, normalize_nfc
from kpquery.workspace.database import get_database_path, open_transaction
from kpquery.workspace.judgement_store import JudgementStore, normalize_name
from kpquery.workspace.studies import StudyDesign, StudyDocument, list_digests, load_design

_MAX_EXCERPT_TOKENS = 300
_MAX_TEXT_CHARACTERS = 5_000


class StudyDesigns:
    """The study designs of one corpus and target."""

    def __init__(self, judgement_store: JudgementStore, target: str | None) -> None:
        self._judgement_store = judgement_store
        # A study's name hashes its target, so the value stored for no target must not change.
        self._target = DEFAULT_TARGET if target is None else normalize_name(target, "target")

    def list_names(self) -> list[str]:
        if not get_database_path().exists():
            return []
        with open_transaction() as connection:
            version_ids = self._judgement_store.versions.find_related(connection)
            return list_digests(connection, version_ids, self._target)

    def load_design(self, name: str) -> StudyDesign:
        if name not in (names := self.list_names()):
            cause = describe_unknown("study", name, names)
            raise KpqueryError(f"for this corpus and target, {cause}")
        with open_transaction() as connection:
            return load_design(connection, name)

    def create_design(
        self, extractions: Sequence[Extraction], document_count: int | None, seed: int
    ) -> StudyDesign:
        """Order the documents randomly, so that any rated prefix is an unbiased sample."""
        signatures = {}
        for system in deduplicate_names(extractions):
            label = normalize_name(f"{system.name} {system.run or ''}")
            signatures[label] = format_signature(system.top(system.k).provenance)
        if len(signatures) < 2:
            raise KpqueryError(f"a study needs at least two systems or runs, got {len(signatures)}")
        if document_count is not None and document_count < 1:
            raise KpqueryError(f"documents must be >= 1, got {document_count}")
        has_phrases = np.any([list(map(bool, system.phrases)) for system in extractions], axis=0)
        is_training = np.any([system.trained_on for system in extractions], axis=0)
        if not len(indices := np.flatnonzero(has_phrases & ~is_training)):
            cause = "no document outside the models' training data has phrases"
            raise KpqueryError(f"{cause}; cross-validate instead, as with --folds 5")

        def build_design(fingerprints: HashArray) -> StudyDesign:
            keys = draw_sort_keys(seed, "rating", fingerprints[indices])
            selected = indices[select_lowest(keys, document_count or len(indices))].tolist()
            documents = [self._build_document(extractions, i, fingerprints[i]) for i in selected]
            return StudyDesign(self._target, seed, signatures, documents)

        versions, names = self._judgement_store.versions, self.list_names()
        design = build_design(versions.fingerprints.documents)
        if names and design.digest not in names:  # resume a study begun in tokenization 1
            old_design = build_design(versions.old_fingerprints.documents)
            return old_design if old_design.digest in names else design
        return design

    def _build_document(
        self, extractions: Sequence[Extraction], index: int, fingerprint: np.uint64
    ) -> StudyDocument:
        store = self._judgement_store.store
        metadata = store.documents.table.row(index, named=True)
        title, abstract = (
            metadata.get(find_field(names, store.documents.fields) or "") or ""
            for names in (TITLE_FIELDS, ABSTRACT_FIELDS)
        )
        excerpt = abstract or _get_excerpt(store, index).removeprefix(title).lstrip()
        return StudyDocument(
            format_fingerprint(fingerprint),
            metadata["id"],
            title[:_MAX_TEXT_CHARACTERS],
            excerpt[:_MAX_TEXT_CHARACTERS],
            get_keyword_gold(store).phrase_lists[index] or [],
            [_normalize_phrases(system.phrases[index])[: system.k] for system in extractions],
        )


def format_fingerprint(value: np.uint64) -> str:
    return f"{value:016x}"


def _get_excerpt(store: Store, document_index: int) -> str:
    [(start, end)] = store.documents.spans[document_index : document_index + 1]
    excerpt_end = min(end, start + _MAX_EXCERPT_TOKENS)
    text = str(get_running_text(store, create_spans([(start, excerpt_end)]))[0])
    return f"{text} …" if excerpt_end < end else text


def _normalize_phrases(phrases: list[str]) -> list[str]:
    """Lowercase and deduplicate `phrases`, since letter case could identify the system."""
    texts = (" ".join(escape_controls(normalize_nfc(phrase)).lower().split()) for phrase in phrases)
    return list(dict.fromkeys(filter(None, texts)))

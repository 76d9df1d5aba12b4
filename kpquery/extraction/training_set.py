"""The training documents of one corpus, with their gold keyphrases."""

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold, split_variants
from kpquery.errors import KpqueryError
from kpquery.extraction.candidates import Candidates
from kpquery.extraction.document_frequencies import DocumentFrequencies
from kpquery.extraction.token_source import TokenSource
from kpquery.index.store import Store
from kpquery.jobs import CORE_COUNT, Job
from kpquery.text.phrase_hashes import hash_phrases, hash_with_documents
from kpquery.util.arrays import BoolArray, IntArray, isin_sorted


class TrainingSet:
    """The documents of `store` at `document_indices`, renumbered from 0."""

    def __init__(self, store: Store, document_indices: IntArray, job: Job) -> None:
        self.source, keyphrase_lists = TokenSource(store), get_keyword_gold(store).phrase_lists
        self.documents = self.source.documents[document_indices]
        self.frequencies = DocumentFrequencies.from_source(self.source, job, CORE_COUNT)
        gold = [
            (training_index, variant)
            for training_index, document in enumerate(document_indices.tolist())
            for phrase in keyphrase_lists[document] or []
            for variant in split_variants(phrase)
        ]
        self.gold_documents = np.array([training_index for training_index, _ in gold], np.int64)
        self.gold_phrases = [phrase for _, phrase in gold]
        self.gold_hashes = hash_phrases(self.gold_phrases, store.language)
        self._gold_pairs = np.sort(hash_with_documents(self.gold_documents, self.gold_hashes))

    def label_candidates(self, candidates: Candidates, documents: IntArray) -> BoolArray:
        """Flag the gold `candidates`. `documents` maps their segment ids to training indices."""
        pairs = hash_with_documents(documents.take(candidates.segment_ids), candidates.hashes)
        return isin_sorted(pairs, self._gold_pairs)


def require_both_classes(labels: BoolArray) -> None:
    if not labels.any():
        raise KpqueryError(
            "cannot train: none of the keyphrases is a candidate in its document; "
            "check the language, and that the keyphrases occur in the texts"
        )
    if labels.all():
        raise KpqueryError("cannot train: every candidate is a keyphrase; add longer documents")

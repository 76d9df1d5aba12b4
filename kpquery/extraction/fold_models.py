"""The models that extract from one corpus: a single one, or one for each cross-validation fold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.annotations.provenance import ExtractorProvenance
from kpquery.errors import KpqueryError
from kpquery.extraction.model import Model, train_model
from kpquery.extraction.results import Extraction
from kpquery.extraction.runner import extract_keyphrases
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.util.arrays import BoolArray, IntArray
from kpquery.util.sampling import create_rng


@dataclass(frozen=True, eq=False)
class FoldModels:
    store: Store
    name: str
    models: list[Model]
    folds: IntArray  # for each document, the index of its model
    trained_on: BoolArray
    provenance: ExtractorProvenance

    @classmethod
    def from_model(cls, store: Store, name: str, model: Model) -> Self:
        provenance = ExtractorProvenance(model.extractor_name, model.fingerprint)
        folds = np.zeros(len(store.documents), np.int64)
        return cls(store, name, [model], folds, model.flag_training_documents(store), provenance)

    @classmethod
    def train_folds(
        cls, store: Store, extractor: str, fold_count: int, seed: int, job: Job
    ) -> Self:
        has_gold = np.array(list(map(bool, get_keyword_gold(store).phrase_lists)))
        if not 2 <= fold_count <= has_gold.sum():
            limit = f"the number of documents with keyphrases, {has_gold.sum()}"
            raise KpqueryError(f"folds must be from 2 to {limit}, got folds={fold_count}")
        folds = np.zeros(len(has_gold), np.int64)
        folds[has_gold] = create_rng(seed).permutation(int(has_gold.sum())) % fold_count
        models, trained_on = [], np.zeros(len(folds), bool)
        for fold in range(fold_count):
            is_held_out = folds == fold
            model = train_model(store, extractor, documents=(~is_held_out).nonzero()[0], job=job)
            trained_on |= model.flag_training_documents(store) & is_held_out  # duplicated documents
            models.append(model)
        provenance = ExtractorProvenance(extractor, folds=fold_count, seed=seed)
        return cls(store, extractor, models, folds, trained_on, provenance)

    def extract_phrases(self, run: str, workers: int | None, k: int, job: Job) -> Extraction:
        extract = partial(extract_keyphrases, self.store, run=run, workers=workers, k=k, job=job)
        results = [
            extract(model, documents=(self.folds == fold).nonzero()[0])
            for fold, model in enumerate(self.models)
        ]
        folds = self.folds.tolist()
        block_count = results[0].workers if run == "blocks" else None
        phrases = [results[fold].phrases[index] for index, fold in enumerate(folds)]
        scores = [results[fold].scores[index] for index, fold in enumerate(folds)]
        provenance = replace(self.provenance, run=run, blocks=block_count, k=k)
        seconds, models = sum(result.seconds for result in results), [self.models[i] for i in folds]
        fields = (phrases, scores, k, self.trained_on, provenance)
        return Extraction(self.store, self.name, *fields, run, seconds, models)

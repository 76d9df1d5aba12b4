"""The facade for manual judgements: samples, corrections and rating studies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kpquery.analysis.subcorpus import set_split
from kpquery.annotations.query import Query
from kpquery.evaluation.context import CorpusContext
from kpquery.jobs import Job
from kpquery.judging.hit_sample import HitSample
from kpquery.judging.sample import SampleOptions, build_sample_query
from kpquery.judging.spreadsheets import SheetPaths
from kpquery.options import DEFAULT_K, DEFAULT_SEED
from kpquery.workspace.judgement_store import JudgementKind, normalize_name
lazy from kpquery.evaluation.study_systems import resolve_study_systems, select_distinct_systems
lazy from kpquery.evaluation.systems import SystemSpec, expand_specs
lazy from kpquery.extraction.model import Model
lazy from kpquery.extraction.results import Extraction
lazy from kpquery.judging.corrections import CorrectionEditor
lazy from kpquery.judging.gold_export import export_gold
lazy from kpquery.judging.sentence_sample import SentenceSample
lazy from kpquery.judging.study import Study, read_study_name
lazy from kpquery.judging.study_design import StudyDesigns


class Judging[CorpusT: CorpusContext]:  # generic, because `Corpus` imports this module
    """The judgements of one corpus, for the target that it was opened with."""

    def __init__(self, corpus: CorpusT) -> None:
        self.corpus, self._resolver = corpus, corpus.gold_resolver
        self._judgement_store = self._resolver.judgement_store
        self._encodings = corpus.options.encodings
        self.corrections = CorrectionEditor(self._resolver)

    @property
    def target(self) -> str | None:
        return self._resolver.options.target

    @target.setter
    def target(self, name: str | None) -> None:
        target = None if name is None else normalize_name(name, "target")
        self._resolver.options = replace(self._resolver.options, target=target)

    @property
    def targets(self) -> list[str]:
        """The names of the targets that have verdicts on hits or sentences."""
        list_topics = self._judgement_store.list_topics
        return sorted({*list_topics(JudgementKind.HIT), *list_topics(JudgementKind.SENTENCE)})

    @property
    def applies_corrections(self) -> bool:
        return self._resolver.options.corrections

    @applies_corrections.setter
    def applies_corrections(self, is_enabled: bool) -> None:
        self._resolver.options = replace(self._resolver.options, corrections=is_enabled)

    def hits(
        self,
        query: str | Query,
        *,
        where: str | None = None,
        split: str | None = None,
        size: int | None = None,
        seed: int | None = None,
        judge: str = "",
        job: Job | None = None,
    ) -> HitSample:
        """Return a random sample of the hits of `query` in the documents that match `where`."""
        job, options = job or Job(), SampleOptions(self.target, judge, seed, size, self._encodings)
        query = Query(self.corpus.store, query, job=job) if isinstance(query, str) else query
        where = set_split(where, split)
        return HitSample(self._judgement_store, options, query, where, self.corpus.provenance, job)

    def sentences(
        self,
        query: str | Query | None = None,
        *,
        size: int | None = None,
        seed: int | None = None,
        judge: str = "",
    ) -> SentenceSample:
        """Return sentences to mark. Without a target, the marks are gold for `query` alone."""
        options = SampleOptions(self.target, judge, seed, size, self._encodings)
        query = Query(self.corpus.store, query) if isinstance(query, str) else query
        sample_query = build_sample_query(query) if query else None
        return SentenceSample(self._judgement_store, options, sample_query)

    def export_gold(
        self, file: str | Path, gold: str | None = None, job: Job | None = None
    ) -> None:
        """Write the corpus with the corrected `gold` to `file`, as BIO or JSONL by its suffix."""
        export_gold(self._resolver, gold, file, job or Job())

    def extractions(
        self,
        extractors: Sequence[str] = (),
        *,
        models: Sequence[Model | str | Path] = (),
        predictions: Sequence[str | Path] = (),
        runs: Sequence[str] = (),
        workers: int | None = None,
        k: int = DEFAULT_K,
        folds: int | None = None,
        seed: int = DEFAULT_SEED,
        job: Job | None = None,
    ) -> list[Extraction]:
        """Return the extractions to rate. For one extractor, `runs` defaults to two runs."""
        base = SystemSpec(folds=folds, seed=seed, workers=workers, k=k)
        specs = expand_specs(base, extractors, models, predictions)
        return resolve_study_systems(specs, base, runs, self.corpus, job or Job())

    def select_distinct_systems(
        self, extractions: Sequence[Extraction], k: int, job: Job
    ) -> list[Extraction]:
        return select_distinct_systems(extractions, k, self.corpus, job)

    def study_of(
        self,
        extractions: Sequence[Extraction],
        *,
        documents: int | None = None,
        seed: int = DEFAULT_SEED,
    ) -> Study:
        """Return a study of `extractions`. Identical phrase lists resume the stored study."""
        design = self._designs.create_design(extractions, documents, seed)
        return Study(self._judgement_store, design, self.corpus.provenance, self._encodings)

    @property
    def study_names(self) -> list[str]:
        """The names of the stored studies, most recently used first."""
        return self._designs.list_names()

    def load_study(self, name: str) -> Study:
        design = self._designs.load_design(name)
        return Study(self._judgement_store, design, self.corpus.provenance, self._encodings)

    def read_study_name(self, files: SheetPaths) -> str | None:
        """Return the name of the study that the sheets in `files` were exported from."""
        return read_study_name(files, self._encodings)

    @property
    def _designs(self) -> StudyDesigns:
        return StudyDesigns(self._judgement_store, self.target)

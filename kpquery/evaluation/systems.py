"""Construction of the systems to score from options."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kpquery.annotations.query import Query
from kpquery.annotations.system import System, is_rule_set, is_system_output
from kpquery.errors import KpqueryError
from kpquery.evaluation.context import CorpusContext
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import DEFAULT_EXTRACTOR, DEFAULT_K, DEFAULT_RUN, DEFAULT_SEED, Strategy
lazy from kpquery.annotations.rules.rule_file import RuleFile
lazy from kpquery.annotations.rules.rule_set import RuleSet
lazy from kpquery.annotations.system_output import SystemOutput
lazy from kpquery.evaluation.system_files import read_system, run_tagger
lazy from kpquery.extraction.fold_models import FoldModels
lazy from kpquery.extraction.model import Model, load_model, load_shipped_model
lazy from kpquery.extraction.results import Extraction

type ResolvedSystem = Query | Extraction | SystemOutput | RuleSet
type RulesSource = RuleFile | str | Path
type ModelSource = Model | str | Path  # an alias is evaluated lazily, unlike a dataclass field


@dataclass(frozen=True, slots=True)
class SystemSpec:
    """Options that name a query, rules, predictions, a tagger or, by default, an extractor."""

    query: str | None = None
    mode: str | None = None
    strategy: str = Strategy.LONGEST
    predictions: str | Path | None = None
    tagger: str | None = None
    layer: str | None = None
    retokenize: bool = False
    extractor: str | None = None
    model: ModelSource | None = None
    folds: int | None = None
    seed: int = DEFAULT_SEED
    run: str = DEFAULT_RUN
    workers: int | None = None
    k: int | None = None
    rules: RulesSource | None = None


def resolve_system(spec: SystemSpec, corpus: CorpusContext, job: Job) -> ResolvedSystem:
    """Compile the query, read the predictions or run the extractor that `spec` names."""
    extractor = (spec.extractor, spec.model, spec.folds) != (None, None, None) or None
    choices = (spec.query, spec.rules, spec.predictions, spec.tagger, extractor)
    if sum(choice is not None for choice in choices) != 1:
        names = "a query, rules, predictions, a tagger, an extractor and a model"
        raise KpqueryError(f"give exactly one of {names}")
    if spec.tagger is not None:
        return run_tagger(corpus, spec.tagger, spec.layer, spec.retokenize, job)
    if spec.retokenize:
        raise KpqueryError("retokenize requires a tagger")
    if spec.predictions is not None:
        return read_system(corpus, spec.predictions, spec.layer, spec.k, job)
    if spec.layer is not None:
        raise KpqueryError("layer requires predictions or a tagger")
    if (rules := spec.rules) is not None:
        file = rules if isinstance(rules, RuleFile) else RuleFile.from_path(rules)
        return RuleSet.from_file(corpus.store, file, job)
    if spec.query is not None:
        return Query(corpus.store, spec.query, spec.mode, spec.strategy, job)
    return resolve_extractions([spec], [spec.run], corpus, job)[0]


def resolve_extractions(
    specs: Sequence[SystemSpec], runs: Sequence[str], corpus: CorpusContext, job: Job
) -> list[Extraction]:
    """Return each extractor of `specs` in each of `runs`, followed by the predictions."""
    # Files are read first, so that an invalid one fails before training or extraction.
    predictions = [_read_keyphrases(s, corpus, job) for s in specs if s.predictions is not None]
    extractors = [(s, _load_models(s, corpus.store, job)) for s in specs if s.predictions is None]
    return [
        models.extract_phrases(run, spec.workers, DEFAULT_K if spec.k is None else spec.k, job)
        for spec, models in extractors
        for run in dict.fromkeys(runs)
    ] + predictions


def expand_specs(
    base: SystemSpec,
    extractors: Iterable[str],
    models: Iterable[ModelSource],
    predictions: Iterable[str | Path],
) -> list[SystemSpec]:
    """Return a copy of `base` for each extractor, model and predictions file."""
    return [
        *(replace(base, extractor=name) for name in dict.fromkeys(extractors)),
        *(replace(base, model=model, folds=None) for model in models),
        *(replace(base, predictions=path, folds=None) for path in predictions),
    ]


def number_repeated_names(systems: Sequence[System]) -> list[System]:
    """Number the outputs whose name an earlier one has: files in two directories may share one."""
    counts: Counter[str] = Counter()
    result = []
    for system in systems:
        if is_system_output(system) or is_rule_set(system):
            assert isinstance(system, SystemOutput | RuleSet)
            counts[system.name] += 1
            if (count := counts[system.name]) > 1:
                system = replace(system, name=f"{system.name} ({count})")
        result.append(system)
    return result


def _read_keyphrases(spec: SystemSpec, corpus: CorpusContext, job: Job) -> Extraction:
    system = read_system(corpus, spec.predictions or "", None, spec.k, job)
    if not isinstance(system, Extraction):
        raise KpqueryError(f"{system.name} has tags or spans, but keyphrases are required")
    return system


def _load_models(spec: SystemSpec, store: Store, job: Job) -> FoldModels:
    if spec.model is not None and (spec.extractor or spec.folds):
        raise KpqueryError("model cannot be combined with extractor or folds")
    if isinstance(spec.model, Model):
        return FoldModels.from_model(store, spec.model.extractor_name, spec.model)
    if spec.model is not None:
        return FoldModels.from_model(store, Path(spec.model).name, load_model(spec.model))
    name = spec.extractor or DEFAULT_EXTRACTOR
    if spec.folds is None:
        return FoldModels.from_model(store, name, load_shipped_model(name))
    return FoldModels.train_folds(store, name, spec.folds, spec.seed, job)

"""Selecting the extractions that a rating study compares."""

from collections.abc import Sequence
from dataclasses import replace

from kpquery.errors import KpqueryError
from kpquery.evaluation.context import CorpusContext
from kpquery.evaluation.systems import SystemSpec, resolve_extractions
from kpquery.extraction.results import Extraction
from kpquery.jobs import Job
from kpquery.options import DEFAULT_EXTRACTOR, DEFAULT_RUN


def resolve_study_systems(
    specs: list[SystemSpec], base: SystemSpec, runs: Sequence[str], corpus: CorpusContext, job: Job
) -> list[Extraction]:
    """Run `specs`, adding the default extractor with the options of `base` if it is needed."""
    if len(specs) < 2 and all(spec.predictions is not None for spec in specs):
        specs = [replace(base, extractor=DEFAULT_EXTRACTOR), *specs]
    runs = runs or (["sequential", "blocks"] if len(specs) == 1 else [DEFAULT_RUN])
    return resolve_extractions(specs, runs, corpus, job)


def select_distinct_systems(
    extractions: Sequence[Extraction], k: int, corpus: CorpusContext, job: Job
) -> list[Extraction]:
    """Deduplicate `extractions` by their top `k` phrases. If one remains, add another run of it."""
    distinct: list[Extraction] = []
    for system in (extraction.top(k) for extraction in extractions):
        if not any(list(system.records()) == list(other.records()) for other in distinct):
            distinct.append(system)
    if len(distinct) > 1:
        return distinct
    [system] = distinct
    if len(set(map(id, system.models))) != 1:
        raise KpqueryError("a study needs two runs with different phrases; compare all three runs")
    run = "sequential" if system.run == "blocks" else "blocks"
    [other] = resolve_extractions([SystemSpec(model=system.models[0], k=k)], [run], corpus, job)
    return [system, replace(other, name=system.name)]

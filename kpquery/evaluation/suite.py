"""Running a suite: systems with the thresholds that their scores must meet."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kpquery.errors import KpqueryError
from kpquery.evaluation.context import CorpusContext, CorpusOptions
from kpquery.evaluation.evaluate import EvaluationOptions, evaluate
from kpquery.evaluation.suite_file import read_suite, wrap_check_errors
from kpquery.evaluation.systems import SystemSpec, resolve_system
from kpquery.jobs import Job
from kpquery.options import Cell
from kpquery.scoring.score import Score


@dataclass(frozen=True, slots=True)
class Threshold:
    measure: str
    bound: str  # "min" or "max"
    limit: float
    value: float | None

    @property
    def is_fraction(self) -> bool:
        return self.measure not in Cell

    @property
    def passed(self) -> bool:
        """An undefined measure meets no threshold."""
        if self.value is None:
            return False
        return self.value >= self.limit if self.bound == "min" else self.value <= self.limit


@dataclass(frozen=True, eq=False)
class CheckResult:
    name: str
    score: Score
    thresholds: list[Threshold]

    @property
    def passed(self) -> bool:
        return all(threshold.passed for threshold in self.thresholds)

    def to_dict(self) -> dict[str, Any]:
        thresholds = [asdict(t) | {"passed": t.passed} for t in self.thresholds]
        result = {"name": self.name, "passed": self.passed, "thresholds": thresholds}
        return result | self.score.to_dict()


def check(suite: str | Path, job: Job | None = None) -> list[CheckResult]:
    """Run every check of the TOML file `suite`. Its paths are relative to its directory."""
    path, job = Path(suite).expanduser(), job or Job()
    open_corpus = cache(lambda name, options: CorpusContext(name, options, job))
    outcomes = []
    for spec in read_suite(path):
        with wrap_check_errors(path, spec.name):
            corpus = open_corpus(spec.corpus, spec.select_fields(CorpusOptions))
            system = resolve_system(spec.select_fields(SystemSpec), corpus, job)
            gold = corpus.gold_resolver.resolve_gold(spec.gold, [system], job)
            label_options = (spec.slice, spec.strict_tags, spec.ignore_labels, spec.label_map)
            options = EvaluationOptions(
                corpus.provenance, spec.unit, spec.match, spec.where, *label_options, spec.split
            )
            score = evaluate(system, gold, options, job)
            thresholds = [Threshold(*limit, _get_measure(score, limit[0])) for limit in spec.limits]
        outcomes.append(CheckResult(spec.name, score, thresholds))
    return outcomes


def _get_measure(score: Score, name: str) -> float | None:
    if not hasattr(score, name):
        raise KpqueryError(f"{name} requires predictions with tags or spans, or a tagger")
    value: float | None = getattr(score, name)
    return value

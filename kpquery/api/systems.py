"""The methods of `Corpus` that read, run and compare taggers and other tools."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack

from kpquery.annotations.provenance import PREDICTED_PREFIX
from kpquery.annotations.system import System
from kpquery.errors import KpqueryError
from kpquery.evaluation.context import CorpusContext
from kpquery.evaluation.evaluate import EvaluationOptions, LabelKeywords
from kpquery.evaluation.gold_resolver import GoldResolver
from kpquery.jobs import Job
from kpquery.options import DEFAULT_SEED, Match, Unit
lazy from kpquery.analysis.breakdown import compute_breakdown
lazy from kpquery.annotations.system_output import SystemOutput
lazy from kpquery.annotations.token_gold import list_token_golds
lazy from kpquery.evaluation.comparison import compare
lazy from kpquery.evaluation.label_comparison import LabelComparison
lazy from kpquery.evaluation.system_files import read_system, run_tagger
lazy from kpquery.evaluation.systems import number_repeated_names
lazy from kpquery.extraction.results import Extraction


class SystemMethods(CorpusContext):
    def predictions(
        self,
        path: str | Path,
        k: int | None = None,
        *,
        layer: str | None = None,
        job: Job | None = None,
    ) -> SystemOutput | Extraction:
        """Read another tool's tags, trees, spans or keyphrases, or a layer of this corpus."""
        return read_system(self, path, layer, k, job or Job())

    def run_tagger(
        self,
        tagger: str,
        *,
        layer: str | None = None,
        retokenize: bool = False,
        job: Job | None = None,
    ) -> SystemOutput:
        """Run `tagger`, such as "spacy:en_core_web_sm", as a system to score."""
        return run_tagger(self, tagger, layer, retokenize, job or Job())

    def compare_systems(
        self,
        systems: Sequence[System | str | Path],
        gold: str | None = None,
        *,
        unit: Unit | str | None = None,
        match: Match | str = Match.EXACT,
        where: str | None = None,
        by: str | None = None,
        seed: int = DEFAULT_SEED,
        job: Job | None = None,
        **label_options: Unpack[LabelKeywords],
    ) -> LabelComparison:
        """Compare taggers, parsers or entity recognisers. A string is read with `predictions`."""
        job = job or Job()
        if not systems:
            raise KpqueryError("systems must not be empty")
        resolved = number_repeated_names(
            [self.predictions(s, job=job) if isinstance(s, str | Path) else s for s in systems]
        )
        options = EvaluationOptions(self.provenance, unit, match, where, **label_options)
        resolved_gold = self.gold_resolver.resolve_gold(gold, resolved, job)
        result = compare(resolved, resolved_gold, options, job, by=by, seed=seed)
        groups = {e.name: compute_breakdown(e.score, by, job) for e in result.entries if by}
        return LabelComparison(**vars(result), groups=groups)

    def with_predictions(self, system: System) -> Self:
        """Return this corpus with the `pred_*` attributes of `system`, for queries."""
        if not isinstance(system, SystemOutput):
            raise KpqueryError(f"{system.provenance.name} has no tags or spans to query")
        view, resolver, provenance = copy(self), self.gold_resolver, system.provenance
        view.store = system.extended_store
        source = ":".join(filter(None, (provenance.name, provenance.digest, provenance.model)))
        view.provenance = replace(self.provenance, pred_attributes=source)
        view.gold_resolver = GoldResolver(view.store, resolver.judgement_store, resolver.options)
        return view

    def list_label_golds(self) -> list[str]:
        """Return the layers, attributes, UD metrics and features that can be a system's gold."""
        names = [*self.store.layers, *list_token_golds(self.store)]
        return [
            n
            for n in names
            if not (self.provenance.pred_attributes and n.startswith(PREDICTED_PREFIX))
        ]

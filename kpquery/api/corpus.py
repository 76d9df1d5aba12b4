"""The `Corpus` class. docs/library.md is its reference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from kpquery.analysis.subcorpus import list_filter_examples, select_documents, set_split
from kpquery.annotations.cases import CaseList
from kpquery.annotations.gold_spec import (
    KEYPHRASE_GOLD,
    count_labels,
    get_default_gold,
    list_gold_names,
)
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.annotations.query import Query
from kpquery.annotations.system import System
from kpquery.api.systems import SystemMethods
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.evaluation.context import CorpusOptions
from kpquery.evaluation.evaluate import EvaluationOptions, LabelKeywords, evaluate
from kpquery.jobs import Job
from kpquery.options import (
    DEFAULT_EXTRACTOR,
    DEFAULT_K,
    DEFAULT_RUN,
    DEFAULT_SEED,
    EXTRACTORS,
    RUNS,
    Cell,
    Match,
    Mode,
    Strategy,
    Unit,
)
from kpquery.query.engine.columns import list_attribute_names, list_structure_names
from kpquery.query.syntax.modes import apply_node_option
from kpquery.scoring.ranking import STANDARD_CUTOFFS
from kpquery.scoring.score import Score
from kpquery.util.arrays import BoolArray
from kpquery.workspace.history import History
from kpquery.workspace.question import Question
lazy from kpquery.analysis.breakdown import compute_breakdown
lazy from kpquery.analysis.completion import Completions, complete_query
lazy from kpquery.analysis.concordance import Lines
lazy from kpquery.annotations.rules.rule_file import RuleFile
lazy from kpquery.annotations.rules.rule_set import RuleSet
lazy from kpquery.api.judging import Judging
lazy from kpquery.api.tagging import TaggingSummary, tag_corpus
lazy from kpquery.evaluation.comparison import Comparison, compare
lazy from kpquery.evaluation.contrast import Contrast
lazy from kpquery.evaluation.export import Exportable, export_to_file
lazy from kpquery.evaluation.reports import render_report
lazy from kpquery.evaluation.systems import (
    ResolvedSystem,
    SystemSpec,
    expand_specs,
    number_repeated_names,
    resolve_extractions,
    resolve_system,
)
lazy from kpquery.extraction.model import Model, train_model
lazy from kpquery.extraction.results import Extraction, deduplicate_names
lazy from kpquery.suggestions.search import Suggestions
lazy from kpquery.suggestions.suggest import suggest_edits


def open(
    corpus: str | Path,
    *,
    language: str | None = None,
    encoding: str | Sequence[str] = (),
    columns: str | Sequence[str] = (),
    input_format: str | None = None,
    label_names: str | Sequence[str] = (),
    metadata: str | Path | None = None,
    stop_words: str | Path | None = None,
    stemmed_gold: bool = False,
    target: str | None = None,
    corrections: bool = True,
    job: Job | None = None,
) -> Corpus:
    """Open a file, a directory or a named corpus, indexing it if needed."""
    read_options = (language, encoding, columns, input_format, label_names, metadata, stop_words)
    return Corpus(corpus, CorpusOptions(*read_options, stemmed_gold, target, corrections), job)


class Corpus(SystemMethods):
    """An open corpus. Every slow method accepts a `Job`, for progress and cancellation."""

    def __len__(self) -> int:
        return self.store.token_count

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {len(self):,} tokens>"

    @property
    def language(self) -> str:
        return self.store.language.code

    @property
    def attributes(self) -> list[str]:
        return list_attribute_names(self.store)

    @property
    def fields(self) -> list[str]:
        """The names of the documents' metadata fields."""
        return self.store.documents.fields

    @cached_property
    def has_keyphrases(self) -> bool:
        return any(get_keyword_gold(self.store).phrase_lists)

    @cached_property
    def layers(self) -> dict[str, dict[str, int]]:
        return {layer: count_labels(self.store, layer) for layer in self.store.layers}

    @property
    def gold_names(self) -> list[str]:
        return list_gold_names(self.store)

    @property
    def default_gold(self) -> str | None:
        return get_default_gold(self.store)

    @property
    def history(self) -> History:
        return History(self.gold_resolver.judgement_store.versions)

    def info(self) -> dict[str, Any]:
        store, keywords = self.store, get_keyword_gold(self.store)
        return {
            "name": self.name,
            "format": ", ".join(store.formats),
            "tokens": store.token_count,
            "sentences": len(store.sentences),
            "documents": len(store.documents),
            "attributes": list(store.attributes),
            "structures": list_structure_names(store),
            "metadata": self.fields,
            "language": self.language,
            "language_source": store.language_source,
            "keyphrases": sum(len(phrases or ()) for phrases in keywords.phrase_lists),
            "keyword_lines": len(keywords.hidden_spans),
            "layers": self.layers,
            "notes": store.notes,
        }

    def compile_query(
        self,
        text: str,
        mode: Mode | str | None = None,
        strategy: Strategy | str = Strategy.LONGEST,
        job: Job | None = None,
    ) -> Query:
        """Compile the query `text` for this corpus."""
        return Query(self.store, text, mode, strategy, job)

    def resolve_system(self, spec: SystemSpec, job: Job | None = None) -> ResolvedSystem:
        return resolve_system(spec, self, job or Job())

    def load_rules(self, rules: RuleFile | str | Path, job: Job | None = None) -> RuleSet:
        """Search each rule of a TOML file or a `RuleFile`, and return the set as one system."""
        system = self.resolve_system(SystemSpec(rules=rules), job)
        assert isinstance(system, RuleSet)
        return system

    def select_documents(self, where: str | None = None, job: Job | None = None) -> BoolArray:
        """Return the document mask of a filter such as `area=Physics & year!="19.."`."""
        return select_documents(self.store, where, job or Job())

    def list_example_filters(self) -> list[str]:
        """Return example filters: the first values of each metadata field."""
        return list_filter_examples(self.store)

    def complete_query(self, query: str, cursor: int | None = None) -> Completions:
        """Return the names or values that complete the CQL or tree `query` at `cursor`."""
        return complete_query(self.store, query, len(query) if cursor is None else cursor)

    def search(
        self,
        query: str | RuleSet,
        *,
        mode: Mode | str | None = None,
        strategy: Strategy | str = Strategy.LONGEST,
        node: str | None = None,
        where: str | None = None,
        split: str | None = None,
        job: Job | None = None,
    ) -> Lines:
        """Return the hits of `query`. `node` names the hit of a tree query."""
        mask = self.select_documents(set_split(where, split), job)
        if not isinstance(query, str):
            return Lines.from_cases(query.list_hits(mask), mask)
        job = job or Job()
        compiled = self.compile_query(apply_node_option(query, mode, node), mode, strategy, job)
        hits = Lines.from_cases(compiled.restrict_cuts(mask, job).collect_hits(job), mask)
        if mask.all():
            return hits
        hits = hits[mask[hits.documents].nonzero()[0]]
        return replace(hits, tree_source=compiled.create_source(len(hits), mask))

    def list_hits(self, question: Question, job: Job) -> CaseList:
        """Count the hits of `question`, and return a list that loads them on demand."""
        query = self.compile_query(question.query, question.mode, question.strategy, job)
        return query.list_hits(job, self.select_documents(question.where, job))

    def evaluate(
        self,
        selection: str | System,
        gold: str | None = None,
        *,
        unit: Unit | str | None = None,
        match: Match | str = Match.EXACT,
        mode: Mode | str | None = None,
        strategy: Strategy | str = Strategy.LONGEST,
        node: str | None = None,
        where: str | None = None,
        job: Job | None = None,
        **label_options: Unpack[LabelKeywords],
    ) -> Score:
        """Score a query or another system, excluding its training documents."""
        job = job or Job()
        if isinstance(selection, str):
            text = apply_node_option(selection, mode, node)
            selection = self.compile_query(text, mode, strategy, job)
        elif node is not None:
            raise KpqueryError("node requires the text of a tree query")
        options = EvaluationOptions(self.provenance, unit, match, where, **label_options)
        return evaluate(
            selection, self.gold_resolver.resolve_gold(gold, [selection], job), options, job
        )

    def score(self, question: Question, job: Job | None = None) -> Score:
        """Score a `question` from the history or the saved queries."""
        query = self.compile_query(question.query, question.mode, question.strategy, job)
        return self.evaluate(query, **question.evaluation_options, job=job)

    def record_history(self, question: Question, score: Score) -> None:
        """Add `question` and its `score` to the history."""
        question = replace(question, gold=question.gold or self.default_gold)
        self.history.add_entry(question, score.tp + score.fp, score)

    def lines(self, score: Score, cell: Cell | str, job: Job | None = None) -> Lines:
        """Return the cases of "tp", "fp", "fn" or "tn", to sort, sample, count and filter."""
        return Lines.from_cases(score.cases(cell, job), score.judged_documents)

    def breakdown(self, score: Score, by: str = "document", job: Job | None = None) -> pl.DataFrame:
        """Return the score for each value of the key `by`, lowest first."""
        return compute_breakdown(score, by, job or Job())

    def suggest(
        self,
        score: Score,
        steps: int | None = None,
        *,
        favour: str = "f1",
        attributes: Sequence[str] = (),
        seed: int = DEFAULT_SEED,
        job: Job | None = None,
    ) -> Suggestions:
        """Return the best edits to a scored query or, with `steps`, that many successive edits."""
        return suggest_edits(score, steps, favour, attributes, seed, job or Job())

    def contrast(
        self,
        selection: str | System,
        pinned: str | System,
        gold: str | None = None,
        *,
        unit: Unit | str | None = None,
        match: Match | str = Match.EXACT,
        where: str | None = None,
        seed: int = DEFAULT_SEED,
        job: Job | None = None,
        **label_options: Unpack[LabelKeywords],
    ) -> Contrast:
        """Compare `selection` with `pinned`, and list the added and removed cases."""
        job = job or Job()
        systems = [
            self.compile_query(s, job=job) if isinstance(s, str) else s for s in (pinned, selection)
        ]
        systems = number_repeated_names(systems)
        options = EvaluationOptions(self.provenance, unit, match, where, **label_options)
        resolved_gold = self.gold_resolver.resolve_gold(gold, systems, job)
        comparison = compare(systems, resolved_gold, options, job, seed=seed)
        return Contrast.from_comparison(comparison, job)

    def compare(
        self,
        extractors: Sequence[str | Extraction] | None = None,
        *,
        models: Sequence[Model | str | Path] = (),
        predictions: Sequence[str | Path] = (),
        runs: Sequence[str] = RUNS,
        workers: int | None = None,
        k: int = DEFAULT_K,
        by: str | None = None,
        folds: int | None = None,
        seed: int = DEFAULT_SEED,
        where: str | None = None,
        split: str | None = None,
        job: Job | None = None,
    ) -> Comparison:
        """Compare each extractor in each run, and any predictions, on the keyphrase gold."""
        job = job or Job()
        gold = self.gold_resolver.resolve_gold(KEYPHRASE_GOLD, [], job)
        if by is not None and by not in self.fields:
            raise KpqueryError(describe_unknown("metadata field", by, self.fields))
        if extractors is None:
            extractors = () if models else EXTRACTORS
        names = [item for item in extractors if isinstance(item, str)]
        base = SystemSpec(folds=folds, seed=seed, workers=workers, k=max(k, *STANDARD_CUTOFFS))
        systems = [item for item in extractors if isinstance(item, Extraction)]
        systems += resolve_extractions(
            expand_specs(base, names, models, predictions), runs, self, job
        )
        if not systems:
            raise KpqueryError("extractors, models and predictions must not all be empty")
        options = EvaluationOptions(self.provenance, where=where, split=split)
        return compare([*deduplicate_names(systems)], gold, options, job, k=k, by=by, seed=seed)

    def train(
        self,
        extractor: str = DEFAULT_EXTRACTOR,
        job: Job | None = None,
        *,
        where: str | None = None,
        split: str | None = None,
    ) -> Model:
        documents = self.select_documents(set_split(where, split), job).nonzero()[0]
        model = train_model(self.store, extractor, documents=documents, job=job)
        return replace(model, protected_paths=self.protected_paths)

    def extract(
        self,
        extractor: str | None = None,
        model: Model | str | Path | None = None,
        *,
        run: str = DEFAULT_RUN,
        workers: int | None = None,
        k: int = DEFAULT_K,
        folds: int | None = None,
        seed: int = DEFAULT_SEED,
        job: Job | None = None,
    ) -> Extraction:
        """Run a bundled extractor, a `model`, or an extractor cross-validated in `folds`."""
        spec = SystemSpec(
            extractor=extractor, model=model, folds=folds, seed=seed, workers=workers, k=k
        )
        return resolve_extractions([spec], [run], self, job or Job())[0]

    def tag(
        self,
        tagger: str,
        path: str | Path,
        *,
        retokenize: bool = False,
        overwrite: bool = False,
        job: Job | None = None,
    ) -> TaggingSummary:
        """Run `tagger`, and write its output to `path` as CoNLL-U."""
        return tag_corpus(self, tagger, path, retokenize=retokenize, overwrite=overwrite, job=job)

    def report(self, result: Score | Comparison, job: Job | None = None) -> str:
        """Return `result` as one self-contained HTML page."""
        return render_report(result, self.name, job or Job())

    def export(self, content: Exportable, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a table or lines as .csv, .tsv, .jsonl or .xlsx, or a report as .html."""
        export_to_file(content, Path(path), overwrite, self.protected_paths)

    def judging(self) -> Judging[Corpus]:
        """Return this corpus's samples, corrections and rating studies."""
        return Judging(self)

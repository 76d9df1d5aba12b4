"""Converting the QUERY argument and its options to a `Question`, a system or a score."""

from dataclasses import fields, replace
from functools import wraps
from typing import Any

import click

from kpquery.cli.output import print_notes
from kpquery.cli.parameters import (
    Callback,
    apply_split,
    is_given,
    pop_label_options,
    scoring_options,
)
lazy from kpquery import api
lazy from kpquery.api import Corpus, Query, Question, RuleSet, SavedQueries, Score, SystemSpec
lazy from kpquery.jobs import Job


def pass_question(callback: Callback) -> Callback:
    """Add QUERY, --saved and the scoring options, and pass them to `callback` as `question`."""

    @click.argument("query", required=False)
    @click.option("--saved", metavar="NAME", help="A saved query, instead of QUERY.")
    @scoring_options
    @wraps(callback)
    def invoke_callback(
        *arguments: Any, saved: str | None, node: str | None, **options: Any
    ) -> None:
        values = {field.name: options.pop(field.name) for field in fields(Question)}
        if saved is not None and values["query"] is not None:
            raise click.UsageError("give QUERY or --saved, not both")
        base = Question() if saved is None else SavedQueries()[saved]
        overrides = {name: value for name, value in values.items() if is_given(name)}
        overrides["where"] = apply_split(overrides.get("where", base.where))
        question = replace(base, **overrides)
        if node is not None:
            question = replace(
                question, query=api.apply_node_option(question.query, question.mode, node)
            )
        callback(*arguments, question=question, **options)

    return invoke_callback


def get_query(question: Question) -> str | None:
    """Return the query text, or None if neither QUERY nor --saved was given."""
    return question.query if question.query or is_given("query") else None


def require_query(question: Question) -> None:
    if get_query(question) is None:
        raise click.UsageError("give QUERY or --saved NAME")


def load_rules(corpus: Corpus, question: Question, rules: str, job: Job) -> RuleSet:
    if get_query(question) is not None:
        raise click.UsageError("give QUERY or --rules, not both")
    return corpus.load_rules(rules, job)


def score_question(
    corpus: Corpus, question: Question, job: Job, rules: str | None = None, **label_options: Any
) -> Score:
    system: Query | RuleSet
    if rules is None:
        require_query(question)
        system = corpus.compile_query(question.query, question.mode, question.strategy, job)
    else:
        system = load_rules(corpus, question, rules, job)
    score = corpus.evaluate(system, **question.evaluation_options, **label_options, job=job)
    print_notes(score.scoring_notes)
    return score


def build_system_spec(query_usage: str, k: int, **options: Any) -> SystemSpec:
    """Build a spec from `options`; `query_usage` names the query options in the usage error."""
    if all(
        options[name] is None
        for name in ("query", "rules", "extractor", "model", "predictions", "tagger", "folds")
    ):
        raise click.UsageError(
            f"give {query_usage}, --extractor, --model, --predictions, --tagger or --rules"
        )
    return SystemSpec(k=k if is_given("k") else None, **options)


def score_system(corpus: Corpus, question: Question, job: Job, **options: Any) -> Score:
    """Score the query of `question`, or the system that `options` names."""
    options |= {"query": get_query(question), "mode": question.mode, "strategy": question.strategy}
    label_options = pop_label_options(options)
    system = corpus.resolve_system(build_system_spec("QUERY, --saved", **options), job)
    return corpus.evaluate(system, **question.evaluation_options, **label_options, job=job)

"""Commands that compare systems with each other."""

from typing import Any

import click
lazy from rich.console import Group

from kpquery.cli import output, parameters, query_options
from kpquery.cli.destination import Destination, file_options, pass_destination
from kpquery.cli.parameters import create_choice, define_corpus_command
from kpquery.cli.query_options import pass_question
from kpquery.options import CHANGE_TYPES, RUNS, Mode
lazy from kpquery import api
lazy from kpquery.api import Comparison, Corpus, Question, ResolvedSystem
lazy from kpquery.jobs import Job
lazy from kpquery.views.comparison import render_comparison_tables
lazy from kpquery.views.contrast import render_change_table, render_scores_table
lazy from kpquery.views.formatting import render_plain
lazy from kpquery.views.plot import plot_ranking_curve

_EXTRACTOR_OPTIONS = ("extractors", "models", "runs", "workers", "k", "folds")
_SYSTEM_OPTIONS = (
    "gold",
    "unit",
    "match",
    "slice",
    "strict_tags",
    "ignore_labels",
    "label_map",
)


@define_corpus_command("compare")
@click.option("--by", metavar="FIELD", help="Group the documents by this metadata field.")
@parameters.comparison_options
@parameters.unit_options
@parameters.where_option
@file_options
@parameters.json_option
@parameters.cluster_option
def compare_systems(
    corpus: Corpus, job: Job, as_json: bool, path: str | None, force: bool, **options: Any
) -> None:
    """Compare taggers or other tools' outputs, or extractors and their three runs.

    --predictions, --tagger, --rules, --extractor, --model and --run are repeatable. The default
    is every run of every extractor, or of the given models. -o writes a report or a table.

    \b
    Examples:
      kpquery compare tesis --by area
      kpquery compare papers/ --folds 5 --run parallel --predictions yake.jsonl
      kpquery compare gold.conllu --predictions a.conllu --predictions b.conllu --gold LAS
    """
    if as_json and path:
        raise click.UsageError("--json cannot be combined with --output")
    comparison = _build_comparison(corpus, job, **options)
    if as_json:
        output.print_json(comparison.to_dict())
    elif path is None:
        _print_comparison(comparison)
    elif path.lower().endswith((".html", ".htm")):
        Destination(corpus, "html", path, force).write_content(corpus.report(comparison, job))
    else:
        Destination(corpus, "table", path, force).write_content(
            api.build_experiment_frame(comparison)
        )


def _build_comparison(corpus: Corpus, job: Job, **options: Any) -> Comparison:
    sources, taggers, layer, retokenize = map(
        options.pop, ("predictions", "taggers", "layer", "retokenize")
    )
    system_options = {name: options.pop(name) for name in _SYSTEM_OPTIONS}
    systems = [corpus.predictions(source, layer=layer, job=job) for source in sources]
    rule_sets = [corpus.load_rules(path, job) for path in options.pop("rules")]
    if taggers or rule_sets or any(map(api.is_system_output, systems)):
        _reject_options(_EXTRACTOR_OPTIONS, "keyphrase extractors")
        systems += [
            corpus.run_tagger(t, layer=layer, retokenize=retokenize, job=job) for t in taggers
        ]
        system_options |= {name: options[name] for name in ("by", "seed", "where")}
        return corpus.compare_systems([*systems, *rule_sets], job=job, **system_options)
    _reject_options((*_SYSTEM_OPTIONS, "layer", "retokenize"), "tags and spans")
    extractors, runs = options.pop("extractors") or None, options.pop("runs") or RUNS
    return corpus.compare(extractors, predictions=sources, runs=runs, **options, job=job)


def _reject_options(names: tuple[str, ...], kind: str) -> None:
    for parameter in click.get_current_context().command.params:
        if parameter.name in names and parameters.is_given(parameter.name):
            raise click.UsageError(f"{parameter.opts[0]} applies only to a comparison of {kind}")


def _print_comparison(comparison: Comparison) -> None:
    width = output.create_console().width
    sections = list(render_comparison_tables(comparison, width))
    if not isinstance(comparison, api.LabelComparison):
        for entry, *_ in comparison.systems.values():
            curve = plot_ranking_curve(entry.ranking, comparison.k, min(width, 70), 12)
            sections.append(Group(render_plain(entry.label, "bold"), curve))
    output.print_sections(*sections)
    output.print_signatures(*(entry.score.signature for entry in comparison.entries))


@define_corpus_command("diff")
@pass_question
@click.option(
    "--against",
    "baseline",
    metavar="BASELINE",
    help="A query or, without QUERY, another predictions or rules file.",
)
@click.option("--against-mode", type=create_choice(Mode), help="Default: the value of --mode.")
@parameters.system_options
@click.option(
    "--list", "change", type=create_choice(CHANGE_TYPES), help="List the cases of this change."
)
@parameters.context_option
@pass_destination("table")
@parameters.json_option
def diff_systems(
    corpus: Corpus, job: Job, question: Question, destination: Destination, **options: Any
) -> None:
    """Show the cases that a query or a system gains and loses against a baseline.

    \b
    Examples:
      kpquery diff staveni '.*[nt]í' --against '.*í'
      kpquery diff staveni '.*[nt]í' --against '.*í' --list tp-lost
      kpquery diff tesis 'suelo; riego' --mode phrase --extractor kea
      kpquery diff gold.conllu --predictions new.conllu --against old.conllu --gold upos
    """
    change, context, as_json = map(options.pop, ("change", "context", "as_json"))
    label_options = parameters.pop_label_options(options)
    system, baseline = _resolve_contrasted_systems(corpus, question, job, **options)
    contrast = corpus.contrast(
        system,
        baseline,
        **question.evaluation_options,
        **label_options,
        seed=options["seed"],
        job=job,
    )
    name = "system" if query_options.get_query(question) is None else "query"
    scores = {name: contrast.score, "against": contrast.pinned}
    output.print_notes(dict.fromkeys(contrast.score.scoring_notes + contrast.pinned.scoring_notes))
    if as_json:
        output.print_json(contrast.to_dict())
    elif not destination.is_screen:
        frame = contrast.cases(change).to_polars(context) if change else contrast.to_polars()
        destination.write_content(frame)
    elif change:
        output.print_concordance(api.LoadedCaseList(contrast.cases(change)), context, job)
    else:
        output.print_table(render_scores_table(scores))
        click.echo()
        output.print_table(render_change_table(contrast))
        output.print_signatures(contrast.score.signature, contrast.pinned.signature)


def _resolve_contrasted_systems(
    corpus: Corpus, question: Question, job: Job, baseline: str | None, **options: Any
) -> tuple[ResolvedSystem, ResolvedSystem]:
    """Return the system and its baseline. Without QUERY, `baseline` may name a file."""
    mode = options.pop("against_mode") or question.mode
    has_system = any(options[name] for name in ("predictions", "tagger", "rules"))
    if query_options.get_query(question) is None and baseline and has_system:
        spec = query_options.build_system_spec("QUERY", query=None, **options)
        system = corpus.resolve_system(spec, job)
        if baseline.lower().endswith(".toml"):
            return system, corpus.load_rules(baseline, job)
        if spec.rules:
            return system, corpus.compile_query(baseline, mode, question.strategy, job)
        return system, corpus.predictions(baseline, spec.k, layer=spec.layer, job=job)
    query_options.require_query(question)
    query = corpus.compile_query(question.query, question.mode, question.strategy, job)
    options |= {"query": baseline, "mode": mode, "strategy": question.strategy}
    return query, corpus.resolve_system(
        query_options.build_system_spec("--against", **options), job
    )

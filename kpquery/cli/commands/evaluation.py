"""Commands that score systems against gold."""

from contextlib import suppress
from typing import Any

import click
from click import option
lazy from rich.console import Group

from kpquery.cli import output, parameters, query_options
from kpquery.cli.commands.comparison import compare_systems, diff_systems
from kpquery.cli.destination import (
    DEFAULT_SCREEN_ROWS,
    Destination,
    file_options,
    pass_destination,
    top_option,
)
from kpquery.cli.parameters import create_choice, define_corpus_command, json_option
from kpquery.cli.query_options import pass_question
from kpquery.errors import KpqueryError
from kpquery.options import BETA_BY_METRIC, LABEL_TABLES, RUNS
lazy from kpquery import api
lazy from kpquery.api import Corpus, Intervals, Question, RuleScore, Score
lazy from kpquery.jobs import Job
lazy from kpquery.views.comparison import render_ranking_table
lazy from kpquery.views.formatting import render_plain
lazy from kpquery.views.labels import render_agreement, render_label_sections, render_named_table
lazy from kpquery.views.score import format_unit_title, render_confusion_matrix, render_measures
lazy from kpquery.views.suggestions import render_suggestions
lazy from kpquery.views.suite import render_check_results
lazy from kpquery.views.tables import TableRenderer, render_breakdown_table

_EXIT_CHECK_FAILED = 1


@define_corpus_command("eval")
@pass_question
@parameters.system_options
@option("--intervals", is_flag=True, help="Add 95% confidence intervals.")
@option("--by", metavar="KEY", help="Break the score down by label, document or a metadata field.")
@option(
    "--table", type=create_choice([*LABEL_TABLES, "rules"]), help="Print or export only this table."
)
@top_option
@pass_destination("table")
@json_option
@parameters.cluster_option
def evaluate_system(
    corpus: Corpus, job: Job, question: Question, destination: Destination, **options: Any
) -> None:
    """Score a query, an extractor, a tagger or any tool's output against gold.

    \b
    Examples:
      kpquery eval staveni '.*í'
      kpquery eval treebank.conllu '.*ly' --gold '[upos="ADV"]' --unit sentence
      kpquery eval treebank/ --rules adverbs.toml --gold '[upos="ADV"]' --split dev
      kpquery eval tesis --extractor kea -k 5 --by area
      kpquery eval tesis --predictions phrases.jsonl --json
      kpquery eval sentences --predictions sentences-spacy --gold upos
      kpquery eval gold.bio --predictions out.bio --strict-tags --table labels -o labels.csv
    """
    has_intervals, by, top, as_json = map(options.pop, ("intervals", "by", "top", "as_json"))
    if (table := options.pop("table")) and (by or as_json):
        raise click.UsageError("--table cannot be combined with --by or --json")
    score = query_options.score_system(corpus, question, job, **options)
    intervals = score.intervals(options["seed"], job) if has_intervals else None
    if as_json:
        result = score.to_dict() | ({} if intervals is None else {"intervals": intervals})
        if by is not None:
            result |= {"by": by, "rows": corpus.breakdown(score, by, job).to_dicts()}
        output.print_json(result)
    elif table == "rules" and isinstance(score, api.RuleScore) and not destination.is_screen:
        destination.write_content(score.rules)  # without the signs and markers of the screen
        output.print_message(score.signature)
    elif by is not None or table:
        renderer = (
            _render_label_table(score, table)
            if table
            else render_breakdown_table(corpus.breakdown(score, by, job), by)
        )
        destination.write_table(renderer, top)
        output.print_notes(score.scoring_notes)
        output.print_message(score.signature)
    elif destination.is_screen:
        _print_score(score, intervals, DEFAULT_SCREEN_ROWS if top is None else top)
    else:
        destination.write_content(api.build_score_frame(score, intervals))
        output.print_notes(score.scoring_notes)
    if question.query and not options["slice"]:  # the history has no column for a slice
        with suppress(KpqueryError):  # an unwritable workspace must not fail the evaluation
            corpus.record_history(question, score)


def _render_label_table(score: Score, name: str) -> TableRenderer:
    if name == "rules":
        if not isinstance(score, api.RuleScore):
            raise click.UsageError("--table rules requires --rules")
        return TableRenderer(score.build_rule_table())
    if not isinstance(score, api.LabelScore):
        raise click.UsageError("--table requires tags or spans, scored as tokens or spans")
    return render_named_table(score, name)


def _print_score(score: Score, intervals: Intervals | None, max_rows: int) -> None:
    title = render_plain(f"Counting {format_unit_title(score)}", "bold")
    measures, notes = (
        render_measures(score, intervals=intervals),
        map(render_plain, score.scoring_notes),
    )
    if api.is_system_output(score.system) and isinstance(score, api.LabelScore):
        summary = Group(title, measures, *filter(None, [render_agreement(score)]), *notes)
        output.print_sections(summary, *render_label_sections(score, max_rows))
    else:
        rankings = [render_ranking_table([("", score.ranking)])] if score.ranking else []
        matrix = Group(title, render_confusion_matrix(score))
        output.print_sections(matrix, Group(measures, *notes), *rankings)
    if api.is_rule_set(score.system) and isinstance(score, api.RuleScore):
        _print_rule_sections(score, max_rows)
    output.print_signatures(score.signature)


def _print_rule_sections(score: RuleScore, max_rows: int) -> None:
    click.echo()
    labels = render_label_sections(score, max_rows) if isinstance(score, api.LabelScore) else ()
    output.print_sections(TableRenderer(score.build_rule_table()), *labels)


@define_corpus_command("suggest")
@pass_question
@parameters.rules_option(help="Suggest new rules and exclusions for this rule set.")
@option("--apply", is_flag=True, help="Append the best rule, or all --steps, to the rule set.")
@parameters.integer_option(
    "--steps",
    type=click.IntRange(0, 1000),
    help="Apply N edits in turn. Default: list the best.",
)
@option("--favour", type=create_choice(BETA_BY_METRIC), default="f1", show_default=True)
@option(
    "--attribute",
    "attributes",
    metavar="NAME",
    multiple=True,
    help="Attributes for edits. Default: word, and those of the query that the gold does not use.",
)
@parameters.seed_option()
@pass_destination("table")
@json_option
def suggest_edits(
    corpus: Corpus, job: Job, question: Question, destination: Destination, **options: Any
) -> None:
    """Suggest edits that improve a query, and score each on held-out text.

    \b
    Examples:
      kpquery suggest staveni '.*í'
      kpquery suggest treebank.conllu '.*ly' --gold '[upos="ADV"]' --steps 10
    """
    as_json, rules, should_apply = map(options.pop, ("as_json", "rules", "apply"))
    if rules is None and should_apply:
        raise click.UsageError("--apply requires --rules")
    score = query_options.score_question(corpus, question, job, rules)
    suggestions = corpus.suggest(score, **options, job=job)
    if should_apply and isinstance(suggestions, api.RuleSuggestions) and suggestions.steps:
        suggestions.file.save(protected_paths=corpus.protected_paths)
        output.print_message(f"Updated {rules}")
    if as_json:
        output.print_json(suggestions.to_dict())
    elif destination.is_screen:
        output.print_lines(*render_suggestions(suggestions))
        if suggestions.is_cumulative and rules is None:
            output.print_lines("", render_plain(suggestions.query, "bold"))
        output.print_signatures(suggestions.signature)
    else:
        destination.write_content(suggestions.to_polars())


@define_corpus_command("report")
@pass_question
@parameters.system_options
@option("--compare", is_flag=True, help="Report a comparison of the extractors.")
@option("--by", metavar="FIELD", help="With --compare: group by this metadata field.")
@file_options
def write_report(corpus: Corpus, job: Job, question: Question, **options: Any) -> None:
    """Write a score, or a comparison of extractors, as a self-contained HTML page.

    \b
    Examples:
      kpquery report staveni '.*í' -o score.html
      kpquery report tesis --compare --by area -o extractors.html
    """
    is_comparison, by, path, force = map(options.pop, ("compare", "by", "path", "force"))
    if is_comparison and question != Question(where=question.where):
        raise click.UsageError("--compare takes no query, gold or unit")
    if by and not is_comparison:
        raise click.UsageError("--by requires --compare")
    if is_comparison:
        names = ("rules", "tagger", "layer", "retokenize")
        if any([*parameters.pop_label_options(options).values(), *map(options.pop, names)]):
            raise click.UsageError("to report on several systems, run compare with -o FILE.html")
        extractor, model, run = map(options.pop, ("extractor", "model", "run"))
        options["predictions"] = [options["predictions"]] if options["predictions"] else []
        options["where"] = question.where
        options["models"] = [model] if model else []
        options["runs"] = [run] if parameters.is_given("run") else RUNS
        comparison = corpus.compare([extractor] if extractor else None, by=by, **options, job=job)
        page = corpus.report(comparison, job)
    else:
        page = corpus.report(query_options.score_system(corpus, question, job, **options), job)
    Destination(corpus, "html", path, force).write_content(page)


@click.command("check")
@click.argument("suite")
@json_option
def check_suite(suite: str, as_json: bool) -> None:
    """Run a regression suite. The exit code is 1 if a check fails its threshold.

    \b
    Example:
      kpquery check examples/suite.toml
    """
    with output.track_progress() as job:
        results = api.check(suite, job)
    passed = all(result.passed for result in results)
    if as_json:
        output.print_json({"passed": passed, "checks": [result.to_dict() for result in results]})
    else:
        output.print_lines(*render_check_results(results))
    click.get_current_context().exit(0 if passed else _EXIT_CHECK_FAILED)


COMMANDS = (
    evaluate_system,
    compare_systems,
    suggest_edits,
    diff_systems,
    write_report,
    check_suite,
)

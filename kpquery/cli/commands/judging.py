"""Commands that collect human judgements."""

import sys
from collections.abc import Callable
from typing import Any

import click
from click import option
lazy from rich.console import Group

from kpquery.cli import output, parameters
from kpquery.cli.parameters import define_corpus_command, integer_option
from kpquery.errors import KpqueryError
from kpquery.options import DEFAULT_SEED
lazy from kpquery import api
lazy from kpquery.api import (
    Corpus,
    ImportSummary,
    Judging,
    Query,
    SentenceSample,
    Study,
    apply_node_option,
)
lazy from kpquery.jobs import Job
lazy from kpquery.tui.judging.app import judge_sample, rate_study
lazy from kpquery.util.strings import format_count
lazy from kpquery.views import judging as views

_sheet_options = parameters.combine_decorators(
    option("--judge", metavar="NAME", default="", help="The name of the judge."),
    option("--export", metavar="FILE", help="Write a sheet: .csv, .tsv or .xlsx."),
    option("--import", "imports", metavar="FILE", multiple=True, help="Read a sheet; repeatable."),
    option("--replace", is_flag=True, help="Let imported verdicts overwrite stored ones."),
    option("--report", is_flag=True, help="Print the report without opening the judging UI."),
    parameters.json_option,
)


@define_corpus_command("judge")
@click.argument("query", required=False)
@option("--sentences", is_flag=True, help="Annotate random sentences, to estimate recall.")
@integer_option("--sample", help="Sample size. Default: 50 in a sheet, else open-ended.")
@parameters.seed_option(default=None, help=f"Default: the last sample's seed, else {DEFAULT_SEED}.")
@option(
    "--margin",
    type=click.FloatRange(0.001, 0.5),
    metavar="FRACTION",
    default=0.05,
    help="The target half-width of the confidence interval. Default: 0.05.",
)
@_sheet_options
@parameters.matching_options
def judge_query(corpus: Corpus, job: Job, sentences: bool, margin: float, **options: Any) -> None:
    """Estimate a query's precision or recall by judging a random sample.

    In a sheet of hits, enter y, n or ? under `verdict`. In a sheet of sentences, put [brackets]
    around each case, or enter n if there is none.

    \b
    Examples:
      kpquery judge staveni '.*í' --target 'paradigm stavení'
      kpquery judge staveni '.*í' --sample 50 --export sheet.csv
      kpquery judge staveni '.*í' --import sheet.csv --json
      kpquery judge staveni --sentences
    """
    if options["query"] is None and not sentences:
        raise click.UsageError("give QUERY or --sentences")
    if sentences and options["where"]:
        raise click.UsageError("--sentences samples the whole corpus; give --where to eval instead")
    judging, query = Judging(corpus), None
    if options["query"] is not None:
        text = apply_node_option(options["query"], options["mode"], options["node"])
        query = corpus.compile_query(text, options["mode"], options["strategy"], job)
    sampling = {"size": options["sample"], "seed": options["seed"], "judge": options["judge"]}
    sample = (
        judging.hits(query, where=options["where"], **sampling, job=job)
        if query and not sentences
        else judging.sentences(query, **sampling)
    )
    if paths := options["imports"]:
        _run_import(lambda: sample.import_sheets(paths, replace=options["replace"]))
    if path := options["export"]:
        _print_export_summary(sample.export_sheet(path), path)
    if _is_interactive(options):
        sample = judge_sample(judging, sample, query, margin)
    if not (sample.target or sample.has_verdicts) and (targets := judging.targets):
        output.print_message(f"--target opens the verdicts of a named target: {', '.join(targets)}")
    if isinstance(sample, SentenceSample):
        _print_sentence_report(corpus, sample, query, options["as_json"], job)
    elif options["as_json"]:
        output.print_json(sample.to_dict(margin))
    else:
        output.print_sections(views.render_hit_report(sample, margin))
        output.print_signatures(sample.signature)


@define_corpus_command("rate")
@parameters.comparison_options
@integer_option("--documents", help="Sample N documents. Default: all.")
@option("--study", metavar="NAME", help="Resume the study NAME, as shown in its report.")
@_sheet_options
def rate_keyphrases(corpus: Corpus, job: Job, judge: str, **options: Any) -> None:
    """Run a blind rating study of extracted phrases, and report the acceptance rates.

    --extractor, --model, --predictions and --run are repeatable, and define a study; without
    them, the latest study is resumed. The default runs are sequential and blocks for one
    extractor, and parallel for several. In a sheet, enter y or n under `verdict` for every phrase.

    \b
    Examples:
      kpquery rate tesis --extractor kea --judge first
      kpquery rate tesis --judge second --export second.xlsx
      kpquery rate tesis --import second.xlsx
      kpquery rate tesis
    """
    judging = Judging(corpus)
    study = _resolve_study(judging, options, job)
    if paths := options["imports"]:
        _run_import(lambda: study.import_sheets(paths, judge, replace=options["replace"]))
    if path := options["export"]:
        _print_export_summary(study.export_sheet(path, judge), path)
    if judge and _is_interactive(options):
        rate_study(study, judge := study.resolve_judge(judge))
        if study.find_next_unfinished(judge) is not None:  # interim results would unblind the judge
            output.print_message("Ratings saved. Run the same command to resume.")
            return
    if options["as_json"]:
        output.print_json(study.to_dict())
        return
    output.print_sections(views.render_rating_report(study))
    output.print_signatures(study.signature, *study.design.signatures.values())
    if other_names := [name for name in judging.study_names if name != study.name]:
        output.print_message(f"--study opens the other studies: {', '.join(other_names)}")
    if not study.judges and not options["export"]:
        output.print_message("To begin, give --judge NAME in a terminal, or --export FILE")


@define_corpus_command("corrections")
@parameters.gold_option
@integer_option("--withdraw", multiple=True, help="Withdraw correction number N; repeatable.")
@option("--export", metavar="FILE", help="Write the corrected corpus: .bio or .jsonl.")
@parameters.json_option
def list_corrections(corpus: Corpus, job: Job, gold: str | None, **options: Any) -> None:
    """List the gold corrections, or export the corrected corpus.

    \b
    Examples:
      kpquery corrections staveni
      kpquery corrections staveni --export corrected.bio
    """
    judging = Judging(corpus)
    if numbers := options["withdraw"]:
        judging.corrections.withdraw_records(*numbers)
    if path := options["export"]:
        judging.export_gold(path, gold, job)
        output.print_message(f"Wrote {path}")
    corrections = judging.corrections.list_records(gold)
    if options["as_json"]:
        output.print_json([correction.to_dict() for correction in corrections])
    else:
        output.print_sections(views.render_correction_table(corrections))


def _is_interactive(options: dict[str, Any]) -> bool:
    is_batch = any(options[name] for name in ("imports", "export", "as_json", "report"))
    return not is_batch and sys.stdin.isatty() and sys.stdout.isatty()


def _run_import(import_sheets: Callable[[], ImportSummary]) -> None:
    try:
        output.print_message(views.format_import_summary(import_sheets()))
    except api.SheetError as error:
        for line in error.messages:
            output.print_message(line)
        raise KpqueryError("nothing was imported, because the rows above are invalid") from None


def _print_export_summary(line_count: int, path: str) -> None:
    summary = f"Wrote {format_count(line_count, 'line')} to {path}"
    output.print_message(f"{summary}; fill in `verdict`, then --import it")


def _print_sentence_report(
    corpus: Corpus, sample: SentenceSample, query: Query | None, as_json: bool, job: Job
) -> None:
    if (
        not sample.has_verdicts
        and (default := corpus.gold_resolver.load_sentence_sample(api.JUDGED)).counted_sentences
    ):
        sample = default  # `eval --gold judged` also falls back to this sample
    score = None
    if query and sample.counted_sentences:
        score = corpus.evaluate(query, sample.gold_name, job=job)
    output.print_notes(score.scoring_notes if score else [])
    if as_json:
        intervals = score.intervals() if score else {}
        interval_fields = {f"{name}_interval": bounds for name, bounds in intervals.items()}
        output.print_json(sample.to_dict() | (score.to_dict() if score else {}) | interval_fields)
        return
    lines = [views.render_scope(sample), *views.render_sentence_progress(sample)]
    lines += views.render_judged_measures(score) if score else []
    output.print_sections(Group(*lines, *views.render_stale_verdicts(sample)))
    if score:
        output.print_signatures(score.signature)


def _resolve_study(judging: Judging[Corpus], options: dict[str, Any], job: Job) -> Study:
    """Resume the named, imported or latest study, unless `options` defines a new one."""
    names = ("extractors", "models", "predictions", "runs", "workers", "k", "folds", "seed")
    defines_study = any(map(parameters.is_given, (*names, "documents")))
    if options["study"] and defines_study:
        raise click.UsageError("--study cannot be combined with options that define a new study")
    if not defines_study:
        stored_names = judging.study_names
        study_name = options["study"] or judging.read_study_name(options["imports"])
        if study_name in stored_names or options["study"] or (stored_names and not study_name):
            return judging.load_study(study_name or stored_names[0])
    extractions = judging.extractions(**{name: options[name] for name in names}, job=job)
    return judging.study_of(extractions, documents=options["documents"], seed=options["seed"])


COMMANDS = (judge_query, rate_keyphrases, list_corrections)

"""Commands that list and count concordance lines."""

from typing import Any

import click
from click import IntRange, option

from kpquery.cli import output, parameters
from kpquery.cli.destination import Destination, pass_destination, top_option
from kpquery.cli.parameters import create_choice, define_corpus_command, integer_option
from kpquery.cli.query_options import (
    get_query,
    load_rules,
    pass_question,
    require_query,
    score_question,
)
from kpquery.options import ASSOCIATION_MEASURES, DEFAULT_MIN_COUNT, DEFAULT_WINDOW, SORT_KEYS, Cell
lazy from kpquery import api
lazy from kpquery.api import CaseList, ConcordanceFilter, Corpus, Lines, Question
lazy from kpquery.jobs import Job
lazy from kpquery.util.arrays import BoolArray
lazy from kpquery.views.concordance import render_context
lazy from kpquery.views.tables import render_collocation_table, render_frequency_table

_filter_options = parameters.combine_decorators(
    pass_question,
    parameters.output_options,
    option("--cell", type=create_choice(Cell), help="Use a confusion matrix cell, not the hits."),
    option("--only", metavar="KEY=VALUE", multiple=True, help="Such as ending:2=jí or left=v."),
    option("--near", metavar="WORD", help="Keep lines with WORD in the collocation window."),
    option(
        "--window",
        type=(IntRange(0, 1000), IntRange(0, 1000)),
        metavar="LEFT RIGHT",
        default=(DEFAULT_WINDOW, DEFAULT_WINDOW),
        help=f"The collocation window in tokens. Default: {DEFAULT_WINDOW} {DEFAULT_WINDOW}.",
    ),
    option("--attribute", metavar="NAME", default="word", help="The attribute of collocates."),
)


@define_corpus_command("search")
@_filter_options
@integer_option("--sample", type=IntRange(1), help="Draw a random sample of N lines.")
@parameters.seed_option()
@option("--sort", metavar="BY", help=f"{', '.join(SORT_KEYS)}; or with an attribute: left:lemma.")
@integer_option("--line", help="Show only line N, with all attributes.")
@parameters.context_option
@pass_destination("kwic", "count")
@parameters.cluster_option
def search_corpus(
    corpus: Corpus, job: Job, question: Question, destination: Destination, **options: Any
) -> None:
    """List the hits of a query, or the cases of one confusion matrix cell.

    \b
    Examples:
      kpquery search staveni '.*ím'
      kpquery search staveni '.*í' --cell fp --sort ending
      kpquery search staveni '"v" [lemma=".*í"]' --format csv > hits.csv
      kpquery search sentences '[upos="VERB" & pred_upos="NOUN"]' --predictions sentences-spacy
      kpquery search tesis 'suelo; agua de riego' --mode phrase --format count
      kpquery search sentences 'pattern { V -[obj]-> O }' --node O
    """
    cell, line_number, context = map(options.pop, ("cell", "line", "context"))
    rules = options["rules"]
    cases, document_mask = _list_cases(corpus, question, cell, job, options)
    line_filter = _build_filter(**options)
    if line_filter or line_number is not None:
        lines = line_filter.apply_to(Lines.from_cases(cases.load_all(job), document_mask))
        cases = api.LoadedCaseList(lines)
    if line_number is not None:
        output.print_sections(*render_context(lines.context(line_number - 1), "green"))
    elif not destination.is_screen:
        destination.write_content(cases.iter_frames(job, context))
    elif destination.format == "count":
        click.echo(len(cases))
    else:
        output.print_concordance(cases, context, job)
    mode = question.mode or api.detect_mode(question.query)
    provenance = [f"mode {mode}", f"strategy {question.strategy}", f"language {corpus.language}"]
    if (source := cases.tree_source) and not cell:  # a strategy has no effect on single words
        provenance[1] = f"node {source.matcher.node or '(none)'}"
    if rules:
        provenance[:2] = [f"rules {rules}"]
    if question.where:
        provenance.append(f"where {question.where}")
    summary = ", ".join([*provenance, *line_filter.describe_steps()])
    summary += f"; {cell.upper() if cell else 'hits'}: {len(cases):,}"
    if source and not cell:
        match_count = lines.match_count if line_filter else source.count_all_matches(job)
        summary += f"; matches: {match_count:,}"
    output.print_message(summary)


@define_corpus_command("frequencies")
@_filter_options
@option(
    "--by",
    metavar="KEY",
    default="word",
    show_default=True,
    help="An attribute, ending:N, beginning:N, left, right, label, document, a field, "
    "or a tree query's clustering key.",
)
@top_option
@pass_destination("table")
def count_frequencies(
    corpus: Corpus, destination: Destination, by: str, top: int | None, **options: Any
) -> None:
    """Print a frequency distribution of a query's hits, or of one cell's cases.

    \b
    Examples:
      kpquery frequencies staveni '.*í' --cell fp --by ending:2
      kpquery frequencies tesis 'agua' --by area --format csv
    """
    lines = _load_lines(corpus, **options)
    destination.write_table(render_frequency_table(lines.frequencies(by), by), top)


@define_corpus_command("collocations")
@_filter_options
@option(
    "--measure",
    type=create_choice(ASSOCIATION_MEASURES),
    default=ASSOCIATION_MEASURES[0],
    help=f"The association measure. Default: {ASSOCIATION_MEASURES[0]}.",
)
@integer_option(
    "--least", type=IntRange(1), default=DEFAULT_MIN_COUNT, help="Minimum co-occurrence count."
)
@top_option
@pass_destination("table")
def rank_collocates(
    corpus: Corpus, job: Job, destination: Destination, top: int | None, **options: Any
) -> None:
    """Rank the collocates of a query's hits, or of one cell's cases.

    \b
    Examples:
      kpquery collocations tesis 'agua' --window 3 3 --attribute stem
      kpquery collocations staveni '.*í' --cell tp --window 1 0 --measure loglikelihood
    """
    measure, min_count = options.pop("measure"), options.pop("least")
    (left, right), attribute = options["window"], options["attribute"]
    window = api.CollocationWindow(left, right, attribute)
    lines = _load_lines(corpus, job, **options)
    frame = lines.collocations(measure, left, right, attribute, min_count, job)
    destination.write_table(render_collocation_table(frame, measure, window, min_count), top)


def _build_filter(
    only: tuple[str, ...], window: tuple[int, int], attribute: str, **options: Any
) -> ConcordanceFilter:
    if invalid := [condition for condition in only if "=" not in condition]:
        raise click.UsageError(f"--only takes KEY=VALUE, such as ending:2=jí; got {invalid[0]!r}")
    # A clustering key in braces may contain `=`.
    parts = (text.rsplit("=", 1) if text[0] == "{" else text.split("=", 1) for text in only)
    pairs = tuple((key, value) for key, value in parts)
    return ConcordanceFilter(pairs, window=api.CollocationWindow(*window, attribute), **options)


def _list_cases(
    corpus: Corpus, question: Question, cell: str | None, job: Job, options: dict[str, Any]
) -> tuple[CaseList, BoolArray]:
    """Return the cases of `cell`, or else the hits, and the mask of the searched documents.

    The values of `parameters.output_options` are removed from `options`.
    """
    label_options, rules = parameters.pop_label_options(options), options.pop("rules")
    settings = {n: options.pop(n) for n in ("predictions", "tagger", "layer", "retokenize")}
    if any(settings.values()):
        system = corpus.resolve_system(api.SystemSpec(**settings), job)
        is_scored = cell and get_query(question) is None and rules is None
        if api.is_system_output(system) or not is_scored:
            corpus = corpus.with_predictions(system)
        if cell and is_scored:
            score = corpus.evaluate(system, **question.evaluation_options, **label_options, job=job)
            output.print_notes(score.scoring_notes)
            return score.list_cases(cell), score.judged_documents
    if cell:
        score = score_question(corpus, question, job, rules, **label_options)
        return score.list_cases(cell), score.judged_documents
    if rules is None:
        require_query(question)
    for name in filter(parameters.is_given, ("gold", *label_options)):
        raise click.UsageError(f"--{name.replace('_', '-')} requires --cell tp, fp, fn or tn")
    if rules is not None:
        lines = corpus.search(load_rules(corpus, question, rules, job), where=question.where)
        return api.LoadedCaseList(lines), lines.document_mask
    hits = corpus.list_hits(question, job)
    output.print_notes(hits.tree_source.matcher.notes if hits.tree_source else ())
    return hits, corpus.select_documents(question.where, job)


def _load_lines(
    corpus: Corpus, job: Job, question: Question, cell: str | None, **options: Any
) -> Lines:
    cases, document_mask = _list_cases(corpus, question, cell, job, options)
    return _build_filter(**options).apply_to(Lines.from_cases(cases.load_all(job), document_mask))


COMMANDS = (search_corpus, count_frequencies, rank_collocates)

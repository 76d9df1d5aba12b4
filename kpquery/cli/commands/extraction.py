"""Commands that train, run and explain keyphrase extractors."""

from typing import Any

import click

from kpquery.cli import output, parameters
from kpquery.cli.destination import Destination, pass_destination
from kpquery.cli.parameters import define_corpus_command
from kpquery.options import DEFAULT_EXTRACTOR
lazy from kpquery.api import Corpus, ExtractionOutcomes, check_output_path, find_document_index
lazy from kpquery.jobs import Job
lazy from kpquery.views import phrases


@define_corpus_command("train")
@parameters.extractor_option(default=DEFAULT_EXTRACTOR, show_default=True)
@click.option("-o", "--output", "path", metavar="MODEL", required=True, help="The file to write.")
@click.option("--force", is_flag=True, help="Overwrite MODEL if it exists.")
@parameters.where_option
def train_extractor(
    corpus: Corpus, job: Job, extractor: str, path: str, force: bool, where: str | None
) -> None:
    """Train an extractor on the documents that have gold keyphrases.

    \b
    Example:
      kpquery train tesis --extractor kea -o tesis.model
    """
    check_output_path(path, corpus.protected_paths)  # fail before training
    model = corpus.train(extractor, job, where=where)
    model.save(path, overwrite=force)
    summary = f"{model.document_count:,} documents in language {corpus.language}"
    output.print_message(f"Trained {extractor} on {summary}; wrote {path}")


@define_corpus_command("extract")
@parameters.extraction_options
@pass_destination("table")
@parameters.cluster_option
def extract_keyphrases(corpus: Corpus, destination: Destination, **options: Any) -> None:
    """Extract each document's keyphrases. The default extractor is the pretrained ranker.

    \b
    Examples:
      kpquery extract tesis -k 5
      kpquery extract papers/ --model tesis.model -o phrases.jsonl
    """
    extraction = corpus.extract(**options)
    if destination.is_screen:
        for line in phrases.format_extraction(extraction):
            click.echo(line)
    elif (destination.path or destination.format).lower().endswith("jsonl"):
        destination.write_content(extraction.iter_record_frames())
    else:
        destination.write_content(extraction.to_polars())
    provenance = f"{extraction.name}, {extraction.run}, language {corpus.language}"
    output.print_message(f"{provenance}: {extraction.seconds:.2f} s")


@define_corpus_command("explain")
@click.option("--document", metavar="ID", help="Show one document, with features and occurrences.")
@parameters.extraction_options
@parameters.where_option
@parameters.json_option
def explain_extraction(
    corpus: Corpus, job: Job, document: str | None, as_json: bool, **options: Any
) -> None:
    """Classify each extracted phrase, and give the cause of each false negative.

    \b
    Examples:
      kpquery explain tesis --extractor kea
      kpquery explain papers/ --document 18625 --json
    """
    ids = corpus.store.documents.table["id"]
    mask = corpus.select_documents(where := options.pop("where"), job)
    indices = (
        mask.nonzero()[0].tolist()
        if document is None
        else [find_document_index(corpus.store, document)]
    )
    if not mask[indices].all():
        raise click.UsageError(f"the document {document} is not in the subcorpus {where}")
    extraction = corpus.extract(**options, job=job)
    score = corpus.evaluate(extraction, where=where, job=job) if corpus.has_keyphrases else None
    output.print_notes(score.scoring_notes if score else [])
    outcomes = ExtractionOutcomes(extraction, score)
    results = outcomes.explain_documents(indices, job)
    if as_json:
        output.print_json([{"id": ids[result.document]} | result.to_dict() for result in results])
    elif document is None:
        for result in results:
            output.print_lines(*phrases.render_document_summary(ids[result.document], result))
    else:
        width = output.create_console().width
        output.print_sections(*phrases.render_document_details(outcomes, results[0], width))


COMMANDS = (train_extractor, extract_keyphrases, explain_extraction)

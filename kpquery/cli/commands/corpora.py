"""Commands that describe and download corpora."""

import click

from kpquery.cli import output, parameters
lazy from kpquery.api import Corpus, downloads
lazy from kpquery.jobs import Job
lazy from kpquery.views.info import render_catalogue, render_corpus_info


@parameters.define_corpus_command("info")
@parameters.json_option
def describe_corpus(corpus: Corpus, job: Job, as_json: bool) -> None:
    """Show a corpus's format, size, attributes, structures and annotation layers.

    \b
    Example:
      kpquery info staveni
    """
    if as_json:
        output.print_json(corpus.info())
    else:
        output.print_sections(render_corpus_info(corpus.info()))


@click.command("get")
@click.argument("name", required=False)
def download_corpus(name: str | None) -> None:
    """List the public corpora, or download NAME so that it can be opened by name.

    \b
    Examples:
      kpquery get
      kpquery get UD_Czech-PUD
    """
    if name is None:
        catalogue = downloads.load_catalogue()
        output.print_sections(render_catalogue(catalogue, downloads.list_downloaded()))
        return
    entry = downloads.get_entry(name)
    attribution = f"By {entry.credit}. Licence: {entry.licence}."
    output.print_message(f"{entry.name}: {entry.description}. {attribution}")
    with output.track_progress() as job:
        click.echo(downloads.download_corpus(entry, job))
    output.print_message(f"Checksums verified. Open the corpus with: kpquery {entry.name}")


COMMANDS = (describe_corpus, download_corpus)

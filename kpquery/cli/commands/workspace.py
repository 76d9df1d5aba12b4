"""Commands for the query history and the saved queries."""

from dataclasses import asdict
from typing import Any

import click

from kpquery.cli import output, parameters, query_options
from kpquery.cli.destination import Destination, pass_destination, top_option
lazy from kpquery.api import Corpus, Question, SavedQueries
lazy from kpquery.views.formatting import render_plain
lazy from kpquery.views.history import plot_history, render_history_table, render_saved_query_table


@parameters.define_corpus_command("history")
@click.option("--search", metavar="TEXT", default="", help="List only queries that contain TEXT.")
@click.option("--plot", is_flag=True, help="Plot the scores that share the latest gold and unit.")
@click.option("--clear", is_flag=True, help="Delete this corpus's history.")
@top_option
@pass_destination("table")
def list_history(
    corpus: Corpus, destination: Destination, search: str, top: int | None, **options: Any
) -> None:
    """List the queries that were scored on a corpus, in the UI or by `eval`.

    \b
    Example:
      kpquery history staveni --plot
    """
    if options["clear"]:
        if search:
            raise click.UsageError("--clear deletes the whole history; it takes no --search")
        corpus.history.delete_entries()
    elif not destination.is_screen:
        frame = corpus.history.to_polars(search)
        destination.write_content(frame.head(top) if top else frame)
    else:
        entries = corpus.history.list_entries(search)
        destination.write_table(render_history_table(entries), top)
        latest = next((entry.question for entry in entries if entry.confusion), None)
        if options["plot"] and latest:
            width = min(output.create_console().width, 70)
            output.print_sections("", plot_history(entries, latest, width, 18))


@click.command("save")
@click.argument("name")
@query_options.pass_question
@click.option("--force", is_flag=True, help="Overwrite the saved query NAME if it exists.")
def save_query(name: str, question: Question, force: bool) -> None:
    """Save a query with its gold and options, for `--saved NAME`, suites and the UI.

    \b
    Example:
      kpquery save adverbs '.*ly' --gold '[upos="ADV"]'
    """
    query_options.require_query(question)
    SavedQueries().save(name, question, overwrite=force)
    output.print_message(f"Saved {name}")


@click.command("saved")
@click.option("--delete", metavar="NAME", help="Delete the saved query NAME.")
@parameters.json_option
def list_saved_queries(delete: str | None, as_json: bool) -> None:
    """List the saved queries.

    \b
    Example:
      kpquery saved --json
    """
    if delete is not None:
        SavedQueries().delete(delete)
    elif as_json:
        output.print_json({name: asdict(query) for name, query in SavedQueries().all().items()})
    else:
        for label in render_saved_query_table(SavedQueries().all()).frame.to_series():
            output.print_lines(render_plain(label))


COMMANDS = (list_history, save_query, list_saved_queries)

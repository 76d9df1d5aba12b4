"""The options that send a result to the screen, to standard output as data, or to a file."""

import sys
from functools import wraps
from typing import Any

import click

from kpquery.cli import output
from kpquery.cli.parameters import Callback, Decorator, combine_decorators, create_choice
from kpquery.errors import KpqueryError
lazy from kpquery.api import Corpus, Exportable, iterate_frames, write_tables
lazy from kpquery.views.tables import TableRenderer

_TABLE_FORMATS = ("csv", "tsv", "jsonl", "xlsx")
DEFAULT_SCREEN_ROWS = 20

_TOP_HELP = "Row limit; 0 for none. Default: 20 on screen."
top_option = click.option("--top", type=click.IntRange(0), metavar="N", help=_TOP_HELP)
file_options = combine_decorators(
    click.option("-o", "--output", "path", metavar="FILE", help="The suffix sets the format."),
    click.option("--force", is_flag=True, help="Overwrite FILE if it exists."),
)


class Destination:
    # Not a dataclass, which would resolve the lazy `Corpus` annotation at import time.
    def __init__(self, corpus: Corpus, format: str, path: str | None, force: bool) -> None:
        self.corpus, self.format, self.path, self.force = corpus, format, path, force
        self.is_screen = path is None and format not in _TABLE_FORMATS

    def write_content(self, content: Exportable) -> None:
        if self.path is not None:
            if self.format in _TABLE_FORMATS and not self.path.lower().endswith(self.format):
                raise click.UsageError(f"--output must end in .{self.format}, to match --format")
            self.corpus.export(content, self.path, overwrite=self.force)
            output.print_message(f"Wrote {self.path}")
        elif isinstance(content, str):
            click.echo(content, nl=False)
        elif self.format == "xlsx" and sys.stdout.isatty():
            raise KpqueryError("cannot write --format xlsx to a terminal; give -o FILE.xlsx")
        else:
            write_tables(iterate_frames(content), sys.stdout.buffer, self.format)
            sys.stdout.flush()  # a write error must precede any summary on standard error

    def write_table(self, table: TableRenderer, top: int | None) -> None:
        """Print or write the first `top` rows of `table`; 0 means all."""
        if self.is_screen:
            output.print_table(table, DEFAULT_SCREEN_ROWS if top is None else top)
        else:
            self.write_content(table.frame.head(top) if top else table.frame)


def pass_destination(*screen_formats: str) -> Decorator:
    """Add --format, --output and --force, and pass them to the callback as `destination`."""

    def wrap_callback(callback: Callback) -> Callback:
        @wraps(callback)
        def invoke_callback(corpus: Corpus, **options: Any) -> None:
            destination = Destination(corpus, *map(options.pop, ("format", "path", "force")))
            if options.get("as_json") and not destination.is_screen:
                raise click.UsageError("--json cannot be combined with --format or --output")
            callback(corpus, destination=destination, **options)

        return invoke_callback

    choice = create_choice([*screen_formats, *_TABLE_FORMATS])
    format_option = click.option(
        "--format", type=choice, default=screen_formats[0], show_default=True
    )
    return combine_decorators(format_option, file_options, wrap_callback)

"""Printing: results to standard output, progress and messages to standard error."""

import json
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import click
lazy from rich.console import Console, RenderableType
lazy from rich.progress import Progress
lazy from rich.segment import Segments

lazy from kpquery.api import CaseList, escape_json_controls
lazy from kpquery.jobs import Job
lazy from kpquery.util.strings import escape_controls
lazy from kpquery.views.concordance import build_concordance_lines, encode_tab_separated
lazy from kpquery.views.tables import TableRenderer

_PROGRESS_DELAY_SECONDS = 0.3
_PIPE_WIDTH = 160
_PIPE_TABLE_WIDTH = 120


@contextmanager
def track_progress() -> Iterator[Job]:
    """Yield a job that draws a progress bar after a delay, if standard error is a terminal."""
    deadline = time.monotonic() + _PROGRESS_DELAY_SECONDS
    bar: Progress | None = None

    def update_bar(stage: str, fraction: float) -> None:
        nonlocal bar
        if bar and fraction >= 1:
            bar.stop()
            bar = None
        elif bar:
            bar.update(bar.task_ids[0], description=stage, completed=fraction)
        elif fraction < 1 and time.monotonic() > deadline:
            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(stage, total=1)
            bar.start()

    job = Job(update_bar if sys.stderr.isatty() else None)
    try:
        yield job
    finally:
        job.cancel()  # worker threads keep running after Ctrl-C
        update_bar("", 1)


def create_console() -> Console:
    width = None if sys.stdout.isatty() else shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns
    return Console(width=width, markup=False, highlight=False, emoji=False)


def print_sections(*sections: RenderableType) -> None:
    """Print `sections`, separated by blank lines."""
    console = create_console()
    for index, section in enumerate(sections):
        if index:
            console.line()
        console.print(section)


def print_lines(*lines: RenderableType, style: str | None = None) -> None:
    """Print `lines` without wrapping, so that they can be copied."""
    create_console().print(*lines, sep="\n", style=style, soft_wrap=True)


def print_signatures(*signatures: str) -> None:
    print_lines("", *signatures, style="dim")


def print_table(table: TableRenderer, max_rows: int | None = None) -> None:
    console = create_console()
    width = console.width if sys.stdout.isatty() else _PIPE_TABLE_WIDTH
    for line in table.render_lines(width, max_rows):
        console.print(line, soft_wrap=True)


def print_concordance(cases: CaseList, context: int, job: Job) -> None:
    """Print `cases` with `context` tokens on each side: aligned in a terminal, else as TSV."""
    if not sys.stdout.isatty():
        for frame in cases.iter_frames(job, context):
            click.echo(encode_tab_separated(frame), nl=False)
        return
    width = (console := create_console()).width
    for batch in cases.iter_batches(job, 1000):
        lines = build_concordance_lines(batch, context)
        texts = (line.render_text(width, "green", width // 8) for line in lines)
        # The lines already fit, so this skips Rich's wrapping, which takes most of the time.
        segments = chain.from_iterable(text.render(console, end="\n") for text in texts)
        console.print(Segments(segments), crop=False)


def print_json(value: Any) -> None:
    click.echo(escape_json_controls(json.dumps(value, ensure_ascii=False, indent=2)))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_message(f"note: {note}")


def print_message(message: str) -> None:
    click.echo(escape_controls(message), err=True)

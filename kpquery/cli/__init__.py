"""The command line. The library is imported lazily, so that `--help` does not load it."""

import atexit
import gc
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any
lazy from difflib import get_close_matches

import click
lazy from rich.cells import cell_len

from kpquery.cli.commands import (
    concordance,
    corpora,
    evaluation,
    extraction,
    judging,
    tagging,
    ui,
    workspace,
)
from kpquery.errors import AlreadyExistsError, KpqueryError, QueryError
from kpquery.util.version import __version__
lazy from kpquery.util.strings import escape_controls

_EXIT_INVALID_INPUT = 2
_EXIT_INTERRUPTED = 130
_GC_THRESHOLD = 50_000
_COMMAND_MODULES = (concordance, corpora, evaluation, extraction, judging, tagging, ui, workspace)


class _CommandGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Default to the `ui` command if `args` does not start with a command name."""
        known_names = {*self.commands, *ctx.help_option_names, "--version"}
        is_command = args and (args[0] in known_names or self._is_misspelled_command(args[0]))
        return super().parse_args(ctx, args if is_command else ["ui", *args])

    def _is_misspelled_command(self, name: str) -> bool:
        return bool(get_close_matches(name, self.commands, cutoff=0.75)) and not Path(name).exists()

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command:
            context = click.Context(command, ctx, name, resilient_parsing=True)
            _, _, parameters = command.make_parser(context).parse_args(list(arguments))
            _reject_repeated_options(parameters, command)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # the message may contain a file name
            raise click.UsageError(escape_controls(error.format_message()), error.ctx) from None
        except KpqueryError as error:
            command = self.commands.get(ctx.invoked_subcommand or "")
            click.echo(_format_error(error, command), err=True)
            ctx.exit(_EXIT_INVALID_INPUT)
        except KeyboardInterrupt:
            ctx.exit(_EXIT_INTERRUPTED)


@click.group(
    "kpquery",
    cls=_CommandGroup,
    commands=[command for module in _COMMAND_MODULES for command in module.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="kpquery")
def dispatch_command() -> None:
    """Score corpus queries and keyphrase extractors against gold annotations.

    CORPUS is a file, a directory, or the name of a bundled or downloaded corpus.

    \b
    Examples:
      kpquery                            open the demo in the terminal UI
      kpquery treebank.conllu --gold '[upos="ADV"]' --query '.*ly'
      kpquery eval staveni '.*í'
      kpquery compare tesis --by area
    """


def main() -> None:
    configure_process()
    # Always buffered: with PYTHONUNBUFFERED, a short write to a full disk would go unnoticed.
    sys.stdout = os.fdopen(
        sys.stdout.fileno(), "w", encoding="utf-8", errors="replace", closefd=False
    )
    dispatch_command(prog_name="kpquery", windows_expand_args=False)  # a query is not a glob


def configure_process() -> None:
    """Apply process-wide performance settings. Call it before importing numpy or Textual."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its thread pool slows startup
    os.environ.setdefault("TEXTUAL_FPS", "1000")  # keystroke latency includes two frames
    # Imports allocate many long-lived objects, which each garbage collection would traverse.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)


def _reject_repeated_options(parameters: list[click.Parameter], command: click.Command) -> None:
    """Raise if a single-valued option is repeated; click would keep only its last value."""
    for option, count in Counter(parameters).items():
        is_single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if count > 1 and is_single:
            message = f"{option.opts[-1]} was given {count} times; {command.name} takes one"
            if option.name in ("predictions", "extractor", "model"):
                message += "; `kpquery compare` scores several"
            raise KpqueryError(message)


def _format_error(error: KpqueryError, command: click.Command | None) -> str:
    message = f"kpquery: {escape_controls(str(error))}"
    has_force = command and any(parameter.name == "force" for parameter in command.params)
    if isinstance(error, AlreadyExistsError) and has_force:
        message += ", or use --force"
    if isinstance(error, QueryError) and error.query:
        start = max(0, error.offset - 60)
        prefix = escape_controls(error.query[start : error.offset])
        suffix = escape_controls(error.query[error.offset : start + 76])
        message += f"\n  {prefix}{suffix}\n  {' ' * cell_len(prefix)}^"
    return message

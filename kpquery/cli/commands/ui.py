"""The command that starts the terminal UI."""

import sys
from pathlib import Path
from typing import Any

import click

from kpquery.cli import parameters
from kpquery.errors import KpqueryError
lazy import kpquery
lazy from kpquery.api import (
    DEMO_CORPUS,
    DEMO_QUERY,
    Question,
    RuleFile,
    apply_node_option,
    locate_corpus,
)
lazy from kpquery.tui.app import KpqueryApp
lazy from kpquery.tui.system_pane.request import SystemRequest


@click.command("ui")
@click.argument("corpus", required=False)
@click.option("--query", metavar="QUERY", help="The initial query.")
@parameters.scoring_options
@parameters.output_options
@parameters.model_option(help="A model file from `train`, for the extractor pane.")
def start_ui(corpus: str | None, query: str | None, model: str | None, **options: Any) -> None:
    """Open the terminal UI (the default command). Without CORPUS, open the demo.

    \b
    Examples:
      kpquery treebank.conllu --gold '[upos="ADV"]' --query '.*ly'
      kpquery sentences --predictions sentences-spacy --gold upos
    """
    corpus_options = parameters.pop_corpus_options(options)
    if corpus is None:
        corpus, query = DEMO_CORPUS, DEMO_QUERY if query is None else query
    locate_corpus(corpus)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        kpquery.open(corpus, **corpus_options)  # an invalid corpus is the more specific error
        raise KpqueryError("the UI needs a terminal; see kpquery --help for the other commands")
    if (rules := options.pop("rules")) and Path(rules).expanduser().exists():
        RuleFile.from_path(rules)  # an invalid file fails before the UI starts
    system = _pop_system_request(options)
    question = Question(
        apply_node_option(query or "", options["mode"], options.pop("node")), **options
    )
    if error := KpqueryApp(corpus, corpus_options, question, model, system, rules).run_checked():
        raise error


def _pop_system_request(options: dict[str, Any]) -> SystemRequest | None:
    """Remove the options of the system pane. With an output, those include the gold."""
    label_options = parameters.pop_label_options(options)
    names = ("predictions", "tagger", "layer", "retokenize")
    predictions, tagger, layer, retokenize = map(options.pop, names)
    if predictions and tagger:
        raise click.UsageError("give --predictions or --tagger, not both")
    if not (source := predictions or tagger):
        if any((layer, retokenize, *label_options.values())):
            raise click.UsageError("the options for labels require --predictions or --tagger")
        return None
    label_options |= {name: options.pop(name) for name in ("gold", "unit", "match")}
    return SystemRequest(source, layer, retokenize, label_options | {"where": options["where"]})


start_ui.params += parameters.CORPUS_OPTIONS
COMMANDS = (start_ui,)

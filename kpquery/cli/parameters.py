"""Declarations of the arguments and options that several commands share."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial, wraps
from typing import Any

import click
from click import IntRange, Option, option
from click.core import ParameterSource

from kpquery.cli.output import print_notes, track_progress
from kpquery.options import (
    DEFAULT_K,
    DEFAULT_RUN,
    DEFAULT_SEED,
    EXTRACTORS,
    RUNS,
    SPLIT_FIELD,
    Match,
    Mode,
    Strategy,
    Unit,
)
lazy import kpquery
lazy from kpquery.api import set_split
lazy from kpquery.cluster import cluster

type Callback = Callable[..., Any]
type Decorator = Callable[[Callback], Callback]


def combine_decorators(*decorators: Decorator) -> Decorator:
    def decorate_callback(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate_callback


def create_choice(names: Iterable[str]) -> click.Choice[str]:
    return click.Choice([str(name) for name in names], case_sensitive=False)


def is_given(name: str) -> bool:
    """Return whether the parameter `name` was set on the command line."""
    return click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT


CORPUS_OPTIONS = [
    Option(["--language"], metavar="CODE", help="Such as en or cs. Default: declared or detected."),
    Option(["--encoding"], metavar="NAME", multiple=True, help="Such as cp1250 or '*.txt=cp1250'."),
    Option(["--columns"], metavar="NAMES", help="Such as word,tag or text=Post,keyphrases=Tags."),
    Option(["--input-format"], metavar="NAME", help="Such as conllu or bio. Default: detected."),
    Option(["--label-names"], metavar="NAMES", help="Of integer tags, such as O,B-PER,I-PER."),
    Option(["--metadata"], metavar="TABLE", help="Keywords and fields, joined by file name."),
    Option(["--stop-words"], metavar="FILE", help="Replaces the language's stop word list."),
    Option(["--stemmed-gold"], is_flag=True, help="The gold keyphrases are already stemmed."),
    Option(["--target"], metavar="NAME", help="The phenomenon judged; its queries share verdicts."),
    Option(["--corrections/--no-corrections"], default=True, help="Apply gold corrections."),
]

# These take further arguments of `click.option`, so that a command can vary them.
integer_option = partial(option, type=int, metavar="N", show_default=True)
extractor_option = partial(
    option, "--extractor", type=create_choice(EXTRACTORS), help="A built-in extractor."
)
model_option = partial(option, "--model", metavar="MODEL", help="A model file from `train`.")
predictions_option = partial(
    option,
    "--predictions",
    metavar="FILE",
    help="A system's output in any corpus format, a layer of CORPUS, or JSONL of keyphrases.",
)
tagger_option = partial(
    option, "--tagger", metavar="TAGGER", help="Run spacy:MODEL or udpipe:FILE as the system."
)
run_option = partial(option, "--run", type=create_choice(RUNS), help="How extraction runs.")
seed_option = partial(
    integer_option, "--seed", type=IntRange(0), default=DEFAULT_SEED, help="Random seed."
)

cluster_option = option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
context_option = integer_option(
    "--context", type=IntRange(0, 1000), default=8, help="Tokens on each side of a hit."
)
gold_option = option(
    "--gold",
    metavar="GOLD",
    help="A layer (entity:PER), keyphrases, judged[:QUERY] or a query. For predictions, also an "
    "attribute (upos), a feature (Case) or a UD metric (LAS).",
)
rules_option = partial(option, "--rules", metavar="FILE", help="A rule set in TOML, as the system.")


def apply_split(where: str | None) -> str | None:
    """Return `where` with the value of --split, which is a condition of the subcorpus."""
    split = click.get_current_context().meta.get(SPLIT_FIELD)
    return where if split is None else set_split(where, split)


where_option = combine_decorators(
    option(
        "--where",
        metavar="FILTER",
        callback=lambda _context, _parameter, where: apply_split(where),
        help="""A subcorpus: area=Physics or 'year="19.."'.""",
    ),
    option(
        "--split",
        metavar="PART",
        is_eager=True,  # processed before --where
        expose_value=False,
        callback=lambda context, _parameter, split: context.meta.update({SPLIT_FIELD: split}),
        help="Use only train, dev or test: the corpus's own, or seeded, as in dev:20%:SEED.",
    ),
)
matching_options = combine_decorators(
    option(
        "--mode", type=create_choice(Mode), help="Default: cql or grew if detected, else regex."
    ),
    option("--node", metavar="NAME", help="The hit of a tree query. Default: its first name."),
    option(
        "--strategy",
        type=create_choice(Strategy),
        default="longest",
        help="Which matching spans are hits. Default: longest.",
    ),
    where_option,
)
unit_options = combine_decorators(
    gold_option,
    option("--unit", type=create_choice(Unit), help="The scoring unit. Default: from the gold."),
    option("--match", type=create_choice(Match), default="exact", help="Default: exact spans."),
)
scoring_options = combine_decorators(unit_options, matching_options)
_extraction_settings = combine_decorators(
    integer_option("--workers", help="Default: one per core; 2 for --run blocks."),
    integer_option(
        "-k", type=IntRange(1, 100_000), default=DEFAULT_K, help="Phrases per document."
    ),
    integer_option("--folds", help="Cross-validate on this corpus in N folds."),
    seed_option(),
)
extraction_options = combine_decorators(
    extractor_option(),
    model_option(),
    run_option(default=DEFAULT_RUN, show_default=True),
    _extraction_settings,
)
_output_settings = combine_decorators(
    option("--layer", metavar="NAME", help="The system's layer or attribute. Default: the gold's."),
    option("--retokenize", is_flag=True, help="Let the tagger split tokens and sentences."),
)
label_options = combine_decorators(
    option("--slice", metavar="QUERY", help="Score only the cases that overlap its hits."),
    option("--strict-tags", is_flag=True, help="Drop spans with invalid tags, such as a stray I-."),
    option("--ignore-labels", is_flag=True, help="Score only the boundaries of spans."),
    option("--label-map", metavar="FILE", help="Renames labels: an old and a new one per line."),
)
output_options = combine_decorators(
    rules_option(), predictions_option(), tagger_option(), _output_settings, label_options
)
system_options = combine_decorators(output_options, extraction_options)
comparison_options = combine_decorators(
    extractor_option("extractors", multiple=True),
    model_option("models", multiple=True),
    rules_option(multiple=True),
    predictions_option(multiple=True),
    tagger_option("taggers", multiple=True),
    run_option("runs", multiple=True),
    _extraction_settings,
    _output_settings,
    label_options,
)


def pop_corpus_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the keyword arguments of `kpquery.open` from `options`, and return them."""
    return {name: options.pop(name) for option in CORPUS_OPTIONS if (name := option.name)}


def pop_label_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `label_options` from `options`, and return them."""
    return {n: options.pop(n) for n in ("slice", "strict_tags", "ignore_labels", "label_map")}


def define_corpus_command(name: str) -> Callable[[Callback], click.Command]:
    """Define the command `name`, whose callback receives the open `corpus` and a `job`."""

    def create_command(callback: Callback) -> click.Command:
        @wraps(callback)
        def run_command(corpus: str, **options: Any) -> None:
            with track_progress() as job:
                open_corpus = kpquery.open(corpus, **pop_corpus_options(options), job=job)
                if name != "info":  # its result includes the notes
                    print_notes(open_corpus.store.notes)
                address = options.pop("cluster", None)
                with nullcontext(job) if address is None else cluster(address, job) as command_job:
                    callback(open_corpus, job=command_job, **options)

        command = click.command(name)(click.argument("corpus")(run_command))
        command.params += CORPUS_OPTIONS
        return command

    return create_command

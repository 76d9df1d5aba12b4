"""The command that runs a tagger."""

import click

from kpquery.cli import output
from kpquery.cli.parameters import define_corpus_command
lazy from kpquery.api import Corpus
lazy from kpquery.api.tagging import tag_corpus
lazy from kpquery.jobs import Job
lazy from kpquery.util.strings import format_count


@define_corpus_command("tag")
@click.option("--tagger", metavar="TAGGER", required=True, help="spacy:MODEL or udpipe:FILE.")
@click.option("--retokenize", is_flag=True, help="Ignore the corpus's own tokens and sentences.")
@click.option("-o", "--output", "path", metavar="FILE", required=True, help="A .conllu file.")
@click.option("--force", is_flag=True, help="Overwrite FILE if it exists.")
def run_tagger(
    corpus: Corpus, job: Job, tagger: str, retokenize: bool, path: str, force: bool
) -> None:
    """Run spaCy or UDPipe, and write CoNLL-U that can be queried by lemma and tag.

    The tagger tokenizes raw text. A tokenized corpus keeps its tokens and sentences.

    \b
    Examples:
      kpquery tag papers/ --tagger spacy:en_core_web_sm -o papers.conllu
      kpquery tag staveni --tagger udpipe:czech.udpipe -o staveni.conllu
    """
    summary = tag_corpus(corpus, tagger, path, retokenize=retokenize, overwrite=force, job=job)
    output.print_notes(summary.notes)
    words = format_count(summary.words, "word")
    documents = format_count(summary.documents, "document")
    output.print_message(f"Tagged {words} in {documents} with {summary.tagger}; wrote {path}")


COMMANDS = (run_tagger,)

"""Measure the indexing speed and peak memory for each format.

    python benchmarks/reading.py [--tokens N] [--files N] [--formats SUFFIX ...] [CORPUS ...]

Each corpus is opened in a new process with an empty cache, and then again. Without a corpus,
one is generated in each format. The ratio compares the time per token with the first corpus's,
which is a vertical file if they are generated.
"""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import markup_formats
import record_formats
import tagged_formats
from common import time_call

from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions

SENTENCE_TOKENS = 20
DOCUMENT_SENTENCES = 10
DOCUMENT_TOKENS = SENTENCE_TOKENS * DOCUMENT_SENTENCES
TAGS = ["NOUN", "VERB", "ADJ", "ADP", "ADV", "PRON"]
RELATIONS = ["nsubj", "obj", "nmod", "amod", "case", "obl"]


def generate_documents(token_count):
    """Yield documents as lists of sentences, with Zipf-distributed words."""
    rng = random.Random(1)
    words = ["".join(rng.choices("aeiouíéklmnprstvč", k=rng.randint(2, 9))) for _ in range(100_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(token_count // DOCUMENT_TOKENS):
        yield [
            rng.choices(words, cum_weights=weights, k=SENTENCE_TOKENS)
            for _ in range(DOCUMENT_SENTENCES)
        ]


def format_columns(word):
    tag = TAGS[len(word) % len(TAGS)]
    return f"{word}\t{word[:5]}\t{tag}\t{tag[0]}{word[-1]}\tCase={word[-1]}|Gender=Fem|Number=Sing"


def get_relation(position):
    return RELATIONS[position % len(RELATIONS)]


def format_vertical(document):
    def format_sentence(words):
        return "".join(
            f"{format_columns(word)}\t{get_relation(position)}\n"
            for position, word in enumerate(words)
        )

    return (
        "<doc>\n"
        + "".join(f"<s>\n{format_sentence(words)}</s>\n" for words in document)
        + "</doc>\n"
    )


def format_conllu(document):
    def format_sentence(words):
        lines = (
            f"{position}\t{format_columns(word)}\t{position - 1}\t{get_relation(position)}\t_\t_\n"
            for position, word in enumerate(words, 1)
        )
        return f"# sent_id = {words[0]}\n# text = {' '.join(words)}\n{''.join(lines)}\n"

    return "# newdoc\n" + "".join(map(format_sentence, document))


def format_bio(document):
    def format_sentence(words):
        return "".join(f"{word}\t{'B-X' if len(word) == 9 else 'O'}\n" for word in words) + "\n"

    return "-DOCSTART-\tO\n\n" + "".join(map(format_sentence, document))


def format_text(document):
    return " ".join(" ".join(words).capitalize() + "." for words in document) + "\n\n"


def format_jsonl(document):
    record = {"text": format_text(document), "keyphrases": document[0][:5], "spans": [[0, 2, "X"]]}
    return json.dumps(record, ensure_ascii=False) + "\n"


def format_csv(document):
    return f"{format_text(document).strip()},{';'.join(document[0][:5])}\n"


FORMATS = {  # file header, document formatter, file footer
    "vrt": ("", format_vertical, ""),
    "conllu": ("", format_conllu, ""),
    "bio": ("", format_bio, ""),
    "txt": ("", format_text, ""),
    "jsonl": ("", format_jsonl, ""),
    "csv": ("text,keywords\n", format_csv, ""),
    **markup_formats.FORMATS,
    **record_formats.FORMATS,
    **tagged_formats.FORMATS,
}
BASELINE = "vrt"
MAX_RATIO = 3


def write_corpus(path, suffix, documents):
    header, format_document, footer = FORMATS[suffix]
    with path.open("w", encoding="utf-8") as stream:
        stream.write(header)
        stream.writelines(map(format_document, documents))
        stream.write(footer)
    if suffix == "docx":
        markup_formats.pack_docx(path)


def generate_corpora(directory, suffixes, token_count, file_count):
    """Yield a corpus in each format, the vertical one first. Each is deleted after its use."""
    documents = list(generate_documents(token_count))
    for suffix in dict.fromkeys([BASELINE, *suffixes]):
        (corpus := directory / suffix).mkdir()
        for index in range(file_count):
            write_corpus(corpus / f"{index}.{suffix}", suffix, documents[index::file_count])
        yield corpus
        shutil.rmtree(corpus)


def measure_indexing(path):
    start_time, cpu_start_time = time.perf_counter(), time.process_time()
    store = open_store(path, ReadOptions())
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - cpu_start_time
    reopen_ms, _ = time_call(lambda: open_store(path, ReadOptions()))
    peak_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak_rss >> (20 if sys.platform == "darwin" else 10)
    return ",".join(store.formats), store.token_count, seconds, cpu_seconds, megabytes, reopen_ms


def measure_in_new_process(path):
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"KPQUERY_CACHE": cache_directory}
        command = [sys.executable, __file__, "--here", path]
        return json.loads(subprocess.check_output(command, env=environment))


def report_corpora(paths):
    """Print a row per corpus. Return the names of those over `MAX_RATIO` times the first."""
    print("| corpus | format | tokens | index (s) | ratio | CPU (s) | peak (MB) | reopen (ms) |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    baseline, slow_names = None, []
    for path in paths:
        formats, tokens, seconds, cpu_seconds, megabytes, reopen_ms = measure_in_new_process(path)
        baseline = baseline or seconds / tokens
        if (ratio := seconds / tokens / baseline) > MAX_RATIO:
            slow_names.append(path.name)
        print(
            f"| {path.name} | {formats} | {tokens:,} | {seconds:.2f} | {ratio:.1f}"
            f" | {cpu_seconds:.2f} | {megabytes} | {reopen_ms:.0f} |",
            flush=True,
        )
    return slow_names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument("--tokens", type=int, default=5_000_000)
    parser.add_argument("--files", type=int, default=1, help="files per generated corpus")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--here", action="store_true", help="measure in this process")
    arguments = parser.parse_args()
    if arguments.here:
        print(json.dumps(measure_indexing(*arguments.corpora)))
        return
    with tempfile.TemporaryDirectory() as directory:
        sizes = arguments.tokens, arguments.files
        generated = generate_corpora(Path(directory), arguments.formats, *sizes)
        slow_names = report_corpora(arguments.corpora or generated)
    if slow_names and not arguments.corpora:
        sys.exit(f"over {MAX_RATIO} times the time of a vertical file: {', '.join(slow_names)}")


if __name__ == "__main__":
    main()

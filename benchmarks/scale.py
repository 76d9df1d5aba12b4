"""Measure time and peak memory at ten times the usual corpus size, one process per command.

    python benchmarks/scale.py

It needs about 25 GB of disk. Resident memory includes the pages of the index that were read.
"""

import json
import os
import sys
import tempfile

import numpy as np
from common import (
    GOLD,
    SCRATCH_DIRECTORY,
    generate_large_corpus,
    load_keyphrase_split,
    measure_command,
    report_metric,
)

MAX_MEGABYTES = 4000
REPLACED_FRACTION = 0.15


def generate_papers(word_count):
    """Return a cached JSONL corpus of repeated papers, with words replaced to add phrases."""
    path = SCRATCH_DIRECTORY / f"papers-{word_count}.jsonl"
    if path.exists():
        return path
    source_papers = load_keyphrase_split("cacic.train")
    texts = [np.array(paper["text"].split(" "), object) for paper in source_papers]
    vocabulary, rng, written_count = np.concatenate(texts), np.random.default_rng(1), 0
    with (partial_path := path.with_suffix(".part")).open("w") as output:
        while written_count < word_count:
            text = texts[index := rng.integers(len(texts))].copy()
            replaced_mask = rng.random(len(text)) < REPLACED_FRACTION
            text[replaced_mask] = rng.choice(vocabulary, replaced_mask.sum())
            paper = source_papers[index] | {"id": str(written_count), "text": " ".join(text)}
            print(json.dumps(paper), file=output)
            written_count += len(text)
    return partial_path.rename(path)


def measure_commands(source, commands):
    """Return the `ProcessUsage` of each of `commands` on `source`. The first builds the index."""
    with tempfile.TemporaryDirectory(dir=SCRATCH_DIRECTORY) as cache_directory:
        environment, usages = os.environ | {"KPQUERY_CACHE": cache_directory}, {}
        for name, (command, *arguments) in commands.items():
            seconds, megabytes = usages[name] = measure_command(
                command, source, *arguments, environment=environment
            )
            print(f"{source.name}: {name:28} {seconds:7.1f} s {megabytes:7,.0f} MB", flush=True)
    return usages


def get_peak_megabytes(usages):
    return max(usage.peak_megabytes for usage in usages.values())


def main():
    scoring_commands = {
        "index and score .*í": ["eval", ".*í", "--gold", GOLD],
        "score .*í": ["eval", ".*í", "--gold", GOLD],
        "score noun phrases": ["eval", '[upos="ADJ"]* [upos="NOUN"]', "--gold", '[] [xpos="N.*"]'],
    }
    # The small corpus is measured first and last, to average out drift in CPU speed.
    sizes = (20_000_000, 200_000_000, 20_000_000)
    scoring_usages = [
        measure_commands(generate_large_corpus(token_count=size), scoring_commands)
        for size in sizes
    ]
    first_seconds, large_seconds, last_seconds = (
        usage["index and score .*í"].seconds for usage in scoring_usages
    )
    time_ratio = large_seconds / ((first_seconds + last_seconds) / 2)
    extraction_commands = {"index": ["info"]} | {
        name: ["extract", "--extractor", name, "--format", "jsonl"] for name in ("kea", "ranker")
    }
    _, extraction_usage = (
        measure_commands(generate_papers(count), extraction_commands)
        for count in (10_000_000, 100_000_000)
    )
    results = [
        report_metric("Time for ten times the tokens", time_ratio, 12, suffix="×"),
        report_metric(
            "Peak, 200 million tokens",
            get_peak_megabytes(scoring_usages[1]),
            MAX_MEGABYTES,
            suffix=" MB",
        ),
        report_metric(
            "Peak, 100 million words",
            get_peak_megabytes(extraction_usage),
            MAX_MEGABYTES,
            suffix=" MB",
        ),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

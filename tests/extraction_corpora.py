"""Small corpora for the extractors' tests."""

import json
from functools import cache
from pathlib import Path

from kpquery.extraction.model import train_model
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions

CORPORA_DIRECTORY = Path(__file__).parents[1] / "corpora"
VOCABULARY = (
    *("cat", "cats", "Cat", "dog", "dogs", "neural", "network", "networks", "Paris", "NASA"),
    *("model", "data", "base", "data-base", "learning", "fish", "C++", "Rome", "rome", "tree"),
    *("the", "of", "of", "and", "in", ",", ".", "42", "\n", "\n\n"),
)


def create_store(directory, texts, keyphrases=None, language="en"):
    path = directory / f"corpus{len(list(directory.iterdir()))}.jsonl"
    lists = keyphrases or [None] * len(texts)
    rows = (
        {"id": str(index), "language": language, "text": text, "keyphrases": phrases}
        for index, (text, phrases) in enumerate(zip(texts, lists, strict=True))
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in rows))
    return open_store(path, ReadOptions())


def open_bundled(name):
    return open_store(CORPORA_DIRECTORY / f"{name}.jsonl", ReadOptions())


@cache
def train_bundled(name, extractor):
    return train_model(open_bundled(name), extractor)


def read_records(name):
    lines = (CORPORA_DIRECTORY / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def generate_texts(rng, count, max_length):
    sizes = [
        max_length,
        *(rng.choice([0, 1, 5, rng.randint(1, max_length)]) for _ in range(count - 1)),
    ]
    rng.shuffle(sizes)
    return [" ".join(rng.choices(VOCABULARY, k=size)) for size in sizes]

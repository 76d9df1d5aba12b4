import gc
import json
import os
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner

lazy import kpquery
lazy from kpquery import cli

WORDS = ["a", "b", "Ab", "ab", "bab", "čb", "c.b", "cb", 'q"b', "x|b", "(", "\\b", "=1+1", "<b>"]


def pytest_configure():
    # xdist already uses every core. The libraries read these variables when they are imported.
    if "PYTEST_XDIST_WORKER" in os.environ:
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
            os.environ.setdefault(variable, "1")
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # imported modules live until exit, so garbage collection need not scan them


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache_directory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KPQUERY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _isolate_home_directory(monkeypatch):
    with TemporaryDirectory(prefix="kpquery-home-", ignore_cleanup_errors=True) as directory:
        monkeypatch.setenv("KPQUERY_HOME", directory)
        yield


@pytest.fixture(scope="session", autouse=True)
def _replace_fsync():
    """Only validate the descriptor: a flush is slow, and has no effect without a power loss."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)
        yield


@pytest.fixture(scope="session")
def shared_directory():
    """Return the directory of real corpora and expected results, which is outside the project."""
    if not (directory := os.environ.get("KPQUERY_SHARED")):
        pytest.skip("KPQUERY_SHARED is not set")
    return Path(directory)


@pytest.fixture
def open_documents(tmp_path):
    """Return a function that opens `documents`, given as texts or JSON records, as a corpus."""

    def write_and_open(*documents, language="en", **options):
        records = [{"text": item} if isinstance(item, str) else item for item in documents]
        lines = [json.dumps({"id": f"d{index}"} | record) for index, record in enumerate(records)]
        path = tmp_path / "documents.jsonl"
        path.write_text("\n".join(lines), encoding="utf-8")
        return kpquery.open(path, language=language, **options)

    return write_and_open


@pytest.fixture
def command_line():
    """Return a function that runs a command, asserts its exit `code` and returns click's result."""

    def invoke_command(*arguments, code=0):
        result = CliRunner().invoke(
            cli.dispatch_command, list(map(str, arguments)), catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return invoke_command


@pytest.fixture
def run_command(command_line):
    """Wrap `command_line` to return the parsed JSON of a successful `--json`, or else the text."""

    def get_output(*arguments, code=0):
        result = command_line(*arguments, code=code)
        return json.loads(result.stdout) if "--json" in arguments and not code else result.output

    return get_output


@pytest.fixture
def write_bio(tmp_path):
    """Return a function that writes `documents`: lists of sentences such as `in Rome/B-LOC`."""

    def format_token(token):
        word, _, tag = token.partition("/")
        return f"{word}\t{tag or 'O'}\n"

    def write_file(documents, name="corpus.bio"):
        lines = []
        for index, sentences in enumerate(documents):
            lines.append(f"# newdoc id = d{index}\n")
            for sentence in sentences:
                lines += [*map(format_token, sentence.split()), "\n"]
        (path := tmp_path / name).write_text("".join(lines), encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def unique_documents():
    """Return six documents of ten sentences, each with one `it` followed by a unique word."""
    rng = random.Random(1)
    return [
        [f"{'so ' * rng.randrange(4)}it w{document}x{sentence} ." for sentence in range(10)]
        for document in range(6)
    ]


@pytest.fixture
def create_random_corpus(tmp_path):
    """Return a function that generates a corpus of `WORDS`, many of which need escaping.

    The function returns the corpus, and its documents as lists of (word, tag, label).
    """

    def generate_corpus(seed, size=30):
        rng, documents, lines = random.Random(seed), [], []
        for index in range(size):
            lines.append(f'<doc id="d{index}" area="{rng.choice("xyz")}">')
            documents.append([])
            for _ in range(rng.randint(1, 4)):
                lines.append("<s>")
                for _ in range(rng.randint(1, 5)):
                    words = rng.choices(WORDS, k=rng.choice([1, 1, 2]))
                    probability = 0.8 if WORDS.index(words[0]) % 3 == seed % 3 else 0.1
                    label = rng.choice("PQ") if rng.random() < probability else None
                    tokens = [(word, rng.choice("NV"), label) for word in words]
                    rows = [f"{word.replace('<', '&lt;')}\t{tag}" for word, tag, _ in tokens]
                    lines += [f'<entity label="{label}">', *rows, "</entity>"] if label else rows
                    documents[-1] += tokens
                lines.append("</s>")
            lines.append("</doc>")
        path = tmp_path / f"random{seed}.vrt"
        path.write_text("\n".join(lines), encoding="utf-8")
        return kpquery.open(path, columns="word,tag", language="en"), documents

    return generate_corpus


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr("kpquery.index.store.SHARD_TOKENS", 50)

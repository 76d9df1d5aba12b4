import os
import random
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import grimp
import numpy as np
import pytest
from corpus_files import open_corpus, read_file_corpus, write_files
from filelock import FileLock

from kpquery.index import attribute
from kpquery.jobs import Cancelled, Job
from kpquery.readers import cache
from kpquery.readers.cache import list_indexing_code, open_store
from kpquery.readers.options import ReadOptions

OPEN_SCRIPT = """
import sys
from pathlib import Path
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
job = Job()
{}
try:
    print(open_store(Path(sys.argv[1]), ReadOptions(), job).token_count)
except KpqueryError as error:
    print(error)
"""


@pytest.fixture
def corpus_file(tmp_path):
    return (
        write_files(tmp_path, {"a.vrt": "".join(f"w{index}\n" for index in range(20_000))})
        / "a.vrt"
    )


def start_indexing_process(corpus_file, setup=""):
    command = [sys.executable, "-c", OPEN_SCRIPT.format(setup), corpus_file]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def is_rebuilt_on_open(path, **options):
    reports = []
    open_store(path, ReadOptions(**options), Job(lambda *report: reports.append(report)))
    return bool(reports)


def test_index_is_reused_until_source_or_options_change(corpus_file):
    assert [
        is_rebuilt_on_open(corpus_file),
        is_rebuilt_on_open(corpus_file),
        is_rebuilt_on_open(corpus_file, language="cs"),
    ] == [True, False, True]
    original_status = corpus_file.stat()
    corpus_file.write_text(corpus_file.read_text().replace("w", "v"))
    os.utime(corpus_file, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    assert open_corpus(corpus_file).get_values()[0] == "v0"


def test_code_hash_covers_every_module_that_indexing_imports():
    # The format readers are imported by name, so the whole package is the root.
    graph = grimp.build_graph("kpquery", cache_dir=None)
    modules = graph.find_upstream_modules("kpquery.readers", as_package=True)
    modules |= graph.find_descendants("kpquery.readers")
    modules -= {"kpquery.errors", "kpquery.jobs", "kpquery.options"}
    assert {"kpquery.index.builder", "kpquery.readers.formats.tagged.conllu"} <= modules
    assert {Path(find_spec(name).origin) for name in modules} - set(list_indexing_code()) == set()


def test_changed_indexing_code_invalidates_index(corpus_file, monkeypatch):
    open_corpus(corpus_file)
    monkeypatch.setattr(
        "kpquery.readers.cache.list_indexing_code", lambda: list_indexing_code()[:-1]
    )
    monkeypatch.setattr(cache, "_hash_indexing_code", cache._hash_indexing_code.__wrapped__)
    assert is_rebuilt_on_open(corpus_file)


def test_new_key_file_invalidates_index(tmp_path):
    assert read_file_corpus(tmp_path, "a.txt", "a").keyphrases == [None]
    assert open_corpus(write_files(tmp_path, {"a.key": "k"}) / "a.txt").keyphrases == [["k"]]


def test_any_corrupt_index_file_triggers_rebuild(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.bio", "a\tB-X\nb\tO")
    expected, directory = corpus.dump_contents(), corpus.store.directory
    del corpus
    for index_file in sorted(directory.rglob("*.*")):
        original_status = index_file.stat()
        index_file.write_bytes(b"\1" * original_status.st_size)
        os.utime(index_file, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
        assert is_rebuilt_on_open(tmp_path / "a.bio")
    assert open_corpus(tmp_path / "a.bio").dump_contents() == expected


def test_killed_build_is_not_reused(corpus_file):
    exit_script = (
        "import os; job.on_progress = lambda stage, _: stage == 'Indexing' and os._exit(9)"
    )
    process = start_indexing_process(corpus_file, exit_script)
    assert (process.communicate()[0], process.returncode) == ("", 9)
    assert open_corpus(corpus_file).get_values()[-1] == "w19999"


def test_concurrent_builds_succeed(corpus_file):
    processes = [start_indexing_process(corpus_file) for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["20000\n"] * 3


@pytest.mark.parametrize("max_file_bytes", [10_000, 100_000])
def test_write_failure_reports_cache_variable(corpus_file, max_file_bytes):
    pytest.importorskip("resource")
    limits = max_file_bytes, max_file_bytes
    limit_script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, {limits})"
    assert "KPQUERY_CACHE" in start_indexing_process(corpus_file, limit_script).communicate()[0]
    assert open_corpus(corpus_file).store.token_count == 20_000


def test_lock_wait_can_be_cancelled(corpus_file):
    lock_file = open_corpus(corpus_file).store.directory.parent.with_suffix(".lock")
    corpus_file.touch()  # only building an index needs the lock
    job = Job(lambda *_: job.cancel())
    with FileLock(lock_file), pytest.raises(Cancelled):
        open_store(corpus_file, ReadOptions(), job)


def test_postings_and_bitsets_match_token_positions(tmp_path, monkeypatch):
    monkeypatch.setattr(attribute, "_CHUNK_SIZE", 128)
    rng = random.Random(1)
    words = [f"w{int(rng.paretovariate(0.4))}" for _ in range(3000)]
    word = read_file_corpus(tmp_path, "a.vrt", "\n".join(words)).store.word
    assert word.lexicon.to_list() == sorted(set(words))
    for word_id, form in enumerate(word.lexicon):
        if word_id in word.frequent_ids:
            bits = word.get_bitset(word_id, 0, len(words)).words.view(np.uint8)
            positions = np.unpackbits(bits, bitorder="little").nonzero()[0]
        else:
            positions = word.get_postings(np.array([word_id]))
        assert positions.tolist() == [index for index, other in enumerate(words) if other == form]
        assert word.counts[word_id] == len(positions)

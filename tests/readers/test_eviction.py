from pathlib import Path

import pytest
from corpus_files import open_corpus, read_file_corpus, write_files
from filelock import FileLock


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_path_spellings_share_one_index(tmp_path, monkeypatch):
    write_files(tmp_path, {"corpus/a.txt": "a"})
    (tmp_path / "link").symlink_to("corpus")
    monkeypatch.chdir(tmp_path)
    spellings = [tmp_path / "corpus", Path("link"), Path("corpus/../corpus")]
    assert len({open_corpus(path).store.directory for path in spellings}) == 1
    assert len({open_corpus(path / "a.txt").store.directory for path in spellings}) == 1


def test_orphaned_index_is_evicted_unless_locked(tmp_path, cache_directory):
    retained, orphan = (read_file_corpus(tmp_path, name, "a") for name in ("a.txt", "b.txt"))
    (tmp_path / "b.txt").unlink()
    with FileLock(orphan.store.directory.parent.with_suffix(".lock")):
        read_file_corpus(tmp_path, "c.txt", "c")
    assert orphan.store.directory.exists()
    open_corpus(tmp_path / "c.txt")
    assert (retained.store.directory.exists(), orphan.store.directory.parent.exists()) == (
        True,
        False,
    )
    assert orphan.get_values() == ["a"]


def test_index_without_source_record_is_evicted_and_other_files_are_kept(tmp_path, cache_directory):
    names = [f"{'a' * 24}/{'b' * 24}/manifest.json", f"{'c' * 24}/notes.txt", "papers/a.txt"]
    write_files(cache_directory, dict.fromkeys(names, "[]"))
    read_file_corpus(tmp_path, "a.txt", "a")
    assert [(cache_directory / name).exists() for name in names] == [False, True, True]

import csv
import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from corpus_files import build_zip, open_corpus, write_files

from kpquery.errors import KpqueryError
from kpquery.jobs import Cancelled, Job
from kpquery.readers import downloads
from kpquery.readers.named_corpora import locate_corpus

TEXT = b"hello\n"
GIT_HASH = "ce013625030ba8dba906f756967f9e9ca394464a"
ARCHIVE = build_zip({"b/docsutf8/b.txt": "two", "b/keys/b.key": "key"})


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    write_files(tmp_path, {"a.txt": TEXT, "sets/b.zip": ARCHIVE})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    files = {
        "a.txt": f"git:{GIT_HASH}",
        "sets/b.zip": f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}",
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        yield downloads.CatalogueEntry("Tiny", "Two texts", "The tests", "CC0", base_url, files)
        server.shutdown()


def test_downloaded_corpus_opens_by_name(entry):
    fractions = []
    assert downloads.list_downloaded() == {}
    directory = downloads.download_corpus(
        entry, Job(lambda _, fraction: fractions.append(fraction))
    )
    assert (locate_corpus("tiny"), downloads.list_downloaded()) == (directory, {"Tiny": directory})
    assert (fractions[-1], sorted(fractions)) == (1, fractions)
    assert open_corpus(directory).texts == ["hello", "two"]
    assert "CC0" in (directory / "README.txt").read_text()


def test_repeated_download_preserves_modified_files(entry):
    directory = write_files(downloads.download_corpus(entry), {"a.txt": "edited"})
    (directory / "b.zip").unlink()
    assert open_corpus(downloads.download_corpus(entry)).texts == ["edited", "two"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"sets/b.zip": "sha256:00"}, "checksum"),
        ({"missing": "git:00"}, "cannot download .*missing"),
    ],
)
def test_failed_download_leaves_no_files(entry, files, message):
    with pytest.raises(KpqueryError, match=message):
        downloads.download_corpus(replace(entry, files=entry.files | files))
    assert not list(entry.directory.parent.iterdir())


def test_cancelled_download_leaves_no_files(entry):
    job = Job(lambda *_: job.cancel())
    with pytest.raises(Cancelled):
        downloads.download_corpus(entry, job)
    assert not list(entry.directory.parent.iterdir())


def test_oversize_download_is_rejected(entry, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOAD_BYTES", 3)
    with pytest.raises(KpqueryError, match="exceeds"):
        downloads.download_corpus(entry)


def test_entry_lookup_ignores_case_and_lists_valid_names():
    assert downloads.get_entry("inspec").name == "Inspec"
    with pytest.raises(KpqueryError, match="wnut17"):
        downloads.get_entry("wnut")


def test_catalogue_matches_pinned_checksums(shared_directory):
    with (shared_directory / "data/downloads.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == sum(len(entry.files) for entry in downloads.load_catalogue())
    for row in rows:
        entry = downloads.get_entry(row["name"])
        assert entry.base_url.endswith(f"/{row['github_repo']}/{row['commit']}")
        assert entry.files[row["path"]] in (f"sha256:{row['sha256']}", f"git:{row['git_blob']}")

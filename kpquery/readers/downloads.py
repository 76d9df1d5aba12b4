"""Download of public corpora into the user's data directory."""

import hashlib
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
lazy from http.client import HTTPException
lazy from urllib.request import urlopen

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.jobs import Job
from kpquery.util.paths import get_data_directory

MAX_DOWNLOAD_BYTES = 1 << 30
DOWNLOAD_TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    name: str
    description: str
    credit: str
    licence: str
    base_url: str
    files: dict[str, str]  # checksums by path relative to `base_url`

    @property
    def directory(self) -> Path:
        return _get_corpora_directory() / self.name


def load_catalogue() -> list[CatalogueEntry]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [CatalogueEntry(name, **entry) for name, entry in entries.items()]


def get_entry(name: str) -> CatalogueEntry:
    """Return the catalogue entry for `name`, ignoring case."""
    for entry in (entries := load_catalogue()):
        if entry.name.lower() == name.lower():
            return entry
    raise KpqueryError(describe_unknown("corpus", name, (entry.name for entry in entries)))


def list_downloaded() -> dict[str, Path]:
    """Return the directory of each downloaded corpus, by name."""
    return {path.name: path for path in sorted(_get_corpora_directory().glob("[!.]*/"))}


def download_corpus(entry: CatalogueEntry, job: Job | None = None) -> Path:
    """Fetch the missing files of `entry`, and install them once all checksums are verified."""
    job, directory = job or Job(), entry.directory
    missing_paths = [path for path in entry.files if not (directory / Path(path).name).exists()]
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=directory.parent) as temporary:
            (staging_directory := Path(temporary, entry.name)).mkdir()
            for index, path in enumerate(missing_paths):
                for fraction in _fetch_file(entry, path, staging_directory / Path(path).name):
                    job.report_progress("Downloading", (index + fraction) / len(missing_paths))
            (staging_directory / "README.txt").write_text(_format_readme(entry), encoding="utf-8")
            _install_files(staging_directory, directory)
    except OSError as error:
        cause = f"cannot save {entry.name} in {directory.parent}: {error.strerror or error}"
        raise KpqueryError(f"{cause}; set KPQUERY_HOME to another directory") from error
    return directory


def _get_corpora_directory() -> Path:
    return get_data_directory() / "corpora"


def _fetch_file(entry: CatalogueEntry, path: str, target: Path) -> Iterator[float]:
    """Download `path` to `target` and verify it, yielding the completed fraction."""
    url = f"{entry.base_url}/{path}"
    with target.open("wb") as file:
        for chunk, content_length in _iter_response(url):
            file.write(chunk)
            if max(file.tell(), content_length) > MAX_DOWNLOAD_BYTES:
                max_megabytes = MAX_DOWNLOAD_BYTES >> 20
                raise KpqueryError(f"{url} exceeds {max_megabytes} MB; nothing was saved")
            yield min(file.tell() / content_length, 1) if content_length else 0
    algorithm, _, expected = entry.files[path].partition(":")
    if _compute_checksum(target, algorithm) != expected:
        raise KpqueryError(f"checksum mismatch: {url} is truncated or modified; nothing was saved")
    yield 1


def _iter_response(url: str) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk of the response with its Content-Length, or 0 if that is absent."""
    try:
        with urlopen(url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
            content_length = response.length or 0
            while chunk := response.read1(1 << 16):
                yield chunk, content_length
    except (OSError, HTTPException) as error:
        raise KpqueryError(f"cannot download {url}: {getattr(error, 'reason', error)}") from error


def _compute_checksum(file: Path, algorithm: str) -> str:
    git_header = b"blob %d\0" % file.stat().st_size
    digest = hashlib.sha1(git_header) if algorithm == "git" else hashlib.sha256()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: digest).hexdigest()


def _install_files(staging_directory: Path, directory: Path) -> None:
    """Move the staged files to `directory` without overwriting existing files."""
    if not directory.exists():
        staging_directory.rename(directory)
        return
    for file in staging_directory.iterdir():
        if not (directory / file.name).exists():
            file.rename(directory / file.name)


def _format_readme(entry: CatalogueEntry) -> str:
    attribution = f"Credit: {entry.credit}\nLicence: {entry.licence}\nFrom: {entry.base_url}\n"
    return f"{entry.name}: {entry.description}\n{attribution}"

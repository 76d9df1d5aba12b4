"""Companion files, which describe corpus files: data set metadata, and Annif's subject files."""

import re
from pathlib import Path, PurePosixPath

from kpquery.io.input_file import InputFile
from kpquery.readers.format import CorpusFile

DATASET_CARD = "README.md"
LABEL_FILES = ("dataset_info.json", "dataset_infos.json", "label.json")  # in order of priority
VOCABULARY_FILES = ("subjects.tsv", "subjects.csv", "vocab.tsv")  # in order of priority
SUBJECT_LINE = re.compile(r"<(?P<uri>[a-z]+:[^\s<>]+)>(?:\t(?P<label>[^\t]*).*)?")

_LABEL_METADATA = re.compile(r'"features"\s*:\s*\{|"O"\s*:\s*[0-9]')
_RECORD_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"}


def list_companion_files(path: Path) -> dict[str, Path]:
    """Return the possible companions of the single file `path`, keyed by relative path."""
    names = []
    if _RECORD_SUFFIXES.intersection(map(str.lower, path.suffixes[-2:])):
        # A Hugging Face repository has its card one directory above the data.
        names = [*LABEL_FILES, *VOCABULARY_FILES, DATASET_CARD, f"../{DATASET_CARD}"]
    elif path.suffix.lower() == ".txt":
        names = [f"{path.stem}.tsv"]
    files = {name: path.parent / name for name in names if path.is_file() and name != path.name}
    return {name: file for name, file in files.items() if file.is_file()}


def split_companions(
    sources: list[InputFile], path: Path
) -> tuple[list[InputFile], list[InputFile]]:
    """Split the `sources` of the corpus at `path` into files to classify and companions."""
    if added_names := list_companion_files(path):
        companions = [source for source in sources if str(source.path) in added_names]
        return [source for source in sources if source not in companions], companions
    text_paths = {source.path for source in sources if source.suffix == ".txt"}

    def is_companion(source: InputFile) -> bool:
        if source.suffix == ".tsv" and source.path.with_suffix(".txt") in text_paths:
            return _lists_subjects(source)
        if source.path.name in VOCABULARY_FILES:
            return _lists_subjects(source) or source.read_head()[0].startswith("uri,")
        is_named = source.path.name in LABEL_FILES
        return is_named and bool(_LABEL_METADATA.search("".join(source.read_head())))

    excluded = dict.fromkeys(filter(is_companion, sources) if len(sources) > 1 else ())
    cards = [source for source in sources if source.path.name == DATASET_CARD]
    return [source for source in sources if source not in excluded], [*excluded, *cards]


def attach_companions(files: list[CorpusFile], companions: list[InputFile]) -> None:
    """Give each of `files` its subject file, and the companions in or above its directory."""
    by_path = {source.path: source for source in companions}
    for file in files if companions else ():
        path = file.source.path
        if not file.format.is_single_document:
            names = (*LABEL_FILES, *VOCABULARY_FILES, DATASET_CARD)
            directories = (*path.parents, PurePosixPath(".."))
            candidates = (directory / name for directory in directories for name in names)
            file.companions = [by_path[path] for path in candidates if path in by_path]
        elif (subjects := by_path.get(path.with_suffix(".tsv"))) and _lists_subjects(subjects):
            file.keyphrase_file = file.keyphrase_file or subjects


def _lists_subjects(source: InputFile) -> bool:
    lines = [line.strip() for line in source.read_head() if line.strip()]
    return all(map(SUBJECT_LINE.fullmatch, lines))

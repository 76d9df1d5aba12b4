"""A trained extractor, and its storage as a NumPy archive without pickles."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.errors import InputError, KpqueryError
from kpquery.extraction import model_format
from kpquery.extraction.extractor import Extractor
from kpquery.extraction.model_format import FORMAT_VERSION, ArrayName, ModelArrays, get_valid_array
from kpquery.extraction.registry import get_extractor_class
from kpquery.extraction.stemmer_record import StemmerRecord
from kpquery.extraction.token_source import TokenSource
from kpquery.extraction.training_overlap.containment_sketch import ContainmentSketch
from kpquery.extraction.training_overlap.minhash_sketch import MinHashSketch
from kpquery.extraction.training_set import TrainingSet
from kpquery.index.memory_mapping import load_array
from kpquery.index.store import Store
from kpquery.io.atomic_writer import open_atomic_writer
from kpquery.jobs import Job
from kpquery.options import EXTRACTORS
from kpquery.text.tokenizer import TOKENIZATION_VERSION
from kpquery.util.arrays import BoolArray, IntArray
lazy from kpquery.index.tokenization_1 import open_old_tokenization

SHIPPED_DIRECTORY = Path(__file__).with_name("models")

SHARED_SKETCH_FILE = "training_sketch.npz"
_MAX_UNCOMPRESSED_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Model:
    algorithm: Extractor
    document_count: int  # the number of training documents
    sketch: ContainmentSketch | MinHashSketch  # of the training documents
    stemmer: StemmerRecord | None  # None in format 1
    protected_paths: Sequence[Path] = ()  # the training corpus; not stored
    tokenization: int = TOKENIZATION_VERSION  # of the training documents

    @property
    def extractor_name(self) -> str:
        return self.algorithm.name

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the stored arrays, except the stemmer version, which changes no result."""
        digest = sha256()
        for name, array in sorted(self._to_arrays().items()):
            if name != ArrayName.STEMMER_VERSION:
                digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:8]

    def flag_training_documents(self, store: Store) -> BoolArray:
        """Flag each document that overlaps substantially with a training document."""
        return self.sketch.match_documents(store)

    def create_source(self, store: Store) -> TokenSource:
        """Check the stemmer for the language of `store`, and precompute what workers share."""
        if self.stemmer:
            self.stemmer.check_language(store.language)
        if self.tokenization == 1:
            store = open_old_tokenization(store).store
        self.algorithm.warm_caches(source := TokenSource(store, self.tokenization))
        return source

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model to `path`. Replacing different contents requires `overwrite`."""
        with open_atomic_writer(path, self.protected_paths, overwrite=overwrite) as file:
            np.savez_compressed(file, allow_pickle=False, **self._to_arrays())

    def _to_arrays(self) -> ModelArrays:
        arrays = self.algorithm.to_arrays() | self.sketch.to_arrays()
        if self.stemmer:
            arrays |= self.stemmer.to_arrays()
        version = FORMAT_VERSION
        if self.tokenization == 1:  # converting an older model would need its training corpus
            version = 1 if isinstance(self.sketch, MinHashSketch) else 2
        return arrays | {
            ArrayName.FORMAT_VERSION: np.array([version], np.int64),
            ArrayName.EXTRACTOR: model_format.encode_text(self.extractor_name),
            ArrayName.DOCUMENT_COUNT: np.array([self.document_count], np.int64),
        }


def train_model(
    store: Store, extractor: str, *, documents: IntArray | None = None, job: Job | None = None
) -> Model:
    """Train on the documents at the indices `documents` (default: all) that have keyphrases."""
    return train_on_corpora([(store, documents)], extractor, job)


def train_on_corpora(
    corpora: Sequence[tuple[Store, IntArray | None]], extractor: str, job: Job | None = None
) -> Model:
    """Train on `corpora`, (store, document indices) pairs that may differ in language."""
    extractor_class, job = get_extractor_class(extractor), job or Job()
    selections = [(store, _select_annotated(store, indices)) for store, indices in corpora]
    training_sets = [TrainingSet(store, indices, job) for store, indices in selections]
    algorithm = extractor_class.from_training(training_sets, job)
    languages = [store.language for store, _ in selections if algorithm.stores_stem_hashes]
    document_count = sum(len(indices) for _, indices in selections)
    sketch = ContainmentSketch.from_corpora(selections)
    return Model(algorithm, document_count, sketch, StemmerRecord.from_installed(languages))


def load_model(path: Path | str) -> Model:
    with _wrap_load_errors(path):
        return _parse_model(_read_arrays(Path(path).expanduser()), path)


@cache
def load_shipped_model(extractor: str) -> Model:
    path = SHIPPED_DIRECTORY / f"{get_extractor_class(extractor).name}.npz"
    with _wrap_load_errors(path):
        sketch_arrays = _read_arrays(SHIPPED_DIRECTORY / SHARED_SKETCH_FILE)
        return _parse_model(_read_arrays(path) | sketch_arrays, path)


@contextmanager
def _wrap_load_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, error.strerror or "the model is damaged") from error
    except KpqueryError:
        raise
    except Exception as error:  # zipfile, zlib and numpy each raise several exception types
        raise InputError(path, "the file is not a kpquery model, or is damaged") from error


def _select_annotated(store: Store, indices: IntArray | None) -> IntArray:
    lists = get_keyword_gold(store).phrase_lists
    requested = range(len(lists)) if indices is None else np.unique(indices).tolist()
    if not (annotated := [index for index in requested if lists[index]]):
        raise KpqueryError("cannot train: none of the documents has keyphrases")
    return np.array(annotated)


def _read_arrays(path: Path) -> ModelArrays:
    with zipfile.ZipFile(path) as archive:
        if f"{ArrayName.FORMAT_VERSION}.npy" not in archive.namelist():
            raise InputError(path, "the file is not a kpquery model")
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
            raise InputError(path, "the model is larger than the limit of 1 GiB")
        # `ZipFile.read` verifies the CRC.
        files = ((name, BytesIO(archive.read(name))) for name in archive.namelist())
        return {name.removesuffix(".npy"): load_array(file) for name, file in files}


def _parse_model(arrays: ModelArrays, path: Path | str) -> Model:
    version = get_valid_array(arrays, ArrayName.FORMAT_VERSION, "i8").item()
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(path, f"the model has format {version}, which needs a newer kpquery")
    extractor = model_format.get_text(arrays, ArrayName.EXTRACTOR)
    if extractor not in EXTRACTORS:
        raise InputError(path, f"the model's extractor {extractor!r} needs a newer kpquery")
    algorithm = get_extractor_class(extractor).from_arrays(arrays)
    document_count = get_valid_array(arrays, ArrayName.DOCUMENT_COUNT, "i8").item()
    if version == 1:
        return Model(
            algorithm, document_count, MinHashSketch.from_arrays(arrays), None, tokenization=1
        )
    sketch, stemmer = ContainmentSketch.from_arrays(arrays), StemmerRecord.from_arrays(arrays)
    tokenization = 1 if version == 2 else TOKENIZATION_VERSION
    return Model(algorithm, document_count, sketch, stemmer, tokenization=tokenization)

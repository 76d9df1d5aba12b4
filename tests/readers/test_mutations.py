"""In every format, a truncated or mutated file gives a consistent index or a clear error."""

import random

import markup_samples
import pytest
import record_samples
import tagged_samples
from corpus_files import build_index, write_files

from kpquery.errors import KpqueryError
from kpquery.readers.options import ReadOptions
from kpquery.readers.registry import list_format_names

SAMPLES = markup_samples.SAMPLES | record_samples.SAMPLES | tagged_samples.SAMPLES
INSERTIONS = [b"", b"9" * 30, b"\xff", b"-1", b"null", *map(str.encode, '\0\t\n "<[(|#-_,')]
TRIAL_COUNT = 8


def mutate_bytes(data, rng):
    """Truncate `data`, or replace or repeat a range of bytes or lines."""
    units = data.splitlines(keepends=True) if rng.random() < 0.3 else [bytes([b]) for b in data]
    start = rng.randrange(len(units) + 1)
    if rng.random() < 0.25:
        return b"".join(units[:start])
    end = start + rng.choice([0, 1, 1, 2, 5, 30])
    replacement = rng.choice([*INSERTIONS, *[b"".join(units[start:end]) * 2] * 4])
    return b"".join([*units[:start], replacement, *units[end:]])


def test_every_format_has_a_sample():
    assert set(SAMPLES) >= set(list_format_names())


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_file_gives_an_index_or_names_the_file(tmp_path, name):
    rng = random.Random(name)
    for trial in range(TRIAL_COUNT):
        directory = write_files(tmp_path / str(trial), SAMPLES[name])
        file = directory / rng.choice(sorted(SAMPLES[name]))
        for _ in range(rng.randint(1, 3)):
            file.write_bytes(mutate_bytes(file.read_bytes(), rng))
        # Forcing the format reaches the reader with files that detection would turn away.
        is_forced = trial % 2 and len(SAMPLES[name]) == 1
        options = ReadOptions(input_format=name if is_forced else None)
        try:
            store = build_index(directory, tmp_path / f"index{trial}", options)
        except KpqueryError as error:
            message = str(error)
        else:
            message = str(directory)
            assert store.documents.spans.lengths.sum() == store.token_count
            assert store.sentences.spans.lengths.sum() == store.token_count
            for spans in (store.structures[layer].spans for layer in store.layers):
                assert ((spans.starts >= 0) & (spans.ends <= store.token_count)).all()
        assert str(directory) in message

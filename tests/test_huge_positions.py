"""Positions above 2**32, in a store whose first four billion tokens are sparse-file holes."""

import sys

import numpy as np
import polars as pl
import pytest
from numpy.lib.format import open_memmap

import kpquery
from kpquery.index.regions import END, START, write_regions
from kpquery.index.store import Store

PADDING_TOKENS = (1 << 32) + 64
QUERIES = [
    "zelí",
    ".*í",
    r'"\." [] [lemma="být"]',
    "a:[] []{0,5} b:[] :: a.word = b.word",
    "<entity/> []",
]


def save_with_padding(file, array, padding):
    padded = open_memmap(file, "w+", array.dtype, (*array.shape[:-1], padding + array.shape[-1]))
    padded[..., padding:] = array


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files")
def test_hits_and_scores_past_four_billion_tokens(tmp_path, monkeypatch):
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "original"))
    original = kpquery.open("staveni")
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "padded"))
    padded = kpquery.open("staveni")
    directory = padded.store.directory
    for attribute_directory in directory.glob("attribute*"):
        save_with_padding(
            attribute_directory / "ids.npy",
            np.load(attribute_directory / "ids.npy"),
            PADDING_TOKENS,
        )
        save_with_padding(
            attribute_directory / "bitmaps.npy",
            np.load(attribute_directory / "bitmaps.npy"),
            PADDING_TOKENS // 64,
        )
        np.save(
            attribute_directory / "postings.npy",
            np.load(attribute_directory / "postings.npy").astype(np.uint64) + PADDING_TOKENS,
        )
    with (directory / "spacing.bin").open("wb") as file:
        file.seek(PADDING_TOKENS)
        file.write(original.store.spacing.tobytes())
    for index, regions in enumerate(original.store.structures.values()):
        write_regions(
            directory / f"structure{index}",
            regions.table.with_columns(pl.col(START, END) + PADDING_TOKENS),
        )
    monkeypatch.setattr("kpquery.evaluation.context.open_store", lambda *_: Store(directory))
    padded = kpquery.open("staveni")

    assert len(padded) == PADDING_TOKENS + 1000
    for query in QUERIES:
        expected = (
            original.search(query).to_polars().with_columns(pl.col("start", "end") + PADDING_TOKENS)
        )
        assert padded.search(query).to_polars().rows() == expected.rows() != []
        for unit in ("token", "span", "sentence", "keyphrase"):
            actual_cases, expected_cases = (
                corpus.evaluate(query, unit=unit).cases("fp") for corpus in (padded, original)
            )
            assert (actual_cases.starts - PADDING_TOKENS).tolist() == expected_cases.starts.tolist()

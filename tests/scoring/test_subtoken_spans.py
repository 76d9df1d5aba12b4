"""Character spans that start or end inside a token of kpquery's tokenization."""

import json

import pytest

import kpquery

TEXT = "Zoë left anti-Röma Oslo-based Acme"
ZOE, ROMA, OSLO, ACME = (0, 3), (14, 18), (19, 23), (30, 34)


@pytest.fixture
def write_spans(tmp_path):
    def write_file(name, ranges):
        spans = [{"start": start, "end": end, "label": "X"} for start, end in ranges]
        (tmp_path / name).write_text(json.dumps({"text": TEXT, "spans": spans}))
        return tmp_path / name

    return write_file


def score_files(gold, output):
    corpus = kpquery.open(gold, language="en")
    score = corpus.evaluate(corpus.predictions(output))
    return score.tp, score.fp, score.fn


@pytest.mark.parametrize("is_tokenized", [False, True])
@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ([ZOE, ROMA, OSLO, ACME], (4, 0, 0)),
        ([ZOE, (9, 18), (19, 29), ACME], (2, 2, 2)),
        ([(0, 2), ROMA, (19, 22), ACME], (2, 2, 2)),
        ([ZOE, (30, 32), (32, 34)], (1, 2, 3)),
        ([], (0, 0, 4)),
    ],
)
def test_spans_are_compared_by_characters(write_bio, write_spans, is_tokenized, ranges, expected):
    tagged = write_bio([["Zoë/B-X left anti - Röma/B-X Oslo/B-X - based Acme/B-X"]])
    gold = tagged if is_tokenized else write_spans("gold.jsonl", [ZOE, ROMA, OSLO, ACME])
    assert score_files(gold, write_spans("out.jsonl", ranges)) == expected


def test_tags_are_scored_against_widened_gold(write_bio, write_spans):
    output = write_bio([["Zoë left anti/B-X -/I-X Röma/I-X Oslo/B-X - based Acme"]])
    assert score_files(write_spans("gold.jsonl", [ROMA, OSLO]), output) == (1, 1, 1)

"""Compare results on real corpora with reference output from other tools."""

import json
from functools import cache
from hashlib import sha1

import kpquery

open_cached = cache(kpquery.open)


def read_cases(path):
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert cases
    return cases


def test_hits_equal_cqp_and_manatee(shared_directory):
    mismatches = []
    for case in read_cases(shared_directory / "cases/cql.jsonl"):
        hits = open_cached(shared_directory / case["corpus"]).search(
            case["query"], strategy=case["strategy"]
        )
        lines = "".join(f"{start}\t{end - 1}\n" for start, end in hits.spans)
        if (len(hits), sha1(lines.encode()).hexdigest()) != (case["hits"], case["sha1"]):
            mismatches.append((case["query"], case["strategy"], len(hits), case["hits"]))
    assert not mismatches


def test_confusion_counts_equal_cqp_and_seqeval(shared_directory):
    count_names = ("tp", "fp", "fn", "tn")
    for case in read_cases(shared_directory / "cases/scores.jsonl"):
        score = open_cached(shared_directory / case["corpus"]).evaluate(
            case["query"], case["gold"], unit=case["unit"]
        )
        assert [score[name] for name in count_names] == [case[name] for name in count_names], case

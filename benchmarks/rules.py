"""Time an edit in the rules pane: one search, the set's score, and the counts of every rule.

python benchmarks/rules.py [WORDS]
"""

import sys
from dataclasses import replace
from pathlib import Path

from common import measure_median_time, report_metric
from trees import TYPING_MILLISECONDS, generate_treebank

import kpquery
from kpquery.jobs import Job
from kpquery.tui.rules_pane.results import compute_result

RULES = Path(__file__).parents[1] / "examples/passive.toml"
QUESTION = kpquery.Question(gold="pattern { V -[aux:pass]-> A }", where="split=dev:20%")


def main(word_count=1_000_000):
    corpus = kpquery.open(generate_treebank(word_count), language="en")
    file = kpquery.RuleFile.from_path(RULES)
    previous = compute_result(corpus, QUESTION, file, None, Job())
    edited = file.replace_rule(1, replace(file.rules[1], query='[lemma="get"] @[xpos="VBN"]'))
    milliseconds, _ = measure_median_time(
        lambda: compute_result(corpus, QUESTION, edited, previous, Job())
    )
    name = f"an edit of {len(file.rules)} rules on {len(corpus):,} words"
    return report_metric(name, milliseconds, TYPING_MILLISECONDS, suffix=" ms")


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))

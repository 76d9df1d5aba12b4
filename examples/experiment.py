"""Compare KEA's runs as in "The published experiment" of docs/scoring.md.

Usage: python examples/experiment.py [CORPUS METADATA_FIELD]
"""

import sys

import kpquery


def format_percent(fraction):
    return "undefined" if fraction is None else f"{fraction:.1%}"


corpus_name, group_field = sys.argv[1:] or ("tesis", "area")
comparison = kpquery.open(corpus_name).compare(["kea"], by=group_field, k=10)

print(f"{group_field:16}  docs  keywords  run          matches    recall precision")
for row in comparison.table("kea"):
    group_columns = f"{row.group:16}{row.documents:6}{row.keywords:10}"
    for run, match_count in row.matches.items():
        recall, precision = format_percent(row.recall(run)), format_percent(row.precision(run))
        print(f"{group_columns}  {run:12}{match_count:8}{recall:>10}{precision:>10}")

for entry, baseline, difference in comparison.differences:
    significance = "significant" if difference.is_real else "not significant"
    change = f"{difference.metric} {100 * difference.f1:+.1f} points"
    print(f"{entry.run} against {baseline.run}: {change} (p = {difference.p:.3f}, {significance})")

"""Analyse a query's errors, apply suggested edits, and write the report ./improved.html."""

import kpquery

BASELINE_QUERY = ".*í"

corpus = kpquery.open("staveni")
baseline_score = corpus.evaluate(BASELINE_QUERY, gold="entity")

false_positives = corpus.lines(baseline_score, "fp")
print("Suffixes of the false positives:")
for suffix, count, _ in false_positives.frequencies("ending:2").head(4).iter_rows():
    sampled_words = false_positives.only("ending:2", suffix).sample(3).to_polars()["match"]
    print(f"  -{suffix}: {count}, such as {', '.join(sampled_words)}")

suggestions = corpus.suggest(baseline_score, steps=3)
for suggestion in suggestions:
    print(f"{suggestion.edit}: held-out F1 {suggestion.held_out_gain:+.3f}")

contrast = corpus.contrast(suggestions.query, BASELINE_QUERY, gold="entity")
print(suggestions.query)
print(f"F1 {baseline_score.f1:.2f} → {contrast.score.f1:.2f}")
print("True positives lost:", *contrast.cases("tp-lost").to_polars()["match"])

corpus.export(corpus.report(contrast.score), "improved.html", overwrite=True)

"""The contents of HTML reports."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from kpquery.analysis.breakdown import compute_breakdown, list_breakdown_keys
from kpquery.analysis.concordance import Lines
from kpquery.analysis.result_tables import build_breakdown_table, build_concordance_table
from kpquery.evaluation.comparison import Comparison
from kpquery.evaluation.export import build_score_frame
from kpquery.evaluation.label_comparison import LabelComparison
from kpquery.evaluation.result_tables import build_experiment_table
from kpquery.index.regions import LABEL
from kpquery.jobs import Job
from kpquery.options import DEFAULT_SEED, Cell
from kpquery.scoring.label_score import LabelScore
from kpquery.scoring.label_tables import build_average_table, build_matrix_table
from kpquery.scoring.result_tables import CELL_COLOURS, build_confusion_table, build_measure_table
from kpquery.scoring.rule_score import RuleScore
from kpquery.scoring.score import Score
from kpquery.tables.formatters import format_percent
from kpquery.tables.html import CodeParagraph, HtmlElement, render_fragment, render_page
lazy from kpquery.analysis.sentence_trees import build_sentence_tree

_SAMPLE_SIZE = 25
_MAX_ROWS = 10
_MAX_TREES = 5  # for each cell
_MAX_LABELS = 60
_MAX_COUNTED_TOKENS = 10  # frequencies of longer cases, such as sentences, are uninformative
_CELL_TITLES = {Cell.FP: "False positives", Cell.FN: "False negatives", Cell.TP: "True positives"}


def render_report(result: Score | Comparison, corpus_name: str, job: Job) -> str:
    """Return a self-contained HTML page about `result`."""
    if isinstance(result, Score):
        fragment = render_fragment(*_build_score_elements(result, job))
        return render_page(f"Score on {corpus_name}", fragment)
    if isinstance(result, LabelComparison):
        return render_page(f"Systems on {corpus_name}", result._repr_html_())
    return render_page(f"Extractors on {corpus_name}, k = {result.k}", result._repr_html_())


def build_experiment_frame(comparison: Comparison) -> pl.DataFrame:
    """Return a row for each extractor, group and run of `comparison`, or for each system."""
    if isinstance(comparison, LabelComparison):
        rows = (
            build_score_frame(score).select(pl.lit(name).alias("system"), pl.all())
            for name, score in comparison.scores.items()
        )
        return pl.concat(rows, how="diagonal_relaxed")
    tables = (
        build_experiment_table(name, comparison.table(name), comparison.k, comparison.by)
        for name in comparison.systems
    )
    return pl.concat([table.frame for table in tables], how="vertical_relaxed")


def _build_score_elements(score: Score, job: Job) -> Iterator[HtmlElement]:
    yield CodeParagraph("System", score.system.provenance.name)
    yield CodeParagraph("Gold", score.gold.provenance.gold)
    if score.where:
        yield CodeParagraph("Subcorpus", score.where)
    measures = build_measure_table(score, score.ranking, score.intervals(DEFAULT_SEED, job))
    yield [build_confusion_table(score, score.unit), measures]
    yield (
        f"The intervals are from a bootstrap over {score.blocks.count:,} {score.blocks.kind}, "
        f"with seed {DEFAULT_SEED}, and are at least as wide as the Wilson intervals."
    )
    yield from score.notes
    yield CodeParagraph("Signature", score.signature)
    if isinstance(score, RuleScore):
        yield score.build_rule_table()
    keys = list_breakdown_keys(score)
    if isinstance(score, LabelScore):
        yield from _build_label_elements(score)
        keys = [key for key in keys if key != LABEL]
    key = keys[0]
    frame = compute_breakdown(score, key, job)
    yield build_breakdown_table(frame.head(_MAX_ROWS), key)
    if len(frame) > _MAX_ROWS:
        yield f"The worst {_MAX_ROWS} of {len(frame):,}."
    for cell, title in _CELL_TITLES.items():
        if lines := Lines.from_cases(score.cases(cell, job), score.judged_documents):
            sample = lines.sample(_SAMPLE_SIZE)
            table = build_concordance_table(sample, CELL_COLOURS[cell])
            yield replace(table, title=f"{title}: {len(lines):,}")
            yield from _describe_lines(lines)
            if score.get_tree_source(Cell.TP):  # the system or the gold is a tree query
                cases = (sample[index : index + 1] for index in range(min(len(sample), _MAX_TREES)))
                yield from filter(None, map(build_sentence_tree, cases))


def _build_label_elements(score: LabelScore) -> Iterator[HtmlElement]:
    if score.accuracy is not None:
        yield f"Accuracy: {format_percent(score.accuracy, 2)}."
    if score.kappa is not None:
        yield f"Cohen's kappa over tokens: {score.kappa:.3f}."
    for name, table in score.list_tables().items():
        yield table.head(_MAX_ROWS if name == "confusions" else _MAX_LABELS)
        if name == "labels":
            yield build_average_table(score.averages)
    if score.has_labels and len(score.labels) <= _MAX_LABELS:
        yield build_matrix_table(score.table("matrix"))


def _describe_lines(lines: Lines) -> Iterator[str]:
    if len(lines) > _SAMPLE_SIZE:
        yield f"A sample of {_SAMPLE_SIZE}, with seed {DEFAULT_SEED}."
    if lines.spans.lengths.max() <= _MAX_COUNTED_TOKENS:
        rows = lines.frequencies().head(_MAX_ROWS).iter_rows()
        yield "Most frequent: " + ", ".join(f"{value} ({count:,})" for value, count, _ in rows)

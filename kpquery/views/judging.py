"""Reports of judged samples, corrections and rating studies."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from kpquery.judging.corrections import CorrectionRecord
from kpquery.judging.estimate import PrecisionEstimate
from kpquery.judging.hit_sample import HitSample, Verdict
from kpquery.judging.rating_report import RatingReport
from kpquery.judging.result_tables import build_correction_table, build_rating_table
from kpquery.judging.sample import Sample
from kpquery.judging.sentence_sample import SentenceSample
from kpquery.judging.spreadsheets import ImportSummary
from kpquery.judging.study import Study
from kpquery.scoring.confusion import divide_or_none
from kpquery.scoring.result_tables import MEASURE_NAMES
from kpquery.scoring.score import Score
from kpquery.tables.formatters import format_percent
from kpquery.util.strings import format_count
from kpquery.views.formatting import render_plain
from kpquery.views.tables import TableRenderer

VERDICT_MARKERS = {
    Verdict.RIGHT: ("✓", "green"),
    Verdict.WRONG: ("✗", "red"),
    Verdict.UNSURE: ("?", "yellow"),
    None: ("·", "dim"),
}
_MAX_LISTED_ITEMS = 20


def render_estimate(
    estimate: PrecisionEstimate, margin: float, bar_width: int = 0
) -> Iterator[Text]:
    line = _render_measure("Precision", estimate.precision, estimate.interval)
    if estimate.interval and bar_width:
        bar = _render_interval_bar(estimate.precision or 0, estimate.interval, bar_width)
        line += Text("  ") + bar
    yield line
    counts = {"right": estimate.right_count, "wrong": estimate.wrong_count}
    counts["unsure"] = estimate.unsure_count
    cells = []
    for name, count in counts.items():
        symbol, style = VERDICT_MARKERS[Verdict(name)]
        cells.append(Text(f"{symbol} {count:,} {name}", style))
    if estimate.skipped_count:
        cells.append(Text(f"{estimate.skipped_count:,} skipped", "yellow"))
    yield Text("  ").join([*cells, Text(f"of {format_count(estimate.hit_count, 'hit')}", "dim")])
    yield Text(_describe_remaining_count(estimate, margin), "italic")


def render_scope(sample: Sample) -> Text:
    description = sample.scope_description
    return render_plain(description[0].upper() + description[1:], "bold")


def render_hit_report(sample: HitSample, margin: float) -> RenderableType:
    estimate = sample.estimate
    lines = [render_scope(sample), *render_estimate(estimate, margin)]
    if estimate.unsure_count or estimate.skipped_count:
        lines.append(Text("The interval covers both outcomes of unsure and skipped lines."))
    if sample.excluded_count:
        uncounted = format_count(sample.excluded_count, "other verdict")
        lines.append(Text(f"Stored, but not counted until this query samples them: {uncounted}."))
        lines.append(render_judged_matches(sample.count_judged_matches()))
    return Group(*lines, *render_stale_verdicts(sample))


def render_judged_matches(counts: dict[Verdict, tuple[int, int]]) -> Text:
    right, wrong = ("{:,} of {:,}".format(*counts[key]) for key in (Verdict.RIGHT, Verdict.WRONG))
    return Text(f"The query matches {right} spans judged right, and {wrong} judged wrong")


def render_sentence_progress(sample: SentenceSample) -> Iterator[Text]:
    sentences = format_count(len(sample.counted_sentences), "sentence")
    cases = format_count(sample.case_count, "case")
    yield Text.assemble((sentences, "bold"), " judged, with ", (cases, "bold"))
    if pending_count := sample.pending_count:
        yield Text(f"{pending_count:,} more will count once all earlier ones are judged.", "yellow")


def render_bracketed_words(words: Sequence[str], cases: Iterable[tuple[int, int]]) -> list[Text]:
    """Return `words` with `cases` in brackets, so that they are visible without colour."""
    texts = [render_plain(word) for word in words]
    for start, end in cases:
        texts[start] = Text("[") + texts[start]
        texts[end - 1] += "]"
        for word in texts[start:end]:
            word.stylize("bold green")
    return texts


def render_judged_measures(score: Score) -> Iterator[Text]:
    for name, interval in score.intervals().items():
        numerator, denominator = score.measure_terms[name]
        value = divide_or_none(numerator, denominator)
        line = _render_measure(f"{MEASURE_NAMES[name]:9}", value, interval)
        yield line.append(f"  {numerator:,}/{denominator:,}", "dim")


def render_stale_verdicts(sample: Sample) -> Iterator[Text]:
    if stale_entries := sample.stale_judgements:
        yield Text(format_stale_notice(len(stale_entries), "verdict"), "yellow")
        for entry in stale_entries[:_MAX_LISTED_ITEMS]:
            yield render_plain(f"  {entry.location.document_id}: {entry.location.text[:100]}")
        if len(stale_entries) > _MAX_LISTED_ITEMS:
            yield Text("  and more; --json lists them all")


def format_stale_notice(count: int, noun: str) -> str:
    return f"The text has changed for {format_count(count, noun)}: stored, but not used."


def format_import_summary(result: ImportSummary) -> str:
    skipped_counts = {"stored already": result.duplicate_count, "left blank": result.blank_count}
    skipped_counts |= {"for changed text, stored but not used": result.stale_count}
    notes = "".join(f"; {count:,} {reason}" for reason, count in skipped_counts.items() if count)
    return f"Imported {format_count(result.new_count, 'verdict')}{notes}"


def render_correction_cells(correction: CorrectionRecord) -> list[Text]:
    cells = build_correction_table([correction]).format_row(0)
    return [render_plain(text, style) for _, text, style in cells]


def render_correction_table(corrections: Sequence[CorrectionRecord]) -> RenderableType:
    if not corrections:
        return Text("No corrections. Press Ctrl+N in the terminal UI to add one.")
    return TableRenderer(build_correction_table(corrections))


def render_rating_report(study: Study) -> RenderableType:
    report = study.report()
    documents = format_count(len(study.handouts), "document")
    lines: list[RenderableType] = [render_plain(f"Study {study.name}: {documents}", "bold")]
    if report.finished_indices:
        lines += [TableRenderer(build_rating_table(report)), "", *_render_rating_statistics(report)]
    else:
        runs = ", ".join(report.systems)
        lines.append(render_plain(f"No document is rated yet. The runs are {runs}."))
    if report.unfinished_count:
        unfinished = format_count(report.unfinished_count, "document")
        lines.append(Text(f"{unfinished} excluded until every phrase is rated.", "yellow"))
    if changed_documents := study.changed_documents:
        names = ", ".join(changed_documents[:_MAX_LISTED_ITEMS])
        notice = f"Changed since the study began; rated as shown: {names}"
        lines.append(render_plain(notice, "yellow"))
    return Group(*lines)


def _render_measure(name: str, value: float | None, interval: tuple[float, float] | None) -> Text:
    line = Text.assemble(f"{name} ", (f"{format_percent(value):>6}", "bold"))
    if interval:
        line.append("  95% interval ", "dim").append(" to ".join(map(format_percent, interval)))
    return line


def _describe_remaining_count(estimate: PrecisionEstimate, margin: float) -> str:
    target, line_count = f"±{100 * margin:g} points", estimate.count_required_lines(margin)
    if not estimate.hit_count:
        return "There are no hits to judge."
    if estimate.judged_count == estimate.hit_count:
        return "Every hit is judged, so the precision is exact for this corpus."
    if line_count is None or (not line_count and estimate.line_count == estimate.hit_count):
        return f"{target} needs the unsure or skipped lines to be judged."
    if not line_count:
        return f"The margin of {target} is reached."
    if estimate.line_count + line_count == estimate.hit_count:
        return f"{target} needs the remaining {format_count(line_count, 'line')}."
    return f"{target} needs about {format_count(line_count, 'more line')}."


def _render_interval_bar(value: float, interval: tuple[float, float], width: int) -> Text:
    low, high, middle = (round(fraction * (width - 1)) for fraction in (*interval, value))
    bar = "━" * (middle - low) + "●" + "━" * (high - middle)
    return Text.assemble(("─" * low, "dim"), (bar, "cyan"), ("─" * (width - 1 - high), "dim"))


def _render_rating_statistics(report: RatingReport) -> Iterator[Text]:
    if report.agreement:
        measure, value = report.agreement
        yield Text(f"Agreement: {measure} {'undefined' if value is None else f'{value:.3f}'}")
    for pair in report.differences:
        p_value = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
        difference = f"{100 * pair.difference:+.2f} points"
        yield render_plain(f"{pair.system} against {pair.baseline}: {difference}, {p_value}")
    documents = format_count(len(report.document_indices), "document")
    yield Text(f"Paired permutation test over {documents}", "dim")

"""The manual's examples run, its links resolve, and its library reference is complete."""

import inspect
import re
import subprocess
import sys
from annotationlib import Format
from pathlib import Path

import pytest

import kpquery
from kpquery import api, errors
from kpquery.evaluation.suite import CheckResult
from kpquery.extraction.model import Model
from kpquery.jobs import Job
from kpquery.judging.corrections import CorrectionEditor
from kpquery.scoring.significance import Difference
from kpquery.suggestions.search import Suggestions
from kpquery.workspace.history import History

ROOT = Path(__file__).parents[1]
REFERENCE_OWNERS = [
    *(kpquery, api.Corpus, api.Score, api.Ranking, api.Lines, api.Extraction, Model),
    *(api.Comparison, Difference, api.Contrast, Suggestions, api.Question, History),
    *(api.SavedQueries, CheckResult, api.Judging, api.Sample, api.HitSample, api.SentenceSample),
    *(CorrectionEditor, api.Study, Job),
    *(api.LabelScore, api.SystemOutput, api.LabelComparison, api.RuleScore, api.RuleFile),
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def iter_query_examples():
    """Yield the rows of each table that has the columns `query` and `hits`."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", (ROOT / "docs/queries.md").read_text("utf-8")):
        header, _, *rows = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
        for cells in rows if " hits " in header else ():
            yield {
                name.strip(): cell.strip().replace(r"\|", "|")
                for name, cell in zip(header, cells, strict=True)
            }


def test_query_reference_examples_give_their_hits():
    corpus, examples = kpquery.open(ROOT / "examples/tiny.vrt"), list(iter_query_examples())
    assert len(examples) > 40
    for example in examples:
        options = {name: example[name] for name in ("mode", "strategy") if name in example}
        hits = corpus.search(example["query"].strip("`"), **options).to_polars()["match"]
        assert ", ".join(hits) == example["hits"], example


@pytest.mark.parametrize("page", ["library.md", "judging.md"])
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))
    names = {}
    exec("\n".join(blocks), names)
    assert "theses" in names


def read_reference_sections():
    parts = re.split(r"(?m)^## `?(\w+)`?\n", (ROOT / "docs/library.md").read_text("utf-8"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def list_public_members(owner):
    if owner is kpquery:
        return set(kpquery.__all__)
    names = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
    for base in set(REFERENCE_OWNERS) & set(owner.__mro__[1:]):
        names -= list_public_members(base)
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("owner", REFERENCE_OWNERS, ids=lambda owner: owner.__name__)
def test_library_reference_has_every_public_name_and_parameter(owner):
    documented, _, internal = read_reference_sections()[owner.__name__].partition("\nInternal:")
    internal_names = set(re.findall(r"`(\w+)`", internal))
    members = list_public_members(owner)
    assert internal_names <= members
    for name in members - internal_names:
        member = getattr(owner, name, None)
        if inspect.isfunction(member):
            signature = inspect.signature(member, annotation_format=Format.STRING)
            expected = [parameter for parameter in signature.parameters if parameter != "self"]
            listed = re.findall(rf"`{name}\(([^)]*)\)`", documented)
            assert expected in [re.findall(r"\w+", text) for text in listed], name
        else:
            assert re.search(rf"`[^`\s]*\b{name}`|[(,] ?{name}[,)]", documented), name


def test_library_reference_has_every_error():
    classes = [
        name
        for name, value in vars(errors).items()
        if inspect.isclass(value) and issubclass(value, Exception)
    ]
    assert set(re.findall(r"(?m)^\| `(\w+)`", read_reference_sections()["Errors"])) == set(classes)


def test_experiment_example_prints_library_result():
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/experiment.py"], encoding="utf-8"
    )
    corpus = kpquery.open("tesis")
    assert f"total 12 74 sequential {corpus.evaluate(corpus.extract('kea')).tp}" in " ".join(
        printed.split()
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        titles = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if heading else []
        assert heading in [
            "",
            *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles),
        ]

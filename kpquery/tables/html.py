"""HTML rendering for reports and notebooks. Every value is escaped."""

from dataclasses import dataclass
from functools import cache

lazy import jinja2

from kpquery.tables.model import ResultTable
from kpquery.tables.sentence_tree import SentenceTree
from kpquery.util.strings import escape_controls


@dataclass(frozen=True, slots=True)
class CodeParagraph:
    label: str
    code: str


# A string is rendered as a note, and a list as tables side by side.
type HtmlElement = ResultTable | list[ResultTable] | CodeParagraph | SentenceTree | str


def render_fragment(*elements: HtmlElement) -> str:
    """Return `elements` as a <div> whose style sheet applies only to its own contents."""
    return _create_environment().get_template("fragment.html").render(elements=elements)


def render_page(title: str, fragment: str) -> str:
    """Return a self-contained page around `fragment`, which must come from `render_fragment`."""
    return _create_environment().get_template("page.html").render(title=title, fragment=fragment)


@cache
def _create_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("kpquery.tables"),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else escape_controls(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )

"""The input widgets of the query pane, read and written as one `Question`."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import SuggestFromList

from kpquery.api import Corpus, Question
from kpquery.errors import QueryError
from kpquery.options import Match, Mode, Strategy, Unit
from kpquery.tui.widgets.controls import AUTO, CompactSelect, FormField
from kpquery.tui.widgets.query_input import QueryInput
from kpquery.util.strings import escape_controls

_PLACEHOLDERS = {
    "query": 'A regex such as .*ly, or CQL such as [lemma="be"] []',
    "gold": "none: hits are only listed",
    "where": 'all; or such as id="a.*" & year!=2020',
}


class QuestionForm:
    """The keys of `inputs` and `selectors` are both widget ids and field names of `Question`."""

    def __init__(self, question: Question) -> None:
        self.inputs = {
            name: QueryInput(getattr(question, name) or "", name, hint, compact=name != "query")
            for name, hint in _PLACEHOLDERS.items()
        }
        self.selectors = {
            "mode": CompactSelect([AUTO, *Mode], question.mode, "mode"),
            "strategy": CompactSelect(Strategy, question.strategy, "strategy"),
            "unit": CompactSelect([AUTO, *Unit], question.unit, "unit"),
            "match": CompactSelect(Match, question.match, "match"),
        }
        self._where_field = FormField("Subcorpus", self.inputs["where"])
        self._where_field.display = bool(question.where)

    def compose_options(self) -> ComposeResult:
        fields = [FormField(name.capitalize(), select) for name, select in self.selectors.items()]
        gold_field = FormField("Gold", self.inputs["gold"])
        yield Horizontal(gold_field, Horizontal(*fields, classes="options"), id="query-options")
        yield self._where_field

    def get_question(self) -> Question:
        mode, strategy, unit, match = self.selectors.values()
        gold, where = (self.inputs[name].value.strip() or None for name in ("gold", "where"))
        scoring_options = (gold, unit.explicit_name, match.selected_name)
        query_options = (mode.explicit_name, strategy.selected_name)
        return Question(self.inputs["query"].value, *scoring_options, *query_options, where)

    def set_question(self, question: Question) -> None:
        for name, text_input in self.inputs.items():
            text_input.set_text(getattr(question, name))
        for name, selector in self.selectors.items():
            selector.value = getattr(question, name) or AUTO
        self._where_field.display = bool(question.where)

    def set_corpus(self, corpus: Corpus, is_first_corpus: bool) -> None:
        """Reset the gold and the subcorpus. If `is_first_corpus`, keep their initial values."""
        gold, where = self.inputs["gold"], self.inputs["where"]
        if not is_first_corpus:
            where.value, self._where_field.display = "", False
        if not (is_first_corpus and gold.value):
            gold.value = escape_controls(corpus.default_gold or "")
        labels = [f"{layer}:{label}" for layer, counts in corpus.layers.items() for label in counts]
        gold.suggester = SuggestFromList(map(escape_controls, [*corpus.gold_names, *labels]))
        where.suggester = SuggestFromList(map(escape_controls, corpus.list_example_filters()))

    def focus_input(self, name: str) -> None:
        self._where_field.display = name == "where" or bool(self.inputs["where"].value.strip())
        self.inputs[name].focus()

    def mark_error(self, error: QueryError | None) -> None:
        for name, text_input in self.inputs.items():
            text_input.mark_error(error.offset if error and error.role == name else None)

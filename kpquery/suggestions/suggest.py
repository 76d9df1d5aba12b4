"""Suggestions for a query or a rule set that has been scored."""

from collections.abc import Sequence
from contextlib import suppress

from kpquery.analysis.group_keys import get_token_column
from kpquery.annotations.query import Query
from kpquery.annotations.rules.rule_set import RuleSet
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.index.attribute import WORD, Attribute
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.options import BETA_BY_METRIC, Mode, Strategy
from kpquery.query.syntax import tree
from kpquery.query.syntax.modes import detect_mode
from kpquery.scoring.score import Score
from kpquery.scoring.signature import format_signature
from kpquery.suggestions.edits import EditableQuery
from kpquery.suggestions.search import EditSearch, Suggestion, Suggestions
lazy from kpquery.suggestions.rule_search import RuleSetSearch

_MAX_SUGGESTIONS = 8
_MAX_LARGE_CORPUS_SUGGESTIONS = 5  # each suggestion requires one query evaluation
_MIN_LARGE_CORPUS_TOKENS = 5_000_000


def suggest_edits(
    score: Score, steps: int | None, favour: str, attributes: Sequence[str], seed: int, job: Job
) -> Suggestions:
    """Return the best single edits of the scored system, or up to `steps` successive edits."""
    query, store = score.system, score.gold.store
    if not isinstance(query, Query | RuleSet):
        raise KpqueryError("suggestions require the score of a query or a rule set")
    if favour not in BETA_BY_METRIC:
        raise KpqueryError(describe_unknown("favour", favour, BETA_BY_METRIC))
    if isinstance(query, Query):
        EditableQuery.from_text(query.text, query.mode)  # reject it before the search
    queries = [query] if isinstance(query, Query) else [s.query for s in query.searches.values()]
    names = list(dict.fromkeys(attributes or _select_default_attributes(store, queries, score)))
    for name in names:
        get_token_column(store, name)  # raises for an unknown attribute

    def compile_query(text: str) -> Query:
        strategy = query.strategy if isinstance(query, Query) else Strategy.LONGEST
        return Query(store, text, Mode.CQL, strategy, job)

    provenance = {"favour": favour, "attributes": ",".join(names), "seed": seed, "steps": steps}
    signature = format_signature(*score.signature_groups, provenance)
    settings = (score, compile_query, names, BETA_BY_METRIC[favour], seed, job)
    if isinstance(query, RuleSet):
        return RuleSetSearch(*settings).suggest_rules(steps, signature)
    search = EditSearch(*settings)
    baseline = search.evaluate_query(query.text, score.scorer)
    suggestions: list[Suggestion] = []
    if steps is None:
        is_large = store.token_count >= _MIN_LARGE_CORPUS_TOKENS
        limit = _MAX_LARGE_CORPUS_SUGGESTIONS if is_large else _MAX_SUGGESTIONS
        suggestions = search.find_improvements(baseline, query.mode, limit)
    for _ in range(steps or 0):
        current, mode = (suggestions[-1].after, Mode.CQL) if suggestions else (baseline, query.mode)
        if not (improvements := search.find_improvements(current, mode, 1)):
            break
        suggestions += improvements
    return Suggestions(baseline, suggestions, steps is not None, search.held_out_summary, signature)


def _select_default_attributes(store: Store, queries: list[Query], score: Score) -> list[str]:
    """Return `word` and the attributes of `queries`, except those that would leak the gold."""
    gold, excluded = score.gold.provenance.gold, []
    if detect_mode(gold) in (Mode.CQL, Mode.GREW):
        excluded = list(_find_attributes(store, Query(store, gold)).values())
    elif score.gold.layer in store.attributes:
        excluded = [store.attributes[score.gold.layer]]
    attributes = [item for query in queries for item in _find_attributes(store, query).items()]
    return [
        WORD,
        *(name for name, value in attributes if value is store.word or value not in excluded),
    ]


def _find_attributes(store: Store, query: Query) -> dict[str, Attribute]:
    """Return the token attributes that `query` reads, by name."""
    if query.tree_matcher:
        names = sorted(query.tree_matcher.attribute_names)
    else:
        nodes = tree.iter_descendants(query.tree)
        names = [node.attribute.text for node in nodes if isinstance(node, tree.Reference)]
    attributes = {}
    for name in names:
        with suppress(KpqueryError):  # the name is a structure field
            attributes[name] = get_token_column(store, name).attribute
    return attributes

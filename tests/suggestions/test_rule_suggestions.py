"""Suggested rules, and edits of queries with targets. Each reported score must be reproducible."""

import pytest
from rule_files import create_rules

import kpquery

GOLD = '[word="quickly|slowly|fast"]'


@pytest.fixture
def corpus(open_documents):
    return open_documents(*["We ran quickly and fast. A lovely dog sat slowly."] * 25)


def assert_reproduces(evaluation, score):
    total = evaluation.total
    assert (total.tp, total.fp, total.fn) == (score.tp, score.fp, score.fn)


def test_both_a_rule_and_an_exclusion_are_suggested(corpus):
    file = create_rules(".*ly")
    suggestions = corpus.suggest(corpus.evaluate(corpus.load_rules(file), GOLD))
    rules = {(step.rule.query, step.rule.exclude) for step in suggestions}
    assert rules >= {('[word="fast"]', False), ('[word="lovely"]', True)}
    for step in suggestions:
        assert_reproduces(
            step.after, corpus.evaluate(corpus.load_rules(file.add_rule(step.rule)), GOLD)
        )


def test_apply_appends_all_steps(corpus, tmp_path, run_command):
    (path := tmp_path / "rules.toml").write_text("# A comment.\n[[rule]]\nquery = '.*ly'\n")
    options = (corpus.path, "--rules", path, "--gold", GOLD)
    run_command("suggest", *options, "--steps", 5, "--apply")
    assert run_command("eval", *options, "--json")["f1"] == 1
    assert path.read_text().startswith("# A comment.\n")


@pytest.mark.parametrize("gold", ["upos", '[upos="ADV"]', "pattern { X [upos=ADV] }"])
def test_suggestions_do_not_read_the_attribute_of_the_gold(gold):
    corpus = kpquery.open("sentences")
    system = corpus.load_rules(create_rules(('[upos="X" | lemma="a"]', {"label": "ADV"})))
    assert "|attributes:word,lemma|" in corpus.suggest(corpus.evaluate(system, gold)).signature


def test_suggested_rules_have_labels(write_bio):
    sentences = ["Ann/B-PER saw Rome/B-LOC", "we met Bob/B-PER there"]
    corpus = kpquery.open(write_bio([sentences] * 25))
    system = corpus.load_rules(create_rules(("Ann|there", {"label": "PER"})))
    suggestions = corpus.suggest(corpus.evaluate(system), 5)
    score = corpus.evaluate(corpus.load_rules(suggestions.file))
    assert score.macro_f1 == 1
    assert_reproduces(suggestions.best, score)


@pytest.mark.parametrize(
    "query",
    [
        '[] @[word=".*ly"]',
        '@".*ly" [] within s',
        '[word=".*ly"] [: word!="x" :]',
        '[word in @"{path}"]',
        '[word=".*ly"] within 3',
        '[word=".*ly"] cut 1000',
    ],
)
def test_edits_of_queries_with_targets_and_lists(corpus, tmp_path, query):
    (path := tmp_path / "words.txt").write_text("quickly\nlovely\nslowly\n")
    suggestions = corpus.suggest(corpus.evaluate(query.format(path=path), GOLD), 4)
    score = corpus.evaluate(suggestions.query, GOLD)
    assert_reproduces(suggestions.best, score)
    assert score.f1 == 1

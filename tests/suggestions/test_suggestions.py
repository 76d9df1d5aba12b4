"""Query edit suggestions, and comparison of two queries."""

import pytest

import kpquery
from kpquery.errors import KpqueryError
from kpquery.jobs import Cancelled, Job
from kpquery.options import Mode
from kpquery.suggestions.edits import AttributeTest, EditableQuery
from kpquery.util.sampling import sample_indices

NOUNS = '[upos="NOUN" & lemma=".*í" & feats=".*Gender=Neut.*"]'
QUERIES = [
    ".*b",
    '.*b [^"]+',
    '"a|b"%c',
    '[tag="N" | word="a"]+ within s',
    '[tag="N" -> word="a"] []?;',
    'x:[] y:[word=".*b"] :: x.tag = y.tag',
    'x:[] [tag=x.tag & word!="a"]',
    '<s> [word!="a"]{1,2}',
    '(meet [tag="N"] "a" -2 2)',
]
EVALUATION_OPTIONS = [
    {"unit": "token"},
    {"unit": "span"},
    {"unit": "span", "match": "overlap", "strategy": "all"},
    {"unit": "span", "strategy": "standard", "where": "area!=x"},
    {"unit": "sentence"},
    {"unit": "document"},
    {"unit": "keyphrase"},
]


def get_counts(table):
    return table.tp, table.fp, table.fn, table.tn


@pytest.mark.parametrize(("seed", "query"), list(enumerate(QUERIES)))
def test_reported_counts_equal_evaluation_of_suggested_query(create_random_corpus, seed, query):
    (corpus, _), step_count = create_random_corpus(seed), 0
    for options in EVALUATION_OPTIONS:
        score = corpus.evaluate(query, **options)
        for step in [*corpus.suggest(score), *corpus.suggest(score, 2)]:
            assert get_counts(step.after.total) == get_counts(
                corpus.evaluate(step.query, **options)
            ), step
            assert step.after.searched.f1 > (step.before.searched.f1 or 0)
            step_count += 1
    assert step_count > 20


def test_held_out_documents_are_scored_but_never_searched(open_documents):
    held_out = sample_indices(30, 6, 1).tolist()

    def run_suggest(held_out_text):
        texts = [held_out_text if index in held_out else "aax bbx ccy" for index in range(30)]
        corpus = open_documents(*texts)
        return corpus.suggest(corpus.evaluate(".*x", '"aax|eex"'), 5)

    similar, dissimilar = run_suggest("aax bbx"), run_suggest("ddx " * 50 + "eex aay " * 50)
    assert similar.query == dissimilar.query == '[word=".*x" & word!="bbx"]'
    assert get_counts(dissimilar.best.held_out)[:3] == (300, 300, 0)
    assert (similar.steps[0].held_out_gain, dissimilar.steps[0].held_out_gain) == (1 - 2 / 3, 0)


def test_gold_attributes_are_excluded_by_default(create_random_corpus):
    corpus, _ = create_random_corpus(1)
    score = corpus.evaluate('[word=".*b" & tag=".*"]', '[tag="N"]')
    assert all(step.query.count("tag") == 1 for step in corpus.suggest(score))
    assert "attributes:word|" in corpus.suggest(score).signature
    assert corpus.suggest(score, 3, attributes=["tag"]).best.total.f1 == 1
    assert "attributes:word,tag|" in corpus.suggest(corpus.evaluate('[tag="N"]')).signature


def test_favour_option_trades_precision_for_recall():
    corpus = kpquery.open("staveni")
    precision_counts, recall_counts = (
        corpus.suggest(corpus.evaluate(".*ní"), 3, favour=favour).best.total
        for favour in ("precision", "recall")
    )
    assert precision_counts.precision > recall_counts.precision
    assert precision_counts.recall < recall_counts.recall


def test_edit_can_test_neighbouring_token(open_documents):
    corpus = open_documents(*["to run a run to walk a walk"] * 25)
    suggestions = corpus.suggest(corpus.evaluate("run|walk", '(meet [] "to" -1 -1)'), 3)
    assert suggestions.query == '[word="run|walk"] !containing (meet [] [word="a"] -1 -1)'
    assert suggestions.best.total.f1 == 1


def test_slot_next_to_wildcard_can_gain_alternative(open_documents):
    corpus = open_documents(*["big cat and old dog ran"] * 25)
    assert corpus.suggest(corpus.evaluate("big .*", '"big|old" []'), 1).query == (
        '[word="big|old"] [word=".*"] within s'
    )


def test_suggestions_do_not_depend_on_shard_size(create_random_corpus, monkeypatch):
    def run_suggest():
        corpus, _ = create_random_corpus(2)
        return corpus.suggest(corpus.evaluate(".*b"), 4).to_dict()

    expected = run_suggest()
    monkeypatch.setattr("kpquery.index.store.SHARD_TOKENS", 50)
    assert run_suggest() == expected


def test_suggest_raises_on_phrase_mode_cancellation_and_tiny_corpus(open_documents):
    corpus = kpquery.open("staveni")
    with pytest.raises(KpqueryError, match="regex and cql"):
        corpus.suggest(corpus.evaluate("náměstí", mode="phrase"))
    with pytest.raises(Cancelled):
        corpus.suggest(corpus.evaluate(".*í"), job=Job(cancelled=True))
    tiny_corpus = open_documents("one sentence")
    with pytest.raises(KpqueryError, match="too few"):
        tiny_corpus.suggest(tiny_corpus.evaluate("one", '"sentence"'))


@pytest.mark.parametrize(
    ("query", "method_name", "expected"),
    [
        ('"a"%c', "add_exclusion", '[word="a"%c & word!="x"]'),
        (
            '[tag="N" | tag="V"]+ within s',
            "add_exclusion",
            '[(tag="N" | tag="V") & word!="x"]+ within s',
        ),
        ('[word="a" & word!="b&|"]', "add_exclusion", '[word="a" & word!="b&||x"]'),
        ('[word="a" & word!="b"%l]', "add_exclusion", '[word="a" & word!="b"%l & word!="x"]'),
        ('[word="a" & word!="b"]', "add_alternative", '[word="a|x" & word!="b"]'),
        ('[word="(?i)a"]', "add_alternative", '[word="(?i)a" | word="x"]'),
        ('[tag="N" & word="a"]', "add_alternative", '[(tag="N" & word="a") | word="x"]'),
        ('[word="a" & word!="b"]', "add_override", '[(word="a" & word!="b") | word="x"]'),
        ('<doc id="]"> []', "add_exclusion", '<doc id="]"> [word!="x"]'),
    ],
)
def test_edits_preserve_query_text(query, method_name, expected):
    [slot] = EditableQuery.from_text(query, Mode.CQL).slots
    assert getattr(slot, method_name)(AttributeTest("word", "x")) == expected


@pytest.mark.parametrize(
    ("train", "test", "query", "gold", "min_f1"),
    [
        ("Czech-PUD/cs_pud-ud-test", "Czech-CAC/cs_cac-ud-test", ".*í", NOUNS, 0.73),
        ("English-EWT/en_ewt-ud-dev", "English-EWT/en_ewt-ud-test", ".*ly", '[upos="ADV"]', 0.66),
    ],
)
def test_ten_steps_generalize_to_test_corpus(shared_directory, train, test, query, gold, min_f1):
    train_corpus, test_corpus = (
        kpquery.open(shared_directory / f"data/ud/UD_{name}.conllu") for name in (train, test)
    )
    suggestions = train_corpus.suggest(train_corpus.evaluate(query, gold), 10)
    assert "attributes:word|" in suggestions.signature
    assert test_corpus.evaluate(suggestions.query, gold).f1 >= min_f1


@pytest.mark.parametrize(
    "options", [options for options in EVALUATION_OPTIONS if "strategy" not in options]
)
def test_contrast_changes_equal_count_differences(create_random_corpus, small_shards, options):
    corpus, _ = create_random_corpus(3)
    contrast = corpus.contrast("a|ab|cb", '"ab|b|bab"+', **options)
    gained, lost, added, removed = map(len, contrast.changes.values())
    assert (gained - lost, added - removed) == (
        contrast.score.tp - contrast.pinned.tp,
        contrast.score.fp - contrast.pinned.fp,
    )
    assert gained + lost
    assert contrast.difference.f1 == pytest.approx(contrast.score.f1 - contrast.pinned.f1)


def test_contrast_lists_changed_cases():
    corpus = kpquery.open("staveni")
    contrast = corpus.contrast(".*ním?", ".*[ns]í")
    words = {name: cases.to_polars()["match"] for name, cases in contrast.changes.items()}
    assert all(len(matches) for name, matches in words.items() if name != "fp-added")
    assert all(word.endswith("ním") for word in [*words["tp-gained"], *words["fp-added"]])
    assert all(word.endswith("sí") for word in [*words["tp-lost"], *words["fp-removed"]])
    assert corpus.contrast(".*í", ".*í").difference.p == 1


def test_query_and_extractor_are_scored_on_same_documents():
    corpus = kpquery.open("tesis")
    extraction = corpus.extract("kea")
    extraction.trained_on[:4] = True
    contrast = corpus.contrast(corpus.compile_query(extraction.phrases[5][0], "phrase"), extraction)
    assert contrast.score.left_out == contrast.pinned.left_out == 4
    assert contrast.score.tp + contrast.score.fn == contrast.pinned.tp + contrast.pinned.fn
    assert len(contrast.cases("fp-added")) - len(contrast.cases("fp-removed")) == (
        contrast.score.fp - contrast.pinned.fp
    )

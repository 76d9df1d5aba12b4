"""Rule sets as systems, compared with plain loops over the same text."""

import random
from collections import Counter

import pytest
from rule_files import create_rules, read_sentences

import kpquery
from kpquery.annotations.query import Query

EXCLUDE = {"exclude": True}


def apply_rules(rules):
    """Return the kept and the removed (start, end, label, rule index) of (hits, label, exclude)."""
    kept, removed = set(), {}
    for index, (hits, label, is_exclusion) in rules.items():
        if is_exclusion:
            covered = {position for start, end in hits for position in range(start, end)}
            removed[index] = {
                hit
                for hit in kept
                if label in (None, hit[2]) and covered.intersection(range(*hit[:2]))
            }
            kept -= removed[index]
        else:
            kept |= {(*hit, label, index) for hit in hits}
    return kept, removed


def count_cells(hits, gold, unit, has_labels):
    def list_cases(items):
        if unit == "token":
            return {(p, has_labels and item[2]) for item in items for p in range(*item[:2])}
        return {(*item[:2], has_labels and item[2]) for item in items}

    predicted, expected = list_cases(hits), list_cases(gold)
    return len(predicted & expected), len(predicted - expected), len(expected - predicted)


def assert_equals_loop(score, rules, gold, has_labels=False):
    kept, removed = apply_rules(rules)
    tp, _, _ = counts = count_cells(kept, gold, score.unit, has_labels)
    assert (score.tp, score.fp, score.fn) == counts
    for index, row in enumerate(score.to_dict()["rules"]):
        own = removed.get(index, {hit for hit in kept if hit[3] == index})
        assert (row["tp"], row["fp"]) == count_cells(own, gold, score.unit, has_labels)[:2]
        others = apply_rules({i: rule for i, rule in rules.items() if i != index})[0]
        other_tp, fp, fn = count_cells(others, gold, score.unit, has_labels)
        assert row["unique_tp"] == (0 if index in removed else tp - other_tp)
        assert row["f1_without"] == pytest.approx(2 * other_tp / (2 * other_tp + fp + fn))
        assert len(score.list_rule_cases(row["name"], "fp").load_all()) == row["fp"]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.usefixtures("small_shards")
def test_random_rules_equal_a_loop(write_bio, seed):
    rng = random.Random(seed)
    tags = ["", "", "/B-P", "/B-Q", "/B-P x/I-P"]
    sentences = [
        " ".join(rng.choice("abcd") + rng.choice(tags) for _ in range(5)) for _ in range(24)
    ]
    corpus = kpquery.open(write_bio([sentences[i : i + 3] for i in range(0, 24, 3)]))
    tokens = [token.partition("/") for sentence in sentences for token in sentence.split()]
    words = [word for word, _, _ in tokens]
    gold = [
        (i, i + 1 + (words[i + 1 : i + 2] == ["x"]), tag[2:])
        for i, (_, _, tag) in enumerate(tokens)
        if tag.startswith("B")
    ]
    has_labels, rules, specs = seed % 4 > 1, {}, []
    for index in range(7):
        pattern = [rng.choice(["a", "b", "a|c", "c|d"]), *rng.choice([[], ["x"]])]
        is_exclusion = index > 0 and rng.random() < 0.4
        label = rng.choice(["P", "Q", *[None] * is_exclusion]) if has_labels else None
        hits = [
            (i, i + len(pattern))
            for i, word in enumerate(words)
            if word in pattern[0].split("|") and words[i + 1 : i + len(pattern)] == pattern[1:]
        ]
        rules[index] = (hits, label, is_exclusion)
        specs.append((" ".join(pattern), {"label": label, "exclude": is_exclusion}))
    system = corpus.load_rules(create_rules(*specs))
    score = corpus.evaluate(system, unit=["token", "span"][seed % 2])
    assert_equals_loop(score, rules, gold, has_labels)
    assert ("labels" in score.to_dict()) == has_labels


def test_passive_rules_equal_a_loop_over_a_treebank(shared_directory):
    directory = shared_directory / "data/ud/UD_English-EWT"
    sentences = read_sentences(directory / "en_ewt-ud-test.conllu")
    cases = [(s, i) for s in sentences for i in range(len(s))]

    def follows_lemma(sentence, index, lemma):
        while index and sentence[index - 1]["xpos"] == "RB":
            index -= 1
        return index and sentence[index - 1]["lemma"] == lemma

    def find_hits(predicate):
        return [(p, p + 1) for p, (s, i) in enumerate(cases) if predicate(s[i], s, i)]

    participle = '[xpos="RB"]* @[xpos="VBN"] within s'
    predicates = {
        f'[lemma="be"] {participle}': lambda w, *s: w["xpos"] == "VBN" and follows_lemma(*s, "be"),
        ".*ed": lambda w, *_: w["word"].endswith("ed"),
        '[xpos="VBD|JJ"]': lambda w, *_: w["xpos"] in ("VBD", "JJ"),
        f'[lemma="have"] {participle}': (
            lambda w, *s: w["xpos"] == "VBN" and follows_lemma(*s, "have")
        ),
        '[xpos="VBN"] [: lemma="by" :] within s': (
            lambda w, s, i: w["xpos"] == "VBN" and [n["lemma"] for n in s[i + 1 : i + 2]] == ["by"]
        ),
    }
    rules = {i: (find_hits(p), None, i in (2, 3)) for i, p in enumerate(predicates.values())}
    file = create_rules(*((query, {"exclude": i in (2, 3)}) for i, query in enumerate(predicates)))
    corpus = kpquery.open(directory)
    score = corpus.evaluate(corpus.load_rules(file), '[Voice="Pass"]', split="test")
    assert score.tp > 200
    assert_equals_loop(score, rules, find_hits(lambda w, *_: "Voice=Pass" in w["feats"]))


@pytest.fixture
def entities(write_bio):
    documents = [["Ann/B-PER saw Rome/B-LOC", "in Paris/B-LOC Bob/B-PER sat"], ["Paris/B-PER ran"]]
    return kpquery.open(write_bio(documents))


NAMES = (("Ann|Bob", {"label": "PER"}), ("Rome|Paris", {"label": "LOC"}))


@pytest.mark.parametrize(
    ("rules", "options", "expected", "note"),
    [
        (NAMES, {}, (4, 1, 1), ""),
        (NAMES, {"gold": "entity:LOC"}, (2, 1, 0), ""),
        (NAMES, {"ignore_labels": True}, (5, 0, 0), ""),
        (NAMES, {"label_map": {"PER": "LOC"}}, (5, 0, 0), ""),
        (NAMES, {"unit": "sentence"}, (3, 0, 0), ""),
        (NAMES, {"gold": '[word="Paris"]'}, (2, 3, 0), "the gold has none"),
        ((*NAMES, "ran"), {}, (5, 1, 0), "the rule 'r2' has none"),
        ((("Ann", EXCLUDE), *NAMES), {}, (4, 1, 1), ""),
        ((*NAMES, ("Paris", EXCLUDE | {"enabled": False})), {}, (4, 1, 1), ""),
        ((), {}, (0, 0, 5), ""),
    ],
)
def test_label_options(entities, rules, options, expected, note):
    score = entities.evaluate(entities.load_rules(create_rules(*rules)), **options)
    assert (score.tp, score.fp, score.fn) == expected
    assert score.scoring_notes == ([f"labels are ignored, because {note}"] if note else [])
    assert "F1 without" in entities.report(score)


def test_labels_are_scored_against_an_attribute(create_random_corpus):
    corpus, documents = create_random_corpus(1)
    tags = Counter(tag for document in documents for _, tag, _ in document)
    score = corpus.evaluate(corpus.load_rules(create_rules(("[]", {"label": "N"}))), "tag")
    assert (score.tp, score.fp, score.fn) == (tags["N"], tags["V"], tags["V"])
    assert dict(corpus.breakdown(score, "label")["value", "tp"].rows()) == {"N": tags["N"], "V": 0}


def test_tree_rule_selects_its_node():
    corpus, request = kpquery.open("sentences"), "pattern { V -[obj]-> O }"
    system = corpus.load_rules(create_rules((request, {"node": "O"})))
    assert corpus.evaluate(system, '[deprel="obj"]').f1 == 1


def test_each_rule_is_searched_once(entities, monkeypatch):
    calls, find_targets = Counter(), Query.find_targets

    def count_call(query, *arguments):
        calls[query.text] += 1
        return find_targets(query, *arguments)

    monkeypatch.setattr(Query, "find_targets", count_call)
    score = entities.evaluate(entities.load_rules(create_rules("Ann", "P.*", ("Paris", EXCLUDE))))
    assert score.to_dict()["rules"]
    assert score.intervals()
    assert calls == {"Ann": 1, "P.*": 1, "Paris": 1}


def test_digest_covers_lists_but_not_names_or_comments(entities, tmp_path):
    def get_provenance(name, words):
        (tmp_path / "names.txt").write_text(words)
        rule = f"[[rule]] # {name}\nname = '{name}'\nquery = '[word in @\"names.txt\"]'\n"
        phrases = "[[rule]]\nquery = 'sat; @names.txt'\nmode = 'phrase'\n"
        (tmp_path / "rules.toml").write_text(rule + phrases)
        return entities.load_rules(tmp_path / "rules.toml").provenance

    assert get_provenance("a", "Ann") == get_provenance("b", "Ann") != get_provenance("a", "Bob")


def test_commands_accept_rules(entities, tmp_path, run_command):
    first, second, path = tmp_path / "a.toml", tmp_path / "b.toml", entities.path
    create_rules(*NAMES).save(first)
    create_rules(*NAMES, ('<s> @"Paris"', EXCLUDE)).save(second)
    result = run_command("eval", path, "--rules", second, "--intervals", "--json")
    assert [(r["tp"], r["fp"], r["unique_tp"]) for r in result["rules"]] == [
        (2, 0, 2),
        (2, 0, 2),
        (0, 1, 0),
    ]
    assert result["labels"]["PER"]["fn"] == 1
    assert "− r2" in run_command("eval", path, "--rules", second)
    run_command("eval", path, "--rules", second, "--table", "rules", "-o", tmp_path / "rules.csv")
    assert "\nr2,0,1,0," in (tmp_path / "rules.csv").read_text()
    for options, expected in (((), "4"), (("--cell", "fn"), "1")):
        output = run_command("search", path, "--rules", second, "--format", "count", *options)
        assert output.split()[0] == expected
    comparison = run_command("compare", path, "--rules", first, "--rules", second, "--json")
    assert [system["fp"] for system in comparison["systems"]] == [1, 0]
    for baseline in (first, "Paris"):
        assert "b.toml" in run_command("diff", path, "--rules", second, "--against", baseline)
    suite = tmp_path / "suite.toml"
    suite.write_text(f"[[check]]\ncorpus = '{path}'\nrules = 'b.toml'\nmin_precision = 1\n")
    assert run_command("check", suite, "--json")["passed"]
    assert "exactly one" in run_command("eval", path, "Ann", "--rules", first, code=2)

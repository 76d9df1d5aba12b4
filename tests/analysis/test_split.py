"""Held-out splits, and the absence of the test part from everything that is done on dev."""

import pytest
from rule_files import create_rules

import kpquery
from kpquery import KpqueryError
from kpquery.analysis.subcorpus import get_split, set_split

GOLD = '[word="quickly|slowly|fast"]'


def write_texts(directory, texts):
    for name, text in texts.items():
        (path := directory / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return kpquery.open(directory / "corpus", language="en")


def list_words(corpus, split):
    return sorted(corpus.search(r"\w+", split=split).frequencies()["value"])


@pytest.mark.parametrize(
    "names",
    [
        ("xx_a-ud-train.txt", "xx_a-ud-dev.txt", "xx_a-ud-test.txt"),
        ("train/blood-test.txt", "validation/latest.txt", "Test/train2.txt"),
        ("eng.train.txt", "eng.testa.txt", "eng.testb.txt"),
    ],
)
def test_parts_are_named_by_paths(tmp_path, names):
    corpus = write_texts(tmp_path, dict(zip(names, "abc", strict=True)))
    assert [list_words(corpus, part) for part in ("train", "dev", "test")] == [["a"], ["b"], ["c"]]


def test_metadata_field_defines_parts_and_keeps_its_values(open_documents):
    records = [{"text": word, "split": word} for word in ("validation", "test", "other")]
    corpus = open_documents(*records)
    assert [list_words(corpus, part) for part in ("dev", "other")] == [["validation"], ["other"]]


def test_seeded_split_is_a_stable_partition(tmp_path):
    texts = {f"{i}.txt": f"w{i}" for i in range(19)} | {"blood test.txt": "x"}
    corpus = write_texts(tmp_path, texts)
    dev, test = list_words(corpus, "dev"), list_words(corpus, "test")
    assert sorted(dev + test) == sorted(texts.values())
    assert test == list_words(corpus, "test:20%:1") == ["w11", "w7", "w9", "x"]
    assert test != list_words(corpus, "test:20%:2")
    assert set(test) < set(list_words(corpus, "test:50%"))
    assert "|split:'dev:20%:1'|" in corpus.evaluate("x", '"x"', split="dev").signature


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("test", "no test part, only dev"),
        ("dev:20", "split must be"),
        ("holdout", "split must be"),
        ("train:20%", "has the parts dev and test"),
        ("dev:20%", "needs >= 2 documents"),
    ],
)
def test_invalid_split(tmp_path, split, message):
    with pytest.raises(KpqueryError, match=message):
        write_texts(tmp_path, {"dev.txt": "a"}).search("a", split=split)


def test_split_replaces_only_its_own_condition():
    where = 'a="x & split=1" & split=dev & b=2'
    assert get_split(where) == "dev"
    assert set_split(where, "test") == 'a="x & split=1" & b=2 & split=test'
    assert set_split("a=1 & split=dev", "") == "a=1"


def test_output_on_dev_does_not_depend_on_the_test_part(tmp_path, command_line):
    create_rules(".*ly").save(rules := tmp_path / "rules.toml")
    scored = (".*ly", "--gold", GOLD)
    commands = [
        ("search", *scored, "--cell", "fn"),
        ("frequencies", ".*ly"),
        ("collocations", ".*ly", "--measure", "mi"),
        ("eval", *scored, "--by", "document", "--intervals", "--json"),
        ("suggest", *scored),
        ("suggest", "--rules", rules, "--gold", GOLD),
        ("report", *scored),
    ]
    dev_text = "We ran quickly and fast . A lovely dog sat slowly . " * 10
    outputs = []
    for word in ("fast", "secretly"):
        texts = {"dev.txt": dev_text, "test.txt": f"{word} dog . " * 50}
        path = write_texts(tmp_path / word, texts).path
        arguments = ((name, path, *rest, "--split", "dev") for name, *rest in commands)
        outputs.append([command_line(*items).stdout for items in arguments])
    assert outputs[0] == outputs[1]
    assert all(outputs[0])
    sheet = tmp_path / "sheet.csv"
    command_line("judge", path, ".*ly", "--split", "dev", "--export", sheet)
    assert "lovely" in sheet.read_text()
    assert "secretly" not in sheet.read_text()


def test_history_saved_queries_and_suites_keep_the_split(tmp_path, run_command):
    corpus = write_texts(tmp_path, {"dev.txt": "quickly", "test.txt": "slowly fast slowly"})
    run_command("eval", corpus.path, ".*ly", "--gold", GOLD, "--split", "dev")
    [entry] = corpus.history.list_entries()
    assert entry.question.where == "split=dev"
    kpquery.SavedQueries().save("adverbs", entry.question)
    for options, tp in (((), 1), (("--split", "test"), 2)):
        assert (
            run_command("eval", corpus.path, "--saved", "adverbs", "--json", *options)["tp"] == tp
        )
    suite = tmp_path / "suite.toml"
    suite.write_text("[[check]]\ncorpus='corpus'\nsaved='adverbs'\nsplit='test'\nmin_tp=2\n")
    assert "|split:test|" in run_command("check", suite, "--json")["checks"][0]["signature"]


def test_extractors_are_trained_and_compared_on_a_part(tmp_path):
    corpus = kpquery.open("tesis")
    model = corpus.train("kea", split="dev:25%")
    is_test = corpus.select_documents("split=test:25%")
    assert model.document_count == (~is_test).sum()
    [entry] = corpus.compare(models=[model], runs=["parallel"], split="test:25%").entries
    assert (entry.score.judged_documents == is_test).all()
    assert not entry.score.left_out

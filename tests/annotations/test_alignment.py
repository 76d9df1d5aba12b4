import json
import random
from functools import cache
from itertools import pairwise

import pytest
from system_files import Word, write_conllu

import kpquery
from kpquery.errors import InputError


def generate_tokens(rng, text, multiword_rate):
    """Split `text` at random. The words of a multiword token are unrelated to its text."""
    cuts = [0, *(index for index in range(1, len(text)) if rng.random() < 0.6), len(text)]
    tokens = []
    for start, end in pairwise(cuts):
        forms = [text[start:end]]
        if rng.random() < multiword_rate:
            forms = rng.choices(["a", "A", "b", "é"], k=rng.randint(2, 3))
        tokens.append((text[start:end], [Word(form) for form in forms]))
    return tokens


def list_words(sentences):
    """Return (start, end, is_multiword, lowercase form) for each word."""
    words, start = [], 0
    for surface, members in (token for sentence in sentences for token in sentence):
        end = start + len(surface)
        words += [(start, end, len(members) > 1, word.form.lower()) for word in members]
        start = end
    return words


def align_by_brute_force(gold, system):
    """Walk through all words in one pass, as the UD scorer's definition does."""

    def is_inside(words, index, end):
        if index >= len(words):
            return False
        start, stop, is_multiword, _ = words[index]
        return start < end if is_multiword else stop <= end

    @cache
    def find_subsequence(g, s, gold_stop, system_stop):
        if g == gold_stop or s == system_stop:
            return ()
        if gold[g][3] == system[s][3]:
            return ((s, g), *find_subsequence(g + 1, s + 1, gold_stop, system_stop))
        options = ((g + 1, s), (g, s + 1))
        return max((find_subsequence(*pair, gold_stop, system_stop) for pair in options), key=len)

    pairs, g, s = {}, 0, 0
    while g < len(gold) and s < len(system):
        if gold[g][2] or system[s][2]:
            end = gold[g][1] if gold[g][2] else system[s][1]
            if not system[s][2] and system[s][0] < gold[g][0]:
                s += 1
            elif not gold[g][2] and gold[g][0] < system[s][0]:
                g += 1
            firsts = (g, s)
            while is_inside(gold, g, end) or is_inside(system, s, end):
                if s == len(system) or (g < len(gold) and gold[g][0] <= system[s][0]):
                    word, g = gold[g], g + 1
                else:
                    word, s = system[s], s + 1
                end = max(end, word[1] * word[2])
            pairs |= dict(find_subsequence(*firsts, g, s))
        elif gold[g][:2] == system[s][:2]:
            pairs[s], g, s = g, g + 1, s + 1
        elif gold[g][0] <= system[s][0]:
            g += 1
        else:
            s += 1
    return [pairs.get(index, -1) for index in range(len(system))]


@pytest.mark.parametrize(("seed", "multiword_rate"), list(enumerate([0, 0.05, 0.2, 0.5, 0.9])))
def test_alignment_equals_brute_force(tmp_path, seed, multiword_rate):
    rng, gold, system = random.Random(seed), [], []
    for _ in range(600):
        text = "".join(rng.choices("abAé", k=rng.randint(1, 6)))
        gold.append(generate_tokens(rng, text, multiword_rate))
        is_copied = rng.random() < 0.4
        tokens = gold[-1] if is_copied else generate_tokens(rng, text, multiword_rate)
        is_merged = system and rng.random() < 0.2
        system.append(system.pop() + tokens if is_merged else tokens)
    corpus = kpquery.open(write_conllu(tmp_path / "gold.conllu", *gold), language="none")
    output = corpus.predictions(write_conllu(tmp_path / "system.conllu", *system))
    expected = align_by_brute_force(list_words(gold), list_words(system))
    assert output.alignment.gold_positions.tolist() == expected
    assert 0 < expected.count(-1) < len(expected)


@pytest.fixture
def treebank(tmp_path):
    documents = {"a": "We/PRON go/VERB", "b": "del=de/ADP+el/DET mar/NOUN", "c": "Stop/VERB"}
    lines = [line for name, text in documents.items() for line in (f"# newdoc id = {name}", text)]
    return kpquery.open(write_conllu(tmp_path / "gold.conllu", *lines), language="en")


def test_first_difference_is_named_with_both_files_and_lines(treebank, tmp_path):
    path = write_conllu(tmp_path / "out.conllu", "We go", "del=de+el sol", "Stop")
    with pytest.raises(InputError) as error:
        treebank.predictions(path)
    assert (error.value.file, error.value.line) == (str(path), 7)
    assert "found 'sol Stop', expected 'mar' in document 'b'" in error.value.cause
    assert "gold.conllu, line 9)" in error.value.cause


def test_truncated_output_is_an_error(treebank, tmp_path):
    with pytest.raises(InputError, match="found the end of the text, expected 'mar'"):
        treebank.predictions(write_conllu(tmp_path / "out.conllu", "We go", "del=de+el"))


def test_documents_are_paired_in_any_order_and_unpaired_ones_are_counted(treebank, tmp_path):
    lines = ["# newdoc id = c", "Stop/VERB", "# newdoc id = z", "More/X"]
    path = write_conllu(tmp_path / "out.conllu", *lines, "# newdoc id = a", "We/PRON go/NOUN")
    score = treebank.evaluate(treebank.predictions(path))
    assert (score.tp, score.fp, score.fn) == (2, 1, 4)
    result = score.to_dict()
    assert (result["missing_documents"], result["extra_documents"]) == (["b"], ["z"])
    assert [result["ud"]["Tokens"][key] for key in ("correct", "gold", "system")] == [3, 5, 3]
    assert "missing-documents:1|extra-documents:1" in score.signature
    assert "1 document not in the predictions, scored as finding nothing: b" in score.notes


def test_documents_without_ids_are_paired_by_text(treebank, tmp_path):
    path = write_conllu(tmp_path / "out.conllu", "# newdoc", "We go", "# newdoc", "Stop")
    assert treebank.predictions(path).missing_documents == ["b"]


def test_changed_document_is_an_error_rather_than_missing(treebank, tmp_path):
    lines = ["# newdoc id = a", "We go", "# newdoc id = c", "Step"]
    with pytest.raises(InputError, match=r"line 6: .*'Step' in document 'c'"):
        treebank.predictions(write_conllu(tmp_path / "out.conllu", *lines))


def test_output_may_list_only_the_words_of_multiword_tokens(treebank, tmp_path):
    rows = ["We\tPRON", "go\tVERB", "", "de\tADP", "el\tPRON", "mar\tNOUN", "", "Stop\tVERB"]
    (path := tmp_path / "out.vrt").write_text("\n".join(rows))
    assert treebank.evaluate(treebank.predictions(path), "upos").accuracy == 5 / 6


def test_character_spans_are_scored_against_other_tokens(write_bio, tmp_path):
    corpus = kpquery.open(write_bio([["New/B-LOC York-based/I-LOC Café/B-ORG Ann/B-PER"]]))
    spans = [[0, 8, "LOC"], [16, 21, "ORG"], [22, 25, "PER"]]
    record = {"text": "New York -based Cafe\u0301 Ann", "label": spans}
    (path := tmp_path / "out.jsonl").write_text(json.dumps(record))
    system = corpus.predictions(path)
    score = corpus.evaluate(system)
    assert (score.tp, score.fp, score.fn) == (2, 1, 1)
    assert score.span_errors["partial"]["partial"] == 1
    assert corpus.evaluate(system, ignore_labels=True).tp == 2
    assert corpus.evaluate(system, match="overlap").tp == 3


def test_difference_in_running_text_is_named_with_its_line(tmp_path):
    for name, word in (("gold", "Rome"), ("out", "Oslo")):
        (directory := tmp_path / name).mkdir()
        for stem, text in (("a", "Ann left."), ("b", f"Ann is\n\n\nin {word}.")):
            (directory / f"{stem}.txt").write_text(text)
            (directory / f"{stem}.ann").write_text("T1\tPER 0 3\tAnn\n")
    with pytest.raises(InputError, match=r"b\.txt, line 4: .*'Oslo\.'.*b\.txt, line 4\)"):
        kpquery.open(tmp_path / "gold", language="en").predictions(tmp_path / "out")

import math
import random
import re
from bisect import bisect_left
from collections import Counter, defaultdict

import numpy as np
import pytest
from extraction_corpora import create_store, generate_texts

from kpquery.extraction import batches
from kpquery.extraction.kea.discretization import find_cut_points
from kpquery.extraction.model import load_shipped_model
from kpquery.extraction.runner import extract_keyphrases
from kpquery.text.languages import Language

ENGLISH = Language("en")


def stem_words(words):
    return tuple(ENGLISH.stem_words(re.findall(r"[\w+]+", " ".join(words).lower())))


def find_occurrences(text):
    """Return the (word position, surface form) pairs of each stem tuple, and the word count."""
    tokens = re.findall(r"\n *\n|[^\s]+", text)
    by_stems, word_position = defaultdict(list), 0
    for start, token in enumerate(tokens):
        for length in (1, 2, 3):
            words = tuple(tokens[start : start + length])
            is_valid = len(words) == length and all(word[0].isalpha() for word in words)
            if is_valid and not {words[0].lower(), words[-1].lower()} & set(ENGLISH.stop_words):
                by_stems[stem_words(words)].append((word_position, words))
        word_position += token[0].isalnum()
    return by_stems, word_position


def run_reference_kea(texts, kea, k):
    documents = [find_occurrences(text) for text in texts]
    document_count = sum(bool(text.strip()) for text in texts)
    frequencies = Counter(stems for by_stems, _ in documents for stems in by_stems)
    cuts = kea.tf_idf_cuts * min(1, math.log(document_count + 1) / kea.max_idf[0])
    for by_stems, length in documents:
        rows = []
        for stems, occurrences in by_stems.items():
            spellings = [words for _, words in occurrences]
            is_proper_noun = all(
                len(form) == 1 and form[0][0].isupper() and not form[0].isupper()
                for form in spellings
            )
            if len(occurrences) < 2 or is_proper_noun:
                continue
            tf_idf = (
                len(occurrences) / length * -math.log(frequencies[stems] / (document_count + 1))
            )
            word_position, first_form = occurrences[0]
            bins = bisect_left(cuts, tf_idf), bisect_left(kea.position_cuts, word_position / length)
            spelling = Counter(spellings).most_common(1)[0][0]
            rows.append(
                (
                    -kea.probabilities[bins],
                    -tf_idf,
                    word_position,
                    -len(first_form),
                    first_form,
                    spelling,
                )
            )
        phrases, subsumed = [], set()
        for *_, first_form, spelling in sorted(rows):
            if stem_words(first_form) not in subsumed:
                phrases.append(" ".join(spelling))
            subsumed |= {stem_words(first_form[i:j]) for i in range(3) for j in range(i + 1, 4)}
        yield phrases[:k]


@pytest.mark.parametrize("seed", range(12))
def test_kea_matches_reference_implementation(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(batches, "BATCH_TOKENS", rng.choice([20, 150, 10_000]))
    texts, model, k = (
        generate_texts(rng, rng.choice([1, 8]), 600),
        load_shipped_model("kea"),
        seed * 3 + 1,
    )
    actual = extract_keyphrases(create_store(tmp_path, texts), model, k=k).phrases
    assert any(actual)
    assert actual == list(run_reference_kea(texts, model.algorithm, k))


def extract_all(directory, text, language="en"):
    store = create_store(directory, [text], language=language)
    return set(extract_keyphrases(store, load_shipped_model("kea"), k=100).phrases[0])


def test_phrases_end_at_punctuation_and_blank_lines(tmp_path):
    phrases = extract_all(tmp_path, "cats sleep. dogs\nbark\n\nmice hide. " * 2)
    assert phrases == {"cats sleep", "dogs bark", "mice hide"}


def test_phrase_can_contain_a_stop_word(tmp_path):
    assert extract_all(tmp_path, "La base de datos. Una base de datos.", "es") == {"base de datos"}


def test_german_nouns_are_not_proper_nouns(tmp_path):
    assert extract_all(tmp_path, "Der Wald ist da. Im Wald.", "de") == {"Wald"}


def test_french_elided_articles_are_stripped(tmp_path):
    text = "L'eau est là. De l’eau. Le prix d'achat, un prix d'achat. Aujourd'hui, aujourd'hui."
    assert extract_all(tmp_path, text, "fr") == {"eau", "prix d'achat", "Aujourd'hui"}


def test_cut_points_are_at_class_boundaries():
    values = np.arange(300.0)
    assert find_cut_points(values, (values >= 100) & (values < 200)).tolist() == [99.5, 199.5]


def test_random_labels_give_no_cut_points():
    rng = np.random.default_rng(1)
    assert not len(find_cut_points(rng.random(2000), rng.random(2000) < 0.3))

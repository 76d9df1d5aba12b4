"""Helpers for the tests of rule sets."""

from kpquery import Rule, RuleFile


def create_rules(*rules):
    """Return a rule file. Each of `rules` is a query, or a query and its further keys."""
    pairs = ((rule, {}) if isinstance(rule, str) else rule for rule in rules)
    return RuleFile(tuple(Rule(f"r{i}", query, **keys) for i, (query, keys) in enumerate(pairs)))


def read_sentences(path):
    """Return the words of each sentence of a CoNLL-U file, as dicts, without using kpquery."""
    names = ("id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel")
    blocks = path.read_text(encoding="utf-8").strip().split("\n\n")
    return [
        [
            dict(zip(names, columns, strict=False))
            for line in block.split("\n")
            if (columns := line.split("\t"))[0].isdigit()
        ]
        for block in blocks
    ]

"""Builders of small CoNLL-U files for the tests of system outputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    form: str
    upos: str = "X"
    head: int | str = 0
    deprel: str = "root"
    lemma: str = "_"
    feats: str = "_"


def parse_sentence(text):
    """Parse tokens such as `cats/NOUN/2/nsubj` or, for a multiword token, `del=de/ADP+el/DET`."""
    tokens = []
    for token in text.split():
        surface, _, words = token.partition("=") if "+" in token else (None, "", token)
        words = [Word(*word.split("/")) for word in words.split("+")]
        tokens.append((surface or words[0].form, words))
    return tokens


def format_sentence(tokens):
    lines, index = [], 0
    for surface, words in tokens:
        if len(words) > 1:
            lines.append(f"{index + 1}-{index + len(words)}\t{surface}" + "\t_" * 8)
        for word in words:
            index += 1
            tags = (word.form, word.lemma, word.upos, "_", word.feats, word.head, word.deprel)
            lines.append("\t".join(map(str, (index, *tags, "_", "_"))))
    return "\n".join(lines) + "\n\n"


def write_conllu(path, *sentences):
    """Write `sentences`: comment lines, texts for `parse_sentence`, or lists of its tokens."""
    blocks = []
    for sentence in sentences:
        if isinstance(sentence, str) and sentence.startswith("#"):
            blocks.append(f"{sentence}\n")
        else:
            tokens = parse_sentence(sentence) if isinstance(sentence, str) else sentence
            blocks.append(format_sentence(tokens))
    path.write_text("".join(blocks), encoding="utf-8")
    return path

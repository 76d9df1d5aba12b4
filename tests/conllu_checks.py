"""A CoNLL-U parser that asserts the format's rules, independent of kpquery's reader."""

from dataclasses import dataclass

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


@dataclass
class CheckedSentence:
    comments: dict
    rows: list

    @property
    def words(self):
        return [row for row in self.rows if row["id"].isdigit()]


def read_valid_conllu(path):
    text = path.read_bytes().decode()
    assert text.endswith("\n\n")
    sentences = [_parse_sentence(block.splitlines()) for block in text[:-2].split("\n\n")]
    assert len({sentence.comments["sent_id"] for sentence in sentences}) == len(sentences)
    return sentences


def list_column(sentences, column):
    return [word[column] for sentence in sentences for word in sentence.words]


def list_texts(sentences):
    return [sentence.comments["text"] for sentence in sentences]


def _parse_sentence(lines):
    comments = dict(line[2:].partition(" = ")[::2] for line in lines if line.startswith("#"))
    rows = [dict(zip(COLUMNS, line.split("\t"), strict=True)) for line in lines[len(comments) :]]
    assert all(value and value == value.strip() for row in rows for value in row.values())
    sentence = CheckedSentence(comments, rows)
    assert [int(word["id"]) for word in sentence.words] == [*range(1, len(sentence.words) + 1)]
    text, last_id = "", 0
    for row in rows:
        if (word_id := int(row["id"].rpartition("-")[2])) > last_id:
            text += row["form"] + ("" if "SpaceAfter=No" in row["misc"] else " ")
            last_id = word_id
    assert text.strip() == comments["text"]
    if set(heads := list_column([sentence], "head")) != {"_"}:
        _check_tree([0, *map(int, heads)])
    return sentence


def _check_tree(heads):
    assert heads[1:].count(0) == 1
    for node in range(len(heads)):
        visited = set()
        while node:
            assert node not in visited
            visited.add(node)
            node = heads[node]

"""Reading, editing and saving rule set files."""

import random
from dataclasses import replace

import pytest

from kpquery import KpqueryError, Rule, RuleFile

TEXT = """\
# Adverbs.
version = 1

# About the suffix.
[[rule]]
name = "suffix"
query = '.*ly'    # any mode

# [[rule]]
# query = 'an old rule'

# About the adjectives.
[[rule]]  # second
name = "adjectives"
query = '''
friendly;
[[rule]]
'''
mode = "phrase"
exclude = true  # not adverbs

# The end.
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "rules.toml").write_text(TEXT, encoding="utf-8")
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_newlines(path, encoding, newline):
    path.write_text(TEXT, encoding=encoding, newline=newline)
    file = RuleFile.from_path(path)
    assert [rule.query for rule in file.rules] == [".*ly", "friendly;\n[[rule]]\n"]
    file.save()
    assert encoding == "utf-16" or path.read_bytes() == TEXT.replace("\n", newline).encode()


def test_edit_changes_only_its_keys(path):
    file = RuleFile.from_path(path)
    file.replace_rule(0, replace(file.rules[0], query=r"\w+ly", enabled=False)).save()
    new_lines = "query = '\\w+ly'    # any mode\nenabled = false\n"
    assert path.read_text() == TEXT.replace("query = '.*ly'    # any mode\n", new_lines)


def test_comments_move_with_their_rule(path):
    text = RuleFile.from_path(path).move_rule(1, 0).to_toml()
    assert "version = 1\n\n# About the adjectives.\n[[rule]]  # second" in text
    assert '# About the suffix.\n[[rule]]\nname = "suffix"' in text


def test_removal_keeps_separate_comments(path):
    text = RuleFile.from_path(path).remove_rule(1).remove_rule(0).to_toml()
    assert text == "# Adverbs.\nversion = 1\n\n# [[rule]]\n# query = 'an old rule'\n\n# The end.\n"


@pytest.mark.parametrize("seed", range(10))
def test_random_edits_survive_saving(path, seed):
    rng, file = random.Random(seed), RuleFile.from_path(path)
    queries = ["it's", '[a="\\w"]', "a\n# b\n\nc", "'''", "# x", "žluť\t"]
    for _ in range(12):
        index = rng.randrange(len(file.rules))
        key, values = rng.choice(
            [("query", queries), ("exclude", [True, False]), ("mode", [None, "cql"])]
        )
        file = file.replace_rule(index, replace(file.rules[index], **{key: rng.choice(values)}))
        file = file.add_rule(Rule("new", rng.choice(queries))).move_rule(index, 0)
        saved = file.save()
        assert RuleFile.from_path(path).rules == file.rules
        file = saved
    comments = [line[line.index("#") :] for line in TEXT.splitlines() if "#" in line]
    assert all(comment in path.read_text() for comment in comments)


def test_edit_on_disk_is_not_overwritten(path):
    file = RuleFile.from_path(path).remove_rule(0)
    path.write_text(TEXT.replace("ly", "LY"))
    with pytest.raises(KpqueryError, match="changed on disk"):
        file.save()
    with pytest.raises(KpqueryError, match="exists"):
        RuleFile().save(path)
    assert path.read_text() == TEXT.replace("ly", "LY")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "line 2: version must be 1"),
        ("exclude =", "exlude =", "line 20: rule 'adjectives': unknown key 'exlude'"),
        ("= true", '= "true"', "line 20: rule 'adjectives': exclude must be true or false"),
        ('"phrase"', '"phrases"', "line 19: rule 'adjectives': unknown mode"),
        ('"adjectives"', '"suffix"', "line 14: rule 'suffix': another rule has this name"),
        ("query = '.*ly'", "", "line 5: rule 'suffix': the key query is missing"),
        ("'.*ly'", r'"\w+"', "line 7: rule 1: not TOML.*single quotes"),
        ("'.*ly'", r'"\bly"', "line 7: rule 'suffix': query has a backslash"),
        ("'.*ly'", """'[pos="x"]'""", "line 7: rule 'suffix': query, column 2: unknown attr"),
        ("[[rule]]  #", "[[rules]]  #", "line 13: unknown key 'rules'"),
    ],
)
def test_error_names_the_file_line_and_rule(path, open_documents, old, new, message):
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(KpqueryError, match=f"rules.toml, {message}"):
        open_documents("A text.").load_rules(path)

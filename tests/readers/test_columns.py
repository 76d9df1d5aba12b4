import pytest
from corpus_files import get_read_error, read_file_corpus
from tagged_samples import SENTENCES, SPANS, format_sample

from kpquery.readers.tags import IS_INVALID


def format_tagged_lines(tags):
    return "".join(f"{word}\t{tag}\n" for word, tag in zip("abcdefgh", tags.split(), strict=False))


@pytest.mark.parametrize(
    "tags",
    [
        "B-X I-X B-X O B-Y B-X",
        "I-X I-X B-X O I-Y I-X",
        "B-X E-X S-X O S-Y S-X",
        "B-X L-X U-X O U-Y U-X",
        "I-X E-X I-X O I-Y I-X",
    ],
)
def test_tag_schemes_agree_and_adjacent_spans_are_not_merged(tmp_path, tags):
    spans = read_file_corpus(tmp_path, "a.conll", format_tagged_lines(tags)).get_spans()
    assert spans == [("a b", "X"), ("c", "X"), ("e", "Y"), ("f", "X")]


def test_labels_without_prefixes_and_prefixes_without_labels(tmp_path):
    assert read_file_corpus(
        tmp_path, "a.tsv", format_tagged_lines("O O LOC LOC O O")
    ).get_spans() == [("c d", "LOC")]
    assert read_file_corpus(tmp_path, "b.bio", format_tagged_lines("B I B O")).get_spans() == [
        ("a b", "entity"),
        ("c", "entity"),
    ]


def test_a_span_ends_with_its_sentence(tmp_path):
    assert read_file_corpus(tmp_path, "a.bio", "a B-X\n \t\nb I-X").get_spans() == [
        ("a", "X"),
        ("b", "X"),
    ]


@pytest.mark.parametrize("delimiter", ["\t", " ", "   ", " \t"])
def test_hash_signs_are_tokens(tmp_path, delimiter):
    text = '# a remark on this file\n#|O\n#nlp|B-X\n\n# text = # "\n#|B-X\n"|O\n'
    corpus = read_file_corpus(tmp_path, "a.bio", text.replace("|", delimiter))
    assert corpus.sentences == [["#", "#nlp"], ["#", '"']]
    assert corpus.get_spans() == [("#nlp", "X"), ("#", "X")]


def test_conll_2003_in_a_txt_file(tmp_path):
    document = "-DOCSTART- -X- -X- O\n\nEU NNP I-NP I-ORG\nrejects VBZ I-VP O\n\n"
    corpus = read_file_corpus(tmp_path, "train.txt", document * 2)
    assert corpus.get_field("id") == ["train-1", "train-2"]
    assert corpus.get_values("pos") == ["NNP", "VBZ"] * 2
    assert corpus.store.layers == ["chunk", "entity"]
    assert corpus.get_spans("chunk")[:2] == [("EU", "NP"), ("rejects", "VP")]
    assert corpus.annotated == [True, True]


def test_index_column_and_columns_after_the_tags(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.iob2", "#\tsource\tx\n1\t7\tO\t-\n2\tOslo\tB-LOC\tchecked\n"
    )
    assert corpus.get_values() == ["7", "Oslo"]
    assert list(corpus.store.attributes) == ["word"]
    assert "-,word,entity,-" in corpus.notes


def test_header_row_and_named_columns(tmp_path):
    rows = "NN\tcat\tB-X\nVB\truns\tO\n"
    assert read_file_corpus(tmp_path, "a.tsv", f"POS\tToken\tTag\n{rows}").get_values("pos") == [
        "NN",
        "VB",
    ]
    corpus = read_file_corpus(tmp_path, "b.tsv", rows, columns=("tag", "word", "entity"))
    assert corpus.get_spans() == [("cat", "X")]


def test_all_outside_tags_count_as_annotated(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.bio", format_tagged_lines("O O"))
    assert (corpus.get_spans(), corpus.annotated) == ([], [True])


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        ("x\n", "line 4: expected 2 columns split by tabs, found 1"),
        ("x\ty\tO\n", "line 4: expected 2 columns split by tabs, found 3"),
        ("x\tPER\n", "line 4: 'PER' is not a tag"),
        ("x\t0\n", "line 4: '0' is not a tag"),
    ],
)
def test_malformed_lines(tmp_path, invalid_line, message):
    assert message in get_read_error(
        tmp_path, "a.bio", format_tagged_lines("O B-X O") + invalid_line
    )


def test_quotes_added_by_a_spreadsheet(tmp_path):
    quoted = '""""\tO\n","\tO\n"5"""\tB-X\n'
    assert read_file_corpus(tmp_path, "a.tsv", quoted).get_values() == ['"', ",", '5"']
    assert read_file_corpus(tmp_path, "b.tsv", '""""\tO\n"\tO\n').get_values() == ['""""', '"']


def test_short_prose_is_not_detected_as_columns(tmp_path):
    assert read_file_corpus(
        tmp_path, "a.txt", "On B-cell growth\nThe S-phase ends"
    ).store.formats == ["text"]


@pytest.mark.parametrize(
    "tags",
    [
        "LOC-B LOC-I LOC-B O",
        "LOC_B LOC_I LOC_B -",
        "b-LOC i-LOC b-LOC o",
        "B:LOC I:LOC B:LOC O",
        "B_LOC I_LOC B_LOC 0",
    ],
)
def test_tag_spellings(tmp_path, tags):
    corpus = read_file_corpus(tmp_path, "a.txt", format_tagged_lines(tags))
    assert corpus.get_spans() == [("a b", "LOC"), ("c", "LOC")]


@pytest.mark.parametrize(
    "template",
    [
        "{tag}\t{word}\n",
        "{tag} {pos} {word}\n",
        "{number} {tag} {word}\n",
        "d {word} {tag} {pos}\n",
    ],
)
def test_tag_column_in_any_position(tmp_path, template):
    corpus = read_file_corpus(tmp_path, "a.txt", format_sample(template))
    assert (corpus.sentences, corpus.get_spans()) == (SENTENCES, SPANS)


def format_two_tag_columns(first, second):
    pairs = zip(first.split(), second.split(), strict=True)
    return format_tagged_lines(" ".join(map("|".join, pairs))).replace("|", "\t")


def test_nested_tag_columns_form_one_layer(tmp_path):
    text = format_two_tag_columns("B-ORG I-ORG O B-LOC", "O B-LOC O O")
    corpus = read_file_corpus(tmp_path, "a.tsv", text)
    assert corpus.get_spans() == [("a b", "ORG"), ("b", "LOC"), ("d", "LOC")]
    assert "nesting levels" in corpus.notes
    corpus = read_file_corpus(tmp_path, "a.tsv", text, columns=("word", "entity", "inner"))
    assert corpus.get_spans("inner") == [("b", "LOC")]


@pytest.mark.parametrize(
    ("first", "second"),
    [("B-ORG I-ORG O", "O B-LOC O"), ("B-dna I-dna O", "B-dna O O"), ("B-dna O O", "O O O")],
)
def test_main_layer_includes_the_outer_spans(tmp_path, first, second):
    corpus = read_file_corpus(tmp_path, "a.tsv", format_two_tag_columns(first, second))
    assert len(corpus.get_spans()) == f"{first} {second}".count("B-")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("B-ORG I-ORG O B-LOC", "O O O B-LOC"),  # annotators who agree on a span
        ("B-ORG I-ORG O B-LOC", "O O B-LOC O"),
        ("B-NP I-NP B-VP B-NP", "O O O O"),
    ],
)
def test_independent_tag_columns_are_not_merged(tmp_path, first, second):
    corpus = read_file_corpus(tmp_path, "a.tsv", format_two_tag_columns(first, second))
    assert corpus.store.layers == ["layer2", "entity"]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("I-X I-X B-X I-Y O B-Y", [True, False, True, False]),
        ("B-X O B-X E-X S-X E-X", [True, False, False, True]),
        ("X X O O O Y", [False, False]),
    ],
)
def test_spans_that_break_their_scheme_are_flagged(tmp_path, tags, expected):
    store = read_file_corpus(tmp_path, "a.bio", format_tagged_lines(tags)).store
    assert store.structures["entity"].table[IS_INVALID].to_list() == expected


def test_misaligned_tag_is_unannotated(tmp_path):
    store = read_file_corpus(tmp_path, "a.conll", format_tagged_lines("- O B-X L-X U-X -")).store
    assert list(store.find_unannotated_spans(layers=["entity"])) == [(0, 1), (5, 6)]

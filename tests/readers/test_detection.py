"""Prose is not taken for an annotated format, and an unsupported format is not taken for prose."""

from pathlib import Path

import pytest
from corpus_files import get_read_error, read_file_corpus

from kpquery.readers.formats.tagged.unsupported import UNSUPPORTED_FORMATS
from kpquery.readers.registry import find_by_content

UNANNOTATED_TEXTS = [
    "He/she may come and/or go at 5 km/h, w/o notice.\nSee the input/output table.",
    "and/or he/she his/her\ninput/output read/write on/off",
    "https://example.org/a/b\nhttps://example.org/in\nhttp://example.org/to/NN\n",
    "src/main lib/util bin/cc\nusr/bin etc/init var/log\n",
    "sign_in log_in go_to\nlook_at file_name user_id\n",
    "en_US de_DE en_IN\nfr_CD nn_NO pt_BR\n",
    "01/02/2020 03/04/2021\n1/2 3/4\n",
    "O Rose\nO night\nO my\nsweet light\n",
    "O wild wind\nyou blow,\nO cold rain\nyou go.\n",
    "so much\ncomes in\n, a red\ncart to\n\nthe wet\nyard at\n",
    "apple\npear\nO\nplum\n.\n",
    "Hund\tdog\nKatze\tcat\nMaus\tmouse\n",
    "the\t900\n,\t800\n.\t700\nof\t600\nand\t500\n",
    "| blood | count |\n|---|---|\n| O | 3 |\n| A | 4 |\n| O | 7 |\n",
    "name|town\n---|---\nAda|Oslo\nEva|Brno\n",
    "- one\n- two\n- three\n\n1. first\n2. second\n",
    "\tThe first paragraph is indented.\n\tSo is the second, as in print.\n",
    "HOST:\tGood evening, everyone.\nGUEST:\tThank you.\nHOST:\tLet us start.\n",
    "1\tIn the beginning was a verse.\n2\tThen came another.\n",
    "B-cell lymphoma\nT-cell count\nS-phase entry\nB-cell growth\n",
    "Plan B-1 failed, and group O won.\nVitamin-B helps, as does type O.\n",
    "(A note (in brackets) opens this text.) It goes on.",
    "A tree such as (S (NP (DT a) (NN cat)) (VP (VBD sat))) has brackets.",
    "Taggers write the/DT cat/NN for a phrase, and The_AT in CLAWS.",
    "Sentence #1 was hard to write.\nSentence #2 was not.",
    "word, text, tag and label are nouns.\nSo are token, form and lemma.\n",
]
UNSUPPORTED_TEXTS = {
    "conllu-quoted": '"1"\t"Go"\t"go"\t"VERB"\t"_"\t"_"\t"0"\t"root"\t"_"\t"_"\n',
    "conllu-decimal-ids": "1.0\tGo\tgo\tVERB\t_\t_\t0.0\troot\t_\t_\n",
    "claws-vertical": "0000001 002 -------\n0000003 010 Go      93 VV0\n",
    "penn-treebank": "( (S\n    (NP-SBJ (DT A) (NN cat) )\n    (VP (VBD sat) )))\n",
    "corenlp-text": "Document: ID=a (1 sentences, 1 tokens)\n\nSentence #1 (1 tokens):\nHi\n",
    "conll-2008": "1\tCats\tcat\tNNS\t_\tCats\tcat\tNNS\t2\tSBJ\t_\tA0\n",
    "conll-2012-skeleton": "#begin document (a); part 000\na 0 0 [WORD] NN * - - - - * -\n",
    "conllu-without-tabs": "# text = Hi\n1  Hi  hi  INTJ  _  _  0  root  _  _\n",
    "negra": "%% a comment\n#FORMAT 4\n#BOS 1 0 0 0\n",
    "constraint-grammar": '"<Cats>"\n\t"cat" N PL\n',
    "apertium": "^Cats/cat<n><pl>$ ^sit/sit<vblex><pres>$\n",
    "opennlp": "It rains in <START:location> Oslo <END> .\n",
    "amr": "# ::snt Cats sit.\n(s / sit-01\n  :ARG1 (c / cat))\n",
    "m2": "S Cats sits .\nA 1 2|||R:VERB|||sit|||REQUIRED|||-NONE-|||0\n",
    "chat": "@UTF8\n@Begin\n*CHI:\tcat .\n@End\n",
    "textgrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n',
    "webanno-2": " # webanno.custom.Term | value\n\n#id=1\n#text=Cats\n1-1\tCats\tB-X\n",
}


@pytest.mark.parametrize("text", UNANNOTATED_TEXTS)
def test_unannotated_text_matches_no_format(text):
    assert find_by_content(text.split("\n")) is None


def test_no_paragraph_of_the_manual_matches_a_format():
    pages = (page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    prose = [part for page in pages for part in page.split("```")[::2]]
    paragraphs = [paragraph for part in prose for paragraph in part.split("\n\n")]
    assert len(paragraphs) > 100
    assert [text for text in paragraphs if find_by_content(text.split("\n"))] == []


@pytest.mark.parametrize(
    "text",
    [
        "id,text,label\n1,A cat sat.,O\n2,Dogs bark.,O\n",
        "word,pos,text\nbank,NN,We sat on the bank.\nrun,VB,They run fast.\n",
        "id,abstract,group\na,The cat sat.,O\nb,The dogs bark.,O\n",
        "text,label\ngreat,positive\nawful,negative\n",
    ],
)
@pytest.mark.parametrize(("delimiter", "name"), [(",", "a.csv"), ("\t", "a.tsv")])
def test_table_of_texts_is_not_a_token_table(tmp_path, text, delimiter, name):
    corpus = read_file_corpus(tmp_path, name, text.replace(",", delimiter))
    assert (corpus.store.formats, len(corpus.texts)) == (["table"], 2)


@pytest.mark.parametrize("format", UNSUPPORTED_FORMATS, ids=lambda format: format.name)
def test_unsupported_format_is_refused_unless_overridden(tmp_path, format):
    text = UNSUPPORTED_TEXTS[format.name]
    assert get_read_error(tmp_path, "a.txt", text).endswith(f"a.txt: {format.rejection_reason}")
    assert read_file_corpus(tmp_path, "a.txt", text, input_format="text").store.formats == ["text"]

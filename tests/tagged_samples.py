"""One small corpus in each tagged format: two sentences, with spans where the format has any."""

SENTENCES = [["Žofie", "Mráz", "left", "Brno", ",", "too", "."], ["It", "rained", "."]]
POS_TAGS = [["NNP", "NNP", "VBD", "NNP", ",", "RB", "."], ["PRP", "VBD", "."]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "O", "O", "O"], ["O", "O", "O"]]
SPANS = [("Žofie Mráz", "PER"), ("Brno", "LOC")]

CUPT_HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
WEBANNO_HEADER = (
    "#FORMAT=WebAnno TSV 3.3\n#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value\n"
)


def format_sample(template, terminator="\n", spellings=None):
    """Format each token with `template`. `spellings` replaces the BIO tags."""
    text = ""
    for index, columns in enumerate(zip(SENTENCES, POS_TAGS, TAGS, strict=True), 1):
        for number, (word, pos, tag) in enumerate(zip(*columns, strict=True), 1):
            start = 100 * index + 10 * number
            text += template.format(
                sentence=index,
                number=number,
                previous=number - 1,
                word=word,
                lemma=word.lower(),
                pos=pos,
                tag=(spellings or {}).get(tag, tag),
                offsets=f"{start}-{start + len(word)}",
            )
        text += terminator
    return text


SAMPLES = {
    "bio": {"a.txt": format_sample("{word} {pos} {tag}\n")},
    "pos-columns": {
        "a.txt": format_sample("{word}\t{pos}\t{lemma}\n", "").replace("\t.\t", "\tSENT\t")
    },
    "word-tag": {"a.iob": format_sample("{word}|{pos}|{tag} ")},
    "token-table": {
        "a.csv": "sentence_id,Word,POS,Tag\n"
        + format_sample('{sentence},"{word}","{pos}",{tag}\n', "")
    },
    "conllu": {
        "a.txt": format_sample("{number}\t{word}\t_\tX\t{pos}\t_\t{previous}\tdep\t_\tNER={tag}\n")
    },
    "vertical": {"a.txt": "<doc>\n" + format_sample("{word}\t{pos}\n") + "</doc>\n"},
    "conll-2009": {
        "a.txt": format_sample(
            "{number}\t{word}\t{lemma}\t_\t{pos}\tX\t_\t_\t{previous}\t0\tDEP\tDEP\t_\t_\tA0\n"
        )
    },
    "conll-2012": {
        "a.v4_gold_conll": "#begin document (nw/a); part 000\n"
        + format_sample(
            "nw/a  0  {previous}  {word}  {pos}  *  -  -  -  -  {tag}  -\n",
            spellings={"B-PER": "(PER*", "I-PER": "*)", "B-LOC": "(LOC)", "O": "*"},
        )
        + "#end document\n"
    },
    "hipe": {
        "a.tsv": "TOKEN\tNE-COARSE-LIT\tNE-NESTED\tMISC\n# hipe2022:document_id = d\n"
        + format_sample("{word}\t{tag}\t_\t_\n", "").replace(".\tO\t_\t_", ".\tO\t_\tEndOfSentence")
    },
    "webanno": {
        "a.tsv": f"{WEBANNO_HEADER}\n\n#Text=ignored\n"
        + format_sample(
            "{sentence}-{number}\t{offsets}\t{word}\t{tag}\t\n",
            spellings={"B-PER": "PER[1]", "I-PER": "PER[1]", "B-LOC": "LOC", "O": "_"},
        )
    },
}

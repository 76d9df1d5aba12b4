"""Generators of the tagged formats, for reading.py. A document is a list of lists of words."""

POS_TAGS = ["NN", "VBD", "JJ", "IN", "RB", "DT"]


def get_pos(word):
    return POS_TAGS[len(word) % len(POS_TAGS)]


def get_entity(word, inside, outside):
    return inside if len(word) == 9 else outside


def format_sentences(document, format_token, terminator="\n"):
    """Join `format_token(number, word)` over `document`, with `terminator` after each sentence."""
    return "".join(
        "".join(format_token(number, word) for number, word in enumerate(words, 1)) + terminator
        for words in document
    )


def format_treetagger(document):
    return format_sentences(document, lambda _, w: f"{w}\t{get_pos(w)}\t{w[:5]}\n", ".\tSENT\t.\n")


def format_word_tag(document):
    return format_sentences(document, lambda _, word: f"{word}/{get_pos(word)} ")


def format_spacy_iob(document):
    return format_sentences(document, lambda _, w: f"{w}|{get_pos(w)}|{get_entity(w, 'B-X', 'O')} ")


def format_token_table(document):
    def format_token(number, word):
        key = f"Sentence: {word}" if number == 1 else ""
        return f"{key},{word},{get_pos(word)},{get_entity(word, 'B-X', 'O')}\n"

    return format_sentences(document, format_token, ',",",",",O\n')


def format_hipe(document):
    def format_token(_, word):
        return f"{word}\t{get_entity(word, 'B-loc', 'O')}\tO\t_\t_\t_\t_\t_\t_\t_\n"

    body = format_sentences(document, format_token, ".\tO\tO\t_\t_\t_\t_\t_\t_\tEndOfSentence\n")
    return f"# hipe2022:document_id = {''.join(document[0][:4])}\n{body}\n"


def format_conllu_start(number, word):
    return f"{number}\t{word}\t{word[:5]}\t{get_pos(word)}\t_\t_\t{number - 1}\tdep\t_"


def format_conllu_entities(document):
    def format_token(number, word):
        return f"{format_conllu_start(number, word)}\tNER={get_entity(word, 'B-X', 'O')}\n"

    return "# newdoc\n" + format_sentences(document, format_token)


def format_cupt(document):
    def format_token(number, word):
        return f"{format_conllu_start(number, word)}\t_\t{get_entity(word, f'{number}:VID', '*')}\n"

    return "# newdoc\n" + format_sentences(document, format_token)


def format_conll_2009(document):
    def format_token(number, word):
        pairs = "".join(f"{cell}\t{cell}\t" for cell in (word[:5], get_pos(word), "_", number - 1))
        return f"{number}\t{word}\t{pairs}NMOD\tNMOD\t_\t_\t{get_entity(word, 'A0', '_')}\t_\n"

    return format_sentences(document, format_token)


def format_conll_2012(document):
    def format_token(number, word):
        entity, mention = get_entity(word, "(ORG)", "*"), get_entity(word, "(1)", "-")
        start = f"nw/wsj_0001 {0:3} {number - 1:3} {word:>10} {get_pos(word):>5} {'(NP*)':>12}"
        return f"{start}   -   -   -   - {entity:>8} {'*':>8} {mention:>5}\n"

    body = format_sentences(document, format_token)
    return f"#begin document ({''.join(document[0][:4])}); part 000\n{body}#end document\n"


def format_webanno(document):
    def format_token(number, word):
        start = 10 * number
        entity = get_entity(word, "PER", "_")
        return f"1-{number}\t{start}-{start + len(word)}\t{word}\t{get_pos(word)}\t{entity}\t\n"

    return "".join(
        f"\n#Text={' '.join(words)}\n{format_sentences([words], format_token, '')}"
        for words in document
    )


HIPE_HEADER = (
    "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-FINE-LIT\tNE-FINE-METO\tNE-FINE-COMP\tNE-NESTED"
    "\tNEL-LIT\tNEL-METO\tMISC\n"
)
CUPT_HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
WEBANNO_HEADER = (
    "#FORMAT=WebAnno TSV 3.3\n"
    "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue\n"
    "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value\n\n"
)
FORMATS = {  # file header, document formatter, file footer
    "treetagger.txt": ("", format_treetagger, ""),
    "word-tag.txt": ("", format_word_tag, ""),
    "iob": ("", format_spacy_iob, ""),
    "tokens.csv": ("Sentence #,Word,POS,Tag\n", format_token_table, ""),
    "hipe.tsv": (HIPE_HEADER, format_hipe, ""),
    "entities.conllu": ("", format_conllu_entities, ""),
    "cupt": (CUPT_HEADER, format_cupt, ""),
    "2009.conll": ("", format_conll_2009, ""),
    "2012.conll": ("", format_conll_2012, ""),
    "webanno.tsv": (WEBANNO_HEADER, format_webanno, ""),
}

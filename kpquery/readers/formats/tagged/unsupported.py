"""Line-based formats that are recognised only to be refused, so that none is read as prose."""

from kpquery.readers.format import Format

_COMMENTS = r"\A(?:[ \t]*(?:[#%*;].*)?\n)*"  # the blank and comment lines that start a file
_QUOTED_COMMENTS = r'\A(?:"?#.*\n|[ \t"]*\n)*'
_DEPENDENCY_CELLS = (
    r'(?:\t[^\t\n]*){5}(?:(?:\t[^\t\n]*){2})?\t"?(?:\d+(?:\.0)?|_)"?(?:\t[^\t\n]*){3}'
)
# The exclusions are placeholders and legal usage, as in [PERSON NAME] and [PER CURIAM].
_BRACKETED_ENTITY = (
    r"\[(?:PER(?:SON)?|LOC(?:ATION)?|ORG(?:ANI[SZ]ATION)?|MISC|GPE|NORP|FAC) +"
    r"(?!(?i:curiam|name|redacted|removed|withheld|unknown|here)\b|\w ?\]|\d)[^\[\]\n]{1,100}\]"
)


def _create_refusal(
    name: str, title: str, advice: str, signature: str, suffixes: tuple[str, ...] = ()
) -> Format:
    reason = f"{title} is not supported; {advice}"
    return Format(name, fallback_suffixes=suffixes, signature=signature, rejection_reason=reason)


UNSUPPORTED_FORMATS = [
    _create_refusal(
        "penn-treebank",
        "the Penn Treebank bracket format",
        "convert it to CoNLL-U, as CoreNLP's UniversalEnglishGrammaticalStructure does, "
        "or write word/TAG text with NLTK's Tree.pos()",
        _COMMENTS + r"[ \t]*(?:\(\s*)?(?:\([A-Z][^\s()]{0,40}\s*)+\([^\s()a-z]+ [^\s()]+\)\s*[()]",
        (".mrg", ".ptb", ".psd"),
    ),
    _create_refusal(
        "corenlp-text",
        "CoreNLP's text output",
        "run CoreNLP with -outputFormat conllu",
        r"\A\s*(?:Document: .*\n\s*)?Sentence #\d+ \(\d+ tokens[,)]"
        r"|\A\s*\[Text=\S+ CharacterOffset",
    ),
    _create_refusal(
        "conll-2008",
        "CoNLL-2008",
        "convert it to CoNLL-2009 or CoNLL-U, as DKPro Core can",
        r"\A\s*1(?:\t[^\t\n]+){6}\t(?!\d+\t)[^\t\n]+\t\d+\t[A-Z][A-Z-]*\t",
    ),
    _create_refusal(
        "conll-2012-skeleton",
        "a CoNLL-2012 skeleton, which has no words,",
        "merge it with OntoNotes by the shared task's skeleton2conll.sh",
        r"\A\s*#begin document.*\n\S+\s+\d+\s+0\s+\[WORD\]\s",
    ),
    _create_refusal(
        "conllu-without-tabs",
        "CoNLL-U with spaces, commas or semicolons between its columns",
        "save it with tabs",
        _COMMENTS + r"1(?:[ ,;]+[^\s,;]+){5}[ ,;]+\d+[ ,;]+[a-z:]+[ ,;]+(?:_|\d+:\S+)[ ,;]+\S+\n",
    ),
    _create_refusal(
        "conllu-quoted",
        "CoNLL-U or CoNLL-2009 with quoted cells",
        "save it without quoting",
        rf'{_QUOTED_COMMENTS}"1(?:-\d+)?"{_DEPENDENCY_CELLS}',
    ),
    _create_refusal(
        "conllu-decimal-ids",
        "CoNLL-U or CoNLL-2009 with word ids such as 1.0",
        "save the ids and heads as integers",
        rf"{_QUOTED_COMMENTS}(?:1-\d+\t.*\n)?1[.,]0+{_DEPENDENCY_CELLS}",
    ),
    _create_refusal(
        "claws-vertical",
        "CLAWS's vertical output",
        "select its horizontal output, which is word_TAG text",
        r"\A(?:.*\n){0,5}? *\d{7} \d{3} +(?:-{5}|\S.* \d\d +\S).*\n+ *\d{7} \d{3} ",
    ),
    _create_refusal(
        "negra",
        "the NEGRA export format",
        "convert it to CoNLL-U or columns, as DKPro Core can",
        r"\A(?:%%.*\n|\n)*(?:#FORMAT [34]\b|#BOT [A-Z]+\n|#BOS \d+ \d)",
    ),
    _create_refusal(
        "constraint-grammar",
        "Constraint Grammar output",
        "write each word and its tags on one line, separated by tabs",
        _COMMENTS + r'(?:<.*>\n)*"<.+>".*\n[ \t]+"',
    ),
    _create_refusal(
        "apertium",
        "the Apertium stream format",
        "write each word and its tags on one line, separated by tabs",
        r"\A\s*\^[^\s^$<]+<\w+>[^\n$]*\$\s*\^",
    ),
    _create_refusal(
        "opennlp",
        "OpenNLP's name finder format",
        "write each token and its BIO tag on one line",
        r"\A(?:.*\n){0,20}?.{0,2000}?(?<!\S)<START(?::[\w.-]+)?> .{1,300}? <END>(?!\S)",
    ),
    _create_refusal(
        "amr",
        "AMR in PENMAN notation",
        "save the sentences of its ::snt lines as plain text",
        _COMMENTS + r"(?<=\n)\(\w+ / [\w-]+\s+:",
    ),
    _create_refusal(
        "m2",
        "the M2 error annotation format",
        "write each token and its BIO tag on one line",
        r"\A\s*S .*\n(?:\s*S .*\n){0,50}A -?\d+ -?\d+\|\|\|",
    ),
    _create_refusal(
        "chat",
        "a CHAT transcript",
        "export its words as plain text with CLAN's FLO command",
        r"\A(?:@.*\n){0,5}@Begin\s*\n",
        (".cha",),
    ),
    _create_refusal(
        "textgrid",
        "a Praat TextGrid",
        "export the words of one tier as plain text",
        r'\AFile type = "ooTextFile',
        (".textgrid",),
    ),
    _create_refusal(
        "webanno-2",
        "WebAnno TSV 2",
        "export the project as WebAnno TSV 3",
        r"\A\s*# (?:de\.tudarmstadt\.ukp|webanno\.custom)\.[\w.]+ \|",
    ),
]

# An article can quote the notation, so it must occur near the start, and recur in a long text.
BRACKETED_ENTITIES = _create_refusal(
    "bracketed-entities",
    "the entity notation [PER Name]",
    "write each entity as <PER>Name</PER>, or read it as prose with --input-format text",
    rf"\A[^\t]{{0,500}}?{_BRACKETED_ENTITY}(?s:.{{0,500}}?)(?:{_BRACKETED_ENTITY}|\Z)",
)

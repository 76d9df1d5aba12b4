"""Formats with one record per document: exports, data sets and bibliographies."""

from kpquery.readers.format import Format

_IDENTIFIER = ".records.identification"
_TO_JSONL = 'convert it to JSON Lines with the fields "text" and "spans"'
_TO_RIS = "import it into a reference manager such as Zotero, and export it as RIS"

# The JSON formats that kpquery does not read, with the names that `identification` returns.
_JSON_REJECTIONS = {
    "corenlp-json": "CoreNLP JSON is not supported; run CoreNLP with -outputFormat conllu",
    "uima-json": "UIMA JSON CAS is not supported; export it from INCEpTION as WebAnno TSV 3",
    "stanza-json": "Stanza JSON is not supported; write CoNLL-U with CoNLL.write_doc2conll",
    "spacy-json": "spaCy 2 training JSON is not supported; run `spacy convert` on it, then save "
    "each Doc.to_json() as a line of a .jsonl file",
    "bioc-json": "BioC JSON is not supported; export or convert it to PubTator",
    "dygie-json": "DyGIE (SciERC) JSON is not supported; convert it to JSON Lines with the "
    'fields "tokens" and "ner_tags"',
    "squad-json": f"SQuAD JSON is not supported; {_TO_JSONL}",
    "gate-json": f"GATE Bdoc JSON is not supported; {_TO_JSONL}",
    "dataturks-json": f"Dataturks JSON is not supported; {_TO_JSONL}",
}

FORMATS = [
    Format("pubtator", ".records.pubtator", (), (), (".pubtator",),
           signature=r"\A\s*[^\s|]+\|t\|"),
    Format("ris", ".records.ris", (), (), (".ris",), signature=r"(?m)^TY\s{1,2}[-–—]\s",
           takes_columns=True),
    Format("web-of-science", ".records.web_of_science", ("wos", "isi"), (), (".ciw", ".isi"),
           signature=r'\A\s*(?:FN[ \xa0]|PT[ \xa0][A-Z]|"?[A-Z][A-Z0-9]"?[\t,;])',
           takes_columns=True),
    Format("annif", ".records.annif", signature=r"\t<[a-z]+:"),
    Format("json", ".records.json_documents", ("jsonl",), (".json", ".jsonl", ".ndjson"),
           signature=r"\A\s*[\[{]", takes_columns=True, may_be_metadata=True,
           identifier=_IDENTIFIER),
    Format("table", ".records.table_documents", ("csv", "tsv", "xlsx", "parquet"),
           (".csv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods"), (".tsv", ".tab"),
           takes_columns=True, may_be_metadata=True, identifier=_IDENTIFIER),
    # These are stored as JSON or as a table, and `identification` selects them.
    Format("label-studio", ".records.label_studio", takes_columns=True),
    Format("doccano", ".records.doccano", takes_columns=True),
    Format("prodigy", ".records.prodigy", takes_columns=True),
    Format("pubannotation", ".records.pubannotation"),
    Format("huggingface", ".records.huggingface", ("hugging-face",), takes_columns=True),
    *(Format(name, rejection_reason=reason) for name, reason in _JSON_REJECTIONS.items()),
    Format("medline", suffixes=(".nbib",), signature=r"\A\s*PMID- ?[0-9]+\s*\n[A-Z]{2,4} *- ",
           rejection_reason=f"PubMed's MEDLINE format is not supported; {_TO_RIS}"),
    Format("bibtex", suffixes=(".bib",),
           signature=r"\A(?:.*\n){0,3}?\s*+@[A-Za-z]+\{[^\s,]*,\s*\w+\s*=",
           rejection_reason=f"BibTeX is not supported; {_TO_RIS}"),
    Format("endnote", suffixes=(".enw",), signature=r"\A\s*%0 [A-Z].*\n%[A-Z0-9] ",
           rejection_reason=f"EndNote's tagged format is not supported; {_TO_RIS}"),
    Format("arrow", suffixes=(".arrow",),
           rejection_reason="Arrow files are not supported; export with Dataset.to_parquet"),
]  # fmt: skip

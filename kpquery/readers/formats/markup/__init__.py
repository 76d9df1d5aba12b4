"""XML formats, and text with inline XML elements."""

from kpquery.readers.format import Format

_PROLOG = r"\A(?:\s+|<\?[^>]*>|<!--(?s:.*?)-->|<!DOCTYPE[^>\[]*(?:\[(?s:.*?)\]\s*)?>)*+"
_WRAPPERS = r"(?:<(?:OAI-PMH|pmc-articleset|articles)[\s>](?s:.*?))?"
_USE_INCEPTION = "import it into INCEpTION, and export WebAnno TSV 3 or CoNLL-U"


def _match_root(names: str, content: str = "") -> str:
    """Return a pattern for a document whose root is one of `names`, and that has `content`."""
    return rf"{_PROLOG}<(?:[\w.-]+:)?(?:{names})[\s>](?s:.*?){content}"


def _create_refusal(name: str, signature: str, advice: str) -> Format:
    reason = f"{name} is not supported; {advice}"
    return Format(name, signature=signature, rejection_reason=reason)


# The last resort, since a vertical file may also have a declaration.
OTHER_XML = _create_refusal(
    "this XML vocabulary",
    r"\A\s*<\?xml",
    "convert it to TEI, or read elements as spans with --input-format inline",
)

FORMATS = [
    Format("tei", ".markup.tei", ("xml",), signature=_match_root(r"TEI|TEI\.2|teiCorpus(?:\.2)?")),
    Format("bnc", ".markup.bnc",
           signature=_match_root("bncDoc|bnc") + "|" + _match_root("text", r"<w [^>]*\busas=")),
    Format("jats", ".markup.jats", ("nxml",),
           signature=rf"{_PROLOG}{_WRAPPERS}<article[\s>](?s:.*?)<(?:journal|article)-meta[\s>]"),
    Format("docx", suffixes=(".docx",), text_extractor=".markup.docx"),
    _create_refusal("FoLiA XML", _match_root("FoLiA"),
                    "convert it with folia2columns or folia2txt from FoLiA-Tools"),
    _create_refusal("UIMA XMI", _match_root("XMI|CAS"), _USE_INCEPTION),
    _create_refusal("CoreNLP XML", _match_root("root", r"<document>(?s:.*?)<sentences[\s>]"),
                    "run CoreNLP with -outputFormat conllu"),
    _create_refusal("TIGER-XML",
                    _match_root("corpus|subcorpus", r"<(?:terminals>|feature [^>]*domain=)"),
                    "convert it to CoNLL with treetools or Pepper"),
    _create_refusal("WebLicht TCF", _match_root("D-Spin"), _USE_INCEPTION),
    _create_refusal("GATE XML", _match_root("GateDocument"),
                    "save it from GATE as inline XML, and pass --input-format inline"),
    _create_refusal("BioC XML", _match_root("collection", r"<(?:passage|infon)[\s>]"),
                    "convert it to PubTator or brat with bconv"),
    _create_refusal("NAF or KAF XML", _match_root("NAF|KAF"),
                    "write its tokens and entities as columns with KafNafParserPy"),
    _create_refusal("PAULA XML", _match_root("paula"), "convert it to CoNLL with Pepper"),
    _create_refusal("ELAN or EXMARaLDA XML", _match_root("ANNOTATION_DOCUMENT|basic-transcription"),
                    "export it from that tool as TEI or tab-delimited text"),
    _create_refusal("PubMed XML", _match_root("PubmedArticleSet"),
                    "export the records as RIS from a reference manager"),
    _create_refusal("ALTO or PAGE XML", _match_root("alto|PcGts"),
                    "export it from the OCR tool as TEI or plain text"),
    Format("inline", ".markup.inline_entities", ("enamex",),
           signature=r"</\w+>|<e_(?i:enamex|numex|timex)>"),
    _create_refusal("HTML", rf"(?i:{_PROLOG}<html[\s>])", "convert it with pandoc -t plain"),
]  # fmt: skip

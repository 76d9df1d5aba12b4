"""One small file of each XML and document format."""

from corpus_files import build_docx, build_pdf

TEI = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE teiCorpus [<!-- no entity -->]>
<teiCorpus xmlns="http://www.tei-c.org/ns/1.0" xml:lang="en">
<TEI xml:id="tagged"><teiHeader><titleStmt><title>Ferry</title></titleStmt></teiHeader>
<text><div n='1>0'><u who="#a"><s xml:id="s1"><!-- <w>not</w> -->
<name type="PER" resp="#ann"><w xml:id="w1" lemma="Ada">Ada</w> <w xml:id="w2">Moss</w></name>
<app><rdg><w>left</w></rdg><lem><w lemma="cross">cros<pc force="weak">-</pc>
  <lb/>sed</w></lem></app>
<w xml:id="w4" part="I">Os</w>
<pb/><w part="F" join="right">lo</w>
<pc>&amp;</pc></s>
<s><w>gonna<w norm="going"/><w norm="to"/></w> <w><![CDATA[<3]]></w></s></u></div></text>
<standOff><spanGrp type="ne" resp="#bob"><span from="#w1" to="#w2" ana="#PER"/>
<span target="#w4">LOC</span></spanGrp></standOff></TEI>
<TEI xml:id="plain"><teiHeader><keywords><term>soil erosion</term></keywords></teiHeader>
<text><body><head>Soil</head><p>Soil<note>See <placeName>Oslo</placeName> too</note> ero-
<lb/>sion is <choice>
<sic>bda</sic>
<corr>bad</corr>
</choice>.

It <del>never </del>gr<hi>ow</hi>s.</p></body></text></TEI>
</teiCorpus>
"""
BNC = """<bncDoc xml:id="X01"><teiHeader><fileDesc><titleStmt><title> A talk
</title></titleStmt></fileDesc><classCode scheme="DLEE">S conv</classCode></teiHeader>
<stext type="CONVRSN"><u who="PS1">
<s n="1"><mw c5="AV0"><w c5="PRF" hw="of" pos="PREP">Of </w><w c5="NN1" hw="course" pos="SUBST"
>course </w></mw><w c5="PNP" hw="it" pos="PRON">it</w><w c5="VBZ" hw="be" pos="VERB">'s </w>\
<pause/><w c5="AJ0" hw="wet" pos="ADJ">wet</w><c c5="PUN">.</c></s>
<s n="2"><unclear/></s></u></stext></bncDoc>
"""
JATS = """<?xml version="1.0"?>
<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) v1.2//EN" "JATS-archivearticle1.dtd">
<article xml:lang="en"><front><journal-meta><journal-title>Soils</journal-title></journal-meta>
<article-meta><article-id pub-id-type="doi">10.0/1</article-id>
<title-group><article-title>Wind <italic>erosion</italic></article-title></title-group>
<abstract><p>Dunes&nbsp;move.</p></abstract>
<kwd-group><kwd>wind erosion</kwd><kwd>CO<sub>2</sub></kwd></kwd-group>
<kwd-group xml:lang="es"><kwd>viento</kwd></kwd-group></article-meta></front>
<body><sec><title>Results</title><p>The <named-content content-type="soil">loess</named-content>\
<xref ref-type="bibr">1</xref><fig><caption><p>A dune</p></caption></fig> is thin.</p></sec></body>
<back><ref-list><ref><article-title>Other work</article-title></ref></ref-list></back>
<sub-article><front-stub><kwd-group><kwd>review</kwd></kwd-group></front-stub>
<body><p>Accept.</p></body></sub-article></article>
"""
INLINE = """<DOC>
<DOCNO> n1 </DOCNO>
<TEXT><p><ENAMEX TYPE="ORG">AT&T</ENAMEX>'s loss was < <NUMEX TYPE=MONEY>$5</NUMEX> &amp; <unk>.
<p>Ask <b_enamex type="PERSON">Ada Moss<e_enamex> in <LOC>Oslo</LOC>.</TEXT>
</DOC>
<DOC><DOCNO>n2</DOCNO><TEXT>Nobody came.</TEXT></DOC>
"""
DOCX_BODY = (
    '<w:p><w:r><w:t xml:space="preserve">Add 5 </w:t><w:sym w:font="Symbol" w:char="F06D"/>'
    "<w:t>g</w:t></w:r><w:r><w:txbxContent><w:p><w:r><w:t>Box</w:t></w:r></w:p></w:txbxContent>"
    "</w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:t> now.</w:t></w:r></w:p>"
)

SAMPLES: dict[str, dict[str, str | bytes]] = {
    "tei": {"a.xml": TEI},
    "bnc": {"a.xml": BNC},
    "jats": {"a.nxml": JATS},
    "inline": {"a.txt": INLINE},
    "docx": {"a.docx": build_docx(DOCX_BODY)},
    "pdf": {"a.pdf": build_pdf(["The ferry's crew left."])},
    "text": {"a.txt": "The ferry's pre-\nand postwar crews met। Then\u200e they left.\n"},
}

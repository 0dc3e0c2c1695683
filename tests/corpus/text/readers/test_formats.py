import pytest

from corpus.text.errors import InputError
from corpus.text.metadata import Claim, ImportOptions
from corpus.text.readers import READERS, read_text
from tests.corpus.text.helpers import create_zip
from tests.support.errors import raises_code

START = "*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***"
END = "*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***"


def read_content(suffix, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_text(suffix, data, ImportOptions(**options))


def build_tei(body, header="", doctype=""):
    return f"{doctype}<TEI><teiHeader>{header}</teiHeader><text><body>{body}</body></text></TEI>"


def build_pdf(*pages):
    """Return a PDF whose pages show the given lines. A blank line leaves a vertical gap."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for lines in pages:
        stream = f"BT /F 12 Tf 14 TL 50 700 Td {''.join(f'({line}) Tj T* ' for line in lines)}ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F{font}>>>>>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Всё утро шёл дождь, и мы сидели дома у тёплой печки до самого вечера.", "cp1251"),
        ("吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。", "shift_jis"),
        ("Mergaitė skaitė knygą prie ugnies.", "cp1257"),
        ("Wczoraj czytałem książkę.", "cp1250"),
        ("Le café est fermé à midi.", "mac_roman"),
        ("सुबह से बारिश हो रही थी।", "utf-16"),
    ],
)
def test_plain_text_encoding_is_detected(text, encoding):
    assert read_content(".txt", text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (
            ".txt",
            f"Title: Tides\r\n\r\n{START}\r\n\r\nProduced by Many\r\nHands"
            f"\r\n\r\nIt rose.\r\n{END}\r\nTerms",
        ),
        (
            ".txt",
            "The Project Gutenberg Etext of Tides, by Quill\n"
            "*END*THE SMALL PRINT! FOR ETEXTS*END*\n\n"
            "It rose.\n\nEnd of Project Gutenberg's Tides",
        ),
        (".html", f"<pre>Title: Tides\n\n{START}</pre><p>It rose.<pre>{END}\nTerms</pre>"),
        (
            ".html",
            f"<p><b>Title</b>: Tides<div><span>{START}</span></div><p>It rose.<div>{END}</div>",
        ),
    ],
)
def test_gutenberg_boilerplate_removal_is_idempotent(suffix, content):
    result = read_content(suffix, content)
    assert (result.text, result.header.title, len(result.cuts)) == ("It rose.\n", "Tides", 2)
    assert read_content(".txt", result.text).text == result.text


def test_utf8_with_invalid_byte_is_rejected_with_its_line():
    with raises_code("invalid_encoding", "line 2", "0x92"):
        read_content(".txt", "Le café est fermé.\nC".encode() + b"\x92est tout.")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>har-<pb/><fw>12</fw>\n<lb/>bour</p>", "harbour"),
        ("<p>Anglo-<lb/>Saxon well-<lb/>lit well-lit</p>", "Anglo-Saxon well-lit well-lit"),
        ("<p>but-<lb break='yes'/>no</p>", "but-\nno"),
        ("<l>but-</l><l><lb/>no</l>", "but-\nno"),
        ("<p><w>har<lb/>bour</w><w><w>can</w><w>not</w></w><pc>.</pc></p>", "harbour cannot."),
        ("<p>a <gap unit='chars'/>ong way<gap unit='line'/>off</p>", "a way off"),
        ("<p>a fa<gap/>her <gap/> left</p>", "a left"),
        ("<p>山に<gap unit='character'/>がある</p>", "山に がある"),
        ("<p>a <del>very <restore>narrow</restore></del> bridge</p>", "a narrow bridge"),
        ("<div><head>SCÈNE I. Dorante.</head><sp><l>Oui.</l></sp></div>", "Oui."),
        ("<div type='dramatis_personae'><p>Ann</p></div><p>Go.</p>", "Go."),
    ],
)
def test_tei_body_gives_expected_text(body, expected):
    assert read_content(".xml", build_tei(body)).text == expected


def test_tei_deleted_span_without_target_is_rejected():
    with raises_code("invalid_file", "#end"):
        read_content(".xml", build_tei("<p>One <delSpan spanTo='#end'/>two</p>"))


@pytest.mark.parametrize(("premiere", "expected"), [("1661", "1661"), ("1901", None)])
def test_tei_header_gives_main_language_genre_and_premiere(premiere, expected):
    header = (
        "<langUsage><language ident='la' usage='5'/><language ident='fr' usage='95'/></langUsage>"
        "<textClass><classCode>Q40831</classCode></textClass><standOff>"
        f"<event type='print' when='1682'/><event type='premiere' when='{premiere}'/></standOff>"
    )
    work = read_content(".xml", build_tei("<p>Oui</p>", header)).header
    assert (work.language, work.genre) == ("fr", "Comedy")
    assert (work.composed and work.composed.wording) == expected


def test_rtf_gives_visible_text():
    source = (
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Times;}}{\info{\author Clerk}}{\header Head}"
        rb"Ma s\'9cur {\deleted\revauthdel1 old }{\v hidden }\u1078? C:\\par{\footnote Note}\par "
        rb'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{link}}} a\cell caf'
        b"\xe9}"
    )
    assert read_content(".rtf", source).text == "Ma sœur ж C:\\par\n\nlink a\tcafé"


def build_docx(body, parts=None):
    parts = parts or {}
    links = "".join(f"<l Id='{name}' Target='{name}'/>" for name in parts)
    return create_zip(
        {
            "_rels/.rels": "<r><l Type='x/officeDocument' Target='d.xml'/></r>",
            "_rels/d.xml.rels": f"<r>{links}</r>",
            "d.xml": f"<document>{body}</document>",
        }
        | parts
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Tides"),
        ("a.rtf", r"{\rtf1 Tides}"),
        ("a.mht", "Content-Type: text/html\nContent-Transfer-Encoding: base64\n\nPHA+VGlkZXM="),
        ("a.docx", build_docx("<p><r><t>Tides</t></r></p>")),
    ],
    ids=["text", "rtf", "mhtml", "docx"],
)
def test_docx_reads_embedded_part(name, content):
    file = build_docx(f"<altChunk id='{name}'/><p><r><t>rise</t></r></p>", {name: content})
    assert read_content(".docx", file).text == "Tides\n\nrise"


def test_docx_omits_contents_field_and_keeps_other_fields():
    def build_field(instruction, text):
        return (
            f"<p><fldChar fldCharType='begin'/><instrText>{instruction}</instrText>"
            f"<t>{text}</t><fldChar fldCharType='end'/></p>"
        )

    file = build_docx(build_field(" TOC ", "Flood") + build_field("REF a", "Harvest"))
    assert read_content(".docx", file).text == "Harvest"


def test_pdf_separates_paragraphs_at_gaps():
    file = build_pdf(["The tide", "turned at", "noon.", "", "We left", "the shore."])
    assert read_content(".pdf", file).text == "The tide\nturned at\nnoon.\n\nWe left\nthe shore."


def test_tei_drama_follows_keep_option():
    play = build_tei("<sp><speaker>Ann</speaker><l>Go<stage>Exit</stage>now</l><l>on</l></sp>")
    assert read_content(".xml", play).text == "Go now\non"
    assert read_content(".xml", play).cuts == ("1 speaker label", "1 stage direction")
    assert read_content(".xml", play, keep=frozenset({"speakers"})).text == "Ann\nGo now\non"


def test_tei_resolves_variants_tokens_and_entities():
    body = (
        "<p><w>caf&eacute;</w><w>&me;</w> <app><rdg>x</rdg><lem>by</lem></app>"
        " se-\n<lb break='no'/>a</p>"
    )
    doctype = '<!DOCTYPE TEI SYSTEM "tei.dtd" [<!ENTITY me "mine">]>'
    assert read_content(".xml", build_tei(body, doctype=doctype)).text == "café mine by sea"


def test_tei_bce_years_have_no_year_zero():
    header = "<creation><date notBefore='-0044' notAfter='-0043'/></creation>"
    date = read_content(".xml", build_tei("<p>Ave</p>", header)).header.composed
    assert (date.earliest, date.latest) == (-44, -43)


def test_xml_does_not_load_external_entity(tmp_path):
    (tmp_path / "other.txt").write_text("outside")
    doctype = f'<!DOCTYPE TEI [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    with raises_code("malformed_xml", "line 2"):
        read_content(".xml", build_tei("\n<p>Word &x;</p>", doctype=doctype))


def test_html_splits_at_block_tags_only():
    page = (
        "<html lang=fr><title>T</title><meta name=author content=Quill><nav>Home</nav>"
        "<script>x</script>"
        "<p><b>C</b>af&eacute;<!-- no --> un<span class=pagenum>[Pg 2]</span>done<p>a<br>b</html>c"
    )
    result = read_content(".html", page)
    assert result.text == "Café undone\n\na\nbc"
    assert (result.header.claims, result.header.language) == ((Claim("Quill"),), "fr")


def test_epub_follows_spine_order():
    package = (
        "<package><title>Tides</title><creator>Quill</creator><creator role='trl'>Thorne</creator>"
        "<item id='a' href='a.html'/><item id='b' href='b%20b.html'/>"
        "<itemref idref='b'/><itemref idref='a'/></package>"
    )
    book = {
        "META-INF/container.xml": "<c><rootfile full-path='x/p.opf'/></c>",
        "x/p.opf": package,
        "x/a.html": f"<p>Second.<p>{END}<p>Terms",
        "x/b b.html": "<html xmlns='http://www.w3.org/1999/xhtml'><head><title/></head><p>First.</p></html>",
    }
    result = read_content(".epub", create_zip(book))
    assert (result.text, result.header.claims) == ("First.\n\nSecond.\n", (Claim("Quill"),))


def test_docx_accepts_tracked_changes_and_reads_tables():
    body = (
        "<document><p><r><t>Ti</t></r>\n<ins><r><t>des</t><tab/><t>rise</t></r></ins>"
        "<del><r><delText>fall</delText></r></del><r><instrText>PAGE</instrText></r></p>"
        "<tbl><tc><p><r><t>ebb</t><noBreakHyphen/><t>tide</t></r></p></tc></tbl></document>"
    )
    links = "<r><l Type='x/officeDocument' Target='word/d.xml'/></r>"
    result = read_content(".docx", create_zip({"_rels/.rels": links, "word/d.xml": body}))
    assert result.text == "Tides rise\n\nebb-tide"


def test_odt_omits_notes_by_default():
    body = (
        "<d><body><h>Tides</h><p>They<s/>rise"
        "<note><note-citation>1</note-citation><p>Gloss</p></note>.</p></body></d>"
    )
    file = create_zip({"content.xml": body})
    assert read_content(".odt", file).text == "Tides\n\nThey rise."
    assert "Gloss" in read_content(".odt", file, keep=frozenset({"notes"})).text


def test_markdown_omits_code_and_urls():
    source = (
        "# Tides\n\nThey *rise*[^1] [here](https://example.org).\n\n```\ncode\n```\n\n[^1]: Gloss\n"
    )
    assert read_content(".md", source).text == "Tides\n\nThey rise here."


def test_pdf_removes_running_heads_and_line_end_hyphens():
    bodies = ["A well-lit light-"], ["house is well-"], ["lit at night."]
    file = build_pdf(*(["TIDES", *body, str(number)] for number, body in enumerate(bodies, 1)))
    assert read_content(".pdf", file).text == "A well-lit lighthouse is well-lit at night."


def test_pdf_without_text_layer_is_rejected():
    with raises_code("no_text_layer"):
        read_content(".pdf", build_pdf([], []))


def test_conllu_preserves_annotation_with_offsets():
    rows = [
        "1-2 Don't _ _ _ _ _ _ _ _",
        "1 Do do AUX _ _ 3 aux _ _",
        "2 n't not PART _ _ 3 advmod _ _",
        "3 go go VERB _ _ 0 root _ SpaceAfter=No",
        "3.1 go _ _ _ _ _ _ _ _",
        "4 . . PUNCT _ _ 3 punct _ _",
        "",
        "1 Cafe\u0301 café NOUN _ _ 0 root _ _",
    ]
    result = read_content(".conllu", "\n".join(rows).replace(" ", "\t"))
    annotation = result.annotation
    assert result.text == "Don't go.\nCafé"
    assert (annotation.starts.tolist(), annotation.lengths.tolist()) == (
        [0, 2, 6, 8, 10],
        [2, 3, 2, 1, 4],
    )
    assert [annotation.strings[lemma] for lemma in annotation.lemma] == [
        "do",
        "not",
        "go",
        ".",
        "café",
    ]
    assert annotation.head.tolist() == [2, 1, 0, -1, 0]
    assert annotation.sentence_start.tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "data", [b"", b"12 \n", b"\x89PNG\r\n\x1a\n" + bytes(99), create_zip({"a": "b"})]
)
def test_every_reader_rejects_wrong_format(suffix, data):
    with pytest.raises(InputError):
        read_content(suffix, data)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rtf_reads_unescaped_letters(encoding):
    data = "{\\rtf1\\ansi\\ansicpg1252 c\\'9cur déjà}".encode(encoding)
    assert read_text(".rtf", data, ImportOptions()).text == "cœur déjà"


def build_conllu_rows(*rows):
    return "".join(f"{index}\t{form}" + "\t_" * 8 + "\n" for index, form in rows)


@pytest.mark.parametrize("separator", ["\n", "", "# sent_id = 2\n"])
def test_conllu_sentences_need_no_blank_line(separator):
    first = build_conllu_rows((1, "Bon"), (2, "jour"))
    second = build_conllu_rows(("1-2", "Du"), (1, "De"), (2, "le"), (3, "pain"))
    content = separator.join([first, second, first])
    assert read_content(".conllu", content).text == "Bon jour\nDu pain\nBon jour"


def test_conllu_rejects_a_repeated_word_id():
    with raises_code("invalid_file", "line 3"):
        read_content(".conllu", build_conllu_rows((1, "One"), (2, "two"), (2, "three")))


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".rtf", r"{\rtf1\ansi one \v hidden\v0 two}"),
        (".rtf", r"{\rtf1\ansi one {\deleted gone\deleted0 two}}"),
        (".html", "<p>one <span style='DISPLAY : NONE'>hidden</span>two"),
        (".md", "one <https://example.org/a> two"),
    ],
)
def test_hidden_text_and_addresses_are_omitted(suffix, content):
    assert read_content(suffix, content).text == "one two"


@pytest.mark.parametrize("opening", ["---\ntitle: ", "+++\ntitle = "])
def test_deeply_nested_front_matter_is_rejected(opening):
    with raises_code("invalid_file"):
        read_content(".md", f"{opening}{'[' * 1000}\n{opening[:3]}\nText")

import docx
import pytest
from docx.oxml import parse_xml

from rag_cli.blocks import Block
from rag_cli.formats.office import word
from rag_cli.formats.source import Source
from tests.formats.building import outline, records, saved, zipped

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read(data: bytes) -> list[Block]:
    return word.read(Source(data, "a.docx")).blocks


def test_headings_lists_margins_and_comments() -> None:
    document = docx.Document()
    document.add_heading("Leave", 2)
    run = document.add_paragraph("Ask early.", "List Bullet").runs[0]
    document.add_paragraph("Fill the form.", "List Number")
    document.add_paragraph("Send it.", "List Number")
    document.add_comment(run, "How early?", author="Ana")
    document.sections[0].header.paragraphs[0].text = "Staff handbook"
    document.sections[0].first_page_header.paragraphs[0].text = "Staff handbook"
    assert read(saved(document)) == [
        Block("Leave", "heading", 2),
        Block("Ask early.", "item"),
        Block("1. Fill the form.", "item"),
        Block("2. Send it.", "item"),
        Block("Ana: How early?", part="Comments", speaker="Ana"),
        Block("Staff handbook", part="Page header"),
    ]


def test_merged_header_cells_name_their_columns() -> None:
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Part"
    table.cell(0, 1).merge(table.cell(0, 2)).text = "2018"
    for (row, column), text in {(1, 1): "Price", (1, 2): "Stock", (2, 0): "Bolt", (2, 2): "400"}.items():
        table.cell(row, column).text = text
    blocks = read(saved(document))
    assert records(blocks) == [{"Part": "Bolt", "2018 Stock": "400"}]
    assert blocks[-1].text == "Bolt | 400"


def test_a_text_box_counts_once_and_unseen_text_not_at_all() -> None:
    box = "<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>"
    paragraph = f"""<w:p {W} xmlns:mc="urn:mc"><w:r><w:t>Pay in </w:t></w:r>
        <w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>60</w:t></w:r></w:ins>
        <w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>1</w:t></w:r>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>secret</w:t></w:r>
        <w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>
        </mc:AlternateContent></w:r></w:p>"""
    document = docx.Document()
    document.element.body.insert(0, parse_xml(paragraph))
    assert outline(read(saved(document))) == [("text", "Pay in 60^1"), ("text", "Boxed")]


def test_a_footnote_carries_the_mark_that_points_to_it() -> None:
    parts = {
        "word/document.xml": f"""<w:document {W}><w:body><w:p><w:r><w:t>Due</w:t>
            <w:footnoteReference w:id="7"/></w:r></w:p></w:body></w:document>""",
        "word/notes.xml": f"""<w:footnotes {W}><w:footnote w:id="7"><w:p><w:r><w:t>In May</w:t></w:r></w:p>
            </w:footnote></w:footnotes>""",
        "word/_rels/document.xml.rels": f'<r><r Id="a" Type="{LINKS}/footnotes" Target="notes.xml"/></r>',
    }
    blocks = read(zipped(parts, saved(docx.Document())))
    assert blocks == [Block("Due[1]"), Block("[1] In May", part="Footnotes")]


def test_a_deleted_clause_gives_up_its_number_and_a_symbol_is_kept() -> None:
    document = docx.Document()
    document.add_paragraph("", "List Number")._p.pPr.append(parse_xml(f"<w:rPr {W}><w:del/></w:rPr>"))
    clause = document.add_paragraph("Take 5 ", "List Number")
    clause.add_run()._r.append(parse_xml(f'<w:sym {W} w:font="Symbol" w:char="F06D"/>'))
    clause.add_run("g")
    assert read(saved(document)) == [Block("1. Take 5 μg", "item")]


def run(text: str) -> str:
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction: str, runs: str = "", form: str = "") -> str:
    return f"""<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>
        <w:r><w:instrText>{instruction[:5]}</w:instrText></w:r><w:r><w:instrText>{instruction[5:]}</w:instrText></w:r>
        <w:r><w:fldChar w:fldCharType="separate"/></w:r>{runs}<w:r><w:fldChar w:fldCharType="end"/></w:r>"""


def written(content: str) -> list[str]:
    """A paragraph as it is read. In it, LINK is the id of a link to https://example.org/f."""
    document = docx.Document()
    link = document.part.relate_to("https://example.org/f", f"{LINKS}/hyperlink", is_external=True)
    content = content.replace('"LINK"', f'"{link}"')
    document.element.body.insert(0, parse_xml(f'<w:p {W} xmlns:r="{LINKS}">{content}</w:p>'))
    return [block.text for block in read(saved(document))]


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        (f'<w:hyperlink r:id="LINK">{run("the ")}{run("form")}</w:hyperlink>', "the form (https://example.org/f)"),
        (f'<w:hyperlink r:id="LINK" w:anchor="b">{run("it")}</w:hyperlink>', "it (https://example.org/f#b)"),
        (f'<w:hyperlink r:id="LINK">{run("example.org/f")}</w:hyperlink>', "example.org/f"),
        (f'<w:hyperlink w:anchor="_Toc1">{run("Leave")}</w:hyperlink>', "Leave"),
        (f'<w:fldSimple w:instr="HYPERLINK mailto:a@example.org">{run("Ana")}</w:fldSimple>', "Ana (a@example.org)"),
        (field('HYPERLINK "https://example.org/f" \\o "Tip"', run("it")), "it (https://example.org/f)"),
        (field('HYPERLINK \\l "_Toc1"', run("Leave ") + field("PAGEREF _Toc1", run("4"))), "Leave 4"),
        (field('HYPERLINK "https://example.org/f"', "<w:r><w:rPr><w:strike/></w:rPr><w:t>it</w:t></w:r>"), ""),
    ],
)
def test_a_link_keeps_its_address(link: str, shown: str) -> None:
    assert written(run("See ") + link + run(".")) == [f"See {shown}."]

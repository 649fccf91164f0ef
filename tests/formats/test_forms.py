"""Ticks, choices, and labels with their values, in each format that has forms."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml

from rag_cli.blocks import Block
from tests.formats.building import outline, reading_of, records, saved, zipped
from tests.formats.pdf_samples import Sheet, mapped, read, texts
from tests.formats.samples import open_document
from tests.formats.test_word import LINKS, W, field, run, written

Grid = list[list[str]]


def tick(settings: str) -> str:
    return field("FORMCHECKBOX", form=f"<w:checkBox>{settings}</w:checkBox>")


def control(settings: str, content: str) -> str:
    return f'<w:sdt xmlns:w14="urn:w14"><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>'


@pytest.mark.parametrize(
    ("box", "shown"),
    [
        (tick('<w:default w:val="0"/>'), "[ ]"),
        (tick('<w:default w:val="0"/><w:checked/>'), "[x]"),
        (tick('<w:default w:val="1"/>'), "[x]"),
        (tick('<w:default w:val="1"/><w:checked w:val="0"/>'), "[ ]"),
        (control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', run("●")), "[x]"),
        (control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', run("○")), "[ ]"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>', "[ ]"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="F052"/></w:r>', "[x]"),
        ('<w:r><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr><w:t>þ</w:t></w:r>', "[x]"),
        (run("☐"), "[ ]"),
    ],
)
def test_a_box_in_word_is_ticked_or_not(box: str, shown: str) -> None:
    assert written(box + run("Deposit paid")) == [f"{shown} Deposit paid"]


@pytest.mark.parametrize(
    ("settings", "words", "shown"),
    [
        ('<w:result w:val="1"/>', "", "Tea"),
        ('<w:default w:val="1"/>', "", "Tea"),
        ("", "", "Milk"),
        ("", "Milk", "Milk"),
    ],
)
def test_a_list_in_word_shows_its_choice_once(settings: str, words: str, shown: str) -> None:
    form = f'<w:ddList>{settings}<w:listEntry w:val="Milk"/><w:listEntry w:val="Tea"/></w:ddList>'
    assert written(run("Drink: ") + field("FORMDROPDOWN", run(words), form)) == [f"Drink: {shown}"]


def test_a_prompt_is_no_answer_but_what_a_program_filled_in_is() -> None:
    document = docx.Document()
    for n, text in enumerate(["Choose an item.", "Leeds"]):
        content = run("Town: ") + control("<w:showingPlcHdr/>", run(text))
        document.element.body.insert(n, parse_xml(f"<w:p {W}>{content}</w:p>"))
    parts = {
        "word/_rels/document.xml.rels": f'<r><l Id="g" Type="{LINKS}/glossaryDocument" Target="g.xml"/></r>',
        "word/g.xml": f"<w:g {W}><w:docPartBody>{run('Choose an item.')}</w:docPartBody></w:g>",
    }
    assert texts(reading_of("a.docx", zipped(parts, saved(document)))) == ["Town:", "Town: Leeds"]


@pytest.mark.parametrize(("bullet", "shown"), [("☐", "[ ] Pack"), ("\uf0a8", "[ ] Pack"), ("\uf071", "Pack")])
def test_the_bullets_of_a_checklist_are_boxes(bullet: str, shown: str) -> None:
    document = docx.Document()
    document.add_paragraph("Pack", "List Bullet")
    numbering = document.part.numbering_part.element
    for name, attribute, value in (("lvlText", "val", bullet), ("rFonts", "ascii", "Wingdings")):
        for element in numbering.xpath(f".//w:{name}"):
            element.set(docx.oxml.ns.qn(f"w:{attribute}"), value)
    deck = pptx.Presentation()
    frame = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text_frame
    frame.text = "Pack"
    settings = frame.paragraphs[0]._p.get_or_add_pPr()
    settings.extend([settings.makeelement("buFont", typeface="Wingdings"), settings.makeelement("buChar", char=bullet)])
    assert texts(reading_of("a.docx", saved(document))) == texts(reading_of("a.pptx", saved(deck))) == [shown]


def test_the_controls_of_an_opendocument_form() -> None:
    body = """<forms><form><checkbox id="a" label="Paid" current-state="checked"/><checkbox id="b" label="Sent"/>
        <radio id="c" label="Card" current-selected="true"/><text id="d" value="Your name" current-value="Ana"/>
        <listbox id="e"><option label="Milk"/><option label="Tea" current-selected="true"/></listbox>
        <password id="f" value="tulip"/></form></forms>
        <p><control control="a" anchor-type="as-char"/><control control="b"/></p><control control="c"/>
        <p>Name: <control control="d"/></p><p>Drink: <control control="e"/><control control="f"/></p>
        <p><fieldmark type="vnd.oasis.opendocument.field.FORMCHECKBOX"/>Signed</p>
        <p>Room: <fieldmark type="vnd.oasis.opendocument.field.FORMDROPDOWN">
        <param name="Dropdown_ListEntry" value="Hall"/><param name="Dropdown_ListEntry" value="Loft"/>
        <param name="Dropdown_Selected" value="1"/></fieldmark></p><p>Town: <placeholder>&lt;Town&gt;</placeholder></p>
        <list style-name="L"><list-item><p>Pack</p></list-item></list>"""
    styles = '<list-style name="L"><level level="1" bullet-char="☐"/></list-style>'
    assert texts(reading_of("a.odt", open_document("text", body, styles))) == [
        "[x] Paid [ ] Sent",
        "[x] Card",
        "Name: Ana",
        "Drink: Tea",
        "[ ] Signed",
        "Room: Loft",
        "Town:",
        "[ ] Pack",
    ]


@pytest.mark.parametrize(
    ("settings", "words", "shown"),
    [
        (r"\fftype1\ffres1\ffdefres0", "", "[x] Tea"),
        (r"\fftype1\ffres0\ffdefres1", "", "[ ] Tea"),
        (r"\fftype1\ffres25\ffdefres0", "", "[ ] Tea"),
        (r"\fftype1\ffres25\ffdefres1", "", "[x] Tea"),
        (r"\fftype2\ffres1{\*\ffl Hot}{\*\ffl Th\'e9}", "", "Thé Tea"),
        (r"\fftype2\ffres0{\*\ffl Hot}", "Hot", "Hot Tea"),
        (r"\fftype0", "Iced", "Iced Tea"),
    ],
)
def test_the_fields_of_a_rich_text_form(settings: str, words: str, shown: str) -> None:
    data = r"{\rtf1{\field{\*\fldinst{ FORM }{\*\formfield{" + settings + r"}}}{\fldrslt " + words + r"}} Tea\par}"
    assert texts(reading_of("a.rtf", data)) == [shown]


def test_a_box_in_a_pdf_is_no_bullet() -> None:
    assert texts(read(mapped([*"□ Pack the tent"]))) == ["☐ Pack the tent"]
    symbols = mapped(["\uf0a8", *" Pack"]).replace(b"/Helvetica", b"/Wingdings")
    assert texts(read(symbols)) == ["☐ Pack"]


def in_word(grid: Grid) -> list[Block]:
    """A cell that opens with * is bold."""
    document = docx.Document()
    for row, cells in zip(document.add_table(len(grid), len(grid[0])).rows, grid, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.paragraphs[0].add_run(text.lstrip("*")).bold = text.startswith("*")
    return reading_of("a.docx", saved(document)).blocks


def in_opendocument(grid: Grid) -> list[Block]:
    cell = '<table-cell><p style-name="{}">{}</p></table-cell>'
    rows = ("".join(cell.format(text[:1], text.lstrip("*")) for text in row) for row in grid)
    body = "".join(f"<table-row>{row}</table-row>" for row in rows)
    styles = '<style name="*"><text-properties font-weight="bold"/></style>'
    return reading_of("a.odt", open_document("text", f"<table>{body}</table>", styles)).blocks


def in_pdf(grid: Grid) -> list[Block]:
    sheet = Sheet()
    for y, row in enumerate(grid):
        for x, text in enumerate(row):
            sheet.put(50 + 130 * x, 100 + 20 * y, text.lstrip("*"), bold=text.startswith("*"))
    return read(sheet).blocks


each_format = pytest.mark.parametrize("drawn", [in_word, in_opendocument, in_pdf])
HIRE = ["Hirer: Ana Ruiz", "Start: 3 May 2024", "Fee: $400", "Room: Loft"]


@each_format
@pytest.mark.parametrize(
    "grid",
    [
        [["Hirer:", "Ana Ruiz"], ["Start:", "3 May 2024"], ["Fee:", "$400"], ["Room:", "Loft"]],
        [["Hirer:", "Ana Ruiz"], ["Start:", "3 May 2024"], ["Fee", "$400"], ["Room:", "Loft"]],
        [["Hirer", "Ana Ruiz"], ["Start", "3 May 2024"], ["Fee", "$400"], ["Room", "Loft"]],
        [["*Hirer:", "*Ana Ruiz", "Start:", "3 May 2024"], ["Fee:", "$400", "Room:", "Loft"]],
        [["*Hirer", "Ana Ruiz", "*Start", "3 May 2024"], ["*Fee", "$400", "*Room", "Loft"]],
        [["Hirer: Ana Ruiz", "Start: 3 May 2024"], ["Fee: $400", "Room: Loft"]],
        [["Hirer:", "Ana"], ["", "Ruiz"], ["Start:", "3 May 2024"], ["Fee:", "$400"], ["Room:", "Loft"]],
    ],
)
def test_labels_and_values_are_pairs(drawn, grid: Grid) -> None:
    assert outline(drawn(grid)) == [("text", pair) for pair in HIRE]


@each_format
def test_an_empty_box_does_not_take_the_next_label_for_its_value(drawn) -> None:
    grid = [["Start:", "", "End:", "3 May"], ["Fee:", "$400", "Room:", "Loft"]]
    assert [block.text for block in drawn(grid)] == ["Start:", "End: 3 May", "Fee: $400", "Room: Loft"]


@each_format
def test_two_parties_side_by_side_are_read_in_turn(drawn) -> None:
    grid = [["Acme Ltd", "", "Bolt Inc", ""], ["Name:", "Ana", "Name:", "Ben"], ["Title:", "Cook", "Title:", "Clerk"]]
    assert [block.text for block in drawn(grid)] == [
        "Acme Ltd",
        "Name: Ana",
        "Title: Cook",
        "Bolt Inc",
        "Name: Ben",
        "Title: Clerk",
    ]


@each_format
@pytest.mark.parametrize(
    "grid",
    [
        [["Item", "Cost"], ["Tea", "3"], ["Milk", "2"], ["Jam", "4"]],
        [["*Setting", "*Value"], ["Colour", "Red"], ["Pins", "40"], ["Made", "3 May 2024"]],
        [["*Name:", "*Role:"], ["Ana", "Cook"], ["Ben", "Clerk"]],
        [["Name", "Age", "Town", "Score"], ["Ana", "31", "Leeds", "7"], ["Ben", "45", "York", "9"]],
        [["", "Yes", "No"], ["Smoker:", "X", ""], ["Driver:", "", "X"], ["Owner:", "X", ""]],
        [["*North", "1", "2"], ["*South", "", "4"], ["*East", "5", ""]],
        [["Year one:", "$10"], ["Year two:", "$11"], ["Year three:", "$12"], ["Year four:", "$13"]],
    ],
)
def test_a_table_of_data_stays_a_table(drawn, grid: Grid) -> None:
    blocks = drawn(grid)
    assert {block.kind for block in blocks} <= {"header", "row"}
    assert blocks[-1].cells == tuple(text.lstrip("*") for text in grid[-1])


def test_a_header_that_a_word_style_sets_apart_is_no_pair() -> None:
    document = docx.Document()
    table = document.add_table(4, 2, "Light Shading")
    for cell, text in zip(
        table._cells, ["Setting", "Value", "Colour", "Red", "Pins", "40", "Case", "Tin"], strict=True
    ):
        cell.text = text
    assert all(block.table for block in reading_of("a.docx", saved(document)).blocks)


def test_a_rich_text_form_is_pairs_and_its_table_a_table() -> None:
    rows = r"{\rtf1\intbl %s\cell Cost\cell\row\intbl %s\cell 3\cell\row}"
    assert texts(reading_of("a.rtf", rows % ("Kind:", "Sum:"))) == ["Kind: Cost", "Sum: 3"]
    assert records(reading_of("a.rtf", rows % ("Item", "Tea")).blocks) == [{"Item": "Tea", "Cost": "3"}]


@pytest.mark.parametrize("drop", [0, 6, 12])
def test_a_wrapped_value_in_a_pdf_is_joined_wherever_its_label_stands(drop: int) -> None:
    sheet = Sheet()
    for y, label, value in ((100, "Hirer:", "Ana Ruiz"), (168, "Fee:", "$400"), (180, "Room:", "Loft")):
        sheet.put(50, y, label)
        sheet.put(200, y, value)
    sheet.put(50, 122 + drop, "Address:")
    sheet.lines(200, 122, ["4 Mill Lane", "Salem", "97301"])
    assert texts(read(sheet)) == ["Hirer: Ana Ruiz", "Address: 4 Mill Lane Salem 97301", "Fee: $400", "Room: Loft"]

import io
import shutil
import struct
from datetime import date, time
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font
from xlsxwriter import Workbook as Writer

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats.office import sheets
from rag_cli.formats.office.cell_text import cell_text
from rag_cli.formats.source import Source
from tests.formats.building import converted, reading_of, records, saved
from tests.formats.samples import compound_file, open_document


def book_of(*rows: list) -> Workbook:
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(book: Workbook) -> list[Block]:
    return sheets.read(Source(saved(book), "a.xlsx")).blocks


def read_ods(rows: str) -> list[Block]:
    data = open_document("spreadsheet", f'<table:table table:name="Rates">{rows}</table:table>')
    return sheets.read(Source(data, "a.ods")).blocks


def test_values_are_written_as_a_person_would_at_the_row_shown() -> None:
    names = ["Count", "Sum", "Day", "At", "Paid", "Rate"]
    book = book_of([], [], [None, *names], [None, 12.0, 0.1 + 0.2, date(2024, 3, 1), time(9, 30), True, 0.07])
    book.active["G4"].number_format = "0.0%"
    book.active["B4"].comment = Comment("Recount", "Ana")
    heading, header, row, comment = read(book)
    assert heading == Block("Sheet", "heading", 1)
    assert (header.row, row.row, row.table.columns) == (3, 4, tuple(names))
    assert row.text == "12 | 0.3 | 2024-03-01 | 09:30 | TRUE | 7.0%"
    assert comment == Block("B4: Recount", row=4, part="Comments")


def test_a_gap_parts_two_tables_but_not_two_sections() -> None:
    blocks = read(
        book_of(
            ["Accounts"], ["In thousands"], [], ["Item", 2018, 2017], ["Sales", 50, 40], [],
            ["Costs"], [], ["Rent", 7, 6], ["Pay", 9, 8], [],
            ["Staff"], ["Name", "Age"], ["Ana", 41], [], ["Source: payroll"],
        )
    )  # fmt: skip
    rows = {block.cells[0]: block for block in blocks if block.kind == "row"}
    assert records([rows["Rent"], rows["Ana"]]) == [
        {"Item": "Rent", "2018": "7", "2017": "6"},
        {"Name": "Ana", "Age": "41"},
    ]
    assert (rows["Rent"].table.caption, rows["Ana"].table.caption) == ("Accounts In thousands", "Staff")
    assert blocks[-1] == Block("Source: payroll", row=16)


def test_merged_labels_reach_every_cell_under_them() -> None:
    book = book_of(["Area", 2018, None], [None, "Sales", "Cost"], ["East", 5, 3], [None, 6, 4])
    for cells in ("A1:A2", "B1:C1", "A3:A4"):
        book.active.merge_cells(cells)
    assert records(read(book))[-1] == {"Area": "East", "2018 Sales": "6", "2018 Cost": "4"}


def old_book(texts: dict[tuple[int, int], str], address: str = "") -> bytes:
    """An XLS file of one sheet, whose A1 may be a link."""

    def record(kind: int, body: bytes = b"") -> bytes:
        return struct.pack("<HH", kind, len(body)) + body

    def begin(kind: int) -> bytes:
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    head = begin(5) + record(0x31, bytes(14) + b"\1\0A") + record(0xE0, bytes(20)) * 16
    head += record(0x85, struct.pack("<IH", len(head) + 17, 0) + b"\1\0S") + record(0xA)
    cells = [record(0x204, struct.pack("<4HB", *at, 0, len(text), 0) + text.encode()) for at, text in texts.items()]
    url = f"{address}\0".encode("utf-16-le")
    link = bytes.fromhex("d0c9ea79f9bace118c8200aa004ba90b 02000000 03000000 e0c9ea79f9bace118c8200aa004ba90b")
    cells += [record(0x1B8, bytes(8) + link + struct.pack("<I", len(url)) + url)] if address else []
    return compound_file({"Workbook": head + begin(0x10) + b"".join(cells) + record(0xA)})


@pytest.mark.parametrize(("stray", "row"), [("R1048576", 1048576), ("XFD1048576", 1048576), ("XFD9", 9)])
def test_a_stray_cell_costs_nothing_and_rows_keep_their_numbers(stray: str, row: int) -> None:
    book = book_of([], [None, "Item", "Cost"], [None, "Kettle", 24.4], [None, None, 3])
    book.active["C3"].number_format, book.active[stray] = '"£"0', "x"
    book.active.merge_cells("B3:B4")
    assert [(block.row, block.text, block.exact) for block in read(book)[1:]] == [
        (2, "Item | Cost", ()),
        (3, "Kettle | £24", ("", "£ 24.4")),
        (4, "Kettle | 3", ()),
        (row, "x", ()),
    ]


def test_a_stray_cell_in_other_formats_is_read_or_named() -> None:
    def ods(column: int) -> str:
        cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
        return f"""<table:table-row>{cell}</table:table-row><table:table-row table:number-rows-repeated="99998">
            <table:table-cell/></table:table-row><table:table-row><table:table-cell
            table:number-columns-repeated="{column}"/>{cell}</table:table-row>"""

    assert [block.row for block in read_ods(ods(1))[1:]] == [1, 100_000]
    assert [block.row for block in reading_of("a.xls", old_book({(0, 0): "a", (65535, 2): "x"})).blocks] == [
        None,
        1,
        65536,
    ]
    with pytest.raises(UnreadableError, match=r"out to ZZ100000\. Delete"):
        read_ods(ods(701))
    with pytest.raises(UnreadableError, match=r"out to A65536 and IV1\. Delete"):
        reading_of("a.xls", old_book({(0, 255): "a", (65535, 0): "x"}))


def test_a_link_keeps_its_address() -> None:
    buffer = io.BytesIO()
    with Writer(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_url("A1", "https://example.org/claim?a=1&b=2#top", string="Claim form")
        sheet.write_url("A2", "internal:Sheet1!A1", string="Back")
        sheet.write_url("A3", "https://example.org/pump", string="12.5 kg")
        sheet.write_formula("A4", '=HYPERLINK("https://example.org/map","Map")', None, "Map")
    assert [block.text for block in reading_of("a.xlsx", buffer.getvalue()).blocks[1:]] == [
        "Claim form (https://example.org/claim?a=1&b=2#top)",
        "Back",
        "12.5 kg",
        "Map (https://example.org/map)",
    ]
    old = old_book({(0, 0): "Claim form"}, "https://example.org/claim")
    assert reading_of("a.xls", old).blocks[-1].text == "Claim form (https://example.org/claim)"


def test_open_document_sheets() -> None:
    def row(repeat: int) -> str:
        return f"""<table:table-row table:number-rows-repeated="{repeat}"><table:table-cell
            table:number-columns-repeated="{repeat}" office:value-type="percentage" office:value="0.25"
            /></table:table-row>"""

    assert read_ods(row(1)) == [Block("Rates", "heading", 1), Block("25%", row=1)]
    with pytest.raises(UnreadableError, match="spans over"):
        read_ods(row(10_000))


def test_an_open_document_sheet_keeps_what_its_cells_showed() -> None:
    rows = """<table:table-row><table:table-cell office:value-type="string"><text:p>Pump</text:p></table:table-cell>
        <table:table-cell office:value-type="currency" office:value="8" table:number-rows-spanned="2"
        ><text:p>8,00 €</text:p></table:table-cell></table:table-row><table:table-row><table:table-cell
        office:value-type="date" office:date-value="2024-03-01"><text:p>1/3/24</text:p></table:table-cell>
        </table:table-row>"""
    assert [block.text for block in read_ods(rows)[1:]] == ["Pump | 8,00 €", "2024-03-01 | 8,00 €"]


@pytest.mark.real
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_other_programs_sheets_show_the_same(kind: str, tmp_path: Path) -> None:
    fee = CellRichText("£", TextBlock(InlineFont(strike=True), "40"), "55")
    book = book_of(["Old", "Fee", "Zip", "Ratio"], [12, fee, 501, "=1/0"])
    book.active["A2"].font, book.active["C2"].number_format = Font(strike=True), "00000"
    data = converted(saved(book), "a.xlsx", kind, tmp_path)
    assert reading_of(f"a.{kind}", data).blocks[-1].cells == ("", "£55", "00501", "#DIV/0!")


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1200.5, '"£"#,##0.00', "£1,200.50"),
        (-80, "[$€-2] #,##0.00", "-€ 80.00"),
        (80, "#,##0.00\\ [$kr-41D]", "80.00 kr"),
        (501, "00000", "00501"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (12.5, '0.0" kg"', "12.5 kg"),
        (12, 'General" m"', "12 m"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", "0.5"),
        (1234567, '0.0,,"M"', "1.2M"),
        (-0.075, "0.0%", "-7.5%"),
        (-1234, '_($* #,##0_);_($* (#,##0);_($* "-"_);_(@_)', "$(1,234)"),
        (0, '_($* #,##0_);_($* (#,##0);_($* "-"??_);_(@_)', "$-"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (-5, "0.00;[Red]-0.00", "-5.00"),
        (-0.001, "0.00", "0.00"),
        (1.75, "# ?/?", "1 3/4"),
        (0.5, "# ?/8", "4/8"),
        (12345, "0.00E+00", "1.23E+04"),
        (1, '"Yes";;"No"', "Yes"),
        (7, ";;;", ""),
        (7, "@", "7"),
        (-3, "dd/mm/yyyy", "-3"),
    ],
)
def test_a_number_is_written_as_its_format_shows_it(value: float, code: str, shown: str) -> None:
    assert cell_text(value, code) == shown


def test_an_amount_merged_down_holds_for_each_row_and_one_merged_across_stands_once() -> None:
    book = book_of(["Town", "Charge", "Extra"], ["Oxwich", 25, 1], ["Pennard", None, 2], ["Rhossili", 30, None])
    for cells in ("B2:B3", "B4:C4"):
        book.active.merge_cells(cells)
    assert [block.cells for block in read(book)[-2:]] == [("Pennard", "25", "2"), ("Rhossili", "30", "")]


def test_struck_cells_powers_and_errors() -> None:
    fee = CellRichText("£", TextBlock(InlineFont(strike=True), "40"), "55")
    area = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    book = book_of(["Old", "Fee", "Cells", "Ratio"], [12, fee, area, "#DIV/0!"])
    book.active["A2"].font = Font(strike=True)
    assert read(book)[-1].cells == ("", "£55", "10^6", "#DIV/0!")


@pytest.mark.parametrize(("values", "shown"), [((0, 0), ["=A2*2", "=A3*2"]), ((0, 8), ["0", "8"])])
def test_zeros_that_stand_in_for_formulas_are_not_believed(values: tuple[int, int], shown: list[str]) -> None:
    buffer = io.BytesIO()
    with Writer(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Count", "Twice", "Note"])
        for row, value in enumerate(values, 1):
            sheet.write(row, 0, row * 4 - 4)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, value)
        sheet.write_rich_string(1, 2, "was ", book.add_format({"font_strikeout": True}), "not ", "paid")
    reading = reading_of("a.xlsx", buffer.getvalue())
    assert [row["Twice"] for row in records(reading.blocks)] == shown
    assert records(reading.blocks)[0]["Note"] == "was paid"
    assert bool(reading.gap) == (values == (0, 0))


def test_a_formula_without_a_value_is_shown_and_reported() -> None:
    reading = reading_of("a.xlsx", saved(book_of(["Item", "Price"], ["Pump", 3], ["Total", "=IF(B2<5,B2,0)"])))
    assert reading.blocks[-1].cells == ("Total", "=IF(B2<5,B2,0)")
    assert "formulas that were never calculated (1)" in str(reading.gap)


@pytest.mark.parametrize(
    "data",
    [
        b"<html><table><tr><th>Date<th>Amount<tr><td>1 May<td>12.50</table></html>",
        "<meta charset=utf-16><table><tr><td>Date<td>Amount<tr><td>1 May<td>12.50</table>".encode("utf-16"),
        b"Date\tAmount\r\n1 May\t12.50\r\n",
        b"""<?xml version="1.0"?><Workbook xmlns="urn:ss"><Worksheet><Table>
        <Row><Cell Index="2"><Data>Date</Data></Cell>
        <Cell><Data>Amount</Data></Cell></Row><Row><Cell/><Cell><Data>1 May</Data></Cell><Cell><Data>12.50</Data></Cell>
        </Row></Table></Worksheet></Workbook>""",
    ],
)
def test_text_that_is_only_named_a_spreadsheet(data: bytes) -> None:
    assert records(reading_of("statement.xls", data).blocks) == [{"Date": "1 May", "Amount": "12.50"}]

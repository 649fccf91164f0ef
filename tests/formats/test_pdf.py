"""The PDF reader on prose, forms, and files that are locked, damaged or oddly encoded."""

import io
import json
import re

import pypdfium2
import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

from rag_cli.errors import UnreadableError
from rag_cli.formats.pdf import text as pdf_text
from tests.formats.pdf_samples import SHARED, Sheet, mapped, needs_shared, read, texts

LEFT = [f"the left column runs on through its line {word}" for word in "abcdefghij"]
RIGHT = [f"the right column goes on through its line {word}" for word in "abcdefghij"]


def sentence(text: str = "The gate code is 4417.") -> Sheet:
    sheet = Sheet()
    sheet.put(72, 100, text)
    return sheet


def rewritten(writer: PdfWriter) -> bytes:
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def test_headings_paragraphs_and_items_are_told_apart() -> None:
    sheet = Sheet()
    sheet.set_title("Microsoft Word - draft7.doc")
    sheet.put(72, 80, "Boiler manual", size=22)
    sheet.put(72, 120, "Lighting", bold=True)
    sheet.lines(72, 140, ["Open the valve and wait until the needle has", "settled in the green part of the dial."])
    sheet.lines(72, 180, ["1. Press the red button.", "2. Let go."])
    reading = read(sheet)
    assert reading.title == "Boiler manual"
    assert [(block.kind, block.level, block.text) for block in reading.blocks] == [
        ("heading", 1, "Boiler manual"),
        ("heading", 4, "Lighting"),
        ("text", 0, "Open the valve and wait until the needle has settled in the green part of the dial."),
        ("item", 0, "1. Press the red button."),
        ("item", 0, "2. Let go."),
    ]


@pytest.mark.parametrize("drawn", ["in order", "right first", "across"])
def test_columns_are_read_one_after_the_other(drawn: str) -> None:
    sheet = Sheet()
    left = [(72, 100 + 12 * n, line) for n, line in enumerate(LEFT)]
    right = [(320, 100 + 12 * n, line) for n, line in enumerate(RIGHT)]
    across = sorted(left + right, key=lambda line: line[1])
    for line in {"in order": left + right, "right first": right + left, "across": across}[drawn]:
        sheet.put(*line)
    assert texts(read(sheet)) == [" ".join(LEFT), " ".join(RIGHT)]


def test_a_typewriters_spaces_make_no_table() -> None:
    sheet, lines = Sheet(), ["Within (15) days SRP Shall Supply 6 copies", "Before (30) days SRP Shall Return 2 copies"]
    sheet.set_font("courier", size=10)
    for row, line in enumerate(lines):
        x = 72.0
        for word in line.split():
            sheet.text(x, 100 + 12 * row, word)
            x += sheet.get_string_width(word) + 5.2
    assert " ".join(texts(read(sheet))) == " ".join(lines)


def test_a_line_end_hyphen_stays_only_where_it_belongs_to_the_word() -> None:
    sheet = Sheet()
    sheet.lines(72, 100, ["The committee met, and the com-", "mittee chose self-", "publishing as a reme-", "dy."])
    assert texts(read(sheet)) == ["The committee met, and the committee chose self-publishing as a remedy."]


def test_a_lost_f_is_restored_only_where_the_first_half_is_no_word() -> None:
    text = "The effect is an ef ect of ice on the office, and half of it stays."
    assert texts(read(sentence(text))) == [text.replace("ef ect", "effect")]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_turned_text_and_turned_pages_read_as_upright_ones(angle: int) -> None:
    lines = ["The first line of the notice runs", "on into the second line."]
    turned, upright = Sheet(), Sheet()
    with turned.rotation(angle, 300, 400):
        turned.lines(200, 400, lines)
    upright.lines(200, 400, lines)
    writer = PdfWriter(clone_from=io.BytesIO(upright.data))
    writer.pages[0].rotate(angle)
    assert texts(read(turned)) == texts(read(rewritten(writer))) == [" ".join(lines)]


def test_running_headers_and_page_numbers_go_but_changing_facts_stay() -> None:
    sheet = Sheet()
    for page, town in enumerate(["Leeds", "York", "Hull"], 1):
        if page > 1:
            sheet.add_page()
        sheet.put(72, 40, f"Acme Ltd, sheet {page}")
        sheet.put(72, 80, f"Invoice {1040 + page}")
        sheet.put(72, 200, f"Deliver to {town}.")
        sheet.put(300, 760, str(page))
    assert texts(read(sheet)) == [
        *("Acme Ltd, sheet 1", "Invoice 1041", "Deliver to Leeds."),
        *("Invoice 1042", "Deliver to York.", "Invoice 1043", "Deliver to Hull."),
    ]


def test_a_fact_that_ends_two_pages_alike_is_no_footer() -> None:
    sheet = sentence("Ann hires the hall.")
    sheet.put(72, 400, "Signed on 4 May")
    sheet.add_page()
    sheet.put(72, 100, "Bob hires the field.")
    sheet.put(72, 400, "Signed on 4 May")
    assert [block.page for block in read(sheet).blocks if block.text == "Signed on 4 May"] == [1, 2]


def test_form_values_stand_beside_their_labels() -> None:
    sheet = sentence("Surname")
    sheet.put(90, 130, "Send me letters")
    writer = PdfWriter(clone_from=io.BytesIO(sheet.data))
    name = {
        "/FT": NameObject("/Tx"),
        "/V": TextStringObject("Okafor"),
        "/Rect": RectangleObject([130, 688, 300, 704]),
    }
    tick = {
        "/FT": NameObject("/Btn"),
        "/AS": NameObject("/Yes"),
        "/Rect": RectangleObject([72, 660, 84, 672]),
    }
    for field in (name, tick):
        entries = {"/Subtype": NameObject("/Widget"), **field}
        writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in entries.items()}))
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): writer.pages[0]["/Annots"]})
    assert texts(read(rewritten(writer))) == ["Surname: Okafor", "[x] Send me letters"]


def test_a_lone_surrogate_costs_one_character_and_not_the_sentence() -> None:
    (text,) = texts(read(mapped([*"The speed ", "\udc63", *" is constant"])))
    assert re.fullmatch("The speed .? ?is constant", text.encode().decode())


def test_ligatures_and_characters_beyond_the_basic_plane_are_read() -> None:
    assert texts(read(mapped([*"an o", "ﬃ", *"ce ", "𠮷", *" and ", "ﬁ", *"les"]))) == ["an office 𠮷 and files"]


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ([*"7315 ", *"رقم الفاتورة"[::-1]], "رقم الفاتورة 7315"),
        (
            [*"7315 ", *"\ufead\ufed7\ufee2 \ufe8d\ufedf\ufed4\ufe8e\ufe97\ufeee\ufead\ufe93"[::-1]],
            "رقم الفاتورة 7315",
        ),
        (["م", "لا", "س"], "سلام"),
        (["م", "\ufefc", "س"], "سلام"),
        ([*"שקל"[::-1], *" 1,250.75 ", *"המחיר הוא"[::-1]], "המחיר הוא 1,250.75 שקל"),
        ([*"חדשה"[::-1], *" Red Hat ", *"התקנת מערכת"[::-1]], "התקנת מערכת Red Hat חדשה"),
        ([*"It says ", *"שלום עולם"[::-1], *" on the door"], "It says שלום עולם on the door"),
    ],
)
def test_right_to_left_text_comes_in_reading_order(drawn: list[str], expected: str) -> None:
    assert texts(read(mapped(drawn))) == [expected]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_encryption_stops_the_reader_only_with_a_real_password(algorithm: str) -> None:
    def locked(password: str) -> bytes:
        writer = PdfWriter(clone_from=io.BytesIO(sentence().data))
        writer.encrypt(password, "owner", algorithm=algorithm)
        return rewritten(writer)

    assert texts(read(locked(""))) == ["The gate code is 4417."]
    with pytest.raises(UnreadableError, match=r"^needs a password") as caught:
        read(locked("secret"))
    assert not caught.value.passing


@pytest.mark.parametrize("data", [b"", b"<html>Not found</html>", sentence().data[:200]], ids=len)
def test_a_damaged_file_is_refused_with_the_reason(data: bytes) -> None:
    with pytest.raises(UnreadableError, match=r"^is damaged"):
        read(data)


def test_a_page_that_pdfium_cannot_read_is_read_by_pypdf(monkeypatch: pytest.MonkeyPatch) -> None:
    def fail(*arguments: object) -> None:
        raise pypdfium2.PdfiumError("Failed to load text page.")

    monkeypatch.setattr(pdf_text, "phrases_by_turn", fail)
    assert [(block.page, block.text) for block in read(sentence()).blocks] == [(1, "The gate code is 4417.")]


def test_glyphs_that_name_no_letters_are_not_indexed_as_text() -> None:
    with pytest.raises(UnreadableError, match=r"^needs OCR"):
        read(mapped([chr(0xE000 + n) for n in range(20)]), ocr=False)


def test_a_blank_page_is_no_gap_and_every_page_beats() -> None:
    sheet, beats = sentence(), []
    sheet.add_page()
    reading = read(sheet, ocr=False, beat=lambda: beats.append(1))
    assert (reading.gap, len(beats)) == (None, 2)


@needs_shared
def test_every_phrase_of_the_shared_pdfs_is_on_its_page() -> None:
    folder, found = SHARED / "documents", {}
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines()):
        if entry["file"].endswith(".pdf") and entry["expect"] == "text":
            blocks = read((folder / "files" / entry["file"]).read_bytes()).blocks
            for phrase in entry["phrases"]:
                page = "".join(block.text for block in blocks if block.page == phrase["page"])
                found[phrase["text"]] = re.sub(r"\W", "", phrase["text"].lower()) in re.sub(r"\W", "", page.lower())
    assert found
    assert [phrase for phrase, is_there in found.items() if not is_there] == []


def test_a_link_keeps_its_address_once_though_it_wraps() -> None:
    sheet = Sheet()
    sheet.lines(72, 100, ["Fill in the claim", "form. See example.org/b"])
    for x, y, width, address in ((98, 91, 50, "f"), (72, 103, 20, "f"), (116, 103, 70, "b")):
        sheet.link(x, y, width, 11, f"https://example.org/{address}")
    assert texts(read(sheet)) == ["Fill in the claim form (https://example.org/f). See example.org/b"]

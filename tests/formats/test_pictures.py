"""Text in the pictures inside documents."""

import io
from collections.abc import Callable
from pathlib import Path

import docx
import pptx
import pytest
from PIL import Image, ImageFilter

from rag_cli.formats import Reading, ocr, pictures
from tests.formats import building
from tests.formats.building import reading_of, zipped
from tests.formats.pdf_samples import Sheet, needs_tesseract, picture, read, saved, texts
from tests.formats.samples import open_document

NOTICE = "The boiler was serviced in March"
BEFORE, AFTER = "The engineer left this card.", "File it with the lease."
Drawn = Callable[..., Reading]


def in_word(*images: Image.Image) -> Reading:
    document = docx.Document()
    document.add_paragraph(BEFORE)
    for image in images:
        document.add_picture(io.BytesIO(saved(image)))
    document.add_paragraph(AFTER)
    return reading_of("a.docx", building.saved(document))


def in_slides(*images: Image.Image, crop: float = 0) -> Reading:
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_textbox(0, 0, 9, 9).text = BEFORE
    for image in images:
        shapes.add_picture(io.BytesIO(saved(image)), 0, 0).crop_bottom = crop
    shapes.add_textbox(0, 0, 9, 9).text = AFTER
    return reading_of("a.pptx", building.saved(deck))


def in_opendocument(*images: Image.Image) -> Reading:
    frames = "".join(f'<p><frame><image href="Pictures/{n}.png"/></frame></p>' for n in range(len(images)))
    parts = {f"Pictures/{n}.png": saved(image) for n, image in enumerate(images)}
    return reading_of("a.odt", zipped(parts, open_document("text", f"<p>{BEFORE}</p>{frames}<p>{AFTER}</p>")))


def typed() -> Sheet:
    sheet = Sheet()
    sheet.put(72, 60, BEFORE)
    sheet.put(72, 700, AFTER)
    return sheet


def in_pdf(*images: Image.Image) -> Reading:
    sheet = typed()
    for n, image in enumerate(images):
        sheet.image(image, 72, 80 + 150 * n, w=image.width / 4)
    return read(sheet)


each_format = pytest.mark.parametrize("drawn", [in_word, in_slides, in_opendocument, in_pdf])


@needs_tesseract
@each_format
def test_a_picture_is_read_in_its_place_and_once(drawn: Drawn) -> None:
    reading = drawn(picture(NOTICE), picture(NOTICE))
    assert [(block.text, block.part) for block in reading.blocks] == [(BEFORE, ""), (NOTICE, "Picture"), (AFTER, "")]
    assert reading.gap is None


@each_format
def test_without_tesseract_only_a_picture_of_text_is_reported(
    drawn: Drawn, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    photograph = Image.effect_noise((600, 400), 120).filter(ImageFilter.GaussianBlur(0.6))
    assert drawn(picture("ACME"), photograph, picture(NOTICE).resize((240, 55))).gap is None
    reading = drawn(picture(NOTICE))
    assert texts(reading) == [BEFORE, AFTER]
    assert str(reading.gap).startswith("has a picture that needs OCR. Install Tesseract")
    assert reading.gap.needs_program


@needs_tesseract
@pytest.mark.parametrize("angle", [90, 270])
def test_a_sideways_picture_is_read(angle: int) -> None:
    assert texts(in_word(picture(NOTICE).rotate(angle, expand=True))) == [BEFORE, NOTICE, AFTER]


@needs_tesseract
def test_pictures_past_the_limit_are_reported(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(pictures, "MAX_PICTURES", 1)
    reading = in_word(picture(NOTICE), picture("The gutters were cleared in June"))
    assert texts(reading) == [BEFORE, NOTICE, AFTER]
    assert "over 1 pictures" in str(reading.gap)


@needs_tesseract
def test_what_is_cropped_or_covered_is_not_read() -> None:
    card = picture(f"{NOTICE}\n\nThe alarm code is 9052")
    assert texts(in_slides(card, crop=0.45)) == [BEFORE, NOTICE, AFTER]
    sheet = typed()
    sheet.image(card, 72, 100, w=325)
    sheet.rect(72, 142, 325, 33, "F")
    assert texts(read(sheet)) == [BEFORE, NOTICE, AFTER]


@needs_tesseract
def test_a_picture_that_is_cut_into_strips_is_read_whole() -> None:
    sheet, card = typed(), picture(NOTICE)
    for top in range(0, 300, 20):
        sheet.image(card.crop((0, top, 1300, top + 20)), 72, 100 + top / 4, w=325)
    assert texts(read(sheet)) == [BEFORE, NOTICE, AFTER]


def test_typed_text_over_a_picture_is_not_read_again(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(ocr.programs, "tesseract", lambda: None)
    sheet = typed()
    sheet.image(Image.new("L", (1300, 300), 230), 72, 100, w=325)
    sheet.put(80, 130, NOTICE)
    reading = read(sheet)
    assert (texts(reading), reading.gap) == ([BEFORE, NOTICE, AFTER], None)


@pytest.mark.parametrize(
    ("data", "said"), [(saved(picture(NOTICE))[:900], "has a picture that is damaged"), (b"<svg/>", "None")]
)
def test_a_picture_that_cannot_be_opened_does_not_cost_the_text(data: bytes, said: str) -> None:
    body = f'<p>{BEFORE}<frame><image href="a.png"/></frame></p>'
    reading = reading_of("a.odt", zipped({"a.png": data}, open_document("text", body)))
    assert texts(reading) == [BEFORE]
    assert str(reading.gap).startswith(said)

"""Scanned pages and pictures, with Tesseract and without it."""

import json
import re
from pathlib import Path

import pypdfium2
import pytest
from PIL import ExifTags, Image

from rag_cli.errors import UnreadableError
from rag_cli.formats import image, ocr
from rag_cli.formats.pdf import reader as pdf
from rag_cli.formats.source import Source
from tests.formats.pdf_samples import (
    SHARED,
    Sheet,
    needs_shared,
    needs_tesseract,
    picture,
    read,
    saved,
    texts,
)

NOTICE = "The boiler was serviced in March"


def scan(*pages: Image.Image | str) -> bytes:
    """A PDF of pictures and typed pages."""
    sheet = Sheet()
    for number, page in enumerate(pages):
        if number:
            sheet.add_page()
        if isinstance(page, str):
            sheet.put(72, 100, page)
        else:
            sheet.image(page, 72, 72, w=page.width / 4)
    return sheet.data


@pytest.fixture
def no_tesseract(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))


@needs_tesseract
def test_a_scanned_page_is_read_in_its_place() -> None:
    reading = read(scan("First page.", picture(NOTICE), "The code is 9052."))
    assert [(b.page, b.text) for b in reading.blocks] == [
        (1, "First page."),
        (2, NOTICE),
        (3, "The code is 9052."),
    ]
    assert reading.gap is None


@pytest.mark.usefixtures("no_tesseract")
def test_without_tesseract_the_typed_pages_are_kept_and_the_others_named() -> None:
    blank = Image.new("L", (1300, 300), 255)
    reading = read(scan("First page.", picture(NOTICE), picture(NOTICE), blank, "The code is 9052."))
    assert [block.page for block in reading.blocks] == [1, 5]
    assert reading.gap
    assert (reading.gap.needs_program, reading.gap.passing) == (True, False)
    assert re.search(r"pages 2-3\b(?!, \d).*Install Tesseract", str(reading.gap))


@pytest.mark.usefixtures("no_tesseract")
def test_without_tesseract_a_scan_waits_for_a_later_run() -> None:
    for reader, data in ((pdf, scan(picture(NOTICE))), (image, saved(picture(NOTICE)))):
        with pytest.raises(UnreadableError, match=r"^needs OCR\. Install Tesseract") as caught:
            reader.read(Source(data, "scan"))
        assert (caught.value.needs_program, caught.value.passing) == (True, False)


def test_ocr_can_be_turned_off() -> None:
    with pytest.raises(UnreadableError, match="turned off") as caught:
        read(scan(picture(NOTICE)), ocr=False)
    assert (caught.value.needs_program, caught.value.passing) == (True, False)


@needs_tesseract
def test_a_missing_language_is_named_even_beside_one_that_is_there() -> None:
    with pytest.raises(UnreadableError, match="'klingon'") as caught:
        read(scan(picture(NOTICE)), ocr_lang="eng+klingon")
    assert (caught.value.needs_program, caught.value.passing) == (True, False)


@needs_tesseract
def test_a_page_that_takes_too_long_is_a_passing_failure(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(ocr, "PAGE_SECONDS", 0.001)
    with pytest.raises(UnreadableError, match="took over") as caught:
        read(scan(picture(NOTICE)))
    assert caught.value.passing


@needs_tesseract
def test_an_interrupted_scan_resumes_at_the_next_page(tmp_path: Path) -> None:
    scratch = tmp_path / "scratch"

    def interrupt() -> None:
        if list(scratch.glob("*")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read(scan(picture(NOTICE), picture("Second sheet")), scratch=scratch, beat=interrupt)
    # The first page's picture is swapped, so its old text can only come from the folder.
    swapped = scan(picture("Something else"), picture("Second sheet"))
    assert texts(read(swapped, scratch=scratch)) == [NOTICE, "Second sheet"]
    assert texts(read(swapped, scratch=scratch, ocr_lang="eng"))[0] == "Something else"


@needs_tesseract
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_picture_is_read_whichever_way_up_it_is(angle: int) -> None:
    blocks = image.read(Source(saved(picture(NOTICE).rotate(angle, expand=True)), "a.png")).blocks
    assert [(block.page, block.text) for block in blocks] == [(None, NOTICE)]


@needs_tesseract
def test_the_exif_orientation_is_honoured() -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 2  # Mirrored, which no turning of the picture would undo.
    data = saved(picture(NOTICE).transpose(Image.Transpose.FLIP_LEFT_RIGHT), "JPEG", exif=exif)
    assert texts(image.read(Source(data, "a.jpg"))) == [NOTICE]


@needs_tesseract
def test_black_text_on_a_transparent_ground_is_read() -> None:
    ink = Image.new("RGBA", (1300, 300))
    ink.putalpha(picture(NOTICE).point(lambda shade: 255 - shade))
    assert texts(image.read(Source(saved(ink), "a.png"))) == [NOTICE]


@needs_tesseract
def test_the_frames_of_a_tiff_are_pages() -> None:
    data = saved(picture(NOTICE), "TIFF", save_all=True, append_images=[picture("Second sheet")])
    blocks = image.read(Source(data, "fax.tif")).blocks
    assert [(block.page, block.text) for block in blocks] == [(1, NOTICE), (2, "Second sheet")]


@pytest.mark.parametrize("side", [9_000, 14_000])
def test_a_pixel_bomb_is_refused_for_good(side: int) -> None:
    data = bytearray(saved(Image.new("1", (8, 8)), "BMP"))
    data[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(UnreadableError, match="million pixels") as caught:
        image.read(Source(bytes(data), "a.bmp"))
    assert not caught.value.passing


def test_a_file_that_is_no_picture_is_refused() -> None:
    with pytest.raises(UnreadableError, match=r"^is damaged"):
        image.read(Source(b"not a picture", "a.png"))


@needs_shared
@needs_tesseract
def test_most_phrases_of_the_shared_scans_are_read() -> None:
    folder, found = SHARED / "documents", []
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines()):
        if entry["expect"] == "needs-ocr":
            reader = pdf if entry["file"].endswith(".pdf") else image
            reading = reader.read(Source((folder / "files" / entry["file"]).read_bytes(), entry["file"]))
            text = re.sub(r"\W", "", "".join(texts(reading)).lower())
            found += [re.sub(r"\W", "", phrase["text"].lower()) in text for phrase in entry["phrases"]]
    assert found
    assert sum(found) >= 0.8 * len(found)


@needs_shared
@needs_tesseract
def test_a_slanted_scan_of_a_ruled_table_keeps_its_cells() -> None:
    with pypdfium2.PdfDocument(SHARED / "data" / "filings" / "files" / "COSTCO_2021_10K.pdf") as document:
        page = document[35].render(scale=4, grayscale=True).to_pil()
        slanted = page.rotate(0.7, Image.Resampling.BICUBIC, fillcolor=255)
    row = next(b for b in image.read(Source(saved(slanted), "a.png")).blocks if "Membership fees" in b.cells)
    assert row.table
    assert row.cells == ("Membership fees", "3,877", "3,541", "3,352")
    assert row.table.columns[2] == "52 Weeks Ended August 30, 2020"

"""PDF: each page from its text layer where it has a usable one, and by OCR where it has not."""

import re
import unicodedata
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

import pypdfium2 as pdfium
from PIL import Image

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats import ocr
from rag_cli.formats.papers import first_page
from rag_cli.formats.pdf import text as pdf_text
from rag_cli.formats.pdf.annotations import annotations_of, note_blocks
from rag_cli.formats.pdf.figures import figures_of, rendered
from rag_cli.formats.pdf.forms import SecondReader, with_fields
from rag_cli.formats.pdf.geometry import Phrase, upright
from rag_cli.formats.pdf.layout import Layout
from rag_cli.formats.pdf.links import add_addresses
from rag_cli.formats.pdf.strikes import Strikes
from rag_cli.formats.pictures import Pictures
from rag_cli.formats.properties import stated
from rag_cli.formats.source import LOCKED, Reading, SecretError, Source

_DPI = 300
_STAMP_CHARACTERS = 120
"""A scan may carry this much real text, such as a stamp or a page number, and still need OCR."""
_OUTLINES = 100
"""A page with no text and this many drawn shapes may have had its letters turned into outlines."""
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_FILE_NAME = re.compile(r"\.[a-z]{3,4}$|^Microsoft \w+ - |^untitled$|^\(anonymous\)$", re.IGNORECASE)
"""What a program puts for a title where the writer gave none."""
_DAMAGED = "is damaged or is not a PDF. Save or download it again."


def read(source: Source) -> Reading:
    reader = _Reader(source)
    try:
        document = pdfium.PdfDocument(source.data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise SecretError(LOCKED) from error
        if error.err_code == pdfium.raw.FPDF_ERR_SECURITY:
            raise SecretError("is protected by a certificate or DRM. Save an open copy to index it.") from error
        if not reader.second.page_count:
            raise UnreadableError(_DAMAGED) from error
        for number in range(1, reader.second.page_count + 1):
            source.beat()
            reader.salvage(number)
        return reader.reading()
    with closing(document):
        has_form = document.get_formtype() != pdfium.raw.FORMTYPE_NONE
        for number in range(1, len(document) + 1):
            source.beat()
            try:
                with closing(document[number - 1]) as page:
                    reader.add(number, page, has_form=has_form)
            except pdfium.PdfiumError:
                reader.salvage(number)
        return first_page.described(_described(reader.reading(), document), *reader.first_page)


def _described(reading: Reading, document: pdfium.PdfDocument) -> Reading:
    try:
        about = document.get_metadata_dict()
    except UnicodeError:
        return reading
    title = "" if _FILE_NAME.search(about["Title"]) else about["Title"]
    properties = stated({"title": title, "author": about["Author"], "tags": about["Keywords"]})
    # A PDF is changed by every note or signature, so the day that it was made says more.
    return replace(
        reading, properties=properties, saved=(about["CreationDate"] or about["ModDate"]).removeprefix("D:")[:8]
    )


class _Reader:
    def __init__(self, source: Source) -> None:
        self.second = SecondReader(source.data)
        self.first_page: tuple[list[Phrase], str] = [], ""
        """Its phrases, and the text that runs along its edge."""
        self._layout = Layout()
        self._scanner = ocr.Scanner(source)
        self._pictures = Pictures(source)
        self._widths: pdf_text.Widths = {}
        self._notes: list[Block] = []
        self._unread: dict[int, UnreadableError] = {}

    def add(self, number: int, page: pdfium.PdfPage, *, has_form: bool) -> None:
        paths, annotations = pdf_text.paths_of(page), annotations_of(page)
        self._notes += note_blocks(annotations, page, number)
        marked = [box for one in annotations if one.strikes for box in one.marked]
        by_turn = pdf_text.phrases_by_turn(page, Strikes(page, paths, marked), self._widths)
        text = "".join([phrase.text for phrases in by_turn.values() for phrase in phrases])
        if _is_garbled(text):
            if self._add_plain(number):
                return
            by_turn, text = {}, ""
            scanned = True
        else:
            scanned = _looks_scanned(page, text)
        if scanned and self._add_scan(number, page, typed=len(text)):
            by_turn = {}
        turns = next(iter(by_turn), 0)
        phrases = by_turn.pop(turns, [])
        if number == 1 and phrases:
            edge = " ".join(phrase.text for aside in by_turn.values() for phrase in aside)
            self.first_page = [phrase.part(list(phrase.words)) for phrase in phrases], edge
        add_addresses(page, phrases, turns)
        if has_form:
            fields = self.second.fields(number)
            if fields is None:
                self._unread[number] = UnreadableError("has damaged form fields. Save it again to index them.")
            phrases = with_fields(fields or [], phrases, turns)
        if phrases:
            _, top, _, bottom = upright(page.get_bbox(), turns)
            self._layout.add_page(number, phrases, cache(partial(pdf_text.rules, paths, turns)), (top, bottom))
        for aside in by_turn.values():
            self._layout.add_aside(number, aside)
        if not scanned:
            with suppress(pdfium.PdfiumError):  # The page's text is in, and must not be salvaged as well.
                self._add_figures(number, page, phrases, turns)

    def _add_figures(self, number: int, page: pdfium.PdfPage, phrases: list[Phrase], turns: int) -> None:
        for figure in figures_of(page):
            if blocks := self._pictures.blocks(figure.digest, partial(rendered, page, figure)):
                left, top, right, _ = upright(figure.box, turns)
                above = [one for one in phrases if one.y < top + one.size and one.left < right and left < one.right]
                self._layout.add_picture(number, blocks, above)

    def salvage(self, number: int) -> None:
        """Read a page that pdfium cannot."""
        if not self._add_plain(number):
            self._unread[number] = UnreadableError("is damaged. Save or download it again.")

    def _add_plain(self, number: int) -> bool:
        text = self.second.text(number)
        if text is None or not text.strip() or _is_garbled(text):
            return False
        paragraphs = re.split(r"(?<=[.:?!])\s*\n|\n\s*\n", unicodedata.normalize("NFKC", text))
        self._layout.blocks += [Block(" ".join(p.split()), page=number) for p in paragraphs if p.strip()]
        return True

    def _add_scan(self, number: int, page: pdfium.PdfPage, *, typed: int) -> bool:
        """Add the page by OCR, if that finds clearly more than its `typed` characters, which are exact."""
        try:
            phrases: list[Phrase] = self._scanner.phrases(number, partial(_render, page, _DPI))
        except UnreadableError as error:
            if not ocr.is_blank(_render(page, 50)):
                self._unread[number] = error
            return False
        if sum(len(phrase.text) for phrase in phrases) <= 1.2 * typed:
            return False
        if number == 1:
            self.first_page = [phrase.part(list(phrase.words)) for phrase in phrases], ""
        self._layout.add_page(number, phrases)
        return True

    def reading(self) -> Reading:
        reading = self._layout.reading()
        reading = replace(reading, blocks=sorted(reading.blocks + self._notes, key=lambda block: block.page or 0))
        return self._pictures.reported(self._with_unread(reading) if self._unread else reading)

    def _with_unread(self, reading: Reading) -> Reading:
        causes = self._unread.values()
        cause = max(causes, key=lambda error: error.passing or error.needs_program)  # One that can be mended.
        if not reading.blocks:
            raise UnreadableError.merged(str(cause), causes)
        what, _, remedy = str(cause).rpartition(". ")
        gap = UnreadableError.merged(f"{what} ({_page_list(sorted(self._unread))}). {remedy}", causes)
        return replace(reading, gap=gap)


def _is_garbled(text: str) -> bool:
    """Whether the fonts fail to say which letters their glyphs are."""
    return len(text) >= 10 and len(_UNMAPPED.findall(text)) > 0.25 * len(text)


def _looks_scanned(page: pdfium.PdfPage, text: str) -> bool:
    if len(text) > _STAMP_CHARACTERS:
        return False
    if text:
        return pdf_text.picture_share(page) > 0.5
    return pdf_text.picture_share(page) > 0.01 or pdfium.raw.FPDFPage_CountObjects(page) >= _OUTLINES


def _render(page: pdfium.PdfPage, dpi: int) -> Image.Image:
    width, height = page.get_size()
    scale = min(dpi / 72, (ocr.MAX_PIXELS / max(width * height, 1)) ** 0.5)
    with closing(page.render(scale=scale, grayscale=True)) as bitmap:
        picture: Image.Image = bitmap.to_pil().convert("L")
    return picture


def _page_list(numbers: list[int]) -> str:
    """Page numbers as a reader writes them: "page 2", "pages 2-4, 9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda n: n[1] - n[0])]
    shown = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    more = " and more" if len(shown) > 12 else ""
    return f"page{'s' if len(numbers) > 1 else ''} {', '.join(shown[:12])}{more}"

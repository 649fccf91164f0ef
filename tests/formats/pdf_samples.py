"""Small PDFs, drawn to order."""

import io
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from fpdf import FPDF
from PIL import Image, ImageDraw, ImageFont

from rag_cli.formats.pdf import reader
from rag_cli.formats.source import Reading, Source

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the ../shared documents are absent")
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not on PATH")


class Sheet(FPDF):
    """A document in points, with its first page open."""

    def __init__(self) -> None:
        super().__init__(unit="pt", format="letter")
        self.add_page()

    def put(self, x: float, y: float, text: str, *, size: float = 10, bold: bool = False, align: float = 0) -> None:
        """`align` is the share of the text left of `x`: 0.5 centres it and 1 sets it flush right."""
        self.set_font("helvetica", "B" if bold else "", size)
        self.text(x - align * self.get_string_width(text), y, text)

    def lines(self, x: float, y: float, lines: Sequence[str]) -> None:
        for n, line in enumerate(lines):
            self.put(x, y + 12 * n, line)

    def row(self, y: float, label: str, *values: str, bold: bool = False) -> None:
        """A label at the margin, and values flush right at 300, 380, 460 and 540."""
        self.put(50, y, label, bold=bold)
        for n, value in enumerate(values):
            self.put(300 + 80 * n, y, value, bold=bold, align=1)

    @property
    def data(self) -> bytes:
        return bytes(self.output())


def read(document: Sheet | bytes, **options: Any) -> Reading:
    return reader.read(Source(document if isinstance(document, bytes) else document.data, "a.pdf", **options))


def texts(reading: Reading) -> list[str]:
    return [block.text for block in reading.blocks]


def picture(text: str) -> Image.Image:
    image = Image.new("L", (1300, 300), 255)
    ImageDraw.Draw(image).text((60, 80), text, fill=0, font=ImageFont.load_default(48), spacing=16)
    return image


def saved(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def mapped(glyphs: Sequence[str]) -> bytes:
    """A PDF that draws one line from left to right, in a font whose glyphs stand for these strings."""
    pairs = "".join(
        f"<{65 + n:02x}> <{glyph.encode('utf-16-be', 'surrogatepass').hex()}>\n" for n, glyph in enumerate(glyphs)
    )
    cmap = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "1 begincodespacerange <00> <ff> endcodespacerange\n"
        f"{len(glyphs)} beginbfchar\n{pairs}endbfchar endcmap end end"
    )
    codes = bytes(32 if glyph == " " else 65 + n for n, glyph in enumerate(glyphs))
    content = f"BT /F 12 Tf 72 700 Td <{codes.hex()}> Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 612 792] >>",
        "<< /Type /Page /Parent 2 0 R /Contents 5 0 R /Resources <</Font <</F 4 0 R>>>> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 6 0 R >>",
        *(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream" for stream in (content, cmap)),
    ]
    body, table = "%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"
    for number, item in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{item}\nendobj\n"
    return f"{body}{table}trailer << /Size 7 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF".encode()

"""Pictures of text, read by OCR. Only a TIFF has pages: the other formats' frames are animation."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from PIL import Image, ImageOps

from rag_cli.errors import UnreadableError
from rag_cli.formats.ocr import Scanner, check_available
from rag_cli.formats.pdf.layout import Layout
from rag_cli.formats.source import Reading, Source

MAX_IMAGE_PIXELS = 80_000_000
"""A small file can declare a picture that fills the memory. An A2 page at 400 dpi has 62 million."""

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")
_TOO_LARGE = f"has over {MAX_IMAGE_PIXELS // 10**6} million pixels. Scale it down to index it."
_SMALL_SIDE = 1200


def read(source: Source) -> Reading:
    layout, scanner = Layout(), Scanner(source)
    with opened(source.data) as file:
        check_available(source)
        count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
        for page in range(1, count + 1):
            source.beat()
            layout.add_page(page, scanner.phrases(page, partial(_frame, file, page - 1)))
    reading = layout.reading()
    if count > 1:
        return reading
    return replace(reading, blocks=[replace(block, page=None) for block in reading.blocks])


@contextmanager
def opened(data: bytes) -> Iterator[Image.Image]:
    """A picture that is not yet decoded. Damage that comes to light inside the block is named too."""
    try:
        # Pillow warns of odd metadata and of sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as file:
            check_pixels(file.width * file.height)
            yield file
    except Image.DecompressionBombError as error:
        raise UnreadableError(_TOO_LARGE) from error
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise UnreadableError("is damaged or is not a picture. Save or download it again.") from error


def check_pixels(count: int) -> None:
    if count > MAX_IMAGE_PIXELS:
        raise UnreadableError(_TOO_LARGE)


def _frame(file: Image.Image, index: int) -> Image.Image:
    file.seek(index)
    check_pixels(file.width * file.height)
    frame = grey(file)
    # Tesseract misreads type as small as a screen's.
    return ImageOps.scale(frame, 2) if max(frame.size) < _SMALL_SIDE else frame


def grey(file: Image.Image) -> Image.Image:
    """A picture as a viewer shows it: turned by its EXIF tag, on white where it is transparent."""
    frame = ImageOps.exif_transpose(file)
    if frame.mode.startswith("I;16"):
        frame = frame.convert("I").point(lambda shade: shade / 256)
    return frame.convert("L") if not frame.has_transparency_data else _on_white(frame.convert("RGBA"))


def _on_white(frame: Image.Image) -> Image.Image:
    page = Image.new("L", frame.size, 255)
    page.paste(frame.convert("L"), mask=frame.getchannel("A"))
    return page

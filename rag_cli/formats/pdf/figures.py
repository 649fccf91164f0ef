"""The pictures on a typed page, each as a reader sees it: masked, cropped, and under whatever covers it."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from rag_cli.formats.image import check_pixels
from rag_cli.formats.pdf.geometry import Box
from rag_cli.formats.pictures import LOGO_SIDE, PIXELS

_BACKGROUND = 0.8
"""A picture that fills this much of a typed page is its background, or a scan that has been given its text."""
_LOGO_POINTS = 108
"""A picture that is shown under an inch and a half on its longer side is an icon or a logo."""
_MAX_SCALE = 8
_MAX_DEPTH = 8


class Figure(NamedTuple):
    box: Box
    pixels: int
    digest: bytes
    """Tells a repeat."""


def figures_of(page: pdfium.PdfPage) -> list[Figure]:
    """In the order of drawing. A printer driver cuts a picture into strips, which are joined."""
    found: list[Figure] = []
    items = (raw.FPDFPage_GetObject(page, n) for n in range(raw.FPDFPage_CountObjects(page)))
    for figure in _images(page, items, pdfium.PdfMatrix(), 0):
        if found and _are_strips(found[-1].box, figure.box):
            (left, bottom, right, top), pixels, digest = found.pop()
            box = (left, min(bottom, figure.box[1]), right, max(top, figure.box[3]))
            found.append(Figure(box, pixels + figure.pixels, digest + figure.digest))
        else:
            found.append(figure)
    width, height = page.get_size()
    return [
        one
        for one in found
        if max(_size(one.box)) >= _LOGO_POINTS and 1 < _area(one.box) < _BACKGROUND * width * height
    ]


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _area(box: Box) -> float:
    return math.prod(_size(box))


def _are_strips(first: Box, second: Box) -> bool:
    gap = min(abs(first[1] - second[3]), abs(first[3] - second[1]))
    return max(gap, abs(first[0] - second[0]), abs(first[2] - second[2])) < 1


def _images(page: pdfium.PdfPage, items: Iterator[Any], matrix: pdfium.PdfMatrix, depth: int) -> Iterator[Figure]:
    """An object is wrapped with its page, or the wrapper would take it for its own and free it."""
    for item in items:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            image = pdfium.PdfImage(item, page=page)
            digest = hashlib.sha256(image.get_data(decode_simple=False)).digest()
            yield Figure(matrix.on_rect(*image.get_bounds()), math.prod(image.get_px_size()), digest)
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
            inner = (raw.FPDFFormObj_GetObject(item, n) for n in range(raw.FPDFFormObj_CountObjects(item)))
            yield from _images(page, inner, pdfium.PdfObject(item, page=page).get_matrix().multiply(matrix), depth + 1)


def rendered(page: pdfium.PdfPage, figure: Figure) -> Image.Image | None:
    """The figure in grey at its own resolution, with any typed text rubbed out, since that has been read."""
    check_pixels(figure.pixels)
    scale = min(_MAX_SCALE, (min(figure.pixels, PIXELS) / _area(figure.box)) ** 0.5)
    width, height = (math.ceil(side * scale) for side in page.get_size())
    left, top, right, bottom = _in_bitmap(pdfium.PdfPosConv(page, (0, 0, width, height, 0)), figure.box)
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
    if min(right - left, bottom - top) < 8 or max(right - left, bottom - top) < LOGO_SIDE:
        return None
    crop = [side / scale for side in (left, height - bottom, width - right, top)]
    with closing(page.render(scale=scale, crop=crop, grayscale=True)) as bitmap:
        picture: Image.Image = bitmap.to_pil().convert("L")
    place = pdfium.PdfPosConv(page, (-left, -top, width, height, 0))
    with closing(page.get_textpage()) as text:
        for n in range(text.count_rects()):
            x0, y0, x1, y1 = _in_bitmap(place, text.get_rect(n))
            picture.paste(255, (x0 - 2, y0 - 2, x1 + 2, y1 + 2))
    return picture


def _in_bitmap(place: pdfium.PdfPosConv, box: Box) -> tuple[int, int, int, int]:
    xs, ys = zip(place.to_bitmap(*box[:2]), place.to_bitmap(*box[2:]), strict=True)
    return min(xs), min(ys), max(xs), max(ys)

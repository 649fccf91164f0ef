"""The address of each link on a page, written after the words that it lies over."""

import ctypes
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_cli.formats.pdf.annotations import box_of
from rag_cli.formats.pdf.geometry import Box, Phrase, upright
from rag_cli.text.links import with_address

_STOPS = ".,;:!?"
_MAX_LINKS = 1000


def add_addresses(page: pdfium.PdfPage, phrases: list[Phrase], turns: int) -> None:
    """Lengthen the text of each link's last word. Its place stays, so the page's layout is as it was."""
    # A link that wraps is stored as one for each line.
    for address, links in groupby(_links(page), lambda link: link[0]):
        boxes = [upright(box, turns) for _, box in links]
        under = [
            (n, k)
            for left, top, right, bottom in boxes
            for n, phrase in enumerate(phrases)
            if top < phrase.y - 0.3 * phrase.size < bottom
            for k, word in enumerate(phrase.words)
            if left < (word.left + word.right) / 2 < right
        ]
        if not under:
            continue
        said = " ".join(phrases[n].words[k].text for n, k in under).rstrip(_STOPS)
        n, k = under[-1]
        words = phrases[n].words.copy()
        last = words[k].text.rstrip(_STOPS)
        text = last + with_address(said, address).removeprefix(said) + words[k].text.removeprefix(last)
        words[k] = words[k]._replace(text=text)
        phrases[n] = replace(phrases[n], words=words)


def _links(page: pdfium.PdfPage) -> Iterator[tuple[str, Box]]:
    position, link = ctypes.c_int(), raw.FPDF_LINK()
    quad, rect = raw.FS_QUADPOINTSF(), raw.FS_RECTF()
    while position.value < _MAX_LINKS and raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        if address := _address(page.pdf, raw.FPDFLink_GetAction(link)):
            count = raw.FPDFLink_CountQuadPoints(link)
            yield from ((address, box_of(quad)) for n in range(count) if raw.FPDFLink_GetQuadPoints(link, n, quad))
            if not count and raw.FPDFLink_GetAnnotRect(link, rect):
                (left, right), (bottom, top) = sorted([rect.left, rect.right]), sorted([rect.bottom, rect.top])
                yield address, (left, bottom, right, top)


def _address(document: pdfium.PdfDocument, action: Any) -> str:
    """A web address, or the name of another file."""
    for read in (partial(raw.FPDFAction_GetURIPath, document), raw.FPDFAction_GetFilePath) if action else ():
        if size := read(action, None, 0):
            buffer = ctypes.create_string_buffer(size)
            read(action, buffer, size)
            return buffer.value.decode(errors="replace")
    return ""

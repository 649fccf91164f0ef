"""What people have added to a PDF's page: notes, typed boxes, comments on highlights, and strikes."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_cli.blocks import Block
from rag_cli.formats.pdf.geometry import Box

_NO_NOTES = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)
_LONGEST_QUOTE = 200


class Annotation(NamedTuple):
    author: str
    text: str
    marked: list[Box]
    """The stretches of the page's text that it highlights, underlines or strikes."""
    strikes: bool


def annotations_of(page: pdfium.PdfPage) -> list[Annotation]:
    found = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        handle = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(handle)
        if handle and kind not in _NO_NOTES and not raw.FPDFAnnot_GetFlags(handle) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            author, text = _value(handle, b"T"), _value(handle, b"Contents")
            found.append(Annotation(author, text, list(_marked(handle)), kind == raw.FPDF_ANNOT_STRIKEOUT))
        raw.FPDFPage_CloseAnnot(handle)
    return found


def note_blocks(annotations: list[Annotation], page: pdfium.PdfPage, number: int) -> Iterator[Block]:
    """Each note under its author, with the words that it is about."""
    if not (notes := [note for note in annotations if note.text]):
        return
    with closing(page.get_textpage()) as textpage:
        for author, text, marked, strikes in notes:
            about = "" if strikes else " ".join(" ".join(textpage.get_text_bounded(*box) for box in marked[:4]).split())
            # Some programs copy the highlighted words into the note, which then adds nothing.
            if text != about:
                label = " ".join(filter(None, [author, about and f"on “{about[:_LONGEST_QUOTE]}”"]))
                yield Block(f"{label}: {text}" if label else text, page=number, part="Comments", speaker=author)


def _value(handle: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(handle, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(handle, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _marked(handle: Any) -> Iterator[Box]:
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(handle)):
        if raw.FPDFAnnot_GetAttachmentPoints(handle, index, quad):
            yield box_of(quad)


def box_of(quad: Any) -> Box:
    xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
    return min(xs), min(ys), max(xs), max(ys)

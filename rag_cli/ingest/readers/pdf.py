"""PDF: the text of each page as paragraphs."""

import re

import pypdfium2 as pdfium

from rag_cli.errors import UnreadableError
from rag_cli.ingest.readers.source import Reading, Source
from rag_cli.records import Block


def read(source: Source) -> Reading:
    try:
        document = pdfium.PdfDocument(source.data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise UnreadableError("needs a password. Save an unlocked copy to index it.") from error
        raise UnreadableError("is damaged or is not a PDF. Save or download it again.") from error
    blocks = []
    with document:
        for number, page in enumerate(document, 1):
            source.beat()
            text = page.get_textpage().get_text_range().replace("\ufffe", "")
            for paragraph in re.split(r"(?<=[.:?!])\s*\n", text):
                if words := paragraph.split():
                    blocks.append(Block(" ".join(words), page=number))
            page.close()
    return Reading(blocks)

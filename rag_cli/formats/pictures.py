"""Text in the pictures inside a document, such as a pasted screenshot or a scanned receipt.

OCR takes about a second a picture, so it is given only those that show something like lines of print. That test errs
towards reading, and only the lines that Tesseract is sure of are kept.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats.archive import Archive
from rag_cli.formats.source import Reading, Source

if TYPE_CHECKING:
    from PIL import Image

    from rag_cli.formats.ocr import Scanner

PART = "Picture"
MAX_PICTURES = 50
"""How many pictures of one file are given to OCR."""
PIXELS = 5_000_000
"""A picture is scaled towards this size for OCR, but no more than doubled."""
LOGO_SIDE = 250
"""A picture with fewer pixels than this on its longer side is an icon or a logo."""

_MIN_WORDS = 3
_MIN_STROKES = 16
"""About a dozen letters."""
_STRIP = 96
_BAND = re.compile(rb"[\1\2]+")

Crop = tuple[float, float, float, float]
"""The shares that are cut off a picture's left, top, right and bottom."""


class Pictures:
    """Reads the pictures of one file, each once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._seen: set[str] = set()
        self._count = 0
        self._gap: UnreadableError | None = None
        self._stopped = False

    @cached_property
    def _archive(self) -> Archive:
        """The file opened again, so that large pictures do not count against the limit on its text."""
        return Archive(self._source.data)

    @cached_property
    def _scanner(self) -> "Scanner":
        from rag_cli.formats.ocr import Scanner

        return Scanner(self._source)

    def of_part(self, name: str, crop: Crop = (0, 0, 0, 0)) -> list[Block]:
        """The text of a picture in an Office or OpenDocument file."""
        if name not in self._archive:
            return []
        part = self._archive.parts[name.lower()]
        return self.blocks(f"{part.CRC} {part.file_size} {crop}".encode(), partial(self._load, name, crop))

    def blocks(self, identity: bytes, load: Callable[[], "Image.Image | None"]) -> list[Block]:
        """`load` gives the picture in grey. It is not called for a repeat, which has the same `identity`."""
        key = hashlib.sha256(identity).hexdigest()
        if self._stopped or key in self._seen:
            return []
        self._seen.add(key)
        self._source.beat()
        try:
            picture = load()
            return self._read(key, picture) if picture and max(picture.size) >= LOGO_SIDE else []
        except UnreadableError as error:
            self._gap = UnreadableError.merged(f"has a picture that {error}", [error])
            self._stopped = error.passing or error.needs_program
            return []

    def reported(self, reading: Reading) -> Reading:
        """The reading, with the reason why any pictures were left."""
        if reading.gap and self._gap:
            both = UnreadableError.merged(f"{reading.gap} It {self._gap}", [reading.gap, self._gap])
            return replace(reading, gap=both)
        return replace(reading, gap=reading.gap or self._gap)

    def _load(self, name: str, crop: Crop) -> "Image.Image | None":
        from PIL import UnidentifiedImageError

        from rag_cli.formats import image

        try:
            data = self._archive.read(name)
        except UnreadableError:
            raise UnreadableError("is damaged, or past the limit on size. Save it on its own to index it.") from None
        try:
            with image.opened(data) as file:
                file.draft("L", (1600, 1600))  # A large JPEG is decoded at a fraction of its size.
                picture = image.grey(file)
        except UnreadableError as error:
            if isinstance(error.__cause__, UnidentifiedImageError):
                return None  # A drawing, such as EMF or SVG.
            raise
        (width, height), (left, top, right, bottom) = picture.size, crop
        if max(left + right, top + bottom) >= 1:
            return None
        return picture.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))

    def _read(self, key: str, picture: "Image.Image") -> list[Block]:
        from PIL import Image, ImageOps

        from rag_cli.formats.pdf.layout import Layout

        small = picture.copy()
        small.thumbnail((1600, 1600))
        sizes = (small, small.reduce(3))
        level = max(map(_strokes, sizes))
        sideways = max(_strokes(one.transpose(Image.Transpose.TRANSPOSE)) for one in sizes)
        if max(level, sideways) < _MIN_STROKES:
            return []
        self._count += 1
        if self._count > MAX_PICTURES:
            reason = (
                f"has over {MAX_PICTURES} pictures that may hold text, and the rest were left. Split it to index them."
            )
            self._gap, self._stopped = UnreadableError(reason), True
            return []
        scale = min(2, (PIXELS / (picture.width * picture.height)) ** 0.5)
        angles = (270, 90, 0) if sideways > 2 * level else (0,)
        phrases = self._scanner.sure_phrases(key, partial(ImageOps.scale, picture, scale), angles)
        if sum(len(phrase.words) for phrase in phrases) < _MIN_WORDS:
            return []
        layout = Layout()
        layout.add_page(1, phrases)
        # Large type in a picture opens no section of the document.
        return [
            replace(block, kind="text" if block.level else block.kind, level=0, page=None, part=PART)
            for block in layout.reading().blocks
        ]


def _strokes(picture: "Image.Image") -> int:
    """Roughly how many upright strokes stand in level lines of print.

    In a narrow strip of a picture, print is a band of rows with many edges, between rows with none. The texture of a
    photograph has no such gaps.
    """
    import numpy as np

    if picture.width < 4:
        return 0
    shades = np.asarray(picture, dtype=np.int16)
    rises = shades[:, 2:] - shades[:, :-2] > 40
    edges = rises[:, 1:] & ~rises[:, :-1]
    total = 0
    for counts in np.add.reduceat(edges, range(0, edges.shape[1], _STRIP), axis=1, dtype=int).T:
        rows = np.digitize(counts, [2, 5]).astype(np.uint8).tobytes()  # 0 for a blank row, and 2 for a busy one.
        for band in _BAND.finditer(rows):
            if 5 <= len(band[0]) <= min(64, 2 * band[0].count(2)):
                total += int(np.median(counts[band.start() : band.end()]))
    return total

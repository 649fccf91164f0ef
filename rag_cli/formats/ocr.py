"""Text from a picture of a page, through the `tesseract` program, kept so that a long scan can resume."""

import hashlib
import io
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rag_cli.errors import UnreadableError
from rag_cli.formats import programs
from rag_cli.formats.pdf.geometry import Phrase, Word
from rag_cli.formats.source import Source
from rag_cli.text.numbers import CURRENCY

PAGE_SECONDS = 80
"""The longest that one run of Tesseract may take."""
MAX_PIXELS = 25_000_000
"""A larger picture is scaled down to this. An A3 page at 300 dpi has 17 million."""

_SURE = 70
"""The confidence, out of 100, from which a word is more likely read than guessed."""
_NOISE = 35
_INK = 180
"""The shade, out of 255, below which a pixel is printed."""
_LINES = frozenset({"ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat"})


def check_available(source: Source) -> str:
    """Tesseract's path, unless there is a reason why no page can be recognised in this run."""
    if not source.ocr:
        raise UnreadableError("needs OCR, which is turned off. Add its folder again with --ocr.", needs_program=True)
    if (program := programs.tesseract()) is None:
        raise UnreadableError("needs OCR. Install Tesseract (tesseract-ocr) to index it.", needs_program=True)
    return program


def is_blank(picture: Image.Image) -> bool:
    """Whether a grey picture is all of nearly one shade."""
    shades = [shade for shade, count in enumerate(picture.histogram()) if count]
    return not shades or shades[-1] - shades[0] < 32


class Scanner:
    """Recognises the pages of one file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._languages: list[str] | None = None

    def phrases(self, page: int, render: Callable[[], Image.Image]) -> list[Phrase]:
        """The text of a page. `render` gives it in grey, and is not called for a page read before."""
        return _phrases(self._read(f"page-{page}", render, (0, 270, 90, 180)))

    def sure_phrases(self, name: str, render: Callable[[], Image.Image], angles: Sequence[int]) -> list[Phrase]:
        """The same for a picture that may be a drawing, whose shapes Tesseract reads as doubtful words."""
        lines = self._read(name, render, angles)
        sure = [line for line in lines if line.sure >= max(3, 0.6 * line.length)]
        return _phrases(sure) if 2 * sum(line.length for line in sure) >= sum(line.length for line in lines) else []

    def _read(self, name: str, render: Callable[[], Image.Image], angles: Sequence[int]) -> "list[_Line]":
        check_available(self._source)
        language = hashlib.sha256((self._source.ocr_lang or "").encode()).hexdigest()[:12]
        path = self._source.scratch / f"{name}-{language}.hocr" if self._source.scratch else None
        if path is not None:
            with suppress(OSError, ElementTree.ParseError):
                return _lines(path.read_bytes())
        self._check_language()
        hocr = self._recognise(render(), angles)
        if path is not None:
            _keep(path, hocr)
        return _lines(hocr)

    def _recognise(self, picture: Image.Image, angles: Sequence[int]) -> bytes:
        """Read the picture turned by the first angle, and only if that goes badly, by the others.

        Tesseract's own test of orientation needs an extra data file and more text than many pages have.
        """
        if is_blank(picture):
            return b"<html/>"
        if (scale := (MAX_PIXELS / (picture.width * picture.height)) ** 0.5) < 1:
            picture = picture.resize((max(1, int(picture.width * scale)), max(1, int(picture.height * scale))))
        best, most = b"", -1
        for angle in angles:
            self._source.beat()
            hocr = self._hocr(_without_rules(picture.rotate(angle, expand=True)))
            lines = _lines(hocr)
            total = sum(line.length for line in lines)
            sure = sum(line.sure for line in lines if not line.turned)
            if sure > most:
                best, most = hocr, sure
            if sure >= 0.5 * total and (total or not angle):
                break
        return best

    def _hocr(self, picture: Image.Image) -> bytes:
        data = io.BytesIO()
        picture.save(data, "PPM")
        language = ["-l", self._source.ocr_lang] if self._source.ocr_lang else []
        command = [check_available(self._source), "stdin", "stdout", *language, "-c", "tessedit_create_hocr=1"]
        # Files are read side by side, and Tesseract's own threads then only slow it down.
        environment = {"OMP_THREAD_LIMIT": "1", **os.environ}
        with _failure_named():
            return subprocess.run(
                command, input=data.getvalue(), capture_output=True, timeout=PAGE_SECONDS, env=environment, check=True
            ).stdout

    def _check_language(self) -> None:
        # Given several languages, Tesseract passes over a missing one and reads with the rest.
        if self._languages is None:
            with _failure_named():
                self._languages = programs.languages(check_available(self._source))
        for language in (self._source.ocr_lang or "eng").split("+"):
            if language not in self._languages:
                raise UnreadableError(
                    f"needs OCR in '{language}', which Tesseract lacks (it has {', '.join(self._languages)})."
                    " Install that language's data to index it.",
                    needs_program=True,
                )


def _without_rules(picture: Image.Image) -> Image.Image:
    """Rub out long thin level lines, which Tesseract reads as letters in a table's cells."""
    shades = np.array(picture)
    if np.median(shades[::8, ::8]) < _INK:
        return picture  # Light type on a dark ground.
    ink = shades < _INK
    rules = _in_runs(ink.T, 128).T & ~_in_runs(ink, 8)
    for _ in range(2):  # Their soft edges too.
        rules[1:] |= rules[:-1]
        rules[:-1] |= rules[1:]
    shades[rules] = 255
    return Image.fromarray(shades)


def _in_runs(mask: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    """The pixels that lie in an upright run of at least `length`, a power of two: an opening, by doubling."""
    runs = mask.copy(order="K")
    steps = [1 << n for n in range(length.bit_length() - 1)]
    for step in steps:
        runs[:-step] &= runs[step:]
        runs[-step:] = False
    for step in steps:
        runs[step:] |= runs[:-step]
    return runs


@contextmanager
def _failure_named() -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired as error:
        reason = f"needs OCR, which took over {error.timeout:g} s a page. Try again on a quieter machine."
        raise UnreadableError(reason, passing=True) from error
    except (OSError, subprocess.CalledProcessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip().splitlines()
        reason = f"needs OCR, but Tesseract failed ({said[-1] if said else 'no message'}). Check that it runs."
        raise UnreadableError(reason, passing=True) from error


def _keep(path: Path, data: bytes) -> None:
    """Write the file whole or not at all. Failing to only costs the time to read the page again."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(data)
        Path(file.name).replace(path)


@dataclass(frozen=True, slots=True)
class _Line:
    """A line as Tesseract gives it, in pixels."""

    words: list[Word]
    y: float
    slope: float
    size: float
    turned: bool
    sure: int
    """How many characters are in words that were read with confidence."""
    noise: bool

    @property
    def length(self) -> int:
        return sum(len(word.text) for word in self.words)


def _numbers(element: ElementTree.Element, name: str) -> list[float]:
    match = re.search(rf"\b{name} ([-\d. e]+)", element.get("title", ""))
    return [float(number) for number in match[1].split()] if match else []


def _is_speck(text: str, confidence: float) -> bool:
    """Whether a word is likely a border or dirt. Anything with a digit or a currency sign is kept."""
    doubtful = confidence < _NOISE and len(text) <= 2 and not re.search(rf"[\d{CURRENCY}\u2e80-\uffff]", text)
    return doubtful or not text.strip("_|")


def _lines(hocr: bytes) -> list[_Line]:
    lines = []
    for element in ElementTree.fromstring(hocr).iter():
        if element.get("class") not in _LINES:
            continue
        found = [(text, item) for item in element if (text := "".join(item.itertext()).strip())]
        found = [(text, item) for text, item in found if not _is_speck(text, _numbers(item, "x_wconf")[0])]
        if not found:
            continue
        words = [Word(text, *_numbers(item, "bbox")[::2]) for text, item in found]
        scores = [_numbers(item, "x_wconf")[0] for _, item in found]
        _, top, _, bottom = _numbers(element, "bbox")
        slope, offset = _numbers(element, "baseline") or (0.0, 0.0)
        size = max((_numbers(element, "x_size") or [bottom - top])[0], 1.0)
        sure = sum(len(word.text) for word, score in zip(words, scores, strict=True) if score >= _SURE)
        turned = bool(_numbers(element, "textangle"))
        lines.append(_Line(words, bottom + offset, slope, size, turned, sure, max(scores) < _NOISE))
    return lines


def _phrases(lines: list[_Line]) -> list[Phrase]:
    """The lines cut at wide gaps, with the page's slant taken out and its type scaled to 10 points."""
    lines = [line for line in lines if not line.noise]
    if not lines:
        return []
    slope = median(line.slope for line in lines for _ in line.words)
    usual = median(line.size for line in lines for _ in line.words)
    scale = 10 / usual
    phrases: list[Phrase] = []
    for line in lines:
        # Sizes are measured from ink, so only a large difference is believed.
        size = 10.0 if 0.7 < line.size / usual < 1.4 else line.size * scale
        y = (line.y - slope * min(word.left for word in line.words)) * scale
        shift = slope * line.y
        runs: list[list[Word]] = []
        for text, left, right in line.words:
            word = Word("$" if text == "§$" else text, (left + shift) * scale, (right + shift) * scale)
            gap = max(word.left - runs[-1][-1].right, runs[-1][-1].left - word.right) if runs else 0
            # A currency sign after a figure opens the next cell when it stands further off than a space.
            if not runs or gap > (0.5 if word.text in CURRENCY else 1.4) * size:
                runs.append([])
            runs[-1].append(word)
        for run in runs:
            left, right = min(word.left for word in run), max(word.right for word in run)
            phrases.append(Phrase(run, left, right, y, size, order=len(phrases)))
    return phrases

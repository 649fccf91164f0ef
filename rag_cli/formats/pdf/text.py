"""What pdfium finds on a page: its phrases with their places, its rules and its pictures.

A call into pdfium costs about a microsecond, so places are asked for once a word, and styles once a phrase.
Single characters are looked at only where a word is not as wide as it, or its letters, were before.
"""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import groupby, pairwise, repeat
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_cli.formats.forms import bullet_box
from rag_cli.formats.pdf.geometry import RIGHT_TO_LEFT, SPACE, Box, Phrase, Rule, Word, reading_order, upright
from rag_cli.formats.pdf.glyphs import Glyph, words_of
from rag_cli.formats.pdf.strikes import Strikes
from rag_cli.text.numbers import CURRENCY

Widths = dict[float, dict[str, float]]
"""How wide a document's characters and plain words last were, by the size of type."""

_WORD = re.compile(rf"[{CURRENCY}](?=\s)|[^\s\ufffe\u200b\ufeff]+\ufffe?")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi$|cmbx|sfbx", re.IGNORECASE)
_SHAPED = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_SURROGATES = re.compile("[\ud800-\udfff]+")
_MAYBE_BOX = re.compile("[\uf020-\uf0ff]|(?<!\\S)[ox¨þý£RT](?!\\S)")
_DINGBATS = re.compile(rb"Wingdings-?(2?)(?!\d)")
_LAM = "\u0644"
_ALEFS = "\u0622\u0623\u0625\u0627"


class _Style(NamedTuple):
    turns: int
    size: float


def phrases_by_turn(page: pdfium.PdfPage, strikes: Strikes, widths: Widths) -> dict[int, list[Phrase]]:
    """The page's phrases for each direction that text runs in, the main direction first, without struck text."""
    with closing(page.get_textpage()) as textpage:
        characters = _Characters(textpage, widths)
        found = characters.phrases()
        if characters.drop_struck(found, strikes):
            found = characters.phrases()
    return dict(sorted(found.items(), key=lambda item: -sum(len(phrase.text) for phrase in item[1])))


class _Characters:
    def __init__(self, textpage: pdfium.PdfTextPage, widths: Widths) -> None:
        self.handle = textpage.raw
        self.rect, self.matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self.x, self.y = ctypes.c_double(), ctypes.c_double()
        self.name = ctypes.create_string_buffer(256)
        count = textpage.count_chars()
        self.text: str = textpage.get_text_range(errors="surrogatepass") if count > 0 else ""
        if len(self.text) != count:  # Positions in the text must be pdfium's character indexes.
            codes = (raw.FPDFText_GetUnicode(self.handle, n) for n in range(count))
            self.text = "".join(["\ufffe" if code == 2 else chr(min(code, 0x10FFFF)) for code in codes])
        self.text = _MAYBE_BOX.sub(self._tick_box, self.text)
        self.bidirectional = bool(RIGHT_TO_LEFT.search(self.text))
        self.plain = not (_SHAPED.search(self.text) or _SURROGATES.search(self.text))
        self.widths = widths

    def _tick_box(self, sign: re.Match[str]) -> str:
        """The tick box that a font of symbols draws for a character, or else the character."""
        font = _DINGBATS.search(self.font(sign.start()))
        return (font and bullet_box(sign[0], "Wingdings 2" if font[1] else "Wingdings")) or sign[0]

    def box(self, index: int, turns: int) -> Box:
        rect = self.rect
        raw.FPDFText_GetLooseCharBox(self.handle, index, rect)
        return upright((rect.left, rect.bottom, rect.right, rect.top), turns)

    def origin(self, index: int, turns: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self.handle, index, self.x, self.y)
        x, y = self.x.value, self.y.value
        return (x, -y) if turns == 0 else upright((x, y, x, y), turns)[:2]

    def glyph(self, index: int, turns: int) -> Glyph:
        left, y = self.origin(index, turns)
        return Glyph(self.text[index].replace("\ufffe", "-"), left, self.box(index, turns)[2], y)

    def style(self, index: int) -> _Style:
        matrix = self.matrix
        raw.FPDFText_GetMatrix(self.handle, index, matrix)
        size = raw.FPDFText_GetFontSize(self.handle, index)
        turns = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) + (2 if size < 0 else 0)
        return _Style(turns % 4, max(abs(size) * math.hypot(matrix.c, matrix.d), 1.0))

    def font(self, index: int) -> bytes:
        length = raw.FPDFText_GetFontInfo(self.handle, index, self.name, len(self.name), None)
        return self.name.value if 0 < length <= len(self.name) else b""

    def phrases(self) -> dict[int, list[Phrase]]:
        found: dict[int, list[Phrase]] = defaultdict(list)
        for (turns, size), y, first, last, words in self._runs():
            left, right = min([word.left for word in words]), max([word.right for word in words])
            if self.bidirectional:
                words.sort(key=lambda word: word.left)
                words[:] = [words[n] for n in reading_order([word.text for word in words])]
            elif len(words) > 2 and len(words[-1].text) == 1 and self.font(last) == self.font(max(last - 2, 0)):
                _rejoin_last_letter(words)
            if not self.plain:
                words[:] = [word._replace(text=_normalised(word.text)) for word in words]
            bold = bool(_BOLD.search(self.font(first)) and _BOLD.search(self.font(last)))
            found[turns].append(Phrase(words, left, right, y, size, bold, first))
        return found

    def drop_struck(self, found: dict[int, list[Phrase]], strikes: Strikes) -> bool:
        """Blank the struck characters, and tell whether there were any."""
        starts = sorted(phrase.order for phrases in found.values() for phrase in phrases)
        ends = dict(pairwise([*starts, len(self.text)]))

        def glyphs_of(turns: int, phrase: Phrase) -> dict[int, Glyph]:
            span = range(phrase.order, ends[phrase.order])
            return {n: self.glyph(n, turns) for n in span if not self.text[n].isspace()}

        gone = {n for turns in found for n in strikes.characters(found[turns], turns, partial(glyphs_of, turns))}
        if gone:
            self.text = "".join(["\u200b" if n in gone else sign for n, sign in enumerate(self.text)])
        return bool(gone)

    def _runs(self) -> Iterator[tuple[_Style, float, int, int, list[Word]]]:
        """Each run of words: its style, its baseline, its first and last character, and the words."""
        words: list[Word] = []
        style, baseline, first, last = _Style(0, 1.0), 0.0, 0, 0
        for match in _WORD.finditer(self.text):
            found, y = self._words(match, style)
            if words and abs(y - baseline) < 0.1 * style.size and self._extend(words, found[0], style.size):
                words += found[1:]
                last = match.end() - 1
                continue
            if words:
                yield style, baseline, first, last, words
            first, last = match.start(), match.end() - 1
            before, style = style, self.style(first)
            if style != before:
                found, y = self._words(match, style)
            words, baseline = found, y
        if words:
            yield style, baseline, first, last, words

    def _extend(self, words: list[Word], word: Word, size: float) -> bool:
        """Add the word to the run, unless it stands apart."""
        before = words[-1]
        gap = (word.left - before.right) / size
        if self.bidirectional:
            gap = max(word.left - max(w.right for w in words), min(w.left for w in words) - word.right) / size
        if not -0.5 < gap < SPACE:
            return False
        if gap > 0.36 and not before.text[-1].isalpha() and _are_two_figures(before.text, word.text):
            return False
        if word.text in CURRENCY and (before.text[-1].isdigit() or before.text[-1] in ")—%") and gap > 0.3:
            return False  # The sign opens the next cell.
        # A space that takes up no room. An f may only seem to fill it, by leaning over it.
        if abs(gap) < 0.03 and not self.bidirectional and before.text[-1] != "f":
            words[-1] = Word(before.text + word.text, before.left, word.right)
        else:
            words.append(word)
        return True

    def _words(self, match: re.Match[str], style: _Style) -> tuple[list[Word], float]:
        """What stands between two of pdfium's spaces, and its baseline."""
        text, start, end = match[0].replace("\ufffe", "-"), match.start(), match.end()
        left, y = self.origin(start, style.turns)
        if self.bidirectional and RIGHT_TO_LEFT.search(text):
            return [self._backward_word(start, end, style.turns)], y
        right = self.box(end - 1, style.turns)[2]
        widths = self.widths.setdefault(style.size, {})
        usual = widths.get(text) or sum(map(widths.get, text, repeat(math.inf)))
        is_usual = abs(right - left - usual) < 0.05 * style.size
        if len(text) == 1 or (is_usual and (not text[-1].isdigit() or self.origin(end - 1, style.turns)[1] == y)):
            return [Word(text, min(left, right), max(left, right))], y
        glyphs = [self.glyph(index, style.turns) for index in range(start, end)]
        widths.update({glyph.text: glyph.right - glyph.left for glyph in glyphs if glyph.y == y})
        words = words_of(glyphs, lambda n: self.style(start + n).size)
        if words[0].text == text:
            widths[text] = right - left
        return words, y

    def _backward_word(self, start: int, end: int, turns: int) -> Word:
        """A right-to-left word, ordered by where its glyphs stand, since files draw them in either order."""
        glyphs: list[Word] = []
        for box, indexes in groupby(range(start, end), lambda index: self.box(index, turns)):
            letters = "".join([self.text[index] for index in indexes])
            if len(letters) == 2 and letters[0] in _ALEFS and letters[1] == _LAM:
                letters = letters[::-1]  # pdfium turns this ligature's letters round.
            if glyphs and unicodedata.combining(letters[0]):
                glyphs[-1] = glyphs[-1]._replace(text=glyphs[-1].text + letters)
            else:
                glyphs.append(Word(letters, box[0], box[2]))
        glyphs.sort(key=lambda glyph: glyph.left + glyph.right)
        text = "".join([glyphs[n].text for n in reading_order([glyph.text for glyph in glyphs])])
        return Word(text, glyphs[0].left, glyphs[-1].right)


def _rejoin_last_letter(words: list[Word]) -> None:
    """A link's anchor can push a last letter a little away from its word, by less than a space.

    A letter in another font is a variable, as in "powers of x", and an f only seems near by leaning over.
    """
    *spaces, gap = (second.left - first.right for first, second in pairwise(words))
    word, letter = words[-2:]
    are_letters = word.text[-1].islower() and word.text[-1] != "f" and letter.text.islower() and letter.text != "a"
    if are_letters and gap < 0.88 * min(spaces):
        words[-2:] = [Word(word.text + letter.text, word.left, letter.right)]


def _are_two_figures(first: str, second: str) -> bool:
    return first[-1] in "0123456789)%" and second[0] in "0123456789($" and not second[-1].isalpha()


def _normalised(text: str) -> str:
    """Ligatures and Arabic presentation forms as their letters, and surrogate pairs as one character."""
    text = _SURROGATES.sub(lambda m: m[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"), text)
    return _SHAPED.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _boxes(page: pdfium.PdfPage, kinds: tuple[int, ...]) -> Iterator[Box]:
    sides = [ctypes.c_float() for _ in range(4)]
    handle = page.raw
    for index in range(raw.FPDFPage_CountObjects(handle)):
        item = raw.FPDFPage_GetObject(handle, index)
        if raw.FPDFPageObj_GetType(item) in kinds and raw.FPDFPageObj_GetBounds(item, *sides):
            yield sides[0].value, sides[1].value, sides[2].value, sides[3].value


def paths_of(page: pdfium.PdfPage) -> list[Box]:
    return list(_boxes(page, (raw.FPDF_PAGEOBJ_PATH,)))


def rules(paths: list[Box], turns: int) -> list[Rule]:
    """The page's level lines, with pieces that touch joined into one."""
    boxes = (upright(box, turns) for box in paths)
    pieces = [Rule(round(top), left, right) for left, top, right, bottom in boxes if bottom - top < 3]
    joined: list[Rule] = []
    for piece in sorted(pieces):
        if joined and joined[-1].y == piece.y and piece.left < joined[-1].right + 0.5:
            joined[-1] = joined[-1]._replace(right=max(piece.right, joined[-1].right))
        else:
            joined.append(piece)
    return joined


def picture_share(page: pdfium.PdfPage) -> float:
    """Roughly how much of the page is pictures. Embedded drawings count, since they may wrap a scan."""
    width, height = page.get_size()
    boxes = _boxes(page, (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(area / max(width * height, 1))

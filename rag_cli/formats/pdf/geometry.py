"""Text with its place on a page: words make phrases, and phrases make lines.

Places are in points, with the text upright: x grows along a line and y grows down the page.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rag_cli.text.marks import settled, shifted
from rag_cli.text.numbers import CURRENCY

Box = tuple[float, float, float, float]
"""Left, bottom, right and top, as the file gives them."""

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
BULLETS = "•●○◦▪■□▫‣⁃∙·◆◇❖➢➤►✓✔\uf0a7\uf0b7\uf0d8\uf0fc"
MARKER = re.compile(rf"[{BULLETS}*–-]|\(?(\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)]|\[[x ]\]|[☐☑☒]")
"""What opens a list item."""
CLAUSE = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? [A-Z“\"]\S*(?: \S+){2}")
"""How a numbered clause opens. A figure in a table has no sentence after it."""
SPACE = 0.7
"""The widest gap inside a phrase, in ems. A typewriter's space is 0.6, and a little more between narrow letters."""

_CURRENCY = re.compile(rf"\(?[A-Z]{{0,2}}[{CURRENCY}]\(?|\(")
_CLOSING = re.compile(r"[)%]{1,3}")
_POWER = re.compile(r"[-−–+]?\d+|[a-z]")
_LEADER = re.compile(r"(?: ?\.){4,}")


class Word(NamedTuple):
    text: str
    left: float
    right: float


class Rule(NamedTuple):
    """A level line drawn on the page."""

    y: float
    left: float
    right: float


@dataclass(slots=True)
class Phrase:
    """Words on one baseline with no more than a space between them."""

    words: list[Word]
    """In reading order."""
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    order: int = 0
    """The place in the order of drawing, which is often the order of reading."""
    filled: bool = False
    """Whether this is the value of a form field."""
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join([word.text for word in self.words])

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def part(self, words: list[Word]) -> "Phrase":
        """A phrase of these words, on the same baseline and in the same style."""
        left, right = min(word.left for word in words), max(word.right for word in words)
        return Phrase(words, left, right, self.y, self.size, self.bold, self.order)


class Line:
    """The phrases on one baseline. Those that only make sense together are joined into one cell."""

    __slots__ = ("bold", "cells", "left", "right", "size", "text", "y")

    def __init__(self, cells: list[Phrase]) -> None:
        main = max(cells, key=lambda cell: len(cell.text))
        self.cells = cells
        self.y, self.size = main.y, main.size
        self.left, self.right = cells[0].left, max(cell.right for cell in cells)
        self.bold = all(cell.bold for cell in cells)
        self.text = " ".join([cell.text for cell in cells])


def upright(box: Box, turns: int) -> Box:
    """Left, top, right and bottom of a box whose text runs `turns` quarter turns anticlockwise."""
    left, bottom, right, top = box
    if turns == 0:
        return left, -top, right, -bottom
    if turns == 1:
        return bottom, left, top, right
    return (-right, bottom, -left, top) if turns == 2 else (-top, -right, -bottom, -left)


def rows_of(phrases: Iterable[Phrase]) -> list[list[Phrase]]:
    """Phrases grouped by baseline, from the top. A raised footnote mark stays in its row."""
    rows: list[list[Phrase]] = []
    y = size = 0.0
    for phrase in sorted(phrases, key=lambda phrase: phrase.y):
        marks = size < 0.7 * phrase.size and bool(rows) and all(len(mark.text) < 8 for mark in rows[-1])
        if not rows or phrase.y - y > (0.65 if marks else 0.45) * max(size, min(phrase.size, 2 * size)):
            rows.append([])
            size = 0.0
        rows[-1].append(phrase)
        if phrase.size > size:
            y, size = phrase.y, phrase.size
    return [sorted(row, key=lambda phrase: phrase.left) for row in rows]


def lines_of(phrases: Iterable[Phrase]) -> list[Line]:
    return [Line(cells) for row in rows_of(phrases) if (cells := _cells(row))]


def _cells(row: list[Phrase]) -> list[Phrase]:
    cells: list[Phrase] = []
    for phrase in filter(None, map(_without_leader, row)):
        if not cells:
            cells.append(phrase)
        elif phrase.text == cells[-1].text and phrase.left - cells[-1].left < 0.2 * phrase.size:
            continue  # Drawn twice, to look bold or to cast a shadow.
        elif _belong_together(cells[-1], phrase):
            cells[-1] = _joined(cells[-1], phrase)
        else:
            cells.append(phrase)
    is_pair = len(cells) == 2 and len(cells[1].words) > 1
    is_clause = is_pair and len(cells[0].words) == 1 and CLAUSE.match(f"{cells[0].text} {cells[1].text}")
    if is_clause or (is_pair and MARKER.fullmatch(cells[0].text)):
        return [_joined(*cells)]
    return cells


def _without_leader(phrase: Phrase) -> Phrase | None:
    if "...." not in phrase.text and ". . . ." not in phrase.text:
        return phrase
    words = [word._replace(text=_LEADER.sub(" ", word.text).strip()) for word in phrase.words]
    words = [word for word in words if word.text.strip(".")]
    return phrase.part(words) if words else None


def _belong_together(first: Phrase, second: Phrase) -> bool:
    gap = (second.left - first.right) / max(first.size, second.size)
    if _CURRENCY.fullmatch(first.text):
        return not second.text[0].isalpha() and second.text != "%" and not _CURRENCY.fullmatch(second.text)
    if _CLOSING.fullmatch(second.text):
        return gap < 2.5 and not first.text[-1].isalpha() and first.text[-1] != "%"
    if first.text in BULLETS or second.filled or first.filled:
        return gap < 8 and (first.text in BULLETS or second.filled != bool(MARKER.fullmatch(first.text)))
    if second.size < 0.8 * first.size and len(second.text) < 8 and second.y < first.y:
        return gap < 1.2  # A footnote mark.
    if gap < 1.6 and first.text[-1].islower() and second.text[0].islower():
        return True  # Justified text.
    return gap < 0.3 and not _CURRENCY.match(second.text.lstrip("("))


def _joined(first: Phrase, second: Phrase) -> Phrase:
    words = first.words + second.words
    follows = first.text[-1].isdigit() or second.left - first.right < 0.2 * first.size
    raised = follows and second.y < first.y - 0.15 * first.size and bool(_POWER.fullmatch(second.text))
    if raised or _CURRENCY.fullmatch(first.text) or _CLOSING.fullmatch(second.text):
        before, after = first.words[-1], second.words[0]
        word = Word(settled(before.text + shifted(after.text, "raised" if raised else "")), before.left, after.right)
        words = [*first.words[:-1], word, *second.words[1:]]
    return (first if raised else max(first, second, key=lambda phrase: len(phrase.text))).part(words)


def is_right_to_left(text: str) -> bool:
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def reading_order(pieces: Sequence[str]) -> list[int]:
    """The order in which to read words, or the glyphs of a word, that are given from left to right.

    This undoes the common cases of the Unicode bidirectional algorithm: the main direction is that of
    most letters, and a stretch in the other direction keeps the neutral pieces that lie inside it.
    """
    backwards = is_right_to_left("".join(pieces))
    order = list(range(len(pieces)))[:: -1 if backwards else 1]

    def side(piece: str) -> str:
        if RIGHT_TO_LEFT.search(piece):
            return "m" if backwards else "o"
        if any(map(str.isalpha, piece)):
            return "o" if backwards else "m"
        return "d" if any(map(str.isdigit, piece)) else "n"

    glyphs = all(len(piece) == 1 for piece in pieces if not RIGHT_TO_LEFT.search(piece))
    stretch = "[od]([odn]*[od])?" if glyphs and backwards else "d*o([odn]*o)?" if backwards else "o([odn]*o)?"
    for match in re.finditer(stretch, "".join([side(pieces[n]) for n in order])):
        order[match.start() : match.end()] = reversed(order[match.start() : match.end()])
    return order


def mirrored(phrases: list[Phrase]) -> list[Phrase]:
    """A right-to-left page flipped, so that its first column, too, is on the left."""
    return [phrase.part([Word(w.text, -w.right, -w.left) for w in phrase.words]) for phrase in phrases]

"""Lines outside tables as paragraphs, list items and headings."""

import re
from itertools import pairwise

from rag_cli.blocks import Block
from rag_cli.formats.pdf.geometry import BULLETS, CLAUSE, MARKER, Line
from rag_cli.formats.pdf.spelling import BREAK

_UNSPACED = re.compile("[\u2e80-\u9fff\uff00-\uffef]{2}")
_STOPS = ".:?!;。"


def prose_blocks(lines: list[Line], page: int, *, body_size: float, margin: float) -> list[Block]:
    """`body_size` is the size of the document's ordinary text, and `margin` is where a full line ends."""
    steps = sorted((b.y - a.y) / b.size for a, b in pairwise(lines) if b.text[0].islower())
    leading = min(max(steps[len(steps) // 2], 1.1), 2.5) if steps else 1.25
    paragraphs: list[list[Line]] = []
    for line in lines:
        if paragraphs and _continues(paragraphs[-1], line, leading, margin):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return [_block(paragraph, page, body_size) for paragraph in paragraphs]


def _opens_item(line: Line) -> bool:
    first = line.cells[0].words[0].text
    return first[0] in BULLETS or (first != line.text and bool(MARKER.fullmatch(first) or CLAUSE.match(line.text)))


def _continues(paragraph: list[Line], line: Line, leading: float, margin: float) -> bool:
    last = paragraph[-1]
    if line.y - last.y > 1.25 * leading * max(line.size, last.size) or line.text[0] in BULLETS:
        return False
    word = line.cells[0].words[0]
    wrapped = last.right + (word.right - word.left) + 2 * line.size > margin
    stopped = last.text.rstrip("\"'”’)")[-1:] in _STOPS
    if _opens_item(line):
        return wrapped and not stopped and not _opens_item(paragraph[0])
    if line.text[0].islower() and not stopped:
        return True
    if abs(line.size - last.size) > 0.12 * line.size or (line.bold != last.bold and not wrapped):
        return False
    if last.bold:
        return line.bold or (len(paragraph) == 1 and not stopped and len(last.text) > 70)
    if stopped:
        indented = line.left > last.left + 0.8 * line.size and not _opens_item(last)
        return wrapped and not indented and not line.bold
    return wrapped or last.right - last.left > 0.75 * (margin - last.left) or last.text[-1] in ",-"


def _block(lines: list[Line], page: int, body_size: float) -> Block:
    text = lines[0].text
    for line in lines[1:]:
        if text[-1] == "\xad":
            text = text[:-1] + line.text
        elif text[-1] in "-\u2010" and text[-2:-1].isalnum():
            text = text[:-1] + (BREAK if line.text[0].isalnum() else "-") + line.text
        else:
            tight = _UNSPACED.match(text[-1] + line.text[0]) or (text[-1] in "–—/" and text[-2:-1].isalnum())
            text += ("" if tight else " ") + line.text
    text = text.replace("\xad", "") or "-"
    if level := _heading_level(lines, text, body_size):
        return Block(text, "heading", level, page)
    if text[0] in BULLETS:
        bullet = "☐" if text[0] == "□" else "•"  # A hollow square opens the line of a checklist.
        return Block(f"{bullet} {text[1:].lstrip()}".rstrip(), "item", page=page)
    return Block(text, "item" if _opens_item(lines[0]) else "text", page=page)


def _heading_level(lines: list[Line], text: str, body_size: float) -> int:
    """From 1 for the largest type to 4 for bold type of the ordinary size; 0 for anything in doubt."""
    short = len(lines) <= 3 and len(text) <= 160 and all(len(line.cells) <= 2 for line in lines)
    if not short or text[-1] in ".,;" or text[0] in BULLETS + "(" or text[0].islower():
        return 0
    if sum(map(str.isalpha, text)) < max(2, len(text) / 3):
        return 0
    scale = min(line.size for line in lines) / body_size
    if scale >= 1.18:
        return 1 if scale >= 1.6 else 2 if scale >= 1.35 else 3
    return 4 if scale > 0.93 and all(line.bold for line in lines) else 0

"""Raised and lowered text as plain text that keeps its meaning: "10^6", "x_i", "H2O", "1st".

A reader wraps such text with `shifted` as it goes, and calls `settled` on the whole paragraph, since how it is
written depends on what stands on either side, and one exponent may come in several pieces.
"""

import re
from typing import Literal

Shift = Literal["", "raised", "lowered"]

# Unicode sets these code points aside for a program's own use, so no document holds them.
OPENS: dict[Shift, str] = {"raised": "\ufdd5", "lowered": "\ufdd6"}
CLOSES = "\ufdd7"
_STRETCH = re.compile("([\ufdd5\ufdd6])((?:[^\ufdd5-\ufdd7]++|\ufdd7\\1)*+)\ufdd7")
_MARKS = re.compile("[\ufdd5-\ufdd7]")
_ONE_TERM = re.compile(r"[-+−–]?\w+(?:[.,]\w+)*[-+−]?|[-+−]")
_NOTE_NUMBERS = re.compile(r"\d+(?:[-–,] ?\d+)*")


def shifted(text: str, shift: Shift) -> str:
    return f"{OPENS[shift]}{text}{CLOSES}" if shift and text else text


def settled(text: str) -> str:
    return _MARKS.sub("", _STRETCH.sub(_written, text)) if _MARKS.search(text) else text


def grouped(text: str) -> str:
    """In brackets, unless it is a single term."""
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _written(match: re.Match[str]) -> str:
    whole = _MARKS.sub("", match[2])
    text = whole.strip()
    if not text or text[0] in "[(" or not (any(map(str.isalnum, text)) or text in "+-−"):
        return whole  # "[3]", "®" and "*" stand apart as they are.
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
    space = " " if whole[-1].isspace() or after.isdigit() else ""
    if not before.strip() or before in "/⁄" or whole[0].isspace():
        return whole.rstrip() + (space or (" " if after.isalpha() else ""))
    if match[1] == OPENS["lowered"]:
        in_formula = text.isdigit() and not before.isdigit() and not after.isdigit()
        return (text if in_formula else f"_{grouped(text)}") + space
    if before in '.,;:!?”’"' and _NOTE_NUMBERS.fullmatch(text):
        return f"[{text}]{space}"
    is_ordinal = before.isdigit() and text.isalpha() and len(text) > 1
    return (text if is_ordinal else f"^{grouped(text)}") + space

"""Finds the messages in a chat app's export, where a time comes with each name: "05/03/2024, 14:02 - Dana: Yes".

A program's log looks much the same, and is told by its levels, such as "INFO", where the names would be.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from rag_cli.blocks import Block
from rag_cli.text.dates import read_date

_DAY = r"(?P<day>\d{1,4}[-/.]\d\d?[-/.]\d{1,4})"
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
_STAMP = rf"(?:{_DAY},? )?{_TIME}"
_NAME = r"(?P<name>[^\s:<>\[\]\"“=]{1,40}(?:\s[^\s:<>\[\]\"“=]{1,40}){0,4}?)"
_FORMS = [
    re.compile(rf"^\u200e?{form}", re.MULTILINE)
    for form in (
        rf"{_DAY},? {_TIME} - (?:{_NAME}:\s)?",  # WhatsApp on Android, whose own notices have no name
        rf"\[{_STAMP}\] {_NAME}:(?:\s|$)",  # WhatsApp on an iPhone, Signal, Telegram
        rf"\[{_STAMP}\] {_NAME}$",  # Discord
        rf"{_NAME}, \[{_STAMP}\]$",  # Telegram's desktop app
        rf"\[?{_STAMP}\]?\s<[ @+]?{_NAME}>\s",  # IRC
        rf"{_STAMP}(?:\s++From\s++|\t){_NAME}(?:\s++[Tt]o\s[^:\n]{{1,80}})? ?:(?:\s|$)",  # Zoom
    )
]
_LEVEL = re.compile(r"\b(?:trace|debug|info|notice|warn(?:ing)?|error|fatal|critical)\b", re.IGNORECASE)
_MARKS = dict.fromkeys([0x200E, 0x202A, 0x202C])
"""The signs of writing direction that WhatsApp puts round a phone number."""
_OPENING_BLOCKS = 10


def messages(blocks: list[Block]) -> list[Block]:
    """The blocks cut into messages, each with its sender and day, or nothing if they are no chat."""
    opening = "\n".join(block.text[:2000] for block in blocks[:_OPENING_BLOCKS] if _is_prose(block))
    if not re.search(r"\d[:.]\d\d[\s\]:]", opening):
        return []
    form = max(_FORMS, key=lambda form: len(form.findall(opening)))
    if not form.search(opening):
        return []
    pieces = [piece for block in blocks for piece in _cut(block, form)]
    stamps = [stamp for _, stamp in pieces if stamp]
    names = [stamp["name"] for stamp in stamps if stamp["name"]]
    is_log = 2 * sum(bool(_LEVEL.search(name)) for name in names) > len(names)
    # An agenda has times and labels too, but they do not recur.
    if is_log or not 1 < len(set(names)) < len(names) or 2 * len(names) < len(stamps) or 5 * len(stamps) < len(pieces):
        return []
    days = _days([stamp["day"] for stamp in stamps if stamp["day"]])
    found, speaker, day = [], "", ""
    for block, stamp in pieces:
        if stamp:
            speaker, day = (stamp["name"] or "").translate(_MARKS).lstrip("~\u202f "), days.get(stamp["day"], "")
        elif block.kind == "heading" or block.part:
            speaker = day = ""
        found.append(replace(block, speaker=speaker, date=day) if speaker or day else block)
    return found


def opens_message(text: str) -> bool:
    """Whether it begins with a time and a name, as a chat's message does."""
    return any(form.match(text) for form in _FORMS)


def _is_prose(block: Block) -> bool:
    return block.kind in ("text", "item") and not block.part and block.markup in ("", "markdown")


def _cut(block: Block, form: re.Pattern[str]) -> Iterator[tuple[Block, re.Match[str] | None]]:
    lines = block.text.split("\n")
    stamps = {n: found for n, line in enumerate(lines) if _is_prose(block) and (found := form.match(line))}
    for start, end in pairwise([*sorted({0, *stamps}), len(lines)]):
        if text := "\n".join(lines[start:end]).rstrip("\n"):
            yield replace(block, text=text, line=block.line and block.line + start), stamps.get(start)


def _days(written: list[str]) -> dict[str, str]:
    """Each day in ISO form. Messages come in order, which mostly tells the day from the month. Else it is the year."""
    days = list(dict.fromkeys(written))
    orders = [True] if any("." in day for day in days) else [True, False]
    readings = [[read_date(day, day_first=order) or "" for day in days] for order in orders]
    faults = [(reading.count(""), sum(a > b for a, b in pairwise(reading))) for reading in readings]
    best = [reading for reading, own in zip(readings, faults, strict=True) if own == min(faults)]
    return {day: own[0] if len(set(own)) == 1 else own[0][:4] for day, *own in zip(days, *best, strict=True)}

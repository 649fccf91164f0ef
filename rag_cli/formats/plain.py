"""Plain text: paragraphs, list items and underlined headings."""

import re
from collections.abc import Iterator
from itertools import groupby

from rag_cli.blocks import Block
from rag_cli.formats.source import Reading, Source
from rag_cli.text.visible import BOX, LIST_MARKER

_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_ITEM = re.compile(rf"{LIST_MARKER.pattern}|\s*+(?:\*++ )?(?:{BOX.pattern})")


def read(source: Source) -> Reading:
    return Reading([block for first, lines in paragraphs(source.text()) for block in _blocks(first, lines)])


def paragraphs(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines between blank ones, with the number of its first."""
    number = 1
    for filled, group in groupby(text.split("\n"), key=lambda line: bool(line.strip())):
        lines = list(group)
        if filled:
            yield number, lines
        number += len(lines)


def _blocks(first: int, lines: list[str]) -> Iterator[Block]:
    if len(lines) > 1 and len(lines[0]) <= 100 and _UNDERLINE.fullmatch(lines[1]):
        yield Block("\n".join(lines[:2]), "heading", 1 if lines[1][0] == "=" else 2, line=first)
        first, lines = first + 2, lines[2:]
    starts = [n for n, line in enumerate(lines) if n == 0 or _ITEM.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        kind = "item" if _ITEM.match(lines[start]) else "text"
        yield Block("\n".join(lines[start:end]), kind, line=first + start)  # type: ignore[arg-type]

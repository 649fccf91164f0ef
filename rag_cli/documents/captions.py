"""Finds the caption of a figure or a table, and the table's rows. "Figure 2 shows…" is a mention, and no caption."""

import re
from collections.abc import Sequence
from itertools import takewhile

from rag_cli.blocks import Block
from rag_cli.documents.references import ROMAN, Reference, unit_called
from rag_cli.text.visible import block_text

_LABEL = re.compile(
    r"\W{0,2}(?P<unit>[^\W\d]{3,9}\.?)\s?(?P<number>[A-Z]?\.?\d+(?:[-.]\d+)*[a-z]?|[IVX]+|[A-Z])"
    r"(?:(?P<alone>[.:]?\s*$)|(?P<sign>[.:](?!\d)|\s?[|–—]|\s-\s)|\s+(?=[A-ZÄÖÜ]))"
)
_LISTED = re.compile(r"(?:\. ?){4}|…\s*\d+$|\t\d+$")
"""The dots or the tab that lead to a page number, in a list of figures."""
_ROWS = ("header", "row")


def caption_of(blocks: Sequence[Block], reference: Reference) -> list[int]:
    """The positions of its blocks. "Figure 2b" may be a panel of Figure 2, and "Table 3-4" one table or two."""
    number, last = reference.value.partition("(")[0], reference.last
    if last and (found := _numbered(blocks, reference.unit, f"{number}-{last}")):
        return found
    if number.isdigit() and last.isdigit():
        return [at for n in range(int(number), int(last) + 1) for at in _numbered(blocks, reference.unit, str(n))]
    spellings = (number, *spellings_of(re.sub("[a-z]$", "", number)))
    return next(filter(None, (_numbered(blocks, reference.unit, own) for own in spellings)), [])


def spellings_of(number: str) -> list[str]:
    """Table 3 may be TABLE III."""
    return [number, *(ROMAN[int(number) - 1 : int(number)] if number.isdigit() else ())]


def _numbered(blocks: Sequence[Block], unit: str, number: str) -> list[int]:
    """Of several, the last that is plainly a label: a list of figures comes before them."""
    found = []
    for at, block in enumerate(blocks):
        label = _label(block) if number in block.text else None
        if label and (unit_called(label["unit"]), label["number"]) == (unit, number):
            is_alone = label["alone"] is not None  # Its title is then the next block.
            own = list(range(at, min(at + 1 + is_alone, len(blocks))))
            rows = _rows_beside(blocks, own) if unit == "table" else []
            found.append((bool(rows), is_alone or bool(label["sign"]), sorted({*own, *rows})))
    return max(found)[-1] if found else []


def _rows_beside(blocks: Sequence[Block], caption: Sequence[int]) -> list[int]:
    """Between two tables, a caption is of the one below, unless the document's first table has its own under it."""
    below, above = (
        list(takewhile(lambda at: blocks[at].kind in _ROWS, run))
        for run in (range(caption[-1] + 1, len(blocks)), range(caption[0] - 1, -1, -1))
    )
    if not (below and above):
        return below or above
    first = next(at for at in range(len(blocks)) if _is_table_caption(blocks, at))
    return above if first and blocks[first - 1].kind in _ROWS else below


def _is_table_caption(blocks: Sequence[Block], at: int) -> bool:
    label = any(block.kind in _ROWS for block in blocks[max(0, at - 1) : at + 3]) and _label(blocks[at])
    return bool(label and unit_called(label["unit"]) == "table")


def _label(block: Block) -> re.Match[str] | None:
    """A PDF's caption may have been read as a row of its table, with one cell."""
    if block.kind == "code" or sum(map(bool, block.cells)) > 1 or _LISTED.search(block.text):
        return None
    return _LABEL.match(block_text(block))

"""A document's own sentences in reading order, and how well each would stand alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rag_cli.blocks import QUOTED
from rag_cli.formats.chats import opens_message
from rag_cli.records import Evidence
from rag_cli.search.evidence import points_back, units_of
from rag_cli.search.find import Hit, passages
from rag_cli.search.question import Focus
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.store.store import View
from rag_cli.text.terms import is_unspaced, words
from rag_cli.text.visible import LIST_MARKER

MOST_CHUNKS = 3000
"""About 1,000 pages. Of a longer document, so many are read at even steps."""
OPENING_CHUNKS = 3
SHORTEST, LONGEST = 7, 60
"""The words in a sentence that can stand for its document."""
_ENDS = tuple(".!。！।")
_CLOSERS = "\"'”’)]*」 "


def read_document(view: View, document: Document, focus: Focus) -> list[Evidence]:
    """Its sentences, rows and pieces of code, as far as the focus holds them. Its properties, if it has no more."""
    ids = [id_ for id_, _ in view.catalog.bodies_of(document.id) if focus.blocks is None or id_ in focus.blocks]
    return _without_properties(read_chunks(view.catalog.chunks(evenly(ids, MOST_CHUNKS)), focus))


def read_chunks(chunks: Iterable[StoredChunk], focus: Focus, *, headings: bool = False) -> list[Evidence]:
    hits = [Hit(stored, 0.0) for stored in chunks]
    units = [
        unit
        for hit, passage in zip(hits, passages(hits), strict=True)
        for unit in units_of(replace(passage, score=None), hit.stored.text.partition("\n")[0], set(), headings=headings)
        if focus.holds(unit)
    ]
    return [unit for unit in units if unit.block.part != QUOTED] or units


def _without_properties(units: list[Evidence]) -> list[Evidence]:
    return [unit for unit in units if unit.block.markup != "property"] or units


def opening(view: View, document: Document) -> Evidence | None:
    """The first sentence that stands alone, or else whatever comes first."""
    ids = [id_ for id_, _ in view.catalog.bodies_of(document.id, OPENING_CHUNKS)]
    units = _without_properties(read_chunks(view.catalog.chunks(ids), Focus()))
    return first_line(max(units, key=lambda unit: min(soundness(unit), 0.7))) if units else None


def evenly(items: Sequence[int], most: int) -> Sequence[int]:
    """With the first and the last."""
    if len(items) <= most:
        return items
    return [items[n * (len(items) - 1) // max(1, most - 1)] for n in range(most)]


def length(text: str) -> int:
    """In words. Two characters of Chinese or Japanese count as one."""
    if text.isascii():
        return len(text.split())
    return len(text.split()) + sum(len(word) // 2 for word in words(text) if is_unspaced(word))


def soundness(unit: Evidence) -> float:
    """From 0 to 1: whether it is a whole statement that needs no other. It goes by form, and not by meaning."""
    size, text = length(unit.text), unit.text.rstrip(_CLOSERS)
    if unit.block.kind not in ("text", "item") or unit.block.markup == "json" or not text:
        return 0.0
    pieces = unit.text.lower().split()
    flaws = (
        (size < SHORTEST, 0.2),
        (size > LONGEST, 0.5),
        (not text.endswith(_ENDS), 0.4),
        (text[0].islower() or text[0] in "[(^", 0.4),
        (sum(piece.istitle() for piece in unit.text.split()) > len(pieces) / 2 + 1, 0.4),  # A title, or its authors.
        (points_back(text) and not unit.block.text.startswith(text[:20]), 0.7),
        (unit.block.kind == "item" or bool(unit.block.part or LIST_MARKER.match(text)), 0.6),
        (sum(map(str.isalpha, text)) < 0.65 * len(text), 0.4),  # A formula, a reference or a row of figures.
        (len(set(pieces)) < 0.7 * len(pieces), 0.6),  # Halting speech.
    )
    weight = 1.0
    for is_there, factor in flaws:
        weight *= factor if is_there else 1.0
    return weight


def first_line(unit: Evidence) -> Evidence:
    """Of a piece of code, the line that names what it defines, or else its first. Anything else stays whole."""
    if unit.block.kind != "code":
        return unit
    name = unit.block.part.replace(".", " ").rpartition(" ")[2]
    lines = [line.strip() for line in unit.text.split("\n") if any(map(str.isalnum, line))]
    return line_of(unit, next((line for line in lines if name in line), lines[0]))


def line_of(unit: Evidence, line: str) -> Evidence:
    start = unit.passage.chunk.body.find(line, unit.span[0])
    return replace(unit, text=line, span=(start, start + len(line))) if start >= 0 else unit


def spoken(unit: Evidence) -> str:
    """A sentence from the middle of a turn, with its speaker's name before it. A mail's sender is in the citation."""
    speaker = unit.block.speaker
    is_mail = unit.block.date and not any(opens_message(block.text) for block in unit.passage.chunk.blocks)
    is_turn = speaker and speaker in unit.passage.text and not is_mail and not opens_message(unit.text)
    return f"{speaker}: {unit.text}" if is_turn and speaker not in unit.text[: len(speaker) + 20] else unit.text

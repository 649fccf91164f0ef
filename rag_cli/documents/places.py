"""Finds a page, a numbered clause or a titled section, as the blocks that it is made of."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rag_cli.blocks import Block
from rag_cli.documents.naming import documents_called
from rag_cli.documents.references import PAGES, Reference
from rag_cli.store.rows import load_chunk
from rag_cli.store.store import View
from rag_cli.text.terms import content_terms, fold, terms
from rag_cli.text.visible import block_text

Blocks = dict[int, set[int]]
"""For each chunk's id, the positions of some of its blocks."""

MOST_CANDIDATES = 2000
MOST_DOCUMENTS = 50
TITLE_WORDS = 8
_LABEL = re.compile(
    r"(?:(?P<unit>[A-Za-z]{4,10}|§) ?)?(?P<number>\d{1,4}(?:\.\d{1,3})*|(?<= )(?:[IVX]+|[A-Z])|[A-Z](?:\.\d+)+)"
    r"(?P<end>$|[.:)](?!\d)| ?[-–—(]| (?=[A-Z“\"]))"
)
_LETTER = re.compile(r"\(?([a-z]{1,3}|\d{1,2})\)|([a-z])\. ")
_IN_LISTS = ("clause", "paragraph", "item", "rule")
"""These may be the items of a numbered list. A section or a chapter needs a heading."""
_ONLY_BY_NAME = ("appendix", "annex", "schedule", "part")


class _Placed(NamedTuple):
    chunk: int
    position: int
    block: Block
    label: re.Match[str] | None


def blocks_where(view: View, documents: Iterable[int], hint: str, holds: Callable[[Block], bool]) -> Blocks:
    """`hint` is a pattern that the stored form of every such chunk matches. It spares parsing the others."""
    found, pattern = Blocks(), re.compile(hint, re.IGNORECASE)
    for document in documents:
        for id_, body in view.catalog.bodies_of(document):
            if pattern.search(body) and (own := {n for n, b in enumerate(load_chunk(body).blocks) if holds(b)}):
                found[id_] = own
    return found


def numbered(view: View, reference: Reference, allowed: Collection[int] | None) -> Blocks:
    if reference.unit in PAGES:
        if not reference.value.isdigit():
            return {}
        first = int(reference.value)
        pages = range(first, max(first, int(reference.last.partition(".")[0] or 0)) + 1)
        documents = view.catalog.document_ids() if allowed is None else allowed
        if reference.unit == "slide":  # Or else slides that were saved as a PDF.
            documents = documents_called(view, "slides", allowed) or documents
        return blocks_where(view, documents, f'"page":(?:{"|".join(map(str, pages))})\\b', lambda b: b.page in pages)
    number = reference.value.partition("(")[0]
    chunks = view.catalog.chunks(_holding(view, terms(number)[:1], allowed))
    opens = re.compile(rf"(?m)(?:^|> )(?:\S+ ?)?{re.escape(number)}(?![\w,]|\.\d)")
    documents = list(dict.fromkeys(chunk.document.id for chunk in chunks if opens.search(chunk.text)))
    found: Blocks = defaultdict(set)
    for document in documents[:MOST_DOCUMENTS]:
        for placed in _clause(list(_placed(view, document)), reference):
            found[placed.chunk].add(placed.position)
    return dict(found)


def titled(view: View, title: str, allowed: Collection[int] | None) -> tuple[Blocks, str]:
    """The sections whose heading has those words and the fewest others, and that heading."""
    wanted = set(content_terms(title))
    chunks = {stored.id: stored.chunk for stored in view.catalog.chunks(_holding(view, wanted, allowed))}
    own = {heading: set(content_terms(heading)) for chunk in chunks.values() for heading in chunk.section}
    others = {  # "Leave" goes before "Leaving".
        heading: (sum(map(str.isalpha, held - wanted)), fold(title) not in fold(heading))
        for heading, held in own.items()
        if wanted <= held
    }
    best = [heading for heading, count in others.items() if count == min(others.values())]
    found = {id_: set(range(len(c.blocks))) for id_, c in chunks.items() if not set(best).isdisjoint(c.section)}
    return found, "".join(best[:1])


def _holding(view: View, wanted: Collection[str], allowed: Collection[int] | None) -> list[int]:
    scores = view.keywords.holding(wanted, allowed) if wanted else {}
    return sorted(scores, key=lambda id_: -scores[id_])[:MOST_CANDIDATES]


def _placed(view: View, document: int) -> Iterator[_Placed]:
    for id_, body in view.catalog.bodies_of(document):
        for position, block in enumerate(load_chunk(body).blocks):
            may_open = block.kind != "code" and re.search(r"\d|\b[A-Z]+\b", block.text[:40])
            yield _Placed(id_, position, block, _LABEL.match(block_text(block)) if may_open else None)


def _clause(blocks: Sequence[_Placed], reference: Reference) -> Sequence[_Placed]:
    number, *letters = re.findall(r"[^()]+", reference.value)
    start, end = _extent(blocks, reference.unit, number)
    if reference.last and end:
        end = max(end, _extent(blocks, reference.unit, reference.last)[1])
    found = blocks[start:end]
    for letter in letters[:1]:
        marks = [(at, m[1] or m[2]) for at, one in enumerate(found) if (m := _LETTER.match(block_text(one.block)))]
        if (first := next((at for at, mark in marks if mark == letter), None)) is not None:
            after = chr(ord(letter[-1]) + 1)
            found = found[first : next((at for at, mark in marks if at > first and mark == after), len(found))]
    return found


def _extent(blocks: Sequence[_Placed], unit: str, number: str) -> tuple[int, int]:
    """Of the likeliest block with that number, and of those the longest: a table of contents has the number too."""
    ranks = {at: rank for at, placed in enumerate(blocks) if (rank := _rank(placed, unit, number))}
    extents = [(at, _end(blocks, at)) for at, rank in ranks.items() if rank == max(ranks.values())]
    return max(extents, key=lambda pair: sum(len(one.block.text) for one in blocks[slice(*pair)]), default=(0, 0))


def _rank(placed: _Placed, unit: str, number: str) -> int:
    """How surely the block opens that place. 0 is not at all."""
    label, block = placed.label, placed.block
    if not label or label["number"] != number:
        return 0
    is_heading = block.kind == "heading"
    if label["unit"]:
        own = label["unit"].lower().replace("§", "section")
        return 4 + is_heading if own == unit else int({own, unit} <= {"clause", "section", "article"})
    if unit in _ONLY_BY_NAME or (block.kind == "row" and "." not in number):
        return 0
    is_title = block.kind == "text" and len(block.text.split()) <= TITLE_WORDS
    return 3 if is_heading else 2 if "." in number else int(unit in _IN_LISTS or is_title)


def _end(blocks: Sequence[_Placed], start: int) -> int:
    """A heading's section runs to the next of its rank, and a numbered paragraph to the next number not its own."""
    first = blocks[start]
    assert first.label
    for at in range(start + 1, len(blocks)):
        block, label = blocks[at].block, blocks[at].label
        is_own = label and label["number"].startswith(f"{first.label['number']}.")
        if block.kind == "heading" and not is_own and (not first.block.level or block.level <= first.block.level):
            return at
        if label and not first.block.level and label["unit"] == first.label["unit"] and _follows(label, first.label):
            return at
    return len(blocks)


def _follows(label: re.Match[str], first: re.Match[str]) -> bool:
    own, theirs = ([(len(part), part) for part in match["number"].split(".")] for match in (first, label))
    return theirs[: len(own)] > own

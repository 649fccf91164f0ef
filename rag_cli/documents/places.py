"""Finds a page, a numbered clause, a caption or a titled section, as the blocks that it is made of."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from string import ascii_lowercase
from typing import NamedTuple

from rag_cli.blocks import Block
from rag_cli.documents.captions import caption_of, spellings_of
from rag_cli.documents.naming import documents_called
from rag_cli.documents.references import CAPTIONED, PAGES, Reference, references_in, unit_called
from rag_cli.documents.wording import wording_of
from rag_cli.search.languages import language_asked
from rag_cli.search.question import Question
from rag_cli.store.keyword_files import name_of
from rag_cli.store.rows import Document, load_chunk
from rag_cli.store.store import View
from rag_cli.text.compounds import held_terms
from rag_cli.text.terms import content_terms, fold, is_function_word, terms, words
from rag_cli.text.visible import block_text

Blocks = dict[int, set[int]]
"""For each chunk's id, the positions of some of its blocks."""

MOST_CANDIDATES = 2000
MOST_DOCUMENTS = 50
TITLE_WORDS = 8
_LABEL = re.compile(
    r"(?:(?P<unit>[A-Za-z]{4,10}|§|A(?:rt|RT)\.?)\s?)?"
    r"(?P<number>\d{1,4}(?:\.\d{1,3})*(?(unit)(?: ?[a-z])?)|(?<= )(?:[IVX]+|[A-Z])|[A-Z](?:\.\d+)+)"
    r"(?!\s(?:Abs(?:atz|\.)?|Satz|Nr\.) ?\d|\s[A-Z]\w*[A-Z] [a-z])"  # As in a sentence that opens by citing one.
    r"(?P<end>$|[.:)](?!\d)| ?[-–—(\[]|\s+(?=[A-ZÄÖÜ“\"]))"
)
_LETTER = re.compile(r"\(?([a-z]{1,3}|\d{1,2}[a-z]?)\)|([a-z])\. ")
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
    number = re.sub(r"[a-z]?(?:\(.*)?$", "", reference.value, count=1)
    spellings = spellings_of(number) if reference.unit in CAPTIONED else [number]
    chunks = view.catalog.chunks(id_ for own in spellings for id_ in _holding(view, terms(own)[:1], allowed))
    label = r"\W*(?i:fig|abb|tab)\S*\s?" if reference.unit in CAPTIONED else r"(?:\S+\s?)?"
    opens = re.compile(rf"(?m)(?:^|> ){label}(?:{'|'.join(map(re.escape, spellings))})[a-z]?(?![\w,]|\.\d)")
    documents = list(dict.fromkeys(chunk.document.id for chunk in chunks if opens.search(chunk.text)))
    found: Blocks = defaultdict(set)
    for document in documents[:MOST_DOCUMENTS]:
        blocks = list(_placed(view, document))
        if reference.unit in CAPTIONED:
            own: Sequence[_Placed] = [blocks[at] for at in caption_of([one.block for one in blocks], reference)]
        else:
            own = _clause(blocks, reference)
        for placed in own:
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


def is_part(view: View, noun: str, documents: Collection[Document]) -> bool:
    """Whether "the presentation" is a section of the documents, and not what they are themselves."""
    wanted = set(content_terms(noun))
    if not wanted or any(wanted <= set(terms(f"{name_of(own)} {own.title}")) for own in documents):
        return False
    headed, _ = titled(view, noun, [document.id for document in documents])
    openings = (pair for document in documents if headed for pair in view.catalog.texts_of(document.id)[:1])
    return bool(headed) and not any(wanted <= set(terms(text)) for id_, text in openings if id_ not in headed)


def text_at(view: View, blocks: Mapping[int, Set[int]]) -> list[str]:
    """Of each chunk, those blocks."""
    return [
        " ".join(block_text(c.chunk.blocks[at]) for at in sorted(blocks[c.id])) for c in view.catalog.chunks(blocks)
    ]


def is_wanted_whole(view: View, question: Question) -> bool:
    """Whether a question that was kept to a place asks nothing of it, as "Was regelt § 4 BUrlG?" does not.

    That is so if it has one other telling word, which the place lacks. English wording says more, and has been read
    already. Only of a caption does that word stand for "say", as in "What does Figure 2 show?".
    """
    typed = question.typed or question.text
    places = [reference for reference in references_in(typed) if reference.kind == "place"]
    if not (places and question.typed):  # It was left as typed if it has no words but those that point.
        return bool(places)
    own = language_asked(view, typed) or next(iter(view.languages))
    rest = [word for word in words(question.text) if not (is_function_word(word) or is_function_word(word, own))]
    if len(rest) != 1:
        return not rest
    if own == "english":
        return places[0].unit in CAPTIONED and wording_of(typed.replace(rest[0], "say")).intent in ("gist", "about")
    text = " ".join(text_at(view, question.focus.blocks or {}))
    return not any(held_terms(terms(rest[0], language), text, language) for language in view.languages)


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
            later = (at for at, mark in marks if at > first and _is_next(mark, letter))
            found = found[first : next(later, len(found))]
    return found


def _is_next(mark: str, letter: str) -> bool:
    """(c) follows (b), and (2a) or (3) follows (2)."""
    if letter[0].isdigit():
        return mark[0].isdigit() and _order(mark) > _order(letter)
    return mark == chr(ord(letter[-1]) + 1)


def _extent(blocks: Sequence[_Placed], unit: str, number: str) -> tuple[int, int]:
    """Of the likeliest block with that number, and of those the longest: a table of contents has the number too."""
    ranks = {at: rank for at, placed in enumerate(blocks) if (rank := _rank(placed, unit, number))}
    extents = [(at, _end(blocks, at)) for at, rank in ranks.items() if rank == max(ranks.values())]
    return max(extents, key=lambda pair: sum(len(one.block.text) for one in blocks[slice(*pair)]), default=(0, 0))


def _rank(placed: _Placed, unit: str, number: str) -> int:
    """How surely the block opens that place. 0 is not at all."""
    label, block = placed.label, placed.block
    if not label or label["number"].replace(" ", "") != number:
        return 0
    is_heading = block.kind == "heading"
    if label["unit"]:
        own = unit_called(label["unit"])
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
    """After a table of contents the numbers start again."""
    own, theirs = (list(map(_order, match["number"].split("."))) for match in (first, label))
    return theirs[: len(own)] > own or bool(label["unit"] and label["number"] == "1" != first["number"])


def _order(number: str) -> tuple[int, str]:
    """7 comes before 7a, 7a before 8, and 9 before 10."""
    return len(number.rstrip(f"{ascii_lowercase} ")), number

"""What in the index is of a day or a period: documents, messages, a journal's entries, and lines that give a date."""

import re
from collections.abc import Collection, Iterable, Sequence

from rag_cli.blocks import Block
from rag_cli.documents.places import MOST_CANDIDATES, Blocks, blocks_where
from rag_cli.documents.references import Reference, falls_in
from rag_cli.formats.registry import format_of
from rag_cli.search.question import Focus
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.store.store import View
from rag_cli.text.dates import YEAR, date_of, dates_in, is_only_a_date
from rag_cli.text.periods import local_today
from rag_cli.text.terms import content_terms, terms

_ONE_MAIL = (".eml", ".msg")
_OPENING_CHUNKS = 3


def date_asked(text: str, references: Iterable[Reference]) -> Reference | None:
    """The question's one date. None if it has several, or asks about the time before or after it."""
    dates = [reference for reference in references if reference.kind == "date"]
    is_edge = dates and re.search(r"(?i)\b(?:since|before|after|until|till) $", text[: dates[0].span[0]])
    return dates[0] if len(dates) == 1 and not is_edge else None


def is_over(date: Reference) -> bool:
    """ "Yesterday" and "last month" are. "This month" may only mean "at present"."""
    last = date.value.rpartition("/")[2]
    return date.is_relative and last < local_today().isoformat()[: len(last)]


def is_record(document: Document) -> bool:
    """Daily notes and minutes that are named by their date alone tell of that time, and of no other."""
    return document.properties.date_source != "file" and is_only_a_date(document.path.stem)


def is_dated(document: Document, period: str) -> bool:
    own = document.properties
    return own.date_source != "file" and falls_in(own.date, period)


def latest_of(period: str, documents: Iterable[Document]) -> str:
    """Over years of daily notes, "April" is the last April that has any."""
    days = (own.properties.date for own in documents if period[0] == "?" and is_record(own) and is_dated(own, period))
    return max((day for day in days if day <= local_today().isoformat()), default=period)[: len(period)]


def has_date(text: str, period: str) -> bool:
    """Whether the text gives a date in the period."""
    return any(falls_in(day.iso, period) for _, days in dates_in(text, casual=True) for day in days)


def focus_on(view: View, documents: Sequence[Document], period: str, *, entries: bool, lines: bool) -> Focus:
    """The documents and messages of that time. With `entries`, the sections that are headed by such a date too.

    With `lines`, also whatever gives one. That needs the period's year.
    """
    boxes = [document.id for document in documents if _has_messages(view, document)]
    hint = '"date":"' + ("" if "/" in period else period.replace("?", "."))
    parts = blocks_where(view, boxes, hint, lambda block: falls_in(block.date, period))
    journals = [d for d in documents if entries and d.chunks > 1 and _is_text(d) and not date_of(d.path.stem)]
    headed = view.catalog.chunks(id_ for journal in journals for id_ in _entries(view, journal, period))
    parts |= {stored.id: set(range(len(stored.chunk.blocks))) for stored in headed}
    whole = {d.id for d in documents if is_dated(d, period)}.difference(boxes, (c.document.id for c in headed))
    if lines:
        parts = _lines(view, {document.id for document in documents} - whole, period) | parts
    if not (parts or boxes):
        return Focus(whole)
    parts |= blocks_where(view, whole, "", lambda _: True)
    return Focus({stored.document.id for stored in view.catalog.chunks(parts)}, parts)


def _is_text(document: Document) -> bool:
    return format_of(document.path.name).name in ("markdown", "plain")


def _has_messages(view: View, document: Document) -> bool:
    """Whether it is a mailbox or a chat, in which each message has its own day. Their senders are authors."""
    if '"authors"' not in document.stated or document.path.suffix.lower() in _ONE_MAIL:
        return False
    return any('"date":"' in body for _, body in view.catalog.bodies_of(document.id, _OPENING_CHUNKS))


def _entries(view: View, journal: Document, period: str) -> Iterable[int]:
    for id_, text in view.catalog.texts_of(journal.id):
        headings = text.partition("\n")[0]
        days = [date_of(heading) for heading in headings.split(" > ")] if re.search(YEAR, headings) else []
        if falls_in(next(filter(None, reversed(days)), ""), period):
            yield id_


def _lines(view: View, documents: Collection[int], period: str) -> Blocks:
    years = dict.fromkeys(re.findall(YEAR, period) if documents else ())
    ids = [id_ for year in years for id_ in sorted(view.keywords.holding([year], documents))[-MOST_CANDIDATES:]]
    found = {
        stored.id: {n for n, block in enumerate(stored.chunk.blocks) if has_date(block.text, period)}
        for stored in view.catalog.chunks(ids)
        if has_date(stored.text, period)
    }
    return {id_: own for id_, own in found.items() if own}


def names_dated_property(question: str, chunks: Iterable[StoredChunk]) -> bool:
    """In "which books did I finish last month", the date is that of the property Finished, and not of a note."""
    asked = set(content_terms(question))

    def is_named(block: Block, document: Document) -> bool:
        label, _, value = block.text.partition(": ")
        return not asked.isdisjoint(terms(f"{label} {document.path.parent.name}")) and bool(date_of(value[:30]))

    own = (stored for stored in chunks if '"markup":"property"' in stored.body and not is_record(stored.document))
    return any(is_named(b, stored.document) for stored in own for b in stored.chunk.blocks if b.markup == "property")

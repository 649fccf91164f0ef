"""Open tasks: the items of a list that have an empty box, or the `[/]` of one that is begun."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_cli.blocks import Block
from rag_cli.documents.dated import has_date, is_dated
from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.search.find import Hit, passages
from rag_cli.search.question import Focus
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.dates import dates_in
from rag_cli.text.periods import local_today
from rag_cli.text.terms import content_terms, terms
from rag_cli.text.visible import LIST_MARKER

OVERDUE = "overdue"
"""Stands for a period: a task is of it if every date that it gives has passed."""
_BOXES = ("[ ]", "[/]", "☐")
_OPEN = re.compile(rf"[\s>]*(?:{LIST_MARKER.pattern})?(?:{'|'.join(map(re.escape, _BOXES))})")
_STATE = re.compile(r"^.{0,12}?Not (?:done|ticked): ")


class Task(NamedTuple):
    document: Document
    unit: Evidence
    above: str
    """Its headings, and the items that it is nested in."""

    def is_of(self, period: str) -> bool:
        """By its note's date, its heading's, or a date in it, such as the day that it is due."""
        if period == OVERDUE:
            days = [day.iso for _, own in dates_in(self.unit.text) for day in own if day.year]
            return bool(days) and all(day < local_today().isoformat()[: len(day)] for day in days)
        return is_dated(self.document, period) or has_date(f"{self.above} {self.unit.text}", period)

    def is_about(self, subject: str) -> bool:
        own, language = self.document, self.document.language
        place = own.path.relative_to(own.root) if own.path.is_relative_to(own.root) else own.path.name
        # A tag on one line of a daily note says nothing of the other lines, so the note's tags are not among these.
        said = " ".join([self.unit.text, self.above, str(place), *own.properties.aliases])
        return set(content_terms(subject, language)) <= set(terms(said, language))


def open_tasks(view: View, documents: Iterable[Document], focus: Focus) -> list[Task]:
    """The newest note's first, and in a note in reading order."""
    ids = [document.id for document in documents if not is_spreadsheet(document.path)]
    chunks = {stored.id: stored for box in _BOXES for stored in view.catalog.chunks_with(box, ids)}
    hits, found = [Hit(chunks[id_], 0.0) for id_ in sorted(chunks)], list[Task]()
    for hit, passage in zip(hits, passages(hits), strict=True):
        units = units_of(replace(passage, score=None), "", set(), whole_steps=True)
        for unit in (unit for unit in units if unit.block.kind == "item" and _OPEN.match(unit.block.text)):
            if focus.holds(unit) and (state := _STATE.match(unit.text)):  # A form's "[ ] Yes [x] No" is no task.
                above = [hit.stored.text.partition("\n")[0], *_parents(unit.block, passage.chunk.blocks)]
                is_choice = "icked: " in unit.text[state.end() :]
                task = Task(hit.stored.document, replace(unit, text=unit.text[state.end() :]), " ".join(above))
                found += [] if is_choice else [task]
    found.sort(key=lambda task: task.document.path)
    return sorted(found, key=lambda task: task.document.properties.date, reverse=True)


def _parents(item: Block, blocks: Sequence[Block]) -> Iterator[str]:
    depth = _indent(item)
    for block in reversed(blocks[: blocks.index(item)]):
        if block.kind == "item" and _indent(block) < depth:
            depth = _indent(block)
            yield block.text


def _indent(block: Block) -> int:
    text = block.text.expandtabs(4)
    return len(text) - len(text.lstrip())

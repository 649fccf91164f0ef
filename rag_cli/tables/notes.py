"""Notes as a table: a row a note, and a column a property.

A question says which notes it means by their folder, tag or type, as in "which books…", or else by a property.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from rag_cli import blocks
from rag_cli.formats.registry import format_of
from rag_cli.records import Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document
from rag_cli.tables.columns import typed_column
from rag_cli.tables.grids import Row
from rag_cli.tables.parts import distinct
from rag_cli.tables.table import Table, listing, sql_name
from rag_cli.tables.words import words_of
from rag_cli.text.terms import fold

COLUMNS = 30
"""Of more properties, those that the question names and the commonest are kept."""
SHORT = 80
"""A longer value is a description, whose words are no sign that a table is meant."""
_NAMES, _TAGS = ("Title", "Aliases", "Alias"), ("Tags", "Tag")
_KINDS = ("Type", "Kind", "Category", "Categories")
"""The properties that say what a note is."""


class _Note(NamedTuple):
    document: Document
    values: dict[str, str]
    """By their labels, with only the first letter a capital."""
    place: tuple[int, int]
    """The chunk and the block where its properties begin."""


def with_rows(catalog: Catalog, passages: Sequence[Passage], question: str) -> list[Passage]:
    """The passages, and before each that has properties which the question may be about, those as a table's row.

    It must name a property, or else the notes' kind and nothing but values. "Who lent me the book by Mantel" is for the
    text.
    """
    values = {passage: own for passage in passages if (own := _values(passage.chunk.blocks))}
    kinds = {p: _kinds(document, own) for p, own in values.items() if (document := catalog.document(p.path))}
    said = [value for own in values.values() for label, value in own.items() if label not in _NAMES]
    known = _stems(" ".join([*(value for value in said if len(value) < SHORT), *chain(*kinds.values())]))
    asked, is_all_known = _stems(question), _stems(question.partition(" ")[2]) <= known  # It may open with "list".
    found: list[Passage] = []
    for passage in passages:
        names = [*values[passage], *(kinds[passage] if is_all_known else ())] if passage in kinds else []
        if any(frozenset() < _stems(name) <= asked for name in names):
            cells = (passage.path.stem, *values[passage].values())
            table = blocks.Table((" ".join(kinds[passage]), *values[passage]))
            row = blocks.Block(" | ".join(cells), "row", markup="property", cells=cells, table=table)
            found.append(replace(passage, chunk=blocks.Chunk((row,))))
        found.append(passage)
    return found


def table_of_notes(catalog: Catalog, found: Sequence[Passage], allowed: set[int] | None, question: str) -> Table | None:
    """`found` are from `with_rows`. The broadest kind that is named gives the rows: "sci-fi books" are books."""
    documents = [own for own in catalog.documents(allowed) if format_of(own.path.name).name == "markdown"]
    notes, asked, paths = _notes(catalog, documents), _stems(question), {passage.path for passage in found}
    kinds = {note.document: {_stems(kind): kind for kind in _kinds(note.document, note.values)} for note in notes}
    sizes = Counter(stems for own in kinds.values() for stems in own)
    near = [note for note in notes if note.document.path in paths]
    named = {stems: kind for note in near for stems, kind in kinds[note.document].items() if stems and stems <= asked}
    labels = {label for note in near for label in note.values if frozenset() < _stems(label) <= asked}
    if kind := max(named, key=sizes.__getitem__, default=None):
        rows, bare = [note for note in notes if kind in kinds[note.document]], set(documents).difference(kinds)
        table = _table(rows, named[kind], asked)
        if left := sorted(own.path.name for own in bare if kind in map(_stems, _kinds(own, {}))):
            table.notes.append(f"Left out, for having no properties: {listing(left)}.")
        return table
    rows = [note for note in notes if not labels.isdisjoint(note.values)]
    return _table(rows, "", asked) if rows[1:] else None


def _notes(catalog: Catalog, documents: Iterable[Document]) -> list[_Note]:
    notes: dict[Document, _Note] = {}
    for stored in catalog.chunks_with('"markup":"property"', (document.id for document in documents)):
        own = notes.setdefault(stored.document, _Note(stored.document, {}, (stored.id, 0)))
        own.values.update(_values(stored.chunk.blocks))
    return sorted(notes.values(), key=lambda note: note.document.path)


def _values(own: Iterable[blocks.Block]) -> dict[str, str]:
    pairs = (block.text.partition(": ") for block in own if block.markup == "property" and block.kind == "row")
    return {label.capitalize(): value for label, _, value in pairs}


def _folders(document: Document) -> list[str]:
    """From the added folder down. "03 Books" is "Books"."""
    top = document.root.parent
    names = document.path.parent.relative_to(top).parts if document.path.is_relative_to(top) else ()
    return [re.sub(r"^\d\d?[._ -]+", "", name) for name in names]


def _kinds(document: Document, values: dict[str, str]) -> list[str]:
    """The added folder is among them, unless it is called what any note is."""
    stated = (own for label, value in values.items() if label in _KINDS for own in value.split(", "))
    tags = (part for tag in document.properties.tags for part in tag.split("/"))
    return [
        kind
        for kind in dict.fromkeys([*_folders(document), *stated, *tags])
        if fold(kind) not in ("", "note", "notes") and not kind.isdigit()
    ]


def _stems(text: str) -> frozenset[str]:
    return frozenset(word.stem for word in words_of(text) if word.is_content)


def _table(notes: Sequence[_Note], kind: str, asked: frozenset[str]) -> Table:
    counts = Counter(label for note in notes for label in note.values)
    kept = set(sorted(counts, key=lambda label: (not _stems(label) & asked, -counts[label]))[:COLUMNS])
    columns = [
        (kind.capitalize() or "Name", [note.document.path.stem for note in notes]),
        *_columns(notes, [label for label in counts if label in kept], _stems(kind)),
    ]
    names = distinct(name for name, _ in columns)
    typed = [typed_column(name, cells, ".") for name, (_, cells) in zip(names, columns, strict=True)]
    table = Table(
        sqlite3.connect(":memory:"),
        sql_name(kind or "notes"),
        source=f"the properties of “{kind}” notes" if kind else "the notes’ properties",
        title=f"{kind} notes",
        columns=[own.column for own in typed],
        size=len(notes),
    )
    rows = zip(*(cells for _, cells in columns), strict=True)
    table.fill(typed, (Row(cells, *note.place) for cells, note in zip(rows, notes, strict=True)))
    return table


def _columns(notes: Sequence[_Note], labels: Iterable[str], kind: frozenset[str]) -> Iterator[tuple[str, list[str]]]:
    """The kind has chosen the rows, and leaves the cells. "Books" would else be taken for only those in that folder."""

    def others(kinds: Iterable[str]) -> str:
        return ", ".join(own for own in kinds if not kind or _stems(own) != kind)

    for label in labels:
        cells = [note.values.get(label, "") for note in notes]
        if label in (*_KINDS, *_TAGS):
            cells = [others(re.split(r"[,/] ?| (?=#)", cell)) for cell in cells]
        if any(cells):
            yield label, cells
    if len(set(folders := [others(_folders(note.document)[1:]) for note in notes])) > 1:
        yield "Folder", folders

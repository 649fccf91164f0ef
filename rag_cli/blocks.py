"""A document as it is read and stored: blocks of text with their places, and the chunks that they make."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

Kind = Literal["text", "heading", "item", "code", "header", "row", "reference"]
"""A reference is an entry in a list of cited works. It can be searched, and is no evidence."""
Markup = Literal["", "markdown", "json", "hidden", "property"]
"""How a block's text is written. A hidden one is source that a reader does not see, such as a comment.

A property is a row without a table: one field of front matter, as "Label: value".
"""
DateSource = Literal["", "properties", "name", "text", "file"]
QUOTED = "Quoted earlier mail"
"""The `part` of what a message repeats from those before it."""
HIDDEN_SHEET = "Hidden sheet"


@dataclass(frozen=True, slots=True)
class Properties:
    """What a document says about itself. Whatever it does not say is empty."""

    title: str = ""
    date: str = ""
    """In ISO form, as exact as it is known: "2024-03-05", "2024-03" or "2024"."""
    date_source: DateSource = ""
    """Front matter, a mail header or the like; the file's name; the opening text; or the file's own time."""
    authors: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    doi: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """A work as a BibTeX file describes it."""

    key: str = ""
    kind: str = ""
    title: str = ""
    authors: tuple[str, ...] = ()
    date: str = ""
    doi: str = ""
    files: tuple[str, ...] = ()
    """The paths of its attachments, with forward slashes."""
    fields: tuple[tuple[str, str], ...] = ()
    """The names and values that a citation is made from, in LaTeX."""


@dataclass(frozen=True, slots=True)
class Table:
    """What a row needs in order to be understood away from its table."""

    columns: tuple[str, ...] = ()
    """A name a column, header levels joined ("Pawn Handgun"); empty where there is no header."""
    caption: str = ""
    """The title and unit line. The chunker fills it from the text above when it is empty."""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, list item, piece of code, table header or table row, with its place.

    Where `line` is set, `text` is the file's own text from that line on, so it can be quoted. Only a property is not.
    """

    text: str
    kind: Kind = "text"
    level: int = 0
    """The depth of a heading, from 1."""
    page: int | None = None
    line: int | None = None
    row: int | None = None
    """The row's number in a spreadsheet."""
    part: str = ""
    """A place that is no heading: "cell 4", "Footnotes", "Speaker notes". It ends the section path."""
    markup: Markup = ""
    cells: tuple[str, ...] = ()
    """A row's cells as a reader sees them, in step with `table.columns`."""
    exact: tuple[str, ...] = ()
    """In step with `cells`, what to compute with where that is not what they show: "1.4" for a rounded "1", and a
    dash for a merged amount's further rows. Empty for every other cell, and wholly if there is none."""
    table: Table | None = None
    speaker: str = ""
    """Who said or wrote it, in a file of several voices: a transcript, a mailbox, or comments."""
    date: str = ""
    """The ISO day on which it was sent, in a file of several messages."""
    entry: Entry | None = None
    links: tuple[str, ...] = ()
    """The notes and files that it links to, as they are written but without a heading: "Dune", "../plan.md"."""

    @property
    def last_line(self) -> int | None:
        return None if self.line is None else self.line + self.text.count("\n")

    def as_text(self, text: str, kind: Kind = "text") -> "Block":
        """In the same place, and with nothing left of a row."""
        return replace(self, text=text, kind=kind, cells=(), exact=(), table=None)


@dataclass(frozen=True, slots=True)
class Chunk:
    """Neighbouring blocks of one section and one page: the unit that is embedded and searched."""

    blocks: tuple[Block, ...]
    section: tuple[str, ...] = ()

    @property
    def page(self) -> int | None:
        return self.blocks[0].page

    @property
    def lines(self) -> tuple[int, int] | None:
        first, last = self.blocks[0].line, self.blocks[-1].last_line
        return None if first is None or last is None else (first, last)

    @property
    def rows(self) -> tuple[int, int] | None:
        rows = [block.row for block in self.blocks if block.row is not None]
        return (rows[0], rows[-1]) if rows else None

    @property
    def table_header(self) -> str:
        """The caption and header of a table that began in an earlier chunk."""
        first = self.blocks[0]
        if first.table is None:
            return ""
        columns = " | ".join(first.table.columns) if first.kind == "row" else ""
        return "\n".join(filter(None, [first.table.caption, columns]))

    @property
    def body(self) -> str:
        """The blocks as one text, with the file's own line breaks where it has lines."""
        return "".join(gap + block.text for gap, block in zip(self.gaps, self.blocks, strict=True))

    @property
    def gaps(self) -> list[str]:
        """What comes before each block in `body`."""
        return ["", *(_gap(before, block) for before, block in pairwise(self.blocks))]

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.table_header, self.body]))


def _gap(before: Block, block: Block) -> str:
    if before.last_line is not None and block.line is not None:
        return "\n" * (block.line - before.last_line)
    return "\n\n" if {"text", "reference"} & {before.kind, block.kind} else "\n"

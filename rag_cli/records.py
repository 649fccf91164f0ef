"""The frozen records that the stages exchange: block, chunk, passage, evidence, answer."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

Kind = Literal["text", "heading", "item", "code", "header", "row"]
Markup = Literal["", "markdown", "json"]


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

    Where `line` is set, `text` is the file's own text from that line on, so it can be quoted.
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
    table: Table | None = None

    @property
    def last_line(self) -> int | None:
        return None if self.line is None else self.line + self.text.count("\n")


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
    def lead(self) -> str:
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
        return "\n".join(filter(None, [self.lead, self.body]))


def _gap(before: Block, block: Block) -> str:
    if before.last_line is not None and block.line is not None:
        return "\n" * (block.line - before.last_line)
    return "\n\n" if "text" in (before.kind, block.kind) else "\n"


@dataclass(frozen=True, slots=True)
class Passage:
    """A chunk of a known file, as search returns it."""

    path: Path
    chunk: Chunk = field(repr=False)
    score: float | None = None
    stale: bool = False

    @property
    def text(self) -> str:
        return self.chunk.text


@dataclass(frozen=True, slots=True)
class Results:
    query: str
    hits: tuple[Passage, ...]
    pending: int
    """Chunks that await a vector, and so can be found by keyword only."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """A stretch of a passage that is put before the model: a sentence, a row, a step."""

    passage: Passage
    block: Block
    span: tuple[int, int]
    """Where it lies in the chunk's `body`."""
    text: str
    """As the model reads it. A row's cells come with their column names."""
    source: str = ""
    """What the model is told of the document and the section."""
    lead: str = ""
    """The words that govern it: a list's lead-in, or a table's caption and unit line."""
    score: float = 0.0

    @property
    def in_context(self) -> str:
        """With its title and lead-in."""
        own = f"{self.lead} {self.text}".strip()
        return f"{self.source}: {own}" if self.source else own


@dataclass(frozen=True, slots=True)
class Citation:
    n: int
    passage: Passage
    quote: str
    lines: tuple[int, int] | None
    """The lines of the quote itself."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence of the answer, and what the check found."""

    text: str
    citations: tuple[int, ...]
    supported: bool
    note: str | None = None
    """Why it is unsupported, or the working of a figure that was recomputed."""
    gap: str = ""
    """The white space that comes before it in the answer."""


@dataclass(frozen=True, slots=True)
class Token:
    """A piece of what the model wrote."""

    text: str
    logprob: float = 0.0
    posterior: tuple[float, ...] = ()
    """How far each of the answer's `passages` accounts for it. That explains, but it does not prove."""
    source: Literal["rag", "llm"] | None = None
    """Which of Tok-RAG's two streams chose it."""


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    claims: tuple[Claim, ...] = ()
    citations: tuple[Citation, ...] = ()
    reason: str | None = None
    """Why the question was declined."""
    notes: tuple[str, ...] = ()
    """What the reader must know beside the answer, such as that it rests on part of a table."""
    nearest: tuple[Passage, ...] = ()
    """What the search found, best first."""
    score: float | None = None
    """The best evidence's score, which the threshold for declining applies to."""
    pending: int = 0
    model: str | None = None
    decode: str = "standard"
    prompt_tokens: int = 0
    answer_tokens: int = 0
    seconds: float = 0.0
    passages: tuple[Passage, ...] = ()
    """What the model read. Filled, like `tokens`, only when an explanation was asked for."""
    tokens: tuple[Token, ...] = ()

    @property
    def declined(self) -> bool:
        return self.reason is not None

    @property
    def text(self) -> str | None:
        return None if self.declined else "".join(claim.gap + claim.text for claim in self.claims).strip()

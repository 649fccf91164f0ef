"""The frozen records that the stages exchange, from a passage to an answer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rag_cli.blocks import Block, Chunk

Outcome = Literal["answered", "unsure", "absent"]
Verdict = Literal["supported", "contradicted", "not_found"]
Progress = Callable[[str, int, int], None]
"""Called with the stage, such as "reading" or "embedding", the work done and its total."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A chunk of a known file, as search returns it."""

    path: Path
    chunk: Chunk = field(repr=False)
    score: float | None = None
    stale: bool = False
    id: int | None = field(default=None, repr=False, compare=False)
    """The chunk's number in the index. Its neighbours in the file have the next numbers."""
    collection: str | None = field(default=None, compare=False)
    """The name of the collection that it was found in. A project's index has none."""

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
    lead_in: str = ""
    """The words that govern it: a list's lead-in, or a table's caption and unit line."""
    score: float = 0.0

    @property
    def quoted(self) -> str:
        """As a prompt or an answer gives it, with code between fences."""
        return f"```\n{self.text}\n```" if self.block.kind == "code" else self.text

    @property
    def in_context(self) -> str:
        """With its title and lead-in."""
        own = f"{self.lead_in} {self.text}".strip()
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
    verdict: Verdict
    note: str | None = None
    """The reason for the verdict, or the working of a figure that was recomputed."""
    gap: str = ""
    """What comes before it in the text and claims nothing: white space, or a lead-in such as "The steps are:"."""

    @property
    def supported(self) -> bool:
        return self.verdict == "supported"


OnClaim = Callable[[Claim], None]


@dataclass(frozen=True, slots=True)
class Verification:
    """A text, checked sentence by sentence."""

    claims: tuple[Claim, ...]
    citations: tuple[Citation, ...]

    @property
    def supported(self) -> bool:
        """A text that claims nothing is not supported."""
        return bool(self.claims) and all(claim.supported for claim in self.claims)


@dataclass(frozen=True, slots=True)
class Computation:
    """How an answer was worked out from a table."""

    working: str
    sql: str
    rows: int


@dataclass(frozen=True, slots=True)
class TableReading:
    """One way to read a question over a table, and what it comes to."""

    working: str
    sql: str
    value: str


@dataclass(frozen=True, slots=True)
class ColumnOutline:
    name: str
    type: str
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TableOutline:
    """How a table was understood."""

    name: str
    rows: int
    columns: tuple[ColumnOutline, ...]
    left_out: tuple[str, ...]
    """The rows that sum up others."""
    notes: tuple[str, ...]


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
    pending: int = 0
    model: str | None = None
    decode: str = "standard"
    prompt_tokens: int = 0
    answer_tokens: int = 0
    seconds: float = 0.0
    passages: tuple[Passage, ...] = ()
    """What the model read. Filled, like `tokens`, only when an explanation was asked for."""
    tokens: tuple[Token, ...] = ()
    closest: Citation | None = None
    """Where the outcome is unsure: the passage that comes nearest, if any does. It is not claimed to answer."""
    confidence: float | None = None
    """From 0 to 1, how sure it is that the evidence answers, which the setting `cutoff` applies to."""
    profile: str | None = None
    computed: Computation | None = None
    readings: tuple[TableReading, ...] = ()
    """For a question over a table, those that were considered, best first."""
    path: Path | None = None
    """The document that it is a summary of."""
    follows: str | None = None
    """In a chat, the question that this one was taken to follow on from. None where it stood alone."""
    restated: tuple[str, ...] = ()
    """The questions that were searched for, where they differ from what was typed."""
    outcome: Outcome = "answered"

    @property
    def next_closest(self) -> tuple[Passage, ...]:
        """Up to two more of the `nearest` passages, which are shown after the `closest`."""
        if not self.closest:
            return ()
        return tuple(passage for passage in self.nearest if passage.text != self.closest.passage.text)[:2]

    def noting(self, *notes: str) -> "Answer":
        """With remarks on how the question was taken, which matter above all where nothing was found."""
        if self.reason:
            return replace(self, reason=" ".join([self.reason, *notes]))
        return replace(self, notes=(*notes, *self.notes))

    @property
    def declined(self) -> bool:
        return self.outcome != "answered"

    @property
    def text(self) -> str | None:
        return None if self.declined else "".join(claim.gap + claim.text for claim in self.claims).strip()


@dataclass(frozen=True, slots=True)
class Cell:
    """What one document says to one question. Both are None where it does not say."""

    value: str | None = None
    citation: Citation | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """A document's cells, by the names of their fields."""

    path: Path
    fields: dict[str, Cell]

"""A question as it was typed, with the names and years that it mentions."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Literal

from rag_cli.errors import RagError
from rag_cli.records import Evidence
from rag_cli.text.dates import years_in
from rag_cli.text.names import names_in
from rag_cli.text.visible import clean

MAX_CHARACTERS = 4000
Age = Literal["newest", "previous", "oldest"]


@dataclass(frozen=True)
class Focus:
    """The part of the index that a question points to, such as a file, a clause or a speaker's words."""

    documents: Set[int] | None = None
    blocks: Mapping[int, Set[int]] | None = None
    """Where less than whole documents is meant: for each chunk's id, the positions of its blocks."""
    labels: tuple[str, ...] = ()
    """In words, as "page 12" or "what Dana said"."""
    speaker: str = ""

    def among(self, allowed: set[int] | None) -> set[int] | None:
        """The documents that the filters allow too. None is all."""
        if self.documents is None:
            return allowed
        return set(self.documents) if allowed is None else allowed & self.documents

    def holds(self, unit: Evidence) -> bool:
        if self.blocks is None:
            return True
        blocks = unit.passage.chunk.blocks
        return any(blocks[at] is unit.block for at in self.blocks.get(unit.passage.id or 0, ()))


@dataclass(frozen=True)
class Question:
    text: str
    names: tuple[str, ...]
    years: tuple[int, ...]
    focus: Focus = field(default_factory=Focus)
    typed: str = ""
    """The user's own words, where `text` may have others."""
    subject: str = ""
    """Of a follow-up, the last question that stood alone."""
    earlier: str = ""
    """Of a follow-up, the questions without which it cannot be understood."""
    said: str = ""
    """Of a follow-up, the answer before it."""
    synonyms: tuple[str, ...] = ()
    """The other forms of its acronyms, which are searched for too."""
    age: Age | None = None
    """Which of several versions it asks for."""
    sides: tuple[str, ...] = ()
    """What a comparison is of."""

    @property
    def in_context(self) -> str:
        return f"{self.earlier} {self.text}".lstrip()

    def reworded(self, text: str) -> "Question":
        if text == self.text:
            return self
        names, years = tuple(names_in(text)), tuple(years_in(text))
        return replace(self, text=text, names=names, years=years, typed=self.typed or self.text)


def parse(text: str) -> Question:
    if len(text) > MAX_CHARACTERS:
        raise RagError(
            f"The question has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "To ask about a long text, pass it with --from."
        )
    text = " ".join(clean(text).split())
    if not text:
        raise RagError("The question is empty.")
    return Question(text, tuple(names_in(text)), tuple(years_in(text)))

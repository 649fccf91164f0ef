"""What each way of answering is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rag_cli.answer.profiles import Profile, profile_of
from rag_cli.answer.write import Draft
from rag_cli.models.loader import Models
from rag_cli.records import Claim, Computation, Evidence, Passage, Progress, TableReading, Token
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.verify.cite import Citations

CUTOFF = 0.5
Explanation = tuple[tuple[Passage, ...], tuple[Token, ...]]


@dataclass(frozen=True)
class Context:
    view: View
    models: Models
    options: AskOptions
    progress: Progress = lambda _stage, _done, _total: None
    cutoff: float = CUTOFF
    """Unless the user has set one."""

    @property
    def profile(self) -> Profile:
        """It waits for the generator to load, so ask for it after the search."""
        return profile_of(self.models)

    def with_options(self, **changes: Any) -> "Context":
        return replace(self, options=replace(self.options, **changes))

    def reaches_cutoff(self, probability: float | None) -> bool:
        cutoff = self.models.settings.cutoff
        return probability is None or probability >= (self.cutoff if cutoff is None else cutoff)


@dataclass(frozen=True)
class Candidate:
    claims: Iterable[Claim] = ()
    """They may be written as they are read, and add to `citations`, `notes` and `drafts` on the way."""
    citations: Citations = field(default_factory=Citations)
    evidence: Sequence[Evidence] = ()
    """What it rests on, or what comes closest. A candidate in doubt has none where nothing is on the subject."""
    probability: float | None = None
    """That the evidence answers the question. None where no model was needed or able to judge."""
    doubt: str | None = None
    """Why it should not be given, whatever its probability."""
    notes: list[str] = field(default_factory=list)
    computed: Computation | None = None
    readings: tuple[TableReading, ...] = ()
    drafts: list[Draft] = field(default_factory=list)
    explain: Callable[[str], Explanation] | None = None
    """Given the answer's text."""

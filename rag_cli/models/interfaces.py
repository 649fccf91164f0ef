"""What the other stages need of an embedder, a reranker and a generator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Ruler:
    """An embedder's tokenizer file, and how many tokens of a document it reads."""

    tokenizer: Path
    limit: int


class Embedder(Protocol):
    @property
    def multilingual(self) -> bool: ...

    def embed(self, texts: Sequence[str], *, query: bool = False) -> "Floats":
        """A unit vector for each text."""

    def close(self) -> None: ...


class Reranker(Protocol):
    @property
    def multilingual(self) -> bool: ...

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text: how likely it is to answer the query."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Prompt:
    """A conversation. Only its last message holds the user's text; the rest may be kept on disk."""

    messages: tuple[Message, ...]
    opening: str = ""
    """Words that the reply is made to start with. They are not streamed back."""


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    favour: str = ""
    """Text whose tokens get `bonus` added to their logits."""
    bonus: float = 0.0


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float = 0.0


class Generator(Protocol):
    @property
    def window(self) -> int: ...

    def count(self, prompt: Prompt) -> int:
        """The prompt's length in this model's own tokens."""

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]: ...

    def close(self) -> None: ...

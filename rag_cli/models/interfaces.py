"""What the other stages need of an embedder, a reranker, a reader, a checker and a generator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from rag_cli.records import Token

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class TokenLimit:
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


class Extract(NamedTuple):
    words: str
    """The reader's answer, as near to the text's own words as its vocabulary allows."""
    odds: float
    """The log-odds of an answer against "unanswerable"."""


class Entailment(NamedTuple):
    """Probabilities. What is left of 1 is "the text does not tell"."""

    yes: float
    no: float


class Continuity(NamedTuple):
    """Signs of whether a turn of a conversation leans on the one before."""

    surprise: float
    """How unlikely it is to come next, in nats. A turn that brings its own subject is."""
    same: float
    """The log-odds that it is about the same thing."""


class Reader(Protocol):
    """Reads one short text and judges it. A judgement is given as log-odds, so 0 is even."""

    def knows(self, text: str) -> bool:
        """Whether it can read the text's script and language."""

    def relevance(self, question: str, text: str) -> float:
        """Whether the text answers the question."""

    def extract(self, question: str, text: str) -> Extract:
        """The words of the text that come nearest to answering."""

    def is_yes_no(self, question: str) -> bool: ...

    def wants_steps(self, question: str) -> bool: ...

    def verdict(self, question: str, text: str) -> float:
        """Yes against no."""

    def is_statement(self, heading: str) -> bool:
        """Whether it says something, as "Notice is two weeks" does and "The tenancy" does not."""

    def question_for(self, answer: str, text: str) -> str:
        """A question that these words of the text answer."""

    def continuity(self, question: str, answer: str, turn: str) -> Continuity: ...

    def close(self) -> None: ...


class Checker(Protocol):
    """An entailment model: says whether a claim follows from a text, or goes against it."""

    def knows(self, text: str) -> bool:
        """Whether it can read the text's script and language."""

    def entailment(self, premise: str, claim: str) -> Entailment:
        """The end of a long premise is not read. A claim that leaves no room for one gets neither yes nor no."""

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
    evidence: tuple[str, ...] = ()
    """The stretches of the last message that are taken from documents, best first."""
    adapted: bool = False
    """It is of a kind that the adapter was trained on. For any other, the adapter is off."""
    echoes: tuple[str, ...] = ()
    """The evidence's words that the question has too."""
    adapted_reply: bool = False
    """The adapter is on from the last token only, so what was evaluated without it need not be read again."""


@dataclass(frozen=True)
class CopyBias:
    """What is added to a token's logit, for a local model. See copying.py."""

    word: float = 0.0
    """It is in the evidence, or ends the reply."""
    run: float = 0.0
    """It carries on a stretch of the evidence."""
    start: float = 0.0
    """It is the reply's first, and is in the best evidence."""
    echo: float = 0.0
    """Taken off a first token that repeats the question."""


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    bias: CopyBias = CopyBias()


class Streams(Protocol):
    """Replies to several prompts, written side by side."""

    def logprobs(self, replies: Sequence[tuple[int, Tokens]]) -> "Floats":
        """log p(next token) for each prompt's number and reply so far.

        A reply is empty, or one token longer than a reply to the same prompt in the previous call.
        """

    def ends(self, token: int) -> bool: ...

    def piece(self, token: int) -> bytes: ...

    def tokenize(self, text: str) -> list[int]: ...

    def inside(self) -> "Inside":
        """The model's workings in the latest step. The streams must have been opened with `watch`."""


class Inside(Protocol):
    def embeddings(self, tokens: Sequence[int]) -> "Floats":
        """The model's input embeddings."""

    def attention(self) -> tuple[list[int], "Floats"]:
        """The tokens of the first prompt's evidence, and each layer's attention to them, as the mean of its heads."""

    def early_logits(self, number: int, first: int) -> "Floats":
        """What the reply to a prompt would go on with if the model ended at each layer, from the `first` on."""


class Generator(Protocol):
    @property
    def window(self) -> int: ...

    @property
    def parameters(self) -> int | None:
        """How many weights the model has. A server's is not known."""

    def count(self, prompt: Prompt) -> int:
        """The prompt's length in this model's own tokens."""

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        """The answer, without any reasoning, and then `reply.CUT_OFF` if it reached its limit. It is never empty."""

    def odds(self, prompt: Prompt) -> float | None:
        """The log-odds that the reply opens with Yes against No, or None where the model does not tell.

        A local model does not evaluate again what a prompt begins with in common with the last, here or in `stream`.
        """

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        """For up to `width` replies a prompt. `watch` opens their `inside`. They last until the next call."""

    def close(self) -> None: ...

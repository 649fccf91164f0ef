"""What the command hands to the process that trains. It lies on disk, so that a stopped run can resume."""

from dataclasses import dataclass
from typing import Literal, get_args

from rag_cli.errors import RagError

Part = Literal["retriever", "generator"]
Loss = Literal["sequence", "token"]
WORK = "unfinished"
JOB, LESSONS, VECTORS, CHECKPOINT = "job.json", "lessons.json", "vectors.npy", "checkpoint.safetensors"


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    only: Part | None = None
    loss: Loss = "sequence"
    steps: int | None = None
    k: int = 2
    seed: int = 0
    questions: int = 300
    """How many to write, where no set is given."""

    def __post_init__(self) -> None:
        if self.only not in (None, *get_args(Part)) or self.loss not in get_args(Loss):
            raise RagError("only must be retriever or generator, and loss must be sequence or token.")


@dataclass(frozen=True)
class Lesson:
    query: str
    passages: list[int]
    """Rows of the vectors file."""
    prompts: list[list[int]]
    """A passage each. Empty where relevance labels take the generator's place."""
    answer: list[int]
    relevant: list[bool]


@dataclass(frozen=True)
class Job:
    embedder: str
    generator: str | None
    """Folders of weights."""
    only: Part | None
    loss: Loss
    steps: int
    batch: int
    seed: int
    threads: int
    reply_only: bool = False
    """The adapter is off while a prompt is read."""

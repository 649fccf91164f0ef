"""Replies to several prompts in one llama.cpp context, so that a step for all of them is one `llama_decode`.

Sequence 0 holds the start that the prompts share, and the next sequences hold a prompt each. Every reply
has a sequence of its own, which shares the cells of its prompt and of the reply that it branched from.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import accumulate

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import CopyBias, Prompt, Tokens
from rag_cli.models.llama.copying import Copying
from rag_cli.models.llama.engine import ContextSize, Engine, Slot
from rag_cli.models.llama.probe import Probe
from rag_cli.models.logits import log_softmax

MOST_WINDOWS = 4
"""The cache may grow to this many times the window."""


def require_sequences(count: int) -> None:
    if count > (most := llama_cpp.llama_max_parallel_sequences()):
        raise ModelError(f"This takes {count:,} sequences, and llama.cpp holds {most}. Lower -k or --beams.")


def size_for(engine: Engine, prompts: Sequence[list[int]], shared: int, width: int, max_tokens: int) -> ContextSize:
    """A context that holds the prompts and `width` replies to each, and is no smaller than the present one."""
    if not engine.can_rewind:
        raise ModelError(f"{engine.path.name} is recurrent, and cannot share a prompt. Use --decode standard.")
    sequences = 1 + len(prompts) * (1 + width)
    cells = shared + sum(len(tokens) - shared + width * max_tokens for tokens in prompts)
    require_sequences(sequences)
    if cells > MOST_WINDOWS * engine.window:
        raise ModelError(
            f"The sequences take {cells:,} tokens, and a window of {engine.window:,} allows "
            f"{MOST_WINDOWS * engine.window:,}. Lower -k, --beams or --max-tokens, or raise RAG_WINDOW."
        )
    return ContextSize(max(cells, engine.context_size.cells), max(sequences, engine.context_size.sequences))


class LocalStreams:
    def __init__(
        self,
        engine: Engine,
        prompts: Sequence[Prompt],
        encoded: Sequence[list[int]],
        shared: int,
        bias: CopyBias,
        probe: Probe | None = None,
    ) -> None:
        self._engine, self._prompts, self._encoded, self._probe = engine, prompts, encoded, probe
        self._shared, self._copying = shared, [Copying(engine, prompt, bias) for prompt in prompts]
        self._free = list(range(len(prompts) + 1, engine.context_size.sequences))
        self._live: dict[tuple[int, Tokens], int] = {}
        self.ends, self.piece, self.tokenize = engine.ends, engine.piece, engine.tokenize
        for number in range(len(prompts)):
            engine.copy(0, number + 1)
        # A prompt's last token is left for the first step, so that every step has one token a reply.
        engine.evaluate(
            [
                Slot(token, at, number + 1)
                for number, tokens in enumerate(encoded)
                for at, token in enumerate(tokens[shared:-1], shared)
            ]
        )

    def logprobs(self, replies: Sequence[tuple[int, Tokens]]) -> NDArray[np.float32]:
        distinct = list(dict.fromkeys(replies))
        self._live = self._branch(distinct)
        slots = []
        for (number, reply), sequence in self._live.items():
            prompt = self._encoded[number]
            slots.append(Slot((reply or prompt)[-1], len(prompt) + len(reply) - 1, sequence, wanted=True))
        with self._probe.recording() if self._probe else nullcontext():
            rows = dict(zip(distinct, self._engine.evaluate(slots), strict=True))
        return np.stack([log_softmax(self._copying[number](rows[number, reply], reply)) for number, reply in replies])

    def _branch(self, replies: list[tuple[int, Tokens]]) -> dict[tuple[int, Tokens], int]:
        """A reply takes over its parent's sequence, or copies it where a sibling has. The rest are freed."""
        parents = [self._live[number, reply[:-1]] if reply else number + 1 for number, reply in replies]
        for sequence in set(self._live.values()) - set(parents):
            self._engine.rewind(0, sequence)
            self._free.append(sequence)
        sequences: list[int] = []
        for parent in parents:
            if parent in sequences or parent <= len(self._prompts):
                self._engine.copy(parent, parent := self._free.pop())
            sequences.append(parent)
        return dict(zip(replies, sequences, strict=True))

    def inside(self) -> "_Inside":
        if not self._probe:
            raise ModelError(f"The attention of {self._engine.path.name} cannot be read. Use another --decode.")
        evidence = {at: self._encoded[0][at] for at in self._evidence}
        return _Inside(self._probe, [number for number, _ in self._live], evidence)

    @cached_property
    def _evidence(self) -> list[int]:
        """The positions of the first prompt's evidence."""
        pieces = list(map(self.piece, self._encoded[0][self._shared : -1]))
        text, ends = b"".join(pieces), accumulate(map(len, pieces))
        stretches = [stretch.encode(errors="replace") for stretch in self._prompts[0].evidence]
        spans = [(start, start + len(stretch)) for stretch in stretches if (start := text.find(stretch)) >= 0]
        return [at for at, end in enumerate(ends, self._shared) if any(first < end <= last for first, last in spans)]


class _Inside:
    def __init__(self, probe: Probe, numbers: list[int], evidence: dict[int, int]) -> None:
        """`numbers` gives the prompt of each row of the latest batch, and `evidence` the tokens by position."""
        self._probe, self._numbers, self._evidence, self.embeddings = probe, numbers, evidence, probe.embeddings

    def attention(self) -> tuple[list[int], NDArray[np.float32]]:
        # The first prompt went into an otherwise empty cache, so its cells are its positions.
        return list(self._evidence.values()), self._probe.attention(self._numbers.index(0))[:, list(self._evidence)]

    def early_logits(self, number: int, first: int) -> NDArray[np.float32]:
        return self._probe.early_logits(self._numbers.index(number), first)

"""Biases a reply towards its evidence's own words, in their own order.

A small model that rewords a sentence often joins true words into something false, or fills a gap from its
memory. The bias is a bonus on the logits and forbids nothing: the model still chooses where to start, what
to skip and when to stop.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rag_cli.models.interfaces import CopyBias, Prompt
from rag_cli.models.llama.engine import Engine

LONGEST_MATCH = 4


class Copying:
    def __init__(self, engine: Engine, prompt: Prompt, bias: CopyBias) -> None:
        self._engine = engine
        self._anywhere, self._first = np.zeros((2, engine.size), np.float32)
        self._after: dict[tuple[bytes, ...], dict[int, float]] = {}
        if not prompt.evidence or bias == CopyBias():
            return
        self._anywhere[self._tokens(" ".join(prompt.evidence))] = bias.word
        self._anywhere[engine.end_tokens] = bias.word
        self._first[self._tokens(prompt.evidence[0])] = bias.start
        self._first[[engine.tokenize(space + word)[0] for word in prompt.echoes for space in ("", " ")]] = -bias.echo
        for text in prompt.evidence:
            for space in ("", " "):
                self._learn(engine.tokenize(space + text), bias.run)

    def __call__(self, logits: NDArray[np.float32], reply: Sequence[int]) -> NDArray[np.float32]:
        scores: NDArray[np.float32] = logits + self._anywhere
        if not reply:
            scores += self._first
        tail = tuple(map(self._key, reply[-LONGEST_MATCH:]))
        following = next((self._after[tail[n:]] for n in range(len(tail)) if tail[n:] in self._after), {})
        for token, bonus in following.items():
            scores[token] += bonus
        return scores

    def _learn(self, tokens: list[int], bonus: float) -> None:
        keys = tuple(map(self._key, tokens))
        for at in range(1, len(tokens)):
            for start in range(max(0, at - LONGEST_MATCH), at):
                self._after.setdefault(keys[start:at], {})[tokens[at]] = bonus

    def _tokens(self, text: str) -> list[int]:
        """A word is another token at the start of a line than after a space."""
        words = text.split()
        return self._engine.tokenize(f" {' '.join(words)}\n" + "\n".join(words))

    def _key(self, token: int) -> bytes:
        piece = self._engine.piece(token)
        return piece.strip().lower() or piece

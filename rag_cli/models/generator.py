"""A local GGUF model as a generator.

Two things make it fast, and neither changes a greedy answer beyond numerical ties. The evaluated
instructions and examples are kept on disk. And as answers mostly copy their evidence, the tokens that
followed the latest ones in the prompt are proposed, and verified in one batch.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from rag_cli.models.engine import Engine, Slot, utf8_decoder
from rag_cli.models.interfaces import Message, Prompt, Sampling, Token
from rag_cli.models.template import ChatTemplate

DRAFT = (0, 1, 3, 7)
"""How many tokens to propose after a match of 0, 1, 2, and 3 or more tokens."""
KEPT_STATES = 12


class LocalGenerator:
    def __init__(self, engine: Engine, states: Path) -> None:
        self.engine = engine
        self._states = states
        self._held: list[int] = []
        try:
            self._template = ChatTemplate(engine.template, engine.marks, engine.path.name)
        except BaseException:
            engine.close()
            raise

    @property
    def window(self) -> int:
        return self.engine.window

    def count(self, prompt: Prompt) -> int:
        return len(self.encode(prompt))

    def encode(self, prompt: Prompt) -> list[int]:
        """The prompt's tokens. Only the template's own markup can become a control token."""
        tokenize = self.engine.tokenize
        parts = [*self._template.render(prompt.messages), prompt.opening]
        if all(tokenize(content) == tokenize(content, special=True) for content in parts[1::2]):
            tokens = tokenize("".join(parts), special=True)  # Whole, the seams tokenize as in training.
        else:
            tokens = [token for n, part in enumerate(parts) for token in tokenize(part, special=n % 2 == 0)]
        start = self.engine.start
        return tokens if tokens[: len(start)] == start else start + tokens

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        engine, tokens = self.engine, self.encode(prompt)
        done = fixed = self.resume(prompt, tokens)
        limit = min(self.window, len(tokens) + sampling.max_tokens)
        choose, decoder = _Chooser(engine, sampling), utf8_decoder()
        while len(tokens) < limit:
            draft = propose(tokens[fixed:])[: limit - len(tokens) - 1] if engine.can_rewind else []
            fresh = enumerate([*tokens[done:], *draft], done)
            rows = engine.evaluate([Slot(token, at, wanted=at >= len(tokens) - 1) for at, token in fresh])
            for logits, proposed in zip(rows, [*draft, None], strict=True):
                token, logprob = choose(logits)
                if engine.ends(token):
                    return
                tokens.append(token)
                yield Token(decoder.decode(engine.piece(token)), logprob)
                if token != proposed:
                    break
            done = len(tokens) - 1
            if draft:
                engine.rewind(done)

    def resume(self, prompt: Prompt, tokens: list[int]) -> int:
        """Make sequence 0 hold the part of the prompt that every question shares, and give its length."""
        blank = self.encode(Prompt((*prompt.messages[:-1], Message("user", ""))))
        fixed = tokens[: min(_shared(blank, tokens), len(tokens) - 1)]
        if fixed == self._held and self.engine.can_rewind:
            self.engine.rewind(len(fixed))
            return len(fixed)
        self._held = []
        self.engine.rewind(0)
        file = self._state_file(fixed)
        if not self._restore(file):
            self.engine.rewind(0)
            self.engine.evaluate([Slot(token, at) for at, token in enumerate(fixed)])
            with suppress(OSError):  # A cache that cannot be written only costs time.
                self._save(file)
        self._held = fixed
        return len(fixed)

    def _state_file(self, tokens: list[int]) -> Path:
        stat = self.engine.path.stat()
        identity = (
            self.engine.path,
            stat.st_size,
            stat.st_mtime_ns,
            llama_cpp.__version__,
            tokens,
            os.environ.get("FA"),
        )
        return self._states / hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]

    def _restore(self, file: Path) -> bool:
        try:
            data = file.read_bytes()
        except OSError:
            return False
        state = data[4:]
        return bool(state) and data[:4] == zlib.crc32(state).to_bytes(4) and self.engine.restore(state)

    def _save(self, file: Path) -> None:
        self._states.mkdir(parents=True, exist_ok=True)
        for old in sorted(self._states.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_STATES]:
            old.unlink()
        state, draft = self.engine.save(), file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(zlib.crc32(state).to_bytes(4) + state)
        draft.replace(file)

    def close(self) -> None:
        self.engine.close()


class _Chooser:
    """Picks a token, and gives its log-probability under the model alone."""

    def __init__(self, engine: Engine, sampling: Sampling) -> None:
        self._temperature = sampling.temperature
        self._random = np.random.default_rng(sampling.seed) if sampling.temperature else None
        self._bias = np.zeros(engine.size, np.float32)
        if sampling.bonus:
            words = sampling.favour.split()
            # A word is another token at the start of a reply than after a space.
            self._bias[engine.tokenize(f" {' '.join(words)}\n" + "\n".join(words))] = sampling.bonus
            self._bias[engine.tokenize(engine.marks["eos_token"], special=True)] = sampling.bonus

    def __call__(self, logits: NDArray[np.float32]) -> tuple[int, float]:
        scores = logits + self._bias
        if self._random is not None:  # Adding Gumbel noise and taking the best samples the softmax.
            scores = scores / self._temperature + self._random.gumbel(size=len(scores))
        token, top = int(scores.argmax()), logits.max()
        return token, float(logits[token] - top - np.log(np.exp(logits - top).sum()))


def propose(tokens: Sequence[int]) -> list[int]:
    """What followed the longest earlier occurrence of the latest tokens."""
    for length in range(len(DRAFT) - 1, 0, -1):
        tail = tokens[-length:]
        for end in range(length, len(tokens)):
            if tokens[end - 1] == tail[-1] and tokens[end - length : end] == tail:
                return list(tokens[end : end + DRAFT[length]])
    return []


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )

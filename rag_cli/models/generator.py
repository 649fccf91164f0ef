"""A local GGUF model as a generator.

Two things make it fast, and neither changes a greedy answer beyond numerical ties. The evaluated
instructions and examples are kept on disk, and a chat's earlier turns in memory. And as answers mostly copy
their evidence, the tokens that followed the latest ones in the prompt are proposed, and verified in one batch.
"""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import llama_cpp
import numpy as np

from rag_cli.models.copying import Copying
from rag_cli.models.engine import CELLS, ContextSize, Engine, Slot
from rag_cli.models.files import write_whole
from rag_cli.models.interfaces import Message, Prompt, Sampling, Streams
from rag_cli.models.logits import Noise, logsumexp, utf8_decoder
from rag_cli.models.reply import CUT_OFF, ReasoningError, checked, no_reasoning
from rag_cli.models.template import ChatTemplate
from rag_cli.records import Token
from rag_cli.text.runs import propose, shared_start

if TYPE_CHECKING:
    from rag_cli.models.probe import Probe

KEPT_STATES = 12


class LocalGenerator:
    def __init__(self, engine: Engine, states: Path) -> None:
        self.engine, self.parameters = engine, engine.parameters
        self._states = states
        self._held: Path | None = None
        self._history: list[int] = []
        """The tokens of the last prompt up to its question, which the cache still holds."""
        self._is_plain = lru_cache(64)(lambda text: engine.tokenize(text) == engine.tokenize(text, special=True))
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
        if all(map(self._is_plain, parts[1::2])):
            tokens = tokenize("".join(parts), special=True)  # Whole, the seams tokenize as in training.
        else:
            tokens = [token for n, part in enumerate(parts) for token in tokenize(part, special=n % 2 == 0)]
        start = self.engine.start
        return tokens if tokens[: len(start)] == start else start + tokens

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        name, begun = self.engine.path.name, bool(prompt.opening)
        try:
            yield from checked(self._write(prompt, sampling), name, may_be_empty=begun)
        except ReasoningError as error:
            prompt = replace(prompt, opening=no_reasoning(error.tag) + prompt.opening)
            yield from checked(self._write(prompt, sampling), name, may_be_empty=begun)

    def _write(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        engine, tokens = self.engine, self.encode(prompt)
        limit, size = min(self.window, len(tokens) + sampling.max_tokens), engine.context_size
        self._resize(ContextSize(max(size.cells, min(self.window, -(-limit // CELLS) * CELLS)), size.sequences))
        before = self._before(len(prompt.messages) - 1, prompt, [tokens]) if prompt.history else []
        done = self._resume(prompt, [tokens], also=shared_start(self._history, before))
        fixed = max(done, len(before))
        copying, noise, decoder = Copying(engine, prompt, sampling.bias), Noise(sampling), utf8_decoder()
        start = len(tokens)
        while len(tokens) < limit:
            draft = propose(tokens[fixed:])[: limit - len(tokens) - 1] if engine.can_rewind else []
            fresh = enumerate([*tokens[done:], *draft], done)
            rows = engine.evaluate([Slot(token, at, wanted=at >= len(tokens) - 1) for at, token in fresh])
            self._history = before
            for logits, proposed in zip(rows, [*draft, None], strict=True):
                token = int(noise(copying(logits, tokens[start:])).argmax())
                if engine.ends(token):
                    return
                tokens.append(token)
                yield Token(decoder.decode(engine.piece(token)), float(logits[token] - logsumexp(logits)))
                if token != proposed:
                    break
            done = len(tokens) - 1
            if draft:
                engine.rewind(done)
        yield CUT_OFF

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        from rag_cli.models.streams import LocalStreams, size_for

        encoded = list(map(self.encode, prompts))
        size = size_for(self.engine, encoded, len(self._fixed(prompts[0], encoded)), width, sampling.max_tokens)
        self._resize(size._replace(watcher=self._probe.watcher if watch else None))
        fixed = self._resume(prompts[0], encoded)
        return LocalStreams(self.engine, prompts, encoded, fixed, sampling.bias, self._probe)

    @cached_property
    def _probe(self) -> "Probe":
        from rag_cli.models.probe import Probe

        return Probe(self.engine)

    def _resize(self, size: ContextSize) -> None:
        if size != self.engine.context_size:
            self._held = None
            self.engine.reopen(size)

    def _fixed(self, prompt: Prompt, encoded: Sequence[list[int]]) -> list[int]:
        """The start that these prompts share with every other question's."""
        return self._before(len(prompt.messages) - 1 - prompt.history, prompt, encoded)

    def _before(self, message: int, prompt: Prompt, encoded: Sequence[list[int]]) -> list[int]:
        blank = self.encode(Prompt((*prompt.messages[:message], Message("user", ""))))
        return blank[: min(shared_start(blank, tokens[:-1]) for tokens in encoded)]

    def _resume(self, prompt: Prompt, encoded: Sequence[list[int]], also: int = 0) -> int:
        """Make the cache hold that start alone, as sequence 0 and in its first cells. Give its length.

        Where the last prompt began with the same `also` tokens, they are all kept.
        """
        fixed, self._history = self._fixed(prompt, encoded), []
        files = (self.engine.path, self.engine.lora) if prompt.adapted else (self.engine.path,)
        file = self._state_file(files, fixed)
        self.engine.adapt(prompt.adapted)
        if file == self._held and self.engine.can_rewind:
            for sequence in range(self.engine.context_size.sequences):
                self.engine.rewind(0 if sequence else max(also, len(fixed)), sequence)
            return max(also, len(fixed))
        self._held = None
        self.engine.clear()
        if not self._restore(file):
            self.engine.clear()
            self.engine.evaluate([Slot(token, at) for at, token in enumerate(fixed)])
            with suppress(OSError):  # A cache that cannot be written only costs time.
                self._save(file)
        self._held = file
        return len(fixed)

    def _state_file(self, files: Sequence[Path | None], tokens: list[int]) -> Path:
        weights = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file]
        identity = (weights, llama_cpp.__version__, tokens)
        return self._states / hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]

    def _restore(self, file: Path) -> bool:
        try:
            data = np.fromfile(file, np.uint8)
        except OSError:
            return False
        state = data[4:]
        return bool(state.size) and bytes(data[:4]) == zlib.crc32(state.data).to_bytes(4) and self.engine.restore(state)

    def _save(self, file: Path) -> None:
        self._states.mkdir(parents=True, exist_ok=True)
        for old in sorted(self._states.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_STATES]:
            old.unlink()
        state = self.engine.save()
        write_whole(file, zlib.crc32(state).to_bytes(4) + state)

    def close(self) -> None:
        self.engine.close()

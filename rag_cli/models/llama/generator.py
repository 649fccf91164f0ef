"""A local GGUF model as a generator.

Two things make it fast, and neither changes a greedy answer beyond numerical ties. The evaluated
instructions and examples are kept on disk, and the rest of the latest prompt in memory, so a call evaluates only what
follows the start that it shares with the last. And as answers mostly copy their evidence, the tokens that followed
the latest ones in the prompt are proposed, and verified in one batch.
"""

import hashlib
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import llama_cpp
import numpy as np

from rag_cli.models.files import write_whole
from rag_cli.models.interfaces import Message, Prompt, Sampling, Streams
from rag_cli.models.llama.copying import Copying
from rag_cli.models.llama.engine import CELLS, ContextSize, Engine, Slot
from rag_cli.models.llama.template import ChatTemplate
from rag_cli.models.logits import Noise, logsumexp, utf8_decoder, yes_odds
from rag_cli.models.reply import CUT_OFF, REASONING_START, ReasoningError, checked, no_reasoning
from rag_cli.records import Token
from rag_cli.text.runs import propose, shared_start

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats
    from rag_cli.models.llama.probe import Probe

DRAFT = (0, 0, 0, 3)
"""A CPU multiplies four tokens at a time, at the cost of nearly three alone. So a long or unlikely draft loses time."""
KEPT_STATES = 12
NEVER = sys.maxsize


class LocalGenerator:
    def __init__(self, engine: Engine, states: Path) -> None:
        self.engine, self.parameters = engine, engine.parameters
        self._states = states
        self._evaluated: list[int] = []
        """The tokens that sequence 0 of the cache begins with. They hold the user's text, and never go to disk."""
        self._switch = NEVER
        """The position from which they were evaluated with the adapter."""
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
        fixed, start, switch = self._fixed(prompt, [tokens]), len(tokens), _switch(prompt, tokens)
        limit = min(self.window, start + sampling.max_tokens)
        self._make_room(limit)
        copying, noise, decoder = Copying(engine, prompt, sampling.bias), Noise(sampling), utf8_decoder()
        while len(tokens) < limit:
            draft = propose(tokens[fixed:], DRAFT)[: limit - len(tokens) - 1] if engine.can_rewind else []
            for logits, proposed in zip(self._logits(tokens, fixed, switch, draft), [*draft, None], strict=True):
                token = int(noise(copying(logits, tokens[start:])).argmax())
                if engine.ends(token):
                    return
                tokens.append(token)
                yield Token(decoder.decode(engine.piece(token)), float(logits[token] - logsumexp(logits)))
                if token != proposed:
                    break
        yield CUT_OFF

    def odds(self, prompt: Prompt) -> float | None:
        if len(tokens := self.encode(prompt)) > self.window:
            return None
        self._make_room(len(tokens))
        [logits] = self._logits(tokens, self._fixed(prompt, [tokens]), _switch(prompt, tokens))
        first = self.engine.piece(int(logits.argmax()), special=True).decode(errors="replace")
        if tag := REASONING_START.match(first):
            return None if prompt.opening else self.odds(replace(prompt, opening=no_reasoning(tag[1])))
        return yes_odds(self.engine, logits)

    def _logits(self, tokens: list[int], fixed: int, switch: int, draft: Sequence[int] = ()) -> "Floats":
        """What follows the tokens, and each token of the draft."""
        done = self._resume(tokens[:-1], fixed, switch)
        fresh = enumerate([*tokens[done:], *draft], done)
        self._evaluated = []  # In case this is interrupted.
        for adapted, part in groupby(fresh, lambda placed: placed[0] >= switch):
            self.engine.adapt(adapted)
            rows = self.engine.evaluate([Slot(token, at, wanted=at >= len(tokens) - 1) for at, token in part])
        self._evaluated = [*tokens, *draft]
        return rows

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        from rag_cli.models.llama.streams import LocalStreams, size_for

        encoded = list(map(self.encode, prompts))
        fixed = self._fixed(prompts[0], encoded)
        size = size_for(self.engine, encoded, fixed, width, sampling.max_tokens)
        self._resize(size._replace(watcher=self._probe.watcher if watch else None))
        self._resume(encoded[0][:fixed], fixed, _switch(prompts[0], encoded[0]))
        self.engine.adapt(prompts[0].adapted)
        streams = LocalStreams(self.engine, prompts, encoded, fixed, sampling.bias, self._probe)
        self.engine.adapt(prompts[0].adapted or prompts[0].adapted_reply)  # Each prompt's last token is still to come.
        return streams

    @cached_property
    def _probe(self) -> "Probe":
        from rag_cli.models.llama.probe import Probe

        return Probe(self.engine)

    def _make_room(self, tokens: int) -> None:
        size = self.engine.context_size
        self._resize(ContextSize(max(size.cells, min(self.window, -(-tokens // CELLS) * CELLS)), size.sequences))

    def _resize(self, size: ContextSize) -> None:
        """What has been evaluated moves to the new context."""
        if size == self.engine.context_size:
            return
        evaluated, self._evaluated = self._evaluated, []
        state = bytearray(self.engine.save() if evaluated else b"")
        self.engine.reopen(size)
        if state and self.engine.restore(np.frombuffer(state, np.uint8)):
            self._evaluated = evaluated

    def _fixed(self, prompt: Prompt, encoded: Sequence[list[int]]) -> int:
        """How many tokens these prompts begin with that every other question's does too."""
        blank = self.encode(Prompt((*prompt.messages[:-1], Message("user", ""))))
        return min(shared_start(blank, tokens[:-1]) for tokens in encoded)

    def _resume(self, tokens: list[int], fixed: int, switch: int) -> int:
        """Make the cache hold a start of the tokens and nothing else, as sequence 0 and in its first cells.

        Give its length: all that they share with what was last evaluated, and the first `fixed` at least.
        """
        engine, adapted = self.engine, switch == 0
        kept = min(
            shared_start(self._evaluated, tokens), NEVER if switch == self._switch else min(switch, self._switch)
        )
        self._switch = switch
        if kept >= max(fixed, 1) and (engine.can_rewind or kept == len(self._evaluated)):
            self._evaluated = tokens[:kept]
            for sequence in range(engine.context_size.sequences):
                engine.rewind(0 if sequence else kept, sequence)
            return kept
        self._evaluated = []
        engine.adapt(adapted)
        engine.clear()
        file = self._state_file((engine.path, engine.lora) if adapted else (engine.path,), tokens[:fixed])
        if not self._restore(file):
            engine.clear()
            engine.evaluate([Slot(token, at) for at, token in enumerate(tokens[:fixed])])
            with suppress(OSError):  # A cache that cannot be written only costs time.
                self._save(file)
        self._evaluated = tokens[:fixed]
        return fixed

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


def _switch(prompt: Prompt, tokens: Sequence[int]) -> int:
    """The position from which the adapter is on."""
    return 0 if prompt.adapted else len(tokens) - 1 if prompt.adapted_reply else NEVER

"""An encoder-decoder GGUF model, such as T5, as a generator: the encoder reads a prompt once, and the decoder writes.

A llama.cpp context keeps one encoder output, and every step of the decoder works through all of it. So each prompt
gets a small context of its own, and the cost grows only in proportion to the passages. Replies branch within it.
"""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Prompt, Sampling, Streams, Tokens
from rag_cli.models.llama.copying import Copying
from rag_cli.models.llama.engine import BATCH, ContextSize, Engine, Slot
from rag_cli.models.llama.streams import MOST_WINDOWS, LocalStreams, require_sequences
from rag_cli.models.logits import Noise, logsumexp, utf8_decoder, yes_odds
from rag_cli.models.reply import CUT_OFF, checked
from rag_cli.records import Token
from rag_cli.text.runs import propose

MOST_TOKENS = MOST_WINDOWS * 4096
"""Of all prompts and replies together: as many as a decoder-only model is allowed in the usual window."""
NO_INSIDE = "tok-rag needs a decoder-only model, and this is an encoder-decoder. Use another --decode."


class Seq2SeqGenerator:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.parameters = engine, engine.parameters
        self.window = min(engine.window, BATCH)  # The encoder takes its prompt as one batch.
        self._contexts: list[Engine] = []

    def count(self, prompt: Prompt) -> int:
        return len(self.encode(prompt))

    def encode(self, prompt: Prompt) -> list[int]:
        """It knows no turns, so of a conversation it reads the instructions and the last message."""
        *earlier, last = prompt.messages
        text = "\n\n".join(message.content for message in (*(m for m in earlier if m.role == "system"), last))
        return [*self.engine.tokenize(text), self.engine.eos]

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        return checked(self._write(prompt, sampling), self.engine.path.name, may_be_empty=bool(prompt.opening))

    def _write(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        """A step costs about the same for one token as for ten, so the prompt's own next tokens are tried along."""
        source, reply = self.encode(prompt), [self.engine.decoder_start, *self.engine.tokenize(prompt.opening)]
        start, done, limit = len(reply), 0, len(reply) + sampling.max_tokens
        [context] = self._read([source], ContextSize(limit))
        copying, noise, decoder = Copying(context, prompt, sampling.bias), Noise(sampling), utf8_decoder()
        while len(reply) < limit:
            draft = propose(source + reply)[: limit - len(reply) - 1]
            fresh = enumerate([*reply[done:], *draft], done)
            rows = self._sound(context.evaluate([Slot(token, at, wanted=at >= len(reply) - 1) for at, token in fresh]))
            for logits, proposed in zip(rows, [*draft, None], strict=True):
                token = int(noise(copying(logits, reply[start:])).argmax())
                if context.ends(token):
                    return
                text = decoder.decode(self.piece(token))
                yield Token(text if reply[1:] else text.removeprefix(" "), float(logits[token] - logsumexp(logits)))
                reply.append(token)
                if token != proposed:
                    break
            context.rewind(done := len(reply) - 1)
        yield CUT_OFF

    def odds(self, prompt: Prompt) -> float | None:
        if len(source := self.encode(prompt)) > self.window:
            return None
        [context] = self._read([source], ContextSize(1))
        [logits] = self._sound(context.evaluate([Slot(context.decoder_start, 0, wanted=True)]))
        return yes_odds(context, logits)

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        if watch:
            raise ModelError(NO_INSIDE)
        sources, size = list(map(self.encode, prompts)), ContextSize(width * (sampling.max_tokens + 1), 2 + width)
        require_sequences(size.sequences)
        if (tokens := sum(len(source) + size.cells for source in sources)) > MOST_TOKENS:
            raise ModelError(
                f"The sequences take {tokens:,} tokens, and {MOST_TOKENS:,} are allowed. "
                "Lower -k, --beams or --max-tokens."
            )
        start, contexts = [self.engine.decoder_start], self._read(sources, size)
        own = zip(contexts, prompts, strict=True)
        return _Streams(self, [LocalStreams(context, [prompt], [start], 0, sampling.bias) for context, prompt in own])

    def _read(self, sources: Sequence[list[int]], size: ContextSize) -> list[Engine]:
        """A context for each prompt, which its encoder has read. Those of the previous call are closed."""
        self._release()
        for source in sources:
            if len(source) > self.window:
                raise ModelError(f"The prompt takes {len(source):,} tokens, and this model reads {self.window}.")
            # llama.cpp takes no batch that is larger than the cache, though the encoder needs none.
            self._contexts.append(self.engine.sibling(size._replace(cells=max(size.cells, len(source)))))
            self._contexts[-1].encode(source)
        return self._contexts

    def piece(self, token: int) -> bytes:
        """T5 has no token for many characters, such as < and {. Its stand-in must show, as leaving it out misquotes."""
        if (piece := self.engine.piece(token)) or self.engine.ends(token):
            return piece
        return "\ufffd".encode()

    def _sound(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        if np.isnan(rows).any():
            raise ModelError(f"{self.engine.path.name} overflows, as T5 does in float16. Use a Q8_0 or F32 file of it.")
        return rows

    def _release(self) -> None:
        while self._contexts:
            self._contexts.pop().close()

    def close(self) -> None:
        self._release()
        self.engine.close()


class _Streams:
    def __init__(self, generator: Seq2SeqGenerator, each: Sequence[LocalStreams]) -> None:
        self._each, self._sound = each, generator._sound
        self.ends, self.piece, self.tokenize = generator.engine.ends, generator.piece, generator.engine.tokenize

    def logprobs(self, replies: Sequence[tuple[int, Tokens]]) -> NDArray[np.float32]:
        rows: dict[tuple[int, Tokens], NDArray[np.float32]] = {}
        for number in dict.fromkeys(number for number, _ in replies):
            own = [reply for z, reply in replies if z == number]
            found = self._each[number].logprobs([(0, reply) for reply in own])
            rows |= {(number, reply): row for reply, row in zip(own, found, strict=True)}
        return self._sound(np.stack([rows[pair] for pair in replies]))

    def inside(self) -> NoReturn:
        raise ModelError(NO_INSIDE)

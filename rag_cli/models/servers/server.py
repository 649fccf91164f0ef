"""An OpenAI-compatible server as the generator.

A model is first asked plainly, and its reply is streamed. If it turns out to reason, it is asked again with reasoning
switched off and, as not every model obeys, with room for it. That reply is read whole before any of it is passed on:
a model that reasons when told not to does so in the answer's own field, and only a closing tag gives it away.
"""

import json
import logging
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Prompt, Sampling, Streams
from rag_cli.models.reply import CUT_OFF, REASONING_END, ReasoningError, checked
from rag_cli.models.servers.endpoint import BadRequestError, Endpoint, cause
from rag_cli.models.servers.logprobs import read_odds
from rag_cli.models.servers.served import ServedModels
from rag_cli.records import Token
from rag_cli.settings import Settings

log = logging.getLogger(__name__)

BYTES_A_TOKEN = 3
"""For measuring a reply, whose pieces may each hold several tokens."""
_TOKEN = re.compile(r" ?(?:[A-Za-z][a-z]{0,3}|[А-я]{1,2}|[^\d\s])| {1,8}|.", re.DOTALL)
"""Stands in for the server's tokenizer, and errs towards too many. Qwen and Gemma spend a token on each digit."""
REASONING_TOKENS = 4096
REASONING_OFF = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
"""Ollama and OpenAI read the first, llama-server and vLLM the second."""
LOGPROBS = {"logprobs": True, "top_logprobs": 20}
YES_OR_NO = Sampling(max_tokens=8)
"""Enough to tell "No." from a sentence that begins with the word. There is no room to reason."""
# A server tokenizes messages with special tokens on, so the usual ones are broken by an invisible space.
_CONTROL = re.compile(r"<(?=[|｜]|/?s>|/?think>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])")
_JOINER = "\u200b"


class Server:
    parameters = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings.server or "", settings.timeout)
        self._served, self._where = ServedModels(self._endpoint), self._endpoint.where
        self._reasons = False
        self._refused: set[str] = set()

    @cached_property
    def model(self) -> str:
        return self._settings.model or self._served.first_for_chat()

    @cached_property
    def _recipient(self) -> str:
        """The model, once the user has been told if it runs elsewhere."""
        if self._settings.model and (host := self._served.remote_host(self.model)):
            log.warning("%s is a cloud model, so your question and its passages are sent to %s.", self.model, host)
        return self.model

    @cached_property
    def window(self) -> int:
        """No more than the server holds, as Ollama cuts a longer prompt without a word."""
        wanted = self._settings.window
        if (served := self._served.window(self.model) or wanted) < wanted:
            log.info("%s holds %d tokens, so less evidence fits. Raise its context length.", self._where, served)
        return min(served, wanted)

    def count(self, prompt: Prompt) -> int:
        return sum(len(_TOKEN.findall(message.content)) + 5 for message in prompt.messages)

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        while True:  # Each further round has learnt something of the server, and there is little to learn.
            reasons = self._reasons
            room = sampling.max_tokens + (REASONING_TOKENS if reasons else 0)
            options = self._options(sampling, room)
            try:
                with closing(self._reply(prompt, options, room)) as reply:
                    if reasons:
                        yield from _limited(self._after_reasoning(reply, prompt), sampling.max_tokens)
                    else:
                        yield from self._as_it_comes(reply, prompt)
                return
            except ReasoningError:
                if reasons:
                    raise
                self._reasons = True
            except BadRequestError as error:
                if not self._learn_from(error.body, options):
                    raise

    def odds(self, prompt: Prompt) -> float | None:
        while True:
            reasons, room = self._reasons, YES_OR_NO.max_tokens
            options = self._options(YES_OR_NO, room) | ({} if self._refused & LOGPROBS.keys() else LOGPROBS)
            logprobs: list[Any] = []
            try:
                with closing(self._reply(prompt, options, room, logprobs)) as reply:
                    text = "".join(token.text for token in checked(reply, self.model, may_be_empty=True))
                with self._endpoint.errors():
                    return read_odds(text, logprobs)
            except ReasoningError:
                if reasons:
                    return None
                self._reasons = True
            except BadRequestError as error:
                if not self._learn_from(error.body, options):
                    if reasons:  # OpenAI refuses a limit that reasoning uses up.
                        return None
                    raise

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        raise ModelError("A server gives no logits, so this needs a local model.")

    def _options(self, sampling: Sampling, room: int) -> dict[str, Any]:
        """The parts of a request that it can do without."""
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options = {limit: room, "temperature": sampling.temperature, "seed": sampling.seed}
        wanted = options | {"stream_options": {"include_usage": True}} | (REASONING_OFF if self._reasons else {})
        return {name: value for name, value in wanted.items() if name not in self._refused}

    def _learn_from(self, complaint: str, options: dict[str, Any]) -> bool:
        """Give up the options that the server names, or else those that the fewest servers know."""
        named = {name for name in options if re.search(rf"\b{name}\b", complaint)}
        if "max_tokens" in named and "max_completion_tokens" in complaint:
            self._reasons = True  # OpenAI's models that want this name reason unseen, and it counts towards the limit.
        if refused := named or options.keys() & LOGPROBS or options.keys() & REASONING_OFF:
            log.debug("%s refuses %s.", self._where, ", ".join(sorted(refused)))
            self._refused |= refused
        return bool(refused)

    def _reply(
        self, prompt: Prompt, options: dict[str, Any], room: int, logprobs: list[Any] | None = None
    ) -> Generator[Token, None, None]:
        """The content, ended here after `room` tokens where the server does not end it. It fills `logprobs`."""
        messages = [{"role": m.role, "content": _CONTROL.sub(rf"\g<0>{_JOINER}", m.content)} for m in prompt.messages]
        request = {"model": self._recipient, "messages": messages, "stream": True} | options
        meter, finish, wrote = _Meter(room), None, False
        with self._endpoint.events("chat/completions", request) as (events, deadline):
            for data in events:
                if data == "[DONE]":
                    finish = finish or "stop"
                    break
                text, reasoning, reason = self._read(json.loads(data), prompt, logprobs)
                finish = reason or finish
                if reasoning.strip() and not (self._reasons or wrote):
                    raise ReasoningError(self.model)
                if meter.overflows(text + reasoning):
                    finish = "length"
                    break
                if text:
                    wrote = wrote or not text.isspace()
                    yield Token(text.replace(_JOINER, ""))
                if text or reasoning:
                    deadline.renew()
        yield from self._ending(finish, wrote=wrote)

    def _read(self, chunk: dict[str, Any], prompt: Prompt, logprobs: list[Any] | None) -> tuple[str, str, str | None]:
        """A chunk's content, its reasoning, and why the reply ends with it."""
        if chunk.get("error"):
            raise ModelError(f"{self._where} failed in mid-answer: {cause(chunk)}.")
        # Every word takes a token at least, so this errs towards silence.
        if read := (chunk.get("usage") or {}).get("prompt_tokens"):
            words = sum(len(message.content.split()) for message in prompt.messages)
            if read < words:
                advice = "Raise its context length, or lower RAG_WINDOW."
                log.warning("%s cut a prompt of %d words to %d tokens. %s", self._where, words, read, advice)
        choice = (chunk["choices"] or [{}])[0]
        if logprobs is not None:
            logprobs += (choice.get("logprobs") or {}).get("content") or ()
        delta = choice.get("delta") or {}
        reasoning = delta.get("reasoning") or delta.get("reasoning_content") or ""
        return delta.get("content") or "", reasoning, choice.get("finish_reason")

    def _ending(self, finish: str | None, *, wrote: bool) -> Iterator[Token]:
        if finish is None or finish in ("content_filter", "error", "abort"):
            why = f" ({finish})" if finish else ""
            raise ModelError(f"{self._where} broke off its answer{why}. See its log, and ask again.")
        if finish == "length" and not wrote:
            raise ReasoningError(self.model)
        if finish == "length":
            yield CUT_OFF

    def _as_it_comes(self, reply: Iterable[Token], prompt: Prompt) -> Iterator[Token]:
        text = ""
        for token in checked(reply, self.model):
            if _reasoning_ends(text := text + token.text, prompt):
                self._reasons = True
                raise ModelError(
                    f"{self._where} sent the reasoning of {self.model} as its answer. "
                    "Turn on the server's reasoning parser, or name an instruct model with --model."
                )
            yield token

    def _after_reasoning(self, reply: Iterable[Token], prompt: Prompt) -> Iterator[Token]:
        tokens = list(reply)
        text = "".join(token.text for token in tokens)
        start = _reasoning_ends(text, prompt)
        answer, cut = text[start:].lstrip(), tokens[-1:] == [CUT_OFF]
        if cut and not (start and answer):  # With all that room, this is reasoning without its tags.
            raise ReasoningError(self.model)
        return checked([*map(Token, re.findall(r"\s*\S+", answer)), *([CUT_OFF] if cut else [])], self.model)

    def close(self) -> None:
        self._endpoint.close()


class _Meter:
    """Tells when pieces of text are surely over a number of tokens. Servers send a token a piece, or several."""

    def __init__(self, tokens: int) -> None:
        self._pieces, self._bytes = tokens, tokens * BYTES_A_TOKEN

    def overflows(self, text: str) -> bool:
        self._pieces -= bool(text)
        self._bytes -= len(text.encode(errors="replace"))
        return self._pieces < 0 and self._bytes < 0


def _limited(tokens: Iterable[Token], limit: int) -> Iterator[Token]:
    meter = _Meter(limit)
    for token in tokens:
        if meter.overflows(token.text):
            yield CUT_OFF
            return
        yield token


def _reasoning_ends(text: str, prompt: Prompt) -> int:
    """The position after the tag that closes reasoning, or 0. A tag that the prompt has too is a quotation."""
    tag = REASONING_END.search(text)
    is_quoted = tag and not text.lstrip().startswith("<") and any(tag[0] in m.content for m in prompt.messages)
    return tag.end() if tag and not is_quoted else 0

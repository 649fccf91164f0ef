"""An OpenAI-compatible server as the generator. Only the URL that the user named is contacted."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import httpx2 as http

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Prompt, Sampling, Streams
from rag_cli.records import Token
from rag_cli.settings import Settings

KEY = "RAG_API_KEY"
CONNECT_SECONDS = 5
BYTES_A_TOKEN = 3
"""The server's tokenizer is not known. This errs towards too many tokens."""
# A server tokenizes messages with special tokens on, so the usual ones are broken by an invisible space.
_CONTROL = re.compile(r"<(?=[|｜]|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])")
_JOINER = "\u200b"
_ADVICE = {
    401: f"Put its key in {KEY}.",
    403: f"Check the key in {KEY}.",
    404: "Check the URL, which usually ends in /v1, and --model.",
    429: "It is busy or over its limit; try again later.",
}


class Server:
    takes_opening = False

    def __init__(self, settings: Settings) -> None:
        self.window, self._named, self._seconds = settings.window, settings.model, settings.timeout
        url = _base_url(settings.server or "")
        self._where = f"The server at {url.copy_with(userinfo=b'', query=None)}"
        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{KEY} holds characters that no key has. Set it again.")
        self._client = http.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=http.Timeout(self._seconds, connect=min(CONNECT_SECONDS, self._seconds)),
            transport=http.HTTPTransport(),  # With a transport of its own, no proxy from the environment is used.
        )

    @cached_property
    def model(self) -> str:
        """The named model, or else the first that the server lists and that is no embedder."""
        if self._named:
            return self._named
        with self._errors():
            self._require_success(response := self._client.get("models"))
            names = [str(entry["id"]) for entry in response.json()["data"] or ()]
        if not (names := [name for name in names if "embed" not in name.lower()]):
            raise ModelError(f"{self._where} lists no chat model. Load one there, or name it with --model.")
        return names[0]

    def count(self, prompt: Prompt) -> int:
        return sum(len(message.content.encode()) // BYTES_A_TOKEN + 5 for message in prompt.messages)

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Token]:
        messages = [{"role": m.role, "content": _CONTROL.sub(rf"\g<0>{_JOINER}", m.content)} for m in prompt.messages]
        request = {"model": self.model, "messages": messages, "stream": True, "max_tokens": sampling.max_tokens}
        request |= {"temperature": sampling.temperature, "seed": sampling.seed}
        finished = False
        with self._errors(), self._client.sse("chat/completions", method="POST", json=request) as events:
            self._require_success(events.response)
            for event in filter(lambda event: event.data, events):
                if event.data == "[DONE]":
                    return
                if "error" in (chunk := json.loads(event.data)):
                    raise ModelError(f"{self._where} failed in mid-answer: {_message(chunk)}.")
                for choice in chunk["choices"][:1]:
                    finished = finished or bool(choice.get("finish_reason"))
                    if text := (choice.get("delta") or {}).get("content"):
                        yield Token(text.replace(_JOINER, ""))
        if not finished:
            raise ModelError(f"{self._where} broke off its answer. See its log, and ask again.")

    def streams(self, prompts: Sequence[Prompt], sampling: Sampling, *, width: int, watch: bool = False) -> Streams:
        raise ModelError("A server gives no logits, so this needs a local model.")

    def _require_success(self, response: http.Response) -> None:
        if response.is_success:
            return
        detail = ""
        with suppress(ValueError, AttributeError):
            detail = f": {_message(json.loads(response.read()))}"
        advice = _ADVICE.get(response.status_code, "See its log.")
        raise ModelError(f"{self._where} answered {response.status_code} {response.reason_phrase}{detail}. {advice}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (http.ConnectError, http.ConnectTimeout) as error:
            raise ModelError(f"{self._where} cannot be reached ({error}). Start it, or correct --server.") from None
        except http.TimeoutException:
            raise ModelError(f"{self._where} timed out after {self._seconds:g} s. RAG_TIMEOUT allows more.") from None
        except (http.SSEError, ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{self._where} does not answer as OpenAI's API does. {_ADVICE[404]}") from None
        except http.HTTPError as error:
            raise ModelError(f"{self._where} broke off its answer ({error}). See its log, and ask again.") from None

    def close(self) -> None:
        self._client.close()


def _base_url(given: str) -> http.URL:
    """A bare host gets /v1, and a whole endpoint loses its last part."""
    with suppress(http.InvalidURL):
        url = http.URL(given if "://" in given else f"http://{given}")
        if url.scheme in ("http", "https") and url.host:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")
    raise ModelError(f"{given} is no server's URL. Write it as http://localhost:11434/v1.")


def _message(body: dict[str, Any]) -> str:
    error = body.get("error") or body.get("detail") or body
    text = str(error.get("message", error) if isinstance(error, dict) else error)
    if key := os.environ.get(KEY, "").strip():
        text = text.replace(key, "…")
    return " ".join(text.split())[:200].rstrip(".")

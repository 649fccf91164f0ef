"""The connection to a model server, and its failures as errors. Only the host that the user named is contacted."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2 as http

from rag_cli.errors import ModelError

KEY = "RAG_API_KEY"
CONNECT_SECONDS = 5
_ADVICE = {
    401: f"Put its key in {KEY}.",
    403: f"Check the key in {KEY}.",
    404: "Check the URL, which usually ends in /v1, and --model.",
    429: "It is busy or over its limit; try again later.",
    503: "It may still be loading its model; try again shortly.",
}


class NoResponseError(ModelError):
    """The server cannot be reached, or took too long."""


class BadRequestError(ModelError):
    """The server objects to something in the request. `body` is all that it said."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message)
        self.body = body


class Endpoint:
    def __init__(self, address: str, seconds: float) -> None:
        url = _base_url(address)
        self.where = f"The server at {url.copy_with(userinfo=b'', query=None)}"
        self._seconds = seconds
        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{KEY} holds characters that no key has. Set it again.")
        self._client = http.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=http.Timeout(seconds, connect=min(CONNECT_SECONDS, seconds)),
            transport=http.HTTPTransport(),  # With a transport of its own, no proxy from the environment is used.
        )

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON at a path. With a body, it is a POST."""
        with self._request(path, body) as (response, _):
            return json.loads(response.read())

    @contextmanager
    def events(self, path: str, body: dict[str, Any]) -> Iterator[tuple[Iterator[str], "Deadline"]]:
        """The data of each server-sent event, and the deadline that the caller renews when one is of use."""
        with self._request(path, body) as (response, deadline):
            yield (event.data for event in http.EventSource(response) if event.data), deadline

    @contextmanager
    def _request(self, path: str, body: dict[str, Any] | None) -> Iterator[tuple[http.Response, "Deadline"]]:
        deadline = Deadline(self._seconds)
        with self.errors(), self._client.stream("POST" if body else "GET", path, json=body) as response:
            assert isinstance(response.stream, http.SyncByteStream)
            response.stream = _Timed(response.stream, deadline)
            if not response.is_success:
                raise self._refusal(response)
            yield response, deadline

    def _refusal(self, response: http.Response) -> ModelError:
        status, body, detail = response.status_code, response.read().decode(errors="replace"), ""
        with suppress(ValueError, AttributeError):
            detail = f": {cause(json.loads(body))}"
        message = f"{self.where} answered {status} {response.reason_phrase}{detail}. "
        message += _ADVICE.get(status, "See its log.")
        # Some servers refuse log-probabilities as forbidden, or as a failure of their own.
        return BadRequestError(message, body) if status in (400, 422) or "logprobs" in body else ModelError(message)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Names a failure of the connection, or JSON of another shape than the API's."""
        try:
            yield
        except (http.ConnectError, http.ConnectTimeout) as error:
            raise NoResponseError(f"{self.where} cannot be reached ({error}). Start it, or correct --server.") from None
        except (http.TimeoutException, TimeoutError):
            raise NoResponseError(
                f"{self.where} timed out after {self._seconds:g} s. RAG_TIMEOUT allows more."
            ) from None
        except (http.SSEError, ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.where} does not answer as OpenAI's API does. {_ADVICE[404]}") from None
        except http.HTTPError as error:
            raise ModelError(f"{self.where} broke off its answer ({error}). See its log, and ask again.") from None

    def close(self) -> None:
        self._client.close()


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.renew()

    def renew(self) -> None:
        self._end = time.monotonic() + self._seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise TimeoutError


class _Timed(http.SyncByteStream):
    """A body that ends at its deadline. The client's own timeout starts afresh with every keep-alive."""

    def __init__(self, stream: http.SyncByteStream, deadline: Deadline) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            yield chunk
            self._deadline.check()

    def close(self) -> None:
        self._stream.close()


def _base_url(given: str) -> http.URL:
    """A bare host gets /v1, and a whole endpoint loses its last part."""
    with suppress(http.InvalidURL):
        url = http.URL(given if "://" in given else f"http://{given}")
        if url.scheme in ("http", "https") and url.host:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")
    raise ModelError(f"{given} is no server's URL. Write it as http://localhost:11434/v1.")


def cause(body: dict[str, Any]) -> str:
    """The server's own words for an error, on one line and without the key."""
    error = body.get("error") or body.get("detail") or body
    text = str(error.get("message", error) if isinstance(error, dict) else error)
    if key := os.environ.get(KEY, "").strip():
        text = text.replace(key, "…")
    return " ".join(text.split())[:200].rstrip(".")

"""What a server tells of its models: which can chat, which run elsewhere, and how many tokens one holds.

OpenAI's API has a field for none of these. llama-server and vLLM add the window to their list, and Ollama has an API of
its own beside /v1. A server that tells nothing is no worse off.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from rag_cli.errors import ModelError
from rag_cli.models.prepare.cache import guess_role
from rag_cli.models.servers.endpoint import Endpoint, NoResponseError

log = logging.getLogger(__name__)

CLOUD_TAG = re.compile(r":(?:[^:/]*-)?cloud$", re.IGNORECASE)
"""Ollama forwards such a name to its cloud, though it may not list it. It forwards a question about the model, too."""


class ServedModels:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def first_for_chat(self) -> str:
        """Never one that would take the user's passages to another host."""
        with self._endpoint.errors():
            names = [str(entry["id"]) for entry in self._listed]
        if name := next((name for name in names if not self.remote_host(name) and self._chats(name)), None):
            return name
        but = " but for cloud models, which rag never chooses" if any(map(self.remote_host, names)) else ""
        raise ModelError(f"{self._endpoint.where} lists no chat model{but}. Load one there, or name it with --model.")

    def remote_host(self, name: str) -> str | None:
        """Where the server sends the prompts of one of Ollama's cloud models."""
        listed = self._remote_hosts.get(name.lower()) or self._remote_hosts.get(f"{name.lower()}:latest")
        return listed or ("Ollama's cloud" if CLOUD_TAG.search(name) else self._details(name).get("remote_host"))

    def window(self, name: str) -> int | None:
        with self._if_offered():
            for entry in self._listed:
                size = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
                if size and (entry["id"] == name or len(self._listed) == 1):  # llama-server answers to any name.
                    return int(size)
            if self._is_ollama:
                # It settles on a window when it loads a model, which a request without a prompt makes it do.
                self._endpoint.call("../api/generate", {"model": name, "stream": False})
                windows = {entry["name"].lower(): int(entry["context_length"]) for entry in self._running()}
                return windows.get(name.lower()) or windows.get(f"{name.lower()}:latest")
        return None

    @cached_property
    def _listed(self) -> list[dict[str, Any]]:
        return list(self._endpoint.call("models")["data"] or ())

    @cached_property
    def _remote_hosts(self) -> dict[str, str | None]:
        with self._if_offered():
            entries = self._endpoint.call("../api/tags")["models"] if self._is_ollama else ()
            return {entry["name"].lower(): entry.get("remote_host") for entry in entries}
        return {}

    def _details(self, name: str) -> dict[str, Any]:
        with self._if_offered():
            return dict(self._endpoint.call("../api/show", {"model": name})) if self._is_ollama else {}
        return {}

    def _chats(self, name: str) -> bool:
        if capabilities := self._details(name).get("capabilities"):
            return "completion" in capabilities
        return guess_role(name.removesuffix(".gguf")) == "generator"

    @cached_property
    def _is_ollama(self) -> bool:
        with self._if_offered():
            self._running()
            return True
        return False

    def _running(self) -> list[dict[str, Any]]:
        return list(self._endpoint.call("../api/ps")["models"])

    @contextmanager
    def _if_offered(self) -> Iterator[None]:
        try:
            with self._endpoint.errors():
                yield
        except NoResponseError:
            raise
        except ModelError as error:
            log.debug("%s", error)

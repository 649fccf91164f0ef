"""`rag serve`: a process that keeps the models loaded, and runs the commands that clients send to its socket.

It keeps nothing else. Each command opens its index afresh, so any folder is served, and no update is missed.
"""

import gc
import hashlib
import json
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rag_cli.errors import RagError
from rag_cli.models.loader import Models
from rag_cli.models.prepare.cache import canonical
from rag_cli.serve import client
from rag_cli.serve.caller import Caller, Gone, Surroundings, Turns
from rag_cli.settings import Settings

log = logging.getLogger(__name__)

PATIENCE = 20.0
"""Seconds that a command waits for its turn, before it is told to work alone."""
TICK = 0.5
MODELS = ("model", "embedder", "reranker", "reader", "checker")
PER_COMMAND = ("profile", "cutoff", "timeout", "update", "collection")
"""Settings that no loaded model depends on."""
HEAVY = ("rag_cli.jobs.turn", "rag_cli.store.vectors", "faiss", "rich.console", "pint")


class Resident:
    """`flags_of` gives the settings that a command line sets, or None if it is wrong. `run` runs it."""

    def __init__(
        self,
        settings: Settings,
        flags_of: Callable[[list[str]], dict[str, Any] | None],
        run: Callable[[list[str]], int],
    ) -> None:
        self._settings, self._flags_of, self._run = _absolute(settings), flags_of, run
        self._identity, self._code = _identity(settings), _stamps(Path(client.PACKAGE))
        self._turns, self._callers = Turns(), list[threading.Thread]()
        self._last_used, self._is_outdated = time.monotonic(), False

    def serve(self, idle_seconds: float | None, load: Callable[[Models], None]) -> str:
        """Until interrupted, or else it returns why it has stopped."""
        name = hashlib.sha256(ascii((client.PACKAGE, sys.prefix, self._identity, self._code)).encode()).hexdigest()
        with _claimed(name[:12]) as path, closing(Models(self._settings)) as models:
            models.share()
            load(models)
            for module in HEAVY:
                import_module(module)
            gc.freeze()
            self._home = replace(Surroundings.current(), folder=os.sep)
            self._home.enter()
            try:
                with _listening(path) as listener:
                    log.info("Ready. Commands with these settings now use the loaded models. Ctrl-C stops.")
                    reason = self._accept(listener, idle_seconds)
                for thread in self._callers:
                    thread.join()
                return reason
            finally:
                if not self._turns.take(TICK):
                    os._exit(0)  # A model cannot be closed under the question that it works on, which may be long.

    def _accept(self, listener: socket.socket, idle_seconds: float | None) -> str:
        self._last_used = time.monotonic()
        while not self._is_outdated:
            with suppress(TimeoutError):
                self._callers.append(threading.Thread(target=self._attend, args=[listener.accept()[0]], daemon=True))
                self._callers[-1].start()
            self._callers = [thread for thread in self._callers if thread.is_alive()]
            if idle_seconds and not self._callers and time.monotonic() - self._last_used > idle_seconds:
                return "No command has come for the time that --idle allows."
        return "rag has been changed or upgraded. Start `rag serve` again."

    def _attend(self, connection: socket.socket) -> None:
        """To hang up is to leave the command to the client."""
        with connection, suppress(Gone, OSError):
            connection.settimeout(PATIENCE)
            if not (request := self._request(connection)):
                return
            connection.settimeout(None)
            with closing(Caller(connection, request, self._turns, self._home)) as caller:
                caller.send(client.HEARD)
                with caller.turn(PATIENCE):
                    if not self._suits(request["arguments"]):
                        return
                    try:
                        status = self._execute(request["arguments"])
                    finally:
                        self._last_used = time.monotonic()
                caller.send(client.EXIT, str(status).encode())

    def _request(self, connection: socket.socket) -> dict[str, Any] | None:
        """None unless it comes from this very installation, as it was when the server started."""
        kind, data = client.receive(connection)
        with suppress(ValueError, LookupError, TypeError):
            request = dict(json.loads(data))
            if kind == client.REQUEST and (request["package"], request["python"]) == (client.PACKAGE, sys.prefix):
                self._is_outdated = _stamps(Path(client.PACKAGE)) != self._code
                return None if self._is_outdated else request
        return None

    def _suits(self, arguments: list[str]) -> bool:
        with suppress(RagError):  # The client will meet the error too, and tell it.
            flags = self._flags_of(arguments)
            return flags is not None and _identity(Settings.resolve(**flags)) == self._identity
        return False

    def _execute(self, arguments: list[str]) -> int:
        if "--verbose" in arguments:
            sys.stderr.write(f"Served by `rag serve`, process {os.getpid()}.\n")
        return self._run(arguments)


def _absolute(settings: Settings) -> Settings:
    names: dict[str, Any] = {role: canonical(name) for role in MODELS if (name := getattr(settings, role))}
    adapter = settings.adapter and settings.adapter.resolve()
    return replace(settings, cache=settings.cache.resolve(), adapter=adapter, **names)


def _identity(settings: Settings) -> dict[str, Any]:
    """What decides which models are loaded, and how. A model's files may be replaced under the same name."""
    values = {name: value for name, value in asdict(_absolute(settings)).items() if name not in PER_COMMAND}
    paths = [Path(values[name]) for name in (*MODELS, "adapter") if values[name]]
    return values | {"files": [_stamps(path) for path in paths if path.is_absolute()]}


def _stamps(path: Path) -> list[tuple[str, int]]:
    """When a file was last changed, or each file under a folder."""
    try:
        if not path.is_dir():
            return [(str(path), path.stat().st_mtime_ns)]
        entries = [entry for entry in os.scandir(path) if entry.name != "__pycache__"]
        files = [(entry.path, entry.stat().st_mtime_ns) for entry in entries if entry.is_file()]
        folders = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return sorted(files + [stamp for folder in folders for stamp in _stamps(folder)])


@contextmanager
def _claimed(name: str) -> Iterator[Path]:
    """The socket's path, held by a lock that dies with the process."""
    folder = client.socket_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    if not client.is_private(folder):
        raise RagError(
            f"{folder} is not a folder that only you can open, so it cannot hold the socket. "
            "Remove it, or set XDG_RUNTIME_DIR to a folder of your own."
        )
    lock = FileLock(folder / f"{name}.lock", mode=0o600)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise RagError("`rag serve` is already running with these settings.") from None
    try:
        yield folder / f"{name}.sock"
    finally:
        lock.release()


@contextmanager
def _listening(path: Path) -> Iterator[socket.socket]:
    path.unlink(missing_ok=True)  # Left by a server that was killed.
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(path))
            path.chmod(0o600)
            listener.listen()
            listener.settimeout(TICK)
            yield listener
        finally:
            path.unlink(missing_ok=True)

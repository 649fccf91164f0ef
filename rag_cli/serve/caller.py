"""A command that `rag serve` runs for a client: in the client's folder, with its variables and its streams.

Those belong to the whole process, and a model works on one question at a time. So commands take turns. One gives
up its turn between the lines of its input, so that a batch, or a pipe that is slow to fill, holds up no other.
Its output is queued, and it waits for that to be read only out of turn, so a pager holds up no other either.
"""

import errno
import io
import logging
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from typing import Any, Self, TextIO

from rag_cli.serve import client

log = logging.getLogger("rag_cli")


class Gone(KeyboardInterrupt):
    """The client has ended. Like Ctrl-C, this is no error for a command to catch."""


class Turns:
    """A lock that one who has just let go of cannot take again ahead of one who waits."""

    def __init__(self) -> None:
        self._next, self._current = threading.Lock(), threading.Lock()

    def take(self, timeout: float = -1) -> bool:
        if not self._next.acquire(timeout=timeout):
            return False
        try:
            return self._current.acquire(timeout=timeout)
        finally:
            self._next.release()

    def give(self) -> None:
        self._current.release()

    @property
    def wanted(self) -> bool:
        return self._next.locked()


@dataclass(frozen=True)
class Surroundings:
    folder: str
    environment: dict[str, str]
    streams: tuple[TextIO, TextIO, TextIO]
    log_level: int = logging.WARNING

    @classmethod
    def current(cls) -> Self:
        try:
            folder = str(Path.cwd())
        except OSError:
            folder = os.sep
        return cls(folder, dict(os.environ), (sys.stdin, sys.stdout, sys.stderr), log.level)

    def enter(self) -> None:
        os.chdir(self.folder)
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
        time.tzset()
        sys.stdin, sys.stdout, sys.stderr = self.streams
        log.setLevel(self.log_level)


class Caller:
    def __init__(self, connection: socket.socket, request: dict[str, Any], turns: Turns, home: Surroundings) -> None:
        self._connection, self._turns, self._home = connection, turns, home
        self._outbox, self._thread = Queue[tuple[bytes, bytes] | None](), threading.current_thread()
        self._input, self._is_gone, self._is_stopped, self._is_read = io.BytesIO(), False, False, True
        kinds = zip((client.INPUT, client.OUTPUT, client.ERRORS), request["terminals"], strict=True)
        stdin, stdout, stderr = (_Stream(self, kind, is_terminal) for kind, is_terminal in kinds)
        stdin.name = request["input"]
        streams = (
            io.TextIOWrapper(io.BufferedReader(stdin), "utf-8"),
            io.TextIOWrapper(stdout, "utf-8", write_through=True),
            io.TextIOWrapper(stderr, "utf-8", write_through=True),
        )
        self._own = Surroundings(request["folder"], request["environment"], streams)
        threading.Thread(target=self._deliver, daemon=True).start()

    def _deliver(self) -> None:
        while message := self._outbox.get():
            with suppress(OSError):  # `_listen` finds that the client has gone.
                client.send(self._connection, *message)
            self._outbox.task_done()

    def close(self) -> None:
        """Waits until the client has taken all its output, or has gone."""
        self._outbox.join()
        self._outbox.put(None)

    @contextmanager
    def turn(self, patience: float) -> Iterator[None]:
        if not self._turns.take(patience):
            raise TimeoutError
        try:
            self._own.enter()
            yield
        finally:
            self._leave()

    def _leave(self) -> None:
        try:
            self._home.enter()
        finally:
            self._turns.give()

    @contextmanager
    def _aside(self) -> Iterator[None]:
        own = Surroundings.current()
        self._leave()
        try:
            yield
        finally:
            self._turns.take()
            own.enter()

    def read_line(self, most: int) -> bytes:
        line = self._input.readline(most)
        if line and self._outbox.empty() and not self._turns.wanted:
            return line
        with self._aside():
            self._outbox.join()
            if not line:
                self._outbox.put((client.INPUT, b""))
                kind, data = client.receive(self._connection)
                if kind == client.UNREAD:
                    self._is_read, (kind, data) = False, client.receive(self._connection)
                if kind != client.INPUT:
                    raise Gone
                self._input = io.BytesIO(data)
        return line or self._input.readline(most)

    def is_read(self) -> bool:
        """Whether the client's stdout takes more."""
        self._listen()
        return self._is_read

    def _listen(self) -> None:
        """Unasked, a client only says that its stdout takes no more, or hangs up."""
        while not self._is_gone and select.select([self._connection], [], [], 0)[0]:
            if client.receive(self._connection)[0] == client.UNREAD:
                self._is_read = False
            else:
                self._is_gone = True

    def send(self, kind: bytes, data: bytes = b"") -> None:
        """Stops the command where the client has gone, but lets it print what it will as it cleans up."""
        if threading.current_thread() is self._thread and not self._is_stopped:  # A progress bar has its own thread.
            self._listen()
            if self._is_gone:
                self._is_stopped = True
                raise Gone
        self._outbox.put((kind, data))


class _Stream(io.RawIOBase):
    name = "<client>"

    def __init__(self, caller: Caller, kind: bytes, is_terminal: bool) -> None:
        self._caller, self._kind, self._is_terminal = caller, kind, is_terminal

    def isatty(self) -> bool:
        return self._is_terminal

    def readable(self) -> bool:
        return self._kind == client.INPUT

    def writable(self) -> bool:
        return not self.readable()

    def readinto(self, buffer: Any) -> int:
        line = self._caller.read_line(len(buffer))
        buffer[: len(line)] = line
        return len(line)

    def write(self, data: Any) -> int:
        if self._kind == client.OUTPUT and not self._caller.is_read():
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        if data:
            self._caller.send(self._kind, bytes(data))
        return len(data)

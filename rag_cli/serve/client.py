"""Hands a command to a running `rag serve`, and relays its input and output.

Every command passes through here first, so this imports only the standard library, and little of that.
"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rag_cli.serve.outlets import is_read

if TYPE_CHECKING:
    from socket import socket

COMMANDS = ("ask", "search", "verify", "quiz", "summarize", "extract")
PACKAGE = str(Path(__file__).parents[1])
GREETING_SECONDS = 1.0
"""A server that is silent for so long has been suspended."""
CHUNK = 1 << 16
# The kinds of message. The client sends a REQUEST, then an INPUT whenever it is asked for one,
# and UNREAD once its stdout takes no more.
REQUEST, HEARD, OUTPUT, ERRORS, INPUT, UNREAD, EXIT = b"R", b"H", b"O", b"E", b"I", b"U", b"X"


def send(connection: "socket", kind: bytes, data: bytes = b"") -> None:
    connection.sendall(kind + len(data).to_bytes(4) + data)


def receive(connection: "socket") -> tuple[bytes, bytes]:
    """A message's kind and data. The kind is empty where the other side has gone."""

    def exactly(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (part := connection.recv(min(CHUNK, size - len(data)))):
                raise ConnectionResetError
            data += part
        return bytes(data)

    try:
        head = exactly(5)
        return head[:1], exactly(int.from_bytes(head[1:]))
    except OSError:
        return b"", b""


def socket_folder() -> Path:
    """A socket's whole path may have about 100 bytes."""
    places = (os.environ.get(name, "") for name in ("XDG_RUNTIME_DIR", "TMPDIR"))
    usable = (place for place in places if len(os.fsencode(place)) < 70 and os.access(place, os.W_OK))
    return Path(next(usable, "/tmp"), f"rag-{os.getuid()}").absolute()


def is_private(folder: Path) -> bool:
    """Whether only this user can put a socket there, or reach one."""
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def served(arguments: list[str]) -> int | None:
    """The command's exit status, or None where no server has taken it."""
    if sys.platform == "win32" or not arguments or arguments[0] not in COMMANDS:
        return None
    try:
        sockets = sorted(folder.glob("*.sock")) if is_private(folder := socket_folder()) else []
        if not sockets or any(map(_is_ours_alone, arguments)):
            return None
        request = _request(arguments)
    except OSError:
        return None
    return next((status for path in sockets if (status := _try(path, request)) is not None), None)


def _is_ours_alone(argument: str) -> bool:
    """Such as /dev/stdin, or the /dev/fd/63 of a shell's <(…): the server would open its own."""
    name = argument.partition("=")[2] if argument.startswith("--") else argument
    with suppress(OSError, ValueError):
        return name.startswith(("/dev/", "/proc/")) or Path(name).is_fifo()
    return False


def _request(arguments: list[str]) -> bytes:
    import json

    size = os.terminal_size((0, 0))
    for descriptor in (2, 1, 0):
        with suppress(OSError):
            size = os.get_terminal_size(descriptor)
    request: dict[str, Any] = {
        "package": PACKAGE,
        "python": sys.prefix,
        "arguments": arguments,
        "folder": str(Path.cwd()),
        "environment": {"COLUMNS": str(size.columns or 80), "LINES": str(size.lines or 25), **os.environ},
        "input": os.path.realpath("/dev/stdin"),
        "terminals": [stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)],
    }
    return json.dumps(request).encode()


def _try(path: Path, request: bytes) -> int | None:
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(GREETING_SECONDS)
        try:
            connection.connect(str(path))
            send(connection, REQUEST, request)
        except OSError:
            return None
        if receive(connection)[0] != HEARD:
            return None
        connection.settimeout(None)
        return _relay(connection)


def _relay(connection: "socket") -> int | None:
    """A server that hangs up before anything was read or printed has left the command to us."""
    has_begun = has_told = False
    while (message := receive(connection))[0]:
        kind, data = message
        if kind == EXIT:
            return int(data)
        if kind == INPUT:
            typed = os.read(sys.stdin.fileno(), CHUNK)
            with suppress(OSError):  # The next `receive` finds that it has gone.
                send(connection, INPUT, typed)
        else:
            stream = (sys.stdout if kind == OUTPUT else sys.stderr).buffer
            stream.write(data)
            stream.flush()
        if not (is_read() or has_told):
            with suppress(OSError):
                send(connection, UNREAD)
            has_told = True
        has_begun = True
    if has_begun:
        raise ConnectionError("`rag serve` stopped before the command was done. Run the command again.")
    return None

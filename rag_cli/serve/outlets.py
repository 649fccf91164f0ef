"""A command's stdout and stderr, which never raise: a failed write must not take the place of its verdict.

A loop that could go on for long asks `is_read` whether it is still of use. This imports only the standard library.
"""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TextIO

_CLOSED = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL if sys.platform == "win32" else errno.EBADF)


class Outlet(io.RawIOBase):
    """Passes bytes on to a stream until that fails, and drops them from then on."""

    name = "<output>"

    def __init__(self, stream: TextIO, *, is_read: bool) -> None:
        self._stream, self.is_read = stream, is_read
        self.failure: OSError | None = None
        """Why output was lost, unless its reader only wanted no more."""

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        try:
            if self.is_read:
                self._stream.buffer.write(data)
                self._stream.buffer.flush()
        except OSError as error:
            self.is_read, self.failure = False, None if error.errno in _CLOSED else error
            with suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
                os.dup2(null.fileno(), self.fileno())  # Python flushes again as it exits, and would exit with 120.
        return len(data)


@contextmanager
def outlets() -> Iterator[Outlet]:
    """Puts an outlet in front of stdout and of stderr, and gives stdout's. A closed stream becomes the null device."""
    before = sys.stdin, sys.stdout, sys.stderr
    with ExitStack() as stack:
        sys.stdin, stdout, stderr = (
            stream or stack.enter_context(open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123
            for stream in before
        )
        pair = Outlet(stdout, is_read=stdout is before[1]), Outlet(stderr, is_read=True)
        sys.stdout, sys.stderr = (io.TextIOWrapper(each, "utf-8", "replace", write_through=True) for each in pair)
        try:
            yield pair[0]
        finally:
            sys.stdin, sys.stdout, sys.stderr = before


def is_read() -> bool:
    """Whether all that was written to stdout so far has arrived."""
    outlet = getattr(sys.stdout, "buffer", None)
    return not isinstance(outlet, Outlet) or outlet.is_read

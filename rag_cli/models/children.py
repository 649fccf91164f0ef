"""Child processes and scratch folders that do not outlive their parent, however it ends.

A killed process runs no clean-up. So a child waits on a pipe that only its parent holds, and each scratch folder has
such a child to remove it. In case both are killed, the folder also holds a lock that dies with its owner.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

_LOCK, _LOCKED = "rag-scratch.lock", "rag-scratch"
_SWEEPER = """
import os, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to every process.
os.read(0, 1)
import shutil, time
for pause in (0, 0.2, 1):  # The owner's other children may write for a moment more.
    time.sleep(pause)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def scratch_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder. Those of its kind that killed processes left behind are removed first."""
    from filelock import FileLock

    parent = parent or Path(tempfile.gettempdir())
    for marker in list(parent.glob(f"{prefix}*/{_LOCKED}")):
        with suppress(OSError):  # Its owner still has the lock, or is another user.
            with FileLock(marker.with_name(_LOCK), timeout=0):
                pass
            shutil.rmtree(marker.parent)
    with (
        ExitStack() as sweeper,
        tempfile.TemporaryDirectory(dir=parent, prefix=prefix) as name,
        FileLock(Path(name, _LOCK)),
    ):
        # In a session of its own, which no signal to the terminal's processes reaches. It outlasts the folder.
        command = [sys.executable, "-I", "-S", "-c", _SWEEPER, name]
        sweeper.enter_context(
            _tied(command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        Path(name, _LOCKED).touch()  # Only now, so that nobody takes a folder that is not yet locked for a dead one.
        yield Path(name)


def tied_child(module: str, *arguments: object, **options: Any) -> "AbstractContextManager[subprocess.Popen[str]]":
    """Runs a module as a script, with `options` for `Popen`. If this process dies, it ends."""
    # -P keeps the current folder, which may hold anyone's Python files, off the import path.
    return _tied([sys.executable, "-P", "-m", __name__, module, *map(str, arguments)], **options)


@contextmanager
def _tied(command: list[str], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    reading, writing = os.pipe()
    with (
        os.fdopen(reading),
        os.fdopen(writing, "w"),
        subprocess.Popen(command, stdin=reading, text=True, errors="replace", **options) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # Nothing is ever written, so this returns when the parent's end closes.
    os._exit(1)


def main() -> None:
    _, *sys.argv = sys.argv
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A library that asks a question must not wait on the pipe.
    threading.Thread(target=_end_with_parent, args=[pipe], daemon=True).start()
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()

"""Results to stdout, notices to stderr. A document's text never reaches the terminal as a command."""

import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from rag_cli.errors import RagError

if TYPE_CHECKING:
    from rich.console import Console

log = logging.getLogger("rag_cli")

# Escapes and other controls, and the marks that reverse the direction of what follows them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPED_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SURROGATES = re.compile("[\ud800-\udfff]")


class _Notices(logging.Handler):
    _last = ""

    def emit(self, record: logging.LogRecord) -> None:
        """A batch meets the same cause for a warning at every line, and says it once."""
        if (message := record.getMessage()) != self._last or record.levelno < logging.WARNING:
            sys.stderr.write(safe(_shortened(message)) + "\n")
        self._last = message


def set_volume(*, quiet: bool, verbose: bool) -> None:
    usual = logging.DEBUG + 5 if sys.stderr.isatty() else logging.INFO
    log.setLevel(logging.DEBUG if verbose else logging.ERROR if quiet else usual)
    log.handlers, log.propagate = [_Notices()], False


def wants_markdown(form: str, *, as_json: bool) -> bool:
    require_one_format(form, as_json=as_json)
    return form == "markdown"


def require_one_format(form: str, *, as_json: bool) -> None:
    if form != "text" and as_json:
        raise RagError(f"--format {form} and --json are two formats. Give one of them.")


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def safe(text: str) -> str:
    """Control characters spelled out, as `\\x1b`."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\f", "\n"))


def shown(path: Path) -> str:
    """Relative to the current folder where it lies under it."""
    here = _here()
    return str(path.relative_to(here) if here and path.is_relative_to(here) else path)


def _here() -> Path | None:
    """None where the current folder has been deleted."""
    try:
        return Path.cwd()
    except OSError:
        return None


def label(path: Path) -> str:
    """A path on one line."""
    return on_one_line(shown(path))


def on_one_line(name: str) -> str:
    return safe(name).replace("\n", "\\n").replace("\t", "\\t")


def _shortened(message: str) -> str:
    here = str(_here() or "").rstrip(os.sep)
    return re.sub(rf"(?<!\S){re.escape(here + os.sep)}(?=\S)", "", message) if here else message


def say(text: str = "", *, end: str = "\n") -> None:
    sys.stdout.write(safe(text) + end)


def say_json(value: Any) -> None:
    text = _SURROGATES.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    sys.stdout.write(_ESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")


def fail(message: str) -> None:
    sys.stderr.write(f"rag: {safe(_shortened(message))}\n")


def report(error: BaseException, *, verbose: bool) -> None:
    """Tells the error that has ended a command."""
    if verbose and not isinstance(error, RagError):
        sys.stderr.write(safe("".join(traceback.format_exception(error))))
    elif isinstance(error, FileNotFoundError) and not _here():
        fail("The current folder has been deleted or replaced. Enter one again with `cd`.")
    elif isinstance(error, RagError | OSError):
        fail(str(error))
    else:
        fail(f"Unexpected {type(error).__name__}: {error}. --verbose shows where.")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def console(file: TextIO) -> "Console":
    from rich.console import Console

    colours: Any = None if os.environ.get("NO_COLOR") else "auto"
    return Console(file=file, markup=False, emoji=False, highlight=False, color_system=colours)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar with the time left, on a terminal only. It appears at the first call."""
    if not sys.stderr.isatty() or not log.isEnabledFor(logging.INFO):
        yield lambda stage, done, total: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console(sys.stderr), transient=True, redirect_stdout=False)
    task = bar.add_task("")
    stages: list[str] = []

    def advance(stage: str, done: int, total: int) -> None:
        name = stage.partition(":")[0]  # What follows a colon may change within a stage.
        if stages[-1:] != [name]:
            stages.append(name)
            bar.reset(task, total=total, completed=done)
            bar.start()
        note = " (you can already search)" if stage == "embedding" else ""
        bar.update(task, description=stage.capitalize() + note, total=total, completed=done)

    try:
        yield advance
    finally:
        if stages:
            bar.stop()

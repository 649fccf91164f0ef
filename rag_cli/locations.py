"""The sources of the last answer or search, and the command that opens one at its line or page."""

import json
import os
import shlex
import sys
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rag_cli.errors import RagError
from rag_cli.formats.programs import which
from rag_cli.records import Answer, Citation, Passage

FILE = "sources.json"
LINE_AFTER_COLON = ("subl", "zed", "hx", "helix")
GOTO = ("code", "code-insiders", "codium", "cursor")
PDF_VIEWERS = {"okular": "--page", "evince": "--page-index", "papers": "--page-index", "zathura": "--page"}


@dataclass(frozen=True)
class Location:
    """Where a source is. It holds none of the text, which the index may be told to forget."""

    path: str
    page: int | None
    line: int | None
    checksum: int
    """Of the passage's text."""
    start: int = 0
    length: int = 0
    """Of the quote in that text. A search hit has none."""

    def is_at(self, passage: Passage) -> bool:
        return (self.checksum, self.page) == (_checksum(passage), passage.chunk.page)


def shown_by(answer: Answer) -> Sequence[Citation | Passage]:
    return answer.citations or ([answer.closest, *answer.next_closest] if answer.closest else [])


def remember(index: Path, shown: Sequence[Citation | Passage]) -> None:
    """An index that cannot be written to still answers."""
    if not os.access(index, os.W_OK):
        return
    draft = index / f"{FILE}.{os.getpid()}"
    with suppress(OSError):
        try:
            draft.write_text(json.dumps([asdict(_location(each)) for each in shown]))
            draft.replace(index / FILE)
        finally:
            draft.unlink(missing_ok=True)


def forget(index: Path) -> None:
    with suppress(OSError):
        (index / FILE).unlink()


def recall(index: Path, number: int) -> Location:
    try:
        sources = [Location(**fields) for fields in json.loads((index / FILE).read_bytes())]
    except (OSError, ValueError, TypeError):
        raise RagError(
            "There is no answer or search to open. Ask first. Those of --from or a read-only index are not kept."
        ) from None
    if number > len(sources):
        held = {0: "no source", 1: "only source 1"}.get(len(sources), f"sources 1 to {len(sources)}")
        raise RagError(f"There is no source {number}. The last answer or search had {held}.")
    return sources[number - 1]


def _location(shown: Citation | Passage) -> Location:
    passage, quote = (shown.passage, shown.quote) if isinstance(shown, Citation) else (shown, "")
    lines = (shown.lines if isinstance(shown, Citation) else None) or passage.chunk.lines
    start = max(0, passage.text.find(quote))
    return Location(str(passage.path), passage.chunk.page, lines and lines[0], _checksum(passage), start, len(quote))


def _checksum(passage: Passage) -> int:
    return zlib.crc32(passage.text.encode(errors="replace"))


def editor_command(path: Path, line: int) -> list[str]:
    """A file with lines may be a script, which the system's opener would run. So it always goes to an editor."""
    usual = ["notepad"] if sys.platform == "win32" else filter(which, ("editor", "nano", "vi"))
    if not (named := os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(iter(usual), None)):
        raise RagError("No editor was found. Set EDITOR, or add --print.")
    try:
        program, *options = [named] if which(named) else _words(named)
    except ValueError:
        raise RagError(f"The editor is set to {named!r}, which is no command. Set EDITOR, or add --print.") from None
    name = Path(program).stem.lower()
    if name in (*GOTO, *LINE_AFTER_COLON):
        return [program, *options, *(["--goto"] if name in GOTO else []), f"{path}:{line}"]
    return [program, *options, *([] if name == "notepad" else [f"+{line}"]), str(path)]


def _words(command: str) -> list[str]:
    if sys.platform == "win32":  # A backslash is no escape there. In that mode, shlex leaves the quotes on.
        return [word.strip("\"'") for word in shlex.split(command, posix=False)]
    return shlex.split(command)


def viewer_command(path: Path, page: int | None) -> list[str]:
    """The system's opener cannot be told a page, so a PDF viewer that can comes first."""
    if page and path.suffix.lower() == ".pdf" and (viewer := next(filter(which, PDF_VIEWERS), None)):
        return [viewer, f"{PDF_VIEWERS[viewer]}={page}", str(path)]
    return [{"darwin": "open", "win32": "explorer"}.get(sys.platform, "xdg-open"), str(path)]

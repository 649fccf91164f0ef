"""The sources of the last answer or search, and the command that opens one at its line or page."""

import json
import math
import os
import shlex
import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rag_cli.errors import RagError
from rag_cli.formats.programs import which
from rag_cli.records import Answer, Citation, Passage
from rag_cli.settings import data_path
from rag_cli.store.collections import name_of
from rag_cli.text.terms import WORD, content_terms, terms

FILE = "sources.json"
PINPOINTED = 200
"""Of the thousands of hits that `--all` may give, those past this many open at their first line of text."""
LINE_AFTER_COLON = ("subl", "zed", "hx", "helix")
HEADS = ("heading", "header")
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


def remember(indexes: Sequence[Path], shown: Sequence[Citation | Passage], query: str) -> None:
    """An index that cannot be written to still answers."""
    with suppress(OSError):
        _users_file().unlink()
    if (file := _file_for(indexes)) != _users_file() and not os.access(file.parent, os.W_OK):
        return
    sources = [asdict(_location(each, query if n < PINPOINTED else "")) for n, each in enumerate(shown)]
    record = {"indexes": list(map(str, indexes)), "sources": sources}
    draft = file.with_name(f"{FILE}.{os.getpid()}")
    with suppress(OSError):
        try:
            if file == _users_file():
                file.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(0o600)
            draft.write_text(json.dumps(record))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def forget(indexes: Sequence[Path]) -> None:
    with suppress(OSError):
        _file_for(indexes).unlink()


def last_asked() -> list[Path]:
    """The indexes of the last answer or search, if they were collections or several. Otherwise none."""
    with suppress(OSError, ValueError, TypeError, LookupError):
        return list(map(Path, json.loads(_users_file().read_bytes())["indexes"]))
    return []


def recall(indexes: Sequence[Path], number: int) -> Location:
    try:
        sources = [Location(**fields) for fields in json.loads(_file_for(indexes).read_bytes())["sources"]]
    except (OSError, ValueError, TypeError, LookupError):
        raise RagError(
            "There is no answer or search to open. Ask first. Those of --from or a read-only index are not kept."
        ) from None
    if number > len(sources):
        held = {0: "no source", 1: "only source 1"}.get(len(sources), f"sources 1 to {len(sources)}")
        raise RagError(f"There is no source {number}. The last answer or search had {held}.")
    return sources[number - 1]


def _file_for(indexes: Sequence[Path]) -> Path:
    """A project's index keeps its own. Others are asked from anywhere, and must be found from anywhere."""
    return _users_file() if indexes[1:] or name_of(indexes[0]) else indexes[0] / FILE


def _users_file() -> Path:
    return data_path() / FILE


def best_line(passage: Passage, query: str) -> tuple[int | None, int, str]:
    """The number of the line with most of the query's words, the first one's column in bytes, and the line's text.

    A word counts for less the more of the lines have it. Of equal lines, one that is no heading comes first.
    """
    wanted = set(content_terms(query) or terms(query))
    lines = [
        (block.line and block.line + n, text, wanted and wanted.intersection(terms(text)), block.kind not in HEADS)
        for block in passage.chunk.blocks
        for n, text in enumerate(block.text.split("\n"))
        if text.strip()
    ] or [(None, "", set(), False)]
    spread = Counter(term for _, _, held, _ in lines for term in held)
    number, text, held, _ = max(lines, key=lambda line: (math.fsum(1 + 1 / spread[term] for term in line[2]), line[3]))
    start = next((word.start() for word in WORD.finditer(text) if held.intersection(terms(word[0]))), 0)
    return number, len(text[:start].encode(errors="replace")) + 1, text.rstrip()


def _location(shown: Citation | Passage, query: str) -> Location:
    passage, quote = (shown.passage, shown.quote) if isinstance(shown, Citation) else (shown, "")
    line = shown.lines[0] if isinstance(shown, Citation) and shown.lines else best_line(passage, quote or query)[0]
    start = max(0, passage.text.find(quote))
    return Location(str(passage.path), passage.chunk.page, line, _checksum(passage), start, len(quote))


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

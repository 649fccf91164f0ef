"""What a command reads: indexes, or else the files of `--from`, or the text on stdin."""

import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rag_cli.cli import options as o
from rag_cli.cli.output import log, shown
from rag_cli.errors import RagError

if TYPE_CHECKING:
    from rag_cli.api import Answer, Citation, Index, Passage

Sources = Annotated[
    list[Path] | None,
    Option("--from", metavar="FILE", readable=False, help="Read this file, or - for stdin, with no index."),
]
Loose = Sequence[Path | bytes] | None
"""What is read in place of an index, if anything is."""


def takes_stdin(question: list[str] | None, *, batch: bool) -> bool:
    return batch or not question or question == ["-"]


def loose_sources(index: list[Path], sources: list[Path] | None, *, is_stdin_taken: bool) -> Loose:
    """Those of `--from`, or a pipe where there is no index. With an index, stdin may belong to a shell's loop."""
    from rag_cli.store.collections import holds_index

    if is_stdin_taken and Path("-") in (sources or ()):
        raise RagError("--from - takes stdin for the document, so give the question as an argument.")
    if sources or index or is_stdin_taken or sys.stdin.isatty() or any(map(holds_index, o.folders(index))):
        return sources
    if not (data := _source(Path("-"))):
        return None
    log.info("There is no index here, so the text on stdin is the document.")
    return [data]


def open_sources(index: list[Path], sources: Loose, flags: dict[str, Any]) -> "AbstractContextManager[Index]":
    from rag_cli.api import Index, Settings

    if not sources:
        return o.open_index(index, **flags)
    return Index.temporary(map(_source, sources), settings=Settings.resolve(**flags))


def remember_sources(answer: "Answer", opened: "Index", index: list[Path]) -> None:
    from rag_cli.locations import shown_by

    remember_shown(shown_by(answer), answer.question, opened, index)


def remember_shown(found: "Sequence[Citation | Passage]", query: str, opened: "Index", index: list[Path]) -> None:
    """For `rag open`. Those of a temporary index go with it, and older ones must not then pass for the last."""
    from rag_cli import locations
    from rag_cli.store.collections import locate

    locations.remember(opened.paths, found, query)
    if (usual := locate(index[0] if index else None)) != opened.path:
        locations.forget([usual])


def namer(opened: "Index", sources: Loose) -> Callable[[Path], str]:
    """What came through a pipe lies beside the temporary index, in a place that means nothing to the user."""
    return lambda path: path.name if sources and path.is_relative_to(opened.path.parent) else shown(path)


def _source(source: Path | bytes) -> Path | bytes:
    """A pipe can be read only once, so it is read here."""
    from rag_cli.formats.source import MAX_FILE_BYTES

    if source == Path("-"):
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if isinstance(source, Path) and source.exists() and stat.S_ISFIFO(source.stat().st_mode):
        with source.open("rb") as pipe:
            return pipe.read(MAX_FILE_BYTES + 1)
    return source

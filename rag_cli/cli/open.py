"""`rag open`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import label, log, set_volume
from rag_cli.errors import RagError, UnreadableError

if TYPE_CHECKING:
    from rag_cli.api import Index

VIEWER_SECONDS = 1.0
"""A viewer that has not failed by then is left running."""


@o.including(index=o.index_flags)
def open_source(
    index: list[Path],
    number: Annotated[int, Argument(metavar="N", min=1, help="The number that the source was shown with.")] = 1,
    printed: Annotated[bool, Option("--print", help="Print it with the passages round it, and open nothing.")] = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Open source N of the last answer or search, at its line or page."""
    from rag_cli.locations import last_asked

    set_volume(quiet=quiet, verbose=verbose)
    with o.open_index(index or last_asked()) as opened:
        show_source(opened, number, printed=printed)


def show_source(index: "Index", number: int, *, printed: bool = False) -> None:
    from rag_cli.cli.render import print_in_context, warn
    from rag_cli.locations import editor_command, recall, viewer_command

    source = recall(index.paths, number)
    passages = index.show(path := Path(source.path))  # An index may come from elsewhere: it opens only its own files.
    warn(passages[:1], 0)
    if printed:
        if not (same := [n for n, passage in enumerate(passages) if source.is_at(passage)]):
            raise RagError(f"{label(path)} no longer has that passage. Ask again.")
        at = min(same, key=lambda n: abs((passages[n].chunk.lines or (0,))[0] - (source.line or 0)))
        print_in_context(number, passages, at, (source.start, source.start + source.length))
    elif not (file := _on_disk(passages[0].path, index.path_of(path))):
        raise RagError(f"{label(path)} is no longer there. --print shows what the index has of it.")
    elif source.line:
        _launch(editor_command(file, int(source.line)), is_editor=True)
    else:
        log.info("Opening %s%s.", label(path), f" for page {source.page}" if source.page else "")
        _launch(viewer_command(file, source.page), is_editor=False)


def _on_disk(path: Path, index: Path) -> Path | None:
    """The file, or a copy of an archive's member, which lasts until the index next changes."""
    from rag_cli.store.archives import OPENED, member_at

    if not (member := member_at(path)):
        return path if path.is_file() else None
    try:
        data = member.read()
    except UnreadableError as error:
        raise RagError(f"{label(path)} {error}") from None
    (copy := index / OPENED / member.name).parent.mkdir(parents=True, exist_ok=True)
    copy.unlink(missing_ok=True)
    copy.write_bytes(data)
    log.info("%s is in an archive, so a copy is opened. Changes to it are not kept.", label(path))
    return copy


def _launch(command: list[str], *, is_editor: bool) -> None:
    """The path is absolute, and is passed as data, so that no file's name can be taken for a command or option."""
    import subprocess

    from rag_cli.formats.programs import which

    if not (program := which(command[0])):
        raise RagError(f"{command[0]} is not installed. {'Set EDITOR, or add' if is_editor else 'Add'} --print.")
    hidden = None if is_editor else subprocess.DEVNULL
    words = [program, *command[1:]]
    is_batch = sys.platform == "win32" and program.lower().endswith((".cmd", ".bat"))
    line, env = _through_cmd(words) if is_batch else (words, None)
    child = subprocess.Popen(line, env=env, stdin=hidden, stdout=hidden, stderr=hidden, start_new_session=not is_editor)
    try:
        status = child.wait(None if is_editor else VIEWER_SECONDS)
    except subprocess.TimeoutExpired:
        return
    if status and (is_editor or sys.platform != "win32"):  # Explorer exits with 1 when it has succeeded too.
        raise RagError(f"{command[0]} failed with status {status}. --print shows the source here.")


def _through_cmd(words: list[str]) -> tuple[str, dict[str, str]]:
    """The command line and the environment for a batch file, such as VS Code's code.cmd, which only cmd.exe can run.

    Each word goes in a variable. cmd.exe expands that once, so a % in it stays, and within quotes & | < > ^ are text.
    /v:off does the same for !. No file's name on Windows holds a quote.
    """
    variables = {f"RAG_OPEN_{number}": word for number, word in enumerate(words)}
    quoted = " ".join(f'"%{name}%"' for name in variables)
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /v:off /s /c "{quoted}"', os.environ | variables

"""Where an index is: a project's `.rag`, or a named collection in the user's data folder."""

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from rag_cli.errors import NoIndexError, RagError
from rag_cli.settings import StrPath, as_path, collection_names, data_path
from rag_cli.store.catalog import FILE

DEFAULT_NAME = ".rag"


def locate(named: StrPath | None) -> Path:
    """The named folder or RAG_INDEX; else the nearest .rag from here upwards; else a new one here."""
    if named := named or os.environ.get("RAG_INDEX"):
        folder = as_path(named).resolve()
        return folder / DEFAULT_NAME if (folder / DEFAULT_NAME / FILE).exists() else folder
    here = Path.cwd().resolve()
    nearest = (above / DEFAULT_NAME for above in (here, *here.parents))
    return next(filter(holds_index, nearest), here / DEFAULT_NAME)


def locate_all(named: Sequence[StrPath], default: str | None = None) -> list[Path]:
    """Each named folder once. With none, the usual one, or the `default` collections where there is no such."""
    if named:
        return list(dict.fromkeys(map(locate, named)))
    usual = locate(None)
    return existing([default]) if default and not (holds_index(usual) or os.environ.get("RAG_INDEX")) else [usual]


def holds_index(folder: Path) -> bool:
    return os.path.exists(folder / FILE)  # noqa: PTH110 - a folder that may not be entered holds none


def home() -> Path:
    return (data_path() / "collections").resolve()


def names() -> list[str]:
    return sorted(file.parent.name for file in home().glob(f"*/{FILE}"))


def name_of(folder: Path) -> str | None:
    return folder.name if folder.parent == home() else None


def folders_of(given: Iterable[str]) -> list[Path]:
    """Whether or not they have been made."""
    return [home() / name for name in collection_names(given)]


def existing(given: Iterable[str]) -> list[Path]:
    folders = folders_of(given)
    if missing := next((folder.name for folder in folders if not holds_index(folder)), None):
        known = f"There {'are' if names()[1:] else 'is'} {', '.join(names())}. " if names() else ""
        raise NoIndexError(f"There is no collection {missing}. {known}`rag index PATH --name {missing}` makes it.")
    return folders


def delete(folder: Path) -> None:
    """A collection's index, however damaged, unless a command is writing to it."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / "writer.lock", timeout=0.2):
            for entry in folder.iterdir():  # The catalog goes last, so a removal that is cut short can be run again.
                if entry.is_dir() and not entry.is_symlink():
                    shutil.rmtree(entry)
                elif entry.name not in (FILE, "writer.lock"):
                    entry.unlink()
            (folder / FILE).unlink()
    except Timeout:
        raise RagError(f"The collection {folder.name} is being written. Remove it once that has ended.") from None
    shutil.rmtree(folder, ignore_errors=True)

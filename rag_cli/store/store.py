"""An index folder: finding and creating it, one writer at a time, and a consistent view for readers."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rag_cli.errors import IndexBusyError, NoIndexError, RagError
from rag_cli.store import keyword_files
from rag_cli.store.catalog import FILE, Catalog
from rag_cli.store.collections import DEFAULT_NAME
from rag_cli.store.keywords import Keywords, shards_of
from rag_cli.store.vector_files import FaissStore
from rag_cli.store.vector_store import VectorStore

if TYPE_CHECKING:
    from rag_cli.store.vectors import Vectors

log = logging.getLogger(__name__)

Space = tuple[str, bytes | None]
"""An embedder, as `Catalog.embedder` gives it. Only vectors of one space can be compared."""
BRIEF_SECONDS = 15.0
"""A question's turn as the writer is over by then."""
_QUESTION = "a question"


def _inode_of(file: Path) -> tuple[int, int] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


class View:
    """One committed state of the index. The derived indexes were opened first, so they are never ahead."""

    def __init__(self, store: "Store") -> None:
        self.catalog = store.catalog
        self.identity = store.catalog.get("identity")
        self.revision: int | None = None
        self._keywords = keyword_files.open_keywords(store.folder, self.identity, read_only=store.catalog.read_only)
        self._vectors = store.vectors.find(self.identity)

    @property
    def intact(self) -> bool:
        return bool(self._keywords and (self._vectors or not self.catalog.vector_mark()[1]))

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords(list(shards_of(self._keywords, self.catalog)))

    @cached_property
    def vectors(self) -> "Vectors":
        from rag_cli.store.vectors import Vectors

        return Vectors(self._vectors, self.catalog)

    @cached_property
    def spaces(self) -> dict[Space, "Vectors"]:
        """The vectors, by their embedders. Several indexes that are read as one may have several."""
        return {self.catalog.embedder: self.vectors} if self.has_vectors else {}

    @cached_property
    def languages(self) -> dict[str, int]:
        return self.catalog.languages()

    @cached_property
    def has_vectors(self) -> bool:
        return self.catalog.count_chunks() > self.pending

    @cached_property
    def pending(self) -> int:
        return self.catalog.count_pending()


class Store:
    def __init__(self, folder: Path, *, create: bool = False, vectors: str | None = None) -> None:
        """`vectors` is the address of a database to keep them in."""
        self.folder, self._address = folder, vectors
        self._view: View | None = None
        self._closed = False
        self._open(create=create)

    def _open(self, *, create: bool) -> None:
        folder = self.folder
        self._inode: tuple[int, int] | None = None
        with self.disk_errors():
            if not (folder / FILE).exists():
                if not create:
                    raise NoIndexError(f"There is no index in {folder}. Run `rag index PATH` to make one.")
                self._create()
            elif not (folder / FILE).stat().st_size and (folder / keyword_files.FOLDER).exists():
                raise RagError(self.damaged("it is empty"))  # SQLite would take it for a new one.
            if create and (not (ignore := folder / ".gitignore").exists() or not ignore.stat().st_size):
                ignore.write_text("*\n")
            self.catalog = Catalog(folder)
            self._inode = _inode_of(folder / FILE)

    @property
    def _is_replaced(self) -> bool:
        """A deleted file stays readable while it is open, and for so long no other is given its inode."""
        return self._inode is None or self._inode != _inode_of(self.folder / FILE)

    def reopen_if_replaced(self) -> None:
        """Let go of an index that has been deleted or moved away, and open the one that is in its place."""
        if self._is_replaced and not self._closed:
            self._release()
            self._open(create=False)

    @cached_property
    def vectors(self) -> VectorStore:
        if self._address:
            from rag_cli.store.pgvector import PgvectorStore

            return PgvectorStore(self._address, self.catalog)
        return FaissStore(self.catalog)

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        ours = self.folder.name == DEFAULT_NAME or (self.folder / FILE).exists()
        if not ours and any(self.folder.iterdir()):
            raise RagError(f"{self.folder} holds other files. Name an empty or new folder for the index.")
        self.folder.chmod(0o700)
        (self.folder / FILE).touch(0o600)

    def close(self) -> None:
        self._closed = True
        self._release()

    def _release(self) -> None:
        self._view = None
        if vectors := vars(self).pop("vectors", None):
            vectors.close()
        self.catalog.close()

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Refuse an index that is closed or gone, and tell the failures of the disk in the user's terms."""
        if self._closed:
            raise RagError(f"The index in {self.folder} has been closed. Open it again with `Index.open`.")
        if self._is_replaced:
            raise RagError(f"The index in {self.folder} has been deleted or replaced. Run the command again.")
        with self.disk_errors():
            yield

    @contextmanager
    def disk_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            damaged = str(error).startswith(("no such", "Could not decode"))
            raise RagError(self.damaged(str(error)) if damaged else self._disk_trouble(error)) from error
        except sqlite3.DatabaseError as error:
            raise RagError(self.damaged(str(error))) from error
        except OSError as error:
            raise RagError(self._disk_trouble(error)) from error

    @contextmanager
    def snapshot(self) -> Iterator[Catalog]:
        """One state of the catalog, for a reader that needs no derived index."""
        with self.errors(), self.catalog.snapshot():
            yield self.catalog

    def _disk_trouble(self, error: Exception) -> str:
        return (
            f"Cannot work on the index in {self.folder}: {error}. Nothing committed is lost; "
            "check the free space and permissions, then run the command again."
        )

    def damaged(self, cause: str) -> str:
        return f"The catalog in {self.folder} is damaged ({cause}). Delete that folder and index again."

    @contextmanager
    def writing(self, *, wait: bool = False, question_waits: float | None = None) -> Iterator[None]:
        """Hold the writer's lock. It is the operating system's, so it dies with its process.

        Every writer waits for a question. A question waits for another writer until that has worked so many seconds.
        """
        from filelock import FileLock, Timeout

        lock, note = FileLock(self.folder / "writer.lock"), self.folder / "writer.txt"
        with self.errors():
            if self.catalog.read_only:
                raise RagError(f"The index in {self.folder} is read-only. It can be searched, but not changed.")
            self.vectors.require()
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                holder = (note.read_text(errors="replace")[:80] if note.exists() else "") or "another process"
                worked = abs(time.time() - note.stat().st_mtime) if note.exists() else 0
                patience = BRIEF_SECONDS if holder.startswith(_QUESTION) else (question_waits or 0) - worked
                if wait:
                    log.info("Waiting for %s to finish writing.", holder)
                try:
                    lock.acquire(timeout=-1 if wait else max(0, patience))
                except Timeout:
                    raise IndexBusyError(f"The index is being written by {holder}. Add --wait to queue.") from None
            try:
                who = "" if question_waits is None else f"{_QUESTION}, in "
                note.write_text(f"{who}process {os.getpid()} (started {time.strftime('%H:%M:%S')})")
                self.catalog.migrate()
                yield
            finally:
                lock.release()

    def audit(self) -> None:
        """Refuse a catalog that is not as it was written."""
        with self.snapshot() as catalog:
            if cause := catalog.broken_structure():
                raise RagError(self.damaged(cause))
            if paths := catalog.altered_documents():
                more = f" and {len(paths) - 1:,} more" if paths[1:] else ""
                raise RagError(
                    f"The catalog in {self.folder} is damaged: what it holds of {paths[0]}{more} has been altered. "
                    "`rag index rebuild` reads the files again."
                )

    def derive(self, *, thorough: bool = False) -> list[str]:
        """Bring both derived indexes up to the catalog, and name those that needed it."""
        done = {
            "keyword": keyword_files.catch_up(self.folder, self.catalog, thorough=thorough),
            "vector": self.vectors.catch_up(thorough=thorough),
        }
        return [name for name, needed in done.items() if needed]

    @contextmanager
    def reading(self, *, mend: bool = True) -> Iterator[View]:
        """With `mend`, a derived index that is missing or damaged is written again."""
        with self.errors():
            while True:
                view = self._view = self._view or (self._mended_view() if mend else View(self))
                with self.catalog.snapshot() as revision:
                    if view.revision in (None, revision) and view.identity == self.catalog.get("identity"):
                        view.revision = revision
                        yield view
                        return
                self._view = None

    def _mended_view(self) -> View:
        view = View(self)
        if view.intact or not self.catalog.count_chunks():
            return view
        # Where the lock or the disk cannot be had, the view derives what it needs in memory.
        with suppress(RagError), self.writing(question_waits=0):
            self.derive()
        return View(self)

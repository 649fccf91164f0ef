"""Where the catalog's vectors are kept for searching: a FAISS file, or a pgvector database.

A vector store is derived from the catalog, so it may be behind or lost. It only proposes ids. `Vectors` scores them
from the catalog, and searches whatever the store does not hold.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats


class Reach(NamedTuple):
    """It holds every vector of the catalog up to the id `last`: `size` in all, some perhaps deleted since."""

    last: int = 0
    size: int = 0


class VectorIndex(Protocol):
    """A store as one reader sees it. Both methods are called inside the reader's snapshot of the catalog."""

    def open(self) -> Reach:
        """An empty reach, where it cannot serve this state of the catalog."""

    def candidates(self, query: "Floats", count: int, allowed: Collection[int] | None) -> list[int] | None:
        """The ids of about the best of the allowed vectors. None, if it has lost what it held at its opening."""


class VectorStore(Protocol):
    @property
    def kind(self) -> str:
        """Its name in `rag index status`."""

    def require(self) -> None:
        """Fail if it cannot be reached. This is asked before the catalog is changed."""

    def catch_up(self, *, thorough: bool = False, lazily: bool = False) -> bool:
        """Bring it up to the catalog, under the writer's lock, and say whether that took any work.

        `thorough` verifies every vector, and leaves no deleted one.
        `lazily` says that more are coming, so a small lag may stay.
        """

    def find(self, identity: str) -> VectorIndex | None:
        """Called before a reader takes its snapshot, and must be cheap. None has the reader call `catch_up`."""

    def close(self) -> None: ...

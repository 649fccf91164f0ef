"""The errors that a user can act on. Each message names its cause and the way out."""

from collections.abc import Collection


class RagError(Exception):
    """The base of every expected failure. The command prints its message and exits with 2."""


class NoIndexError(RagError):
    """There is no index here, or it holds no text."""


class IndexBusyError(RagError):
    """Another process is writing to the index."""


class ModelError(RagError):
    """A model cannot be had, loaded or run."""


class UnreadableError(RagError):
    """One file cannot be read. The message continues the file's name: "needs a password. Save …".

    `passing` says that the cause may go away unseen, as a timeout or a crash may, so the next run tries it again.
    `needs_program` says that the file waits for Tesseract, one of its languages, `--ocr` or LibreOffice.
    """

    def __init__(self, reason: str, *, passing: bool = False, needs_program: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing
        self.needs_program = needs_program

    @staticmethod
    def merged(reason: str, parts: "Collection[UnreadableError]") -> "UnreadableError":
        """One error for the unread parts of a file, which is worth reading again when any of them is."""
        passing, needs_program = any(part.passing for part in parts), any(part.needs_program for part in parts)
        return UnreadableError(reason, passing=passing, needs_program=needs_program)

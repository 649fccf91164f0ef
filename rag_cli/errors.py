"""The errors that a user can act on. Each message names its cause and the way out."""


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

    `passing` says that the cause lies outside the file, so the next run tries it again.
    """

    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing

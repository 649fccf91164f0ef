"""The options that `ask` and `chat` share."""

from dataclasses import dataclass
from typing import Any

from rag_cli.cli import options as o
from rag_cli.settings import AskOptions


@dataclass(frozen=True)
class Asking:
    options: dict[str, Any]
    """For `Index.ask`."""
    within: tuple[str, ...]
    sources: bool


_FLAGS = [name for name in AskOptions.declared() if name not in ("mode", "rerank")]


@o.including(filters=o.filter_flags, options=o.question_flags(*_FLAGS))
def asking(
    filters: dict[str, Any], options: dict[str, Any], within: o.Within = None, no_sources: o.NoSources = False
) -> Asking:
    AskOptions(**options)  # Refused now, before --from is read, and not at every question.
    return Asking(options | filters, tuple(within or ()), not no_sources)

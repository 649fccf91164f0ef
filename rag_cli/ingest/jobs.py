"""What a reading worker is asked, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rag_cli.models.interfaces import TokenLimit
from rag_cli.settings import AddOptions
from rag_cli.store.rows import NewChunk

Batch = dict[bytes, str]
"""Texts to embed, by their keys."""
Encoded = tuple[Batch, Any]
"""With a row of vectors."""


@dataclass(frozen=True)
class Job:
    path: Path
    options: AddOptions
    token_limit: TokenLimit
    words: int
    digest: str | None = None
    """The content that the catalog already holds chunks of."""
    scratch: Path | None = None


@dataclass(frozen=True)
class Outcome:
    """Chunks, or a problem, or both where part of the file was read."""

    signature: str = ""
    digest: str = ""
    title: str = ""
    language: str = ""
    chunks: list[NewChunk] = field(default_factory=list)
    stated: str = ""
    """Its properties, as the catalog keeps them."""
    same: bool = False
    forget: bool = False
    """The file has nothing in it that may be kept, so its old text goes too."""
    problem: str | None = None
    passing: bool = False
    needs_program: bool = False

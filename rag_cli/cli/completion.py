"""What the shell offers at a Tab. Nothing here fails, prints or changes an index."""

import re
from collections.abc import Iterable
from contextlib import closing, suppress

import typer

from rag_cli.errors import RagError
from rag_cli.settings import Settings


def collections(incomplete: str) -> list[str]:
    from rag_cli.store.collections import names

    return _offered(names(), incomplete)


def tags(context: typer.Context, incomplete: str) -> list[str]:
    """Those of the indexes that the command line names so far, or else of the usual ones."""
    from rag_cli.store.collections import existing, locate_all
    from rag_cli.store.store import Store

    found: set[str] = set()
    with suppress(RagError, OSError):
        named = [*(context.params.get("index") or ()), *existing(context.params.get("collections") or ())]
        for folder in locate_all(named, Settings.resolve().collection):
            with closing(Store(folder)) as store, store.snapshot() as catalog:
                found.update(tag for document in catalog.documents() for tag in document.properties.tags)
    return _offered(found, incomplete)


def _offered(words: Iterable[str], incomplete: str) -> list[str]:
    """The shell puts a word on the line unquoted, so one that it would split or expand is left out."""
    return sorted(word for word in words if word.startswith(incomplete) and re.fullmatch(r"\w[\w./+-]*", word))
